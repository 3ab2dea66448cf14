//! Discovery of packages, targets and modules.

mod support;

use std::collections::BTreeSet;
use std::process::Command;

use support::Project;

/// The placeholder that `create_project` replaces with `UNBOUNDED_LOOP`.
const LOOP: &str = "@";
const UNBOUNDED_LOOP: &str = "pub fn go(mut r: Rdd<u8>) { loop { r = r.map(|x| x); } }";
const PACKAGE: (&str, &str) = ("Cargo.toml", "[package]\nname = 'job'\n");

fn create_project(files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[]);
    for (path, text) in files {
        project.write(path, text.replace(LOOP, UNBOUNDED_LOOP));
    }
    project
}

/// The file of each finding, with a `!` for code that could not be checked.
fn list_files_from(project: &Project, subdirectory: &str, args: &[&str]) -> String {
    let run = support::run(
        &project.path().join(subdirectory),
        &[args, &["--message-format", "json"]].concat(),
    );
    let root = format!("{}/", project.path().canonicalize().unwrap().display());
    let file = |finding: &serde_json::Value| {
        let prefix = if finding["code"]["code"] == "lineage::unchecked-code" { "!" } else { "" };
        format!(
            "{prefix}{}",
            finding["spans"][0]["file_name"].as_str().unwrap().trim_start_matches(&root)
        )
    };
    run.json().iter().map(file).collect::<Vec<_>>().join(" ")
}

fn list_files(project: &Project, args: &[&str]) -> String {
    list_files_from(project, ".", args)
}

#[test]
fn every_target_of_a_package_is_checked() {
    let project = create_project(&[
        (
            "Cargo.toml",
            "[package]\nname = 'job'\nedition = '2024'\n[[bin]]\nname = 'x'\npath = 'tools/x.rs'\n[[example]]\nname = 'gone'\npath = 'gone.rs'",
        ),
        ("build.rs", "@"),
        ("examples/e.rs", "@"),
        ("src/bin/a.rs", "@"),
        ("src/bin/b/main.rs", "@"),
        ("src/lib.rs", "@"),
        ("src/main.rs", "@"),
        ("tools/x.rs", "@"),
        ("target/debug/out.rs", "@"),
    ]);
    assert_eq!(
        list_files(&project, &[]),
        "build.rs examples/e.rs src/bin/a.rs src/bin/b/main.rs src/lib.rs src/main.rs tools/x.rs"
    );
    assert!(!project.run(&[]).stderr.contains("files skipped"));
}

#[test]
fn the_whole_workspace_is_checked_from_any_subdirectory() {
    let project = create_project(&[
        ("w/Cargo.toml", "[workspace]\nmembers = ['a', 'x/kept', '../beside']\nexclude = ['x']"),
        ("w/a/Cargo.toml", "[package]\nname = 'a'"),
        ("w/a/src/lib.rs", "@"),
        ("w/x/kept/Cargo.toml", "[package]\nname = 'kept'"),
        ("w/x/kept/src/lib.rs", "@"),
        ("w/x/out/Cargo.toml", "[package]\nname = 'out'"),
        ("w/x/out/src/lib.rs", "@"),
        ("w/unlisted/Cargo.toml", "[package]\nname = 'unlisted'"),
        ("w/unlisted/src/lib.rs", "@"),
        ("beside/Cargo.toml", "[package]\nname = 'beside'\nworkspace = '../w'"),
        ("beside/src/lib.rs", "@"),
    ]);
    assert_eq!(
        list_files_from(&project, "w/a/src", &[]),
        "beside/src/lib.rs lib.rs w/x/kept/src/lib.rs"
    );
    assert_eq!(list_files_from(&project, "w/x/out", &[]), "src/lib.rs");
    assert!(list_files_from(&project, "w/unlisted", &[]).contains(" src/lib.rs"));
    assert_eq!(list_files(&project, &["w/a"]), "w/a/src/lib.rs");
    assert_eq!(
        list_files(&project, &["w/a/Cargo.toml", "w/a/src", "./w/a/src/lib.rs"]),
        "w/a/src/lib.rs"
    );
    assert_eq!(list_files(&project, &[]).split(' ').count(), 5);
}

