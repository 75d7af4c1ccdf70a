//! Expressions. A statement is an expression whose value is dropped.

use super::{ClassId, FunctionId, IntType, Sym, Type, Width};
use crate::source::Span;

/// An index into [`Module::exprs`](super::Module::exprs).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Syntax that the IR cannot express, by name.
    Unknown(Sym),
    /// `None` in Python, `()` in Rust.
    Unit,
    Bool(bool),
    Int(i64, IntType),
    Float(f64, Width),
    Str(Box<str>),
    /// Text with values in it: an f-string or `format!`.
    Format(Vec<ExprId>),

    /// A variable of the function `depth` closures further out.
    Local {
        name: Sym,
        depth: u16,
        slot: u32,
    },
    /// A name of the module, else one that it imports with a star, else a builtin.
    Global(Sym),
    /// `a::b::<T>::c`, or `<T>::c` where `on` is given.
    Path {
        on: Option<Box<Type>>,
        segments: Vec<Sym>,
        generics: Vec<Type>,
    },
    /// A field or attribute. Tuple fields are named `0`, `1` and so on.
    Attr(ExprId, Sym),
    Index(ExprId, ExprId),
    /// `a:b:c` in a subscript, or `a..b`.
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        step: Option<ExprId>,
        inclusive: bool,
    },

    Sequence(SequenceKind, Vec<ExprId>),
    /// `[value; count]` and `vec![value; count]`: independent copies.
    Repeat {
        kind: SequenceKind,
        value: ExprId,
        count: ExprId,
    },
    /// An entry without a key is `**other`.
    Dict(Vec<(Option<ExprId>, ExprId)>),
    /// `Path { field: value, ..base }`.
    Record {
        path: ExprId,
        fields: Vec<(Sym, ExprId)>,
        base: Option<ExprId>,
    },
    /// `*items` in a sequence or call.
    Spread(ExprId),
    /// `body` is `For` and `If` nodes around one `Emit`.
    Comprehension {
        kind: ComprehensionKind,
        body: ExprId,
    },
    /// Adds an item to the nearest comprehension. A dict's item is a pair.
    Emit(ExprId),

    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// A chain, as in `a < b <= c`.
    Compare(ExprId, Vec<(CompareOp, ExprId)>),
    /// Short-circuits, and yields the operand that decided.
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    /// `value as T`.
    Cast(ExprId, Box<Type>),
    /// The type that inference expects here. It settles weak numbers, and tells a call such as
    /// `collect` or `Default::default` what to build.
    Expect(ExprId, Box<Type>),
    /// Reads a place by value: structs, tuples, arrays and fixed vectors are duplicated, while
    /// references and heap containers, which can only move, are not.
    Copy(ExprId),
    /// `&mut place`. A shared borrow is the place itself, with no `Copy` around it.
    Borrow(ExprId),
    Deref(ExprId),
    /// `value?`.
    Try(ExprId),

    Call {
        callee: ExprId,
        args: Vec<Arg>,
    },
    Method {
        receiver: ExprId,
        name: Sym,
        generics: Vec<Type>,
        args: Vec<Arg>,
    },
    /// A closure, lambda or `def`, capturing the current frame.
    Function(FunctionId),
    /// Runs a `class` statement and yields the class.
    Class(ClassId),
    /// Loads a module and yields it. `level` counts leading dots.
    Import {
        level: u8,
        path: Vec<Sym>,
    },
    /// Makes the names of a module visible in this one.
    ImportAll(ExprId),

    /// Binds or stores, and yields the value. `let` is an assignment too.
    Assign {
        target: Pattern,
        value: ExprId,
    },
    /// `target op= value`. It changes a mutable value in place and rebinds any other.
    Update {
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
    },
    Delete(ExprId),
    /// Whether the value fits the pattern, binding it if so: `if let`, `let else`, `matches!`.
    Matches {
        value: ExprId,
        pattern: Pattern,
    },

    /// Yields its last expression.
    Block(Vec<ExprId>),
    Labelled(Sym, ExprId),
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    Match {
        value: ExprId,
        arms: Vec<Arm>,
    },
    /// `otherwise` is Python's `else`.
    For {
        label: Option<Sym>,
        target: Pattern,
        items: ExprId,
        body: ExprId,
        otherwise: Option<ExprId>,
    },
    /// Without a condition, `loop` or `while True`.
    While {
        label: Option<Sym>,
        condition: Option<ExprId>,
        body: ExprId,
        otherwise: Option<ExprId>,
    },
    Break(Option<Sym>, Option<ExprId>),
    Continue(Option<Sym>),
    Return(Option<ExprId>),
    Yield(ExprId),
    Assert(ExprId),
    /// `raise` or `panic!`.
    Raise(Option<ExprId>),
    Catch {
        body: ExprId,
        handlers: Vec<Handler>,
        otherwise: Option<ExprId>,
        finally: Option<ExprId>,
    },
    With {
        manager: ExprId,
        target: Pattern,
        body: ExprId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceKind {
    Tuple,
    /// A Python list or a `Vec`.
    List,
    /// A Rust array, which is copied by value.
    Array,
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComprehensionKind {
    List,
    Set,
    Dict,
    Generator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Plus,
    /// Logical negation of any value's truth.
    Not,
    /// Python's `~` and Rust's `!`: flips the bits of an integer, or a boolean.
    Invert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Python's `/`: integers give a float.
    TrueDiv,
    /// Rust's `/`: integers truncate.
    Div,
    FloorDiv,
    /// Python's `%`: takes the sign of the divisor.
    Mod,
    /// Rust's `%`: takes the sign of the dividend.
    Rem,
    Pow,
    MatMul,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Is,
    IsNot,
    In,
    NotIn,
}

#[derive(Clone, Debug)]
pub enum Arg {
    /// May be a [`ExprKind::Spread`].
    Positional(ExprId),
    Named(Sym, ExprId),
    /// `**options`.
    NamedSpread(ExprId),
}

impl Arg {
    pub fn value(&self) -> ExprId {
        let (Self::Positional(value) | Self::Named(_, value) | Self::NamedSpread(value)) = self;
        *value
    }
}

/// The left of an assignment, a parameter or a `match` arm.
///
/// Matching through a mutable reference binds references to the parts, as in Rust.
#[derive(Clone, Debug)]
pub enum Pattern {
    Ignore,
    /// Stores into a `Local`, `Global`, `Attr`, `Index` or `Deref`.
    Place(ExprId),
    /// `ref mut name`.
    ByRef(ExprId),
    /// Every pattern takes the same value: `a = b = 0`, `name @ pattern`.
    All(Vec<Pattern>),
    Any(Vec<Pattern>),
    Sequence(Vec<Pattern>),
    /// `*rest` or `..` in a sequence.
    Rest(Box<Pattern>),
    /// A struct, tuple struct or variant, `Some(x)` included. Positional fields are `0`, `1`...
    Record {
        path: ExprId,
        fields: Vec<(Sym, Pattern)>,
    },
    /// `&pattern`.
    Deref(Box<Pattern>),
    /// Fits what equals a literal, constant or unit variant, or lies in a `Range`.
    Value(ExprId),
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

#[derive(Clone, Debug)]
pub struct Handler {
    /// The exception classes caught; all of them if absent.
    pub catches: Option<ExprId>,
    pub target: Pattern,
    pub body: ExprId,
}
