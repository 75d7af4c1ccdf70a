//! Untraced numbers, small enough to pass in registers.

use crate::ir::{BinaryOp, IntType, Type, Width};
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Int, Value};

/// Integers below this are exact as floats, and so are their sums.
const EXACT: f64 = (1u64 << 52) as f64;
const USIZE: IntType = IntType { bits: 64, unsigned: true };

/// The kinds of number, in the order in which one takes over from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Int,
    Usize,
    Weak,
    F32,
    F64,
    Other,
}

/// A number, or [`OTHER`] for what the evaluator has to work out.
#[derive(Clone, Copy)]
pub struct Quick(pub f64, pub Kind);

pub const OTHER: Quick = Quick(0.0, Kind::Other);

impl Quick {
    #[inline(always)]
    pub fn float(value: f64, width: Width) -> Self {
        Self(
            value,
            match width {
                Width::Weak => Kind::Weak,
                Width::F32 => Kind::F32,
                Width::F64 => Kind::F64,
            },
        )
    }

    #[inline(always)]
    fn whole(value: f64, kind: Kind) -> Self {
        // Adding zero turns the -0.0 of `0 * -1` into 0.
        if value.abs() < EXACT && (kind == Kind::Int || value >= 0.0) {
            Self(value + 0.0, kind)
        } else {
            OTHER
        }
    }

    #[inline(always)]
    pub fn int(value: i64, ty: IntType) -> Self {
        match ty {
            IntType { bits: 0, .. } => Self::whole(value as f64, Kind::Int),
            USIZE => Self::whole(value as f64, Kind::Usize),
            _ => OTHER,
        }
    }

    #[inline(always)]
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Float(number) => Self::float(number.value, number.width),
            Value::Int(int) => Self::int(int.value, int.ty),
            _ => OTHER,
        }
    }

    #[inline(always)]
    pub fn value(self) -> Option<Value> {
        let float = |width| Value::Float(Num { value: self.0, node: 0, width });
        let int = |ty| Value::Int(Int { value: self.0 as i64, node: 0, ty });
        Some(match self.1 {
            Kind::Weak => float(Width::Weak),
            Kind::F32 => float(Width::F32),
            Kind::F64 => float(Width::F64),
            Kind::Int => int(IntType::default()),
            Kind::Usize => int(USIZE),
            Kind::Other => return None,
        })
    }

    #[inline(always)]
    pub fn binary(self, op: BinaryOp, other: Self) -> Self {
        let (a, b, kind) = (self.0, other.0, self.1.max(other.1));
        match kind {
            Kind::Weak | Kind::F64 => match apply(op, a, b) {
                Some(value) => Self(value, kind),
                None => OTHER,
            },
            Kind::F32 => {
                let round = |value| Width::F32.round(value);
                apply(op, round(a), round(b)).map_or(OTHER, |value| Self(round(value), kind))
            }
            Kind::Int | Kind::Usize => match op {
                BinaryOp::Add => Self::whole(a + b, kind),
                BinaryOp::Sub => Self::whole(a - b, kind),
                BinaryOp::Mul => Self::whole(a * b, kind),
                BinaryOp::Mod | BinaryOp::Rem if a >= 0.0 && b > 0.0 => {
                    Self((a as i64 % b as i64) as f64, kind)
                }
                _ => OTHER,
            },
            Kind::Other => OTHER,
        }
    }

    #[inline(always)]
    pub fn position(self) -> Option<usize> {
        (self.1 <= Kind::Usize && self.0 >= 0.0).then_some(self.0 as i64 as usize)
    }

    /// Overwrites a value. Where a place keeps its type, the number has to be of that type.
    #[inline(always)]
    pub fn store(self, held: &mut Value, keeps_type: bool) -> Option<()> {
        match held {
            Value::Float(old) if Self::float(0.0, old.width).1 == self.1 => old.value = self.0,
            _ if keeps_type && matches!(self.1, Kind::Weak | Kind::Int) => return None,
            _ => *held = self.value()?,
        }
        Some(())
    }

    /// The number, if it already is of this type.
    pub fn expect(self, ty: &Type) -> Self {
        match (ty, self.1) {
            (Type::Float(width), Kind::Weak) => Self::float(width.round(self.0), *width),
            (Type::Int(USIZE), Kind::Int) => Self::whole(self.0, Kind::Usize),
            (Type::Float(_), Kind::F32 | Kind::F64) | (Type::Int(_), Kind::Usize) => self,
            _ => OTHER,
        }
    }
}

#[inline(always)]
fn apply(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Sub => Some(a - b),
        BinaryOp::Mul => Some(a * b),
        BinaryOp::Div | BinaryOp::TrueDiv if b != 0.0 => Some(a / b),
        BinaryOp::Pow => Some(Op::Pow.apply(a, b)).filter(|power| power.is_finite()),
        _ => None,
    }
}
