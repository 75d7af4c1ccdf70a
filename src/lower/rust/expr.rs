//! Expressions that compute a value or name a place.

use super::ty::primitive;
use super::{Lowering, member, sym};
use crate::ir::{Arg, BinaryOp, CompareOp, ExprId, ExprKind, IntType, SequenceKind, Type, UnaryOp, Width};
use crate::source::Span;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit};

impl Lowering {
    /// An expression that is used by value, which copies a place.
    pub(super) fn value(&mut self, mut expr: &Expr) -> ExprId {
        let id = self.place(expr);
        while let Expr::Paren(inner) = expr {
            expr = &inner.expr;
        }
        let is_place = matches!(
            self.module.kind(id),
            ExprKind::Local { .. }
                | ExprKind::Attr(..)
                | ExprKind::Index(..)
                | ExprKind::Deref(_)
                | ExprKind::Global(_)
                | ExprKind::Path { .. }
        );
        if is_place && !matches!(expr, Expr::Reference(_)) {
            self.hints.reads.push(id);
        }
        id
    }

    pub(super) fn values<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<ExprId> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// An expression that is borrowed, stored into or only looked at.
    pub(super) fn place(&mut self, expr: &Expr) -> ExprId {
        match expr {
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(path) => self.path(path.qself.as_ref(), &path.path),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Assign(assign) => self.assignment(assign),
            Expr::Range(range) => self.range(range),
            Expr::Struct(record) => self.record(record),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Paren(inner) => {
                let id = self.place(&inner.expr);
                self.widen(id, inner.paren_token.span.join())
            }
            Expr::Await(inner) => {
                let id = self.place(&inner.base);
                self.widen(id, inner.await_token.span)
            }
            Expr::Reference(borrow) => {
                let id = self.place(&borrow.expr);
                match borrow.mutability {
                    Some(_) => self.push(ExprKind::Borrow(id), self.reach(borrow.and_token.span, Some(id))),
                    None => self.widen(id, borrow.and_token.span),
                }
            }
            _ => self
                .postfix(expr)
                .or_else(|| self.sequence(expr))
                .or_else(|| self.control(expr))
                .unwrap_or_else(|| self.unknown("expression", self.span(expr.span()))),
        }
    }

    fn widen(&mut self, id: ExprId, token: proc_macro2::Span) -> ExprId {
        self.extents.insert(id, self.reach(token, Some(id)));
        id
    }

    fn postfix(&mut self, expr: &Expr) -> Option<ExprId> {
        let (kind, first, end) = match expr {
            Expr::Field(field) => {
                let (base, (name, end)) = (self.place(&field.base), member(&field.member));
                (ExprKind::Attr(base, name), base, self.span(end))
            }
            Expr::Index(index) => {
                let (base, key) = (self.place(&index.expr), self.place(&index.index));
                (ExprKind::Index(base, key), base, self.span(index.bracket_token.span.close()))
            }
            Expr::Call(call) => {
                let callee = self.place(&call.func);
                let args = self.values(&call.args).into_iter().map(Arg::Positional).collect();
                (ExprKind::Call { callee, args }, callee, self.span(call.paren_token.span.close()))
            }
            Expr::MethodCall(call) => {
                let receiver = self.place(&call.receiver);
                let generics =
                    call.turbofish.as_ref().map(|list| self.type_arguments(list)).unwrap_or_default();
                let args = self.values(&call.args).into_iter().map(Arg::Positional).collect();
                let kind = ExprKind::Method { receiver, name: sym(&call.method), generics, args };
                (kind, receiver, self.span(call.paren_token.span.close()))
            }
            Expr::Cast(cast) => {
                let value = self.place(&cast.expr);
                (ExprKind::Cast(value, Box::new(self.ty(&cast.ty))), value, self.type_span(&cast.ty))
            }
            Expr::Try(attempt) => {
                let value = self.value(&attempt.expr);
                (ExprKind::Try(value), value, self.span(attempt.question_token.span))
            }
            _ => return None,
        };
        Some(self.push(kind, self.extent(first).to(end)))
    }

    fn sequence(&mut self, expr: &Expr) -> Option<ExprId> {
        let (kind, delimiters) = match expr {
            Expr::Tuple(tuple) if tuple.elems.is_empty() => (ExprKind::Unit, tuple.paren_token.span),
            Expr::Tuple(tuple) => {
                (ExprKind::Sequence(SequenceKind::Tuple, self.values(&tuple.elems)), tuple.paren_token.span)
            }
            Expr::Array(array) => {
                let (length, span) = (array.elems.len(), self.span(array.bracket_token.span.join()));
                let literal = || self.module.push(ExprKind::Int(length as i64, IntType::default()), span);
                self.hints.lengths.entry(length).or_insert_with(literal);

                (ExprKind::Sequence(SequenceKind::Array, self.values(&array.elems)), array.bracket_token.span)
            }
            Expr::Repeat(array) => {
                let (value, count) = (self.value(&array.expr), self.place(&array.len));
                (ExprKind::Repeat { kind: SequenceKind::Array, value, count }, array.bracket_token.span)
            }
            _ => return None,
        };
        Some(self.push(kind, self.span(delimiters.join())))
    }

    fn record(&mut self, record: &syn::ExprStruct) -> ExprId {
        let path = self.path(record.qself.as_ref(), &record.path);
        let fields =
            record.fields.iter().map(|field| (member(&field.member).0, self.value(&field.expr))).collect();
        let base = record.rest.as_ref().map(|base| self.value(base));
        self.push(
            ExprKind::Record { path, fields, base },
            self.reach(record.brace_token.span.close(), Some(path)),
        )
    }

