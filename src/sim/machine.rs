//! The state of one run, and what library models and harnesses may ask of it.
#![allow(unused_variables)]

use super::tape::{Num, Tape};
use super::value::{Args, Int, Key, Place, Tensor, Value};
use crate::ir::{BinaryOp, CompareOp, ModuleId, Program, Site, Sym, Type, UnaryOp};
use std::any::Any;
use std::rc::Rc;

/// Why evaluation did not yield a value.
pub enum Stop {
    /// The program raised or panicked: the class of the exception, and its message.
    Raised(Sym, String),
    /// The interpreter has no model of what is named here.
    Unsupported(String),
    /// The run has used up its work, memory or depth.
    Budget(&'static str),
    /// The program ended itself.
    Exit,
}

impl Stop {
    pub fn raised(class: &str, message: impl Into<String>) -> Box<Self> {
        Box::new(Self::Raised(class.into(), message.into()))
    }

    pub fn unsupported(what: impl Into<String>) -> Box<Self> {
        Box::new(Self::Unsupported(what.into()))
    }
}

pub type Outcome<T = Value> = Result<T, Box<Stop>>;

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Record a tape, and go on past what cannot be run. Off for `physlint eval`.
    pub tracing: bool,
    /// The most work that the run may do.
    pub work_budget: u64,
    /// The work after which a loop that advances a state is ended early.
    pub loop_budget: u64,
    /// Frames a second, where the program measures its frame time and states no rate.
    pub frame_rate: f64,
    /// Whether the player holds keys down.
    pub keys_pressed: bool,
    /// An assignment or append that stores a copy, to see whether the alias matters.
    pub copy_at: Option<Site>,
    /// Other values for the literals at these sites, which then count as assumed.
    pub overrides: Vec<(Site, f64)>,
    /// Values from the settings for inputs of these names. They count as the project's own.
    pub known: Vec<(String, f64)>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            tracing: true,
            work_budget: 6_000_000,
            loop_budget: 400_000,
            frame_rate: 30.0,
            keys_pressed: false,
            copy_at: None,
            overrides: Vec::new(),
            known: Vec::new(),
        }
    }
}

pub struct Machine<'p> {
    pub program: &'p Program,
    pub options: RunOptions,
    pub tape: Tape,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, options: RunOptions) -> Self {
        todo!()
    }
    /// Ends the run and hands over its record.
    pub fn finish(self) -> Tape {
        todo!()
    }
    /// Runs a module's top level once, as `__main__` where `as_main`.
    pub fn run_module(&mut self, module: ModuleId, as_main: bool) -> Outcome<()> {
        todo!()
    }
    /// What `name` means at the top level of `module`.
    pub fn global(&mut self, module: ModuleId, name: Sym) -> Outcome {
        todo!()
    }
    /// A type as `module` spells it, with aliases expanded and library paths made absolute.
    pub fn resolve_type(&mut self, module: ModuleId, ty: &Type) -> Type {
        todo!()
    }
    /// `Default::default()` of a resolved type.
    pub fn default_of(&mut self, ty: &Type) -> Outcome {
        todo!()
    }
    /// Settles weak numbers in a value to a resolved type.
    pub fn settle(&mut self, value: Value, ty: &Type) -> Outcome {
        todo!()
    }

    pub fn call(&mut self, callee: &Value, args: Args) -> Outcome {
        todo!()
    }
    pub fn call_method(&mut self, receiver: &Value, name: Sym, args: Args) -> Outcome {
        todo!()
    }
    pub fn attr(&mut self, value: &Value, name: Sym) -> Outcome {
        todo!()
    }
    pub fn set_attr(&mut self, target: &Value, name: Sym, value: Value) -> Outcome<()> {
        todo!()
    }
    pub fn index(&mut self, value: &Value, key: &Value) -> Outcome {
        todo!()
    }
    pub fn set_index(&mut self, target: &Value, key: &Value, value: Value) -> Outcome<()> {
        todo!()
    }
    pub fn unary(&mut self, op: UnaryOp, value: &Value) -> Outcome {
        todo!()
    }
    pub fn binary(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Outcome {
        todo!()
    }
    pub fn compare(&mut self, op: CompareOp, left: &Value, right: &Value) -> Outcome {
        todo!()
    }
    pub fn truth(&mut self, value: &Value) -> Outcome<bool> {
        todo!()
    }
    pub fn length(&mut self, value: &Value) -> Outcome<usize> {
        todo!()
    }

    /// Follows references to the value itself.
    pub fn deref(&mut self, value: &Value) -> Outcome {
        todo!()
    }
    pub fn store(&mut self, place: &Place, value: Value) -> Outcome<()> {
        todo!()
    }
    /// `ExprKind::Copy` where not `deep`; `clone` or `deepcopy` where it is.
    pub fn duplicate(&mut self, value: &Value, deep: bool) -> Outcome {
        todo!()
    }

    /// An iterator over any iterable. A `Value::Ref` to a collection gives references to its items.
    pub fn iterate(&mut self, value: &Value) -> Outcome {
        todo!()
    }
    pub fn next(&mut self, iterator: &Value) -> Outcome<Option<Value>> {
        todo!()
    }
    /// Visits each item as one pass of a loop on the tape, until `visit` answers false.
    pub fn for_each(
        &mut self,
        items: &Value,
        visit: &mut dyn FnMut(&mut Self, Value) -> Outcome<bool>,
    ) -> Outcome<()> {
        todo!()
    }
    pub fn collect(&mut self, items: &Value) -> Outcome<Vec<Value>> {
        todo!()
    }

    /// Any scalar as a float with its history. An unknown becomes a marked number.
    pub fn num(&mut self, value: &Value) -> Outcome<Num> {
        todo!()
    }
    /// A count or index.
    pub fn int(&mut self, value: &Value) -> Outcome<i64> {
        todo!()
    }
    /// Drops the fraction, on the tape.
    pub fn truncate(&mut self, number: Num) -> Outcome<Int> {
        todo!()
    }
    /// A scalar, nested sequence or native as numbers.
    pub fn tensor(&mut self, value: &Value) -> Outcome<Tensor> {
        todo!()
    }
    pub fn key(&mut self, value: &Value) -> Outcome<Key> {
        todo!()
    }

    pub fn option(&mut self, value: Option<Value>) -> Value {
        todo!()
    }
    pub fn result(&mut self, value: Result<Value, Value>) -> Value {
        todo!()
    }
    /// The payload of `Some` or `Ok`; nothing for `None` or `Err`.
    pub fn payload(&mut self, value: &Value) -> Outcome<Option<Value>> {
        todo!()
    }

    /// Charges for `items` values about to be allocated or visited. Fails once over budget.
    pub fn charge(&mut self, items: usize) -> Outcome<()> {
        todo!()
    }
    /// The next seeded draw from [0, 1).
    pub fn draw(&mut self) -> f64 {
        todo!()
    }
    /// A library's own state for this run.
    pub fn shared<T: Any + Default>(&mut self) -> Rc<T> {
        todo!()
    }
}
