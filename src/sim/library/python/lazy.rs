//! Iterators that compute each item on demand: `zip`, `map`, `enumerate` and their kin.

use super::support::{Answer, apply, arg, count, given, integer_or, rest};
use crate::ir::BinaryOp;
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::{Cell, RefCell};

/// Advancing or dropping a chain of iterators recurses along it.
const LONGEST_CHAIN: usize = 256;

type Advance = dyn FnMut(&mut Machine, &[Value]) -> Answer;

pub struct Lazy {
    sources: Vec<Value>,
    advance: RefCell<Box<Advance>>,
    left: Cell<Option<usize>>,
    chain: usize,
}

/// Whether an iterator yields one item for each that its shortest source yields.
#[derive(Clone, Copy)]
pub enum Yields {
    OneForOne,
    Exactly(usize),
    Unknown,
}

impl Lazy {
    /// An iterator whose `advance` is handed an iterator over each of `iterables`.
    pub fn over(
        m: &mut Machine,
        iterables: &[Value],
        yields: Yields,
        advance: impl FnMut(&mut Machine, &[Value]) -> Answer + 'static,
    ) -> Outcome {
        let sources = iterables.iter().map(|items| m.iterate(items)).collect::<Outcome<Vec<_>>>()?;
        let chain =
            1 + sources.iter().filter_map(Value::downcast::<Self>).map(|it| it.chain).max().unwrap_or(0);
        if chain > LONGEST_CHAIN {
            return Err(Box::new(Stop::Budget("depth")));
        }
        let left = match yields {
            Yields::OneForOne => sources.iter().map(items_left).min().flatten(),
            Yields::Exactly(left) => Some(left),
            Yields::Unknown => None,
        };
        Ok(Value::native(Self {
            sources,
            advance: RefCell::new(Box::new(advance)),
            left: Cell::new(left),
            chain,
        }))
    }
}

fn items_left(iterator: &Value) -> Option<usize> {
    if let Value::Native(native) = iterator { native.length() } else { None }
}

impl Native for Lazy {
    fn type_name(&self) -> &str {
        "iterator"
    }

    fn length(&self) -> Option<usize> {
        self.left.get()
    }

    fn items(&self, _: &mut Machine, this: &Value, _: bool) -> Option<Outcome> {
        Some(Ok(this.clone()))
    }

    fn next(&self, m: &mut Machine) -> Option<Answer> {
        let Ok(mut advance) = self.advance.try_borrow_mut() else {
            return Some(Err(Stop::raised("ValueError", "iterator already executing")));
        };
        self.left.set(self.left.get().map(|left| left.saturating_sub(1)));
        Some(m.charge(1).and_then(|()| advance(m, &self.sources)))
    }
}

/// The next item of the only source.
pub fn pull(m: &mut Machine, sources: &[Value]) -> Answer {
    m.charge(1)?;
    sources.first().map_or(Ok(None), |source| m.next(source))
}

/// The next item of every source, until one of them ends.
fn pull_each(m: &mut Machine, sources: &[Value]) -> Outcome<Option<Vec<Value>>> {
    let mut row = Vec::with_capacity(sources.len());
    for source in sources {
        let Some(item) = m.next(source)? else { return Ok(None) };
        row.push(item);
    }
    Ok((!row.is_empty()).then_some(row))
}

pub fn zip(m: &mut Machine, iterables: &[Value]) -> Outcome {
    Lazy::over(m, iterables, Yields::OneForOne, |m, sources| Ok(pull_each(m, sources)?.map(Value::tuple)))
}

pub fn map(m: &mut Machine, args: &Args) -> Outcome {
    let function = arg(args, 0, "function")?.clone();
    Lazy::over(m, rest(args, 1), Yields::OneForOne, move |m, sources| {
        pull_each(m, sources)?.map(|row| m.call(&function, Args::of(row))).transpose()
    })
}

pub fn enumerate(m: &mut Machine, args: &Args) -> Outcome {
    let mut next = integer_or(m, args, 1, "start", 0)?;
    Lazy::over(m, &[arg(args, 0, "iterable")?.clone()], Yields::OneForOne, move |m, sources| {
        let index = Value::int(next);
        next = next.saturating_add(1);
        Ok(pull(m, sources)?.map(|item| Value::tuple(vec![index, item])))
    })
}

/// The truth of `test(item)`, or of the item itself where there is no test.
pub fn passes(m: &mut Machine, test: Option<&Value>, item: &Value) -> Outcome<bool> {
    let answer = test.map_or(Ok(item.clone()), |test| apply(m, test, item))?;
    m.truth(&answer)
}

/// The items whose test gives `wanted`.
pub fn filter(m: &mut Machine, args: &Args, wanted: bool) -> Outcome {
    let test = given(args, 0, "function").cloned();
    Lazy::over(m, rest(args, 1), Yields::Unknown, move |m, sources| {
        while let Some(item) = pull(m, sources)? {
            if passes(m, test.as_ref(), &item)? == wanted {
                return Ok(Some(item));
            }
        }
        Ok(None)
    })
}

/// `start`, `start + step` and so on, without end.
pub fn count_from(m: &mut Machine, args: &Args) -> Outcome {
    let start = given(args, 0, "start").cloned().unwrap_or(Value::int(0));
    let step = given(args, 1, "step").cloned().unwrap_or(Value::int(1));
    let mut last: Option<Value> = None;
    Lazy::over(m, &[], Yields::Unknown, move |m, _| {
        last = Some(last.as_ref().map_or(Ok(start.clone()), |last| m.binary(BinaryOp::Add, last, &step))?);
        Ok(last.clone())
    })
}

pub fn repeat(m: &mut Machine, args: &Args) -> Outcome {
    let item = arg(args, 0, "object")?.clone();
    let times = given(args, 1, "times").map(|times| count(m, times)).transpose()?;
    let mut items = std::iter::repeat_n(item, times.unwrap_or(usize::MAX));
    Lazy::over(m, &[], times.map_or(Yields::Unknown, Yields::Exactly), move |_, _| Ok(items.next()))
}
