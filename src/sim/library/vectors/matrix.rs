//! The methods of matrices, and their decompositions.

use super::algebra::{self, Calc, Nums, ONE, ZERO};
use super::call::{Answer, Call};
use super::grid::{Grid, mismatch};
use super::kind::{Family, Form};
use super::native::Cells;
use super::operators::matmul;
use crate::ir::Sym;
use crate::sim::library::linalg;
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

pub fn method(c: &mut Call, a: &Grid) -> Answer {
    let diagonal = || (0..a.rows.min(a.cols)).map(|index| a.entry(index, index)).collect::<Nums>();
    let result = match c.name {
        "transpose" | "transposed" | "adjoint" => a.transposed(),
        "diagonal" => a.vector(diagonal()),
        "trace" => return Ok(Some(Value::Float(algebra::fold(c.tape(), Op::Add, &diagonal())))),
        "determinant" => return Ok(Some(Value::Float(linalg::determinant(c.m, a, a.rows)?))),
        "is_invertible" => return Ok(Some(Value::Bool(linalg::determinant(c.m, a, a.rows)?.value != 0.0))),
        "try_inverse" | "invert" => {
            let inverse = inverse(c.m, a)?;
            return c.give_option(inverse);
        }
        "pseudo_inverse" if a.rows == a.cols => {
            return Ok(inverse(c.m, a)?
                .map(|inverse| inverse.value(c.m))
                .map(|inverse| c.m.result(Ok(inverse))));
        }
        "inverse" | "inversed" => match inverse(c.m, a)? {
            Some(inverse) => inverse,
            None => a.like(algebra::each(c.tape(), Op::Div, a, ZERO)),
        },
        "tr_mul" => {
            let right = c.vector(0, a.kind, a.rows)?;
            matmul(c.m, &a.transposed(), &right)?
        }
        "cross_matrix" => {
            let calc = Calc::new(c.tape());
            let [x, y, z, zero] = calc.terms(super::quaternion::imaginary(a));
            let rows = algebra::nums([zero, -z, y, z, zero, -x, -y, x, zero]);
            Grid::from_rows(a.kind.with(Form::Matrix), 3, 3, &rows)
        }
        "lower_triangle" => triangle(a, true),
        "upper_triangle" => triangle(a, false),
        "solve_lower_triangular" | "solve_upper_triangular" => {
            let solution = solve(c, &triangle(a, c.name.contains("lower")))?;
            return c.give_option(solution);
        }
        "row_sum" | "column_sum" => {
            let by_rows = c.name == "column_sum";
            let lines = if by_rows { a.clone() } else { a.transposed() };
            let sum = |line| algebra::fold(&mut c.m.tape, Op::Add, line);
            let sums = a.vector(lines.chunks(lines.cols.max(1)).map(sum).collect::<Nums>());
            if by_rows { sums } else { sums.transposed() }
        }
        "to_homogeneous" if a.form() == Form::Translation => {
            translation(&Grid::identity(a.kind, a.len(), a.len()), a)
        }
        "to_homogeneous" => a.squared(a.rows + 1),
        "transform_point" if a.form() == Form::Translation => {
            let point = c.peer(0, a)?;
            super::operators::product(c.m, a, &point)?
        }
        name if name.starts_with("transform_") && a.cols > 1 => transform(c, a)?,
        "lu" | "full_piv_lu" | "qr" | "col_piv_qr" | "svd" | "cholesky" if a.rows == a.cols => {
            return decompose(c, a).map(Some);
        }
        _ => return Ok(None),
    };
    c.give(result)
}

/// The homogeneous matrix that applies `linear` and then moves by `offset`.
pub fn translation(linear: &Grid, offset: &[Num]) -> Grid {
    let mut matrix = linear.squared(offset.len() + 1);
    for (row, &entry) in offset.iter().enumerate() {
        matrix.put(row, offset.len(), entry);
    }
    matrix
}

