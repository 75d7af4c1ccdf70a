//! Iterator adapters, those of itertools and rayon included.

use super::iterator::{self, adapt, left, over};
use super::order;
use super::support::{Answer, Call, apply, cloned, holds, pair, panic, size};
use crate::sim::value::Value;
use crate::sim::{Machine, Outcome};

pub fn method(m: &mut Machine, source: &Value, call: &Call) -> Answer {
    Ok(Some(match call.name {
        "by_ref" | "fuse" | "par_bridge" | "with_min_len" | "with_max_len" | "progress" => source.clone(),
        "peekable" => each(source, |_, item| Ok(item))?,
        "copied" | "cloned" => each(source, |m, item| cloned(m, &item))?,
        "enumerate" => {
            let mut indices = 0..;
            each(source, move |_, item| Ok(pair(size(indices.next().unwrap_or_default()), item)))?
        }
        "map" | "inspect" => {
            let (function, is_map) = (call.owned(0)?, call.name == "map");
            each(source, move |m, item| {
                apply(m, &function, [item.clone()]).map(|new| if is_map { new } else { item })
            })?
        }
        "filter" | "filter_map" | "take_while" | "skip_while" | "map_while" | "scan" => tested(source, call)?,
        "take" | "skip" | "step_by" => counted(source, call.name, call.count(m, 0)?)?,
        "zip" | "zip_eq" => zip(m, &[source.clone(), call.owned(0)?])?,
        "cartesian_product" => product(m, &[source.clone(), call.owned(0)?])?,
        "flatten" | "flatten_iter" => flatten(source.clone(), None)?,
        "flat_map" | "flat_map_iter" => {
            let function = call.owned(0)?;
            flatten(each(source, move |m, item| apply(m, &function, [item]))?, None)?
        }
        "chain" => {
            let sources = [source.clone(), iterator::of(m, call.arg(0)?)?];
            let count = left(&sources[0]).zip(left(&sources[1])).and_then(|(a, b)| a.checked_add(b));
            let mut parts = sources.clone().into_iter();
            flatten(adapt(&sources, None, move |_| Ok(parts.next()))?, count)?
        }
        _ => return buffered(m, source, call),
    }))
}

/// One item out for each item in.
fn each(source: &Value, mut change: impl FnMut(&mut Machine, Value) -> Outcome + 'static) -> Outcome {
    let inner = source.clone();
    adapt(std::slice::from_ref(source), left(source), move |m| {
        m.next(&inner)?.map(|item| change(m, item)).transpose()
    })
}

enum Verdict {
    Keep(Value),
    Skip,
    End,
}

fn sifted(
    source: &Value,
    count: Option<usize>,
    mut judge: impl FnMut(&mut Machine, Value) -> Outcome<Verdict> + 'static,
) -> Outcome {
    let mut inner = Some(source.clone());
    adapt(std::slice::from_ref(source), count, move |m| {
        while let Some(item) = inner.as_ref().map_or(Ok(None), |inner| m.next(inner))? {
            m.charge(1)?;
            match judge(m, item)? {
                Verdict::Keep(item) => return Ok(Some(item)),
                Verdict::Skip => {}
                Verdict::End => inner = None,
            }
        }
        Ok(None)
    })
}

/// The adapters that ask a function about each item.
fn tested(source: &Value, call: &Call) -> Outcome {
    let function = call.owned(call.arity().saturating_sub(1))?;
    let ends = matches!(call.name, "take_while" | "map_while" | "scan");
    let verdict = move |kept: Option<Value>| {
        kept.map_or(if ends { Verdict::End } else { Verdict::Skip }, Verdict::Keep)
    };
    match call.name {
        "filter" | "take_while" => {
            sifted(source, None, move |m, item| Ok(verdict(holds(m, &function, &item)?.then_some(item))))
        }
        "skip_while" => {
            let mut is_skipping = true;
            sifted(source, None, move |m, item| {
                is_skipping = is_skipping && holds(m, &function, &item)?;
                Ok(verdict((!is_skipping).then_some(item)))
            })
        }
        _ => {
            let state = if call.name == "scan" { Some(Value::cell(call.owned(0)?)) } else { None };
            sifted(source, None, move |m, item| {
                let answer = apply(m, &function, state.iter().cloned().chain([item]).collect::<Vec<_>>())?;
                m.payload(&answer).map(verdict)
            })
        }
    }
}

