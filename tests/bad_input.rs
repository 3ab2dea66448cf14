//! Invalid, very large or unusually encoded input produces a result and never a crash.

mod support;

use proptest::prelude::*;
use support::{Project, code_blocks, repository};

const UNBOUNDED_LOOP: &str =
    "fn f(mut data: Rdd<f64>) {\n    loop {\n        data = data.map(step);\n    }\n}\n";

#[test]
fn input_over_a_limit_is_reported_and_other_files_are_checked() {
    let repeat = |fragment: &str| fragment.repeat(100_000);
    for code in [
        format!("fn f() {{ loop {{ {}1{} }} }}", repeat("("), repeat(")")),
        format!("fn f() {{ loop {{ x{}; }} }}", repeat(".f()")),
        format!("fn f() {{ loop {{ 1{}; }} }}", repeat(" + 1")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("!")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("return ")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("|a, b| ")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("|a, b| -")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("#[a] |a, b| x = ")),
        format!("fn f() {{ loop {{ {}; }} }}", repeat("break 'a ")),
        format!("fn f() {{ loop {{ {}x }} }}", repeat("for S {} in ")),
        format!("fn f() {{ loop {{ {}x; }} }}", repeat("#[a] -")),
        format!("fn f() {{ loop {{ {}{{}} }} }}", repeat("if a {} else ")),
        format!("fn f(x: {}u8{}) {{ loop {{}} }}", repeat("Map<K, "), repeat(">")),
        format!("fn f(x: {}u8) {{ loop {{}} }}", repeat("&")),
        format!("fn f(x: {}) {{ loop {{}} }}", format!("Map<K, {}", "&".repeat(500)).repeat(500)),
        format!("use {}b; fn f() {{ loop {{ b() }} }}", repeat("a::")),
        repeat("mod a {"),
    ] {
        let project = Project::new(&[("deep.rs", &code), ("job.rs", UNBOUNDED_LOOP)]);
        assert_eq!(
            project.lints(&[]),
            ["error unchecked-code", "error unbounded-lineage"],
            "{}",
            &code[..40]
        );
    }
}

#[test]
fn deep_expressions_within_the_limits_are_analyzed() {
    let nested = format!("{}data.map(step){}", "(".repeat(240), ")".repeat(240));
    let branches = format!("{}{{ data.map(step) }}", "if a { data } else ".repeat(1000));
    for (expression, step) in
        [(format!("data{}", ".map(f)".repeat(2000)), 2000), (nested, 1), (branches, 1)]
    {
        let project = Project::pasted(&UNBOUNDED_LOOP.replace("data.map(step)", &expression));
        assert_eq!(project.loops()[0]["step"], step);
        assert_eq!(project.lints(&["main.rs"]), ["error unbounded-lineage"]);
    }
}

#[test]
fn input_at_the_nesting_limits_does_not_overflow_the_stack() {
    let nest = |open: &str, inner: &str, close: &str, depth| {
        [&open.repeat(depth), inner, &close.repeat(depth)].concat()
    };
    let types = [
        nest("Map<K, ", "u8", ">", 4080),
        nest("&", "u8", "", 4080),
        nest("<", "u8", ">::A", 2040),
        nest("fn() -> ", "u8", "", 2040),
    ];
    let expressions = [
        nest("{", "x", "}", 250),
        nest("", "x", ".f()", 2040),
        nest("", "1", " + 1", 4080),
        nest("!", "x", "", 4080),
        nest("x = ", "x", "", 4080),
        nest("return ", "x", "", 4080),
        nest("break 'a ", "", "", 4080),
        nest("#[a] |a, b| x = ", "x", "", 816),
    ];
    let cases = types.iter().map(|ty| (ty.as_str(), "x"));
    for (ty, expression) in cases.chain(expressions.iter().map(|it| ("u8", it.as_str()))) {
        let project = Project::pasted(&format!(
            "fn f(mut data: Rdd<f64>, x: {ty}) {{
                loop {{ data = data.map(step).persist(); data.checkpoint(); }}
            }}
            fn g() {{ 'a: loop {{ y = y.f({expression}); }} }}"
        ));
        assert_eq!(project.lints(&[]), ["error checkpoint-without-action"]);
        let run = project.run(&["main.rs", "--fix", "--allow-no-vcs"]);
        assert!(run.status == Some(0) && run.stderr.contains("fixed 1 finding"), "{run:#?}");
    }
}

