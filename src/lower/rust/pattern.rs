//! Patterns, and the left sides of assignments.

use super::{Lowering, member, position, sym};
use crate::ir::{ExprId, ExprKind, Pattern, Sym};
use syn::Pat;

/// What one pattern has bound so far. The alternatives of `a | b` share their variables.
#[derive(Default)]
struct Bound {
    names: Vec<Sym>,
    is_refutable: bool,
}

impl Lowering {
    /// A pattern that always fits, so that every name in it is a variable, even `G`.
    pub(super) fn binding(&mut self, pat: &Pat) -> Pattern {
        self.pattern(pat, &mut Bound::default())
    }

    pub(super) fn refutable(&mut self, pat: &Pat) -> Pattern {
        self.pattern(pat, &mut Bound { is_refutable: true, ..Bound::default() })
    }

    /// The value that a pattern takes apart. `ref mut` needs the place itself.
    pub(super) fn scrutinee(&mut self, value: &syn::Expr, patterns: &[&Pat]) -> ExprId {
        let mut search = RefMut(false);
        patterns.iter().for_each(|pat| syn::visit::Visit::visit_pat(&mut search, pat));
        if search.0 { self.place(value) } else { self.value(value) }
    }

    fn pattern(&mut self, pat: &Pat, bound: &mut Bound) -> Pattern {
        match pat {
            Pat::Ident(pat) => self.identifier(pat, bound),
            Pat::Wild(_) => Pattern::Ignore,
            Pat::Rest(_) => Pattern::Rest(Box::new(Pattern::Ignore)),
            Pat::Paren(pat) => self.pattern(&pat.pat, bound),
            Pat::Type(pat) => self.pattern(&pat.pat, bound),
            Pat::Reference(pat) => Pattern::Deref(Box::new(self.pattern(&pat.pat, bound))),
            Pat::Or(pat) => Pattern::Any(pat.cases.iter().map(|case| self.pattern(case, bound)).collect()),
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                match elems.len() {
                    0 if matches!(pat, Pat::Tuple(_)) => Pattern::Ignore,
                    _ => Pattern::Sequence(elems.iter().map(|item| self.pattern(item, bound)).collect()),
                }
            }
            Pat::Struct(pat) => {
                let path = self.path(pat.qself.as_ref(), &pat.path);
                let lower =
                    |field: &syn::FieldPat| (member(&field.member).0, self.pattern(&field.pat, bound));
                Pattern::Record { path, fields: pat.fields.iter().map(lower).collect() }
            }
            Pat::TupleStruct(pat) => self.tuple_struct(pat, bound),
            Pat::Path(pat) => Pattern::Value(self.path(pat.qself.as_ref(), &pat.path)),
            Pat::Lit(pat) => Pattern::Value(self.literal(&pat.lit)),
            Pat::Range(pat) => Pattern::Value(self.range(pat)),
            _ => Pattern::Value(self.unknown("pattern", self.span(syn::spanned::Spanned::span(pat)))),
        }
    }

    fn tuple_struct(&mut self, pat: &syn::PatTupleStruct, bound: &mut Bound) -> Pattern {
        let mut path = self.path(pat.qself.as_ref(), &pat.path);
        let mut fields = Vec::new();
        for (index, item) in pat.elems.iter().enumerate() {
            match item {
                // The positions of the fields that follow depend on the definition.
                Pat::Rest(_) if index + 1 < pat.elems.len() => {
                    path = self.unknown("pattern", self.extent(path))
                }
                Pat::Rest(_) => {}
                _ => fields.push((position(index), self.pattern(item, bound))),
            }
        }
        Pattern::Record { path, fields }
    }

    fn identifier(&mut self, pat: &syn::PatIdent, bound: &mut Bound) -> Pattern {
        let (name, span) = (sym(&pat.ident), self.span(pat.ident.span()));
        let is_bare = pat.by_ref.is_none() && pat.mutability.is_none() && pat.subpat.is_none();
        let is_item =
            name.starts_with(char::is_uppercase) && (name.len() > 1 || self.names.is_declared(name));
        if bound.is_refutable && is_bare && is_item {
            return Pattern::Value(self.name(name, span));
        }
        let variable =
            if bound.names.contains(&name) { self.name(name, span) } else { self.declare(name, span) };
        bound.names.push(name);
        let is_ref_mut = pat.by_ref.is_some() && pat.mutability.is_some();
        let target = if is_ref_mut { Pattern::ByRef(variable) } else { Pattern::Place(variable) };
        match pat.subpat.as_ref().map(|(_, inner)| &**inner) {
            None => target,
            Some(Pat::Rest(_)) => Pattern::Rest(Box::new(target)),
            Some(inner) => Pattern::All(vec![self.pattern(inner, bound), target]),
        }
    }

    pub(super) fn assignment(&mut self, assign: &syn::ExprAssign) -> ExprId {
        let target = self.assignee(&assign.left);
        let value = self.value(&assign.right);
        let start = match target {
            Pattern::Place(place) => self.extent(place),
            _ => self.span(syn::spanned::Spanned::span(&assign.left)),
        };
        self.push(ExprKind::Assign { target, value }, start.to(self.extent(value)))
    }

    fn assignee(&mut self, expr: &syn::Expr) -> Pattern {
        match expr {
            syn::Expr::Infer(_) => Pattern::Ignore,
            syn::Expr::Range(_) => Pattern::Rest(Box::new(Pattern::Ignore)),
            syn::Expr::Tuple(syn::ExprTuple { elems, .. })
            | syn::Expr::Array(syn::ExprArray { elems, .. }) => {
                Pattern::Sequence(elems.iter().map(|item| self.assignee(item)).collect())
            }
            syn::Expr::Struct(record) => {
                let path = self.path(record.qself.as_ref(), &record.path);
                let lower = |field: &syn::FieldValue| (member(&field.member).0, self.assignee(&field.expr));
                Pattern::Record { path, fields: record.fields.iter().map(lower).collect() }
            }
            _ => Pattern::Place(self.place(expr)),
        }
    }
}

struct RefMut(bool);

impl syn::visit::Visit<'_> for RefMut {
    fn visit_pat_ident(&mut self, pat: &syn::PatIdent) {
        self.0 |= pat.by_ref.is_some() && pat.mutability.is_some();
        syn::visit::visit_pat_ident(self, pat);
    }
}
