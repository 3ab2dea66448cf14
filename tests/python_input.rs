//! Invalid, very large or unusually encoded Python produces a result and never a crash.

mod support;

use support::{PYSPARK_LOOP, Project};

const UNBOUNDED: [&str; 1] = ["error unbounded-lineage"];

fn create_script(code: impl AsRef<[u8]>) -> Project {
    let project = Project::new(&[]);
    project.write("job.py", code);
    project
}

/// Statements whose syntax trees are about `depth` levels deep.
fn list_chains(depth: usize) -> Vec<String> {
    let repeat = |fragment: &str| fragment.repeat(depth);
    vec![
        format!("x = x{}", ".f()".repeat(depth / 2)),
        format!("x = x{}", repeat("()")),
        format!("x = 1{}", repeat(" + 1")),
        format!("x = 1{}", repeat(" ** 1")),
        format!("x = a{}", repeat(" and a")),
        format!("x = a{}", repeat(" < a")),
        format!("x = {}a", repeat("-")),
        format!("x = {}a", repeat("not ")),
        format!("x = {}a", repeat("await ")),
        format!("x = {}a", repeat("a if a else ")),
        format!("x = {}a", "lambda a, b=1: ".repeat(depth / 3)),
        format!("x = {}a", "yield a, ".repeat(depth / 2)),
        format!("x: a{} = 1", repeat(" | a")),
        format!("with a{}: pass", repeat(", a")),
    ]
}

#[test]
fn input_over_a_limit_is_reported_and_other_files_are_checked() {
    let repeat = |fragment: &str| fragment.repeat(20_000);
    let blocks = (0..300).map(|depth| format!("{}if a:\n", " ".repeat(depth))).collect();
    let clauses = format!("[a {}]", "for a in a ".repeat(300));
    let brackets = [repeat("(") + &repeat(")"), repeat("[)"), repeat("f'{"), clauses, blocks];
    let project = create_script(PYSPARK_LOOP);
    let inputs: Vec<_> = list_chains(20_000).into_iter().chain(brackets).collect();
    for (index, code) in inputs.iter().enumerate() {
        project.write(&format!("deep{index}.py"), format!("import pyspark\n{code}\n"));
    }
    let expected = [vec!["error unchecked-code"; inputs.len()], UNBOUNDED.into()].concat();
    assert_eq!(project.lints(&[]), expected);
    assert_eq!(project.findings(&["deep0.py"])[0]["spans"][0]["line_start"], 2);
}

#[test]
fn input_at_the_limits_does_not_overflow_the_stack() {
    let brackets = format!("x = {}1{}", "[".repeat(250), "]".repeat(250));
    let wide = format!("x = [{}]", "lambda a, b: a.b, ".repeat(5000));
    for code in list_chains(4000).into_iter().chain([brackets, wide]) {
        let lints = create_script(format!("{PYSPARK_LOOP}    {code}\n")).lints(&[]);
        assert!(!lints.is_empty(), "{}", &code[..40]);
    }
}

#[test]
fn python_2_is_reported_only_in_a_named_file() {
    let legacy =
        "print \"start\"\nexec \"a\"\ntry:\n    a = `0777L`\nexcept E, e:\n    raise E, \"a\"\n";
    let project = create_script(format!(
        "def report():\n    {}\n{PYSPARK_LOOP}",
        legacy.replace('\n', "\n    ")
    ));
    assert_eq!(project.lints(&[]), UNBOUNDED);
    assert_eq!(project.lints(&["job.py"]), ["error unchecked-code", UNBOUNDED[0]]);
}

#[test]
fn line_endings_indentation_and_encodings_change_no_finding() {
    let utf_16 =
        format!("\u{feff}{PYSPARK_LOOP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for code in [
        PYSPARK_LOOP.replace('\n', "\r\n").into_bytes(),
        PYSPARK_LOOP.replace('\n', "\r").into_bytes(),
        PYSPARK_LOOP.replace("    ", "\t").into_bytes(),
        PYSPARK_LOOP.trim_end().into(),
        format!("\u{feff}{PYSPARK_LOOP}").into_bytes(),
        [b"# -*- coding: latin-1 -*-\nr\xe9sum\xe9 = 1\n", PYSPARK_LOOP.as_bytes()].concat(),
        [b"# coding=shift_jis\na = '\x95\x5c'\n", PYSPARK_LOOP.as_bytes()].concat(),
        [b"# caf\xe9\n", PYSPARK_LOOP.as_bytes()].concat(),
        utf_16,
    ] {
        let project = create_script(&code);
        assert_eq!(project.lints(&["job.py"]), UNBOUNDED, "{}", String::from_utf8_lossy(&code));
    }
}

#[test]
fn a_fix_does_not_transcode_a_file() {
    let code =
        [b"# coding: latin-1\n# \xe9\n", PYSPARK_LOOP.as_bytes(), b"    frame.localCheckpoint()\n"]
            .concat();
    let project = create_script(&code);
    let output = project.run(&["--fix", "--allow-no-vcs"]);
    assert!(
        output.stderr.contains("`job.py` is not fixed") && output.stderr.contains("UTF-8"),
        "{output:#?}"
    );
    assert_eq!(std::fs::read(project.path().join("job.py")).unwrap(), code);
}

#[test]
fn every_prefix_of_a_file_gives_a_result() {
    let code = "import pyspark as p
@dataclass
class A(B[int], metaclass=M):
    a: 'list[A]' = field(default_factory=list)
    @classmethod
    def __add__(c, *a: int, b=lambda *a, **k: (yield), **k) -> A | None:
        global g
        match a:
            case {'é': [x, *y], **z} | A(1, b=None) as w if w: del k[f'{x!r:{y}}']
        for i in {a: b for a, b in k if a < b <= 1}: g += '%(a)s%%' % a + '{0}{{'.format(*a)
        with a as (b, c), d: a.setdefault(1, b[::-1])  # lineage: cuts
";
    let project = Project::new(&[]);
    for (end, _) in code.char_indices() {
        project.write(&format!("prefix{end}.py"), &code[..end]);
    }
    assert!(matches!(project.run(&[]).status, Some(0 | 1)));
}

#[test]
fn a_directive_applies_to_the_statement_on_its_line_or_below() {
    const ALLOW: &str = "# lineage: allow(unbounded-lineage)";
    for (old, new) in [
        ("while True:", format!("{ALLOW}\n\n# Scales the ranks.\nwhile True:")),
        ("while True:", format!("while True:  {ALLOW}")),
        ("while True:", format!("while (\n    True\n):  {ALLOW}")),
        ("0.85)", format!("0.85  {ALLOW}\n    )")),
        ("0.85)", format!("0.85)  # noqa: E501  {ALLOW}")),
    ] {
        assert!(create_script(PYSPARK_LOOP.replace(old, &new)).lints(&[]).is_empty(), "{new}");
    }
    let misplaced = create_script(format!("{ALLOW}\n{PYSPARK_LOOP}"));
    assert_eq!(misplaced.lints(&[]), ["warning unused-directive", UNBOUNDED[0]]);
    let commented_out = create_script(format!("# a = 1  {ALLOW}\n{PYSPARK_LOOP}"));
    assert_eq!(commented_out.lints(&[]), UNBOUNDED);
}
