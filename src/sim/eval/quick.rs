//! A short cut for plain arithmetic while nothing is traced.
//!
//! It only reads, and gives up on anything unusual, so the evaluator can always start over.

use super::Context;
use crate::ir::{Arg, BinaryOp, ExprId, ExprKind, IntType, Sym, Type, UnaryOp, Width};
use crate::sim::Machine;
use crate::sim::tape::{Num, Op};
use crate::sim::value::{Int, Place, Value};

/// What an expression or statement costs when it takes the short cut.
pub(super) const QUICK_WORK: u64 = 2;
/// Integers below this are exact as floats, and so are their sums.
const EXACT: f64 = (1u64 << 52) as f64;
const USIZE: IntType = IntType { bits: 64, unsigned: true };

/// The kinds of number, in the order in which one takes over from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Int,
    Usize,
    Weak,
    F32,
    F64,
    Other,
}

/// A number that is small enough to pass in registers.
#[derive(Clone, Copy)]
pub(super) struct Quick(f64, Kind);

const OTHER: Quick = Quick(0.0, Kind::Other);

impl Quick {
    #[inline(always)]
    fn float(value: f64, width: Width) -> Self {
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
    fn int(value: i64, ty: IntType) -> Self {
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
    fn binary(self, op: BinaryOp, other: Self) -> Self {
        let (a, b, kind) = (self.0, other.0, self.1.max(other.1));
        match kind {
            Kind::Weak | Kind::F64 => apply(op, a, b).map_or(OTHER, |value| Self(value, kind)),
            Kind::F32 => {
                let round = |value| Width::F32.round(value);
                apply(op, round(a), round(b)).map_or(OTHER, |value| Self(round(value), kind))
            }
            Kind::Int | Kind::Usize => match op {
                BinaryOp::Add => Self::whole(a + b, kind),
                BinaryOp::Sub => Self::whole(a - b, kind),
                BinaryOp::Mul => Self::whole(a * b, kind),
                _ => OTHER,
            },
            Kind::Other => OTHER,
        }
    }

    #[inline(always)]
    fn position(self) -> Option<usize> {
        (self.1 <= Kind::Usize && self.0 >= 0.0).then_some(self.0 as i64 as usize)
    }

    /// The number, if it already is of this type.
    fn expect(self, ty: &Type) -> Self {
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

/// Reads the variables of one call, which stay borrowed for a whole expression.
struct Reader<'a, 'p> {
    machine: &'a Machine<'p>,
    cx: &'a Context<'p>,
    slots: &'a [Value],
}

impl Reader<'_, '_> {
    #[inline(always)]
    fn number(&self, id: ExprId) -> Quick {
        match self.cx.code.kind(id) {
            ExprKind::Local { depth: 0, slot, .. } => self.slots.get(*slot as usize).map_or(OTHER, Quick::of),
            ExprKind::Binary(op, left, right) => self.binary(*op, *left, *right),
            kind => self.leaf(id, kind),
        }
    }

    fn binary(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Quick {
        match self.number(left) {
            Quick(_, Kind::Other) => OTHER,
            left => left.binary(op, self.number(right)),
        }
    }

    fn leaf(&self, id: ExprId, kind: &ExprKind) -> Quick {
        match kind {
            ExprKind::Float(value, width) => Quick::float(width.round(*value), *width),
            ExprKind::Int(value, ty) => Quick::int(*value, *ty),
            ExprKind::Index(base, key) => match self.number(*key).position() {
                Some(index) => self.inside(*base, |base| item(base, index, Quick::of)).unwrap_or(OTHER),
                None => OTHER,
            },
            ExprKind::Attr(base, name) => {
                self.inside(*base, |base| field(base, *name, Quick::of)).unwrap_or(OTHER)
            }
            ExprKind::Copy(inner) | ExprKind::Deref(inner) => self.number(*inner),
            ExprKind::Expect(inner, ty) => self.number(*inner).expect(ty),
            ExprKind::Unary(UnaryOp::Neg, inner) => {
                self.number(*inner).binary(BinaryOp::Mul, Quick(-1.0, Kind::Int))
            }
            ExprKind::Call { callee, args } => self.call(*callee, None, args),
            ExprKind::Method { receiver, name, args, .. } => self.call(*receiver, Some(*name), args),
            _ => self.held(id).as_ref().map_or(OTHER, Quick::of),
        }
    }

    #[inline(always)]
    fn inside<T>(&self, id: ExprId, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        if let ExprKind::Local { depth: 0, slot, .. } = self.cx.code.kind(id)
            && let Some(value @ (Value::List(_) | Value::Object(_))) = self.slots.get(*slot as usize)
        {
            return read(value);
        }
        read(&self.held(id)?)
    }

    /// What a variable, or a part of one, holds.
    fn held(&self, id: ExprId) -> Option<Value> {
        let value = match self.cx.code.kind(id) {
            ExprKind::Local { depth, slot, .. } => self.cx.frame_at(*depth).get(*slot),
            ExprKind::Global(_) if self.machine.typed => self.machine.remembered_path(self.cx, id)?,
            ExprKind::Global(name) => self.machine.own_global(self.cx.module, *name)?,
            ExprKind::Index(base, key) => {
                let index = self.number(*key).position()?;
                self.inside(*base, |base| item(base, index, Value::clone))?
            }
            ExprKind::Attr(base, name) => self.inside(*base, |base| field(base, *name, Value::clone))?,
            _ => return None,
        };
        let Value::Ref(place) = &value else { return Some(value) };
        match &**place {
            Place::Slot(frame, slot) => Some(frame.get(*slot)),
            Place::Index(base, key) => item(base, Quick::of(key).position()?, Value::clone),
            Place::Attr(base, name) => field(base, *name, Value::clone),
            _ => None,
        }
    }

    /// `math.sqrt(x)`, an imported `sqrt(x)`, or Rust's `x.sqrt()`, and their like.
    fn call(&self, callee: ExprId, method: Option<Sym>, args: &[Arg]) -> Quick {
        let (name, operand) = match (method, args) {
            (Some(name), []) if self.machine.typed && !self.machine.impls.has(name) => {
                (name.as_str(), callee)
            }
            (_, [Arg::Positional(only)]) if !self.machine.typed => {
                match (self.held(callee).as_ref().and_then(Value::library_path), method) {
                    (Some("math"), Some(name)) => (name.as_str(), *only),
                    (Some(path), None) if let Some(name) = path.strip_prefix("math.") => (name, *only),
                    _ => return OTHER,
                }
            }
            _ => return OTHER,
        };
        let op = match name {
            "sqrt" => Op::Sqrt,
            "sin" => Op::Sin,
            "cos" => Op::Cos,
            "exp" => Op::Exp,
            _ => return OTHER,
        };
        let Quick(value, kind) = self.number(operand);
        let result = op.apply(value, value);
        match kind {
            _ if !result.is_finite() => OTHER,
            Kind::F32 if self.machine.typed => Quick(Width::F32.round(result), kind),
            Kind::F64 if self.machine.typed => Quick(result, kind),
            Kind::Weak => Quick(result, kind),
            _ => OTHER,
        }
    }
}

#[inline(always)]
fn item<T>(base: &Value, index: usize, read: impl FnOnce(&Value) -> T) -> Option<T> {
    let Value::List(list) = base else { return None };
    list.owned()?.borrow().get(index).map(read)
}

#[inline(always)]
fn field<T>(base: &Value, name: Sym, read: impl FnOnce(&Value) -> T) -> Option<T> {
    let Value::Object(object) = base else { return None };
    object.fields.borrow().iter().find(|(key, _)| *key == name).map(|(_, value)| read(value))
}

/// Updates a float in place, where that keeps its width.
#[inline(always)]
fn update(held: Option<&mut Value>, op: BinaryOp, operand: Quick) -> Option<()> {
    let Value::Float(number) = held? else { return None };
    let before = Quick::float(number.value, number.width);
    let after = before.binary(op, operand);
    (after.1 == before.1).then(|| number.value = after.0)
}

impl<'p> Machine<'p> {
    /// The value of an expression, if it is plain arithmetic.
    #[inline(always)]
    pub(super) fn quickly(&self, cx: &Context<'p>, id: ExprId) -> Quick {
        Reader { machine: self, cx, slots: &cx.frame.slots.borrow() }.number(id)
    }

    /// What a variable, item or field holds, if that shows without running any code.
    pub(super) fn peek(&self, cx: &Context<'p>, id: ExprId) -> Option<Value> {
        Reader { machine: self, cx, slots: &cx.frame.slots.borrow() }.held(id)
    }

    /// Runs a statement, if it only stores plain arithmetic into a variable, item or field.
    #[inline(always)]
    pub(super) fn run_quickly(&self, cx: &Context<'p>, id: ExprId) -> Option<()> {
        match cx.code.kind(id) {
            ExprKind::Assign { target: crate::ir::Pattern::Place(target), value } => {
                let ExprKind::Local { depth: 0, slot, .. } = cx.code.kind(*target) else { return None };
                let number = self.quickly(cx, *value);
                // A weak number may have to take the type of its place.
                if self.typed && matches!(number.1, Kind::Weak | Kind::Int) {
                    return None;
                }
                cx.frame.set(*slot, number.value()?);
                Some(())
            }
            ExprKind::Update { op, target, value } => self.update_quickly(cx, *op, *target, *value),
            _ => None,
        }
    }

    fn update_quickly(&self, cx: &Context<'p>, op: BinaryOp, target: ExprId, value: ExprId) -> Option<()> {
        let slots = cx.frame.slots.borrow();
        let reader = Reader { machine: self, cx, slots: &slots };
        let operand = reader.number(value);
        match cx.code.kind(target) {
            ExprKind::Local { depth: 0, slot, .. } => {
                drop(slots);
                update(cx.frame.slots.borrow_mut().get_mut(*slot as usize), op, operand)
            }
            ExprKind::Index(base, key) => {
                let index = reader.number(*key).position()?;
                reader.inside(*base, |base| {
                    let Value::List(list) = base else { return None };
                    update(list.owned()?.borrow_mut().get_mut(index), op, operand)
                })
            }
            ExprKind::Attr(base, name) => reader.inside(*base, |base| {
                let Value::Object(object) = base else { return None };
                let mut fields = object.fields.borrow_mut();
                update(fields.iter_mut().find(|(key, _)| key == name).map(|(_, value)| value), op, operand)
            }),
            _ => None,
        }
    }
}
