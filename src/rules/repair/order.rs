//! Turns forward Euler into semi-implicit Euler: the position moves with the new velocity.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{ExprKind, Site};
use crate::rules::Edit;
use crate::source::Span;

pub fn semi_implicit<'p>(fault: &Fault<'p>) -> Option<Vec<Candidate>> {
    let (drift, kick) = (fault.code, fault.clue()?);
    let (drifts, kicks) = (drift.twins(), kicks(kick, drift.twins().len()));
    let edits =
        if drift.function()?.body != kick.function()?.body || drift.site.module() != kick.site.module() {
            swapped_calls(drift, kick)?
        } else if drift.statement() == kick.statement() {
            named_first(fault, &drifts, &kicks)?
        } else {
            reordered(fault, &drifts, &kicks)?
        };
    Some(vec![Candidate::new("move with the new velocity", edits)])
}

/// The kick on each axis. They may differ in form, since gravity acts on one.
fn kicks(kick: Code<'_>, axes: usize) -> Vec<Code<'_>> {
    let stem = |code: Code| Some(code.target()?.text().replace(['x', 'y', 'z'], "#"));
    let statements = kick.statement().and_then(Code::parent).map(Code::children).unwrap_or_default();
    let alike: Vec<Code> = statements
        .into_iter()
        .filter(|&other| stem(other).is_some() && stem(other) == kick.statement().and_then(stem))
        .collect();
    if kick.twins().len() != axes && alike.len() == axes { alike } else { kick.twins() }
}

/// The factor of the drift that is the old velocity.
fn old_velocity<'p>(fault: &Fault, drift: Code<'p>) -> Option<Code<'p>> {
    let term = drift.increments().into_iter().find(|&term| fault.degree(term) == 1.0)?;
    let mut factors =
        term.factors().into_iter().filter(|&factor| !fault.is_timestep(factor) && factor.is_place());
    factors.next().filter(|_| factors.next().is_none())
}

/// Where one statement computes both, the new velocity gets a name before it.
fn named_first(fault: &Fault, drifts: &[Code], kicks: &[Code]) -> Option<Vec<Edit>> {
    let statement = drifts.first().filter(|_| drifts.len() == kicks.len())?.statement()?;
    let (mut edits, mut declarations) = (Vec::new(), Vec::new());
    for (&drift, &kick) in drifts.iter().zip(kicks) {
        let old = old_velocity(fault, drift).filter(|_| drift != kick)?;
        if kick
            .ancestors()
            .take_while(|&code| code != statement)
            .any(|code| code.is_loop() || matches!(code.kind(), ExprKind::If { .. } | ExprKind::Match { .. }))
        {
            return None;
        }
        let words =
            old.text().split(|c: char| !c.is_alphanumeric()).filter(|word| !["", "self"].contains(word));
        let name = kick.fresh_name(&format!("new_{}", words.collect::<Vec<_>>().join("_")));
        declarations.push(kick.declaration(&name, kick.text()));
        edits.extend([old.replace(&name, Binding::Atom), kick.replace(&name, Binding::Atom)]);
    }
    edits.push(statement.insert_before(&declarations)?);
    Some(edits)
}

/// How the new velocity is read once its statement has run.
fn new_velocity(kick: Code) -> Option<String> {
    let statement = kick.statement()?;
    match statement.name() {
        "append" => Some(format!("{}[-1]", statement.receiver()?.text())),
        _ => Some(statement.target()?.text().to_owned()),
    }
}

/// Makes each drift read the new velocity, and moves it below the kicks if it is above them.
fn reordered(fault: &Fault, drifts: &[Code], kicks: &[Code]) -> Option<Vec<Edit>> {
    let last = kicks.last()?.statement()?;
    let (mut edits, mut moved) = (Vec::new(), String::new());
    for (axis, &drift) in drifts.iter().enumerate() {
        let statement = drift.statement()?;
        let kick = kicks.get(axis).filter(|_| kicks.len() == drifts.len());
        let reads = kick.and_then(|&kick| Some((old_velocity(fault, drift)?, new_velocity(kick)?)));
        let is_stale = |(old, new): &(Code, String)| old.text() != new && !old.mentions(new);
        let mut inner: Vec<Edit> =
            reads.filter(is_stale).map(|(old, new)| old.replace(&new, Binding::Atom)).into_iter().collect();
        // The new velocity holds the acceleration already.
        inner.extend(
            drift
                .increments()
                .into_iter()
                .filter(|&term| fault.degree(term) == 2.0)
                .filter_map(Code::dropped),
        );
        if statement.span().start > last.span().start {
            edits.extend(inner);
            continue;
        }
        let anchor = last.ancestors().find(|code| code.parent() == statement.parent())?;
        let lines = with_comment(statement, has_comment(kicks[0].statement()?))
            .filter(|_| anchor == last && can_pass(statement, last))?;
        moved += &format!("\n{}", rewritten(statement, lines, inner)?);
        edits.push(statement.remove_lines(lines));
    }
    if !moved.is_empty() {
        let end = last.lines()?.end;
        edits.push(last.edit(end, end, moved));
    }
    Some(edits)
}

