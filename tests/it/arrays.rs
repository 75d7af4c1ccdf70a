//! The array libraries that have no recording, against answers worked out by hand.

use assert_cmd::assert::Assert;
use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use std::path::Path;

fn eval(file: &str, function: &str) -> Assert {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/arrays").join(file);
    cargo_bin_cmd!("physlint").arg("eval").arg(path).args([function, "[]"]).assert()
}

fn answer(file: &str, function: &str) -> Value {
    serde_json::from_slice(&eval(file, function).success().get_output().stdout).unwrap()
}

fn refusal(function: &str) -> String {
    String::from_utf8_lossy(&eval("limits.py", function).code(2).get_output().stderr).into_owned()
}

#[test]
fn jax_arrays_are_narrow_and_never_change() {
    let expected = json!([[0.0, 0.5, 1.0], [1.0, 1.5, 2.0], [0.0, 5.0, 5.0], [4.0, 0.5, 1.0], [0.0]]);
    assert_eq!(answer("jax_functions.py", "updates"), expected);
}

#[test]
fn jax_loops_carry_their_state() {
    let last = json!([[0.75], [-0.5]]);
    assert_eq!(
        answer("jax_functions.py", "loops"),
        json!([last, [[1.0]], [[0.3125], [-0.875]], [27.0], [2.0]])
    );
}

#[test]
fn torch_methods_work_in_place() {
    let expected = json!([[[1.5, 1.75], [0.0, 0.5]], [5.0, 1.0], [[0.0, 18.0], [18.0, 0.0]], [0.0]]);
    assert_eq!(answer("torch_functions.py", "tensors"), expected);
}

#[test]
fn ndarray_views_and_closures_reach_the_array() {
    let answer = |function| answer("ndarray_functions.rs", function);
    assert_eq!(answer("stencil"), json!([0.0, 0.25, 0.5, 0.25, 0.0]));
    assert_eq!(answer("grids"), json!([[[0.0, 1.5, 2.0], [1.0, 1.5, 2.0]], [9.0, 10.0], 21.5, 6]));
    assert_eq!(answer("closures"), json!([[2.5, 6.0], [-1.0, -2.0], [[1.0, 3.0], [1.0, 3.0]]]));
}

#[test]
fn an_enormous_array_is_refused() {
    assert!(refusal("enormous").contains("memory"));
}

#[test]
fn an_option_without_a_model_is_not_ignored() {
    assert!(refusal("unknown_option").contains("return_counts"));
}