#[test]
fn outside_a_package_each_file_that_no_mod_reaches_is_a_crate() {
    let project = create_project(&[
        ("a.rs", "mod b; @"),
        ("b.rs", "@"),
        ("deep/c.rs", "@"),
        (".hidden/d.rs", "@"),
        ("tests/e.rs", "@"),
        ("out/CACHEDIR.TAG", ""),
        ("out/f.rs", "@"),
    ]);
    assert_eq!(list_files(&project, &[]), "a.rs b.rs deep/c.rs");
    assert_eq!(list_files(&project, &["b.rs", "tests"]), "b.rs tests/e.rs");
    assert_eq!(list_files(&project, &["--force-exclude", "b.rs", "tests/e.rs"]), "b.rs");
}

#[test]
fn modules_are_found_as_rustc_finds_them() {
    let project = create_project(&[
        ("p/Cargo.toml", PACKAGE.1),
        (
            "p/src/lib.rs",
            r#"mod a; mod r#type; mod inline { mod b; } #[path = "../../shared.rs"] mod shared;
            #[cfg_attr(unix, path = "unix.rs")] #[cfg_attr(windows, path = "windows.rs")] mod os;
            #[cfg(feature = "generated")] mod absent; #[path = "lib.rs"] mod again;"#,
        ),
        ("p/src/a.rs", "mod child;"),
        ("p/src/a/child/mod.rs", "@"),
        ("p/src/type.rs", "@"),
        ("p/src/inline/b.rs", "@"),
        ("p/src/unix.rs", "@"),
        ("p/src/windows.rs", "@"),
        ("shared.rs", "@"),
    ]);
    assert_eq!(
        list_files(&project, &["p"]),
        "p/src/a/child/mod.rs p/src/inline/b.rs p/src/type.rs p/src/unix.rs p/src/windows.rs shared.rs"
    );
}

#[test]
fn an_unreachable_file_is_counted_and_is_checked_when_named() {
    let project = create_project(&[PACKAGE, ("src/lib.rs", ""), ("src/old.rs", "@")]);
    assert_eq!(list_files(&project, &[]), "");
    assert!(
        project.run(&[".", "src"]).stderr.contains("files skipped: 1 not part of any build target")
    );
    assert_eq!(list_files(&project, &["src/old.rs"]), "src/old.rs");
    assert_eq!(list_files(&project, &["--force-exclude", "src/old.rs"]), "");
}

#[test]
fn tests_and_benches_are_skipped_unless_requested() {
    let files = [
        ("tests/p/Cargo.toml", PACKAGE.1),
        (
            "tests/p/src/lib.rs",
            "mod test_plan; #[cfg(test)] mod checks; #[cfg(test)] mod inline { @ }",
        ),
        ("tests/p/src/test_plan.rs", "@"),
        ("tests/p/src/checks.rs", "@"),
        ("tests/p/tests/it.rs", "@"),
        ("tests/p/benches/b.rs", "@"),
    ];
    // A `tests` directory above the package does not make its files tests.
    let project = create_project(&files);
    let list_files = |args| list_files_from(&project, "tests/p", args);
    assert_eq!(list_files(&[]), "src/test_plan.rs");
    assert_eq!(list_files(&["."]), "src/test_plan.rs");
    assert_eq!(
        list_files(&["--all-targets"]),
        "benches/b.rs src/checks.rs src/lib.rs src/test_plan.rs tests/it.rs"
    );
    assert_eq!(list_files(&["tests", "src/checks.rs"]), "src/checks.rs tests/it.rs");
    assert_eq!(list_files(&["--force-exclude", "tests/it.rs", "src/checks.rs"]), "");
}

#[test]
fn force_exclude_skips_a_non_member_package() {
    let project = create_project(&[
        PACKAGE,
        ("src/lib.rs", ""),
        ("samples/Cargo.toml", "[package]\nname = 's'\n[workspace]"),
        ("samples/src/lib.rs", "@"),
    ]);
    assert_eq!(list_files(&project, &[]), "");
    assert_eq!(
        list_files(&project, &["--force-exclude", "samples/src/lib.rs", "samples/Cargo.toml"]),
        ""
    );
    assert_eq!(list_files(&project, &["samples/src/lib.rs"]), "samples/src/lib.rs");
}