/// Whether nothing up to `last` reads what the statement stores, or leaves the block.
fn can_pass(statement: Code, last: Code) -> bool {
    let stored = statement.target().or(statement.receiver()).map_or("", Code::text);
    let between = Span::new(statement.span().end, last.span().end);
    let passed = statement.parent().map(Code::descendants).unwrap_or_default();
    !passed.into_iter().filter(|code| between.contains(code.span())).any(|code| {
        code.text() == stored
            || may_read(code, statement)
            || matches!(code.kind(), ExprKind::Break(..) | ExprKind::Continue(_) | ExprKind::Return(_))
    })
}

/// Whether this calls a function of the program's that may see what the statement stores.
fn may_read(call: Code, statement: Code) -> bool {
    let stored = statement.target().or(statement.receiver()).map_or("", Code::name);
    let bodies = |call: Code| {
        let modules = call.program.module_ids().filter(|_| call.arguments().is_some());
        let functions = modules
            .flat_map(|id| call.program.module(id).functions.iter().map(move |function| (id, function)));
        functions
            .filter(|(_, function)| function.name == call.name())
            .map(|(id, function)| Site::new(id, function.body))
            .collect::<Vec<_>>()
    };
    let is_shared = |code: Code| {
        code.name() == stored
            && matches!(
                code.kind(),
                ExprKind::Attr(..) | ExprKind::Global(_) | ExprKind::Local { depth: 1.., .. }
            )
    };
    let is_deeper = |code: Code| code.statement() == Some(code) && !bodies(code).is_empty();
    let mut parts = bodies(call).into_iter().flat_map(|body| Code::new(call.program, body).descendants());
    parts.any(|code| is_shared(code) || is_deeper(code))
}

fn line_above(statement: Code) -> Option<(u32, String)> {
    let end = statement.lines()?.start.checked_sub(1)?;
    let line = statement.before(end);
    Some((end - line.len() as u32, line))
}

fn has_comment(statement: Code) -> bool {
    line_above(statement).is_some_and(|(_, line)| statement.is_comment(&line))
}

/// A comment above the drift is its own if the kick has one too. Otherwise it may head both.
fn with_comment(statement: Code, is_own: bool) -> Option<Span> {
    let lines = statement.lines()?;
    let start = line_above(statement)
        .filter(|_| is_own && has_comment(statement))
        .map_or(lines.start, |above| above.0);
    Some(Span::new(start, lines.end))
}

fn rewritten(statement: Code, lines: Span, mut edits: Vec<Edit>) -> Option<String> {
    let mut text = statement.file().get(lines.range())?.to_owned();
    edits.sort_by_key(|edit| std::cmp::Reverse(edit.at.span));
    for Edit { at, replacement } in edits {
        let range =
            at.span.start.checked_sub(lines.start)? as usize..at.span.end.checked_sub(lines.start)? as usize;
        text.get(range.clone())?;
        text.replace_range(range, &replacement);
    }
    Some(text)
}

/// Where each has a function of its own, swaps the two in the block or schedule that lists them.
fn swapped_calls(drift: Code, kick: Code) -> Option<Vec<Edit>> {
    let (first, second) = (drift.function()?.name, kick.function()?.name);
    let lists = drift
        .whole_module()
        .into_iter()
        .filter(|code| matches!(code.kind(), ExprKind::Block(_) | ExprKind::Sequence(..)));
    lists.map(Code::children).find_map(|items| {
        let pair = items
            .windows(2)
            .find(|pair| pair[0].name() == first.as_str() && pair[1].name() == second.as_str())?;
        Some(vec![pair[0].replace_by(pair[1]), pair[1].replace_by(pair[0])])
    })
}
