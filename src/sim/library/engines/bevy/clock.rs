//! `Time` and `Timer`.

use super::super::{Answer, argument};
use super::world::World;
use crate::ir::{Sym, Width};
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};
use std::cell::Cell;

/// The rate of the fixed schedules where an app states none.
const STANDARD_HERTZ: f64 = 64.0;

#[derive(Default)]
pub struct Clocks {
    /// The timestep of the fixed schedules.
    pub period: Cell<Option<Num>>,
    /// That of the schedule that is running.
    delta: Cell<Option<Num>>,
    /// Traced only once the program has asked for it.
    elapsed: Cell<Num>,
    is_watched: Cell<bool>,
}

impl Clocks {
    pub fn adopt(&self, time: &Time) {
        if let Time::Stated(period) = time {
            self.period.set(Some(*period));
        }
    }

    pub fn period(&self, m: &mut Machine) -> Num {
        let period = self
            .period
            .get()
            .unwrap_or_else(|| m.tape.literal(m.tape.site, 1.0 / STANDARD_HERTZ, Width::F64));
        self.period.set(Some(period));
        period
    }

    pub fn advance(&self, m: &mut Machine, delta: Num) {
        self.delta.set(Some(delta));
        let step = if self.is_watched.get() { delta } else { Num::constant(delta.value) };
        self.elapsed.set(m.tape.add(self.elapsed.get(), step));
    }

    pub fn stand_still(&self) {
        self.delta.set(Some(Num::constant(0.0)));
    }

    /// Outside any schedule, as when a harness calls a function that takes `&Time`, it is a guess.
    fn delta(&self, m: &mut Machine) -> Num {
        let delta = self.delta.get().unwrap_or_else(|| guessed_delta(m));
        self.delta.set(Some(delta));
        delta
    }
}

pub fn guessed_delta(m: &mut Machine) -> Num {
    m.tape.assumed(1.0 / STANDARD_HERTZ, "the system's timestep")
}

pub enum Time {
    /// The clock of whichever schedule is running.
    Current,
    Fixed,
    /// A fixed clock with this period, not yet given to an app.
    Stated(Num),
}

fn seconds_of(m: &mut Machine, duration: &Value) -> Outcome<Num> {
    let seconds = m.call_method(duration, "as_secs_f64".into(), Args::default())?;
    m.num(&seconds)
}

fn duration(m: &mut Machine, seconds: Num) -> Outcome {
    m.call(&Value::library("std.time.Duration.from_secs_f64"), Args::of([Value::Float(seconds)]))
}

/// The period that a constructor or setter states.
fn stated(m: &mut Machine, name: &str, args: &Args) -> Answer<Num> {
    Ok(Some(match name {
        "from_hz" | "set_timestep_hz" | "steps_per_second" => {
            let rate = m.num(argument(args, 0)?)?;
            m.tape.div(Num::constant(1.0), rate)
        }
        "from_seconds" | "set_timestep_seconds" | "new_from_secs" | "step" => m.num(argument(args, 0)?)?,
        "from_duration" | "set_timestep" | "new" => seconds_of(m, argument(args, 0)?)?,
        _ => return Ok(None),
    }))
}

pub fn construct(m: &mut Machine, owner: &str, name: &str, args: &Args) -> Answer {
    let Some(period) = stated(m, name, args)? else { return Ok(None) };
    if owner != "Timer" {
        return Ok(Some(Value::native(Time::Stated(period))));
    }
    let repeats = match args.positional.get(1) {
        Some(Value::Bool(repeats)) => *repeats,
        mode => mode.and_then(Value::library_path).is_some_and(|path| path.ends_with("Repeating")),
    };
    Ok(Some(Value::native(Timer { duration: period.into(), repeats, ..Timer::default() })))
}

/// The same node, as the type that a method's name asks for.
fn spelt(m: &mut Machine, seconds: Num, name: &str) -> Outcome {
    let width = if name.ends_with("f64") { Width::F64 } else { Width::F32 };
    if name.contains("sec") {
        Ok(Value::Float(Num { value: width.round(seconds.value), width, ..seconds }))
    } else {
        duration(m, seconds)
    }
}

