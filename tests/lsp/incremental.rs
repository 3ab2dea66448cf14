//! Invalidation of cached results. Each test edits code on which a loop in another file
//! depends, and covers one kind of dependency.

use crate::*;

/// Asserts that the loop in `library` has a finding when `PLACEHOLDER` in `helper` is replaced with
/// `reported`, and none when it is replaced with `clean`.
#[track_caller]
fn assert_edit_toggles_finding(library: &str, helper: &str, [clean, reported]: [&str; 2]) {
    let project = create_package(&format!("mod helper;\nuse rdd::Rdd;\n{library}"));
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\ncandle-core = '0.9'"));
    let build_helper =
        |replacement| format!("use rdd::Rdd;\n{}", helper.replace("PLACEHOLDER", replacement));
    project.write("src/helper.rs", build_helper(clean));
    let ((mut client, helper), library) =
        (start_and_open(&project, "src/helper.rs"), get_file_uri(&project, "src/lib.rs"));
    assert_eq!(get_codes(&client.pull_diagnostics(&library)), NO_CODES);
    for (replacement, expected_count) in [(reported, 1), (clean, 0)] {
        client.replace_text(&helper, &build_helper(replacement));
        assert_eq!(
            get_codes(&client.pull_diagnostics(&library)).len(),
            expected_count,
            "with `{replacement}`"
        );
    }
}

#[test]
fn callee_starts_to_add_depth() {
    assert_edit_toggles_finding(
        "pub fn run(mut x: Rdd<u8>) { loop { x = helper::step(x); } }",
        "pub fn step(x: Rdd<u8>) -> Rdd<u8> { PLACEHOLDER }",
        ["x", "x.map(|n| n)"],
    );
}

#[test]
fn transitive_callee_starts_to_mutate_argument() {
    assert_edit_toggles_finding(
        "pub fn run(mut x: Rdd<u8>) { loop { helper::outer(&mut x); } }",
        "pub fn outer(x: &mut Rdd<u8>) { inner(x) }\nfn inner(x: &mut Rdd<u8>) { PLACEHOLDER }",
        ["", "*x = x.map(|n| n);"],
    );
}

const COUNTED_LOOP: &str =
    "fn run(mut x: Rdd<u8>, n: usize) { for _ in 0..n { x = x.map(|n| n); } }
    pub fn few(x: Rdd<u8>) { run(x, 3) }";

#[test]
fn caller_changes_trip_count_argument() {
    assert_edit_toggles_finding(
        COUNTED_LOOP,
        "pub fn many(x: Rdd<u8>) { crate::run(x, PLACEHOLDER) }",
        ["9", "900"],
    );
}

#[test]
fn function_becomes_caller() {
    assert_edit_toggles_finding(
        COUNTED_LOOP,
        "pub fn many(x: Rdd<u8>) { PLACEHOLDER }",
        ["/* crate::run(x, 900) */", "crate::run(x, 900)"],
    );
    assert_edit_toggles_finding(
        COUNTED_LOOP,
        "pub fn many(x: Rdd<u8>) { PLACEHOLDERcrate::run(x, 900);\n}",
        ["// ", ""],
    );
}

#[test]
fn call_creates_recursion_cycle() {
    assert_edit_toggles_finding(
        "pub fn down(x: Rdd<u8>, n: usize) -> Rdd<u8> { if n == 0 { x } else { helper::next(x.map(|n| n), n - 1) } }",
        "use crate::down;\npub fn next(x: Rdd<u8>, n: usize) -> Rdd<u8> { PLACEHOLDER }",
        ["x", "down(x, n)"],
    );
}

#[test]
fn callee_starts_to_return_trainable_tensor() {
    assert_edit_toggles_finding(
        "use candle_core::Tensor;
        pub fn run() { let mut sum = helper::weights(); loop { sum = sum.sqr().unwrap(); } }",
        "pub fn weights() -> candle_core::Tensor { PLACEHOLDER }",
        [
            "candle_core::Tensor::new(1.0, &CPU).unwrap()",
            "candle_core::Var::new(1.0, &CPU).unwrap().as_tensor().clone()",
        ],
    );
}

const CALLING_LOOP: &str = "pub fn run(mut x: Rdd<u8>) { loop { x = helper::step(x); } }";

#[test]
fn callee_changes_its_signature() {
    assert_edit_toggles_finding(
        "pub fn run(mut x: Rdd<u8>) { loop { helper::step(&mut x); } }",
        "pub fn step(x: &PLACEHOLDER) { *x = x.map(|n| n); }",
        ["u8", "mut Rdd<u8>"],
    );
    assert_edit_toggles_finding(
        "pub fn run() { let mut x = helper::load(); loop { x = x.map(|n| n); } }",
        "pub fn load() -> PLACEHOLDER { todo!() }",
        ["Option<u8>", "Rdd<u8>"],
    );
}

#[test]
fn import_selects_another_callee() {
    assert_edit_toggles_finding(
        CALLING_LOOP,
        "use PLACEHOLDER::apply;
        pub fn step(x: Rdd<u8>) -> Rdd<u8> { apply(x) }
        mod flat { pub fn apply(x: rdd::Rdd<u8>) -> rdd::Rdd<u8> { x } }
        mod deep { pub fn apply(x: rdd::Rdd<u8>) -> rdd::Rdd<u8> { x.map(|n| n) } }",
        ["flat", "deep"],
    );
}

#[test]
fn reexport_selects_another_callee() {
    assert_edit_toggles_finding(
        CALLING_LOOP,
        "pub use PLACEHOLDER as step;
        pub fn keep(x: Rdd<u8>) -> Rdd<u8> { x }
        pub fn grow(x: Rdd<u8>) -> Rdd<u8> { x.map(|n| n) }",
        ["keep", "grow"],
    );
}

#[test]
fn import_changes_the_type_of_a_field() {
    assert_edit_toggles_finding(
        "pub fn run(mut state: helper::State) { loop { state.data = state.data.map(|n| n); } }",
        "use PLACEHOLDER as Data;\npub struct State { pub data: Data<u8> }",
        ["std::option::Option", "rdd::Rdd"],
    );
}

#[test]
fn new_module_file_adds_a_caller() {
    let library = format!("use rdd::Rdd;\nmod first;\nmod last;\n{COUNTED_LOOP}");
    let project = create_package(&library);
    project.write("src/last.rs", "pub fn other() {}");
    let (mut client, library) = start_and_open(&project, "src/lib.rs");
    assert_eq!(get_codes(&client.pull_diagnostics(&library)), ["lineage::unchecked-code"]);
    project.write("src/first.rs", "pub fn many(x: rdd::Rdd<u8>) { crate::run(x, 900) }");
    assert_eq!(get_codes(&client.pull_diagnostics(&library)), ["lineage::lineage-too-deep"]);
}

#[test]
fn unsaved_files_of_two_packages_are_checked() {
    let project = create_package("");
    project.write("Cargo.toml", format!("{MANIFEST}[workspace]\nmembers = ['inner']"));
    project.write("inner/Cargo.toml", "[package]\nname = 'inner'");
    project.write("inner/src/lib.rs", "");
    let (mut client, _) = start_and_open(&project, "src/lib.rs");
    for path in ["src/new.rs", "inner/src/new.rs"] {
        let uri = get_file_uri(&project, path);
        client.open_document(&uri, "fn run(mut x: Rdd<u8>) { loop { x = x.map(|n| n); } }");
        assert_eq!(get_codes(&client.pull_diagnostics(&uri)), ["lineage::unbounded-lineage"]);
    }
}
