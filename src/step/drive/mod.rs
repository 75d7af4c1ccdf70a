//! Chooses what to run, and runs it: from the top where there is a driver, else from a harness.
#![allow(unused_variables)]

use crate::ir::{ModuleId, Program};
use crate::sim::RunOptions;
use crate::sim::tape::Tape;

/// Where a run starts.
#[derive(Clone, Debug)]
pub struct Entry {}

/// One traced run.
pub struct Run {
    pub entry: Entry,
    pub options: RunOptions,
    pub tape: Tape,
    /// Whether a harness, not the project, chose what to call and how often.
    pub from_harness: bool,
    /// Why the run ended before the program did.
    pub halted: Option<String>,
}

/// Runs one entry. The same arguments always give the same tape.
pub fn run(program: &Program, entry: &Entry, options: RunOptions) -> Run {
    todo!()
}

/// Makes the runs that exercise the likely steps of the `focus` modules, one at a time.
pub fn explore(program: &Program, focus: &[ModuleId], options: &RunOptions, visit: &mut dyn FnMut(Run)) {}
