//! `Cell`, `RefCell`, locks and atomics. `Box`, `Rc` and `Arc` are just what they hold.
//!
//! Only what is in a cell can tell a shared `Rc` from a copy of it, so a cell is never duplicated.

use super::convert;
use super::support::{Answer, Call, replace};
use crate::ir::{BinaryOp, Sym};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

/// Holds a reference to its content.
struct Shared {
    content: Value,
    /// Whether locking it gives a `Result`.
    can_be_poisoned: bool,
}

pub fn is_cell(name: &str) -> bool {
    matches!(name, "Cell" | "RefCell" | "Mutex" | "RwLock") || name.starts_with("Atomic")
}

pub fn new(content: Value) -> Value {
    Value::native(Shared { content: Value::cell(content), can_be_poisoned: false })
}

pub fn lock(content: Value) -> Value {
    Value::native(Shared { content: Value::cell(content), can_be_poisoned: true })
}

impl Shared {
    fn answer(&self, m: &mut Machine, call: &Call) -> Answer {
        let value = match call.name {
            "borrow_mut" | "get_mut" | "lock" | "try_lock" | "write" => self.content.clone(),
            "borrow" | "read" | "into_inner" => m.deref(&self.content)?,
            "get" | "load" => {
                let held = m.deref(&self.content)?;
                m.duplicate(&held, false)?
            }
            "replace" | "swap" => replace(m, &self.content, call.owned(0)?)?,
            "set" | "store" => replace(m, &self.content, call.owned(0)?).map(|_| Value::Unit)?,
            "take" => convert::take(m, &self.content)?,
            "fetch_add" | "fetch_sub" => {
                let op = if call.name == "fetch_add" { BinaryOp::Add } else { BinaryOp::Sub };
                let held = m.deref(&self.content)?;
                let changed = m.binary(op, &held, call.arg(0)?)?;
                replace(m, &self.content, changed)?
            }
            _ => return Ok(None),
        };
        Ok(Some(if self.can_be_poisoned { m.result(Ok(value)) } else { value }))
    }
}

impl Native for Shared {
    fn type_name(&self) -> &str {
        "RefCell"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, &Call { name: name.as_str(), args }).transpose()
    }
}
