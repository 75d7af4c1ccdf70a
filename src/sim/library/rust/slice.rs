//! The methods of slices, which arrays and `Vec` share.

use super::support::{Answer, Call, cloned, holds, item_ref, pair, panic, size};
use super::{iterator, order};
use crate::ir::{CompareOp, SequenceKind};
use crate::sim::value::{List, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cmp::Ordering;

pub fn out_of_range() -> Box<Stop> {
    panic("index out of range")
}

/// Where a range starts and ends in a slice of this length. They may lie outside it.
pub fn bounds(m: &mut Machine, range: &Value, length: usize) -> Outcome<(usize, usize)> {
    let Value::Range(range) = range else { return Err(Stop::unsupported("an unknown range")) };
    let mut bound = |bound: &Value| {
        if let Value::Unit = bound { Ok(None) } else { m.int(bound).map(|at| Some(at as usize)) }
    };
    let (start, end) = (bound(&range.start)?, bound(&range.end)?);
    Ok((start.unwrap_or(0), end.map_or(length, |end| end.saturating_add(range.inclusive.into()))))
}

fn item(list: &List, index: usize, is_mutable: bool) -> Option<Value> {
    let item = list.get(index)?;
    Some(if is_mutable { item_ref(Value::List(list.clone()), size(index)) } else { item })
}

fn part(list: &List, start: usize, end: usize, is_mutable: bool) -> Option<Value> {
    let window = Value::List(list.window(start, end.checked_sub(start)?)?);
    Some(if is_mutable { Value::cell(window) } else { window })
}

pub fn method(m: &mut Machine, list: &List, call: &Call) -> Answer {
    let name = call.name.trim_start_matches("into_").trim_start_matches("par_");
    let (name, is_mutable) = name.strip_suffix("_mut").map_or((name, false), |name| (name, true));
    let (length, last) = (list.len(), list.len().wrapping_sub(1));
    let found = match name {
        "iter" => {
            let list = list.clone();
            return Ok(Some(iterator::indexed(length, move |index| item(&list, index, is_mutable))));
        }
        "windows" | "chunks" | "chunks_exact" => {
            return pieces(list, name, call.count(m, 0)?, is_mutable).map(Some);
        }
        "first" | "front" => item(list, 0, is_mutable),
        "last" | "back" => item(list, last, is_mutable),
        "get" | "get_unchecked" => match call.plain(m, 0)? {
            range @ Value::Range(_) => {
                bounds(m, &range, length).map(|(start, end)| part(list, start, end, is_mutable))?
            }
            _ => item(list, call.count(m, 0)?, is_mutable),
        },
        "split_first" => {
            item(list, 0, is_mutable).zip(part(list, 1, length, is_mutable)).map(|(a, b)| pair(a, b))
        }
        "split_last" => {
            item(list, last, is_mutable).zip(part(list, 0, last, is_mutable)).map(|(a, b)| pair(a, b))
        }
        "split_at" => {
            let at = call.count(m, 0)?;
            part(list, 0, at, is_mutable).zip(part(list, at, length, is_mutable)).map(|(a, b)| pair(a, b))
        }
        "get_disjoint" => {
            let indices =
                call.list(m, 0)?.to_vec().iter().map(|index| m.int(index)).collect::<Outcome<Vec<_>>>()?;
            let items: Option<_> =
                indices.into_iter().map(|index| item(list, index as usize, true)).collect();
            return Ok(Some(m.result(items.map(Value::array).ok_or(Value::Unit))));
        }
        "choose" => item(list, (m.draw() * length as f64) as usize, is_mutable),
        _ if rearrange(m, list, name, call)? => return Ok(Some(Value::Unit)),
        _ => return derive(m, list, call),
    };
    match name {
        "split_at" | "get_unchecked" => found.ok_or_else(out_of_range).map(Some),
        _ => Ok(Some(m.option(found))),
    }
}

fn pieces(list: &List, name: &str, width: usize, is_mutable: bool) -> Outcome {
    let (list, length) = (list.clone(), list.len());
    let (count, stride) = match name {
        _ if width == 0 => return Err(panic("the size of a chunk or window is zero")),
        "windows" => ((length + 1).saturating_sub(width), 1),
        "chunks" => (length.div_ceil(width), width),
        _ => (length / width, width),
    };
    Ok(iterator::indexed(count, move |index| {
        let start = index * stride;
        part(&list, start, start.saturating_add(width).min(length), is_mutable)
    }))
}

/// False where the call is none of the methods that change the items in place.
fn rearrange(m: &mut Machine, list: &List, name: &str, call: &Call) -> Outcome<bool> {
    let length = list.len();
    let items = match name {
        "swap" => {
            let (a, b) = (call.count(m, 0)?, call.count(m, 1)?);
            let (first, second) = list.get(a).zip(list.get(b)).ok_or_else(out_of_range)?;
            return Ok(list.set(a, second) && list.set(b, first));
        }
        "fill" => (0..length).map(|_| cloned(m, call.arg(0)?)).collect::<Outcome<_>>()?,
        "fill_with" => (0..length).map(|_| call.apply(m, 0, [])).collect::<Outcome<_>>()?,
        "copy_from_slice" | "clone_from_slice" => {
            let source = call.list(m, 0)?;
            copies(m, &source.to_vec())?
        }
        "swap_with_slice" => {
            let (other, own) = (call.list(m, 0)?, list.to_vec());
            other.edit(|other| std::mem::replace(other, own))
        }
        "reverse" => list.to_vec().into_iter().rev().collect(),
        "rotate_left" | "rotate_right" => {
            let (by, mut items) = (call.count(m, 0)?, list.to_vec());
            let rest = length.checked_sub(by).ok_or_else(out_of_range)?;
            items.rotate_left(if name == "rotate_left" { by } else { rest });
            items
        }
        "shuffle" => {
            let mut items = list.to_vec();
            (1..length).for_each(|index| items.swap(index, (m.draw() * (index + 1) as f64) as usize));
            items
        }
        _ if name.starts_with("sort") && !name.starts_with("sorted") => {
            order::sorted(m, list.to_vec(), call)?
        }
        _ => return Ok(false),
    };
    if items.len() != length {
        return Err(panic("the slices differ in length"));
    }
    m.charge(length)?;
    list.edit(|old| *old = items);
    Ok(true)
}

fn copies(m: &mut Machine, items: &[Value]) -> Outcome<Vec<Value>> {
    m.charge(items.len())?;
    items.iter().map(|item| m.duplicate(item, true)).collect()
}

/// The methods that make a new value from the items.
fn derive(m: &mut Machine, list: &List, call: &Call) -> Answer {
    let this = Value::List(list.clone());
    Ok(Some(match call.name {
        "as_slice" | "into_boxed_slice" | "into_vec" => this,
        "as_mut_slice" | "make_contiguous" | "as_mut" => Value::cell(this),
        "to_vec" => Value::list(copies(m, &list.to_vec())?),
        "map" if list.kind() == SequenceKind::Array => {
            let items = copies(m, &list.to_vec())?;
            Value::array(items.into_iter().map(|item| call.apply(m, 0, [item])).collect::<Outcome<_>>()?)
        }
        "repeat" => {
            let count = call.count(m, 0)?.saturating_mul(list.len());
            m.charge(count)?;
            Value::list(copies(m, &list.to_vec().into_iter().cycle().take(count).collect::<Vec<_>>())?)
        }
        "concat" => {
            let mut items = Vec::new();
            for inner in list.to_vec() {
                let inner = m.collect(&inner)?;
                items.extend(copies(m, &inner)?);
            }
            Value::list(items)
        }
        "contains" => {
            m.charge(list.len())?;
            let mut tests =
                list.to_vec().into_iter().map(|item| order::is(m, &item, CompareOp::Eq, call.arg(0)?));
            Value::Bool(tests.find(|test| !matches!(test, Ok(false))).unwrap_or(Ok(false))?)
        }
        "partition_point" => size(search(m, list, |m, item| holds(m, call.arg(0)?, item))?),
        "binary_search" | "binary_search_by" => {
            let compare = |m: &mut Machine, item: &Value| match call.name {
                "binary_search" => order::total(m, item, call.arg(0)?),
                _ => order::ordering_of(&call.apply(m, 0, [item.clone()])?),
            };
            let at = search(m, list, |m, item| compare(m, item).map(Ordering::is_lt))?;
            let is_found = list.get(at).map_or(Ok(false), |item| compare(m, &item).map(Ordering::is_eq))?;
            m.result(if is_found { Ok(size(at)) } else { Err(size(at)) })
        }
        _ => return Ok(None),
    }))
}

/// The first index whose item is not `before`.
fn search(
    m: &mut Machine,
    list: &List,
    before: impl Fn(&mut Machine, &Value) -> Outcome<bool>,
) -> Outcome<usize> {
    let (mut low, mut high) = (0, list.len());
    while low < high {
        let middle = low.midpoint(high);
        if before(m, &list.get(middle).ok_or_else(out_of_range)?)? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}
