//! Mutants and rewrites of the assignments that a fixture marks with a `mutate` comment.
//!
//! A fixture's `siblings:` comment lists, separated by commas, groups of names that are easily confused.
//! Its timestep is called `dt`. In Rust every operand on a marked line is an `f64`, so all edits compile.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::support::programs::{Language, Program};

static MARKED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^( *)(let )?(\S+) ([-+]?=) (.*?);? +(?:#|//) mutate$").unwrap());
/// A number, a name with its indices, or an operator; each with the spaces before it.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" *(?:[\w.]+(?:\[\w+\])*|\S)").unwrap());

/// The parts of a marked line.
#[derive(Clone)]
struct Assignment {
    language: Language,
    indent: String,
    binding: String,
    target: String,
    operator: String,
    value: Vec<String>,
}

impl Assignment {
    fn parse(line: &Captures, language: Language) -> Self {
        let part = |index| line.get(index).map_or("", |part| part.as_str()).to_owned();
        let value = TOKEN.find_iter(&line[5]).map(|token| token.as_str().to_owned()).collect();
        Self { language, indent: part(1), binding: part(2), target: part(3), operator: part(4), value }
    }

    fn token(&self, index: usize) -> &str {
        self.value.get(index).map_or("", |token| token.trim())
    }

    /// Whether a token is a whole number or variable, as opposed to an operator or a function.
    fn is_operand(&self, index: usize) -> bool {
        self.token(index).starts_with(char::is_alphanumeric) && self.token(index + 1) != "("
    }

    fn with_token(&self, index: usize, new: &str) -> Self {
        let mut changed = self.clone();
        changed.value[index] = self.value[index].replace(self.token(index), new);
        changed
    }

    fn with_value(&self, value: String) -> Self {
        Self { value: vec![value], ..self.clone() }
    }

    fn code(&self) -> String {
        let Self { binding, target, operator, value, .. } = self;
        format!("{binding}{target} {operator} {}", value.concat())
    }

    fn line(&self) -> String {
        format!("{}{}{} mutate", self.indent, self.code(), self.language.pick("  #", "; //"))
    }
}

fn siblings(program: &Program) -> Vec<Vec<&str>> {
    let list = program.source.lines().find_map(|line| line.split_once("siblings:")).unwrap().1;
    list.split(',').map(|group| group.split_whitespace().collect()).collect()
}

/// What a slip could turn a token into: another sign, coefficient, power of the timestep or variable.
fn slips(token: &str, opens_operand: bool, siblings: &[Vec<&str>]) -> Vec<String> {
    match (token, token.parse::<f64>()) {
        ("+", _) => vec!["-".into()],
        ("-", _) => vec![if opens_operand { "" } else { "+" }.into()],
        ("dt", _) => vec!["1.0".into(), "(dt * dt)".into()],
        (_, Ok(number)) => vec![format!("{:?}", 2.0 * number)],
        _ => siblings
            .iter()
            .filter_map(|group| {
                let place = group.iter().position(|name| *name == token)?;
                // In a longer group a later name may be a stage that is not computed yet.
                let other = if group.len() == 2 { 1 - place } else { place.checked_sub(1)? };
                Some(group[other].into())
            })
            .collect(),
    }
}

/// Every program that differs from this one by one slip on a marked line.
pub fn mutants(program: &Program) -> Vec<Program> {
    let siblings = siblings(program);
    let mut mutants = Vec::new();
    for marked in MARKED.captures_iter(&program.source) {
        let line = Assignment::parse(&marked, program.language);
        let mut changed = Vec::new();
        if line.operator != "=" {
            let operator = if line.operator == "+=" { "-=" } else { "+=" }.into();
            changed.push(Assignment { operator, ..line.clone() });
        }
        for index in 0..line.value.len() {
            let opens_operand = index == 0 || matches!(line.token(index - 1), "(" | ",");
            let slips = slips(line.token(index), opens_operand, &siblings);
            changed.extend(slips.iter().map(|slip| line.with_token(index, slip)));
        }
        for line in changed {
            let mut source = program.source.clone();
            source.replace_range(marked.get(0).unwrap().range(), &line.line());
            mutants.push(program.variant(&format!("`{}`", line.code()), source));
        }
    }
    mutants
}

/// The same program, spelled in five other ways.
pub fn rewrites(program: &Program) -> Vec<Program> {
    vec![
        program.variant("renamed", rename(program)),
        program.variant("with factors reordered", rewrite_lines(program, reorder_factors)),
        program.variant("with temporaries", rewrite_lines(program, hoist_value)),
        program.variant("without compound assignment", rewrite_lines(program, expand_assignment)),
        program.variant("with helpers", extract_helpers(program)),
    ]
}

fn rewrite_lines(program: &Program, mut rewrite: impl FnMut(Assignment) -> String) -> String {
    MARKED
        .replace_all(&program.source, |line: &Captures| rewrite(Assignment::parse(line, program.language)))
        .into()
}

fn rename(program: &Program) -> String {
    let groups = siblings(program);
    let names: Vec<_> =
        groups.iter().flatten().filter_map(|name| name.split('[').next()).chain(["dt"]).collect();
    let renamed = Regex::new(r"\w+").unwrap().replace_all(&program.source, |word: &Captures| {
        let place = names.iter().position(|name| **name == word[0]);
        place.map_or_else(|| word[0].to_owned(), |place| format!("item{place}"))
    });
    renamed.into()
}

/// Swaps the first two factors of each product that starts with two plain operands.
fn reorder_factors(line: Assignment) -> String {
    let mut swapped = line.clone();
    for index in 0..line.value.len() {
        let starts_product = index == 0 || !matches!(line.token(index - 1), "*" | "/");
        if starts_product
            && line.is_operand(index)
            && line.token(index + 1) == "*"
            && line.is_operand(index + 2)
        {
            swapped =
                swapped.with_token(index, line.token(index + 2)).with_token(index + 2, line.token(index));
        }
    }
    swapped.line()
}

fn hoist_value(line: Assignment) -> String {
    let binding = line.language.pick("", "let ").into();
    let temporary = Assignment { binding, target: "held".into(), operator: "=".into(), ..line.clone() };
    format!("{}\n{}", temporary.line(), line.with_value("held".into()).line())
}

fn expand_assignment(line: Assignment) -> String {
    let sign = line.operator.trim_end_matches('=');
    if sign.is_empty() {
        return line.line();
    }
    let value = format!("{} {sign} ({})", line.target, line.value.concat());
    Assignment { operator: "=".into(), ..line.with_value(value) }.line()
}

/// Moves each marked value into a function that takes one argument for each use of a variable.
fn extract_helpers(program: &Program) -> String {
    let mut helpers = Vec::new();
    let rest = rewrite_lines(program, |line| {
        let (mut body, mut parameters, mut arguments) = (line.clone(), Vec::new(), Vec::new());
        for index in 0..line.value.len() {
            if line.is_operand(index) && line.token(index).starts_with(char::is_alphabetic) {
                body = body.with_token(index, &format!("p{index}"));
                parameters.push(format!("p{index}{}", line.language.pick("", ": f64")));
                arguments.push(line.token(index));
            }
        }
        let (name, parameters, body) =
            (format!("part{}", helpers.len()), parameters.join(", "), body.value.concat());
        helpers.push(line.language.pick(
            format!("def {name}({parameters}):\n    return {body}\n"),
            format!("fn {name}({parameters}) -> f64 {{\n    {body}\n}}\n"),
        ));
        line.with_value(format!("{name}({})", arguments.join(", "))).line()
    });
    helpers.concat() + &rest
}
