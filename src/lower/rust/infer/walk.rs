//! Gathers what each expression and pattern says about types.

use super::Inference;
use super::constraint::Relation;
use super::table::{Head, Ty};
use crate::ir::{Arg, BinaryOp, ExprId, ExprKind, FunctionId, Pattern, SequenceKind, Sym, Width};

impl Inference<'_> {
    pub(super) fn function(&mut self, id: FunctionId) -> Ty {
        let function = self.module.function(id);
        let slots = (0..function.slots).map(|_| self.table.fresh()).collect();
        self.frames.push(slots);
        let mut parts = Vec::new();
        for param in &function.params {
            let ty = self.import(&param.ty);
            self.pattern(&param.pattern, ty);
            parts.push(ty);
        }
        let returns = self.import(&function.returns);
        self.returns.push(returns);
        self.check(function.body, returns);
        self.returns.pop();
        self.frames.pop();
        parts.push(returns);
        self.table.known(Head::Function, parts)
    }

    pub(super) fn call(&mut self, function: Ty, args: &[Ty]) -> Ty {
        let result = self.table.fresh();
        let wanted = self.table.known(Head::Function, [args, &[result]].concat());
        self.table.unify(function, wanted);
        result
    }

    fn check(&mut self, id: ExprId, expected: Ty) {
        let ty = self.expr(id);
        self.table.unify(ty, expected);
    }

    /// The one type that all of these have.
    fn common(&mut self, ids: impl IntoIterator<Item = ExprId>) -> Ty {
        let ty = self.table.fresh();
        ids.into_iter().for_each(|id| self.check(id, ty));
        ty
    }

    fn expr(&mut self, id: ExprId) -> Ty {
        let ty = self.compute(id).unwrap_or_else(|| self.table.fresh());
        self.types.push((id, ty));
        ty
    }

    fn compute(&mut self, id: ExprId) -> Option<Ty> {
        let kind = self.module.kind(id);
        Some(match kind {
            ExprKind::Bool(_) => self.table.plain(Head::Bool),
            ExprKind::Str(_) => self.table.plain(Head::Str),
            ExprKind::Int(_, range) => {
                self.table.plain(if range.bits == 0 { Head::SomeInt } else { Head::Int(*range) })
            }
            ExprKind::Float(_, Width::Weak) => self.table.plain(Head::SomeFloat),
            ExprKind::Float(_, width) => self.table.plain(Head::Float(*width)),
            ExprKind::Local { depth, slot, .. } => {
                *self.frames.iter().nth_back((*depth).into())?.get(*slot as usize)?
            }
            ExprKind::Global(_) | ExprKind::Path { .. } => self.path(id, None)?.0,
            ExprKind::Function(function) => self.function(*function),
            ExprKind::Borrow(inner) | ExprKind::Deref(inner) | ExprKind::Unary(_, inner) => self.expr(*inner),
            ExprKind::Attr(base, name) => self.related(*base, Relation::Field(*name)),
            ExprKind::Try(inner) => self.related(*inner, Relation::Item),
            ExprKind::Index(base, key) => {
                let key = self.expr(*key);
                self.related(*base, Relation::Index(key))
            }
            ExprKind::Cast(value, ty) => {
                let (_, target) = (self.expr(*value), self.import(ty));
                if matches!(self.module.kind(*value), ExprKind::Float(..)) {
                    self.settle_last(target);
                }
                target
            }
            ExprKind::Expect(value, ty) => {
                let ty = self.import(ty);
                self.check(*value, ty);
                ty
            }
            ExprKind::Binary(op, left, right) => self.operator(*op, *left, *right),
            ExprKind::Update { target, value, .. } if self.is_default_entry(*target) => {
                self.common([*target, *value]);
                return None;
            }
            ExprKind::Update { op, target, value } => {
                self.operator(*op, *target, *value);
                return None;
            }
            ExprKind::Compare(left, rest) => {
                self.common(rest.iter().map(|(_, right)| *right).chain([*left]));
                self.table.plain(Head::Bool)
            }
            ExprKind::Assign { target: pattern, value } | ExprKind::Matches { value, pattern } => {
                let ty = self.expr(*value);
                self.pattern(pattern, ty);
                return None;
            }
            ExprKind::Call { callee, args } => self.called(id, *callee, args),
            ExprKind::Method { receiver, name, generics, args } => {
                let (receiver, args) = (self.expr(*receiver), self.arguments(args));
                let generics: Vec<_> = generics.iter().map(|ty| self.import(ty)).collect();
                let named = self.named_result(name, &generics);
                let result = self.relate(receiver, Relation::Method { name: *name, generics, args });
                named.into_iter().for_each(|named| self.table.unify(named, result));
                result
            }
            ExprKind::Record { path, fields, base } => self.record(*path, fields, *base)?,
            ExprKind::Range { .. } | ExprKind::Sequence(..) | ExprKind::Repeat { .. } => {
                self.collection(kind)?
            }
            _ => self.control(kind)?,
        })
    }

    /// A float literal takes the type that it is cast to, if that is a float.
    fn settle_last(&mut self, target: Ty) {
        if let Some(&(_, literal)) = self.types.last() {
            self.table.unify(literal, target);
        }
    }

    /// In `*map.entry(key).or_default() += x`, the type of `x` shows that of the map's values.
    fn is_default_entry(&self, target: ExprId) -> bool {
        matches!(self.module.kind(self.module.peel(target)), ExprKind::Method { name, .. } if *name == "or_default")
    }

    fn related(&mut self, base: ExprId, relation: Relation) -> Ty {
        let base = self.expr(base);
        self.relate(base, relation)
    }

    fn operator(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Ty {
        let (left, right) = (self.expr(left), self.expr(right));
        self.relate(left, Relation::Binary(op, right))
    }

    fn arguments(&mut self, args: &[Arg]) -> Vec<Ty> {
        args.iter().map(|arg| self.expr(arg.value())).collect()
    }

    fn called(&mut self, id: ExprId, callee: ExprId, args: &[Arg]) -> Ty {
        let is_path = matches!(self.module.kind(callee), ExprKind::Global(_) | ExprKind::Path { .. });
        let known =
            if is_path { self.path(callee, Some(args.len())) } else { Some((self.expr(callee), true)) };
        let (function, is_closed) = known.unwrap_or_else(|| (self.table.fresh(), false));
        if is_closed {
            self.closed.insert(id);
        }
        let args = self.arguments(args);
        self.call(function, &args)
    }

    fn collection(&mut self, kind: &ExprKind) -> Option<Ty> {
        let (kind, item, length) = match kind {
            ExprKind::Range { start, end, step, .. } => {
                self.common(*step);
                let bound = self.common(start.iter().chain(end).copied());
                return Some(self.table.known(Head::Iter, vec![bound]));
            }
            ExprKind::Sequence(SequenceKind::Tuple, items) => {
                let items = items.iter().map(|item| self.expr(*item)).collect();
                return Some(self.table.known(Head::Tuple, items));
            }
            ExprKind::Sequence(kind, items) => {
                (kind, self.common(items.iter().copied()), self.hints.lengths.get(&items.len()).copied())
            }
            ExprKind::Repeat { kind, value, count } => {
                self.expr(*count);
                (kind, self.expr(*value), Some(*count))
            }
            _ => return None,
        };
        Some(match kind {
            SequenceKind::Array => {
                let length = self.length(length, &[]);
                self.table.known(Head::Array, vec![item, length])
            }
            _ => self.table.named("Vec", vec![item]),
        })
    }

    /// What a path builds, and the type of each of the named fields.
    fn shape(&mut self, path: ExprId, names: &[Sym]) -> (Ty, Vec<Ty>) {
        let (segments, generics) = self.spelled(path).unwrap_or_default();
        let mut parts: Vec<_> = names.iter().map(|_| self.table.fresh()).collect();
        if let Some((built, variant)) = self.constructor(&segments, generics) {
            for field in self.fields_of(built, variant).unwrap_or_default() {
                if let Some(index) = names.iter().position(|name| *name == field.name) {
                    parts[index] = self.field_type(built, field);
                }
            }
            return (built, parts);
        }
        let built = match segments.last().map(Sym::as_str) {
            Some("Some") => self.table.named("Option", parts.clone()),
            Some("Ok") => self.table.named("Result", parts.clone()),
            _ => self.table.fresh(),
        };
        (built, parts)
    }

    fn record(&mut self, path: ExprId, fields: &[(Sym, ExprId)], base: Option<ExprId>) -> Option<Ty> {
        let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        let (built, parts) = self.shape(path, &names);
        fields.iter().zip(parts).for_each(|((_, value), ty)| self.check(*value, ty));
        // The base of another file's struct must know what to build too.
        if self.table.head(built).is_none() {
            let spelled = match self.module.kind(path) {
                ExprKind::Global(name) => vec![*name],
                _ => self.spelled(path)?.0,
            };
            let is_variant =
                spelled.iter().nth_back(1).is_some_and(|owner| owner.starts_with(char::is_uppercase));
            if !is_variant {
                let named = self.import(&crate::ir::Type::Named { path: spelled, args: Vec::new() });
                self.table.unify(built, named);
            }
        }
        base.into_iter().for_each(|base| self.check(base, built));
        Some(built)
    }

    fn control(&mut self, kind: &ExprKind) -> Option<Ty> {
        match kind {
            ExprKind::Block(body) => return body.iter().fold(None, |_, id| Some(self.expr(*id))),
            ExprKind::If { condition, then, otherwise } => {
                self.expr(*condition);
                return Some(self.common([*then].into_iter().chain(*otherwise)));
            }
            ExprKind::Match { value, arms } => {
                let (value, result) = (self.expr(*value), self.table.fresh());
                for arm in arms {
                    self.pattern(&arm.pattern, value);
                    self.common(arm.guard);
                    self.check(arm.body, result);
                }
                return Some(result);
            }
            ExprKind::For { label, target, items, body, .. } => {
                let item = self.related(*items, Relation::Item);
                self.pattern(target, item);
                self.breakable(*label, *body);
            }
            ExprKind::While { label, condition, body, .. } => {
                self.common(*condition);
                return Some(self.breakable(*label, *body));
            }
            ExprKind::Break(label, Some(value)) => {
                let target = self.loops.iter().rev().find(|(own, _)| label.is_none() || own == label);
                let ty = target.map(|(_, ty)| *ty).unwrap_or_else(|| self.table.fresh());
                self.check(*value, ty);
            }
            ExprKind::Return(Some(value)) => self.check(*value, *self.returns.last()?),
            _ => kind.each_child(&mut |child| {
                self.expr(child);
            }),
        }
        None
    }

    fn breakable(&mut self, label: Option<Sym>, body: ExprId) -> Ty {
        let result = self.table.fresh();
        self.loops.push((label, result));
        self.expr(body);
        self.loops.pop();
        result
    }

    fn pattern(&mut self, pattern: &Pattern, ty: Ty) {
        match pattern {
            Pattern::Ignore => {}
            Pattern::Value(range) if matches!(self.module.kind(*range), ExprKind::Range { .. }) => {
                let bound = self.related(*range, Relation::Item);
                self.table.unify(bound, ty);
            }
            Pattern::Place(id) | Pattern::ByRef(id) | Pattern::Value(id) => self.check(*id, ty),
            Pattern::Deref(inner) => self.pattern(inner, ty),
            Pattern::Rest(inner) => {
                let rest = self.table.fresh();
                self.pattern(inner, rest);
            }
            Pattern::All(patterns) | Pattern::Any(patterns) => {
                patterns.iter().for_each(|one| self.pattern(one, ty))
            }
            Pattern::Sequence(items) => {
                let rest =
                    items.iter().position(|item| matches!(item, Pattern::Rest(_))).unwrap_or(items.len());
                for (index, item) in items.iter().enumerate() {
                    let part = if index < rest {
                        self.relate(ty, Relation::Part(index))
                    } else {
                        self.table.fresh()
                    };
                    self.pattern(item, part);
                }
            }
            Pattern::Record { path, fields } => {
                let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
                let (built, parts) = self.shape(*path, &names);
                self.table.unify(built, ty);
                fields.iter().zip(parts).for_each(|((_, field), part)| self.pattern(field, part));
            }
        }
    }
}
