//! The methods of `Vec` and `VecDeque` that change their length.

use super::support::{Answer, Call, cloned, holds, item_ref, panic, size};
use super::{iterator, order, slice};
use crate::ir::CompareOp;
use crate::sim::value::{List, Value};
use crate::sim::{Machine, Outcome};

pub fn method(m: &mut Machine, list: &List, call: &Call) -> Answer {
    let length = list.len();
    Ok(Some(match call.name {
        "len" | "capacity" => size(length),
        "is_empty" => Value::Bool(length == 0),
        "push" | "push_back" => insert(m, list, length, call.owned(0)?)?,
        "push_front" => insert(m, list, 0, call.owned(0)?)?,
        "insert" => {
            let at = call.count(m, 0)?;
            insert(m, list, at, call.owned(1)?)?
        }
        "pop" | "pop_back" => m.option(list.edit(Vec::pop)),
        "pop_front" => {
            let first = remove(m, list, 0, 1).ok().and_then(|mut items| items.pop());
            m.option(first)
        }
        "remove" => {
            let at = call.count(m, 0)?;
            remove(m, list, at, at.saturating_add(1))?.pop().unwrap_or_default()
        }
        "swap_remove" => {
            let at = call.count(m, 0)?;
            list.edit(|items| (at < items.len()).then(|| items.swap_remove(at)))
                .ok_or_else(slice::out_of_range)?
        }
        "drain" => {
            let (start, end) = slice::bounds(m, call.arg(0)?, length)?;
            iterator::over(remove(m, list, start, end)?)
        }
        "split_off" => {
            let at = call.count(m, 0)?;
            Value::list(remove(m, list, at, length)?)
        }
        "reserve" | "reserve_exact" | "shrink_to_fit" => Value::Unit,
        _ if resize(m, list, call)? => Value::Unit,
        _ => return slice::method(m, list, call),
    }))
}

fn insert(m: &mut Machine, list: &List, at: usize, item: Value) -> Outcome {
    let moved = list.len().checked_sub(at).ok_or_else(|| panic("the index to insert at is past the end"))?;
    m.charge(1 + moved / 16)?;
    list.edit(|items| items.insert(at.min(items.len()), item));
    Ok(Value::Unit)
}

fn remove(m: &mut Machine, list: &List, start: usize, end: usize) -> Outcome<Vec<Value>> {
    m.charge(list.len().saturating_sub(start) / 16)?;
    let removed =
        list.edit(|items| (start <= end && end <= items.len()).then(|| items.drain(start..end).collect()));
    removed.ok_or_else(slice::out_of_range)
}

/// False where the call is none of the methods that yield nothing.
fn resize(m: &mut Machine, list: &List, call: &Call) -> Outcome<bool> {
    let (kept, added) = match call.name {
        "clear" => (0, Vec::new()),
        "truncate" => (call.count(m, 0)?, Vec::new()),
        "append" => (list.len(), call.list(m, 0)?.edit(std::mem::take)),
        "extend" | "extend_from_slice" | "par_extend" => {
            let source = call.plain(m, 0)?;
            let items = iterator::drain(m, &source)?;
            let is_cloned = call.name == "extend_from_slice";
            (list.len(), items.iter().map(|item| m.duplicate(item, is_cloned)).collect::<Outcome<_>>()?)
        }
        "resize" | "resize_with" => {
            let length = call.count(m, 0)?;
            m.charge(length.saturating_sub(list.len()))?;
            let make = |_| if call.name == "resize" { cloned(m, call.arg(1)?) } else { call.apply(m, 1, []) };
            (length, (list.len()..length).map(make).collect::<Outcome<_>>()?)
        }
        "retain" | "retain_mut" | "dedup" => (0, retained(m, list, call)?),
        _ => return Ok(false),
    };
    m.charge(added.len())?;
    list.edit(|items| {
        items.truncate(kept);
        items.extend(added);
    });
    Ok(true)
}

fn retained(m: &mut Machine, list: &List, call: &Call) -> Outcome<Vec<Value>> {
    let mut kept: Vec<Value> = Vec::new();
    for (index, item) in list.to_vec().into_iter().enumerate() {
        let keeps = match call.name {
            "retain" => holds(m, call.arg(0)?, &item)?,
            "retain_mut" => holds(m, call.arg(0)?, &item_ref(Value::List(list.clone()), size(index)))?,
            _ => kept.last().map_or(Ok(true), |last| order::is(m, last, CompareOp::Ne, &item))?,
        };
        kept.extend(list.get(index).filter(|_| keeps));
    }
    Ok(kept)
}
