//! Steps on which an obvious way of measuring stability gives the wrong answer.

use crate::support::programs::{Findings, Language, Program};

fn python(stem: &str) -> Program {
    Program::load("measuring", Language::Python, stem)
}

fn rust(stem: &str) -> Program {
    Program::load("measuring", Language::Rust, stem)
}

#[track_caller]
fn assert_measures(findings: &Findings, rule: &str, verdict: &str, key: &str, expected: f64) {
    let holds = findings.get(rule, verdict).is_some_and(|finding| finding.measures(key, expected, 1e-3));
    assert!(holds, "expected {rule} {verdict} with {key} = {expected}{findings}");
}

#[track_caller]
fn assert_sound(program: &Program) {
    let findings = program.lint();
    assert!(findings.passes() && findings.was_run(), "{} should be run and pass{findings}", program.name);
}

#[test]
fn forward_euler_grows_on_a_spring_of_ten_thousand() {
    let findings = python("spring").edited("x + v_next * dt", "x + v * dt").lint();
    assert_measures(&findings, "euler-for-dynamics", "confirmed", "growth_per_step", 2_f64.sqrt());
}

#[test]
fn semi_implicit_euler_is_stable_on_the_same_spring() {
    let findings = python("spring").lint();
    assert!(findings.passes(), "{findings}");
    assert_measures(&findings, "no-substep-spring", "refuted", "critical_dt", 0.02);
}

#[test]
fn semi_implicit_euler_blows_up_at_fifty_thousand() {
    let findings = python("spring").edited("10_000.0", "50_000.0").lint();
    assert_measures(&findings, "no-substep-spring", "confirmed", "growth_per_step", 2.61803);
    assert_measures(&findings, "no-substep-spring", "confirmed", "critical_dt", 0.008944);
}

#[test]
fn an_inverted_pendulum_falls_by_its_own_equation() {
    assert_sound(&rust("inverted_pendulum"));
}

#[test]
fn only_forward_euler_spirals_out_of_a_circular_orbit() {
    let orbit = python("orbit");
    assert_sound(&orbit);
    let findings = orbit.edited("r + v_next * dt", "r + v * dt").lint();
    assert!(findings.confirms("euler-for-dynamics"), "{findings}");
}

#[test]
fn upwind_advection_is_unstable_though_no_eigenvalue_exceeds_one() {
    let channel = python("inflow");
    assert_measures(&channel.lint(), "numerical-instability", "confirmed", "dt", 0.015);
    assert_sound(&channel.edited("dt = 0.015", "dt = 0.009"));
}

#[test]
fn stormer_verlet_is_rebuilt_for_each_timestep() {
    let stormer = rust("stormer");
    let findings = stormer.lint();
    assert!(findings.passes(), "{findings}");
    assert_measures(&findings, "no-substep-spring", "refuted", "critical_dt", 0.02);
    let stiffer = stormer.edited("10_000.0", "50_000.0").lint();
    assert_measures(&stiffer, "no-substep-spring", "confirmed", "critical_dt", 0.008944);
}

#[test]
fn rounding_noise_does_not_make_free_flight_unstable() {
    let findings = rust("free_flight").lint();
    assert!(findings.shown().next().is_none() && findings.was_run(), "{findings}");
}

#[test]
fn a_clamp_does_not_hide_an_unstable_step() {
    let clamped = rust("clamped");
    assert_measures(&clamped.lint(), "no-substep-spring", "confirmed", "critical_dt", 0.008944);
    assert_sound(&clamped.edited("dt = 0.01", "dt = 0.002"));
}

#[test]
fn a_double_pendulum_is_chaotic_but_sound() {
    assert_sound(&python("double_pendulum"));
}

#[test]
fn a_gas_is_chaotic_but_sound() {
    assert_sound(&python("gas"));
}
