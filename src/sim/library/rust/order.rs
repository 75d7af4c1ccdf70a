//! Comparing, sorting and `BinaryHeap`.

use super::Path;
use super::support::{Answer, Call, apply, size};
use crate::ir::{CompareOp, Sym};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::{Cell, RefCell};
use std::cmp::Ordering;

/// Whether a sort is under way. Its comparisons are not branches of the simulation.
#[derive(Default)]
struct Sorting(Cell<bool>);

pub fn constant(m: &mut Machine, path: &Path) -> Option<Value> {
    named(path.name).filter(|_| path.owner == "Ordering").map(|ordering| value_of(m, ordering))
}

fn named(name: &str) -> Option<Ordering> {
    match name {
        "Less" => Some(Ordering::Less),
        "Equal" => Some(Ordering::Equal),
        "Greater" => Some(Ordering::Greater),
        _ => None,
    }
}

pub fn value_of(m: &mut Machine, ordering: Ordering) -> Value {
    m.variant("Ordering".into(), format!("{ordering:?}").as_str().into(), None)
}

pub fn ordering_of(value: &Value) -> Outcome<Ordering> {
    let variant = if let Value::Object(object) = value { object.variant } else { None };
    variant.and_then(|name| named(&name)).ok_or_else(|| Stop::unsupported("an unknown ordering"))
}

pub fn of_ordering(m: &mut Machine, this: &Value, call: &Call) -> Answer {
    let Ok(ordering) = ordering_of(this) else { return Ok(None) };
    Ok(Some(match call.name {
        "reverse" => value_of(m, ordering.reverse()),
        "then" | "then_with" if ordering.is_ne() => this.clone(),
        "then" => call.owned(0)?,
        "then_with" => call.apply(m, 0, [])?,
        "is_lt" => Value::Bool(ordering.is_lt()),
        "is_le" => Value::Bool(ordering.is_le()),
        "is_gt" => Value::Bool(ordering.is_gt()),
        "is_ge" => Value::Bool(ordering.is_ge()),
        "is_eq" => Value::Bool(ordering.is_eq()),
        "is_ne" => Value::Bool(ordering.is_ne()),
        _ => return Ok(None),
    }))
}

pub fn is(m: &mut Machine, left: &Value, op: CompareOp, right: &Value) -> Outcome<bool> {
    let answer = m.compare(op, left, right)?;
    m.truth(&answer)
}

/// Nothing where one of them is NaN.
pub fn partial(m: &mut Machine, left: &Value, right: &Value) -> Outcome<Option<Ordering>> {
    let (left, right) = (m.deref(left)?, m.deref(right)?);
    match (&left, &right) {
        (Value::Float(a), Value::Float(b))
            if m.shared::<Sorting>().0.get() || a.value.is_nan() || b.value.is_nan() =>
        {
            return Ok(a.value.partial_cmp(&b.value));
        }
        (Value::List(a), Value::List(b)) => {
            for (a, b) in a.to_vec().iter().zip(b.to_vec()) {
                let ordering = m.nested(|m| partial(m, a, &b))?;
                if ordering != Some(Ordering::Equal) {
                    return Ok(ordering);
                }
            }
            return Ok(Some(a.len().cmp(&b.len())));
        }
        (Value::Object(a), _) if a.class.name == "Reverse" => {
            let (left, right) = (m.attr(&left, "0".into())?, m.attr(&right, "0".into())?);
            return m.nested(|m| partial(m, &right, &left));
        }
        _ => {}
    }
    Ok(Some(if is(m, &left, CompareOp::Lt, &right)? {
        Ordering::Less
    } else if is(m, &right, CompareOp::Lt, &left)? {
        Ordering::Greater
    } else {
        Ordering::Equal
    }))
}

pub fn total(m: &mut Machine, left: &Value, right: &Value) -> Outcome<Ordering> {
    Ok(partial(m, left, right)?.unwrap_or(Ordering::Equal))
}

/// Compares as the ending of the method's name says: `_by`, `_key`, or by the items themselves.
pub fn by_name(m: &mut Machine, call: &Call, left: &Value, right: &Value) -> Outcome<Ordering> {
    if call.name.ends_with("_by") {
        return ordering_of(&call.apply(m, 0, [left.clone(), right.clone()])?);
    }
    if call.name.ends_with("_key") {
        let key = call.arg(0)?;
        let (left, right) = (apply(m, key, [left.clone()])?, apply(m, key, [right.clone()])?);
        return total(m, &left, &right);
    }
    total(m, left, right)
}

pub fn sorted(m: &mut Machine, items: Vec<Value>, call: &Call) -> Outcome<Vec<Value>> {
    let sorting = m.shared::<Sorting>();
    let was_sorting = sorting.0.replace(true);
    let sorted = merge_sort(m, items, call);
    sorting.0.set(was_sorting);
    sorted
}

/// The standard sort cannot stop for an error, and may panic on an inconsistent order.
fn merge_sort(m: &mut Machine, mut items: Vec<Value>, call: &Call) -> Outcome<Vec<Value>> {
    if items.len() < 2 {
        return Ok(items);
    }
    m.charge(items.len())?;
    let upper = items.split_off(items.len() / 2);
    let mut lower = merge_sort(m, items, call)?.into_iter().peekable();
    let mut upper = merge_sort(m, upper, call)?.into_iter().peekable();
    let mut merged = Vec::new();
    while let (Some(left), Some(right)) = (lower.peek(), upper.peek()) {
        merged.extend(if by_name(m, call, left, right)?.is_gt() { upper.next() } else { lower.next() });
    }
    merged.extend(lower.chain(upper));
    Ok(merged)
}

/// Its items in ascending order.
#[derive(Default)]
pub struct Heap(RefCell<Vec<Value>>);

impl Heap {
    fn push(&self, m: &mut Machine, item: Value) -> Outcome<()> {
        let (mut low, mut high) = (0, self.0.borrow().len());
        m.charge(1 + high / 64)?;
        while low < high {
            let middle = low.midpoint(high);
            let Some(other) = self.0.borrow().get(middle).cloned() else { break };
            if total(m, &other, &item)?.is_lt() { low = middle + 1 } else { high = middle }
        }
        let mut items = self.0.borrow_mut();
        let at = low.min(items.len());
        items.insert(at, item);
        Ok(())
    }
}

impl Native for Heap {
    fn type_name(&self) -> &str {
        "BinaryHeap"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        Some(Ok(match name.as_str() {
            "push" => return Some(self.push(m, args.positional.first()?.clone()).map(|()| Value::Unit)),
            "pop" => m.option(self.0.borrow_mut().pop()),
            "peek" => m.option(self.0.borrow().last().cloned()),
            "len" => size(self.0.borrow().len()),
            "is_empty" => Value::Bool(self.0.borrow().is_empty()),
            "into_sorted_vec" | "into_vec" => Value::list(self.0.take()),
            "clear" => {
                self.0.take();
                Value::Unit
            }
            _ => return None,
        }))
    }
}
