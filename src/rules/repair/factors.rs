//! Repairs that put a factor right: a 1/2, a power of the timestep, a decay for each frame.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{BinaryOp, ExprKind};
use crate::rules::Edit;
use crate::rules::wording::number;

pub fn taylor_half(fault: &Fault) -> Option<Vec<Candidate>> {
    let term = match fault.clue().filter(|&term| term != fault.code) {
        Some(term) => term,
        None => term_of_degree(fault, fault.code.increments(), 2.0)?,
    };
    Some(Candidate::on_each_axis("halve the acceleration term", term, |term| {
        Some(vec![halved(fault, term)?])
    }))
}

/// It may lie inside a product, as in `(v + a*dt) * dt`.
fn term_of_degree<'p>(fault: &Fault, terms: Vec<Code<'p>>, degree: f64) -> Option<Code<'p>> {
    let inside = |term: &Code<'p>| {
        let sum = term.factors().into_iter().find(|factor| factor.terms().len() > 1)?;
        term_of_degree(fault, sum.terms(), degree - fault.degree(*term) + fault.degree(sum))
    };
    terms.iter().copied().find(|&term| fault.degree(term) == degree).or_else(|| terms.iter().find_map(inside))
}

fn halved(fault: &Fault, term: Code) -> Option<Edit> {
    let first = *term.factors().first()?;
    term.halved(first.literal().is_some() || fault.is_timestep(first))
}

pub fn quaternion_half(fault: &Fault) -> Option<Vec<Candidate>> {
    let code = fault.code;
    let is_turn =
        |code: &Code| code.arguments().is_some() && ["sin", "cos", "sin_cos"].contains(&code.name());
    if fault.measured("turn_ratio")? < 1.0 {
        let start = if is_turn(&code) { code.subject()?.definition()? } else { code };
        let defined = start.descendants().into_iter().filter_map(Code::definition);
        let half =
            std::iter::once(start).chain(defined).flat_map(Code::descendants).find(|&part| is_half(part))?;
        return Some(Candidate::on_each_axis("halve the rate once only", half, |half| {
            Some(vec![half.dropped()?])
        }));
    }
    if is_turn(&code) {
        let angle = code.subject().filter(|_| code.takes_literals())?.text();
        let angles = code.neighbours().into_iter().filter(is_turn).filter_map(Code::subject);
        let edits =
            angles.filter(|other| other.text() == angle).map(|angle| angle.scaled("/", &angle.float("2")));
        return Some(vec![Candidate::new("take the sine and cosine of half the angle", edits.collect())]);
    }
    Some(Candidate::on_each_axis(
        "halve the quaternion's derivative",
        code,
        |sum| match sum.increments()[..] {
            [] => {
                let dt = sum.descendants().into_iter().find(|&part| fault.is_timestep(part))?;
                Some(vec![dt.halved(true)?])
            }
            ref terms => terms.iter().map(|&term| halved(fault, term)).collect(),
        },
    ))
}

fn is_half(code: Code) -> bool {
    match code.parent().and_then(Code::binary) {
        Some((BinaryOp::Mul, ..)) => code.literal() == Some(0.5),
        Some((BinaryOp::Div | BinaryOp::TrueDiv, _, divisor)) => {
            divisor == code && code.literal() == Some(2.0)
        }
        _ => false,
    }
}

pub fn timestep_power(fault: &Fault) -> Option<Vec<Candidate>> {
    let (power, expected) = (fault.measured("power")?, fault.measured("expected_power")?);
    let title = if power < expected {
        "multiply the term by the timestep"
    } else {
        "take a timestep out of the term"
    };
    let rescaled = |term| rescaled(fault, term, expected - power);
    if let Some(term) = fault.clue() {
        return Some(Candidate::on_each_axis(title, term, |term| Some(vec![rescaled(term)?])));
    }
    let wrong =
        |sum: Code<'_>| sum.increments().iter().map(|&term| fault.degree(term) == power).collect::<Vec<_>>();
    let edits = |sum, only_last: bool| {
        let terms =
            Code::increments(sum).into_iter().zip(wrong(sum)).filter_map(|(term, is)| is.then_some(term));
        terms.rev().take(if only_last { 1 } else { usize::MAX }).map(rescaled).collect()
    };
    // The other terms of that power may be the state itself, as in `2*x - previous + a`.
    let choices = [false, true].into_iter().take(wrong(fault.code).iter().filter(|is| **is).count());
    Some(
        choices
            .flat_map(|only_last| Candidate::on_each_axis(title, fault.code, |sum| edits(sum, only_last)))
            .collect(),
    )
}

