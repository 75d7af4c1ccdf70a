//! Helpers that several topics share.

pub mod programs;
pub mod project;
