//! macroquad's `Rect`, whose overlap tests are comparisons on the tape.

use super::Answer;
use crate::ir::{Sym, Width};
use crate::sim::library::vectors;
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::Cell;

const FIELDS: [&str; 4] = ["x", "y", "w", "h"];

struct Rect(Cell<[Num; 4]>);

pub fn new(m: &mut Machine, args: &Args) -> Outcome {
    let sides = args.positional.iter().map(|side| single(m, side)).collect::<Outcome<Vec<Num>>>()?;
    let sides = sides.try_into().map_err(|_| Stop::unsupported("this `Rect::new`"))?;
    Ok(Value::native(Rect(Cell::new(sides))))
}

fn single(m: &mut Machine, value: &Value) -> Outcome<Num> {
    m.num(value).map(|number| m.tape.convert(number, Width::F32))
}

impl Rect {
    /// The least and the greatest coordinate on one axis.
    fn span(&self, m: &mut Machine, axis: usize) -> (Num, Num) {
        let sides = self.0.get();
        (sides[axis], m.tape.add(sides[axis], sides[axis + 2]))
    }

    /// Whether it meets a rectangle or a point on both axes.
    fn meets(&self, m: &mut Machine, other: &Value) -> Outcome<bool> {
        let other = m.deref(other)?;
        for (axis, name) in FIELDS.into_iter().enumerate().take(2) {
            let (from, to) = match other.downcast::<Self>() {
                Some(other) => other.span(m, axis),
                None => m.attr(&other, name.into()).and_then(|at| m.num(&at)).map(|at| (at, at))?,
            };
            let (start, end) = self.span(m, axis);
            if !(m.tape.compare(Op::LessEq, start, to) && m.tape.compare(Op::LessEq, from, end)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn answer(&self, m: &mut Machine, name: &str, args: &Args) -> Answer {
        let [x, y, w, h] = self.0.get();
        Ok(Some(match (name, &args.positional[..]) {
            ("overlaps" | "contains", [other]) => Value::Bool(self.meets(m, other)?),
            ("left", []) => Value::Float(x),
            ("top", []) => Value::Float(y),
            ("right", []) => Value::Float(self.span(m, 0).1),
            ("bottom", []) => Value::Float(self.span(m, 1).1),
            ("point", []) => vectors::vector(m, "glam.Vec2", &[x, y]),
            ("size", []) => vectors::vector(m, "glam.Vec2", &[w, h]),
            ("center", []) => {
                let centre = [(x, w), (y, h)].map(|(start, size)| {
                    let half = m.tape.mul(size, Num::constant(0.5));
                    m.tape.add(start, half)
                });
                vectors::vector(m, "glam.Vec2", &centre)
            }
            _ => return Ok(None),
        }))
    }
}

impl Native for Rect {
    fn type_name(&self) -> &str {
        "Rect"
    }

    fn attr(&self, _: &mut Machine, _: &Value, name: Sym) -> Option<Outcome> {
        let index = FIELDS.iter().position(|field| name == *field)?;
        Some(Ok(Value::Float(self.0.get()[index])))
    }

    fn set_attr(&self, m: &mut Machine, name: Sym, value: &Value) -> Option<Outcome<()>> {
        let (index, mut sides) = (FIELDS.iter().position(|field| name == *field)?, self.0.get());
        Some(single(m, value).map(|side| {
            sides[index] = side;
            self.0.set(sides);
        }))
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, &name, args).transpose()
    }

    fn duplicate(&self, _: &mut Machine, _: bool) -> Option<Value> {
        Some(Value::native(Self(self.0.clone())))
    }
}
