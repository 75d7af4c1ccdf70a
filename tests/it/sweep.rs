//! The measured limit of a spring follows its stiffness, its mass and the step's own arithmetic.

use crate::support::programs::{Failures, Language, Program, lint_all};

/// A program with the timestep it takes and the limit that theory gives it.
struct Case {
    program: Program,
    dt: f64,
    limit: f64,
}

/// A spring whose step multiplies the force by `factor`.
fn spring(language: Language, k: f64, m: f64, dt: f64, factor: f64) -> Case {
    let python = format!(
        "k = {k:?}
m = {m:?}
dt = {dt:?}
x, v = 0.1, 0.0
for _ in range(400):
    v -= {factor:?} * k * x / m * dt
    x += v * dt
print(x)
"
    );
    let rust = format!(
        "const K: f64 = {k:?};
const M: f64 = {m:?};
fn main() {{
    let dt = {dt:?};
    let (mut x, mut v) = (0.1, 0.0);
    for _ in 0..400 {{
        v -= {factor:?} * K * x / M * dt;
        x += v * dt;
    }}
    println!(\"{{x}}\");
}}
"
    );
    let name = format!("{}, k = {factor} * {k}, m = {m}, dt = {dt}", language.name());
    let program = Program { name, language, source: language.pick(python, rust) };
    Case { program, dt, limit: 2.0 * (m / (factor * k)).sqrt() }
}

fn check(cases: &[Case]) {
    let mut failures = Failures::default();
    for (case, findings) in cases.iter().zip(lint_all(cases.iter().map(|case| &case.program))) {
        let stable = case.dt < case.limit;
        let verdict = if stable { "refuted" } else { "confirmed" };
        let finding = findings.get("no-substep-spring", verdict);
        let measured = finding.is_some_and(|finding| finding.measures("critical_dt", case.limit, 0.01));
        let expected = format!("{verdict} with critical_dt {}", case.limit);
        failures.check(measured && findings.passes() == stable, &case.program.name, &expected, &findings);
    }
    failures.finish();
}

#[test]
fn the_verdict_flips_at_the_theoretical_limit() {
    let mut cases = Vec::new();
    for language in Language::BOTH {
        for k in [150.0, 4000.0, 50_000.0, 2e6] {
            for m in [0.05_f64, 1.0, 30.0] {
                let limit = 2.0 * (m / k).sqrt();
                cases.extend([0.3, 0.98, 1.02, 2.5].map(|share| spring(language, k, m, share * limit, 1.0)));
            }
        }
    }
    check(&cases);
}

#[test]
fn a_coefficient_inside_the_step_moves_the_limit() {
    let factors = [0.25, 0.7, 1.0, 3.0];
    let cases = Language::BOTH.map(|language| factors.map(|f| spring(language, 50_000.0, 1.0, 0.01, f)));
    check(cases.as_flattened());
}
