//! The integer types. A `u64` above `i64::MAX` is held by its bits.

use super::support::{Answer, Call, panic};
use super::{Path, float};
use crate::ir::IntType;
use crate::sim::tape::{Op, Origin};
use crate::sim::value::{Int, Value};
use crate::sim::{Machine, Outcome};

pub fn type_named(name: &str) -> Option<IntType> {
    let bits = match name.strip_prefix(['i', 'u'])? {
        "size" | "128" => 64,
        bits @ ("8" | "16" | "32" | "64") => bits.parse().ok()?,
        _ => return None,
    };
    Some(IntType { bits, unsigned: name.starts_with('u') })
}

fn bits(ty: IntType) -> u32 {
    if ty.bits == 0 { 64 } else { ty.bits.min(64).into() }
}

pub fn bounds(ty: IntType) -> (i128, i128) {
    let count = 1_i128 << bits(ty);
    if ty.unsigned { (0, count - 1) } else { (-count / 2, count / 2 - 1) }
}

pub fn exact(number: Int) -> i128 {
    if number.ty.unsigned { (number.value as u64).into() } else { number.value.into() }
}

pub fn wrapped(value: i128, ty: IntType) -> Int {
    let spare = 128 - bits(ty);
    let value = if ty.unsigned {
        ((value as u128) << spare >> spare) as i64
    } else {
        (value << spare >> spare) as i64
    };
    Int { value, node: 0, ty }
}

pub fn fitting(value: i128, ty: IntType) -> Option<Int> {
    let (low, high) = bounds(ty);
    (low..=high).contains(&value).then(|| wrapped(value, ty))
}

pub fn constant(path: &Path) -> Option<Value> {
    let ty = type_named(path.module)?;
    Some(Value::Int(match path.name {
        "MIN" => wrapped(bounds(ty).0, ty),
        "MAX" => wrapped(bounds(ty).1, ty),
        "BITS" => wrapped(bits(ty).into(), IntType { bits: 32, unsigned: true }),
        _ => return None,
    }))
}

pub fn function(m: &mut Machine, ty: IntType, call: &Call) -> Answer {
    Ok(Some(match call.name {
        "default" | "zero" => Value::Int(wrapped(0, ty)),
        "one" => Value::Int(wrapped(1, ty)),
        "min_value" => Value::Int(wrapped(bounds(ty).0, ty)),
        "max_value" => Value::Int(wrapped(bounds(ty).1, ty)),
        "from" => Value::Int(Int { ty, ..argument(m, call, 0)? }),
        "try_from" => {
            let number = argument(m, call, 0)?;
            narrowed(m, number, ty)
        }
        _ => return Ok(None),
    }))
}

/// The result of `try_from`.
pub fn narrowed(m: &mut Machine, number: Int, ty: IntType) -> Value {
    let fitted = fitting(exact(number), ty).map(|_| Value::Int(Int { ty, ..number }));
    m.result(fitted.ok_or(Value::Unit))
}

pub fn argument(m: &mut Machine, call: &Call, index: usize) -> Outcome<Int> {
    match call.plain(m, index)? {
        Value::Int(number) => Ok(number),
        other => Ok(Int { value: m.int(&other)?, ..Int::default() }),
    }
}

pub fn method(m: &mut Machine, x: Int, call: &Call) -> Answer {
    if let Some((mode @ ("wrapping" | "saturating" | "checked" | "overflowing"), name)) =
        call.name.split_once('_')
    {
        return guarded(m, x, mode, name, call);
    }
    let a = exact(x);
    let count = |count: u32| Value::Int(wrapped(count.into(), IntType { bits: 32, unsigned: true }));
    let pattern = wrapped(a, IntType { unsigned: true, ..x.ty }).value as u64;
    Ok(Some(match call.name {
        "clamp" => {
            let (low, high) = (argument(m, call, 0)?, argument(m, call, 1)?);
            let raised = extreme(m, Op::Max, x, low);
            Value::Int(extreme(m, Op::Min, raised, high))
        }
        "min" | "max" => {
            let y = argument(m, call, 0)?;
            Value::Int(extreme(m, if call.name == "min" { Op::Min } else { Op::Max }, x, y))
        }
        "unsigned_abs" => Value::Int(wrapped(a.abs(), IntType { unsigned: true, ..x.ty })),
        "is_positive" => Value::Bool(a > 0),
        "is_negative" => Value::Bool(a < 0),
        "is_zero" => Value::Bool(a == 0),
        "is_power_of_two" => Value::Bool(pattern.is_power_of_two()),
        "is_multiple_of" => Value::Bool(a.checked_rem(exact(argument(m, call, 0)?)).unwrap_or(a) == 0),
        "count_ones" => count(pattern.count_ones()),
        "trailing_zeros" => count(pattern.trailing_zeros().min(bits(x.ty))),
        "leading_zeros" => count(pattern.leading_zeros() - (64 - bits(x.ty))),
        "ilog2" => count(a.checked_ilog2().ok_or_else(|| panic("the logarithm of a number below 1"))?),
        "rotate_left" | "rotate_right" => {
            let (width, by) = (bits(x.ty), call.count(m, 0)? as u32 % bits(x.ty));
            let (pattern, by) =
                (u128::from(pattern), if call.name == "rotate_left" { by } else { width - by });
            Value::Int(wrapped((pattern << by | pattern >> (width - by)) as i128, x.ty))
        }
        "abs" | "signum" | "isqrt" | "next_power_of_two" | "pow" | "rem_euclid" | "div_euclid"
        | "div_ceil" | "abs_diff" => {
            return guarded(m, x, "strict", call.name, call);
        }
        "to_f32" | "to_f64" | "to_usize" | "to_i32" => {
            let number = m.num(&Value::Int(x))?;
            return float::method(m, number, call);
        }
        "unwrap" | "expect" => Value::Int(x),
        _ => return Ok(None),
    }))
}

