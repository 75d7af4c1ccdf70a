//! `Instant` and `Duration`, on a simulated clock.
//!
//! A frame ends when an expression reads the clock for the second time. The time between two
//! readings one frame apart is that frame's own node, so a measured timestep is a leaf of the tape.

use super::Path;
use super::support::{Answer, Call};
use crate::ir::{BinaryOp, CompareOp, IntType, Site, Sym, Width};
use crate::sim::library::Fill;
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Args, Int, Native, Value};
use crate::sim::{Machine, Outcome};
use std::cell::{Cell, RefCell};

#[derive(Default)]
struct Clock {
    latest: Cell<Instant>,
    /// The expressions that have read it in this frame.
    readers: RefCell<Vec<Site>>,
}

#[derive(Clone, Copy, Default)]
struct Instant {
    /// Counts readings, to order those of one frame.
    reading: u64,
    frame: u64,
    /// The length of the frame before this one, and the sum of all so far.
    last_frame: Num,
    total: Num,
    /// What the program has added to the reading.
    offset: Option<Num>,
    /// A `SystemTime`, whose differences are results.
    is_fallible: bool,
}

/// In seconds.
#[derive(Clone, Copy)]
struct Duration(Num);

fn duration(seconds: Num) -> Value {
    Value::native(Duration(Num { width: Width::F64, ..seconds }))
}

fn frame(m: &mut Machine) -> Num {
    m.tape.clock(1.0 / m.options.frame_rate)
}

fn now(m: &mut Machine) -> Instant {
    let clock = m.shared::<Clock>();
    let (mut readers, mut now) = (clock.readers.borrow_mut(), clock.latest.get());
    if readers.contains(&m.tape.site) {
        readers.clear();
        now.frame += 1;
        now.last_frame = frame(m);
        now.total = m.tape.add(now.total, now.last_frame);
    }
    readers.push(m.tape.site);
    now.reading += 1;
    clock.latest.set(now);
    now
}

pub fn constant(path: &Path) -> Option<Value> {
    match (path.owner, path.name) {
        ("Duration", "ZERO") => Some(duration(Num::constant(0.0))),
        (_, "UNIX_EPOCH") => Some(Value::native(Instant::default())),
        _ => None,
    }
}

pub fn build(m: &mut Machine, name: &str, fill: Fill) -> Value {
    match fill {
        _ if name == "Instant" => Value::native(now(m)),
        Fill::Default => duration(Num::constant(0.0)),
        Fill::Assumed(what) => duration(m.tape.assumed(1.0 / 60.0, what)),
    }
}

fn per_second(unit: &str) -> Option<f64> {
    match unit {
        "secs" | "secs_f32" | "secs_f64" => Some(1.0),
        "millis" => Some(1e3),
        "micros" => Some(1e6),
        "nanos" => Some(1e9),
        _ => None,
    }
}

fn seconds(m: &mut Machine, call: &Call, index: usize, per_second: f64) -> Outcome<Num> {
    let count = Num { width: Width::F64, ..call.num(m, index)? };
    Ok(if per_second == 1.0 { count } else { m.tape.div(count, Num::constant(per_second)) })
}

pub fn function(m: &mut Machine, owner: &str, call: &Call) -> Answer {
    Ok(Some(match call.name {
        "now" => Value::native(Instant { is_fallible: owner == "SystemTime", ..now(m) }),
        "default" => duration(Num::constant(0.0)),
        "new" => {
            let (whole, part) = (seconds(m, call, 0, 1.0)?, seconds(m, call, 1, 1e9)?);
            duration(m.tape.add(whole, part))
        }
        name if let Some(scale) = name.strip_prefix("from_").and_then(per_second) => {
            duration(seconds(m, call, 0, scale)?)
        }
        _ => return Ok(None),
    }))
}

impl Instant {
    fn since(&self, m: &mut Machine, earlier: &Self) -> Num {
        let mut time = match self.frame.checked_sub(earlier.frame) {
            // Two readings around a frame's work measure that frame.
            Some(0) if self.reading > earlier.reading => frame(m),
            Some(0) => Num::constant(0.0),
            Some(1) => self.last_frame,
            _ => m.tape.sub(self.total, earlier.total),
        };
        for (op, offset) in [(Op::Add, self.offset), (Op::Sub, earlier.offset)] {
            time = offset.map_or(time, |offset| m.tape.binary(op, time, offset));
        }
        time
    }

    fn elapsed(&self, m: &mut Machine, earlier: &Self) -> Value {
        let time = self.since(m, earlier);
        duration(if time.value < 0.0 { Num::constant(0.0) } else { time })
    }
}

