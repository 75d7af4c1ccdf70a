//! `datetime`: moments and durations, as seconds.

use super::clock;
use super::support::{Answer, arg, given, inert, integer_or, total};
use crate::ir::{BinaryOp, CompareOp, Sym};
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

const DAY: f64 = 86_400.0;
/// The parameters of `timedelta` in order, each with its length in seconds.
const UNITS: [(&str, f64); 7] = [
    ("days", DAY),
    ("seconds", 1.0),
    ("microseconds", 1e-6),
    ("milliseconds", 1e-3),
    ("minutes", 60.0),
    ("hours", 3600.0),
    ("weeks", 7.0 * DAY),
];

#[derive(Clone, Copy)]
struct Time {
    /// Since 1970 for a moment.
    seconds: Num,
    is_moment: bool,
}

fn moment(seconds: Num) -> Value {
    Value::native(Time { seconds, is_moment: true })
}

fn duration(seconds: Num) -> Value {
    Value::native(Time { seconds, is_moment: false })
}

pub fn call(m: &mut Machine, name: &str, args: &Args) -> Answer {
    Ok(Some(match name {
        "datetime.now" | "datetime.utcnow" | "datetime.today" | "date.today" => moment(clock::read(m)),
        "datetime" | "date" => {
            let mut field = |index, name| Outcome::Ok(m.int(arg(args, index, name)?)?.clamp(1, 9999));
            let mut seconds =
                days_since_1970(field(0, "year")?, field(1, "month")?, field(2, "day")?) as f64 * DAY;
            for (index, name, unit) in
                [(3, "hour", 3600.0), (4, "minute", 60.0), (5, "second", 1.0), (6, "microsecond", 1e-6)]
            {
                seconds += integer_or(m, args, index, name, 0)? as f64 * unit;
            }
            moment(Num::constant(seconds))
        }
        "timedelta" => {
            let mut parts = Vec::new();
            for (index, (name, unit)) in UNITS.into_iter().enumerate() {
                if let Some(amount) = given(args, index, name) {
                    let amount = m.num(amount)?;
                    parts.push(m.tape.mul(amount, Num::constant(unit)));
                }
            }
            duration(total(m, &parts))
        }
        _ => return Ok(None),
    }))
}

fn days_since_1970(year: i64, month: i64, day: i64) -> i64 {
    // A year that starts in March ends with its leap day.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469
}

impl Time {
    fn days(self) -> i64 {
        (self.seconds.value / DAY).floor() as i64
    }

    /// The year, month and day of a moment.
    fn date(self) -> [i64; 3] {
        let days = self.days().clamp(days_since_1970(1, 1, 1), days_since_1970(9999, 12, 31));
        let estimate = 1970 + (days as f64 / 365.2425).floor() as i64;
        let year =
            (estimate - 1..=estimate + 1).rfind(|&year| days_since_1970(year, 1, 1) <= days).unwrap_or(1);
        let month = (1..=12).rfind(|&month| days_since_1970(year, month, 1) <= days).unwrap_or(1);
        [year, month, days - days_since_1970(year, month, 1) + 1]
    }

    /// How many whole `unit`s have passed since the last whole `period`.
    fn part(self, m: &mut Machine, unit: f64, period: f64) -> Outcome {
        let within = m.tape.binary(Op::Mod, self.seconds, Num::constant(period));
        let units = m.tape.div(within, Num::constant(unit));
        m.truncate(units).map(Value::Int)
    }
}

impl Native for Time {
    fn type_name(&self) -> &str {
        if self.is_moment { "datetime.datetime" } else { "datetime.timedelta" }
    }

    fn attr(&self, m: &mut Machine, _: &Value, name: Sym) -> Option<Outcome> {
        Some(match (name.as_str(), self.is_moment) {
            ("days", false) => Ok(Value::int(self.days())),
            ("seconds", false) => self.part(m, 1.0, DAY),
            ("microseconds", false) | ("microsecond", true) => self.part(m, 1e-6, 1.0),
            ("second", true) => self.part(m, 1.0, 60.0),
            ("minute", true) => self.part(m, 60.0, 3600.0),
            ("hour", true) => self.part(m, 3600.0, DAY),
            ("year", true) => Ok(Value::int(self.date()[0])),
            ("month", true) => Ok(Value::int(self.date()[1])),
            ("day", true) => Ok(Value::int(self.date()[2])),
            _ => return None,
        })
    }

    fn method(&self, _: &mut Machine, _: &Value, name: Sym, _: &Args) -> Option<Outcome> {
        let weekday = (self.days().rem_euclid(7) + 3) % 7;
        Some(Ok(match (name.as_str(), self.is_moment) {
            ("total_seconds", false) | ("timestamp", true) => Value::Float(self.seconds),
            ("weekday", true) => Value::int(weekday),
            ("isoweekday", true) => Value::int(weekday + 1),
            ("date", true) => moment(Num::constant(self.days() as f64 * DAY)),
            ("strftime" | "isoformat" | "ctime", true) => inert("a formatted date"),
            _ => return None,
        }))
    }

    fn binary(&self, m: &mut Machine, op: BinaryOp, other: &Value, flipped: bool) -> Option<Outcome> {
        let time = other.downcast::<Self>();
        let operand = time.map_or(other.clone(), |time| Value::Float(time.seconds));
        let wrap = match (op, time) {
            (BinaryOp::Add | BinaryOp::Sub, Some(time)) if time.is_moment != self.is_moment => moment,
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mod, Some(_)) => duration,
            (BinaryOp::TrueDiv | BinaryOp::FloorDiv, Some(_)) => Value::Float,
            (BinaryOp::Mul | BinaryOp::TrueDiv, None) if !self.is_moment => duration,
            _ => return None,
        };
        let own = Value::Float(self.seconds);
        let result = if flipped { m.binary(op, &operand, &own) } else { m.binary(op, &own, &operand) };
        Some(result.and_then(|seconds| m.num(&seconds)).map(wrap))
    }

    fn compare(&self, m: &mut Machine, op: CompareOp, other: &Value) -> Option<Outcome> {
        let other = other.downcast::<Self>()?;
        Some(m.compare(op, &Value::Float(self.seconds), &Value::Float(other.seconds)))
    }

    fn duplicate(&self, _: &mut Machine, _: bool) -> Option<Value> {
        Some(Value::native(*self))
    }
}