/// An integer that came from a float keeps its history, as in `(steps as usize).max(1)`.
fn record(m: &mut Machine, op: Op, x: Int, y: Int, result: Int) -> Int {
    if !(m.tape.origin(x.node) | m.tape.origin(y.node)).contains(Origin::TRUNCATED) {
        return result;
    }
    let traced = m.tape.binary(op, x.to_num(), y.to_num());
    if traced.value == result.value as f64 { Int { node: traced.node, ..result } } else { result }
}

fn extreme(m: &mut Machine, op: Op, x: Int, y: Int) -> Int {
    let chosen = if (exact(x) <= exact(y)) == (op == Op::Min) { x } else { y };
    record(m, op, x, y, Int { ty: if x.ty.bits == 0 { y.ty } else { x.ty }, ..chosen })
}

/// An operation whose overflow `mode` decides.
fn guarded(m: &mut Machine, x: Int, mode: &str, name: &str, call: &Call) -> Answer {
    let y = if call.arity() == 0 { x } else { argument(m, call, 0)? };
    let is_mixed = matches!(name, "pow" | "shl" | "shr" | "add_signed");
    let ty = if x.ty.bits == 0 && !is_mixed { y.ty } else { x.ty };
    let (a, b) = (exact(x), exact(y));
    let shift = b as u32 % bits(ty);
    let (op, result) = match name {
        "add" | "add_signed" => (Some(Op::Add), Some(a + b)),
        "sub" => (Some(Op::Sub), Some(a - b)),
        "mul" if mode == "wrapping" => (Some(Op::Mul), Some(a.wrapping_mul(b))),
        "mul" => (Some(Op::Mul), Some(a.saturating_mul(b))),
        "pow" if mode == "wrapping" => (Some(Op::Pow), Some(a.wrapping_pow(b as u32))),
        "pow" => (Some(Op::Pow), Some(a.saturating_pow(b as u32))),
        "div" => (None, a.checked_div(b)),
        "rem" => (Some(Op::Rem), a.checked_rem(b)),
        "rem_euclid" => (Some(Op::Mod), a.checked_rem_euclid(b)),
        "div_euclid" => (None, a.checked_div_euclid(b)),
        "div_ceil" => (None, (a + b - 1).checked_div(b)),
        "abs_diff" => (None, Some((a - b).abs())),
        "abs" => (Some(Op::Abs), Some(a.abs())),
        "neg" => (Some(Op::Neg), Some(-a)),
        "signum" => (Some(Op::Sign), Some(a.signum())),
        "isqrt" => (None, a.checked_isqrt()),
        "next_power_of_two" => (None, Some((a.max(1) as u128).next_power_of_two() as i128)),
        "shl" => (None, Some(a << shift)),
        "shr" => (None, Some(a >> shift)),
        _ => return Ok(None),
    };
    let ty = IntType { unsigned: ty.unsigned || name == "abs_diff", ..ty };
    let (low, high) = bounds(ty);
    let number = match mode {
        "wrapping" | "overflowing" => result.map(|result| wrapped(result, ty)),
        "saturating" => result.map(|result| wrapped(result.clamp(low, high), ty)),
        _ => result.and_then(|result| fitting(result, ty)),
    };
    let value = number.map(|number| Value::Int(op.map_or(number, |op| record(m, op, x, y, number))));
    Ok(Some(match (mode, value) {
        ("checked", value) => m.option(value),
        ("overflowing", Some(value)) => Value::tuple(vec![value, Value::Bool(number.map(exact) != result)]),
        (_, value) => value.ok_or_else(|| panic(format!("`{}` overflows or divides by zero", call.name)))?,
    }))
}
