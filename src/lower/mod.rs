//! Syntax trees to IR. Knows nothing of rules.

mod python;
mod rust;

use crate::ir::Module;
use crate::source::{Language, SourceFile};
use std::sync::Arc;

/// Something that kept a file, or part of it, from being read.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// A byte offset into the file's text.
    pub offset: u32,
    pub message: String,
}

/// What could be read of a file, and what could not.
#[derive(Debug)]
pub struct Lowered {
    pub module: Module,
    pub errors: Vec<SyntaxError>,
}

pub fn lower(source: Arc<SourceFile>) -> Lowered {
    match source.language {
        Language::Python => python::lower(source),
        Language::Rust => rust::lower(source),
    }
}

/// The errors of a file whose IR is not needed.
pub fn syntax_errors(source: Arc<SourceFile>) -> Vec<SyntaxError> {
    match source.language {
        Language::Python => python::syntax_errors(&source),
        Language::Rust => rust::syntax_errors(source),
    }
}
