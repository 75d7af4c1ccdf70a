//! `itertools`.

use super::lazy::{self, Lazy, Yields, passes, pull};
use super::support::{Answer, apply, arg, count, given, is_same, keyword, rest};
use crate::ir::BinaryOp;
use crate::sim::value::{Args, Value};
use crate::sim::{Machine, Outcome, Stop};

pub const NAMES: &str = "accumulate chain combinations combinations_with_replacement compress count cycle \
    dropwhile filterfalse groupby islice pairwise permutations product repeat starmap takewhile tee zip_longest";

pub fn call(m: &mut Machine, name: &str, args: &Args) -> Answer {
    Ok(Some(match name {
        "count" => lazy::count_from(m, args)?,
        "repeat" => lazy::repeat(m, args)?,
        "izip" => lazy::zip(m, &args.positional)?,
        "filterfalse" => lazy::filter(m, args, false)?,
        "cycle" => {
            let mut items = m.collect(arg(args, 0, "iterable")?)?.into_iter().cycle();
            Lazy::over(m, &[], Yields::Unknown, move |_, _| Ok(items.next()))?
        }
        "chain" => chain(m, &args.positional)?,
        "chain.from_iterable" => {
            let parts = m.collect(arg(args, 0, "iterable")?)?;
            chain(m, &parts)?
        }
        "islice" => islice(m, args)?,
        "accumulate" => accumulate(m, args)?,
        "starmap" => {
            let function = arg(args, 0, "function")?.clone();
            Lazy::over(m, rest(args, 1), Yields::OneForOne, move |m, sources| {
                let Some(row) = pull(m, sources)? else { return Ok(None) };
                let row = m.collect(&row)?;
                m.call(&function, Args::of(row)).map(Some)
            })?
        }
        "takewhile" | "dropwhile" => split_at_failure(m, args, name == "takewhile")?,
        _ => match eager(m, name, args)? {
            Some(items) => m.iterate(&Value::list(items))?,
            None => return Ok(None),
        },
    }))
}

/// The functions whose items are all worked out at once.
fn eager(m: &mut Machine, name: &str, args: &Args) -> Outcome<Option<Vec<Value>>> {
    Ok(Some(match name {
        "product" => product(m, args)?,
        "combinations" => selections(m, args, |chosen, next| chosen.last().is_none_or(|&last| last < next))?,
        "combinations_with_replacement" => {
            selections(m, args, |chosen, next| chosen.last().is_none_or(|&last| last <= next))?
        }
        "permutations" => selections(m, args, |chosen, next| !chosen.contains(&next))?,
        "pairwise" => {
            m.collect(arg(args, 0, "iterable")?)?.windows(2).map(|pair| Value::tuple(pair.to_vec())).collect()
        }
        "zip_longest" => zip_longest(m, args)?,
        "groupby" => group_by(m, args)?,
        "compress" => {
            let (items, selectors) =
                (m.collect(arg(args, 0, "data")?)?, m.collect(arg(args, 1, "selectors")?)?);
            let kept = selectors.iter().map(|selector| m.truth(selector)).collect::<Outcome<Vec<_>>>()?;
            items.into_iter().zip(kept).filter_map(|(item, kept)| kept.then_some(item)).collect()
        }
        "tee" => {
            let items = Value::list(m.collect(arg(args, 0, "iterable")?)?);
            let copies = given(args, 1, "n").map_or(Ok(2), |n| count(m, n))?;
            m.charge(copies)?;
            (0..copies).map(|_| m.iterate(&items)).collect::<Outcome<_>>()?
        }
        _ => return Ok(None),
    }))
}

fn chain(m: &mut Machine, parts: &[Value]) -> Outcome {
    let mut current = 0;
    Lazy::over(m, parts, Yields::Unknown, move |m, sources| {
        while let Some(source) = sources.get(current) {
            if let Some(item) = m.next(source)? {
                return Ok(Some(item));
            }
            current += 1;
        }
        Ok(None)
    })
}

fn islice(m: &mut Machine, args: &Args) -> Outcome {
    let mut bound = |index| given(args, index, "").map(|value| count(m, value)).transpose();
    let (start, stop) = if args.positional.len() == 2 { (None, bound(1)?) } else { (bound(1)?, bound(2)?) };
    let step = bound(3)?.unwrap_or(1);
    if step == 0 {
        return Err(Stop::raised("ValueError", "the step of islice() must be positive"));
    }
    let mut wanted = (start.unwrap_or(0)..stop.unwrap_or(usize::MAX)).step_by(step);
    let mut taken = 0;
    Lazy::over(m, &[arg(args, 0, "iterable")?.clone()], Yields::Unknown, move |m, sources| {
        let Some(index) = wanted.next() else { return Ok(None) };
        while let Some(item) = pull(m, sources)? {
            taken += 1;
            if taken > index {
                return Ok(Some(item));
            }
        }
        Ok(None)
    })
}