#[test]
fn a_named_file_selects_the_findings_that_involve_it() {
    let project = create_project(&[
        PACKAGE,
        (
            "src/lib.rs",
            "mod helper; mod other; pub fn f(mut r: Rdd<u8>) { loop { r = helper::settle(r.map(|x| x)); } }",
        ),
        ("src/helper.rs", "pub fn settle(r: Rdd<u8>) -> Rdd<u8> { r }"),
        ("src/other.rs", ""),
    ]);
    assert_eq!(list_files(&project, &["src/helper.rs"]), "src/lib.rs");
    assert_eq!(list_files(&project, &["src/other.rs"]), "");
}

#[test]
fn renamed_and_inherited_dependencies_are_resolved() {
    let project = create_project(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['app']\n[workspace.dependencies]\npl = { package = 'polars', version = '1' }\nsteps = { path = 'my-steps', package = 'my-steps' }",
        ),
        (
            "app/Cargo.toml",
            "[package]\nname = 'app'\nversion.workspace = true\n[dependencies]\npl.workspace = true\n[target.'cfg(unix)'.dependencies]\nsteps.workspace = true",
        ),
        (
            "app/src/main.rs",
            "fn f(mut lf: pl::prelude::LazyFrame) { loop { lf = steps::once(lf); } }",
        ),
        ("my-steps/Cargo.toml", "[package]\nname = 'my-steps'\n[dependencies]\npolars = '1'"),
        (
            "my-steps/src/lib.rs",
            "use polars::prelude::*; pub fn once(lf: LazyFrame) -> LazyFrame { lf.filter(col(\"a\")) }",
        ),
    ]);
    // It would only be a warning if the helper had no source.
    assert_eq!(project.lints(&[]), ["error unbounded-lineage"]);
}

#[test]
fn manifests_with_a_bom_or_unknown_values_are_read() {
    for manifest in [
        "\u{feff}[package]\r\nname = 'job'\r\n\r\n[lib]\r\npath = 'code.rs'\r\n",
        "[package]\nname = 'job'\nedition = '2099'\n[lib]\npath = 'code.rs'",
        "[package]\nname = 'job'\nedition.workspace = true\n[lib]\npath = 'code.rs'\n[lints]\nworkspace = true\n[dependencies]\na.workspace = true",
    ] {
        let project =
            create_project(&[("Cargo.toml", manifest), ("code.rs", "@"), ("src/main.rs", "@")]);
        assert_eq!(list_files(&project, &[]), "code.rs src/main.rs", "{manifest}");
    }
}

#[test]
fn a_broken_manifest_is_reported_and_its_code_is_still_checked() {
    let project = create_project(&[
        ("Cargo.toml", "[package]\nname = job\n"),
        ("src/lib.rs", "mod a;"),
        ("src/a.rs", "@"),
    ]);
    assert_eq!(list_files(&project, &[]), "!Cargo.toml src/a.rs");
    assert_eq!(list_files(&project, &["src/a.rs"]), "!Cargo.toml src/a.rs");
    assert_eq!(project.findings(&[])[0]["spans"][0]["line_start"], 2);
}

#[test]
fn files_are_checked_when_the_manifest_has_no_target() {
    assert_eq!(list_files(&create_project(&[PACKAGE, ("pasted.rs", "@")]), &[]), "pasted.rs");
    let empty = create_project(&[("Cargo.toml", ""), ("src/lib.rs", "@")]);
    assert_eq!(list_files(&empty, &[]), "!Cargo.toml src/lib.rs");
}

#[test]
fn unreadable_files_are_reported_and_the_others_are_checked() {
    let project = create_project(&[
        ("Cargo.toml", "[package]\nname = 'job'\n[[bin]]\nname = 'b'\npath = 'gone.rs'"),
        ("src/lib.rs", "mod missing; mod latin; mod directory; mod good;"),
        ("src/directory.rs/x", ""),
        ("src/good.rs", "@"),
    ]);
    project.write("src/latin.rs", b"// caf\xe9\n");
    assert_eq!(
        list_files(&project, &[]),
        "!gone.rs !src/directory.rs src/good.rs !src/latin.rs !src/lib.rs"
    );
    assert!(project.run(&[]).stdout.contains("UTF-8"));
}

