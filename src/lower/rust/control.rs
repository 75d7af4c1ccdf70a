//! Blocks, statements, branches and loops.

use super::names::{Condition, condition};
use super::{Lowering, sym};
use crate::ir::{Arm, ExprId, ExprKind, Pattern, Sym, Type};
use syn::{Expr, Pat, Stmt};

impl Lowering {
    pub(super) fn block(&mut self, block: &syn::Block) -> ExprId {
        let scope = self.names.current;
        let items: Vec<_> = block
            .stmts
            .iter()
            .filter_map(|stmt| if let Stmt::Item(item) = stmt { Some(item) } else { None })
            .collect();
        if !items.is_empty() {
            self.names.open_block();
            self.items(&items);
        }
        // Of a statement for a feature and one for its absence, only one may run.
        let has_fallback = block.stmts.iter().any(|stmt| condition(attributes(stmt)) == Condition::Unless);
        let dropped = if has_fallback { Condition::Only } else { Condition::Test };
        let kept = block.stmts.iter().filter(|stmt| condition(attributes(stmt)) < dropped);
        let mut body: Vec<_> = self.scoped(|this| kept.filter_map(|stmt| this.statement(stmt)).collect());
        self.names.current = scope;

        let has_tail = matches!(
            block.stmts.last(),
            Some(Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. }))
        );
        if body.last().is_none_or(|&last| !has_tail && yields_value(self.module.kind(last))) {
            body.push(self.push(ExprKind::Unit, self.span(block.brace_token.span.close())));
        }
        self.push(ExprKind::Block(body), self.span(block.brace_token.span.join()))
    }

    fn statement(&mut self, stmt: &Stmt) -> Option<ExprId> {
        match stmt {
            Stmt::Local(local) => self.declaration(local),
            Stmt::Expr(expr, _) => Some(self.value(expr)),
            Stmt::Macro(stmt) => Some(self.macro_call(&stmt.mac)),
            Stmt::Item(_) => None,
        }
    }

    fn declaration(&mut self, local: &syn::Local) -> Option<ExprId> {
        let ty = if let Pat::Type(typed) = &local.pat { self.ty(&typed.ty) } else { Type::Unknown };
        let Some(init) = &local.init else {
            if let Pattern::Place(variable) = self.binding(&local.pat) {
                let expected = self.push(ExprKind::Unit, self.extent(variable));
                let value = self.expect(expected, ty);
                let span = self.reach(local.let_token.span, Some(variable));
                return Some(self.push(ExprKind::Assign { target: Pattern::Place(variable), value }, span));
            }
            return None;
        };
        let value = self.scrutinee(&init.expr, &[&local.pat]);
        let span = self.reach(local.let_token.span, Some(value));
        let value = self.expect(value, ty);
        let Some((_, diverge)) = &init.diverge else {
            let target = self.binding(&local.pat);
            return Some(self.push(ExprKind::Assign { target, value }, span));
        };
        let otherwise = Some(self.value(diverge));
        let pattern = self.refutable(&local.pat);
        let condition = self.push(ExprKind::Matches { value, pattern }, span);
        let then = self.push(ExprKind::Unit, span);
        Some(
            self.push(
                ExprKind::If { condition, then, otherwise },
                self.reach(local.let_token.span, otherwise),
            ),
        )
    }

    fn expect(&mut self, value: ExprId, ty: Type) -> ExprId {
        match ty {
            Type::Unknown => value,
            ty => self.push(ExprKind::Expect(value, Box::new(ty)), self.extent(value)),
        }
    }

    /// Nothing where the expression does not steer control.
    pub(super) fn control(&mut self, expr: &Expr) -> Option<ExprId> {
        let (kind, start, last) = match expr {
            Expr::If(branch) => {
                let (condition, then) =
                    self.scoped(|this| (this.value(&branch.cond), this.block(&branch.then_branch)));
                let otherwise = branch.else_branch.as_ref().map(|(_, other)| self.value(other));
                (ExprKind::If { condition, then, otherwise }, branch.if_token.span, otherwise.or(Some(then)))
            }
            Expr::Let(test) => {
                let value = self.scrutinee(&test.expr, &[&test.pat]);
                (
                    ExprKind::Matches { value, pattern: self.refutable(&test.pat) },
                    test.let_token.span,
                    Some(value),
                )
            }
            Expr::Match(choice) => return Some(self.choice(choice)),
            Expr::ForLoop(each) => {
                let items = self.value(&each.expr);
                let (target, body) = self.scoped(|this| (this.binding(&each.pat), this.block(&each.body)));
                let label = label(each.label.as_ref());
                (
                    ExprKind::For { label, target, items, body, otherwise: None },
                    each.for_token.span,
                    Some(body),
                )
            }
            Expr::While(repeat) => {
                let (condition, body) =
                    self.scoped(|this| (Some(this.value(&repeat.cond)), this.block(&repeat.body)));
                let label = label(repeat.label.as_ref());
                (
                    ExprKind::While { label, condition, body, otherwise: None },
                    repeat.while_token.span,
                    Some(body),
                )
            }
            Expr::Loop(repeat) => {
                let (label, body) = (label(repeat.label.as_ref()), self.block(&repeat.body));
                (
                    ExprKind::While { label, condition: None, body, otherwise: None },
                    repeat.loop_token.span,
                    Some(body),
                )
            }
            Expr::Block(syn::ExprBlock { label: Some(label), block, .. }) => {
                let body = self.block(block);
                (ExprKind::Labelled(sym(&label.name.ident), body), label.name.apostrophe, Some(body))
            }
            Expr::Break(leave) => {
                let value = leave.expr.as_ref().map(|value| self.value(value));
                let label = leave.label.as_ref().map(|label| sym(&label.ident));
                (ExprKind::Break(label, value), leave.break_token.span, value)
            }
            Expr::Continue(next) => (
                ExprKind::Continue(next.label.as_ref().map(|label| sym(&label.ident))),
                next.continue_token.span,
                None,
            ),
            Expr::Return(leave) => {
                let value = leave.expr.as_ref().map(|value| self.value(value));
                (ExprKind::Return(value), leave.return_token.span, value)
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. })
            | Expr::Const(syn::ExprConst { block, .. })
            | Expr::Async(syn::ExprAsync { block, .. }) => return Some(self.block(block)),
            _ => return None,
        };
        Some(self.push(kind, self.reach(start, last)))
    }

    fn choice(&mut self, choice: &syn::ExprMatch) -> ExprId {
        let patterns: Vec<_> = choice.arms.iter().map(|arm| &arm.pat).collect();
        let value = self.scrutinee(&choice.expr, &patterns);
        let arms = choice.arms.iter().map(|arm| self.scoped(|this| this.arm(arm))).collect();
        let span = self.span(choice.match_token.span).to(self.span(choice.brace_token.span.close()));
        self.push(ExprKind::Match { value, arms }, span)
    }

    fn arm(&mut self, arm: &syn::Arm) -> Arm {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (self.refutable(&guarded.pat), Some(self.value(&guarded.guard))),
            pat => (self.refutable(pat), None),
        };
        Arm { pattern, guard, body: self.value(&arm.body) }
    }
}

