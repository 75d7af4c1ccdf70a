//! A single `scipy.spatial.transform.Rotation`: a quaternion that every operation normalises.

use crate::ir::{BinaryOp, Sym};
use crate::sim::library::arrays::block::{Block, Data, Flavor};
use crate::sim::library::arrays::call::{Call, Function, NAMED};
use crate::sim::library::arrays::dtype::F64;
use crate::sim::library::vectors::{algebra, quaternion};
use crate::sim::tape::{Num, Op, Tape};
use crate::sim::value::{Args, Native, Tensor, Value};
use crate::sim::{Machine, Outcome};
use std::f64::consts::PI;

/// In the order x, y, z, w.
struct Rotation(Data);

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "identity" => |_| Ok(Value::native(Rotation(quaternion::identity()))),
        "from_quat" => |c| {
            let mut q = numbers(c, 0, &[4])?;
            q.rotate_left(c.flag(NAMED, "scalar_first", false)?.into());
            Ok(normalised(&mut c.m.tape, &q))
        },
        "from_rotvec" => |c| {
            let turn = numbers(c, 0, &[3])?;
            let turn = in_units(c, 1, turn, PI / 180.0)?;
            Ok(Value::native(Rotation(quaternion::from_scaled_axis(&mut c.m.tape, &turn))))
        },
        "from_matrix" | "from_dcm" => |c| {
            let rows = numbers(c, 0, &[3, 3])?;
            Ok(Value::native(Rotation(quaternion::from_matrix(&mut c.m.tape, &rows))))
        },
        "from_euler" => from_euler,
        _ => return None,
    })
}

fn normalised(tape: &mut Tape, q: &[Num]) -> Value {
    Value::native(Rotation(algebra::normalize(tape, q)))
}

fn numbers(c: &mut Call, index: usize, shape: &[usize]) -> Outcome<Data> {
    match c.floats(index, "quat|rotvec|matrix")? {
        block if block.shape[..] == *shape => Ok(block.data),
        block if block.flavor == Flavor::Guessed => Ok(block.cycled(c.m, shape.iter().product())?.data),
        _ => Err(c.unsupported()),
    }
}

/// The angles times `factor`, if the call says `degrees`.
fn in_units(c: &mut Call, index: usize, angles: Data, factor: f64) -> Outcome<Data> {
    let degrees = c.flag(index, "degrees", false)?;
    Ok(if degrees { algebra::each(&mut c.m.tape, Op::Mul, &angles, Num::constant(factor)) } else { angles })
}

/// The axes that a sequence such as `zyx` names, and whether they stay fixed in space.
fn axes(c: &mut Call) -> Outcome<(Vec<usize>, bool)> {
    let sequence = c.text(0, "seq", "")?;
    let axes: Option<_> = sequence.chars().map(|letter| "xyz".find(letter.to_ascii_lowercase())).collect();
    Ok((axes.ok_or_else(|| c.unsupported())?, sequence.starts_with(char::is_lowercase)))
}

fn from_euler(c: &mut Call) -> Outcome {
    let (axes, fixed) = axes(c)?;
    let angles =
        if axes.len() == 1 { c.block(1, "angles")? } else { c.items(1, "angles")? }.floats(&mut c.m.tape);
    if angles.data.len() != axes.len() {
        return Err(c.unsupported());
    }
    let (angles, tape) = (in_units(c, 2, angles.data, PI / 180.0)?, &mut c.m.tape);
    let q = axes.into_iter().zip(angles).fold(quaternion::identity(), |q, (axis, angle)| {
        let turn = quaternion::about(tape, axis, angle);
        if fixed { quaternion::product(tape, &turn, &q) } else { quaternion::product(tape, &q, &turn) }
    });
    Ok(Value::native(Rotation(q)))
}

impl Rotation {
    fn as_euler(&self, c: &mut Call) -> Outcome<Data> {
        let (axes, fixed) = axes(c)?;
        let [i, j, k] = axes[..] else { return Err(c.unsupported()) };
        if i == j || j == k || i == k {
            return Err(c.unsupported());
        }
        let mut angles =
            quaternion::to_turns(&mut c.m.tape, &self.0, if fixed { [k, j, i] } else { [i, j, k] });
        if fixed {
            angles.reverse();
        }
        in_units(c, 1, angles, 180.0 / PI)
    }

    fn as_rotvec(&self, tape: &mut Tape) -> Data {
        let q = quaternion::nearest(tape, &self.0, &quaternion::identity());
        match quaternion::to_axis_angle(tape, &q) {
            (Some(axis), angle) => algebra::each(tape, Op::Mul, &axis, angle),
            (None, _) => algebra::each(tape, Op::Mul, quaternion::imaginary(&q), Num::constant(2.0)),
        }
    }

    fn apply(&self, c: &mut Call) -> Outcome {
        let (mut vectors, inverse) = (c.floats(0, "vectors")?, c.flag(1, "inverse", false)?);
        if vectors.shape.last() != Some(&3) {
            return Err(c.unsupported());
        }
        let tape = &mut c.m.tape;
        let q = if inverse { quaternion::conjugate(tape, &self.0) } else { self.0.clone() };
        vectors.data =
            vectors.data.chunks(3).flat_map(|vector| quaternion::rotate(tape, &q, vector)).collect();
        Ok(vectors.into_value())
    }
}

fn vector(numbers: Data) -> Outcome {
    Ok(Block::vector(numbers, F64).into_value())
}

impl Native for Rotation {
    fn type_name(&self) -> &str {
        "scipy.spatial.transform.Rotation"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        let method: fn(&Self, &mut Call) -> Outcome = match name.as_str() {
            "apply" => Self::apply,
            "inv" => |own, c| Ok(Value::native(Self(quaternion::conjugate(&mut c.m.tape, &own.0)))),
            "as_quat" => |own, c| {
                let mut q = own.0.clone();
                q.rotate_right(c.flag(NAMED, "scalar_first", false)?.into());
                vector(q)
            },
            "as_matrix" | "as_dcm" => |own, c| {
                Ok(Block::vector(quaternion::to_matrix(&mut c.m.tape, &own.0), F64)
                    .shaped(&[3, 3])
                    .into_value())
            },
            "as_rotvec" => |own, c| {
                let turn = own.as_rotvec(&mut c.m.tape);
                vector(in_units(c, 0, turn, 180.0 / PI)?)
            },
            "as_euler" => |own, c| vector(own.as_euler(c)?),
            "magnitude" => |own, c| {
                let turn = own.as_rotvec(&mut c.m.tape);
                Ok(Value::Float(algebra::length(&mut c.m.tape, &turn)))
            },
            _ => return None,
        };
        Some(Call::new(m, Flavor::Numpy, &name, None, args).run(|c| method(self, c)))
    }

    fn binary(&self, m: &mut Machine, op: BinaryOp, other: &Value, flipped: bool) -> Option<Outcome> {
        let other = other.downcast::<Self>().filter(|_| op == BinaryOp::Mul && !flipped)?;
        let product = quaternion::product(&mut m.tape, &self.0, &other.0);
        Some(Ok(normalised(&mut m.tape, &product)))
    }

    fn tensor(&self) -> Option<Tensor> {
        Some(Tensor { shape: vec![4], dtype: F64, data: self.0.to_vec() })
    }
}
