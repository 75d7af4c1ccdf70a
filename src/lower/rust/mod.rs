use super::Lowered;
use crate::ir::Module;
use crate::source::SourceFile;
use std::sync::Arc;

pub fn lower(source: Arc<SourceFile>) -> Lowered {
    Lowered { module: Module::new(source), errors: Vec::new() }
}