fn accumulate(m: &mut Machine, args: &Args) -> Outcome {
    let function = given(args, 1, "func").cloned();
    let mut initial = keyword(args, "initial").cloned();
    let mut sum = initial.clone();
    Lazy::over(m, &[arg(args, 0, "iterable")?.clone()], Yields::Unknown, move |m, sources| {
        if initial.is_some() {
            return Ok(initial.take());
        }
        let Some(item) = pull(m, sources)? else { return Ok(None) };
        sum = Some(match (sum.take(), &function) {
            (None, _) => item,
            (Some(sum), Some(function)) => m.call(function, Args::of([sum, item]))?,
            (Some(sum), None) => m.binary(BinaryOp::Add, &sum, &item)?,
        });
        Ok(sum.clone())
    })
}

/// The items before the first that fails a test, or those from it on.
fn split_at_failure(m: &mut Machine, args: &Args, wants_before: bool) -> Outcome {
    let test = arg(args, 0, "predicate")?.clone();
    let mut is_before = true;
    Lazy::over(m, rest(args, 1), Yields::Unknown, move |m, sources| {
        while is_before || !wants_before {
            let Some(item) = pull(m, sources)? else { break };
            is_before = is_before && passes(m, Some(&test), &item)?;
            if is_before == wants_before {
                return Ok(Some(item));
            }
        }
        Ok(None)
    })
}

fn product(m: &mut Machine, args: &Args) -> Outcome<Vec<Value>> {
    let pools = args.positional.iter().map(|pool| m.collect(pool)).collect::<Outcome<Vec<_>>>()?;
    let repeat = keyword(args, "repeat").map_or(Ok(1), |repeat| count(m, repeat))?;
    let width = pools.len().saturating_mul(repeat);
    m.charge(width)?;
    let mut rows = vec![Vec::new()];
    for (filled, pool) in pools.iter().cycle().take(width).enumerate() {
        m.charge(rows.len().saturating_mul(pool.len()).saturating_mul(filled + 1))?;
        let longer = |row: &Vec<Value>, item: &Value| [row.as_slice(), std::slice::from_ref(item)].concat();
        rows = rows.iter().flat_map(|row| pool.iter().map(|item| longer(row, item))).collect();
    }
    Ok(rows.into_iter().map(Value::tuple).collect())
}

/// Every row of `r` items in which each index `may_follow` those before it.
fn selections(m: &mut Machine, args: &Args, may_follow: fn(&[usize], usize) -> bool) -> Outcome<Vec<Value>> {
    let pool = m.collect(arg(args, 0, "iterable")?)?;
    let width = given(args, 1, "r").map_or(Ok(pool.len()), |width| count(m, width))?;
    let mut rows: Vec<Vec<usize>> = vec![Vec::new()];
    for filled in 0..width {
        m.charge(rows.len().saturating_mul(pool.len()).saturating_mul(filled.max(1)).max(1))?;
        let mut longer = Vec::new();
        for row in &rows {
            longer.extend(
                (0..pool.len()).filter(|&next| may_follow(row, next)).map(|next| [row, &[next][..]].concat()),
            );
        }
        rows = longer;
    }
    Ok(rows.iter().map(|row| Value::tuple(row.iter().map(|&index| pool[index].clone()).collect())).collect())
}

fn zip_longest(m: &mut Machine, args: &Args) -> Outcome<Vec<Value>> {
    let columns = args.positional.iter().map(|column| m.collect(column)).collect::<Outcome<Vec<_>>>()?;
    let fill = keyword(args, "fillvalue").cloned().unwrap_or_default();
    let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
    m.charge(rows.saturating_mul(columns.len()))?;
    let row = |index| {
        Value::tuple(columns.iter().map(|column| column.get(index).unwrap_or(&fill)).cloned().collect())
    };
    Ok((0..rows).map(row).collect())
}

fn group_by(m: &mut Machine, args: &Args) -> Outcome<Vec<Value>> {
    let mut groups: Vec<(Value, Vec<Value>)> = Vec::new();
    for item in m.collect(arg(args, 0, "iterable")?)? {
        let key = given(args, 1, "key").map_or(Ok(item.clone()), |key| apply(m, key, &item))?;
        match groups.last_mut() {
            Some((last, group)) if is_same(m, last, &key)? => group.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    Ok(groups.into_iter().map(|(key, group)| Value::tuple(vec![key, Value::list(group)])).collect())
}
