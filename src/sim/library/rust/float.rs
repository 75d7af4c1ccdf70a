//! `f32` and `f64`, with what num-traits adds to them.

use super::Path;
use super::support::{Answer, Call, pair, panic};
use crate::ir::{IntType, Width};
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Int, Value};
use crate::sim::{Machine, Outcome};
use std::f64::consts;

pub fn width_named(name: &str) -> Option<Width> {
    match name {
        "f32" => Some(Width::F32),
        "f64" => Some(Width::F64),
        _ => None,
    }
}

pub fn mathematical(name: &str) -> Option<f64> {
    Some(match name {
        "PI" => consts::PI,
        "TAU" => consts::TAU,
        "E" => consts::E,
        "SQRT_2" => consts::SQRT_2,
        "LN_2" => consts::LN_2,
        "LN_10" => consts::LN_10,
        "LOG2_E" => consts::LOG2_E,
        "LOG10_E" => consts::LOG10_E,
        "FRAC_PI_2" => consts::FRAC_PI_2,
        "FRAC_PI_3" => consts::FRAC_PI_3,
        "FRAC_PI_4" => consts::FRAC_PI_4,
        "FRAC_PI_6" => consts::FRAC_PI_6,
        "FRAC_PI_8" => consts::FRAC_PI_8,
        "FRAC_1_PI" => consts::FRAC_1_PI,
        "FRAC_2_PI" => consts::FRAC_2_PI,
        "FRAC_1_SQRT_2" => consts::FRAC_1_SQRT_2,
        "FRAC_2_SQRT_PI" => consts::FRAC_2_SQRT_PI,
        _ => return None,
    })
}

pub fn constant(path: &Path) -> Option<Value> {
    limit(path.name, width_named(path.module)?).filter(|_| path.name.starts_with(char::is_uppercase))
}

