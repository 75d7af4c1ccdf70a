//! The methods of the `ndarray` crate's arrays.

use super::{collected, elements, pattern, shape};
use crate::sim::Outcome;
use crate::sim::library::arrays::block::Block;
use crate::sim::library::arrays::call::{Call, Function};
use crate::sim::library::arrays::index::{self, shape_value};
use crate::sim::library::arrays::kernel::{ADD, MUL};
use crate::sim::library::arrays::layout::{mismatch, wrap_index};
use crate::sim::library::arrays::native::Rows;
use crate::sim::library::arrays::shape::view;
use crate::sim::library::arrays::{native, numpy};
use crate::sim::value::{Args, Value};

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "len" => numpy("size")?,
        "ndim" | "dot" | "sum" | "product" | "abs" | "sqrt" | "exp" | "sin" | "cos" | "floor" | "ceil" => {
            numpy(name)?
        }
        "sum_axis" => numpy("sum")?,
        "mean" | "mean_axis" => |c| {
            let mean = numpy("mean").ok_or_else(|| c.unsupported())?(c)?;
            Ok(c.m.option(Some(mean)))
        },
        "fill" => native::method(name)?,
        "assign" => numpy("copyto")?,
        "to_owned" | "clone" | "into_owned" => |c| Ok(c.array(0, "")?.copied(c.m)?.into_value()),
        "view" | "view_mut" => |c| c.value(0, "").cloned(),
        "is_empty" => |c| Ok(Value::Bool(c.array(0, "")?.layout.size() == 0)),
        "nrows" => |c| side(c, 0),
        "ncols" => |c| side(c, 1),
        "len_of" => |c| c.int(1, "").and_then(|axis| side(c, axis.unwrap_or(0))),
        "shape" | "raw_dim" => {
            |c| Ok(Value::array(c.array(0, "")?.shape().iter().map(|&len| Value::int(len as i64)).collect()))
        }
        "dim" => |c| match c.array(0, "")?.shape() {
            &[len] => Ok(Value::int(len as i64)),
            shape => Ok(shape_value(shape)),
        },
        "t" | "reversed_axes" => |c| view(c, |_, layout| Ok(layout.transposed())),
        "diag" | "diag_mut" => |c| view(c, |_, layout| layout.diagonal(0)),
        "insert_axis" => numpy("expand_dims")?,
        "row" | "row_mut" => |c| pick(c, 0, 1),
        "column" | "column_mut" => |c| pick(c, 1, 1),
        "index_axis" | "index_axis_mut" => |c| c.int(1, "").and_then(|axis| pick(c, axis.unwrap_or(0), 2)),
        "slice" | "slice_mut" | "slice_move" => slice,
        "into_shape" | "into_shape_with_order" | "to_shape" => |c| {
            let (array, shape) = (c.array(0, "")?, shape(c, 1)?);
            if array.layout.size() != shape.iter().product::<usize>() {
                return Err(mismatch(array.shape(), &shape));
            }
            let reshaped = array.reshaped(c.m, &shape)?.into_value();
            Ok(c.m.result(Ok(reshaped)))
        },
        "to_vec" | "into_raw_vec" => |c| listed(c, false),
        "as_slice" => |c| listed(c, false).map(|items| c.m.option(Some(items))),
        "iter" | "into_iter" | "par_iter" => |c| listed(c, false).and_then(|items| c.m.iterate(&items)),
        "iter_mut" | "par_iter_mut" => |c| listed(c, true).and_then(|items| c.m.iterate(&items)),
        "indexed_iter" | "indexed_iter_mut" => |c| {
            let array = c.array(0, "")?;
            let entry = |(at, element)| Value::tuple(vec![pattern(at, array.shape()), element]);
            let entries =
                elements(c.m, &array, c.name.ends_with("_mut"))?.into_iter().enumerate().map(entry).collect();
            c.m.iterate(&Value::list(entries))
        },
        "rows" | "rows_mut" | "outer_iter" | "outer_iter_mut" => |c| parts(c, 0),
        "columns" | "columns_mut" => |c| parts(c, 1),
        "axis_iter" | "axis_iter_mut" => |c| c.int(1, "").and_then(|axis| parts(c, axis.unwrap_or(0))),
        "map" | "mapv" | "mapv_into" => |c| Ok(mapped(c)?.into_value()),
        "mapv_inplace" | "par_mapv_inplace" => |c| {
            let results = mapped(c)?;
            c.array(0, "")?.assign(c.m, results).map(|()| Value::Unit)
        },
        "for_each" | "map_inplace" | "par_map_inplace" => {
            |c| visit(c, c.name != "for_each").map(|_| Value::Unit)
        }
        "fold" => |c| {
            let (array, start, step) = (c.array(0, "")?, c.value(1, "")?.clone(), c.value(2, "")?);
            elements(c.m, &array, false)?
                .into_iter()
                .try_fold(start, |total, element| c.m.call(step, Args::of([total, element])))
        },
        "zip_mut_with" => |c| {
            let (array, other, step) = (c.array(0, "")?, c.array(1, "")?, c.value(2, "")?);
            let others = elements(c.m, &other.view(other.layout.stretched(array.shape())?), false)?;
            let mut pairs = elements(c.m, &array, true)?.into_iter().zip(others);
            pairs
                .try_for_each(|(own, other)| c.m.call(step, Args::of([own, other])).map(drop))
                .map(|()| Value::Unit)
        },
        "scaled_add" => |c| {
            let (array, scale, other) = (c.array(0, "")?, c.block(1, "")?, c.block(2, "")?);
            let scaled = MUL.zip(c.m, &scale, &other)?;
            ADD.update(c.m, &array, &scaled).map(|()| Value::Unit)
        },
        _ => return None,
    })
}

