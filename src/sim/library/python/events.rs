//! The loops that call a program back: animations, timers and the main loops of window toolkits.

use super::support::{Answer, arg, given, inert, rest};
use crate::sim::tape::{LoopKind, Num};
use crate::sim::value::{Args, Value};
use crate::sim::{Machine, Outcome};
use std::cell::{Cell, RefCell};

/// The frames of an endless animation that an untraced run plays, as matplotlib does on saving.
const UNTRACED_FRAMES: u64 = 100;

#[derive(Clone)]
pub struct Timer {
    pub callback: Value,
    pub args: Vec<Value>,
    pub repeats: bool,
    /// The nominal time between calls, where the callback is passed the measured one.
    pub frame_time: Option<f64>,
    /// Whether it comes with each drawn frame, and not at an interval that the program states.
    follows_frames: bool,
}

impl Timer {
    pub fn once(callback: &Value, args: &[Value]) -> Self {
        Self {
            callback: callback.clone(),
            args: args.to_vec(),
            repeats: false,
            frame_time: None,
            follows_frames: false,
        }
    }

    pub fn repeating(callback: &Value, args: &[Value], frame_time: Option<f64>) -> Self {
        Self { repeats: true, frame_time, follows_frames: frame_time.is_some(), ..Self::once(callback, args) }
    }
}

#[derive(Default)]
struct Schedule {
    timers: RefCell<Vec<Timer>>,
    is_running: Cell<bool>,
}

pub fn schedule(m: &mut Machine, timer: Timer) -> Outcome {
    m.charge(1)?;
    m.shared::<Schedule>().timers.borrow_mut().push(timer);
    Ok(inert("a timer"))
}

/// The time between frames at a stated interval, or at the run's own rate where there is none.
pub fn frame_time(m: &mut Machine, interval: Option<&Value>) -> Outcome<f64> {
    let stated = interval.map(|interval| m.num(interval)).transpose()?.map(|Num { value, .. }| value);
    Ok(stated.filter(|&seconds| seconds > 0.0).unwrap_or(1.0 / m.options.frame_rate))
}

/// `pyglet.clock.schedule_interval` and its kin.
pub fn schedule_measured(m: &mut Machine, args: &Args, has_interval: bool) -> Outcome {
    let frame_time = frame_time(m, args.get(1, "interval").filter(|_| has_interval))?;
    let extra = rest(args, 1 + usize::from(has_interval));
    let timer = Timer::repeating(arg(args, 0, "func")?, extra, Some(frame_time));
    schedule(m, Timer { follows_frames: !has_interval, ..timer })
}

/// Calls back whatever is due, once a pass, until nothing is.
pub fn main_loop(m: &mut Machine) -> Outcome {
    let schedule = m.shared::<Schedule>();
    if schedule.is_running.replace(true) {
        return Ok(Value::Unit);
    }
    let follows_frames = schedule.timers.borrow().iter().any(|timer| timer.follows_frames);
    let outcome = run_loop(m, if follows_frames { LoopKind::Frames } else { LoopKind::Ticks }, |m| {
        let due = schedule.timers.take();
        schedule.timers.borrow_mut().extend(due.iter().filter(|timer| timer.repeats).cloned());
        for timer in &due {
            let measured = timer.frame_time.map(|seconds| Value::Float(m.tape.clock(seconds)));
            m.call(
                &timer.callback,
                Args::of(measured.into_iter().chain(timer.args.iter().cloned()).collect::<Vec<_>>()),
            )?;
        }
        Ok(!due.is_empty())
    });
    schedule.is_running.set(false);
    outcome.map(|()| Value::Unit)
}

/// `FuncAnimation` plays at once, since `show` and `save` would both play it.
pub fn animate(m: &mut Machine, args: &Args) -> Answer {
    let callback = arg(args, 1, "func")?;
    let extra = given(args, 4, "fargs").map_or(Ok(Vec::new()), |extra| m.collect(extra))?;
    let site = m.tape.site;
    if let Some(init) = given(args, 3, "init_func") {
        m.call(init, Args::default())?;
    }
    let frames = match given(args, 2, "frames") {
        None | Some(Value::Unknown(_)) => m.call(&Value::library("itertools.count"), Args::default())?,
        Some(count @ (Value::Int(_) | Value::Float(_))) => {
            m.call(&Value::library("builtins.range"), Args::of([count.clone()]))?
        }
        Some(generator @ Value::Callable(_)) => m.call(generator, Args::default())?,
        Some(items) => items.clone(),
    };
    let frames = m.iterate(&frames)?;
    let length = if let Value::Native(frames) = &frames { frames.length() } else { None };
    m.tape.site = site;
    run_loop(m, length.map_or(LoopKind::Ticks, |length| LoopKind::Counted(Some(length as u64))), |m| {
        let Some(frame) = m.next(&frames)? else { return Ok(false) };
        m.call(callback, Args::of([&[frame], extra.as_slice()].concat())).map(|_| true)
    })?;
    Ok(Some(inert("an animation")))
}

/// Repeats `pass` as a loop on the tape, until it answers false.
fn run_loop(
    m: &mut Machine,
    kind: LoopKind,
    mut pass: impl FnMut(&mut Machine) -> Outcome<bool>,
) -> Outcome<()> {
    let is_endless = !matches!(kind, LoopKind::Counted(_)) && !m.tape.is_recording();
    let site = m.tape.site;
    m.tape.begin_loop(site, kind);
    let mut run = || {
        for _ in 0..if is_endless { UNTRACED_FRAMES } else { u64::MAX } {
            m.charge(1)?;
            m.tape.site = site;
            if !m.tape.next_pass() || !pass(m)? {
                break;
            }
        }
        Ok(())
    };
    let outcome = run();
    m.tape.end_loop();
    outcome
}
