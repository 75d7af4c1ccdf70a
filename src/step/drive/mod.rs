//! Chooses what to run, and runs it: from the top where there is a driver, else from a harness.

mod coverage;
mod effort;
mod explore;
mod harness;
mod shrink;
#[cfg(test)]
mod tests;

pub use coverage::Coverage;
pub use explore::explore;

use crate::ir::{ModuleId, Program};
use crate::model::Model;
use crate::sim::tape::Tape;
use crate::sim::value::Args;
use crate::sim::{Machine, Outcome, RunOptions, Stop};

/// Where a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// A module's top level, as `__main__`.
    Script(ModuleId),
    /// A module's `main` function.
    Main(ModuleId),
    Harness(harness::Harness),
}

/// One traced run.
pub struct Run {
    pub entry: Entry,
    pub options: RunOptions,
    pub tape: Tape,
    /// Whether a harness, not the project, chose what to call and how often.
    pub from_harness: bool,
    /// Why the run ended before the program did.
    pub halted: Option<String>,
    /// Whether it ended because its work or memory was used up.
    pub over_budget: bool,
}

/// Runs one entry. The same arguments always give the same tape.
pub fn run(program: &Program, entry: &Entry, options: RunOptions) -> Run {
    run_with(&Model::new(program), entry, options)
}

fn run_with(model: &Model, entry: &Entry, options: RunOptions) -> Run {
    let mut machine = Machine::new(model.program, options.clone());
    let stop = start(&mut machine, model, entry).err();
    let mut tape = machine.finish();
    tape.close_loops();
    Run {
        entry: entry.clone(),
        options,
        tape,
        from_harness: !matches!(entry, Entry::Script(_) | Entry::Main(_)),
        over_budget: matches!(stop.as_deref(), Some(Stop::Budget(_))),
        halted: stop.and_then(|stop| explain(&stop)),
    }
}

fn start<'p>(m: &mut Machine<'p>, model: &Model<'p>, entry: &Entry) -> Outcome<()> {
    match entry {
        Entry::Harness(harness) => harness.run(m, model),
        Entry::Script(module) => m.run_module(*module, true),
        Entry::Main(module) => {
            let main = m.global(*module, "main".into())?;
            m.call(&main, Args::default()).map(drop)
        }
    }
}

fn explain(stop: &Stop) -> Option<String> {
    match stop {
        Stop::Raised(class, message) => Some(format!("the program raised {class}: {message}")),
        Stop::Unsupported(what) => Some(format!("{what} is not modelled")),
        Stop::Budget(what) => Some(format!("the run reached its limit of {what}")),
        Stop::Exit => None,
    }
}