impl Time {
    fn answer(&self, m: &mut Machine, name: &str, args: &Args) -> Answer {
        let world = m.shared::<World>();
        let clocks = &world.clocks;
        let seconds = match (name, self) {
            ("is_paused", _) => return Ok(Some(Value::Bool(false))),
            ("relative_speed", _) => return Ok(Some(Value::Float(Num::constant(1.0)))),
            ("pause" | "unpause" | "set_max_delta", _) => return Ok(Some(Value::Unit)),
            ("overstep_fraction" | "overstep_fraction_f64" | "overstep_percentage", _) => {
                return Ok(Some(Value::Float(
                    m.tape.opaque(0.5, "the time left over from the fixed schedule"),
                )));
            }
            _ if name.starts_with("set_timestep") => {
                clocks.period.set(stated(m, name, args)?);
                return Ok(Some(Value::Unit));
            }
            (_, Self::Current) if name.starts_with("delta") => clocks.delta(m),
            (_, Self::Stated(period)) if name.starts_with("delta") || name == "timestep" => *period,
            _ if name.starts_with("delta") || name == "timestep" => clocks.period(m),
            _ if name.starts_with("elapsed") || name == "seconds_since_startup" => {
                clocks.is_watched.set(true);
                clocks.elapsed.get()
            }
            _ => return Ok(None),
        };
        spelt(m, seconds, name).map(Some)
    }
}

impl Native for Time {
    fn type_name(&self) -> &str {
        "Time"
    }

    fn attr(&self, m: &mut Machine, _: &Value, name: Sym) -> Option<Outcome> {
        let name = if name == "period" { "timestep" } else { name.as_str() };
        self.answer(m, name, &Args::default()).transpose()
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, &name, args).transpose()
    }
}

#[derive(Clone, Default)]
pub struct Timer {
    duration: Cell<Num>,
    elapsed: Cell<Num>,
    repeats: bool,
    finished: Cell<bool>,
    just_finished: Cell<bool>,
}

impl Timer {
    pub fn idle() -> Value {
        Value::native(Self::default())
    }

    fn tick(&self, m: &mut Machine, seconds: Num) {
        self.just_finished.set(false);
        if self.finished.get() && !self.repeats {
            return;
        }
        let (duration, elapsed) = (self.duration.get(), m.tape.add(self.elapsed.get(), seconds));
        let is_due = m.tape.compare(Op::LessEq, duration, elapsed);
        self.elapsed.set(match (is_due, self.repeats && duration.value > 0.0) {
            (false, _) => elapsed,
            (true, true) => m.tape.binary(Op::Rem, elapsed, duration),
            (true, false) => duration,
        });
        self.finished.set(is_due);
        self.just_finished.set(is_due);
    }

    fn answer(&self, m: &mut Machine, this: &Value, name: &str, args: &Args) -> Answer {
        let (duration, elapsed) = (self.duration.get(), self.elapsed.get());
        Ok(Some(match name {
            "tick" => {
                let seconds = seconds_of(m, argument(args, 0)?)?;
                self.tick(m, seconds);
                this.clone()
            }
            "finished" | "is_finished" => Value::Bool(self.finished.get()),
            "just_finished" => Value::Bool(self.just_finished.get()),
            "times_finished_this_tick" => Value::int(self.just_finished.get().into()),
            "reset" => {
                self.elapsed.take();
                self.finished.take();
                self.just_finished.take();
                Value::Unit
            }
            "set_duration" => {
                self.duration.set(seconds_of(m, argument(args, 0)?)?);
                Value::Unit
            }
            "duration" => spelt(m, duration, name)?,
            "elapsed" | "elapsed_secs" => spelt(m, elapsed, name)?,
            "remaining" | "remaining_secs" => {
                let left = m.tape.sub(duration, elapsed);
                spelt(m, left, name)?
            }
            "fraction" | "percent" => {
                let share = m.tape.div(elapsed, duration);
                Value::Float(m.tape.convert(share, Width::F32))
            }
            _ => return Ok(None),
        }))
    }
}

impl Native for Timer {
    fn type_name(&self) -> &str {
        "Timer"
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, this, &name, args).transpose()
    }

    fn duplicate(&self, _: &mut Machine, deep: bool) -> Option<Value> {
        deep.then(|| Value::native(self.clone()))
    }
}
