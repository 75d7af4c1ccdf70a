//! Positions, recovery, limits, and robustness against damaged source.

use crate::ir::{ExprId, ExprKind, Item, Width};
use crate::lower::{Lowered, lower};
use crate::source::{Language, SourceFile};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use std::sync::{Arc, LazyLock};

fn lowered(text: &str) -> Lowered {
    lower(Arc::new(SourceFile::from_text("sim.rs", Language::Rust, text.to_owned())))
}

fn texts(lowered: &Lowered, wanted: impl Fn(&ExprKind) -> bool) -> Vec<&str> {
    let ids = (0..lowered.module.exprs.len() as u32).map(ExprId);
    ids.filter(|&id| wanted(lowered.module.kind(id))).map(|id| lowered.module.text(id)).collect()
}

fn function_names(lowered: &Lowered) -> Vec<&str> {
    lowered.module.functions.iter().map(|function| function.name.as_str()).collect()
}

#[test]
fn spans_survive_a_byte_order_mark_a_shebang_and_wide_characters() {
    let lowered = lowered("\u{feff}#!/usr/bin/env run\n// ω²\nfn f(θ: f64) { v += (θ + -1.5) * &g(θ); }");
    assert_eq!(texts(&lowered, |kind| matches!(kind, ExprKind::Update { .. })), ["v += (θ + -1.5) * &g(θ)"]);
    assert_eq!(
        texts(&lowered, |kind| matches!(kind, ExprKind::Binary(..))),
        ["θ + -1.5", "(θ + -1.5) * &g(θ)"]
    );
    assert_eq!(texts(&lowered, |kind| matches!(kind, ExprKind::Float(-1.5, Width::F64))), ["-1.5"]);
}

#[test]
fn a_syntax_error_costs_only_its_function() {
    let text = "fn a() {}\nimpl S { fn b(&self) { let = 1; } fn c(&self) {} }\nfn d() { 1 + }\nfn e() {}";
    let lowered = lowered(text);
    assert_eq!(function_names(&lowered), ["a", "c", "e"]);
    let lines: Vec<_> =
        lowered.errors.iter().map(|error| text[..error.offset as usize].lines().count()).collect();
    assert_eq!(lines, [2, 3]);
}

#[test]
fn deep_nesting_is_refused_by_name() {
    let pieces =
        [("(", ")"), ("{", "}"), ("-", ""), ("1 + ", ""), ("|a, b| ", ""), ("return ", ""), ("", ".f()")];
    let bodies = pieces.map(|(open, close)| format!("{}x{}", open.repeat(20_000), close.repeat(20_000)));
    let generics = format!("let x: {}u8{};", "A<B, ".repeat(20_000), ">".repeat(20_000));
    for body in bodies.iter().chain([&generics, &"if a {} else ".repeat(20_000)]) {
        let lowered = lowered(&format!("fn deep() {{ {body} }} fn plain() {{}}"));
        assert!(lowered.errors[0].message.contains("nested more than"), "{}", &body[..20]);
        assert_eq!(function_names(&lowered), ["plain"]);
    }
}

#[test]
fn long_chains_and_tables_are_read() {
    let (sum, table) = ("1.0 + ".repeat(3_000), "(-1.0, 1 << 3), ".repeat(10_000));
    let blocks = format!("{}1{}", "{".repeat(1_900), "}".repeat(1_900));
    let lowered = lowered(&format!("fn a() {{ {sum} 1.0; }} fn b() {{ [{table}]; }} fn c() {blocks}"));
    assert!(lowered.errors.is_empty(), "{:?}", lowered.errors);
    assert_eq!(function_names(&lowered), ["a", "b", "c"]);
}

#[test]
fn only_reads_that_may_be_aggregates_copy() {
    let lowered = lowered("fn f(x: f32, p: P, r: &P) { g(x, p, r, &p, *r, p.inner); }");
    assert_eq!(texts(&lowered, |kind| matches!(kind, ExprKind::Copy(_))), ["p", "*r", "p.inner"]);
}