    pub(super) fn range(&mut self, range: &syn::ExprRange) -> ExprId {
        let start = range.start.as_ref().map(|bound| self.place(bound));
        let end = range.end.as_ref().map(|bound| self.place(bound));
        let dots = range.limits.span();
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let span = self.reach(dots, start).to(self.reach(dots, end));
        self.push(ExprKind::Range { start, end, step: None, inclusive }, span)
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> ExprId {
        let operand = self.place(&unary.expr);
        let span = self.reach(unary.op.span(), Some(operand));
        let kind = match unary.op {
            syn::UnOp::Deref(_) => ExprKind::Deref(operand),
            syn::UnOp::Not(_) => ExprKind::Unary(UnaryOp::Invert, operand),
            _ if matches!(*unary.expr, Expr::Lit(_)) && self.negate(operand, span) => return operand,
            _ => ExprKind::Unary(UnaryOp::Neg, operand),
        };
        self.push(kind, span)
    }

    fn negate(&mut self, literal: ExprId, span: Span) -> bool {
        let literal = &mut self.module.exprs[literal.0 as usize];
        match &mut literal.kind {
            ExprKind::Float(value, _) => *value = -*value,
            ExprKind::Int(value, _) => *value = value.wrapping_neg(),
            _ => return false,
        }
        literal.span = span;
        true
    }

    /// Operands are not copied: no operator changes them, except a user's, which copies on entry.
    fn binary(&mut self, binary: &syn::ExprBinary) -> ExprId {
        let (left, right) = (self.place(&binary.left), self.place(&binary.right));
        let compare = |op| ExprKind::Compare(left, vec![(op, right)]);
        let compute = |op| ExprKind::Binary(op, left, right);
        let update = |op| ExprKind::Update { op, target: left, value: right };
        let kind = match binary.op {
            BinOp::And(_) => ExprKind::And(left, right),
            BinOp::Or(_) => ExprKind::Or(left, right),
            BinOp::Eq(_) => compare(CompareOp::Eq),
            BinOp::Ne(_) => compare(CompareOp::Ne),
            BinOp::Lt(_) => compare(CompareOp::Lt),
            BinOp::Le(_) => compare(CompareOp::Le),
            BinOp::Gt(_) => compare(CompareOp::Gt),
            BinOp::Ge(_) => compare(CompareOp::Ge),
            BinOp::Add(_) => compute(BinaryOp::Add),
            BinOp::Sub(_) => compute(BinaryOp::Sub),
            BinOp::Mul(_) => compute(BinaryOp::Mul),
            BinOp::Div(_) => compute(BinaryOp::Div),
            BinOp::Rem(_) => compute(BinaryOp::Rem),
            BinOp::BitAnd(_) => compute(BinaryOp::BitAnd),
            BinOp::BitOr(_) => compute(BinaryOp::BitOr),
            BinOp::BitXor(_) => compute(BinaryOp::BitXor),
            BinOp::Shl(_) => compute(BinaryOp::Shl),
            BinOp::Shr(_) => compute(BinaryOp::Shr),
            BinOp::AddAssign(_) => update(BinaryOp::Add),
            BinOp::SubAssign(_) => update(BinaryOp::Sub),
            BinOp::MulAssign(_) => update(BinaryOp::Mul),
            BinOp::DivAssign(_) => update(BinaryOp::Div),
            BinOp::RemAssign(_) => update(BinaryOp::Rem),
            BinOp::BitAndAssign(_) => update(BinaryOp::BitAnd),
            BinOp::BitOrAssign(_) => update(BinaryOp::BitOr),
            BinOp::BitXorAssign(_) => update(BinaryOp::BitXor),
            BinOp::ShlAssign(_) => update(BinaryOp::Shl),
            BinOp::ShrAssign(_) => update(BinaryOp::Shr),
            _ => ExprKind::Unknown("operator".into()),
        };
        self.push(kind, self.extent(left).to(self.extent(right)))
    }

    pub(super) fn literal(&mut self, literal: &Lit) -> ExprId {
        let kind = match literal {
            Lit::Float(number) => float(number.base10_digits(), number.suffix()),
            Lit::Int(number) if number.suffix().starts_with('f') => {
                float(number.base10_digits(), number.suffix())
            }
            Lit::Int(number) => integer(number.base10_digits(), number.suffix()),
            Lit::Bool(truth) => Some(ExprKind::Bool(truth.value)),
            Lit::Str(text) => Some(ExprKind::Str(text.value().into())),
            Lit::Char(letter) => Some(ExprKind::Str(letter.value().to_string().into())),
            Lit::Byte(byte) => Some(ExprKind::Int(byte.value().into(), IntType { bits: 8, unsigned: true })),
            _ => None,
        };
        self.push(kind.unwrap_or_else(|| ExprKind::Unknown("literal".into())), self.span(literal.span()))
    }
}

fn float(digits: &str, suffix: &str) -> Option<ExprKind> {
    let width = if let Some(Type::Float(width)) = primitive(suffix) { width } else { Width::Weak };
    Some(ExprKind::Float(digits.parse().ok()?, width))
}

/// A `u64` above `i64::MAX` is held by its bits.
fn integer(digits: &str, suffix: &str) -> Option<ExprKind> {
    let ty = if let Some(Type::Int(ty)) = primitive(suffix) { ty } else { IntType::default() };
    Some(match digits.parse() {
        Ok(value) => ExprKind::Int(value, ty),
        Err(_) => ExprKind::Int(
            digits.parse::<u64>().ok()? as i64,
            IntType { bits: 64, unsigned: !suffix.starts_with('i') },
        ),
    })
}
