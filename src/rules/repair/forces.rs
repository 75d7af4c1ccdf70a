//! Repairs of forces: a damper's sign, and an accumulator that is never reset.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{BinaryOp, ExprKind, UnaryOp};
use crate::rules::Edit;

pub fn oppose(fault: &Fault) -> Option<Vec<Candidate>> {
    let ways = [flipped, exchanged, negated_first];
    let on_axes = |way: fn(Code) -> Option<Edit>| {
        Candidate::on_each_axis("make the damper oppose the motion", fault.code, |sum| Some(vec![way(sum)?]))
    };
    let (all, alone): (Vec<_>, Vec<_>) =
        ways.into_iter().map(on_axes).map(|mut both| (both.pop(), both.pop())).unzip();
    let mut candidates: Vec<Candidate> = Vec::new();
    for candidate in alone.into_iter().chain(all).flatten() {
        if !candidates.contains(&candidate) {
            candidates.push(candidate);
        }
    }
    Some(candidates)
}

/// `a + b` and `a += b` become `a - b` and `a -= b`, and the reverse.
fn flipped(sum: Code) -> Option<Edit> {
    let (ExprKind::Binary(op, left, _) | ExprKind::Update { op, target: left, .. }) = *sum.kind() else {
        return None;
    };
    let (old, new) = match op {
        BinaryOp::Add => ('+', "-"),
        BinaryOp::Sub => ('-', "+"),
        _ => return None,
    };
    let end = sum.at(left).extent().end;
    let at = end + sum.file().get(end as usize..)?.find(old)? as u32;
    Some(sum.edit(at, at + 1, new))
}

/// Two velocities become the second less the first.
fn exchanged(sum: Code) -> Option<Edit> {
    let (_, left, right) = sum.binary().filter(|(_, left, right)| left.is_place() && right.is_place())?;
    Some(sum.replace(&format!("{} - {}", right.text(), left.text()), Binding::Sum))
}

/// In Rust only a sign that is there is changed, since the type may have no negation.
fn negated_first(sum: Code) -> Option<Edit> {
    let term = sum.binary()?.1;
    let first = *term.factors().first().filter(|_| term.terms().len() == 1)?;
    match *first.kind() {
        ExprKind::Unary(UnaryOp::Neg, inner) => Some(first.replace_by(first.at(inner))),
        _ => (!sum.is_rust()).then(|| sum.edit(term.span().start, term.span().start, "-")),
    }
}

/// Zeroes the accumulator once the velocity has taken it up.
pub fn clear(fault: &Fault) -> Option<Vec<Candidate>> {
    let (name, kick) = (fault.code.statement()?.target()?.name(), fault.clue()?);
    let index = kick.descendants().iter().position(|code| code.is_place() && code.name() == name)?;
    let reset = |kick: Code| {
        let (force, velocity) = (*kick.descendants().get(index)?, kick.statement()?.target()?);
        let is_writable = !force.is_rust() || force.root().text() == velocity.root().text();
        let zeroing = zeroing(force).filter(|_| force.is_place() && is_writable && force.takes_literals())?;
        Some(force.statement_text(&format!("{} {zeroing}", force.text())))
    };
    let kicks = kick.twins();
    let mut resets = kicks.iter().copied().map(reset).collect::<Option<Vec<_>>>()?;
    resets.dedup();
    let edit = last_read(kicks.last()?.statement()?, name)?.insert_after(&resets)?;
    Some(vec![Candidate::new("reset the force after it is used", vec![edit])])
}

/// The last statement, from the kick on, that uses the force. Nothing where a reset cannot follow it.
fn last_read<'p>(kick: Code<'p>, name: &str) -> Option<Code<'p>> {
    let block = kick.parent()?;
    let is_later =
        |code: &Code| code.is_place() && code.name() == name && code.span().start >= kick.span().start;
    let uses: Vec<Code> = kick.neighbours().into_iter().filter(is_later).collect();
    let last = uses
        .iter()
        .max_by_key(|code| code.span().start)?
        .ancestors()
        .find(|code| code.parent() == Some(block))?;
    let leaves = |code: &Code| {
        matches!(code.kind(), ExprKind::Return(_) | ExprKind::Break(..) | ExprKind::Continue(_))
    };
    let passed = |code: &Code| (kick.span().start..last.span().end).contains(&code.span().start);
    (!block.descendants().iter().filter(|code| passed(code)).any(leaves)).then_some(last)
}

fn zeroing(force: Code) -> Option<&'static str> {
    let starts = |code: Code<'_>| match code.kind() {
        ExprKind::Record { fields, .. } => {
            fields.iter().any(|(name, value)| *name == force.name() && code.at(*value).literal().is_some())
        }
        _ => code
            .bindings()
            .iter()
            .any(|(place, value)| place.name() == force.name() && value.literal().is_some()),
    };
    if force.whole_module().into_iter().any(starts) {
        return Some("= 0.0");
    }
    let has_operator =
        !force.is_rust() || !force.program_has("Mul<f") && (force.uses_glam() || force.uses_nalgebra());
    has_operator.then_some("*= 0.0")
}