fn label(label: Option<&syn::Label>) -> Option<Sym> {
    label.map(|label| sym(&label.name.ident))
}

fn yields_value(kind: &ExprKind) -> bool {
    use ExprKind::*;
    !matches!(
        kind,
        Assign { .. } | Update { .. } | For { .. } | Return(_) | Break(..) | Continue(_) | Raise(_)
    )
}

/// Syn hangs the attributes of a statement on its leftmost operand.
fn attributes(stmt: &Stmt) -> &[syn::Attribute] {
    let mut expr = match stmt {
        Stmt::Local(local) => return &local.attrs,
        Stmt::Macro(stmt) => return &stmt.attrs,
        Stmt::Item(_) => return &[],
        Stmt::Expr(expr, _) => expr,
    };
    while let Expr::Assign(syn::ExprAssign { left, .. }) | Expr::Binary(syn::ExprBinary { left, .. }) = expr {
        expr = left;
    }
    match expr {
        Expr::Block(expr) => &expr.attrs,
        Expr::Call(expr) => &expr.attrs,
        Expr::MethodCall(expr) => &expr.attrs,
        Expr::ForLoop(expr) => &expr.attrs,
        Expr::If(expr) => &expr.attrs,
        Expr::Field(expr) => &expr.attrs,
        Expr::Path(expr) => &expr.attrs,
        Expr::Return(expr) => &expr.attrs,
        _ => &[],
    }
}