fn counted(source: &Value, name: &str, count: usize) -> Outcome {
    let mut seen = 0..;
    let (skipped, stride) = match name {
        "take" => {
            let (inner, mut turns) = (source.clone(), 0..count);
            let length = left(source).map_or(count, |left| left.min(count));
            let length = Some(length).filter(|_| left(source).is_some());
            return adapt(std::slice::from_ref(source), length, move |m| {
                turns.next().map_or(Ok(None), |_| m.next(&inner))
            });
        }
        "skip" => (count, 1),
        _ if count == 0 => return Err(panic("`step_by` was given zero")),
        _ => (0, count),
    };
    let length = left(source).map(|left| left.saturating_sub(skipped).div_ceil(stride));
    sifted(source, length, move |_, item| {
        let is_kept =
            seen.next().is_some_and(|index: usize| index >= skipped && index.is_multiple_of(stride));
        Ok(if is_kept { Verdict::Keep(item) } else { Verdict::Skip })
    })
}

pub fn zip(m: &mut Machine, sources: &[Value]) -> Outcome {
    let sources = sources.iter().map(|source| iterator::of(m, source)).collect::<Outcome<Vec<_>>>()?;
    let count = sources.iter().map(left).min().flatten();
    let inner = sources.clone();
    adapt(&sources, count, move |m| {
        let items = inner.iter().map(|source| m.next(source).transpose());
        let items = items.map_while(|item| item).collect::<Outcome<Vec<_>>>()?;
        Ok((items.len() == inner.len() && !items.is_empty()).then(|| Value::tuple(items)))
    })
}

/// Every combination of one item from each source, the last varying fastest.
pub fn product(m: &mut Machine, sources: &[Value]) -> Outcome {
    let factors = sources.iter().map(|source| m.collect(source)).collect::<Outcome<Vec<_>>>()?;
    let count = factors.iter().fold(1, |count: usize, factor| count.saturating_mul(factor.len()));
    Ok(iterator::indexed(count, move |mut index| {
        let mut items = Vec::new();
        for factor in factors.iter().rev() {
            items.insert(0, factor.get(index.checked_rem(factor.len())?)?.clone());
            index /= factor.len();
        }
        Some(Value::tuple(items))
    }))
}

fn flatten(source: Value, count: Option<usize>) -> Outcome {
    let (outer, mut current) = (source.clone(), None);
    adapt(&[source], count, move |m| {
        loop {
            if let Some(item) = current.as_ref().map_or(Ok(None), |inner| m.next(inner))? {
                return Ok(Some(item));
            }
            m.charge(1)?;
            let Some(next) = m.next(&outer)? else { return Ok(None) };
            current = Some(iterator::of(m, &next)?);
        }
    })
}

/// The adapters that need all of the items first.
fn buffered(m: &mut Machine, source: &Value, call: &Call) -> Answer {
    let is_known = matches!(
        call.name,
        "rev" | "cycle" | "tuple_windows" | "circular_tuple_windows" | "tuple_combinations" | "combinations"
    );
    if !is_known && !call.name.starts_with("sorted") {
        return Ok(None);
    }
    let width = match call.args.generics.first() {
        _ if call.name == "combinations" => call.count(m, 0)?,
        Some(crate::ir::Type::Tuple(parts)) => parts.len(),
        _ => 2,
    };
    let items = iterator::drain(m, source)?;
    let length = items.len();
    let tuple = |items: &[Value], indices: &mut dyn Iterator<Item = usize>| {
        Some(Value::tuple(indices.map(|index| items.get(index).cloned()).collect::<Option<_>>()?))
    };
    Ok(Some(match call.name {
        "rev" => over(items.into_iter().rev().collect()),
        "cycle" => {
            let mut items = items.into_iter().cycle();
            adapt(&[], None, move |_| Ok(items.next()))?
        }
        "tuple_windows" | "circular_tuple_windows" => {
            let count =
                if call.name == "tuple_windows" { (length + 1).saturating_sub(width.max(1)) } else { length };
            iterator::indexed(count, move |first| {
                tuple(&items, &mut (first..first + width).map(|index| index % length))
            })
        }
        "tuple_combinations" | "combinations" if width == 2 => {
            let gather = if call.name == "combinations" { Value::list } else { Value::tuple };
            let mut pairs =
                (0..length).flat_map(move |first| (first + 1..length).map(move |second| [first, second]));
            let count = length.saturating_mul(length.saturating_sub(1)) / 2;
            adapt(&[], Some(count), move |_| {
                Ok(pairs.next().map(|both| gather(both.map(|index| items[index].clone()).into())))
            })?
        }
        "tuple_combinations" | "combinations" => return Err(call.unsupported()),
        _ => over(order::sorted(m, items, call)?),
    }))
}
