//! Repairs of how the state is stored: its precision, its type, and whether it is a copy.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{Arg, ExprKind, Item};
use crate::rules::Edit;
use regex::Regex;

const WIDEN: &str = "keep the state in 64 bits";

/// Signs that something outside relies on numbers having 32 bits.
const NEEDS_32_BITS: [&str; 14] = [
    "OpenGL",
    "moderngl",
    "wgpu",
    "ctypes",
    "jax",
    "numba",
    "cuda",
    "taichi",
    "bytes",
    "buffer",
    "tofile",
    "_bits",
    "transmute",
    "extern ",
];

pub fn widen(fault: &Fault) -> Option<Vec<Candidate>> {
    let code = fault.code;
    if NEEDS_32_BITS.iter().any(|sign| code.program_has(sign)) {
        return None;
    }
    if code.is_rust() {
        return Some(vec![Candidate::new(WIDEN, widened_crate(code)?)]);
    }
    let all = renamed(code, r"#.*|\bfloat32\b", |word| (word == "float32").then(|| "float64".to_owned()))?;
    let singly = all.iter().take(if all.len() <= 3 { 3 } else { 0 }).map(|edit| vec![edit.clone()]);
    Some(singly.chain([all.clone()]).map(|edits| Candidate::new(WIDEN, edits)).collect())
}

/// Rust mixes no widths, so every float changes, which is safe only in a program that stands alone.
fn widened_crate(code: Code) -> Option<Vec<Edit>> {
    const KNOWN: [&str; 11] =
        ["std", "core", "glam", "nalgebra", "na", "f32", "consts", "i32", "u32", "usize", "iter"];
    let is_foreign = |path: &[crate::ir::Sym]| {
        path.len() > 1 && path[0].starts_with(char::is_lowercase) && !KNOWN.contains(&path[0].as_str())
    };
    let module = code.module();
    let imports = module.items.iter().any(|item| match item {
        Item::Use { path, .. } => is_foreign(path),
        Item::UseAll(path) => path.first().is_none_or(|name| !KNOWN.contains(&name.as_str())),
        _ => false,
    });
    let calls = module
        .exprs
        .iter()
        .any(|expr| matches!(&expr.kind, ExprKind::Path { segments, .. } if is_foreign(segments)));
    let is_mixed = ["f64", "DVec", "3A", "as_vec", "vec2(", "vec3(", "vec4("]
        .iter()
        .any(|sign| code.file().contains(sign));
    if imports || calls || is_mixed || code.program.modules.len() > 1 || !code.file().contains("fn main(") {
        return None;
    }
    renamed(code, r#"//.*|"(\\.|[^"\\])*"|f32\b|\b(Vec[234]|Mat[234]|Quat|Affine2)\b"#, |word| match word {
        "f32" => Some("f64".to_owned()),
        _ => (code.uses_glam() && word.starts_with(char::is_uppercase)).then(|| format!("D{word}")),
    })
}

fn renamed(code: Code, pattern: &str, rename: impl Fn(&str) -> Option<String>) -> Option<Vec<Edit>> {
    let edit = |found: regex::Match| {
        Some(code.edit(found.start() as u32, found.end() as u32, rename(found.as_str())?))
    };
    Some(Regex::new(pattern).ok()?.find_iter(code.file()).filter_map(edit).collect())
}

/// Makes float arrays of those that the flagged function updates.
pub fn use_floats(fault: &Fault) -> Option<Vec<Candidate>> {
    let flagged = fault.code.statement()?.target().filter(|code| !code.is_rust())?.name();
    let is_advanced = |code: &Code| {
        matches!(code.kind(), ExprKind::Update { .. })
            || code.target().is_some_and(|target| !target.is_variable())
    };
    let updated: Vec<&str> = fault
        .code
        .neighbours()
        .into_iter()
        .filter(is_advanced)
        .filter_map(Code::target)
        .map(Code::name)
        .collect();
    let made_floats = |names: &[&str]| {
        let bindings = fault.code.whole_module().into_iter().flat_map(Code::bindings);
        let edits = bindings
            .filter(|(place, _)| names.contains(&place.name()))
            .filter_map(|(_, value)| float_array(value));
        Candidate::new("make the array one of floats", edits.collect())
    };
    Some(vec![made_floats(&[flagged]), made_floats(&updated)])
}

fn float_array(call: Code) -> Option<Edit> {
    let (ExprKind::Call { args, .. } | ExprKind::Method { args, .. }) = call.kind() else { return None };
    let dtype = args.iter().find(|arg| {
        matches!(arg, Arg::Named(name, _) if *name == "dtype")
            || call.at(arg.value()).name().starts_with("int")
    });
    if let Some(dtype) = dtype.map(|arg| call.at(arg.value())).filter(|dtype| dtype.arguments().is_none()) {
        return dtype.text().contains("int").then(|| dtype.replace("float", Binding::Atom));
    }
    let takes_its_type =
        ["array", "asarray", "full", "arange", "zeros_like", "ones_like", "full_like"].contains(&call.name());
    let end = call.text().strip_suffix(')').filter(|_| takes_its_type)?.trim_end().trim_end_matches(',').len()
        as u32;
    Some(call.edit(call.span().start + end, call.span().start + end, ", dtype=float"))
}

/// Copies what would be shared: that alone, or each level of a rotation such as `a = b; b = c`.
pub fn copy(fault: &Fault) -> Option<Vec<Candidate>> {
    let shared = Some(fault.code).filter(|code| !code.is_rust())?;
    let copied =
        |value: Code| value.replace(&format!("{}.copy()", value.operand(Binding::Atom)), Binding::Atom);
    let bindings: Vec<_> =
        shared.statement()?.parent()?.children().into_iter().flat_map(Code::bindings).collect();
    let feeds = bindings.iter().filter(|(place, value)| place.text() == shared.text() && value.is_place());
    let rotation = std::iter::once(shared).chain(feeds.map(|(_, value)| *value)).map(copied).collect();
    Some(vec![Candidate::new("keep a copy", vec![copied(shared)]), Candidate::new("keep copies", rotation)])
}
