//! Decides which runs to make for each nominee.
//!
//! A nominee's runs depend only on the program, never on what else is in focus, so a file gets
//! the same findings alone as with its project. Nominees that choose the same run share it.

use super::coverage::{Coverage, FEWEST_PASSES};
use super::{Entry, Run, run, shrink};
use crate::ir::{ModuleId, Program};
use crate::model::{Model, Nominee, RoutineId};
use crate::sim::RunOptions;
use crate::sim::tape::{Ending, EventKind, LoopRun};
use rustc_hash::FxHashMap;

/// How many drivers in other files are run for one nominee, besides its own file's.
const MOST_DRIVERS: usize = 3;

/// Makes the runs that exercise the likely steps of the `focus` modules, one at a time.
pub fn explore(program: &Program, focus: &[ModuleId], options: &RunOptions, visit: &mut dyn FnMut(Run)) {
    let model = Model::new(program);
    let mut explorer = Explorer { model: &model, options, visit, done: FxHashMap::default() };
    let mut unreached = Vec::new();
    for (id, nominee) in model.nominees(focus) {
        let mut reached = false;
        for entry in drivers(&model, id) {
            reached |= explorer.exercises(&entry, id, &nominee);
        }
        unreached.push((id, nominee, reached));
    }
}

/// The scripts and `main` functions that lead to a routine: its own file's, then the nearest.
fn drivers(model: &Model, id: RoutineId) -> Vec<Entry> {
    let mut callers = model.callers(id, true);
    callers.sort_by_key(|caller| caller.module != id.module);
    let entry = |caller: &RoutineId| {
        let (routine, module) = (model.routine(*caller), model.program.module(caller.module));
        let is_main = module.body.is_none() && routine.name == "main" && routine.owner.is_none();
        let script = routine.is_top_level.then_some(Entry::Script(caller.module));
        script.or(is_main.then_some(Entry::Main(caller.module))).map(|entry| (caller.module, entry))
    };
    let found: Vec<_> = callers.iter().filter_map(entry).collect();
    let own = found.iter().filter(|(module, _)| *module == id.module).count();
    found.into_iter().take(own + MOST_DRIVERS).map(|(_, entry)| entry).collect()
}

struct Explorer<'a> {
    model: &'a Model<'a>,
    options: &'a RunOptions,
    visit: &'a mut dyn FnMut(Run),
    done: FxHashMap<Entry, Vec<Coverage>>,
}

impl Explorer<'_> {
    /// Whether an entry runs a nominee as a step. The first to ask makes the run.
    fn exercises(&mut self, entry: &Entry, id: RoutineId, nominee: &Nominee) -> bool {
        if !self.done.contains_key(entry) {
            let coverage = self.attempt(entry);
            self.done.insert(entry.clone(), coverage);
        }
        let mut runs = self.done.get(entry).into_iter().flatten();
        runs.any(|coverage| coverage.includes(self.model.program, id.module, nominee))
    }

    fn attempt(&mut self, entry: &Entry) -> Vec<Coverage> {
        let (first, coverage) = self.run_within_budget(entry);
        let reads_input = first.tape.events.iter().any(|event| matches!(event.kind, EventKind::InputRead));
        let pressed = RunOptions { keys_pressed: true, ..first.options.clone() };
        let mut covered = vec![coverage];
        let again = reads_input && !first.options.keys_pressed;
        (self.visit)(first);
        if again {
            let second = run(self.model.program, entry, pressed);
            covered.push(Coverage::of(&second.tape));
            (self.visit)(second);
        }
        covered
    }

    /// Shrinks a system that uses up the budget before it has taken a few steps.
    fn run_within_budget(&self, entry: &Entry) -> (Run, Coverage) {
        let program = self.model.program;
        let attempt = |options: RunOptions| {
            let run = run(program, entry, options);
            let coverage = Coverage::of(&run.tape);
            (run, coverage)
        };
        let full = attempt(self.options.clone());
        if !is_too_large(&full.0) {
            return full;
        }
        let mut smaller = shrink::tries(program).into_iter().map(|counts| {
            attempt(RunOptions {
                overrides: [self.options.overrides.clone(), counts].concat(),
                ..self.options.clone()
            })
        });
        smaller.find(|(run, coverage)| !is_too_large(run) && !coverage.is_empty()).unwrap_or(full)
    }
}

/// Whether the budget ran out with no outermost loop that was cut after a few passes. The inner
/// loops over a large system's parts have many passes, but they are not its steps.
fn is_too_large(run: &Run) -> bool {
    let went_on =
        |it: &LoopRun| it.ending == Ending::Cut && it.within.is_empty() && it.starts.len() >= FEWEST_PASSES;
    run.over_budget && !run.tape.loops.iter().any(went_on)
}
