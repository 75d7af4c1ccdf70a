//! The methods of lists and tuples.

use super::order;
use super::support::{Answer, arg, clamp_index, integer_or, is_same, position, size, wrap_index};
use crate::ir::SequenceKind;
use crate::sim::tape::{EventKind, NodeId};
use crate::sim::value::{Args, List, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::rc::Rc;

/// Moving an item within a list costs far less than an operation.
const MOVES_PER_CHARGE: usize = 64;

pub fn method(m: &mut Machine, list: &List, name: &str, args: &Args) -> Answer {
    Ok(Some(match name {
        "index" if args.positional.len() == 1 => size(find(m, list, arg(args, 0, "value")?)?),
        "count" => {
            let wanted = arg(args, 0, "value")?;
            m.charge(list.len())?;
            size(
                list.to_vec()
                    .iter()
                    .map(|item| is_same(m, item, wanted).map(usize::from))
                    .sum::<Outcome<_>>()?,
            )
        }
        _ if list.kind() == SequenceKind::Tuple => return Ok(None),
        "copy" => {
            m.charge(list.len())?;
            Value::list(list.to_vec())
        }
        "pop" => {
            let index = wrap_index(integer_or(m, args, 0, "index", -1)?, list.len());
            take(m, list, index.ok_or_else(|| Stop::raised("IndexError", "pop index out of range"))?)?
        }
        _ => return Ok(change(m, list, name, args)?.then_some(Value::Unit)),
    }))
}

/// The methods that yield nothing. False for any other name.
fn change(m: &mut Machine, list: &List, name: &str, args: &Args) -> Outcome<bool> {
    match name {
        "append" => {
            let item = appended(m, list.get(list.len().wrapping_sub(1)), arg(args, 0, "object")?)?;
            list.edit(|items| items.push(item));
        }
        "extend" => {
            let more = m.collect(arg(args, 0, "iterable")?)?;
            list.edit(|items| items.extend(more));
        }
        "insert" => {
            let (index, item) = (m.int(arg(args, 0, "index")?)?, arg(args, 1, "object")?.clone());
            m.charge(1 + list.len() / MOVES_PER_CHARGE)?;
            list.edit(|items| items.insert(clamp_index(index, items.len()), item));
        }
        "remove" => {
            let index = find(m, list, arg(args, 0, "value")?)?;
            take(m, list, index)?;
        }
        "clear" => drop(list.edit(std::mem::take)),
        "reverse" => {
            m.charge(list.len() / MOVES_PER_CHARGE)?;
            list.edit(|items| items.reverse());
        }
        "sort" => {
            let sorted = order::sorted(m, &Value::List(list.clone()), args)?;
            drop(list.edit(|items| std::mem::replace(items, sorted)));
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn find(m: &mut Machine, list: &List, wanted: &Value) -> Outcome<usize> {
    position(m, &list.to_vec(), wanted)?
        .ok_or_else(|| Stop::raised("ValueError", "the value is not in the list"))
}

fn take(m: &mut Machine, list: &List, index: usize) -> Outcome {
    m.charge(list.len().saturating_sub(index) / MOVES_PER_CHARGE)?;
    Ok(list.edit(|items| (index < items.len()).then(|| items.remove(index))).unwrap_or_default())
}

/// What to store when `item` is appended after `last`. A history of one object is noted.
pub fn appended(m: &mut Machine, last: Option<Value>, item: &Value) -> Outcome {
    m.charge(1)?;
    if m.options.copy_at == Some(m.tape.site) {
        return m.duplicate(item, true);
    }
    let is_again = match (&last, item) {
        (Some(Value::List(last)), Value::List(item)) => {
            Rc::ptr_eq(&last.0, &item.0) && item.kind() == SequenceKind::List
        }
        (Some(Value::Native(last)), Value::Native(item)) => Rc::ptr_eq(last, item),
        _ => false,
    };
    if is_again
        && m.tape.is_recording()
        && let Some(first) = first_node(m, item)?
    {
        m.tape.event(EventKind::AppendedAgain { first });
    }
    Ok(item.clone())
}

fn first_node(m: &mut Machine, value: &Value) -> Outcome<Option<NodeId>> {
    match value {
        Value::Float(number) => Ok(Some(number.node)),
        Value::Int(int) => Ok(Some(int.node)),
        Value::List(list) => list.get(0).map_or(Ok(None), |first| m.nested(|m| first_node(m, &first))),
        Value::Native(native) => {
            let numbers = native.tensor().map(|tensor| tensor.data).unwrap_or_default();
            m.charge(numbers.len() / MOVES_PER_CHARGE)?;
            Ok(numbers.first().map(|number| number.node))
        }
        _ => Ok(None),
    }
}