impl Native for Instant {
    fn type_name(&self) -> &str {
        "Instant"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        let time = match name.as_str() {
            "elapsed" => now(m).elapsed(m, self),
            "duration_since" | "saturating_duration_since" => {
                self.elapsed(m, args.positional.first()?.downcast()?)
            }
            _ => return None,
        };
        Some(Ok(if self.is_fallible { m.result(Ok(time)) } else { time }))
    }

    fn binary(&self, m: &mut Machine, op: BinaryOp, other: &Value, flipped: bool) -> Option<Outcome> {
        let op = match (op, other.downcast::<Self>()) {
            _ if flipped => return None,
            (BinaryOp::Sub, Some(earlier)) => return Some(Ok(self.elapsed(m, earlier))),
            (BinaryOp::Add, None) => Op::Add,
            (BinaryOp::Sub, None) => Op::Sub,
            _ => return None,
        };
        let offset = m.tape.binary(op, self.offset.unwrap_or_default(), other.downcast::<Duration>()?.0);
        Some(Ok(Value::native(Self { offset: Some(offset), ..*self })))
    }

    fn compare(&self, m: &mut Machine, op: CompareOp, other: &Value) -> Option<Outcome> {
        let ahead = self.since(m, other.downcast()?);
        Some(m.compare(op, &Value::Float(ahead), &Value::Float(Num::constant(0.0))))
    }
}

impl Duration {
    fn answer(&self, m: &mut Machine, call: &Call) -> Answer {
        let other = call.args.positional.first().and_then(Value::downcast::<Self>).map(|other| other.0);
        Ok(Some(match (call.name, other) {
            ("as_secs_f64", _) => Value::Float(self.0),
            ("as_secs_f32", _) => Value::Float(m.tape.convert(self.0, Width::F32)),
            ("is_zero", _) => Value::Bool(m.tape.compare(Op::Equal, self.0, Num::constant(0.0))),
            ("mul_f32" | "mul_f64" | "div_f32" | "div_f64", _) => {
                let factor = call.num(m, 0)?;
                duration(m.tape.binary(
                    if call.name.starts_with("mul") { Op::Mul } else { Op::Div },
                    self.0,
                    factor,
                ))
            }
            ("min", Some(other)) => duration(m.tape.binary(Op::Min, self.0, other)),
            ("max", Some(other)) => duration(m.tape.binary(Op::Max, self.0, other)),
            ("saturating_add", Some(other)) => duration(m.tape.add(self.0, other)),
            ("saturating_sub", Some(other)) => {
                let difference = m.tape.sub(self.0, other);
                duration(m.tape.binary(Op::Max, difference, Num::constant(0.0)))
            }
            ("checked_sub", Some(other)) => {
                let difference =
                    m.tape.compare(Op::LessEq, other, self.0).then(|| duration(m.tape.sub(self.0, other)));
                m.option(difference)
            }
            (name, _) if let Some(scale) = name.strip_prefix("as_").and_then(per_second) => {
                whole(m, self.0, scale)?
            }
            (name, _) if let Some(scale) = name.strip_prefix("subsec_").and_then(per_second) => {
                let fraction = m.tape.binary(Op::Rem, self.0, Num::constant(1.0));
                whole(m, fraction, scale)?
            }
            _ => return Ok(None),
        }))
    }
}

/// A real `Duration` counts nanoseconds, so 16 ms must not come back as 15.
fn whole(m: &mut Machine, seconds: Num, per_second: f64) -> Outcome {
    let mut count = m.tape.mul(seconds, Num::constant(per_second));
    if (count.value.round() - count.value).abs() < per_second * 0.5e-9 {
        count.value = count.value.round();
    }
    Ok(Value::Int(Int { ty: IntType { bits: 64, unsigned: true }, ..m.truncate(count)? }))
}

impl Native for Duration {
    fn type_name(&self) -> &str {
        "Duration"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, &Call { name: name.as_str(), args }).transpose()
    }

    fn binary(&self, m: &mut Machine, op: BinaryOp, other: &Value, flipped: bool) -> Option<Outcome> {
        let (op, other) = match (op, other, flipped) {
            (BinaryOp::Add, _, _) => (Op::Add, other.downcast::<Self>()?.0),
            (BinaryOp::Sub, _, false) => (Op::Sub, other.downcast::<Self>()?.0),
            (BinaryOp::Mul, Value::Int(count), _) => (Op::Mul, count.to_num()),
            (BinaryOp::Div, Value::Int(count), false) => (Op::Div, count.to_num()),
            _ => return None,
        };
        Some(Ok(duration(m.tape.binary(op, self.0, other))))
    }

    fn compare(&self, m: &mut Machine, op: CompareOp, other: &Value) -> Option<Outcome> {
        Some(m.compare(op, &Value::Float(self.0), &Value::Float(other.downcast::<Self>()?.0)))
    }
}
