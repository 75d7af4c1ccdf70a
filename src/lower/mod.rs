//! Syntax trees to IR. Knows nothing of rules.

mod python;
mod rust;

use crate::ir::{Expr, ExprKind, Module};
use crate::source::{Language, SourceFile, Span};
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
    let mut lowered = match source.language {
        Language::Python => python::lower(source),
        Language::Rust => rust::lower(source),
    };
    // The default site, which a harness's own calls have, must exist in any module.
    if lowered.module.exprs.is_empty() {
        lowered.module.exprs.push(Expr { kind: ExprKind::Unit, span: Span::new(0, 0) });
    }
    lowered
}

/// The errors of a file whose IR is not needed.
pub fn syntax_errors(source: Arc<SourceFile>) -> Vec<SyntaxError> {
    match source.language {
        Language::Python => python::syntax_errors(&source),
        Language::Rust => rust::syntax_errors(source),
    }
}
