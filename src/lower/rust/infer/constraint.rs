//! Relations between types that wait until enough is known of one side.

use super::Inference;
use super::table::{Head, Ty};
use crate::ir::{BinaryOp, Sym};

/// Each round passes knowledge at least one use further back.
const ROUNDS: usize = 12;

/// `out` follows from `on`, once the head of `on` is known.
pub struct Constraint {
    on: Ty,
    relation: Relation,
    out: Ty,
}

pub enum Relation {
    Field(Sym),
    Index(Ty),
    Method {
        name: Sym,
        generics: Vec<Ty>,
        args: Vec<Ty>,
    },
    Binary(BinaryOp, Ty),
    /// What iterating yields.
    Item,
    /// What is collected or summed into it.
    Source,
    /// The item at a position of a tuple or sequence.
    Part(usize),
}

impl Inference<'_> {
    pub(super) fn relate(&mut self, on: Ty, relation: Relation) -> Ty {
        let out = self.table.fresh();
        self.attempt(Constraint { on, relation, out });
        out
    }

    pub(super) fn solve(&mut self) {
        for _ in 0..ROUNDS {
            let waiting = std::mem::take(&mut self.waiting);
            let solved =
                waiting.into_iter().map(|constraint| usize::from(self.attempt(constraint))).sum::<usize>();
            if solved == 0 {
                break;
            }
        }
    }

    fn attempt(&mut self, constraint: Constraint) -> bool {
        let head = self.table.head(constraint.on).cloned();
        let found = head.and_then(|head| self.derive(constraint.on, &head, &constraint.relation));
        match found {
            Some(ty) => self.table.unify(constraint.out, ty),
            None => self.waiting.push(constraint),
        }
        found.is_some()
    }

    /// Nothing where the answer must wait, and a new unknown where there is none.
    fn derive(&mut self, on: Ty, head: &Head, relation: &Relation) -> Option<Ty> {
        let found = match relation {
            Relation::Field(name) => self.field(on, head, *name),
            Relation::Method { name, generics, args } => self.method(on, head, *name, generics, args),
            Relation::Binary(op, right) => return self.binary(*op, on, *right),
            Relation::Index(key) if head.is_sequence() && *self.table.head(*key)? == Head::Iter => {
                let item = self.table.arg(on, 0);
                Some(self.table.known(Head::Slice, vec![item]))
            }
            Relation::Index(_) if head.is_map() => Some(self.table.arg(on, 1)),
            Relation::Part(index) if *head == Head::Tuple => Some(self.table.arg(on, *index)),
            Relation::Index(_) | Relation::Part(_) if head.is_sequence() => Some(self.table.arg(on, 0)),
            Relation::Index(_) => self.element(on).filter(|_| {
                !head.name().is_some_and(|name| name.contains("Mat") && !name.contains("Matrix"))
            }),
            Relation::Part(_) => None,
            Relation::Source if head.is_number() => Some(on),
            Relation::Source if head.is_fallible() => None,
            Relation::Item | Relation::Source => self.item(on, head),
        };
        Some(found.unwrap_or_else(|| self.table.fresh()))
    }

    fn item(&mut self, on: Ty, head: &Head) -> Option<Ty> {
        if head.is_map() {
            let pair = vec![self.table.arg(on, 0), self.table.arg(on, 1)];
            return Some(self.table.known(Head::Tuple, pair));
        }
        let has_items = head.is_sequence() || head.is_set() || head.is_fallible() || *head == Head::Iter;
        has_items.then(|| self.table.arg(on, 0))
    }

    fn field(&mut self, on: Ty, head: &Head, name: Sym) -> Option<Ty> {
        if let Some(fields) = self.fields_of(on, None) {
            return Some(self.field_type(on, fields.iter().find(|field| field.name == name)?));
        }
        match (head, name.as_str()) {
            (Head::Tuple, _) => Some(self.table.arg(on, name.parse().ok()?)),
            (Head::Iter, "start" | "end") => Some(self.table.arg(on, 0)),
            (_, "translation") if head.name() == Some("Transform") => {
                Some(self.table.named("Vec3", Vec::new()))
            }
            (_, "x" | "y" | "z" | "w") if !head.name()?.contains("Mat") => self.element(on),
            _ => None,
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Ty, right: Ty) -> Option<Ty> {
        let is_number = |head: &Head| head.is_number() || *head == Head::Bool;
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            return Some(left);
        }
        let (first, second) = (self.table.head(left)?, self.table.head(right)?);
        let (scaled, factor) = match (is_number(first), is_number(second)) {
            (true, true) => {
                self.table.unify(left, right);
                return Some(left);
            }
            (false, true) => (left, right),
            (true, false) => (right, left),
            (false, false) => {
                let is_closed = first.name() == second.name() && matches!(op, BinaryOp::Add | BinaryOp::Sub);
                if !is_closed
                    || first.name().is_none_or(|name| name.starts_with("Point"))
                    || self.element(left).is_none()
                {
                    return Some(self.table.fresh());
                }
                self.table.unify(left, right);
                return Some(left);
            }
        };
        let Some(element) = self.element(scaled) else { return Some(self.user_operator(op, left, right)) };
        self.table.unify(element, factor);
        Some(scaled)
    }

    fn user_operator(&mut self, op: BinaryOp, left: Ty, right: Ty) -> Ty {
        let name = match op {
            BinaryOp::Mul => "mul",
            BinaryOp::Div => "div",
            _ => return self.table.fresh(),
        };
        match self.class_of(left) {
            Some(_) => self.relate(
                left,
                Relation::Method { name: name.into(), generics: Vec::new(), args: vec![right] },
            ),
            None => self.table.fresh(),
        }
    }
}
