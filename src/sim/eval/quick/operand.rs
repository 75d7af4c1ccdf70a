//! Plans for expressions that yield a number.

use super::number::{Kind, OTHER, Quick};
use super::route::Route;
use super::{Scene, slot_of};
use crate::ir::{Arg, BinaryOp, ExprId, ExprKind, Module, Sym, UnaryOp, Width};
use crate::sim::Machine;
use crate::sim::tape::Op;
use crate::sim::value::Value;

pub(super) enum Operand {
    Slot(u32),
    Constant(Quick),
    Code(Box<dyn Fn(&Scene) -> Quick>),
}

fn code_of(run: impl Fn(&Scene) -> Quick + 'static) -> Operand {
    Operand::Code(Box::new(run))
}

/// Each common operator gets a closure of its own, with no choice left to make.
fn binary(op: BinaryOp, a: Operand, b: Operand) -> Operand {
    match op {
        BinaryOp::Add => code_of(move |scene| a.get(scene).binary(BinaryOp::Add, b.get(scene))),
        BinaryOp::Sub => code_of(move |scene| a.get(scene).binary(BinaryOp::Sub, b.get(scene))),
        BinaryOp::Mul => code_of(move |scene| a.get(scene).binary(BinaryOp::Mul, b.get(scene))),
        _ => code_of(move |scene| a.get(scene).binary(op, b.get(scene))),
    }
}

fn function_named(name: &str) -> Option<Op> {
    match name {
        "sqrt" => Some(Op::Sqrt),
        "sin" => Some(Op::Sin),
        "cos" => Some(Op::Cos),
        "exp" => Some(Op::Exp),
        _ => None,
    }
}

/// Leaves a result that is not finite to the library, which may raise.
#[inline(always)]
fn applied(op: Op, Quick(value, kind): Quick) -> Quick {
    let result = if op == Op::Sqrt { value.sqrt() } else { op.apply(value, value) };
    match kind {
        _ if !result.is_finite() => OTHER,
        Kind::F32 => Quick(Width::F32.round(result), kind),
        Kind::Weak | Kind::F64 => Quick(result, kind),
        _ => OTHER,
    }
}

impl Operand {
    #[inline(always)]
    pub fn get(&self, scene: &Scene) -> Quick {
        match self {
            Self::Slot(slot) => match scene.slots.get(*slot as usize) {
                Some(value) => Quick::of(value),
                None => OTHER,
            },
            Self::Constant(number) => *number,
            Self::Code(run) => run(scene),
        }
    }

    pub fn new(m: &Machine, code: &Module, id: ExprId) -> Option<Self> {
        let inner = |id: &ExprId| Self::new(m, code, *id);
        Some(match code.kind(id) {
            _ if let Some(slot) = slot_of(code, id) => Self::Slot(slot),
            &ExprKind::Local { depth, slot, .. } => {
                code_of(move |scene| Quick::of(&scene.cx.frame_at(depth).get(slot)))
            }
            ExprKind::Float(value, width) => Self::Constant(Quick::float(width.round(*value), *width)),
            ExprKind::Int(value, ty) => Self::Constant(Quick::int(*value, *ty)),
            ExprKind::Binary(op, left, right) => binary(*op, inner(left)?, inner(right)?),
            ExprKind::Unary(UnaryOp::Neg, operand) => match inner(operand)? {
                Self::Constant(number) => {
                    Self::Constant(number.binary(BinaryOp::Mul, Quick(-1.0, Kind::Int)))
                }
                operand => binary(BinaryOp::Mul, operand, Self::Constant(Quick(-1.0, Kind::Int))),
            },
            ExprKind::Copy(operand) | ExprKind::Deref(operand) => inner(operand)?,
            ExprKind::Expect(operand, ty) => {
                let (operand, ty) = (inner(operand)?, ty.clone());
                code_of(move |scene| operand.get(scene).expect(&ty))
            }
            ExprKind::Method { receiver, name, args, .. } if m.typed => {
                let op = function_named(name).filter(|_| args.is_empty() && !m.impls.has(*name))?;
                let operand = inner(receiver)?;
                code_of(move |scene| applied(op, operand.get(scene)))
            }
            ExprKind::Method { receiver, name, args, .. } => {
                Self::math(m, code, *receiver, *name, "math".into(), args)?
            }
            ExprKind::Call { callee, args } if let ExprKind::Global(name) = code.kind(*callee) => {
                Self::math(m, code, *callee, *name, format!("math.{name}"), args)?
            }
            _ => {
                let route = Route::new(m, code, id)?;
                code_of(move |scene| route.number(scene))
            }
        })
    }

    /// `math.sqrt(x)`, `sqrt(x)` and their like, so long as `callee` is the library's `path`.
    fn math(
        m: &Machine,
        code: &Module,
        callee: ExprId,
        name: Sym,
        path: String,
        args: &[Arg],
    ) -> Option<Self> {
        let [Arg::Positional(only)] = args else { return None };
        let (op, operand) = (function_named(&name)?, Self::new(m, code, *only)?);
        let path = Sym::from(&path).as_str();
        Some(code_of(move |scene| {
            // Paths are interned, so their addresses tell them apart.
            let found = scene.machine.peek(scene.cx, callee).as_ref().and_then(Value::library_path);
            let is_math = found.is_some_and(|found| std::ptr::eq(found, path));
            match operand.get(scene) {
                number @ Quick(_, Kind::Weak) if is_math => applied(op, number),
                _ => OTHER,
            }
        }))
    }
}