fn concat_lines(count: usize, line: &dyn Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn a_long_list_is_not_a_chain() {
    for item in ["1 << 3, ", "A | B, ", "|a, b| a, ", "Vec::<u8>::new(), "] {
        let code = format!("fn table() {{ [{}]; }}\n{UNBOUNDED_LOOP}", item.repeat(5000));
        assert_eq!(Project::pasted(&code).lints(&[]), ["error unbounded-lineage"], "{item}");
    }
}

#[test]
fn a_long_chain_of_imports_does_not_overflow() {
    let imports = concat_lines(100_000, &|i| format!("use T{} as T{i};\n", i + 1));
    let code = imports + &UNBOUNDED_LOOP.replace("(mut data", "(other: T0, mut data");
    assert_eq!(Project::pasted(&code).lints(&[]), ["error unbounded-lineage"]);
}

/// Each input would take minutes with a quadratic scan.
#[test]
fn repeated_fragments_are_scanned_in_linear_time() {
    let repeat = |fragment: &str| fragment.repeat(50_000);
    for (name, text) in [
        ("list.rs", format!("const A: [u8] = [\n{}];", repeat("// lineage: cuts\n1,\n"))),
        ("binders.rs", format!("fn f() {{ {} }}", repeat("let a: for<'a> fn();"))),
        ("job.properties", format!("mapreduce.map.java.opts={}", repeat("a-Xmx"))),
    ] {
        let project = Project::new(&[(name, &text), ("main.rs", UNBOUNDED_LOOP)]);
        assert_eq!(project.lints(&["-A", "warnings"]), ["error unbounded-lineage"], "{name}");
    }
}

#[test]
fn large_call_graphs_and_loops_get_verdicts() {
    let chain = concat_lines(500, &|i| {
        format!("fn f{i}(data: Rdd<f64>) -> Rdd<f64> {{ f{}(data) }}\n", i + 1)
    });
    let cycle = concat_lines(100, &|i| {
        format!(
            "fn f{i}(data: Rdd<f64>, n: u32) -> Rdd<f64> {{ if n == 0 {{ data }} else {{ f{}(data.map(g), n - 1) }} }}\n",
            (i + 1) % 100
        )
    });
    let body = |lines: String| UNBOUNDED_LOOP.replace("data = data.map(step);", &lines);
    let globs = concat_lines(300, &|i| {
        format!(
            "mod m{i} {{ pub use crate::m{}::*; pub use crate::m{}::*; }}\n",
            (i + 1) % 300,
            (i + 7) % 300
        )
    });
    for (code, findings) in [
        (
            format!(
                "{chain}fn f500(data: Rdd<f64>) -> Rdd<f64> {{ data.map(g) }}\n{}",
                body("data = f0(data);".into())
            ),
            1,
        ),
        (cycle, 1),
        (body(concat_lines(200, &|i| format!("if check({i}) {{ data = data.map(g); }}\n"))), 1),
        (body(format!("{}data = data.map(g);{}", "for _ in 0..n {".repeat(30), "}".repeat(30))), 1),
        (
            format!(
                "fn f({}) {{ loop {{ {} }} }}",
                concat_lines(200, &|i| format!("mut d{i}: Rdd<f64>,")),
                concat_lines(200, &|i| format!("d{i} = d{i}.map(g);\n"))
            ),
            200,
        ),
        (format!("{globs}use m0::*;\n{UNBOUNDED_LOOP}"), 1),
    ] {
        assert_eq!(
            Project::pasted(&code).lints(&[]),
            vec!["error unbounded-lineage"; findings],
            "{}",
            &code[..80]
        );
    }
}

#[test]
fn extreme_trip_counts_do_not_overflow() {
    for body in [
        "for _ in 9..5 { a = a.map(g); a.clone().checkpoint(\"dir\")?; }",
        "for i in 0..n { a = a.map(g); if i % 9223372036854775807 == 0 { a = a.checkpoint(\"dir\")?; } }
         for _ in 0..n { a = a.map(g); }",
    ] {
        let code = format!("fn f(mut a: TypedRdd<f64>, n: usize) -> Result<()> {{ {body} }}");
        assert!(!Project::pasted(&code).loops().is_empty(), "{body}");
    }
}

#[test]
fn an_empty_statement_does_not_misplace_a_fix() {
    let project = Project::pasted(
        "use polars::prelude::*;
        fn f(mut lf: LazyFrame, n: usize) -> PolarsResult<()> {
            for i in 0..n {
                ; lf = lf.reverse();
            }
            Ok(())
        }",
    );
    let diff = project.run(&["--diff", "--unsafe-fixes"]).stdout;
    assert!(diff.contains("collect()"), "{diff}");
}

#[test]
fn spans_are_correct_with_crlf_bom_shebang_tabs_and_unicode() {
    let wide = UNBOUNDED_LOOP.replace("data = ", "/* 日本語 */ data = ");
    for (code, line, column) in [
        (UNBOUNDED_LOOP.replace('\n', "\r\n"), 3, 16),
        (format!("\u{feff}{}", UNBOUNDED_LOOP.replace('\n', " ")), 1, 54),
        (format!("#!/usr/bin/env rust-script\n{UNBOUNDED_LOOP}"), 4, 16),
        (UNBOUNDED_LOOP.replace("    ", "\t"), 3, 10),
        (wide, 3, 26),
    ] {
        let project = Project::pasted(&code);
        let [finding] = &project.findings(&["main.rs"])[..] else { panic!("{code:?}") };
        let number = |key: &str| finding["spans"][0][key].as_u64().unwrap() as usize;
        assert_eq!(&code[number("byte_start")..number("byte_end")], "data.map(step)");
        assert_eq!((number("line_start"), number("column_start")), (line, column), "{code:?}");
        assert!(
            finding["rendered"].as_str().unwrap().contains(&format!("main.rs:{line}:{column}")),
            "{code:?}"
        );
    }
}

#[test]
fn a_syntax_error_affects_only_its_function() {
    let project = Project::pasted(&format!(
        "fn idle() {{ let = ; }}\nfn needed() {{ loop {{ x = x.; }} }}\n{UNBOUNDED_LOOP}"
    ));
    assert_eq!(project.lints(&[]), ["error unchecked-code", "error unbounded-lineage"]);
    assert_eq!(project.findings(&[])[0]["spans"][0]["line_start"], 2);
    assert_eq!(project.findings(&["main.rs"])[0]["spans"][0]["line_start"], 1);
}

#[test]
fn verbose_lists_analysis_gaps() {
    let code = "fn f(mut lf: LazyFrame) {\n let mut x = make();\n loop {\n x = x.next_state();\n twice!(=> x);\n lf = vendor(lf);\n }\n}";
    let stderr = Project::pasted(code).run(&["-v"]).stderr;
    for expected in [
        "main.rs:4:2: `x` is built on its previous value",
        "main.rs:5:2: the macro `twice`",
        "main.rs:6:7: `vendor` takes a loop-carried value",
    ] {
        assert!(stderr.contains(expected), "{stderr}");
    }
}

fn load_examples() -> Vec<String> {
    let pages = std::fs::read_dir(repository().join("tests/verdicts")).unwrap();
    let mut pages: Vec<_> =
        pages.map(|page| std::fs::read_to_string(page.unwrap().path()).unwrap()).collect();
    pages.sort();
    pages
        .iter()
        .flat_map(|page| code_blocks(page))
        .map(|block| format!("use polars::prelude::*;\n{}", block.code))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each case mutates every example by overwriting one token with another.
    #[test]
    fn mutated_examples_do_not_crash(mutations in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 200)) {
        let project = Project::new(&[]);
        for (index, (example, (from, to))) in load_examples().iter().zip(mutations).enumerate() {
            let mut words: Vec<_> = example.split_inclusive([' ', '(', '.']).collect();
            let (word, position) = (*from.get(&words), to.index(words.len()));
            words[position] = word;
            project.write(&format!("example{index}.rs"), words.concat());
        }
        prop_assert!(!project.findings(&[]).is_empty());
    }
}

#[test]
fn a_counter_is_tracked_through_a_long_branching_call_chain() {
    for (period, expected) in [(10, &[][..]), (1000, &["error lineage-too-deep"])] {
        let link = |depth: usize| {
            format!(
                "fn f{depth}(data: Rdd<f64>, counter: &mut u32) -> Rdd<f64> {{
                    if verbose() {{ log(); }}
                    f{}(data, counter)
                }}\n",
                depth + 1
            )
        };
        let code = format!(
            "{}
            fn f100(data: Rdd<f64>, counter: &mut u32) -> Rdd<f64> {{
                let data = data.map(step);
                *counter += 1;
                if *counter % {period} == 0 {{ data.local_checkpoint(); data.count(); }}
                data
            }}
            fn run(mut data: Rdd<f64>) {{
                let mut counter = 0;
                loop {{ data = f0(data, &mut counter); }}
            }}",
            (0..100).map(link).collect::<String>()
        );
        assert_eq!(Project::new(&[("main.rs", &code)]).lints(&[]), expected);
    }
}
