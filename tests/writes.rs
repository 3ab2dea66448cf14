//! `--fix`, `baseline` and `report` write atomically, and only where they may.
#![cfg(unix)]

mod support;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use support::Project;

const BASELINE: &str = "lineage-baseline.json";
const FIX: &[&str] = &["--fix", "--allow-no-vcs"];
const FIXABLE: &str = "\
fn train(mut data: Rdd, rounds: u64) {
    for round in 1..=rounds {
        data = data.map(|x| x + 1).persist();
        if round % 10 == 0 {
            data.checkpoint();
        }
    }
}
";

/// A package in `job`, next to a directory `other` that is not part of it.
fn create_package(library: &str) -> Project {
    Project::new(&[
        ("job/Cargo.toml", "[package]\nname = 'job'"),
        ("job/src/lib.rs", library),
        ("other/train.rs", FIXABLE),
        ("other/page.html", "notes"),
    ])
}

fn run_in_package(project: &Project, args: &[&str]) -> support::Run {
    support::run(&project.path().join("job"), args)
}

fn count_temp_files(project: &Project) -> usize {
    let names = fs::read_dir(project.path()).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".tmp")).count()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition was not met before the timeout");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A `--fix` of `a.rs` and `b.rs` that has replaced `a.rs`, and blocks on its full standard error.
struct BlockedFix {
    child: Child,
    stderr: UnixStream,
}

impl BlockedFix {
    fn start(project: &Project) -> Self {
        let (stderr, mut writer) = UnixStream::pair().unwrap();
        writer.set_nonblocking(true).unwrap();
        while writer.write(b" ").is_ok() {}
        writer.set_nonblocking(false).unwrap();
        let mut command = support::command(project.path());
        command.args(FIX).stdout(Stdio::null()).stderr(OwnedFd::from(writer));
        let child = command.spawn().unwrap();
        wait_until(|| project.read("a.rs") != FIXABLE);
        assert_eq!(count_temp_files(project), 1);
        Self { child, stderr }
    }

    fn finish(mut self) -> (ExitStatus, String) {
        let stderr = io::read_to_string(self.stderr).unwrap();
        (self.child.wait().unwrap(), stderr)
    }
}

#[test]
fn report_refuses_a_symlink_to_another_file_type_or_outside_the_tree() {
    for (link, target, args) in [
        ("lineage-report.html", "../other/train.rs", &["report"][..]),
        ("lineage-report.html", "../other/page.html", &["report"]),
        ("lineage-report.html", "../other/missing.html", &["report"]),
        ("lineage-report.html", "build.rs", &["report"]),
        ("page.html", "src/lib.rs", &["report", "-o", "page.html"]),
    ] {
        let project = create_package(FIXABLE);
        let link_path = project.path().join("job").join(link);
        symlink(target, &link_path).unwrap();
        let expected = fs::read(&link_path).ok();
        let run = run_in_package(&project, args);
        assert!(run.status == Some(2) && run.stderr.contains(link), "{run:#?}");
        assert_eq!(fs::read(&link_path).ok(), expected);
    }
}

#[test]
fn outputs_are_written_outside_the_tree_when_the_user_names_them() {
    let project = create_package(FIXABLE);
    run_in_package(&project, &["report", "-o", "../other/page.html"]);
    assert!(project.read("other/page.html").contains("<html"));
    run_in_package(&project, &["baseline", "--baseline", "../other/accepted.json"]);
    assert!(project.read("other/accepted.json").contains("../job/src/lib.rs"));
}

#[test]
fn report_does_not_write_to_a_special_file_by_default() {
    let project = Project::pasted(FIXABLE);
    let path = project.path().join("lineage-report.html");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let run = project.run(&["report"]);
    assert!(run.status == Some(2) && run.stderr.contains("not a regular file"), "{run:#?}");
    assert!(!path.is_file());
}

#[test]
fn a_failed_write_preserves_the_old_report() {
    let project = Project::new(&[("main.rs", FIXABLE), ("lineage-report.html", "old")]);
    let args = ["-c", "ulimit -f 1 && exec \"$0\" report", support::BINARY];
    let output = Command::new("sh").args(args).current_dir(project.path()).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    assert_eq!((&*project.read("lineage-report.html"), count_temp_files(&project)), ("old", 0));
}

