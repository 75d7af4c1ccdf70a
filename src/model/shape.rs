//! Summarises an expression: which places it reads, and whether it adds and scales them.

use crate::ir::{BinaryOp, ExprId, ExprKind, Module, SequenceKind, Sym, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A variable and the fields read off it, with subscripts left out: `a.b[i].c` is `[a, b, c]`.
pub type Place = SmallVec<[Sym; 3]>;

/// How many places one summary remembers.
const MOST_PLACES: usize = 24;
const MOST_DEPTH: usize = 60;
/// Library functions that multiply, or solve a linear system.
const PRODUCTS: [&str; 13] = [
    "dot",
    "matmul",
    "multiply",
    "mul",
    "scale",
    "solve",
    "spsolve",
    "solve_banded",
    "lu_solve",
    "cho_solve",
    "mul_quat",
    "rotate",
    "cross",
];
/// Library functions that add a multiple of something to their first operand.
const BLENDS: [&str; 4] = ["lerp", "slerp", "mul_add", "nlerp"];
/// Library functions whose result is a count or text.
const DISCRETE: [&str; 9] = ["len", "str", "repr", "ord", "count", "join", "format", "range", "size_of"];

#[derive(Clone, Default)]
pub struct Shape {
    /// The places that it is computed from, through the variables assigned before it.
    pub reads: Vec<Place>,
    /// Those of them that are terms of its sum, as `x` is in `x + v * dt`.
    pub terms: Vec<Place>,
    /// Whether it holds a product or quotient.
    pub scales: bool,
    /// Whether it holds a sum.
    pub adds: bool,
    /// Whether it holds a sum with a product in it.
    pub advances: bool,
    /// Whether it is plainly an integer, text or a list.
    pub discrete: bool,
}

impl Shape {
    fn absorb(&mut self, other: Self) {
        for (own, new) in [(&mut self.reads, other.reads), (&mut self.terms, other.terms)] {
            for place in new {
                if own.len() < MOST_PLACES && !own.contains(&place) {
                    own.push(place);
                }
            }
        }
        self.scales |= other.scales;
        self.adds |= other.adds;
        self.advances |= other.advances;
    }
}

/// Whether one place is the other or a part of it.
pub fn overlap(a: &Place, b: &Place) -> bool {
    let whole_object =
        a.len().min(b.len()) == 1 && a.len() != b.len() && a.first().is_some_and(|a| *a == "self");
    !whole_object && a.iter().zip(b).all(|(a, b)| a == b)
}

pub fn place(module: &Module, mut id: ExprId) -> Option<Place> {
    let mut place = Place::new();
    loop {
        match module.kind(module.peel(id)) {
            ExprKind::Local { name, .. } | ExprKind::Global(name) => break place.push(*name),
            ExprKind::Path { segments, .. } => break place.extend(segments.last().copied()),
            ExprKind::Attr(base, name) => {
                place.push(*name);
                id = *base;
            }
            ExprKind::Index(base, _) | ExprKind::Try(base) => id = *base,
            ExprKind::Method { receiver, args, .. } if args.is_empty() => id = *receiver,
            _ => return None,
        }
    }
    place.reverse();
    Some(place)
}

/// The name by which a call is made.
pub fn callee_name(module: &Module, call: ExprId) -> Option<Sym> {
    match module.kind(call) {
        ExprKind::Method { name, .. } => Some(*name),
        ExprKind::Call { callee, .. } => match module.kind(module.peel(*callee)) {
            ExprKind::Local { name, .. } | ExprKind::Global(name) | ExprKind::Attr(_, name) => Some(*name),
            ExprKind::Path { segments, .. } => segments.last().copied(),
            _ => None,
        },
        _ => None,
    }
}

/// Summarises expressions in the light of the assignments seen so far.
pub struct Shapes<'m> {
    pub module: &'m Module,
    pub assigned: FxHashMap<Place, Shape>,
}

impl Shapes<'_> {
    pub fn of(&self, id: ExprId) -> Shape {
        self.within(id, MOST_DEPTH)
    }

    fn within(&self, id: ExprId, depth: usize) -> Shape {
        let (id, Some(depth)) = (self.module.peel(id), depth.checked_sub(1)) else { return Shape::default() };
        let discrete = Shape { discrete: true, ..Shape::default() };
        match self.module.kind(id) {
            ExprKind::Int(..) | ExprKind::Str(_) | ExprKind::Format(_) | ExprKind::Bool(_) => discrete,
            ExprKind::Compare(..) => discrete,
            ExprKind::Cast(value, ty) => {
                let shape = self.within(*value, depth);
                Shape { discrete: matches!(**ty, Type::Int(_)) && !shape.scales, ..shape }
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, *left, *right, depth),
            ExprKind::Function(function) => self.within(self.module.function(*function).body, depth),
            ExprKind::Block(parts) => parts.last().map(|&last| self.within(last, depth)).unwrap_or_default(),
            ExprKind::Call { .. } | ExprKind::Method { .. } => self.call(id, depth),
            _ => match place(self.module, id) {
                Some(place) => self.read(place),
                None => self.parts(id, depth),
            },
        }
    }

    fn read(&self, place: Place) -> Shape {
        let mut shape = Shape { reads: vec![place.clone()], terms: vec![place.clone()], ..Shape::default() };
        if let Some(earlier) =
            self.assigned.get(place.as_slice()).or(self.assigned.get(&place[..place.len().min(1)]))
        {
            shape.absorb(earlier.clone());
        }
        shape
    }

    fn parts(&self, id: ExprId, depth: usize) -> Shape {
        let mut shape = Shape::default();
        self.module.kind(id).each_child(&mut |child| shape.absorb(self.within(child, depth)));
        shape
    }

    fn call(&self, id: ExprId, depth: usize) -> Shape {
        let name = callee_name(self.module, id).unwrap_or_default();
        if DISCRETE.contains(&name.as_str()) {
            return Shape { discrete: true, ..Shape::default() };
        }
        let mut shape = self.parts(id, depth);
        let blends = BLENDS.contains(&name.as_str());
        shape.scales |= blends || PRODUCTS.contains(&name.as_str());
        shape.adds |= blends || name == "add" || name == "sub";
        shape.advances |= blends || ((name == "add" || name == "sub") && shape.scales);
        shape
    }

    fn binary(&self, op: BinaryOp, left: ExprId, right: ExprId, depth: usize) -> Shape {
        let is_collection = |id| {
            use {ExprKind::*, SequenceKind::*};
            matches!(self.module.kind(id), Str(_) | Format(_) | Sequence(List | Tuple, _))
        };
        let (mut shape, other) = (self.within(left, depth), self.within(right, depth));
        let discrete = shape.discrete && other.discrete && op != BinaryOp::TrueDiv;
        if discrete || is_collection(left) || is_collection(right) {
            return Shape { discrete: true, ..Shape::default() };
        }
        shape.discrete = false;
        shape.absorb(other);
        match op {
            BinaryOp::Add | BinaryOp::Sub => Shape { adds: true, advances: shape.scales, ..shape },
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::TrueDiv | BinaryOp::MatMul | BinaryOp::Pow => {
                let terms = if shape.advances { shape.terms } else { Vec::new() };
                Shape { scales: true, terms, ..shape }
            }
            BinaryOp::Mod | BinaryOp::Rem => shape,
            _ => Shape { discrete: true, ..Shape::default() },
        }
    }
}

/// Whether a library function of this name does arithmetic that an update could be made of.
pub fn computes(name: &str) -> bool {
    PRODUCTS.contains(&name) || BLENDS.contains(&name)
}
