//! Joins files into programs and analyses them in parallel.
#![allow(unused_variables)]

use crate::rules::{Analysis, Options};
use crate::source::SourceFile;
use std::path::PathBuf;
use std::sync::Arc;

/// A file to report on.
pub struct Target {
    /// Absolute.
    pub path: PathBuf,
    /// The folder of its project, in which its imports and importers are looked for.
    pub root: PathBuf,
    /// Its content, where that is not on disk: standard input, or an editor's buffer.
    pub source: Option<Arc<SourceFile>>,
    pub options: Arc<Options>,
}

/// The result for one program. Only findings that lie in a target are kept.
pub struct Analysed {
    /// The program's files, indexed by `ModuleId`.
    pub sources: Vec<Arc<SourceFile>>,
    pub analysis: Analysis,
}

/// A target that could not be read, parsed or checked.
pub struct Problem {
    pub path: PathBuf,
    /// The file and a byte offset into its text, where the cause has a place.
    pub at: Option<(Arc<SourceFile>, u32)>,
    pub message: String,
    /// A fault of physlint's own, not of the file.
    pub internal: bool,
}

#[derive(Default)]
pub struct Results {
    pub programs: Vec<Analysed>,
    pub problems: Vec<Problem>,
}

/// Analyses the targets, calling `progress` with the number of them done since the last call.
pub fn analyze(targets: &[Target], progress: &(dyn Fn(usize) + Sync)) -> Results {
    Results::default()
}
