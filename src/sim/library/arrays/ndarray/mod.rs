//! The `ndarray` crate: its constructors here, its methods and `Zip` beside them.

pub mod methods;
mod zip;

use super::array::Array;
use super::block::{Block, Flavor};
use super::call::{Call, Function, shape_of};
use super::index::key_of;
use super::layout::{Dims, checked_size, mismatch};
use super::{create, dtype, join};
use crate::ir::Type;
use crate::sim::library::Fill;
use crate::sim::tape::Num;
use crate::sim::value::{Args, DType, Value};
use crate::sim::{Machine, Outcome};

/// `owner` is the segment of the path before `name`.
pub fn find(owner: &str, name: &str) -> Option<Function> {
    Some(match name {
        "from" | "indexed" if owner == "Zip" => zip::start,
        "Axis" | "Ix1" | "Dim" | "IxDyn" => |c| c.value(0, "").cloned(),
        "Ix2" | "Ix3" => |c| Ok(Value::tuple(c.rest(0).into_iter().cloned().collect())),
        "arr1" | "arr2" | "arr3" | "aview1" => from_items,
        "stack" | "concatenate" => |c| {
            let (axis, blocks) = (c.int(0, "")?.unwrap_or(0), c.blocks(1, "")?);
            let whole = if c.name == "stack" {
                join::stack(c.m, blocks, axis)
            } else {
                join::concatenate(c.m, &blocks, axis)
            }?;
            Ok(c.m.result(Ok(whole.into_value())))
        },
        _ if !owner.starts_with("Array") && !owner.starts_with("ArcArray") => return None,
        "from" | "from_vec" | "from_iter" => from_items,
        "zeros" | "default" => |c| uniform(c, Block::float(Num::constant(0.0))),
        "ones" => |c| uniform(c, Block::float(Num::constant(1.0))),
        "from_elem" => |c| {
            let fill = c.block(1, "")?;
            uniform(c, fill)
        },
        "from_shape_fn" => from_function,
        "from_shape_vec" => |c| {
            let (shape, items) = (shape(c, 0)?, c.value(1, "")?);
            let block = Block::loose(c.m, items, 0)?;
            if block.shape[..] != [shape.iter().product::<usize>()] {
                return Err(mismatch(&block.shape, &shape));
            }
            let array = finish(c, block.shaped(&shape))?;
            Ok(c.m.result(Ok(array)))
        },
        "eye" => |c| {
            let n = c.required_length(0, "")?;
            let block = create::identity(c.m, n, n, 0, Flavor::Rust.float())?;
            finish(c, block)
        },
        "linspace" => |c| {
            let (start, stop) = (c.num(0, "")?.unwrap_or_default(), c.num(1, "")?.unwrap_or_default());
            let len = c.required_length(2, "")?;
            let block = create::spaced(c.m, start, stop, len, true)?.0.read(c.m)?;
            let block = block.cast(&mut c.m.tape, DType::Float(start.width.join(stop.width)));
            finish(c, block)
        },
        "range" => |c| {
            let (float, bounds) = (c.block(2, "")?.dtype, [0, 1, 2].map(|index| c.get(index, "")));
            let block = create::stepped(c.m, bounds, None, float)?.read(c.m)?;
            finish(c, block)
        },
        _ => return None,
    })
}

pub fn exports(name: &str) -> bool {
    let is_type = name.starts_with("Array") || matches!(name, "Zip");
    is_type || find("", name).is_some()
}

fn scalar_type(ty: &Type) -> Option<DType> {
    match *ty {
        Type::Float(width) => Some(DType::Float(width)),
        Type::Int(int) => Some(dtype::strong(DType::Int(int))),
        Type::Bool => Some(DType::Bool),
        _ => None,
    }
}

