//! Runs an app: its start-up, then its fixed schedules as one loop, then its frames as another.

use super::super::{Answer, input};
use super::config::{Condition, System, label};
use super::params::Param;
use super::world::World;
use super::{clock, harness, type_of};
use crate::ir::{Function, ModuleId, Sym};
use crate::sim::tape::{EventKind, LoopKind};
use crate::sim::value::{Args, Callable, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::collections::BTreeMap;
use std::rc::Rc;

const STARTUP: [&str; 3] = ["PreStartup", "Startup", "PostStartup"];
const FIXED: [&str; 5] = ["FixedFirst", "FixedPreUpdate", "FixedUpdate", "FixedPostUpdate", "FixedLast"];
const FRAME: [&str; 6] = ["First", "PreUpdate", "RunFixedMainLoop", "Update", "PostUpdate", "Last"];
const MOST_PASSES: usize = 4000;

/// How often a system runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pace {
    /// Once a rendered frame.
    Frames,
    /// At the fixed rate.
    Ticks,
    /// The project does not say.
    Unknown,
}

impl System {
    pub fn definition<'p>(&self, m: &Machine<'p>) -> Option<(ModuleId, &'p Function)> {
        let Value::Callable(callable) = &self.function else { return None };
        let Callable::Closure { module, function, .. } = &**callable else { return None };
        Some((*module, m.program.module(*module).function(*function)))
    }

    pub fn params(&self, m: &mut Machine) -> Outcome<Rc<[Param]>> {
        if let Some(params) = self.params.get() {
            return Ok(params.clone());
        }
        let mut params = Vec::new();
        if let Some((module, function)) = self.definition(m) {
            for param in &function.params {
                let ty = m.resolve_type(module, &param.ty);
                params.push(Param::new(m, &ty)?);
            }
        }
        Ok(self.params.get_or_init(|| params.into()).clone())
    }

    /// Nothing where it is skipped.
    fn call(&self, m: &mut Machine) -> Answer {
        m.tape.site = self.site;
        for condition in &self.conditions {
            if !condition.holds(m)? {
                return Ok(None);
            }
        }
        let args = self.params(m)?.iter().map(|param| param.value(m)).collect::<Outcome<Option<Vec<_>>>>()?;
        args.map(|args| m.call(&self.function, Args::of(args))).transpose()
    }

    /// A system that fails leaves a gap, and the others go on.
    fn run(&self, m: &mut Machine) -> Outcome<()> {
        let Some((_, function)) = self.definition(m) else { return Ok(()) };
        let (outcome, world) = (self.call(m), m.shared::<World>());
        for entity in world.despawned.take() {
            world.entities.borrow_mut().remove(&entity);
        }
        let Err(stop) = outcome else { return Ok(()) };
        let why = match &*stop {
            Stop::Raised(_, why) | Stop::Unsupported(why) if m.options.tracing => why,
            _ => return Err(stop),
        };
        if !self.has_failed.replace(true) {
            m.tape.event(EventKind::Gap(format!("the system `{}` ({why})", function.name)));
        }
        Ok(())
    }
}

impl Condition {
    fn holds(&self, m: &mut Machine) -> Outcome<bool> {
        Ok(match self {
            Self::InState(state) => {
                let world = m.shared::<World>();
                let states = world.states.borrow();
                states.get(&Sym::from(type_of(state))).is_none_or(|current| label(current) == label(state))
            }
            Self::Key { is_held } => matches!(input::read(m, *is_held), Value::Bool(true)),
            Self::Always(holds) => *holds,
            Self::Not(inner) => !inner.holds(m)?,
            Self::Both(parts) => parts[0].holds(m)? && parts[1].holds(m)?,
            Self::Either(parts) => parts[0].holds(m)? || parts[1].holds(m)?,
            Self::System(system) => system.call(m)?.map_or(Ok(false), |answer| m.truth(&answer))?,
            Self::Unmodelled(name) => {
                m.tape.event(EventKind::Guess(name.clone()));
                true
            }
        })
    }
}

/// A system with the order and conditions of its sets, and of theirs.
fn with_sets(system: &System, sets: &[Rc<System>]) -> System {
    let mut system = system.clone();
    let mut sets = sets.to_vec();
    while let Some(at) =
        sets.iter().position(|set| set.labels.first().is_some_and(|own| system.labels.contains(own)))
    {
        let set = sets.swap_remove(at);
        system.labels.extend_from_slice(&set.labels);
        system.before.extend_from_slice(&set.before);
        system.after.extend_from_slice(&set.after);
        system.conditions.extend_from_slice(&set.conditions);
    }
    system
}

