//! The interpreter. It has no route to files, the network, processes or the real clock.

pub mod library;
mod machine;
pub mod tape;
pub mod value;

pub use machine::{Machine, Outcome, RunOptions, Stop};
