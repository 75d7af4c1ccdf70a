//! PyTorch's tensors, where they mirror NumPy. Gradients are not modelled.

use super::array::Array;
use super::block::{Block, Flavor};
use super::call::{Call, Function, NAMED};
use super::index::shape_value;
use super::kernel::{self, Kernel};
use super::{create, dtype, matrices, native, numpy, random, reduce, shape, ufunc};
use crate::sim::Outcome;
use crate::sim::value::{DType, Value};

/// The functions that NumPy has under the same name and with the same meaning, besides the ufuncs.
const SHARED: [&str; 49] = [
    "zeros",
    "ones",
    "empty",
    "full",
    "zeros_like",
    "ones_like",
    "empty_like",
    "full_like",
    "eye",
    "arange",
    "linspace",
    "meshgrid",
    "sum",
    "prod",
    "mean",
    "std",
    "var",
    "cumsum",
    "amax",
    "amin",
    "argmax",
    "argmin",
    "all",
    "any",
    "dot",
    "matmul",
    "outer",
    "cross",
    "einsum",
    "trace",
    "kron",
    "stack",
    "hstack",
    "vstack",
    "column_stack",
    "concat",
    "reshape",
    "squeeze",
    "roll",
    "flip",
    "diag",
    "diagonal",
    "diff",
    "triu",
    "tril",
    "tile",
    "ravel",
    "trapz",
    "count_nonzero",
];

/// The name that NumPy has for a function.
pub fn translate(name: &str) -> &str {
    match name {
        "sub" => "subtract",
        "mul" => "multiply",
        "div" => "divide",
        "neg" => "negative",
        "clamp" => "clip",
        "cat" => "concat",
        "mm" | "mv" | "bmm" => "matmul",
        _ => name,
    }
}

pub fn find(name: &str) -> Option<Function> {
    Some(match name {
        "tensor" => |c| create::convert(c, true),
        "as_tensor" | "from_numpy" => |c| create::convert(c, false),
        "Tensor" | "FloatTensor" | "DoubleTensor" => |c| match c.value(0, "")? {
            Value::Int(_) => Err(c.unsupported()),
            _ => cast(c, if c.name == "DoubleTensor" { dtype::F64 } else { dtype::F32 }),
        },
        "clone" => |c| Ok(c.block(0, "")?.into_value()),
        "unsqueeze" => shape::find("expand_dims")?,
        "transpose" => shape::find("swapaxes")?,
        "permute" | "t" => shape::find("transpose")?,
        "flatten" => |c| Ok(c.items(0, "")?.flat().into_value()),
        "norm" => reduce::norm,
        "inverse" => matrices::find("inv")?,
        "det" => matrices::find(name)?,
        "max" => |c| extreme(c, kernel::MAX),
        "min" => |c| extreme(c, kernel::MIN),
        "rand" | "randn" => random::find(name)?,
        "rand_like" | "randn_like" => |c| {
            let model = c.array(0, "")?;
            Ok(random::draws(
                c,
                model.shape(),
                if c.name == "rand_like" { random::unit } else { random::gaussian },
            )?
            .into_value())
        },
        "manual_seed" | "device" | "no_grad" | "set_printoptions" => create::inert,
        "is_available" => |_| Ok(Value::Bool(false)),
        _ if SHARED.contains(&name) => numpy(name)?,
        _ => ufunc::find(name)?,
    })
}

pub fn method(name: &str) -> Option<Function> {
    Some(match name {
        "detach" | "cpu" | "cuda" | "contiguous" | "requires_grad_" => |c| {
            c.ignore_rest();
            c.value(0, "").cloned()
        },
        "to" => |c| match c.get(1, "dtype").and_then(|value| dtype::parse(value).ok()) {
            Some(dtype) => cast(c, dtype),
            None => c.value(0, "").cloned(),
        },
        "float" => |c| cast(c, dtype::F32),
        "double" => |c| cast(c, dtype::F64),
        "long" | "int" => |c| cast(c, dtype::I64),
        "numpy" => |c| match c.value(0, "")? {
            scalar if scalar.is_scalar() => Ok(scalar.clone()),
            _ => Ok(c.array(0, "")?.flavored(Flavor::Numpy).into_value()),
        },
        "size" => |c| if c.count() > 1 { create::size(c) } else { Ok(shape_value(c.array(0, "")?.shape())) },
        "numel" => create::size,
        "dim" => numpy("ndim")?,
        "view" => shape::find("reshape")?,
        "repeat" => shape::tile,
        "item" | "tolist" | "__float__" => native::method(name)?,
        "zero_" | "fill_" | "copy_" => |c| {
            let source = random::parameter(c, 1, "", 0.0)?;
            store(c, source)
        },
        _ if name.ends_with('_') && !name.starts_with('_') => {
            find(translate(name.trim_end_matches('_'))).map(|_| in_place)?
        }
        _ => find(name)?,
    })
}

fn cast(c: &mut Call, dtype: DType) -> Outcome {
    let value = c.value(0, "")?;
    if c.is_method() && value.downcast::<Array>().is_some_and(|array| array.dtype == dtype) {
        return Ok(value.clone());
    }
    Ok(c.block(0, "")?.cast(&mut c.m.tape, dtype).into_value())
}

/// Of the whole tensor, or of two. Along an axis it yields a named pair, which is not modelled.
fn extreme(c: &mut Call, kernel: Kernel) -> Outcome {
    match c.get(1, "dim") {
        Some(Value::Int(_)) => Err(c.unsupported()),
        Some(_) => ufunc::apply(c, kernel),
        None => {
            let block = c.items(0, "")?;
            Ok(reduce::Lanes::new(c.m, block, None, false)?.fold(c.m, kernel)?.into_value())
        }
    }
}

fn in_place(c: &mut Call) -> Outcome {
    c.name = translate(c.name.trim_end_matches('_'));
    let result = find(c.name).ok_or_else(|| c.unsupported())?(c)?;
    let result = Block::of(c.m, &result)?;
    store(c, result)
}

fn store(c: &mut Call, source: Block) -> Outcome {
    let target = c.value(0, "")?;
    c.get(NAMED, "non_blocking");
    target.downcast::<Array>().ok_or_else(|| c.unsupported())?.assign(c.m, source)?;
    Ok(target.clone())
}
