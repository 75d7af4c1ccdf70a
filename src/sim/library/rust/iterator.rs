//! The lazy iterator that adapters are made of, and the sources of iterators. Rayon's are serial.

use super::support::{Answer, Call, apply, cloned, replace, size};
use super::{adapter, consumer, order};
use crate::ir::CompareOp;
use crate::sim::value::{Int, Native, Range, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

/// More adapters than this on one iterator would take too much stack to drop.
const MOST_ADAPTERS: usize = 128;

type Advance = dyn FnMut(&mut Machine) -> Answer;

pub struct Lazy {
    advance: RefCell<Box<Advance>>,
    /// Items that were drawn early, to peek at or to clone.
    ahead: RefCell<VecDeque<Value>>,
    left: Cell<Option<usize>>,
    adapters: usize,
}

impl Lazy {
    fn draw(&self, m: &mut Machine) -> Answer {
        m.charge(1)?;
        let mut advance =
            self.advance.try_borrow_mut().map_err(|_| Stop::unsupported("an iterator that uses itself"))?;
        m.nested(|m| advance(m))
    }

    pub fn peek(&self, m: &mut Machine) -> Answer {
        if self.ahead.borrow().is_empty() {
            let item = self.draw(m)?;
            self.ahead.borrow_mut().extend(item);
        }
        Ok(self.ahead.borrow().front().cloned())
    }

    /// Draws all that is left, so that it can be copied or taken from the back.
    pub fn buffered(&self, m: &mut Machine) -> Outcome<&RefCell<VecDeque<Value>>> {
        while let Some(item) = self.draw(m)? {
            self.ahead.borrow_mut().push_back(item);
        }
        self.left.set(None);
        Ok(&self.ahead)
    }
}

impl Native for Lazy {
    fn type_name(&self) -> &str {
        "Iterator"
    }

    fn length(&self) -> Option<usize> {
        self.left.get()
    }

    fn next(&self, m: &mut Machine) -> Option<Answer> {
        self.left.set(self.left.get().map(|left| left.saturating_sub(1)));
        let early = self.ahead.borrow_mut().pop_front();
        Some(if early.is_some() { Ok(early) } else { self.draw(m) })
    }

    fn items(&self, _: &mut Machine, this: &Value, _: bool) -> Option<Outcome> {
        Some(Ok(this.clone()))
    }
}

fn lazy(left: Option<usize>, adapters: usize, advance: Box<Advance>) -> Value {
    Value::native(Lazy { advance: advance.into(), ahead: RefCell::default(), left: left.into(), adapters })
}

/// An iterator that draws from `sources`.
pub fn adapt(
    sources: &[Value],
    left: Option<usize>,
    advance: impl FnMut(&mut Machine) -> Answer + 'static,
) -> Outcome {
    let adapters = sources.iter().filter_map(Value::downcast::<Lazy>).map(|source| source.adapters + 1).max();
    match adapters.unwrap_or(0) {
        MOST_ADAPTERS.. => Err(Box::new(Stop::Budget("depth"))),
        adapters => Ok(lazy(left, adapters, Box::new(advance))),
    }
}

pub fn over(items: Vec<Value>) -> Value {
    let (count, mut items) = (items.len(), items.into_iter());
    lazy(Some(count), 0, Box::new(move |_| Ok(items.next())))
}

pub fn indexed(count: usize, item: impl Fn(usize) -> Option<Value> + 'static) -> Value {
    let mut indices = 0..count;
    lazy(Some(count), 0, Box::new(move |_| Ok(indices.next().and_then(&item))))
}

pub fn left(iterator: &Value) -> Option<usize> {
    if let Value::Native(native) = iterator { native.length() } else { None }
}

/// An iterator over anything that is `IntoIterator`.
pub fn of(m: &mut Machine, value: &Value) -> Outcome {
    match m.deref(value)? {
        Value::Object(object) if object.class.definition.is_none() => {
            Ok(over(m.payload(&Value::Object(object))?.into_iter().collect()))
        }
        _ => m.iterate(value),
    }
}

/// All the items, each as a pass of a loop on the tape.
pub fn drain(m: &mut Machine, items: &Value) -> Outcome<Vec<Value>> {
    let (mut all, items) = (Vec::new(), of(m, items)?);
    m.for_each(&items, &mut |_, item| {
        all.push(item);
        Ok(true)
    })?;
    Ok(all)
}

pub fn method(m: &mut Machine, this: &Value, call: &Call) -> Answer {
    if matches!(call.name, "iter" | "into_iter" | "par_iter" | "into_par_iter")
        && matches!(this, Value::Native(_) | Value::Range(_))
    {
        return m.iterate(this).map(Some);
    }
    let source = match this {
        Value::Native(_) if call.name.ends_with("iter_mut") => {
            return m.iterate(&Value::cell(this.clone())).map(Some);
        }
        // A vector's `map` or `sum` is not that of its items.
        Value::Native(native) if !native.type_name().to_lowercase().contains("iter") => None,
        Value::Native(_) | Value::Range(_) | Value::List(_) if call.name != "clone" => m.iterate(this).ok(),
        Value::Native(_) if let Some(lazy) = this.downcast::<Lazy>() => {
            let items: Vec<_> = lazy.buffered(m)?.borrow().iter().cloned().collect();
            return m.charge(items.len()).map(|()| Some(over(items)));
        }
        Value::Object(_) if m.is_own_iterator(this) => m.iterate(this).ok(),
        _ => None,
    };
    let Some(source) = source else { return Ok(None) };
    match adapter::method(m, &source, call)? {
        None => consumer::method(m, &source, call),
        adapted => Ok(adapted),
    }
}

pub fn of_range(m: &mut Machine, receiver: &Value, range: &Rc<Range>, call: &Call) -> Answer {
    let below = if range.inclusive { CompareOp::Le } else { CompareOp::Lt };
    let is_open = |bound: &Value| matches!(bound, Value::Unit);
    Ok(Some(match call.name {
        "start" => range.start.clone(),
        "end" => range.end.clone(),
        "is_empty" => Value::Bool(!order::is(m, &range.start, below, &range.end)?),
        "contains" => {
            let item = call.plain(m, 0)?;
            let is_above = is_open(&range.start) || order::is(m, &range.start, CompareOp::Le, &item)?;
            Value::Bool(is_above && (is_open(&range.end) || order::is(m, &item, below, &range.end)?))
        }
        "rev" if let (Value::Int(start), Value::Int(end)) = (&range.start, &range.end) => {
            let last = end.value.wrapping_sub((!range.inclusive).into());
            let count = usize::try_from(i128::from(last) - i128::from(start.value) + 1).unwrap_or(0);
            let ty = if start.ty.bits == 0 { end.ty } else { start.ty };
            indexed(count, move |index| {
                Some(Value::Int(Int { value: last.wrapping_sub(index as i64), node: 0, ty }))
            })
        }
        "next" if matches!(receiver, Value::Ref(_)) => {
            let iterator = m.iterate(&Value::Range(range.clone()))?;
            replace(m, receiver, iterator.clone())?;
            return consumer::method(m, &iterator, call);
        }
        _ => return Ok(None),
    }))
}

/// The functions of `std::iter` and itertools.
pub fn function(m: &mut Machine, call: &Call) -> Answer {
    if call.name == "empty" {
        return Ok(Some(over(Vec::new())));
    }
    let Ok(first) = call.owned(0) else { return Ok(None) };
    Ok(Some(match call.name {
        "once" => over(vec![first]),
        "repeat" => adapt(&[], None, move |m| cloned(m, &first).map(Some))?,
        "repeat_with" => adapt(&[], None, move |m| apply(m, &first, []).map(Some))?,
        "repeat_n" => {
            let count = call.count(m, 1)?;
            let mut turns = 0..count;
            adapt(&[], Some(count), move |m| turns.next().map(|_| cloned(m, &first)).transpose())?
        }
        "from_fn" => adapt(&[], None, move |m| apply(m, &first, []).and_then(|item| m.payload(&item)))?,
        "successors" => {
            let (mut coming, successor) = (m.payload(&first)?, call.owned(1)?);
            adapt(&[], None, move |m| {
                let Some(item) = coming.take() else { return Ok(None) };
                let next = apply(m, &successor, [item.clone()])?;
                coming = m.payload(&next)?;
                Ok(Some(item))
            })?
        }
        "zip" => adapter::zip(m, &call.args.positional)?,
        "multizip" => {
            let sources = call.list(m, 0)?.to_vec();
            adapter::zip(m, &sources)?
        }
        "iproduct" => {
            let sources = call.list(m, 0)?.to_vec();
            adapter::product(m, &sources)?
        }
        _ => return Ok(None),
    }))
}

/// `array::from_fn`.
pub fn array(m: &mut Machine, count: usize, call: &Call) -> Outcome {
    m.charge(count)?;
    Ok(Value::array((0..count).map(|index| call.apply(m, 0, [size(index)])).collect::<Outcome<_>>()?))
}
