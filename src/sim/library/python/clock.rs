//! `time`, on a simulated clock that advances by one frame for each pass of the loop reading it.

use super::support::{Answer, inert};
use crate::ir::{BinaryOp, ExprKind, Site};
use crate::sim::Machine;
use crate::sim::tape::Num;
use crate::sim::value::Value;
use std::cell::Cell;

pub const NAMES: &str =
    "clock monotonic monotonic_ns perf_counter perf_counter_ns process_time sleep time time_ns";

#[derive(Default)]
struct Clock {
    now: Cell<Num>,
    /// The pass in which the clock last advanced.
    pass: Cell<Option<(Site, usize)>>,
    /// Whether the program has stored a reading during that pass.
    was_stored: Cell<bool>,
}

pub fn call(m: &mut Machine, name: &str) -> Answer {
    Ok(Some(match name {
        "time" | "perf_counter" | "monotonic" | "process_time" | "clock" | "default_timer" => {
            Value::Float(read(m))
        }
        "time_ns" | "perf_counter_ns" | "monotonic_ns" | "process_time_ns" => {
            let seconds = read(m);
            let nanoseconds = m.tape.mul(seconds, Num::constant(1e9));
            Value::Int(m.truncate(nanoseconds)?)
        }
        "sleep" => Value::Unit,
        "strftime" | "ctime" | "asctime" | "localtime" | "gmtime" => inert("the time of day"),
        _ => return Ok(None),
    }))
}

/// Seconds since the run began.
pub fn read(m: &mut Machine) -> Num {
    let clock = m.shared::<Clock>();
    let pass = m.tape.current_frame();
    let (site, module) = (m.tape.site, m.program.module(m.tape.site.module()));
    let user = module.parent(site.expr()).map(|parent| module.kind(parent));
    let mut reading = clock.now.get();
    if pass.is_none() || pass != clock.pass.get() {
        reading = one_frame_after(m, reading);
        clock.now.set(reading);
        clock.pass.set(pass);
        clock.was_stored.set(false);
    } else if clock.was_stored.get()
        && matches!(user, Some(ExprKind::Binary(BinaryOp::Sub, end, _)) if *end == site.expr())
    {
        // `start = time(); work(); took = time() - start` measures this frame, so it reads the frame's end.
        reading = one_frame_after(m, reading);
    }
    clock.was_stored.set(clock.was_stored.get() || matches!(user, Some(ExprKind::Assign { .. })));
    reading
}

fn one_frame_after(m: &mut Machine, time: Num) -> Num {
    let frame = m.tape.clock(1.0 / m.options.frame_rate);
    m.tape.add(time, frame)
}
