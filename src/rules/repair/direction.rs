//! Repairs that give a vector or a quaternion a length of one.

use super::code::Code;
use super::edit::Binding;
use super::{Candidate, Fault};
use crate::ir::{BinaryOp, ExprKind};
use crate::rules::Edit;

const TITLE: &str = "normalise the direction";

pub fn normalise(fault: &Fault) -> Option<Vec<Candidate>> {
    let (product, offset) = (fault.code, fault.clue()?);
    let excess = fault.measured("distance_exponent")? - fault.measured("intended_exponent")?;
    let names = names_of(offset).filter(|_| product.takes_literals())?;
    let known = known_length(product, &names);
    let is_call = product.arguments().is_some();
    let vector = product.descendants().into_iter().rfind(|code| names == [code.text()]);
    let mut candidates = Vec::new();
    if let Some(vector) = vector.filter(|_| excess == 1.0 || is_call) {
        candidates.extend(unit(vector, known).map(|edit| Candidate::new(TITLE, vec![edit])));
    }
    let computed = match vector {
        Some(vector) => vector.lengths(),
        None => Vec::from_iter(
            (names.len() > 1 && offset.takes_methods()).then(|| product.root_of_squares(&names)),
        ),
    };
    for length in known.map_or(computed, |known| vec![known.to_owned()]) {
        let length = product.nonzero(&length);
        match vector.filter(|_| is_call) {
            Some(vector) => candidates.push(Candidate::new(TITLE, vec![vector.divided(&length)])),
            None if is_call => {}
            None => {
                let divisor = if excess == 2.0 { product.squared(&length) } else { length };
                let divided = |product: Code| Some(vec![value_of(product).divided(&divisor)]);
                candidates.extend(Candidate::on_each_axis(TITLE, product, divided).into_iter().take(1));
            }
        }
    }
    Some(candidates)
}

/// The right side of `x *= y`, or else the expression itself.
fn value_of(code: Code) -> Code {
    if let ExprKind::Update { value, .. } = code.kind() { code.at(*value) } else { code }
}

/// What the offset is called: one name for a vector, or one for each component.
fn names_of<'p>(offset: Code<'p>) -> Option<Vec<&'p str>> {
    let name = |part: Code<'p>| {
        let bound =
            part.statement()?.bindings().into_iter().find(|(_, value)| value.span().contains(part.span()));
        Some(bound.map_or(part, |(place, _)| place).text())
    };
    let mut names = offset.twins().into_iter().map(name).collect::<Option<Vec<_>>>()?;
    names.dedup();
    Some(names)
}

/// A variable that holds the offset's length here.
fn known_length<'p>(at: Code<'p>, names: &[&str]) -> Option<&'p str> {
    let measures = |value: Code| {
        let value =
            value.subject().and_then(Code::definition).filter(|_| value.name() == "sqrt").unwrap_or(value);
        names.iter().all(|name| value.mentions(name))
    };
    at.earlier_bindings()
        .find(|(_, value)| value.is_length() && measures(*value))
        .map(|(place, _)| place.text())
}

fn unit(vector: Code, length: Option<&str>) -> Option<Edit> {
    if let Some(ExprKind::Sequence(_, items)) = vector.definition().map(Code::kind) {
        let (name, length) = (vector.text(), vector.nonzero(length?));
        let opening = vector.definition()?.text().chars().next()?;
        let part = |index| match (vector.is_rust(), opening) {
            (true, '(') => format!("{name}.{index} / {length}"),
            _ => format!("{name}[{index}] / {length}"),
        };
        let parts = (0..items.len()).map(part).collect::<Vec<_>>().join(", ");
        return Some(vector.replace(
            &if opening == '[' { format!("[{parts}]") } else { format!("({parts})") },
            Binding::Atom,
        ));
    }
    let method = vector.normaliser(true)?;
    Some(vector.replace(&format!("{}.{method}()", vector.operand(Binding::Atom)), Binding::Atom))
}