fn limit(name: &str, width: Width) -> Option<Value> {
    let by_width = |narrow: f32, wide: f64| if width == Width::F32 { f64::from(narrow) } else { wide };
    let value = match name {
        "INFINITY" | "infinity" => f64::INFINITY,
        "NEG_INFINITY" | "neg_infinity" => f64::NEG_INFINITY,
        "NAN" | "nan" => f64::NAN,
        "MAX" | "max_value" => by_width(f32::MAX, f64::MAX),
        "MIN" | "min_value" => by_width(f32::MIN, f64::MIN),
        "MIN_POSITIVE" | "min_positive_value" => by_width(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        "EPSILON" | "epsilon" | "default_epsilon" => by_width(f32::EPSILON, f64::EPSILON),
        _ => mathematical(name)?,
    };
    Some(Value::Float(Num { value: width.round(value), node: 0, width }))
}

/// An associated function of a float type, or of a trait that stands for one.
pub fn function(m: &mut Machine, width: Width, call: &Call) -> Answer {
    let exact = |value: f64| Value::Float(Num { value: width.round(value), node: 0, width });
    Ok(Some(match call.name {
        "zero" | "default" => exact(0.0),
        "one" => exact(1.0),
        "pi" => exact(consts::PI),
        "two_pi" => exact(consts::TAU),
        "from_bits" if width == Width::F32 => exact(f32::from_bits(call.count(m, 0)? as u32).into()),
        "from_bits" => exact(f64::from_bits(m.int(call.arg(0)?)? as u64)),
        "from" | "from_subset" => converted(m, width, call)?,
        "cast" | "from_f32" | "from_f64" | "from_usize" | "from_i32" | "from_u32" | "from_i64"
        | "from_u64" | "from_u8" => {
            let number = converted(m, width, call)?;
            m.option(Some(number))
        }
        name if call.arity() == 0 => return Ok(limit(name, width)),
        _ => return Ok(None),
    }))
}

fn converted(m: &mut Machine, width: Width, call: &Call) -> Outcome {
    let number = call.num(m, 0)?;
    Ok(Value::Float(if width == Width::Weak { number } else { m.tape.convert(number, width) }))
}

pub fn method(m: &mut Machine, x: Num, call: &Call) -> Answer {
    let computed = match call.arity() {
        0 => unary(m, x, call.name),
        1 => binary(m, x, call)?,
        _ => ternary(m, x, call)?,
    };
    if let Some(number) = computed {
        return Ok(Some(Value::Float(number)));
    }
    let zero = Num::constant(0.0);
    Ok(Some(match call.name {
        "is_nan" => Value::Bool(x.value.is_nan()),
        "is_finite" => Value::Bool(x.value.is_finite()),
        "is_infinite" => Value::Bool(x.value.is_infinite()),
        "is_normal" => Value::Bool(x.value.is_normal()),
        "is_zero" => Value::Bool(m.tape.compare(Op::Equal, x, zero)),
        "is_sign_negative" | "is_sign_positive" | "is_negative" | "is_positive" => {
            let is_negative = m.tape.compare(Op::Less, x, zero) || x.value.is_sign_negative();
            Value::Bool(is_negative == call.name.ends_with("negative"))
        }
        "sin_cos" => pair(Value::Float(m.tape.unary(Op::Sin, x)), Value::Float(m.tape.unary(Op::Cos, x))),
        "to_bits" => {
            let (value, bits) = match x.width {
                Width::F32 => (i64::from((x.value as f32).to_bits()), 32),
                _ => (x.value.to_bits() as i64, 64),
            };
            Value::Int(Int { value, node: 0, ty: IntType { bits, unsigned: true } })
        }
        "to_f32" | "to_f64" => {
            let number = m.tape.convert(x, if call.name == "to_f32" { Width::F32 } else { Width::F64 });
            m.option(Some(Value::Float(number)))
        }
        "to_usize" | "to_i32" | "to_i64" | "to_u32" => {
            let number = m.truncate(x)?;
            m.option(Some(Value::Int(number)))
        }
        // `NumCast::from` gives an option where `From::from` gives the number.
        "unwrap" | "expect" | "to_superset" | "to_subset_unchecked" => Value::Float(x),
        "to_subset" => m.option(Some(Value::Float(x))),
        _ => return Ok(None),
    }))
}

fn unary(m: &mut Machine, x: Num, name: &str) -> Option<Num> {
    let tape = &mut m.tape;
    let op = match name {
        "sqrt" => Op::Sqrt,
        "abs" => Op::Abs,
        "sin" => Op::Sin,
        "cos" => Op::Cos,
        "tan" => Op::Tan,
        "exp" => Op::Exp,
        "ln" => Op::Ln,
        "cbrt" => Op::Cbrt,
        "asin" => Op::Asin,
        "acos" => Op::Acos,
        "atan" => Op::Atan,
        "sinh" => Op::Sinh,
        "cosh" => Op::Cosh,
        "tanh" => Op::Tanh,
        "floor" => Op::Floor,
        "ceil" => Op::Ceil,
        "trunc" => Op::Trunc,
        "round" => Op::Round,
        "round_ties_even" => Op::RoundEven,
        // Zero has a sign in Rust.
        "signum" if x.value == 0.0 => return Some(tape.binary(Op::CopySign, Num::constant(1.0), x)),
        "signum" => Op::Sign,
        "recip" | "inv" => return Some(tape.div(Num::constant(1.0), x)),
        "to_radians" => return Some(tape.mul(x, Num::constant(consts::PI / 180.0))),
        "to_degrees" => return Some(tape.mul(x, Num::constant(180.0 / consts::PI))),
        _ => return composite(m, x, name),
    };
    Some(tape.unary(op, x))
}

/// Functions that the tape has no operation for. They are computed in 64 bits and rounded once.
fn composite(m: &mut Machine, narrow: Num, name: &str) -> Option<Num> {
    let (tape, one) = (&mut m.tape, Num::constant(1.0));
    let x = Num { width: Width::F64, ..narrow };
    let (op, inner, second) = match name {
        "fract" => (Op::Sub, x, tape.unary(Op::Trunc, x)),
        "exp2" => (Op::Pow, Num::constant(2.0), x),
        "exp_m1" => (Op::Sub, tape.unary(Op::Exp, x), one),
        "log2" => (Op::Div, tape.unary(Op::Ln, x), Num::constant(consts::LN_2)),
        "log10" => (Op::Div, tape.unary(Op::Ln, x), Num::constant(consts::LN_10)),
        "ln_1p" => {
            let sum = tape.add(one, x);
            (Op::Ln, sum, sum)
        }
        "atanh" => {
            let (above, below) = (tape.add(one, x), tape.sub(one, x));
            let ratio = tape.div(above, below);
            (Op::Mul, tape.unary(Op::Ln, ratio), Num::constant(0.5))
        }
        "asinh" | "acosh" => {
            let square = tape.mul(x, x);
            let shifted = tape.binary(if name == "asinh" { Op::Add } else { Op::Sub }, square, one);
            let (root, size) = (tape.unary(Op::Sqrt, shifted), tape.unary(Op::Abs, x));
            let sum = tape.add(size, root);
            (Op::CopySign, tape.unary(Op::Ln, sum), x)
        }
        _ => return None,
    };
    let mut result = tape.binary(op, inner, second);
    // The formulas lose digits near zero, and `1000.0.log10()` must be exactly 3.
    match name {
        "exp_m1" => result.value = x.value.exp_m1(),
        "ln_1p" => result.value = x.value.ln_1p(),
        "log2" => result.value = x.value.log2(),
        "log10" => result.value = x.value.log10(),
        _ => {}
    }
    Some(tape.convert(result, narrow.width))
}

fn binary(m: &mut Machine, x: Num, call: &Call) -> Outcome<Option<Num>> {
    let op = match call.name {
        "powi" | "powf" | "pow" => Op::Pow,
        "min" | "minimum" => Op::Min,
        "max" | "maximum" => Op::Max,
        "atan2" => Op::Atan2,
        "hypot" => Op::Hypot,
        "copysign" => Op::CopySign,
        "rem_euclid" => Op::Mod,
        "div_euclid" | "log" => Op::Div,
        _ => return Ok(None),
    };
    let y = call.num(m, 0)?;
    let tape = &mut m.tape;
    let (a, b) = match call.name {
        "log" => (tape.unary(Op::Ln, x), tape.unary(Op::Ln, y)),
        "rem_euclid" if y.value < 0.0 => (x, tape.unary(Op::Neg, y)),
        _ => (x, y),
    };
    let result = tape.binary(op, a, b);
    Ok(Some(match call.name {
        "div_euclid" => tape.unary(if y.value < 0.0 { Op::Ceil } else { Op::Floor }, result),
        _ => result,
    }))
}

fn ternary(m: &mut Machine, x: Num, call: &Call) -> Outcome<Option<Num>> {
    if !matches!(call.name, "clamp" | "mul_add" | "lerp") {
        return Ok(None);
    }
    let (a, b) = (call.num(m, 0)?, call.num(m, 1)?);
    let tape = &mut m.tape;
    Ok(Some(match call.name {
        "clamp" if a.value > b.value && !tape.is_recording() => return Err(panic("clamp: min > max")),
        "clamp" if x.value.is_nan() => x,
        "clamp" => {
            let raised = tape.binary(Op::Max, x, a);
            tape.binary(Op::Min, raised, b)
        }
        "mul_add" => {
            let product = tape.mul(x, a);
            tape.add(product, b)
        }
        _ => {
            let span = tape.sub(a, x);
            let part = tape.mul(span, b);
            tape.add(x, part)
        }
    }))
}
