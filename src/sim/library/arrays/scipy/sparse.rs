//! `scipy.sparse`, held dense. The zeros have no history, so products and solves skip them.

use crate::ir::{SequenceKind, Sym};
use crate::sim::library::arrays::array::Array;
use crate::sim::library::arrays::block::{Block, Flavor};
use crate::sim::library::arrays::call::{Call, Function, NAMED};
use crate::sim::library::arrays::kernel::{ADD, MUL};
use crate::sim::library::arrays::layout::{Dims, mismatch};
use crate::sim::library::arrays::{create, dtype, matrices, products, ufunc};
use crate::sim::tape::Num;
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

const FORMATS: [&str; 6] = ["csr", "csc", "coo", "lil", "dok", "bsr"];

pub fn find(name: &str) -> Option<Function> {
    Some(match name.split_once('_') {
        Some((format, "matrix" | "array")) if FORMATS.contains(&format) => construct,
        _ => match name.trim_end_matches("_array") {
            "diags" => diags,
            "spdiags" => column_diags,
            "eye" | "identity" => |c| {
                let dense = create::eye(c)?;
                Ok(Array::of(c.m, &dense)?.flavored(flavor(c)).into_value())
            },
            "kron" => |c| {
                let (a, b) =
                    (c.items(0, "A")?.flavored(Flavor::Sparse), c.items(1, "B")?.flavored(Flavor::Sparse));
                Ok(products::kron(c.m, a, b)?.flavored(Flavor::Sparse).into_value())
            },
            _ => return None,
        },
    })
}

pub fn find_solver(name: &str) -> Option<Function> {
    Some(match name {
        "spsolve" => |c| {
            let (a, b) = (c.floats(0, "A")?, c.floats(1, "b")?.flavored(Flavor::Numpy));
            let b = if let [_, 1] = b.shape[..] { b.flat() } else { b };
            Ok(matrices::solve(c.m, a, b)?.into_value())
        },
        "splu" | "factorized" => |c| Ok(Value::native(Solver(c.floats(0, "A")?))),
        "inv" | "norm" | "expm" => matrices::find_in_scipy(name)?,
        _ => return None,
    })
}

pub fn method(name: &str) -> Option<Function> {
    Some(match name {
        _ if name.strip_prefix("to").is_some_and(|format| FORMATS.contains(&format)) => {
            |c| Ok(c.array(0, "")?.copied(c.m)?.into_value())
        }
        "toarray" => |c| Ok(c.array(0, "")?.copied(c.m)?.flavored(Flavor::Numpy).into_value()),
        "todense" => |c| {
            let flavor = if c.flavor == Flavor::Sparse { Flavor::Matrix } else { c.flavor };
            Ok(c.array(0, "")?.copied(c.m)?.flavored(flavor).into_value())
        },
        "multiply" => |c| ufunc::apply(c, MUL),
        "setdiag" => |c| {
            let (matrix, values, k) = (c.array(0, "")?, c.block(1, "values")?, c.int(2, "k")?.unwrap_or(0));
            set_diagonal(c.m, &matrix, k, values).map(|()| Value::Unit)
        },
        _ => return None,
    })
}

/// The newer sparse arrays multiply as NumPy's do.
fn flavor(c: &Call) -> Flavor {
    if c.name.ends_with("_array") { Flavor::Numpy } else { Flavor::Sparse }
}

fn zeros(c: &mut Call, shape: &[usize]) -> Outcome<Array> {
    let dtype = c.dtype(NAMED)?.unwrap_or(dtype::F64);
    if shape.len() != 2 {
        return Err(c.unsupported());
    }
    Ok(create::filled(c.m, shape, dtype, Block::float(Num::default()))?.flavored(flavor(c)))
}

fn construct(c: &mut Call) -> Outcome {
    let parts = match c.value(0, "arg1")? {
        Value::List(parts) if parts.kind() == SequenceKind::Tuple => parts.to_vec(),
        _ => return create::matrix(c, flavor(c)),
    };
    match &parts[..] {
        [values, places @ Value::List(_)] => from_entries(c, values, places),
        [_, _] => {
            let shape = c.shape(0, "arg1")?.unwrap_or_default();
            Ok(zeros(c, &shape)?.into_value())
        }
        _ => Err(c.unsupported()),
    }
}

/// Entries at the same place add up.
fn from_entries(c: &mut Call, values: &Value, places: &Value) -> Outcome {
    let (values, places) = (Block::of(c.m, values)?, c.m.collect(places)?);
    let mut extent = Dims::new();
    for indices in &places {
        extent
            .push(Block::of(c.m, indices)?.data.iter().map(|at| at.value + 1.0).fold(0.0, f64::max) as usize);
    }
    let shape = c.shape(1, "shape")?.unwrap_or(extent);
    let matrix = zeros(c, &shape)?;
    ufunc::apply_at(c.m, ADD, &matrix, &Value::tuple(places), values)?;
    Ok(matrix.into_value())
}

fn set_diagonal(m: &mut Machine, matrix: &Array, k: i64, mut values: Block) -> Outcome<()> {
    let diagonal = matrix.view(matrix.layout.diagonal(k)?);
    if values.data.len() > diagonal.layout.size() {
        values = values.cycled(m, diagonal.layout.size())?;
    }
    diagonal.assign(m, values)
}

fn diags(c: &mut Call) -> Outcome {
    let offsets = c.block(1, "offsets").unwrap_or(Block::float(Num::default()));
    let diagonals = if offsets.shape.is_empty() {
        vec![c.block(0, "diagonals")?.flat()]
    } else {
        c.blocks(0, "diagonals")?
    };
    let (Some(first), true) = (diagonals.first(), diagonals.len() == offsets.data.len()) else {
        return Err(mismatch(&[diagonals.len()], &offsets.shape));
    };
    let n = first.data.len().saturating_add(offsets.data[0].value.abs() as usize);
    let shape = c.shape(2, "shape")?.unwrap_or(Dims::from_slice(&[n, n]));
    let matrix = zeros(c, &shape)?;
    for (values, k) in diagonals.into_iter().zip(offsets.data) {
        set_diagonal(c.m, &matrix, k.value as i64, values)?;
    }
    Ok(matrix.into_value())
}

/// As `diags`, but each value stays in its own column.
fn column_diags(c: &mut Call) -> Outcome {
    let (rows, offsets) = (c.items(0, "data")?, c.ints(1, "diags")?.unwrap_or_default());
    let len = rows.shape.last().copied().unwrap_or(1).max(1);
    let shape = [c.length(2, "m")?.unwrap_or(len), c.length(3, "n")?.unwrap_or(len)];
    let matrix = zeros(c, &shape)?;
    for (row, k) in rows.data.chunks(len).zip(offsets) {
        set_diagonal(
            c.m,
            &matrix,
            k,
            Block::vector(row.iter().copied().skip(k.max(0) as usize), rows.dtype),
        )?;
    }
    Ok(matrix.into_value())
}

/// A factorisation, which holds the matrix itself.
struct Solver(Block);

impl Native for Solver {
    fn type_name(&self) -> &str {
        "scipy.sparse.linalg.SuperLU"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        (name == "solve").then(|| self.call(m, args))?
    }

    fn call(&self, m: &mut Machine, args: &Args) -> Option<Outcome> {
        Some(Call::new(m, Flavor::Numpy, "solve", None, args).run(|c| {
            let b = c.floats(0, "rhs")?;
            Ok(matrices::solve(c.m, self.0.clone(), b)?.into_value())
        }))
    }
}
