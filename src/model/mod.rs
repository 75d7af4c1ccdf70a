//! What reading alone can tell: which code may be a step, and what calls it. Knows no values.

mod calls;
pub mod flow;
mod hint;
pub mod mirror;
mod nominate;
mod routine;
mod shape;
pub mod slip;
pub mod snapshot;

pub use calls::{CallSite, Model};
pub use hint::Hint;
pub use nominate::{Nominee, Promise, may_hold_step, nominate};
pub use routine::{Routine, RoutineId, walk};
pub use shape::{Place, callee_name, place};
