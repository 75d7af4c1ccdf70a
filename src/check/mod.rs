//! A whole lint run: discovery, settings, analysis and suppression. Knows no output format.

pub mod engine;