fn rescaled<'p>(fault: &Fault<'p>, term: Code<'p>, by: f64) -> Option<Edit> {
    let factors = term.factors();
    let own = factors.iter().copied().rfind(|&factor| fault.is_timestep(factor));
    if by == -1.0 {
        let square = factors.iter().find(|factor| fault.degree(**factor) == 2.0 && !factor.is_variable());
        let base = |square: &Code<'p>| square.children().into_iter().find(|&part| fault.is_timestep(part));
        return own.map_or_else(|| Some(square?.replace_by(base(square?)?)), Code::dropped);
    }
    let dt = own.map(|dt| dt.operand(Binding::Power)).or_else(|| fault.timestep_at(term))?;
    let product = vec![dt; [1.0, 2.0].iter().position(|&count| count == by)? + 1].join(&term.spaced("*"));
    Some(term.scaled("*", &product))
}

/// Raises the share that a frame keeps to the number of frames, at today's rate, that `dt` spans.
pub fn per_second(fault: &Fault) -> Option<Vec<Candidate>> {
    let (code, kept) = (fault.code, fault.measured("factor_per_frame")?);
    let (clock, dt) = match fault.timestep_at(code) {
        Some(dt) => (None, dt),
        None => code.added_clock().map(|(edit, dt)| (Some(edit), dt))?,
    };
    let step = fault.draft.step.as_ref().filter(|_| code.takes_literals())?;
    let rate = step.frame_rate;
    let frames = format!("{dt} * {}", code.float(&number(rate)));
    let raised = |factor: Code, is_blend: bool| {
        let one = factor.float("1");
        let base = if is_blend {
            format!("({one} - {})", factor.operand(Binding::Product))
        } else {
            factor.operand(Binding::Atom)
        };
        let (text, binding) = if factor.takes_methods() {
            factor.power(&base, &frames)
        } else {
            (format!("(-{} * {dt}).exp()", factor.float(&number(-rate * kept.ln()))), Binding::Atom)
        };
        if is_blend {
            factor.replace(&format!("{one} - {text}"), Binding::Sum)
        } else {
            factor.replace(&text, binding)
        }
    };
    let (factor, is_blend) = decay_factor(code, kept)?;
    let mut candidates =
        Candidate::on_each_axis("scale the decay with the frame's length", factor, |factor| {
            Some(vec![raised(factor, is_blend)])
        });
    candidates.iter_mut().for_each(|candidate| candidate.edits.extend(clock.clone()));
    Some(candidates)
}

/// The constant, and whether it is the share taken away and not the share kept.
fn decay_factor(code: Code<'_>, kept: f64) -> Option<(Code<'_>, bool)> {
    if let ExprKind::Update { op: BinaryOp::Mul, value, .. } = code.kind() {
        return Some((code.at(*value), false));
    }
    if let Some(arguments) = code.arguments() {
        return Some((*arguments.last()?, true));
    }
    let (_, left, right) = code.binary().filter(|(op, ..)| *op == BinaryOp::Mul)?;
    let statement = code.statement()?;
    let is_state = |side: Code| statement.target().is_some_and(|target| side.mentions(target.text()));
    let (state, factor) =
        if is_state(right) || left.literal().is_some() { (right, left) } else { (left, right) };
    let is_blend = match factor.literal() {
        Some(value) if (kept - 0.5).abs() > 1e-3 => (value - kept).abs() > 1e-3,
        _ => {
            matches!(statement.kind(), ExprKind::Update { .. })
                || state.binary().is_some_and(|(op, ..)| op == BinaryOp::Sub)
        }
    };
    Some((factor, is_blend))
}
