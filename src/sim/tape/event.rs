//! What a run did besides arithmetic.

use super::NodeId;
use crate::ir::{Site, Sym};

/// A number was given a name: assigned to a variable or field, or passed as a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub node: NodeId,
    pub name: Sym,
    /// Identifies the object whose field it is. Zero for a variable.
    pub owner: u32,
    pub site: Site,
    /// The tape's position at the time.
    pub at: NodeId,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// The tape's position at the time.
    pub at: NodeId,
    pub site: Site,
    /// The innermost loop that was running.
    pub in_loop: Option<Site>,
    /// Where that run of the loop began.
    pub loop_start: NodeId,
    pub kind: EventKind,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// A statement or call could not be run, and was skipped. It might have changed any state.
    Gap(String),
    /// Unmodelled code was given mutable values that hold these numbers, and might change them.
    Escape { callee: String, nodes: Vec<NodeId> },
    /// A branch turned on the unknown value named here, so its direction was made up.
    Guess(String),
    /// The program asked whether a key or button is down.
    InputRead,
    /// A general matrix was inverted. Rotations and rigid transforms do not count.
    Inversion(Inversion),
    /// A mutable array, vector or list was appended to a list that already ends in that very
    /// object. `newest` is the last of its numbers to have been computed.
    AppendedAgain { newest: NodeId, object: usize },
    /// A mutable array, vector or list of numbers was assigned from one place to another.
    Aliased,
    /// An in-place float update of an integer array raised. The run goes on, truncating.
    IntegerUpdateRaised,
}

#[derive(Clone, Debug)]
pub struct Inversion {
    pub size: usize,
    /// Of the matrix's values.
    pub fingerprint: u64,
    /// What the matrix was computed from.
    pub origin: super::Origin,
    /// In the 1-norm.
    pub condition: f64,
    /// The entries of the inverse, each a node of its own, so that their uses can be counted.
    pub entries: Vec<NodeId>,
}