fn side(c: &mut Call, axis: i64) -> Outcome {
    let array = c.array(0, "")?;
    Ok(Value::int(array.shape()[wrap_index(axis, array.shape().len())?] as i64))
}

fn pick(c: &mut Call, axis: i64, index: usize) -> Outcome {
    view(c, |c, layout| {
        let axis = wrap_index(axis, layout.shape.len())?;
        Ok(layout.picked(axis, wrap_index(c.int(index, "")?.unwrap_or(0), layout.shape[axis])?))
    })
}

/// Unlike Python, the crate takes the range first and then walks it backwards.
fn slice(c: &mut Call) -> Outcome {
    let (array, key) = (c.array(0, "")?, c.value(1, "")?);
    for part in c.m.collect(key)? {
        if let Value::Range(range) = part
            && matches!(range.step, Value::Int(step) if step.value < 0)
            && !matches!((&range.start, &range.end), (Value::Unit, Value::Unit))
        {
            return Err(c.unsupported());
        }
    }
    index::get(c.m, &array, key)
}

fn listed(c: &mut Call, mutable: bool) -> Outcome {
    let array = c.array(0, "")?;
    elements(c.m, &array, mutable).map(Value::list)
}

fn parts(c: &mut Call, axis: i64) -> Outcome {
    let array = c.array(0, "")?;
    if array.shape().len() != 2 && !c.name.contains("iter") {
        return Err(c.unsupported());
    }
    let axis = wrap_index(axis, array.shape().len())?;
    c.m.iterate(&Rows::along(array, axis))
}

fn visit(c: &mut Call, mutable: bool) -> Outcome<Vec<Value>> {
    let (array, function) = (c.array(0, "")?, c.value(1, "")?);
    elements(c.m, &array, mutable)?
        .into_iter()
        .map(|element| c.m.call(function, Args::of([element])))
        .collect()
}

fn mapped(c: &mut Call) -> Outcome<Block> {
    let (array, results) = (c.array(0, "")?, visit(c, false)?);
    collected(c.m, results, array.shape())
}