#[cfg(unix)]
#[test]
fn symlinks_are_followed_once() {
    let project = create_project(&[
        ("p/Cargo.toml", PACKAGE.1),
        ("p/src/lib.rs", "mod a; mod linked;"),
        ("p/src/a/mod.rs", "mod left; mod right; @"),
        ("elsewhere.rs", "@"),
    ]);
    for (link, target) in
        [("a/left", "."), ("a/right", "."), ("up", ".."), ("linked.rs", "../../elsewhere.rs")]
    {
        std::os::unix::fs::symlink(target, project.path().join("p/src").join(link)).unwrap();
    }
    assert_eq!(list_files(&project, &["p"]), "p/src/a/mod.rs p/src/linked.rs");
    assert_eq!(list_files(&project, &["p/src/linked.rs"]), "p/src/linked.rs");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_name_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let project = create_project(&[("a.rs", "@")]);
    let invalid_path = project.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9.rs"));
    std::fs::rename(project.path().join("a.rs"), invalid_path).unwrap();
    assert_eq!(list_files(&project, &[]), "caf\u{fffd}.rs");
    project.run(&["baseline"]);
    let run = project.run(&[]);
    assert!(run.status == Some(0) && !run.stderr.contains("fixed"), "{run:#?}");
}

/// Asserts that the files with findings are the target roots that `cargo metadata` lists.
#[track_caller]
fn assert_targets_match_cargo(project: &Project, directory: &str) {
    let mut command = cargo_metadata::MetadataCommand::new();
    let metadata = command.current_dir(project.path().join(directory)).no_deps().exec().unwrap();
    let targets = metadata.packages.iter().flat_map(|package| &package.targets);
    let expected: BTreeSet<_> = targets.map(|it| it.src_path.canonicalize().unwrap()).collect();
    let root = project.path().join(directory);
    let run = support::run(&root, &["--all-targets", "--message-format", "json"]);
    let resolve_file = |finding: &serde_json::Value| {
        assert_eq!(support::level_and_lint(finding), "error unbounded-lineage", "{finding}");
        root.join(finding["spans"][0]["file_name"].as_str().unwrap()).canonicalize().unwrap()
    };
    let actual: BTreeSet<_> = run.json().iter().map(resolve_file).collect();
    assert_eq!(actual, expected, "{}", project.read(&format!("{directory}/Cargo.toml")));
}

#[test]
fn target_discovery_matches_cargo() {
    let cases = [
        ("[project]\nname = 'job'", "src/lib.rs src/other.rs"),
        ("[package]\nname = 'my-job'\n[lib]", "src/my_job.rs src/my-job.rs"),
        ("[package]\nname = 'job'\n[[bin]]\nname = 'a'", "src/a.rs src/main.rs src/bin/c.rs"),
        ("[package]\nname = 'job'\n[[bin]]\nname = 'a'", "src/lib.rs src/a.rs src/main.rs"),
        ("[package]\nname = 'job'\n[[bin]]\nname = 'a'", "src/bin/main.rs src/bin/c.rs"),
        (
            "[package]\nname = 'job'\n[[bench]]\nname = 'bench'",
            "src/lib.rs src/bench.rs benches/b.rs",
        ),
        (
            "[package]\nname = 'job'\nautobins = true\n[[bin]]\nname = 'a'",
            "src/bin/a.rs src/bin/b.rs",
        ),
        (
            "[package]\nname = 'job'\nedition = '2024'\nautobins = false\nautolib = false\nbuild = false\n[[bin]]\nname = 'a'",
            "src/lib.rs src/main.rs src/bin/a/main.rs src/bin/b.rs build.rs",
        ),
        (
            "[package]\nname = 'job'\nedition.workspace = true\nbuild = 'b.rs'\n[[bin]]\nname = 'a'\npath = 'x.rs'\n[workspace.package]\nedition = '2021'",
            "x.rs b.rs build.rs src/bin/a.rs src/bin/b.rs src/bin/._b.rs src/bin/.c/main.rs tests/t/main.rs tests/t/u.rs examples/e.rs",
        ),
    ];
    for (manifest, sources) in cases {
        let mut files = Vec::from_iter(sources.split(' ').map(|path| (path, LOOP)));
        files.push(("Cargo.toml", manifest));
        assert_targets_match_cargo(&create_project(&files), ".");
    }
}