pub fn guard(fault: &Fault) -> Option<Vec<Candidate>> {
    Some(Candidate::on_each_axis("give a zero vector where the length is zero", fault.code, |code| {
        if code.name() == "normalize" && code.uses_glam() {
            let vector = code.receiver()?;
            return Some(vec![code.edit(vector.extent().end, code.span().end, ".normalize_or_zero()")]);
        }
        let length = match *code.kind() {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::TrueDiv, _, length)
            | ExprKind::Update { op: BinaryOp::Div | BinaryOp::TrueDiv, value: length, .. } => {
                code.at(length)
            }
            _ => return None,
        };
        code.takes_literals()
            .then(|| vec![length.replace(&code.nonzero(&length.operand(Binding::Atom)), Binding::Atom)])
    }))
}

pub fn renormalise(fault: &Fault) -> Option<Vec<Candidate>> {
    let (sum, statement) = (fault.code, fault.code.statement()?);
    let targets: Vec<Code> = sum.twins().into_iter().filter_map(|twin| twin.statement()?.target()).collect();
    let mut edits = Vec::new();
    match targets[..] {
        [first, second, _, last] if first != second => edits.push(by_components(&targets, last.statement()?)),
        [item] if statement.parent()?.parent().is_some_and(Code::is_loop) && is_loop_item(item) => {
            let each = statement.parent()?.parent()?;
            edits.push(each.insert_after(&each.normalised_items(item.children().first()?.text())));
        }
        [whole, ..] => edits.extend(as_a_whole(whole, statement)),
        [] => edits.push(sum.normaliser(false).map(|method| called(sum, method))),
    }
    Some(
        edits
            .into_iter()
            .flatten()
            .map(|edit| Candidate::new("renormalise after the update", vec![edit]))
            .collect(),
    )
}

fn called(code: Code, method: &str) -> Edit {
    code.replace(&format!("{}.{method}()", code.operand(Binding::Atom)), Binding::Atom)
}

/// Whether it is `q[i]`, where `i` counts the nearest loop.
fn is_loop_item(item: Code) -> bool {
    let counters = item.ancestors().find(|code| code.is_loop()).map(Code::stores).unwrap_or_default();
    let ExprKind::Index(_, index) = *item.kind() else { return false };
    counters.iter().any(|counter| counter.text() == item.at(index).text())
}

fn by_components(parts: &[Code], last: Code) -> Option<Edit> {
    let (norm, names) = (last.fresh_name("norm"), parts.iter().map(|part| part.text()).collect::<Vec<_>>());
    let is_declared = last.text().starts_with("let ");
    let divided = names.iter().map(|name| {
        if is_declared {
            last.declaration(name, &format!("{name} / {norm}"))
        } else {
            last.statement_text(&format!("{name} /= {norm}"))
        }
    });
    let lines: Vec<String> =
        [last.declaration(&norm, &last.root_of_squares(&names))].into_iter().chain(divided).collect();
    last.insert_after(&lines).filter(|_| parts.iter().all(|part| part.takes_methods()))
}

fn as_a_whole(whole: Code, statement: Code) -> Vec<Option<Edit>> {
    let (name, value) = (whole.text(), statement.bindings().first().map(|binding| binding.1));
    let then = |line: String| statement.insert_after(&[statement.statement_text(&line)]);
    let is_list = value
        .is_some_and(|value| matches!(value.kind(), ExprKind::Comprehension { .. } | ExprKind::Sequence(..)));
    if is_list {
        return vec![
            statement
                .insert_after(&statement.normalised_items(name))
                .filter(|_| !statement.text().starts_with("let ")),
        ];
    }
    let by_method = whole.normaliser(false).and_then(|method| match value {
        Some(value) => Some(called(value, method)),
        None => then(format!("{name} = {}.{method}()", whole.operand(Binding::Atom))),
    });
    let by_length = whole
        .lengths()
        .into_iter()
        .filter(|_| !whole.is_rust())
        .map(|length| then(format!("{name} /= {length}")));
    std::iter::once(by_method).chain(by_length).collect()
}
