//! The evaluator's grasp of each language, through `physlint eval`.

use assert_cmd::cargo::cargo_bin_cmd;
use std::path::Path;

fn assert_facts_hold(fixture: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/language").join(fixture);
    let text = std::fs::read_to_string(&path).unwrap();
    let definition = regex::Regex::new(r"(?:def|fn) (check_\w+)").unwrap();
    let names: Vec<_> = definition.captures_iter(&text).map(|found| found[1].to_owned()).collect();
    assert!(!names.is_empty());
    for name in names {
        let run = cargo_bin_cmd!("physlint").arg("eval").arg(&path).arg(&name).assert().success();
        let facts: Vec<bool> = serde_json::from_slice(&run.get_output().stdout).unwrap();
        assert!(facts.iter().all(|holds| *holds), "{name}: {facts:?}");
    }
}

#[test]
fn python_classes_scopes_and_exceptions() {
    assert_facts_hold("classes.py");
}

#[test]
fn rust_traits_places_and_patterns() {
    assert_facts_hold("traits.rs");
}

#[test]
fn rust_macros_of_the_same_file() {
    assert_facts_hold("macros.rs");
}
