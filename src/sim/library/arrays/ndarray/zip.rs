//! `Zip`, which walks several arrays in step.

use super::{collected, elements, pattern};
use crate::ir::Sym;
use crate::sim::library::arrays::array::Array;
use crate::sim::library::arrays::block::Flavor;
use crate::sim::library::arrays::call::Call;
use crate::sim::library::arrays::layout::{Dims, mismatch};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

struct Zip {
    shape: Dims,
    /// What each producer yields.
    columns: Vec<Value>,
}

/// The shape and items of an array, or of an iterator over its rows. A view does not say whether it
/// is mutable, so every element is a reference.
fn produce(m: &mut Machine, producer: &Value) -> Outcome<(Dims, Value)> {
    let producer = m.deref(producer)?;
    Ok(match producer.downcast::<Array>() {
        Some(array) => (array.layout.shape.clone(), Value::list(elements(m, array, true)?)),
        None => {
            let items = m.collect(&producer)?;
            (Dims::from_slice(&[items.len()]), Value::list(items))
        }
    })
}

pub fn start(c: &mut Call) -> Outcome {
    let producer = c.value(0, "")?;
    let (shape, items) = produce(c.m, producer)?;
    let indices = || Value::list((0..shape.iter().product()).map(|at| pattern(at, &shape)).collect());
    let columns = (c.name == "indexed").then(indices).into_iter().chain([items]).collect();
    Ok(Value::native(Zip { shape, columns }))
}

impl Zip {
    fn and(&self, c: &mut Call) -> Outcome {
        let producer = c.value(0, "")?;
        let (shape, items) = produce(c.m, producer)?;
        if shape != self.shape {
            return Err(mismatch(&self.shape, &shape));
        }
        Ok(Value::native(Self { shape, columns: self.columns.iter().cloned().chain([items]).collect() }))
    }

    fn visit(&self, c: &mut Call) -> Outcome<Vec<Value>> {
        let function = c.value(0, "")?;
        let call = |at: usize| {
            let row = self
                .columns
                .iter()
                .map(|column| c.m.index(column, &Value::int(at as i64)))
                .collect::<Outcome<Vec<_>>>()?;
            c.m.call(function, Args::of(row))
        };
        (0..self.shape.iter().product()).map(call).collect()
    }
}

impl Native for Zip {
    fn type_name(&self) -> &str {
        "ndarray.Zip"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        let method: fn(&Self, &mut Call) -> Outcome = match name.trim_start_matches("par_") {
            "and" => Self::and,
            "for_each" | "apply" => |zip, c| zip.visit(c).map(|_| Value::Unit),
            "map_collect" => |zip, c| {
                let results = zip.visit(c)?;
                Ok(collected(c.m, results, &zip.shape)?.into_value())
            },
            _ => return None,
        };
        Some(Call::new(m, Flavor::Rust, &name, None, args).run(|c| method(self, c)))
    }
}
