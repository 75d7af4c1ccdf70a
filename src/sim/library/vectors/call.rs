//! Reads the arguments of a call to a vector library.

use super::algebra::{self, Nums};
use super::grid::Grid;
use super::kind::{Form, Kind, dimension};
use crate::sim::tape::{Num, Tape};
use crate::sim::value::{Args, Value};
use crate::sim::{Machine, Outcome, Stop};

/// A result, or nothing for a name that is not modelled.
pub type Answer<T = Value> = Outcome<Option<T>>;

pub struct Call<'a, 'p> {
    pub m: &'a mut Machine<'p>,
    pub name: &'a str,
    pub args: &'a Args,
}

impl<'a> Call<'a, '_> {
    pub fn tape(&mut self) -> &mut Tape {
        &mut self.m.tape
    }

    pub fn count(&self) -> usize {
        self.args.positional.len()
    }

    pub fn arg(&self, index: usize) -> Outcome<&'a Value> {
        let missing = || Stop::unsupported(format!("`{}` with these arguments", self.name));
        self.args.positional.get(index).ok_or_else(missing)
    }

    pub fn num(&mut self, index: usize) -> Outcome<Num> {
        self.m.num(self.arg(index)?)
    }

    /// In radians. cgmath wraps its angles in a type.
    pub fn angle(&mut self, index: usize) -> Outcome<Num> {
        match Grid::of(self.m, self.arg(index)?)? {
            Some(angle) if angle.form() == Form::Degrees => Ok(algebra::radians(self.tape(), angle.at(0))),
            Some(angle) => Ok(angle.at(0)),
            None => self.num(index),
        }
    }

    pub fn size(&mut self, index: usize) -> Outcome<usize> {
        size(self.m, self.arg(index)?)
    }

    pub fn size_pair(&mut self, index: usize) -> Outcome<(usize, usize)> {
        size_pair(self.m, self.arg(index)?)
    }

    /// The sizes in a turbofish.
    pub fn dimensions(&self) -> Vec<usize> {
        self.args.generics.iter().filter_map(dimension).collect()
    }

    pub fn vector(&mut self, index: usize, kind: Kind, size: usize) -> Outcome<Grid> {
        Grid::read(self.m, self.arg(index)?, kind.with(Form::Vector), size)
    }

    pub fn peer(&mut self, index: usize, of: &Grid) -> Outcome<Grid> {
        of.peer(self.m, self.arg(index)?)
    }

    /// All the numbers in the arguments from `first` on, with vectors and sequences spread out.
    pub fn flat(&mut self, first: usize) -> Outcome<Nums> {
        let mut all = Nums::new();
        for value in self.args.positional.iter().skip(first) {
            flatten(self.m, value, &mut all, 0)?;
        }
        Ok(all)
    }

    /// As [`Self::flat`], but an unknown sequence is taken to have `wanted` numbers.
    pub fn entries(&mut self, first: usize, wanted: usize) -> Outcome<Nums> {
        let Some([only]) = self.args.positional.get(first..) else { return self.flat(first) };
        let only @ Value::Unknown(_) = self.m.deref(only)? else { return self.flat(first) };
        self.m.charge(wanted)?;
        let entry = |index| self.m.index(&only, &Value::int(index as i64)).and_then(|item| self.m.num(&item));
        (0..wanted).map(entry).collect()
    }

    pub fn give(&mut self, grid: Grid) -> Answer {
        Ok(Some(grid.value(self.m)))
    }

    pub fn give_option(&mut self, grid: Option<Grid>) -> Answer {
        let value = grid.map(|grid| grid.value(self.m));
        Ok(Some(self.m.option(value)))
    }
}

pub fn size(m: &mut Machine, value: &Value) -> Outcome<usize> {
    usize::try_from(m.int(value)?).map_err(|_| out_of_bounds())
}

pub fn size_pair(m: &mut Machine, value: &Value) -> Outcome<(usize, usize)> {
    let Value::List(pair) = m.deref(value)? else { return Err(out_of_bounds()) };
    let (first, second) = pair.get(0).zip(pair.get(1)).ok_or_else(out_of_bounds)?;
    Ok((size(m, &first)?, size(m, &second)?))
}

pub fn out_of_bounds() -> Box<Stop> {
    Stop::raised("IndexError", "index out of bounds")
}

fn flatten(m: &mut Machine, value: &Value, all: &mut Nums, depth: usize) -> Outcome<()> {
    if let Some(grid) = Grid::of(m, value)? {
        all.extend(grid.by_columns());
        return Ok(());
    }
    let value = m.deref(value)?;
    match &value {
        Value::Native(native) if let Some(tensor) = native.tensor() => all.extend(tensor.data),
        Value::List(_) | Value::Native(_) | Value::Range(_) if depth < 3 => {
            for item in m.collect(&value)? {
                flatten(m, &item, all, depth + 1)?;
            }
        }
        _ => all.push(m.num(&value)?),
    }
    m.charge(1)
}