/// The systems of these schedules. Where nothing orders two, they keep the order in which they were added.
fn ordered(m: &mut Machine, schedules: &[&str]) -> Outcome<Vec<System>> {
    let world = m.shared::<World>();
    let precedes = |a: &System, b: &System| {
        a.before.iter().any(|label| b.labels.contains(label))
            || b.after.iter().any(|label| a.labels.contains(label))
    };
    let mut order = Vec::new();
    for schedule in schedules {
        let (systems, sets) = (world.systems.borrow().clone(), world.sets.borrow().clone());
        let own = systems.iter().filter(|system| system.schedule == *schedule);
        let mut waiting: Vec<System> = own.map(|system| with_sets(system, &sets)).collect();
        while !waiting.is_empty() {
            m.charge(waiting.len())?;
            let is_free = |at: &usize| {
                !(0..waiting.len()).any(|other| other != *at && precedes(&waiting[other], &waiting[*at]))
            };
            order.push(waiting.remove((0..waiting.len()).find(is_free).unwrap_or(0)));
        }
    }
    Ok(order)
}

pub fn run_once(m: &mut Machine, schedule: &str) -> Outcome<()> {
    // Parameters are prepared on the originals, so that each `Local` outlives this run.
    let systems = m.shared::<World>().systems.borrow().clone();
    systems.iter().filter(|system| system.schedule == schedule).for_each(|system| drop(system.params(m)));
    ordered(m, &[schedule])?.iter().try_for_each(|system| m.nested(|m| system.run(m)))
}

/// Of each state, the value under which the most systems ask for the time: the game rather than its menu.
fn busiest_states(m: &mut Machine, systems: &[&System]) -> Vec<Value> {
    let mut scores: BTreeMap<&str, Vec<(usize, &Value)>> = BTreeMap::new();
    for system in systems {
        let is_timed = system.definition(m).is_some_and(|(_, function)| harness::takes(function, &["Time"]));
        for state in system.conditions.iter().flat_map(Condition::states) {
            let rivals = scores.entry(type_of(state)).or_default();
            let at =
                rivals.iter().position(|(_, rival)| label(rival) == label(state)).unwrap_or(rivals.len());
            rivals.resize(rivals.len().max(at + 1), (0, state));
            rivals[at].0 += if is_timed || FIXED.contains(&system.schedule.as_str()) { 100 } else { 1 };
        }
    }
    scores
        .values()
        .filter_map(|rivals| rivals.iter().max_by_key(|(score, _)| score))
        .map(|&(_, state)| state.clone())
        .collect()
}

fn start(m: &mut Machine, systems: &[&System]) -> Outcome<()> {
    let world = m.shared::<World>();
    if world.has_started.replace(true) {
        return Ok(());
    }
    world.clocks.stand_still();
    STARTUP.iter().try_for_each(|schedule| run_once(m, schedule))?;
    let initial: Vec<Value> = world.states.borrow().values().cloned().collect();
    let mut later = if m.options.tracing { busiest_states(m, systems) } else { Vec::new() };
    later.retain(|state| !initial.iter().any(|first| label(first) == label(state)));
    for state in initial.iter().chain(&later) {
        world.states.borrow_mut().insert(type_of(state).into(), state.clone());
        run_once(m, &format!("OnEnter {}", label(state)))?;
    }
    harness::furnish(m, systems)
}

/// `App::run`. With `pace` the frame schedules are taken to run at that pace.
pub fn run(m: &mut Machine, pace: Pace) -> Outcome<()> {
    let site = m.tape.site;
    let (fixed, frame) = (ordered(m, &FIXED)?, ordered(m, &FRAME)?);
    start(m, &fixed.iter().chain(&frame).collect::<Vec<_>>())?;
    for (systems, pace) in [(fixed, Pace::Ticks), (frame, pace)] {
        m.tape.site = site;
        repeat(m, &systems, pace)?;
    }
    Ok(())
}

/// `App::update`: one frame.
pub fn update(m: &mut Machine) -> Outcome<()> {
    start(m, &[])?;
    let delta = m.tape.clock(1.0 / m.options.frame_rate);
    m.shared::<World>().clocks.advance(m, delta);
    FRAME.iter().try_for_each(|schedule| run_once(m, schedule))
}

fn repeat(m: &mut Machine, systems: &[System], pace: Pace) -> Outcome<()> {
    let Some(first) = systems.first() else { return Ok(()) };
    let world = m.shared::<World>();
    let (kind, period) = match pace {
        Pace::Frames => (LoopKind::Frames, None),
        Pace::Ticks => (LoopKind::Ticks, Some(world.clocks.period(m))),
        Pace::Unknown => (LoopKind::Harness, Some(clock::guessed_delta(m))),
    };
    if let Some(period) = period {
        m.tape.bind(period.node, "delta".into(), 0);
    }
    m.tape.begin_loop(first.site, kind);
    let mut outcome = Ok(());
    for _ in 0..MOST_PASSES {
        if outcome.is_err() || !m.tape.next_pass() {
            break;
        }
        m.tape.site = first.site;
        let delta = period.unwrap_or_else(|| m.tape.clock(1.0 / m.options.frame_rate));
        world.clocks.advance(m, delta);
        outcome = m.charge(1).and_then(|()| systems.iter().try_for_each(|system| system.run(m)));
    }
    m.tape.end_loop();
    outcome
}
