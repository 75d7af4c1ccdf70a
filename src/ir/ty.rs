//! Types, as far as they decide what a program computes.

use super::{ExprId, Sym};

/// The precision of a float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Width {
    /// Held in 64 bits, but takes the width of what it meets: a Python float, an untyped literal.
    #[default]
    Weak,
    F32,
    F64,
}

impl Width {
    /// The width of an operation on both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::F64, _) | (_, Self::F64) => Self::F64,
            (Self::F32, _) | (_, Self::F32) => Self::F32,
            _ => Self::Weak,
        }
    }

    pub fn round(self, value: f64) -> f64 {
        if self == Self::F32 { f64::from(value as f32) } else { value }
    }
}

/// The range of an integer. Like [`Width::Weak`], the default takes the range of what it meets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct IntType {
    /// Zero where the source does not say.
    pub bits: u8,
    pub unsigned: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Unknown,
    Bool,
    Str,
    Int(IntType),
    Float(Width),
    Tuple(Vec<Type>),
    /// `[T; N]`. The length is an expression of the module that spells the type.
    /// A resolved type belongs to no module, and holds the count: see [`Type::array_length`].
    Array(Box<Type>, Option<ExprId>),
    Slice(Box<Type>),
    Ref {
        mutable: bool,
        to: Box<Type>,
    },
    /// A closure or function: `impl Fn(A) -> R`, or a type parameter with that bound.
    Function {
        params: Vec<Type>,
        returns: Box<Type>,
    },
    /// Any other type, by the path that was written: `Vec<T>`, `na::Vector3<f64>`, `Self`, `T`.
    Named {
        path: Vec<Sym>,
        args: Vec<Type>,
    },
    /// A constant as a type argument: the `3` of `SVector<f64, 3>`.
    Const(i64),
}

impl Type {
    /// The resolved type of an array of `length` items.
    pub fn array_of(item: Type, length: Option<usize>) -> Self {
        Self::Array(Box::new(item), length.and_then(|length| u32::try_from(length).ok()).map(ExprId))
    }

    /// The length of a resolved array type.
    pub fn array_length(&self) -> Option<usize> {
        let Self::Array(_, length) = self else { return None };
        length.map(|length| length.0 as usize)
    }
}