#[test]
fn a_glam_vector_or_a_frame_time_makes_its_factor_narrow() {
    let lowered =
        lowered("fn f(v: Vec3, t: Time) { let (a, b, c) = (0.1, 0.2, 0.3); v * a; t.delta_secs() * b; }");
    assert_eq!(texts(&lowered, |kind| matches!(kind, ExprKind::Float(_, Width::F32))), ["0.1", "0.2"]);
}

#[test]
fn test_modules_do_not_shadow_real_items() {
    let lowered = lowered("#[cfg(test)] mod tests { const DT: f64 = 9.0; } const DT: f64 = 0.1;");
    let value_of = |item: &Item| match item {
        Item::Const(name, id) if *name == "DT" => {
            Some(lowered.module.text(lowered.module.function(*id).body))
        }
        _ => None,
    };
    assert_eq!(lowered.module.items.iter().filter_map(value_of).collect::<Vec<_>>(), ["0.1"]);
}

const MACROS: &str = r#"fn f(a: &mut Array2<f64>, n: usize) {
    let m = (matrix![1.0, 2.0; 3.0, 4.0], dmatrix![1.0; 2.0], point![0.0, 1.0], dvector![1.0], vec![0.0; n]);
    azip!((x in &mut a.slice_mut(s![1..-1;2, 0]), &y in &array![[1.0], [2.0]]) *x += y);
    for (i, j) in izip!(0..n, 1..) { assert_eq!(i + 1, j, "{i}"); println!("{}", format!("{j:>3} {}", g(i))); }
    if matches!(m.4[..], [x, ..] if x > 0.0) { unreachable!() }
}"#;

#[test]
fn only_unknown_macros_are_unknown() {
    let lowered = lowered(&format!("{MACROS} fn g() {{ custom!(1 2); }}"));
    assert_eq!(texts(&lowered, |kind| matches!(kind, ExprKind::Unknown(_))), ["custom!(1 2)"]);
}

/// The fixtures, cut into words and single marks.
static SAMPLES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let token = regex::Regex::new(r"(?s)\w+\s*|.\s*").unwrap();
    let samples = [
        include_str!("../../../fixtures/differential/rust/language.rs"),
        include_str!("../../../fixtures/differential/rust/inference.rs"),
        include_str!("../../../fixtures/differential/rust/iterators.rs"),
        MACROS,
    ];
    samples.map(|text| token.find_iter(text).map(|found| found.as_str().to_owned()).collect()).to_vec()
});

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_source_lowers_with_valid_spans(sample: Index, edits in prop::collection::vec(any::<(Index, Index, bool)>(), 1..30)) {
        let mut tokens = sample.get(&SAMPLES).clone();
        // Most edits keep the delimiters balanced, or nothing would get past the lexer.
        let is_delimiter = |token: &str| token.starts_with(['(', ')', '[', ']', '{', '}', '"', '\'']);
        for (count, (target, donor, deletes)) in edits.iter().enumerate() {
            let (target, donor) = (target.index(tokens.len()), donor.get(&tokens).clone());
            if count == 28 || !(is_delimiter(&tokens[target]) || is_delimiter(&donor)) {
                tokens[target] = if *deletes { String::new() } else { donor };
            }
        }
        let text = tokens.concat();
        let lowered = lowered(&text);
        prop_assert!(!lowered.module.exprs.is_empty() || !lowered.errors.is_empty());
        prop_assert!(lowered.errors.iter().all(|error| text.is_char_boundary(error.offset as usize) && !error.message.contains("memory")));
        prop_assert!(lowered.module.exprs.iter().all(|expr| text.get(expr.span.start as usize..expr.span.end as usize).is_some()));
    }
}

#[test]
fn macros_that_never_end_or_expand_to_nonsense_are_left_alone() {
    for template in ["m!($x $x)", "m!($x) + m!($x)", "m!(($x, $x))", "$x + + let"] {
        let text = format!("macro_rules! m {{ ($x:tt) => {{ {template} }} }} fn f() -> i32 {{ m!(1) }}");
        let lowered = lowered(&text);
        assert!(lowered.errors.is_empty(), "{template}");
        assert!(
            lowered.module.exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Unknown(_))),
            "{template}"
        );
    }
}