#[cfg(unix)]
#[test]
fn workspace_membership_matches_cargo() {
    let project = create_project(&[
        ("absolute/Cargo.toml", "[package]\nname = 'absolute'\nworkspace = '../w'"),
        (
            "linked/Cargo.toml",
            "[package]\nname = 'linked'\n[dev_dependencies]\ninner = { path = '../inner' }",
        ),
        (
            "w/inner/Cargo.toml",
            "[package]\nname = 'inner'\n[dependencies]\nsibling.path = '../../sibling'\nforeign.path = '../../foreign'",
        ),
        ("sibling/Cargo.toml", "[package]\nname = 'sibling'\nworkspace = '../w'"),
        ("foreign/Cargo.toml", "[package]\nname = 'foreign'"),
    ]);
    for package in ["absolute", "linked", "w/inner", "sibling", "foreign"] {
        project.write(&format!("{package}/src/lib.rs"), UNBOUNDED_LOOP);
    }
    std::os::unix::fs::symlink("../linked", project.path().join("w/link")).unwrap();
    let absolute = project.path().join("absolute");
    let manifest = format!("[workspace]\nmembers = ['link', '{}']\n", absolute.display());
    project.write("w/Cargo.toml", &manifest);
    assert_targets_match_cargo(&project, "w");

    let settings = "[workspace.metadata.lineage.lints]\nunbounded-lineage = 'allow'";
    project.write("w/Cargo.toml", manifest + settings);
    assert_eq!(list_files_from(&project, "w", &[]), "");
    assert_eq!(list_files_from(&project, "w", &["link/src/lib.rs"]), "");
}

#[test]
fn a_member_without_a_manifest_is_reported_unless_excluded() {
    let manifest =
        "[workspace]\nmembers = ['job', 'vendor', 'crates/*']\nexclude = ['crates/old']\n";
    let project = create_project(&[
        ("Cargo.toml", manifest),
        ("job/Cargo.toml", PACKAGE.1),
        ("job/src/lib.rs", "@"),
        ("crates/README.md", ""),
        ("crates/old/README.md", ""),
    ]);
    assert_eq!(list_files(&project, &[]), "!Cargo.toml job/src/lib.rs");
    let finding = &project.findings(&[])[0];
    assert!(finding["message"].as_str().unwrap().contains("member `vendor` has no `Cargo.toml`"));
    assert_eq!(finding["spans"][0]["line_start"], 2);
    project.write("Cargo.toml", format!("{manifest}metadata.lineage.exclude = ['vendor']"));
    assert_eq!(list_files(&project, &[]), "job/src/lib.rs");
}

const LIST: &str = "pub struct Node { pub next: Option<Box<Node>> }
    pub fn push(next: Option<Box<Node>>) -> Option<Box<Node>> { Some(Box::new(Node { next })) }";

/// A function that reports `recursive-value` only if `push` resolves to the one in [`LIST`].
fn format_list_reader(push: &str) -> String {
    format!(
        "pub fn read(input: impl ::std::io::BufRead) {{
            let mut head = None;
            for _ in input.lines() {{ head = {push}(head); }}
        }}"
    )
}

#[test]
fn a_patch_replaces_a_dependency_of_the_same_source_and_version() {
    for (dependency, source, is_patched) in [
        ("'0.1'", "crates-io", true),
        ("'0.2'", "crates-io", false),
        ("{ git = 'https://example.com/list.git' }", "'https://example.com/list'", true),
        ("{ git = 'https://example.com/list.git' }", "crates-io", false),
    ] {
        let manifest = format!(
            "{}[dependencies]\nlist = {dependency}\n[patch.{source}]\nlist.path = 'list'",
            PACKAGE.1
        );
        let project = create_project(&[
            ("Cargo.toml", &manifest),
            ("src/lib.rs", &format_list_reader("list::push")),
            ("list/Cargo.toml", "[package]\nname = 'list'\nversion = '0.1.3'"),
            ("list/src/lib.rs", LIST),
        ]);
        assert_eq!(project.lints(&[]) == ["error recursive-value"], is_patched, "{manifest}");
    }
}

#[test]
fn dependency_tables_with_underscores_are_read() {
    for table in ["dev_dependencies", "build_dependencies", "target.'cfg(unix)'.build_dependencies"]
    {
        let project = create_project(&[
            ("Cargo.toml", &format!("{}[{table}]\nlist.path = 'list'", PACKAGE.1)),
            ("build.rs", &format_list_reader("list::push")),
            ("list/Cargo.toml", "[package]\nname = 'list'"),
            ("list/src/lib.rs", LIST),
        ]);
        assert_eq!(project.lints(&[]), ["error recursive-value"], "{table}");
    }
}

