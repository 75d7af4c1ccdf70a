//! The scalar operations that every computation is recorded in.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A number written in the source.
    Literal,
    /// A number with no history: a loop index, or a library's zero or pi.
    Constant,
    /// A random draw.
    Random,
    /// The time that one frame takes, or a reading of the clock.
    Clock,
    /// A value made up because the project does not give it. Operand `a` indexes the notes.
    Assumed,
    /// What unmodelled code returned. Operand `a` indexes the notes.
    Opaque,

    /// A change of width.
    Convert,
    /// A conversion to an integer type, which drops the fraction.
    ToInt,
    Neg,
    Abs,
    Sign,
    Sqrt,
    Cbrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Floor,
    Ceil,
    Trunc,
    /// Rounds halves away from zero.
    Round,
    RoundEven,

    Add,
    Sub,
    Mul,
    Div,
    Pow,
    /// The remainder with the sign of the divisor.
    Mod,
    /// The remainder with the sign of the dividend.
    Rem,
    Atan2,
    Hypot,
    Min,
    Max,
    CopySign,

    /// Comparisons yield 1 or 0. They record the branches that a run took.
    Less,
    LessEq,
    Equal,
}

impl Op {
    pub fn is_leaf(self) -> bool {
        (self as u8) <= Self::Opaque as u8
    }

    pub fn is_comparison(self) -> bool {
        (self as u8) >= Self::Less as u8
    }

    /// The result in 64 bits. A unary operation ignores `b`, and a leaf yields `a`.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Neg => -a,
            Self::Sqrt => a.sqrt(),
            Self::Less => f64::from(a < b),
            Self::LessEq => f64::from(a <= b),
            Self::Equal => f64::from(a == b),
            _ => self.apply_rare(a, b),
        }
    }

    fn apply_rare(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Abs => a.abs(),
            Self::Sign if a == 0.0 => 0.0,
            Self::Sign => a.signum(),
            Self::Cbrt => a.cbrt(),
            Self::Exp => a.exp(),
            Self::Ln => a.ln(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Tan => a.tan(),
            Self::Asin => a.asin(),
            Self::Acos => a.acos(),
            Self::Atan => a.atan(),
            Self::Sinh => a.sinh(),
            Self::Cosh => a.cosh(),
            Self::Tanh => a.tanh(),
            Self::Floor => a.floor(),
            Self::Ceil => a.ceil(),
            Self::Trunc | Self::ToInt => a.trunc(),
            Self::Round => a.round(),
            Self::RoundEven => a.round_ties_even(),
            Self::Pow if b == 2.0 => a * a,
            Self::Pow => a.powf(b),
            Self::Mod if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
            Self::Mod | Self::Rem => a % b,
            Self::Atan2 => a.atan2(b),
            Self::Hypot => a.hypot(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::CopySign => a.copysign(b),
            _ => a,
        }
    }
}
