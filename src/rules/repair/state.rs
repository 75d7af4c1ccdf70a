//! Repairs of how the state is stored: its precision, its type, and whether it is a copy.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{Arg, ExprKind, Item};
use crate::rules::Edit;
use regex::Regex;

const WIDEN: &str = "keep the state in 64 bits";

/// Signs that something outside relies on numbers having 32 bits.
const NEEDS_32_BITS: &str = "OpenGL moderngl wgpu ctypes jax numba cuda taichi bytes buffer tofile _bits transmute \
    \"C\" repr(C c_float size_of";
/// Calls whose type describes stored data, and so is not the program's to choose.
const READERS: [&str; 5] = ["fromfile", "frombuffer", "fromstring", "memmap", "view"];

pub fn widen(fault: &Fault) -> Option<Vec<Candidate>> {
    let code = fault.code;
    if NEEDS_32_BITS.split_ascii_whitespace().any(|sign| code.program_has(sign)) {
        return None;
    }
    if code.is_rust() {
        return Some(vec![Candidate::new(WIDEN, widened_crate(code)?)]);
    }
    let mut candidates = at_definitions(fault, WIDEN, widened_array)?;
    // The type may have a name of its own: `REAL = np.float32`.
    let aliases =
        code.whole_module().into_iter().flat_map(Code::bindings).filter_map(|(_, value)| widened_type(value));
    candidates.extend(aliases.map(|edit| Candidate::new(WIDEN, vec![edit])));
    Some(candidates)
}

fn widened_array(value: Code) -> Vec<Edit> {
    let parts = value.descendants();
    if parts.iter().any(|part| READERS.contains(&part.name())) {
        return Vec::new();
    }
    parts.into_iter().filter_map(widened_type).collect()
}

/// `np.float32`, `np.float32(x)` or `"float32"`.
fn widened_type(code: Code) -> Option<Edit> {
    const NARROW: &str = "float32";
    let is_type = match code.kind() {
        ExprKind::Str(text) => **text == *NARROW,
        ExprKind::Global(name) | ExprKind::Attr(_, name) | ExprKind::Method { name, .. } => *name == NARROW,
        _ => false,
    };
    let start = code.span().start + code.text().find(NARROW).filter(|_| is_type)? as u32;
    Some(code.edit(start, start + NARROW.len() as u32, "float64"))
}

/// Edits where the flagged state is made, and then where all that its function updates is. Each
/// candidate stays within one function, since another may use the same name for something else.
fn at_definitions(fault: &Fault, title: &str, edit: fn(Code) -> Vec<Edit>) -> Option<Vec<Candidate>> {
    let flagged = fault.code.statement()?.target().filter(|code| !code.is_rust())?.name();
    let is_advanced = |code: &Code| {
        matches!(code.kind(), ExprKind::Update { .. })
            || code.target().is_some_and(|target| {
                !target.is_variable()
                    || code.children().iter().any(|value| *value != target && value.mentions(target.text()))
            })
    };
    let updated: Vec<&str> = fault
        .code
        .neighbours()
        .into_iter()
        .filter(is_advanced)
        .filter_map(Code::target)
        .map(Code::name)
        .collect();
    let own = fault.code.function()?.body;
    let mut bodies: Vec<_> = fault.code.module().functions.iter().map(|function| function.body).collect();
    bodies.sort_by_key(|&body| body != own);
    let within = |body, names: &[&str]| {
        let bindings = fault.code.at(body).descendants().into_iter().flat_map(Code::bindings);
        let edits =
            bindings.filter(|(place, _)| names.contains(&place.name())).flat_map(|(_, value)| edit(value));
        Candidate::new(title, edits.collect())
    };
    Some(bodies.into_iter().flat_map(|body| [within(body, &[flagged]), within(body, &updated)]).collect())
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
    // Comments, text and hexadecimal numbers are matched only to be passed over.
    let tokens = Regex::new(r#"//.*|(?s:/\*.*?\*/)|'"'|"(\\.|[^"\\])*"|\b0x\w+|\w+"#).ok()?;
    let edit = |found: regex::Match| {
        Some(code.edit(found.start() as u32, found.end() as u32, widened_word(code, found.as_str())?))
    };
    Some(tokens.find_iter(code.file()).filter_map(edit).collect())
}

fn widened_word(code: Code, word: &str) -> Option<String> {
    const GLAM: [&str; 8] = ["Vec2", "Vec3", "Vec4", "Mat2", "Mat3", "Mat4", "Quat", "Affine2"];
    const OF_DURATION: [&str; 4] = ["as_secs_", "from_secs_", "mul_", "div_"];
    let is_literal = |stem: &str| stem.starts_with(|c: char| c.is_ascii_digit()) && !stem.starts_with("0x");
    match word.strip_suffix("f32") {
        Some(stem) => {
            (stem.is_empty() || is_literal(stem) || OF_DURATION.contains(&stem)).then(|| format!("{stem}f64"))
        }
        None => (code.uses_glam() && GLAM.contains(&word)).then(|| format!("D{word}")),
    }
}

pub fn use_floats(fault: &Fault) -> Option<Vec<Candidate>> {
    at_definitions(fault, "make the array one of floats", |value| Vec::from_iter(float_array(value)))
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