fn transform(c: &mut Call, a: &Grid) -> Outcome<Grid> {
    let v = c.vector(0, a.kind, a.rows.saturating_sub(1))?;
    if v.len() == a.cols {
        return matmul(c.m, a, &v);
    }
    let is_point = c.name.starts_with("transform_point");
    let extended: Nums = v.iter().copied().chain([if is_point { ONE } else { ZERO }]).collect();
    let moved = matmul(c.m, a, &v.vector(extended))?;
    let is_projective = is_point && a.family() != Family::Glam;
    Ok(v.like(if is_projective {
        algebra::each(c.tape(), Op::Div, &moved, moved.at(v.len()))
    } else {
        moved.data
    }))
}

fn triangle(a: &Grid, lower: bool) -> Grid {
    let entry = |row, col| if row == col || (row > col) == lower { a.entry(row, col) } else { ZERO };
    Grid::from_fn(a.kind, a.rows, a.cols, entry)
}

fn inverse(m: &mut Machine, a: &Grid) -> Answer<Grid> {
    let data = if a.rigid {
        linalg::solve(m, a, a.rows, &Grid::identity(a.kind, a.rows, a.rows), a.rows)?
    } else {
        linalg::invert(m, a, a.rows)?
    };
    Ok(data.map(|data| Grid { rigid: a.rigid, ..a.like(data) }))
}

/// Solves for the first argument.
fn solve(c: &mut Call, a: &Grid) -> Answer<Grid> {
    let b = c.vector(0, a.kind, a.rows)?;
    if b.rows != a.rows {
        return Err(mismatch());
    }
    Ok(linalg::solve(c.m, a, a.rows, &b, b.cols)?.map(|x| b.like(x)))
}

/// A decomposition. It keeps its matrix, as solving with that gives the same numbers.
#[derive(Clone)]
struct Factored {
    matrix: Grid,
    method: Sym,
}

fn decompose(c: &mut Call, a: &Grid) -> Outcome {
    if c.name != "cholesky" {
        return Ok(Value::native(Factored { matrix: a.clone(), method: c.name.into() }));
    }
    c.m.charge(a.len().saturating_mul(a.rows) / 256)?;
    // Only the lower triangle is read.
    let matrix = Grid::from_fn(a.kind, a.rows, a.cols, |row, col| a.entry(row.max(col), row.min(col)));
    let is_definite = linalg::plain(&matrix, a.rows).cholesky().is_some();
    Ok(c.m.option(is_definite.then(|| Value::native(Factored { matrix, method: c.name.into() }))))
}

fn cholesky_factor(m: &mut Machine, a: &Grid) -> Outcome<Grid> {
    m.charge(a.len().saturating_mul(a.rows) / 3)?;
    let mut lower = a.like(Nums::new());
    for row in 0..a.rows {
        for col in 0..=row {
            let known =
                algebra::dot(&mut m.tape, &lower[row * a.cols..][..col], &lower[col * a.cols..][..col]);
            let rest = m.tape.sub(a.entry(row, col), known);
            let entry = if row == col {
                m.tape.unary(Op::Sqrt, rest)
            } else {
                m.tape.div(rest, lower.entry(col, col))
            };
            lower.put(row, col, entry);
        }
    }
    Ok(lower)
}

impl Factored {
    fn answer(&self, c: &mut Call) -> Answer {
        let a = &self.matrix;
        match (c.name, self.method.as_str()) {
            ("solve", "cholesky") => Ok(solve(c, a)?.map(|x| x.value(c.m))),
            ("solve", "svd") => Ok(solve(c, a)?.map(|x| x.value(c.m)).map(|x| c.m.result(Ok(x)))),
            ("solve", _) => {
                let solution = solve(c, a)?;
                c.give_option(solution)
            }
            ("solve_mut", _) => {
                let (solution, target) = (solve(c, a)?, c.m.deref(c.arg(0)?)?);
                if let Some((x, target)) = solution.as_ref().zip(target.downcast::<Cells>()) {
                    target.write(c.m, x);
                }
                Ok(Some(Value::Bool(solution.is_some())))
            }
            ("l" | "unpack", "cholesky") => {
                let lower = cholesky_factor(c.m, a)?;
                c.give(lower)
            }
            ("inverse" | "try_inverse" | "determinant" | "is_invertible", _) => method(c, a),
            _ => Ok(None),
        }
    }
}

impl Native for Factored {
    fn type_name(&self) -> &str {
        "matrix decomposition"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(&mut Call { m, name: name.as_str(), args }).transpose()
    }
}
