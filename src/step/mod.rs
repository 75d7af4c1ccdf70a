//! Brings a program's steps to life. Knows nothing of rules.

pub mod drive;