/// The number of axes and the element type of a type such as `Array2<f32>`.
pub fn described(ty: &Type) -> Option<(usize, DType)> {
    let Type::Named { path, args } = ty else { return None };
    let name = path.last().filter(|name| path[0] == "ndarray" && name.starts_with("Array"))?;
    let spelled = match args.get(1) {
        Some(Type::Named { path, .. }) => path.last()?,
        _ => name,
    };
    let axes = spelled.chars().last()?.to_digit(7).unwrap_or(1);
    Some((axes as usize, scalar_type(args.first()?)?))
}

/// An empty array for `Default`, and a short one of made-up numbers for a harness.
pub fn build(m: &mut Machine, ty: &Type, fill: Fill) -> Option<Outcome> {
    const SIDE: usize = 16;
    let (axes, dtype) = described(ty)?;
    let (side, name) =
        if let Fill::Assumed(name) = fill { (if axes > 2 { 6 } else { SIDE }, name) } else { (0, "") };
    let made_up = |at: usize| 0.5 + (at as f64 * 0.618).fract();
    let block =
        Block::build(m, &Dims::from_elem(side, axes), dtype::F64, |tape, at| tape.assumed(made_up(at), name));
    Some(block.map(|block| block.cast(&mut m.tape, dtype).flavored(Flavor::Rust).into_value()))
}

fn element_type(args: &Args) -> Option<DType> {
    args.generics.first().and_then(scalar_type).or_else(|| Some(described(args.expected.as_deref()?)?.1))
}

fn finish(c: &mut Call, block: Block) -> Outcome {
    let dtype = element_type(c.args).unwrap_or(block.dtype);
    let block = block.cast(&mut c.m.tape, dtype);
    c.fresh(block)
}

fn shape(c: &mut Call, index: usize) -> Outcome<Dims> {
    let lengths = c.ints(index, "")?.unwrap_or_default();
    shape_of(c.m, &lengths)
}

fn from_items(c: &mut Call) -> Outcome {
    let items = c.value(0, "")?;
    let block = Block::loose(c.m, items, 0)?;
    finish(c, block)
}

fn uniform(c: &mut Call, fill: Block) -> Outcome {
    if !fill.shape.is_empty() {
        return Err(c.unsupported());
    }
    let (shape, dtype) = (shape(c, 0)?, element_type(c.args).unwrap_or(Flavor::Rust.settle(fill.dtype)));
    Ok(create::filled(c.m, &shape, dtype, fill)?.flavored(Flavor::Rust).into_value())
}

/// An index as the crate spells it: a number for one axis, else a tuple.
fn pattern(at: usize, shape: &[usize]) -> Value {
    if shape.len() == 1 { Value::int(at as i64) } else { key_of(at, shape) }
}

/// The results of a closure, which must be numbers, as an array.
fn collected(m: &mut Machine, results: Vec<Value>, shape: &[usize]) -> Outcome<Block> {
    match Block::loose(m, &Value::list(results), 0)? {
        block if block.shape.len() == 1 => Ok(block.shaped(shape).flavored(Flavor::Rust)),
        _ => Err(crate::sim::Stop::unsupported("an array of what is not a number")),
    }
}

fn from_function(c: &mut Call) -> Outcome {
    let (shape, function) = (shape(c, 0)?, c.value(1, "")?);
    let size = checked_size(c.m, &shape)?;
    c.m.charge(size)?;
    let results =
        (0..size).map(|at| c.m.call(function, Args::of([pattern(at, &shape)]))).collect::<Outcome<_>>()?;
    let block = collected(c.m, results, &shape)?;
    finish(c, block)
}

/// Each element in row-major order: as a value, or as a reference that can change it.
pub fn elements(m: &mut Machine, array: &Array, mutable: bool) -> Outcome<Vec<Value>> {
    m.charge(array.layout.size())?;
    if !mutable {
        return Ok(array
            .read(m)?
            .data
            .into_iter()
            .map(|number| dtype::scalar(number, array.dtype))
            .collect());
    }
    let whole = array.clone().into_value();
    let place =
        |at| Value::Ref(crate::sim::value::Place::Index(whole.clone(), pattern(at, array.shape())).into());
    Ok((0..array.layout.size()).map(place).collect())
}