#[test]
fn edition_2015_paths_start_at_the_crate_root() {
    for (imports, push) in [
        ("use list::push; mod list {}", "push"),
        ("use list::*;", "push"),
        ("use self::inner::add; mod inner { pub use list::push as add; }", "add"),
        ("", "::list::push"),
        ("", "::push"),
    ] {
        let project = create_project(&[
            PACKAGE,
            ("src/lib.rs", "mod list; pub mod job; use list::push;"),
            ("src/list.rs", LIST),
            ("src/job.rs", &format!("{imports} {}", format_list_reader(push))),
        ]);
        assert_eq!(project.lints(&[]), ["error recursive-value"], "{imports} {push}");
    }
}

#[test]
fn syntax_of_editions_2015_and_2018_is_analyzed() {
    let rust_2015 = "
        pub struct Rdd<T>(T);
        impl<T> Rdd<T> { pub fn map<F: Fn(T) -> T>(self, f: F) -> Self { Rdd(f(self.0)) } }
        pub type Callback = ::std::ops::FnMut(u8) + Send;
        pub enum Kind { Fn(u8), Boxed(Box<for<'a> Fn(&'a u8) -> Box<Fn()>>) }
        pub trait Visit {
            fn visit<F: Fn(u8) -> u8>(&self, u8, &mut Vec<F>, Result<u8, u8>, ::std::fs::File, n: u8);
            fn skip(#[allow(unused)] &str, (u8, u8),) {}
        }
        pub fn step(async: Rdd<u8>) -> Result<Rdd<u8>, ()> { Ok(async.map(|x| x)) }
        pub fn run<'a>(mut async: Rdd<u8>, f: &'a Fn(u8), g: &(FnOnce() + Send), h: &dyn Fn()) -> Result<(), ()> {
            let (dyn, await, try) = (1u8, Kind::Fn(2), 3);
            match dyn as u32 { 0...9 => {} _ => {} }
            loop { async = try!(step(async)); }
        }";
    let rust_2018 = "
        pub struct Rdd<T>(T);
        impl<T> Rdd<T> { pub fn map<F: Fn(T) -> T>(self, f: F) -> Self { Rdd(f(self.0)) } }
        pub async fn run(mut rdd: Rdd<u8>, f: Box<Fn(u8)>) {
            let gen: &Fn(u8) = &*f;
            loop { rdd = async { rdd.map(|x| x) }.await; }
        }";
    for (edition, code) in [("2015", rust_2015), ("2018", rust_2018)] {
        let manifest = format!("{}edition = '{edition}'", PACKAGE.1);
        let project = create_project(&[("Cargo.toml", &manifest), ("src/lib.rs", code)]);
        let mut rustc = Command::new("rustc");
        rustc.args(["--crate-type=lib", "--emit=metadata", "--edition", edition, "src/lib.rs"]);
        let output = rustc.current_dir(project.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(project.lints(&["src/lib.rs"]), ["error unbounded-lineage"], "{edition}");

        project.write("src/lib.rs", format!("{code}\nfn invalid() {{ let = 1; }}"));
        let findings = project.findings(&["src/lib.rs"]);
        assert_eq!(findings[1]["spans"][0]["line_start"], code.lines().count() + 1);
    }
}

#[test]
fn script_frontmatter_is_skipped() {
    for frontmatter in [
        "---\n---\n",
        "#!/usr/bin/env cargo\n\n---cargo\n[dependencies]\npolars = '1' # don't (\n---\n",
        "\u{feff}----\r\ntext = \"\"\"\r\n---\r\n\"\"\"\r\n----\r\n",
    ] {
        let project = create_project(&[("job.rs", &format!("{frontmatter}@"))]);
        assert_eq!(list_files(&project, &["job.rs"]), "job.rs", "{frontmatter}");
    }
    assert_eq!(
        list_files(&create_project(&[("job.rs", "---\nfn main() {}")]), &["job.rs"]),
        "!job.rs"
    );
}

