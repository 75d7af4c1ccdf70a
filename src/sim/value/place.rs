//! What a mutable reference points to.

use super::{Frame, Value};
use crate::ir::{ModuleId, Sym};
use std::cell::RefCell;
use std::rc::Rc;

pub enum Place {
    Slot(Rc<Frame>, u32),
    Global(ModuleId, Sym),
    Attr(Value, Sym),
    Index(Value, Value),
    /// Storage of its own: a temporary, a `RefCell`, a component.
    Cell(RefCell<Value>),
}