#[test]
fn fix_skips_modules_outside_the_tree() {
    for declaration in [
        "mod file_link;",
        "mod directory_link { mod train; }",
        "#[path = \"../../other/train.rs\"] mod a;",
    ] {
        let project = create_package(&format!("{declaration}\n{FIXABLE}"));
        symlink("../../other/train.rs", project.path().join("job/src/file_link.rs")).unwrap();
        symlink("../../other", project.path().join("job/src/directory_link")).unwrap();
        assert_eq!(run_in_package(&project, &["--diff"]).stdout.matches("+++").count(), 1);
        let run = run_in_package(&project, FIX);
        assert!(
            run.status == Some(1) && run.stderr.contains("outside the checked tree"),
            "{run:#?}"
        );
        assert_eq!(project.read("other/train.rs"), FIXABLE);
        assert!(project.read("job/src/lib.rs").contains("count()"));

        run_in_package(&project, &["--fix", "--allow-no-vcs", ".", "../other/train.rs"]);
        assert_eq!(project.read("other/train.rs").matches("count()").count(), 1);
    }
}

#[test]
fn fix_writes_a_file_once_when_two_modules_resolve_to_it() {
    let project = create_package("mod first; mod second;");
    project.write("job/src/first.rs", FIXABLE);
    symlink("first.rs", project.path().join("job/src/second.rs")).unwrap();
    assert_eq!(run_in_package(&project, FIX).status, Some(0));
    assert_eq!(project.read("job/src/first.rs").matches("count()").count(), 1);
}

#[test]
fn baseline_refuses_a_dangling_symlink_that_leaves_the_tree() {
    let project = create_package(FIXABLE);
    symlink("../other/new.json", project.path().join("job").join(BASELINE)).unwrap();
    for args in [&["baseline"][..], &["baseline", "--baseline", BASELINE]] {
        let run = run_in_package(&project, args);
        assert!(
            run.status == Some(2) && run.stderr.contains("outside the checked tree"),
            "{run:#?}"
        );
        assert!(!project.path().join("other/new.json").exists());
    }
}

#[test]
fn fix_preserves_a_file_that_is_saved_after_its_temporary_file_is_written() {
    let project = Project::new(&[("a.rs", FIXABLE), ("b.rs", FIXABLE)]);
    let fix = BlockedFix::start(&project);
    project.write("b.rs", "// saved");
    let (status, stderr) = fix.finish();
    assert!(stderr.contains("cannot write `b.rs`: it changed"), "{stderr}");
    assert_eq!(status.code(), Some(2));
    assert_eq!((&*project.read("b.rs"), count_temp_files(&project)), ("// saved", 0));
}

#[test]
fn a_signal_terminates_fix_and_leaves_no_temporary_file() {
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        let project = Project::new(&[("a.rs", FIXABLE), ("b.rs", FIXABLE)]);
        let fix = BlockedFix::start(&project);
        let script = format!("kill -{signal} {}", fix.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        assert_eq!(fix.finish().0.signal(), Some(signal));
        assert_eq!((project.read("b.rs"), count_temp_files(&project)), (project.read("a.rs"), 0));
    }
}

#[test]
fn the_second_of_two_concurrent_baseline_runs_is_refused() {
    for existing in [None, Some(r#"{"version": 2, "findings": []}"#)] {
        let project = Project::new(&[("a.rs", FIXABLE), ("b.rs", FIXABLE)]);
        existing.inspect(|text| project.write(BASELINE, text));
        let lock = File::open(project.path()).unwrap();
        lock.lock().unwrap();
        let children = ["a.rs", "b.rs"].map(|file| {
            let mut command = support::command(project.path());
            (file, command.args(["baseline", file]).stderr(Stdio::null()).spawn().unwrap())
        });
        wait_until(|| count_temp_files(&project) == 2);
        lock.unlock().unwrap();
        let mut results = children.map(|(file, mut child)| (child.wait().unwrap().code(), file));
        results.sort_unstable();
        assert_eq!(results.map(|(code, _)| code), [Some(0), Some(2)]);
        assert!(project.read(BASELINE).contains(results[0].1));
        assert_eq!(count_temp_files(&project), 0);
    }
}
