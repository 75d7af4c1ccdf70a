//! Tests of the Python lowering.

use crate::ir::{ExprId, ExprKind, Module};
use crate::lower::{Lowered, lower};
use crate::source::{Language, SourceFile};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use std::sync::Arc;

fn lowered_as(path: &str, text: &str) -> Lowered {
    lower(Arc::new(SourceFile::from_text(path, Language::Python, text.into())))
}

fn clean(text: &str) -> Module {
    let Lowered { module, errors } = lowered_as("test.py", text);
    assert!(errors.is_empty(), "{errors:?}");
    module
}

fn texts(module: &Module, wanted: impl Fn(&ExprKind) -> bool) -> Vec<&str> {
    let ids = (0..module.exprs.len() as u32).map(ExprId);
    ids.filter(|&id| wanted(module.kind(id))).map(|id| module.text(id)).collect()
}

fn updates(module: &Module) -> Vec<&str> {
    texts(module, |kind| matches!(kind, ExprKind::Update { .. }))
}

/// The depth and slot of each mention of `wanted`, or nothing where it is global.
fn mentions(text: &str, wanted: &str) -> Vec<Option<(u16, u32)>> {
    let mut exprs = clean(text).exprs;
    exprs.sort_by_key(|expr| expr.span);
    let mention = |kind: &ExprKind| match *kind {
        ExprKind::Local { name, depth, slot } if name == wanted => Some(Some((depth, slot))),
        ExprKind::Global(name) if name == wanted => Some(None),
        _ => None,
    };
    exprs.iter().filter_map(|expr| mention(&expr.kind)).collect()
}

#[test]
fn a_name_is_local_throughout_the_function_that_binds_it() {
    let text = "def f(a):\n    def g():\n        return x\n    x = 1\nx = 2\n";
    assert_eq!(mentions(text, "x"), [Some((1, 2)), Some((0, 2)), None]);
}

#[test]
fn declarations_redirect_a_binding() {
    let text = "def f(x):\n    def g():\n        nonlocal x\n        x += 1\n    def h():\n        global x\n        x = 1\n";
    assert_eq!(mentions(text, "x"), [Some((0, 0)), Some((1, 0)), None]);
}

#[test]
fn a_comprehension_has_its_own_slots() {
    let text = "def f(x):\n    return [x for x in x], x\n";
    assert_eq!(mentions(text, "x"), [Some((0, 0)), Some((0, 1)), Some((0, 1)), Some((0, 0)), Some((0, 0))]);
}

#[test]
fn methods_do_not_see_the_names_of_their_class() {
    let text = "class A:\n    dt = dt\n    half = dt / 2\n    def f(self):\n        return dt\n";
    assert_eq!(mentions(text, "dt"), [Some((0, 0)), None, Some((0, 0)), None]);
}

#[test]
fn signs_fold_into_literals_and_endless_loops_lose_their_condition() {
    let module = clean("while True:\n    g = -9.8 * -2**2\n");
    assert_eq!(texts(&module, |kind| matches!(kind, ExprKind::Float(-9.8, _))), ["-9.8"]);
    assert_eq!(texts(&module, |kind| matches!(kind, ExprKind::Unary(..))), ["-2**2"]);
    assert_eq!(texts(&module, |kind| matches!(kind, ExprKind::While { condition: None, .. })).len(), 1);
}

#[test]
fn python_2_is_read_with_its_own_spans() {
    let module = clean(
        "try:\n\tprint 'é', `x`\n        if x <> 1L: print x,\n\tv += a*dt\n\tprint >>out, v\n\
         \traise ValueError, 'no'\nexcept ValueError, e:\n\tif e:\n\t\tx += v*dt\n",
    );
    assert_eq!(updates(&module), ["v += a*dt", "x += v*dt"]);
}

#[test]
fn notebook_magics_do_nothing() {
    let Lowered { module, errors } = lowered_as("a.ipynb", "%matplotlib inline\n!ls\nx += 1\n");
    assert!(errors.is_empty());
    assert_eq!(updates(&module), ["x += 1"]);
}

#[test]
fn a_broken_function_is_reported_and_left_out_whole() {
    for fault in ["y = (1,", "y = = 2", "if y", "y = 'open", "  y = 1", "y = [1, 2))", "y = 1 $ 2"] {
        let method = format!(
            "class A:\n    @wrap\n    def f(self):\n        a += 1\n        {fault}\n\n    def g(self):\n        b += 1\nc += 1\n"
        );
        let function = format!("def f():\n    a += 1\n    {fault}\n\ndef g():\n    b += 1\nc += 1\n");
        for text in [method, function] {
            let Lowered { module, errors } = lowered_as("test.py", &text);
            assert_eq!(errors.len(), 1, "{text}{errors:?}");
            assert_eq!(updates(&module), ["b += 1", "c += 1"], "{text}");
        }
    }
}

#[test]
fn a_broken_statement_takes_its_clauses_with_it() {
    let Lowered { module, errors } =
        lowered_as("test.py", "a += 1\nif a:\n    b += 1\nelse:\n    c +=\nd += 1\n");
    assert_eq!((errors.len(), updates(&module)), (1, vec!["a += 1", "d += 1"]));
}

#[test]
fn deep_code_is_refused_by_name() {
    let links = ["+1", ".a", "()", "[0]", " if 1 else 1", " and 1"]
        .map(|link| format!("x = y{}", link.repeat(200_000)));
    let openers =
        ["(", "-", "lambda a, b: ", "yield a, ", "not ", "(]", "f'{"].map(|opener| opener.repeat(200_000));
    let flat = [
        format!("if a: pass\n{}", "elif a: pass\n".repeat(9_000)),
        format!("{}def f(): pass", "@d\n".repeat(9_000)),
    ];
    for text in links.iter().chain(&openers).chain(&flat) {
        let errors = lowered_as("test.py", text).errors;
        assert!(errors.iter().any(|error| error.message.contains("levels deep")), "{}", &text[..30]);
    }
}

const SAMPLES: [&str; 3] = [
    include_str!("../../../fixtures/differential/python/classes.py"),
    include_str!("../../../fixtures/differential/python/control_flow.py"),
    include_str!("../../../fixtures/differential/python/functions.py"),
];
const INSERTS: [&str; 22] = [
    "", "\t", "\n", "\r", " ", "(", ")", "]", "'", "\"\"\"", "f'{", "\\", "é", "`", "<>", "print ", "def ",
    "class ", "else:", "@", "\0", "\u{c}",
];

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn mutated_source_lowers_with_spans_that_fit(
        sample in select(&SAMPLES[..]),
        path in select(&["a.py", "a.ipynb"][..]),
        edits in prop::collection::vec((any::<Index>(), 0..12_usize, select(&INSERTS[..])), 1..6),
    ) {
        let mut text = sample.to_owned();
        for (at, removed, inserted) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), inserted);
        }
        let Lowered { module, errors } = lowered_as(path, &text);
        for expr in &module.exprs {
            prop_assert!(text.get(expr.span.start as usize..expr.span.end as usize).is_some(), "{expr:?}");
        }
        prop_assert!(errors.iter().all(|error| text.is_char_boundary(error.offset as usize)));
    }
}
