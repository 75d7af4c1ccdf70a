//! The methods that use an iterator up. Each item is a pass of a loop on the tape.

use super::iterator::{self, Lazy, drain};
use super::support::{Answer, Call, holds, pair, size};
use super::{convert, order};
use crate::ir::{BinaryOp, Type};
use crate::sim::tape::Num;
use crate::sim::value::Value;
use crate::sim::{Machine, Outcome};

pub fn method(m: &mut Machine, source: &Value, call: &Call) -> Answer {
    Ok(Some(match call.name {
        "collect" | "collect_vec" => {
            let items = drain(m, source)?;
            convert::gather(m, items, call.wanted())?
        }
        "collect_into_vec" => {
            let items = drain(m, source)?;
            call.list(m, 0)?.edit(|old| *old = items);
            Value::Unit
        }
        "unzip" => {
            let items = drain(m, source)?;
            convert::unzip(m, &items)?
        }
        "for_each" | "for_each_mut" => {
            fold(m, source, None, |m, _, item| call.apply(m, 0, [item])).map(|_| Value::Unit)?
        }
        "sum" | "product" => total(m, source, call)?,
        "fold" | "reduce" if call.arity() == 2 => folded(m, source, call)?,
        "len" if let Some(left) = iterator::left(source) => size(left),
        "count" => size(drain(m, source)?.len()),
        "any" | "all" => {
            Value::Bool(find(m, source, call, call.name == "any")?.is_some() == (call.name == "any"))
        }
        "partition" => {
            let mut sides = [Vec::new(), Vec::new()];
            for item in drain(m, source)? {
                sides[usize::from(!holds(m, call.arg(0)?, &item)?)].push(item);
            }
            let [first, second] = sides.map(Value::list);
            pair(first, second)
        }
        "join" => {
            let separator = m.display(call.arg(0)?)?;
            let parts = drain(m, source)?.iter().map(|item| m.display(item)).collect::<Outcome<Vec<_>>>()?;
            m.charge(parts.iter().map(|part| 1 + (part.len() + separator.len()) / 8).sum())?;
            Value::str(&parts.join(&separator))
        }
        _ => return optional(m, source, call),
    }))
}

/// The methods that yield an `Option`.
fn optional(m: &mut Machine, source: &Value, call: &Call) -> Answer {
    let found = match call.name {
        "next" => m.next(source)?,
        "peek" if let Some(lazy) = source.downcast::<Lazy>() => lazy.peek(m)?,
        "next_back" if let Some(lazy) = source.downcast::<Lazy>() => {
            lazy.buffered(m)?.borrow_mut().pop_back()
        }
        "last" => fold(m, source, None, |_, _, item| Ok(item))?,
        "nth" => {
            let (mut skipped, mut found) = (0..call.count(m, 0)?, None);
            m.for_each(source, &mut |_, item| {
                found = skipped.next().is_none().then_some(item);
                Ok(found.is_none())
            })?;
            found
        }
        "find" | "find_any" | "find_first" => find(m, source, call, true)?.map(|(_, item)| item),
        "position" => find(m, source, call, true)?.map(|(index, _)| size(index)),
        "find_map" => {
            let mut found = None;
            m.for_each(source, &mut |m, item| {
                let answer = call.apply(m, 0, [item])?;
                found = m.payload(&answer)?;
                Ok(found.is_none())
            })?;
            found
        }
        "reduce" | "reduce_with" => reduce(m, source, |m, held, item| call.apply(m, 0, [held, item]))?,
        // Of equal items, `min` keeps the first and `max` the last.
        "min" | "max" | "min_by" | "max_by" | "min_by_key" | "max_by_key" => {
            reduce(m, source, |m, held, item| {
                let is_greater = order::by_name(m, call, &held, &item)?.is_gt();
                Ok(if is_greater == call.name.starts_with("max") { held } else { item })
            })?
        }
        "collect_tuple" => Some(Value::tuple(drain(m, source)?)),
        _ => return Ok(None),
    };
    Ok(Some(m.option(found)))
}

fn fold(
    m: &mut Machine,
    source: &Value,
    mut held: Option<Value>,
    mut step: impl FnMut(&mut Machine, Option<Value>, Value) -> Outcome,
) -> Answer {
    m.for_each(source, &mut |m, item| {
        held = Some(step(m, held.take(), item)?);
        Ok(true)
    })?;
    Ok(held)
}

fn reduce(
    m: &mut Machine,
    source: &Value,
    mut step: impl FnMut(&mut Machine, Value, Value) -> Outcome,
) -> Answer {
    fold(m, source, None, |m, held, item| match held {
        Some(held) => step(m, held, item),
        None => Ok(item),
    })
}

/// Rayon takes a function for the first value, and its `fold` yields an iterator of partial results.
fn folded(m: &mut Machine, source: &Value, call: &Call) -> Outcome {
    let is_parallel = matches!(call.arg(0)?, Value::Callable(_));
    let first = if is_parallel { call.apply(m, 0, [])? } else { call.owned(0)? };
    let step =
        |m: &mut Machine, held: Option<Value>, item| call.apply(m, 1, [held.unwrap_or_default(), item]);
    let result = fold(m, source, Some(first), step)?.unwrap_or_default();
    Ok(if is_parallel && call.name == "fold" { iterator::over(vec![result]) } else { result })
}

fn total(m: &mut Machine, source: &Value, call: &Call) -> Outcome {
    let (op, identity) = if call.name == "sum" { (BinaryOp::Add, 0) } else { (BinaryOp::Mul, 1) };
    let result = fold(m, source, None, |m, held, item| {
        let item = m.deref(&item)?;
        match held {
            Some(held) => m.binary(op, &held, &item),
            None => m.duplicate(&item, true),
        }
    })?;
    let result = match (result, call.wanted()) {
        (Some(result), _) => result,
        (None, Type::Int(_)) => Value::int(identity),
        (None, Type::Float(_) | Type::Unknown) => Value::Float(Num::constant(identity as f64)),
        (None, ty) => m.default_of(ty)?,
    };
    m.settle(result, call.wanted())
}

/// The first item for which the predicate gives `wanted`, and its position.
fn find(m: &mut Machine, source: &Value, call: &Call, wanted: bool) -> Outcome<Option<(usize, Value)>> {
    let (mut index, mut found) = (0, None);
    m.for_each(source, &mut |m, item| {
        found = (holds(m, call.arg(0)?, &item)? == wanted).then_some((index, item));
        index += 1;
        Ok(found.is_none())
    })?;
    Ok(found)
}
