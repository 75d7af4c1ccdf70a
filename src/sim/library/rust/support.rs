//! Arguments, references and panics, as every model of this library needs them.

use crate::ir::{IntType, Type};
use crate::sim::tape::Num;
use crate::sim::value::{Args, Int, List, Place, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::rc::Rc;

/// Nothing where the name is not modelled.
pub type Answer = Outcome<Option<Value>>;

pub struct Call<'a> {
    pub name: &'a str,
    pub args: &'a Args,
}

impl Call<'_> {
    pub fn arity(&self) -> usize {
        self.args.positional.len()
    }

    pub fn arg(&self, index: usize) -> Outcome<&Value> {
        self.args.positional.get(index).ok_or_else(|| self.unsupported())
    }

    pub fn owned(&self, index: usize) -> Outcome {
        self.arg(index).cloned()
    }

    /// The argument itself, not a reference to it.
    pub fn plain(&self, m: &mut Machine, index: usize) -> Outcome {
        m.deref(self.arg(index)?)
    }

    pub fn num(&self, m: &mut Machine, index: usize) -> Outcome<Num> {
        m.num(self.arg(index)?)
    }

    pub fn count(&self, m: &mut Machine, index: usize) -> Outcome<usize> {
        Ok(m.int(self.arg(index)?)? as usize)
    }

    pub fn list(&self, m: &mut Machine, index: usize) -> Outcome<List> {
        if let Value::List(list) = self.plain(m, index)? { Ok(list) } else { Err(self.unsupported()) }
    }

    /// Calls the argument at `index`.
    pub fn apply(&self, m: &mut Machine, index: usize, args: impl Into<Vec<Value>>) -> Outcome {
        apply(m, self.arg(index)?, args)
    }

    /// The type that the call spells, or else the one expected of it.
    pub fn wanted(&self) -> &Type {
        let spelled = self.args.generics.first().filter(|ty| **ty != Type::Unknown);
        spelled.unwrap_or(self.expected())
    }

    pub fn expected(&self) -> &Type {
        self.args.expected.as_deref().unwrap_or(&Type::Unknown)
    }

    pub fn unsupported(&self) -> Box<Stop> {
        Stop::unsupported(format!("`{}` with these arguments", self.name))
    }
}

/// Leaves the tape's site at the library call, whatever the function evaluates.
pub fn apply(m: &mut Machine, function: &Value, args: impl Into<Vec<Value>>) -> Outcome {
    let site = m.tape.site;
    let result = m.call(function, Args::of(args))?;
    m.tape.site = site;
    Ok(result)
}

pub fn holds(m: &mut Machine, predicate: &Value, item: &Value) -> Outcome<bool> {
    let answer = apply(m, predicate, [item.clone()])?;
    m.truth(&answer)
}

pub fn panic(message: impl Into<String>) -> Box<Stop> {
    Stop::raised("panic", message)
}

pub fn size(count: usize) -> Value {
    Value::Int(Int { value: count as i64, node: 0, ty: IntType { bits: 64, unsigned: true } })
}

pub fn pair(first: Value, second: Value) -> Value {
    Value::tuple(vec![first, second])
}

pub fn unpair(m: &mut Machine, value: &Value) -> Outcome<(Value, Value)> {
    Ok((m.index(value, &Value::int(0))?, m.index(value, &Value::int(1))?))
}

/// `&mut collection[key]`.
pub fn item_ref(collection: Value, key: Value) -> Value {
    Value::Ref(Rc::new(Place::Index(collection, key)))
}

/// Stores through a mutable reference, and returns what was there.
pub fn replace(m: &mut Machine, target: &Value, value: Value) -> Outcome {
    let Value::Ref(place) = target else { return Err(Stop::unsupported("a store into a temporary")) };
    match m.load(place)? {
        next @ Value::Ref(_) if !matches!(value, Value::Ref(_)) => m.nested(|m| replace(m, &next, value)),
        old => m.store(place, value).map(|()| old),
    }
}

pub fn cloned(m: &mut Machine, value: &Value) -> Outcome {
    let plain = m.deref(value)?;
    m.duplicate(&plain, true)
}

/// The last name of a type, and its arguments.
pub fn named(ty: &Type) -> (&'static str, &[Type]) {
    match ty {
        Type::Named { path, args } => (path.last().map_or("", |name| name.as_str()), args),
        _ => ("", &[]),
    }
}