#[test]
fn items_whose_cfg_is_always_false_are_skipped() {
    let project = create_project(&[
        PACKAGE,
        (
            "src/lib.rs",
            "#[cfg(false)] mod a; #[cfg(all(unix, any()))] mod b; mod c; #[cfg(any(false, unix))] mod d;
            #[cfg(not(true))]
            // lineage: at-most 5
            @",
        ),
        ("src/a.rs", "@"),
        ("src/b.rs", "@"),
        ("src/c.rs", "#![cfg(false)] @"),
        ("src/d.rs", "@"),
    ]);
    assert_eq!(list_files(&project, &["--all-targets"]), "src/d.rs");
}

const INVALID_CONFIGURATION: &str = "spark.executor.memory 4.5g\n";

#[test]
fn job_configuration_of_a_non_member_package_is_skipped_unless_named() {
    let path = "vendor/other/conf/spark-defaults.conf";
    let project = create_project(&[
        ("Cargo.toml", "[package]\nname = 'job'\n[workspace]\nexclude = ['vendor']"),
        ("src/lib.rs", ""),
        ("vendor/other/Cargo.toml", "[package]\nname = 'other'"),
        (path, INVALID_CONFIGURATION),
    ]);
    assert_eq!(list_files(&project, &[]), "");
    assert_eq!(list_files(&project, &["--force-exclude", path]), "");
    assert_eq!(list_files(&project, &[path]), path);
}

#[test]
fn paths_that_git_ignores_are_not_searched() {
    let project = create_project(&[
        (".gitignore", "/build/\n*.gen.rs\n*.conf\ngenerated.rs\n"),
        ("a.gen.rs", "@"),
        ("build/a.rs", "@"),
        ("jobs/.gitignore", "!kept.gen.rs\n"),
        ("jobs/kept.gen.rs", "@"),
        ("jobs/spark-defaults.conf", INVALID_CONFIGURATION),
        ("local.rs", "@"),
        ("main.rs", "mod generated;"),
        ("generated.rs", "@"),
    ]);
    assert_eq!(
        list_files(&project, &[]).split(' ').count(),
        6,
        "no repository, so nothing is ignored"
    );
    project.write(".git/info/exclude", "local.rs\n");
    assert_eq!(list_files(&project, &[]), "generated.rs jobs/kept.gen.rs");
    assert_eq!(list_files_from(&project, "jobs", &[]), "kept.gen.rs");
    assert_eq!(list_files(&project, &["a.gen.rs", "build"]), "a.gen.rs build/a.rs");

    // A linked worktree has its own patterns, and shares `info/exclude`.
    project.write(".git/worktrees/jobs/commondir", "../..\n");
    project.write("jobs/.git", "gitdir: ../.git/worktrees/jobs\n");
    project.write("jobs/local.rs", UNBOUNDED_LOOP);
    assert_eq!(list_files_from(&project, "jobs", &[]), "kept.gen.rs spark-defaults.conf");
}

#[test]
fn an_ignored_site_file_does_not_affect_a_named_job() {
    let format_site = |key, value| {
        format!(
            "<configuration><property><name>{key}</name><value>{value}</value></property></configuration>"
        )
    };
    let project = create_project(&[
        (".git/HEAD", ""),
        ("mapred-site.xml", &format_site("mapreduce.map.memory.mb", 4096)),
        ("yarn-site.xml", &format_site("yarn.scheduler.maximum-allocation-mb", 2048)),
    ]);
    assert_eq!(project.lints(&["mapred-site.xml"]), ["warning container-exceeds-maximum"]);
    project.write(".gitignore", "yarn-site.xml");
    assert!(project.lints(&["mapred-site.xml"]).is_empty());
}

#[cfg(unix)]
#[test]
fn a_symlinked_gitignore_is_not_followed() {
    let project = create_project(&[(".git/HEAD", ""), ("patterns", "*.rs"), ("a.rs", "@")]);
    std::os::unix::fs::symlink("patterns", project.path().join(".gitignore")).unwrap();
    assert_eq!(list_files(&project, &[]), "a.rs");
}

#[test]
fn a_module_that_a_build_script_may_generate_is_only_listed() {
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'wire'"),
        ("src/lib.rs", "mod messages;"),
    ]);
    assert_eq!(project.lints(&[]), ["error unchecked-code"]);
    project.write("build.rs", "fn main() {}");
    assert_eq!(project.lints(&[]), [""; 0]);
    assert!(
        project.run(&["-v"]).stderr.contains("skipped: src/lib.rs:1:1: the module has no file")
    );
}
