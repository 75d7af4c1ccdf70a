//! Small slips in correct steps are flagged, and rewrites that keep the meaning keep the verdict.

mod edits;

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::support::programs::{Failures, Findings, Language, Program, lint_all};

fn subjects() -> Vec<Program> {
    let stems = ["rk4", "rkf45", "verlet", "quaternion", "gravity", "spring"];
    stems
        .iter()
        .flat_map(|stem| Language::BOTH.map(|language| Program::load("mutation", language, stem)))
        .collect()
}

/// Whether a program returns these numbers, up to rounding. One that overflows or raises does not.
fn returns(program: &Program, expected: &[f64]) -> bool {
    let result = program.try_eval("result", &[]).ok();
    let numbers = result.and_then(|value| serde_json::from_value::<Vec<f64>>(value).ok());
    numbers.is_some_and(|numbers| numbers.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-11))
}

#[test]
fn the_unmutated_steps_pass() {
    let subjects = subjects();
    let mut failures = Failures::default();
    for (subject, findings) in subjects.iter().zip(lint_all(&subjects)) {
        failures.check(
            findings.passes() && findings.was_run(),
            &subject.name,
            "a run and no warning",
            &findings,
        );
    }
    failures.finish();
}

#[test]
fn nine_in_ten_mutants_are_flagged() {
    let (mut total, mut survived) = (0, 0);
    for subject in subjects() {
        let expected: Vec<f64> = subject.eval("result", &[]);
        let mutants: Vec<_> =
            edits::mutants(&subject).into_par_iter().filter(|mutant| !returns(mutant, &expected)).collect();
        assert!(mutants.len() >= 10, "{} has only {} mutants", subject.name, mutants.len());
        let mut survivors = Vec::new();
        for (mutant, findings) in mutants.iter().zip(lint_all(&mutants)) {
            assert_eq!(findings.problem, None, "{}", mutant.name);
            if findings.passes() {
                survivors.push(mutant);
            }
        }
        println!("{}: {} of {} survived", subject.name, survivors.len(), mutants.len());
        for mutant in &survivors {
            println!("    {}", mutant.name);
        }
        total += mutants.len();
        survived += survivors.len();
    }
    println!("flagged {} of {total}", total - survived);
    assert!(survived * 10 <= total, "{survived} of {total} mutants survived");
}

fn verdict(findings: &Findings) -> BTreeSet<(&str, &str)> {
    findings.warnings().map(|finding| (finding.rule.as_str(), finding.verdict.as_str())).collect()
}

#[test]
fn rewrites_keep_the_verdict() {
    let mut failures = Failures::default();
    for subject in subjects() {
        let expected: Vec<f64> = subject.eval("result", &[]);
        for rewrite in edits::rewrites(&subject) {
            assert!(returns(&rewrite, &expected), "{} changes the result", rewrite.name);
        }
        let mutants = edits::mutants(&subject);
        let sample = mutants.iter().step_by(mutants.len().div_ceil(3));
        for original in sample.chain([&subject]) {
            let rewrites = edits::rewrites(original);
            let mut all = lint_all(rewrites.iter().chain([original]));
            let before = all.pop().unwrap();
            for (rewrite, after) in rewrites.iter().zip(all) {
                let expected = format!("{:?}", verdict(&before));
                failures.check(verdict(&after) == verdict(&before), &rewrite.name, &expected, &after);
            }
        }
    }
    failures.finish();
}
