//! Whole simulations give the interpreter the answers that physics demands, and the linter judges them.

use crate::support::programs::{Failures, Language, Program, lint_all};

fn both(stem: &str) -> [Program; 2] {
    Language::BOTH.map(|language| Program::load("systems", language, stem))
}

#[track_caller]
fn assert_returns(stem: &str, function: &str, arguments: &[f64], expected: f64, tolerance: f64) {
    for program in both(stem) {
        let value: f64 = program.eval(function, arguments);
        assert!((value - expected).abs() <= tolerance, "{}: {function} is {value}", program.name);
    }
}

#[test]
fn integrators_converge_at_their_orders() {
    for (stem, order) in [("euler", 1.0), ("rk4", 4.0), ("verlet", 2.0), ("rkf45", 5.0)] {
        assert_returns(stem, "order", &[], order, 0.1);
    }
}

#[test]
fn verlet_keeps_the_energy_of_an_orbit() {
    assert_returns("verlet", "energy_error", &[], 0.0, 1e-4);
}

#[test]
fn step_control_follows_the_tolerance() {
    for tolerance in [1e-4, 1e-8] {
        assert_returns("rkf45", "adaptive_error", &[tolerance], 0.0, 5.0 * tolerance);
    }
}

#[test]
fn rigid_bodies_keep_their_momenta_and_rebound_by_their_restitution() {
    assert_returns("rigid_body", "momentum_error", &[], 0.0, 1e-11);
    assert_returns("rigid_body", "angular_momentum_error", &[], 0.0, 1e-3);
    assert_returns("rigid_body", "rebound", &[], 0.6, 1e-12);
}

#[test]
fn a_bar_stretches_by_fl_over_ea_under_a_uniform_stress() {
    let (load, length, young, section) = (8000.0, 2.0, 70e9, 4e-4);
    assert_returns("fem", "tip_displacement", &[load], load * length / (young * section), 1e-14);
    for program in both("fem") {
        let stresses: [f64; 4] = program.eval("bar_stresses", &[load]);
        assert!(stresses.iter().all(|stress| (stress - load / section).abs() < 1e-2), "{stresses:?}");
    }
}

#[test]
fn triangles_pass_the_patch_test() {
    for program in both("fem") {
        let strains: [f64; 12] = program.eval("patch_strains", &[1.0]);
        for (strain, imposed) in strains.iter().zip([1e-3, -5e-4, 6e-4].repeat(4)) {
            assert!((strain - imposed).abs() < 1e-14, "{}: {strains:?}", program.name);
        }
    }
}

#[test]
fn the_spatial_hash_finds_the_same_neighbours_as_brute_force() {
    for program in both("particles") {
        let hashed: Vec<(usize, usize)> = program.eval("hashed_pairs", &[]);
        assert!(hashed.len() > 20, "{}: {hashed:?}", program.name);
        assert_eq!(hashed, program.eval::<Vec<_>>("brute_force_pairs", &[]), "{}", program.name);
    }
}

#[test]
fn particles_keep_their_momentum_and_stay_in_the_box() {
    assert_returns("particles", "momentum_error", &[], 0.0, 1e-12);
    assert_returns("particles", "reach", &[], 0.45, 0.0501);
}

#[test]
fn the_sound_systems_pass() {
    let stems = ["euler", "rk4", "verlet", "rkf45", "rigid_body", "particles", "fem"];
    let programs = stems.map(both).concat();
    let mut failures = Failures::default();
    for (program, findings) in programs.iter().zip(lint_all(&programs)) {
        // A static problem has no step to run.
        let examined = findings.was_run() || program.name.contains("fem");
        failures.check(findings.passes() && examined, &program.name, "a run and no warning", &findings);
    }
    failures.finish();
}

/// An edit that breaks a system, as old and new text in each language, and the rule that it breaks.
struct Breakage {
    stem: &'static str,
    rule: &'static str,
    python: [&'static str; 2],
    rust: [&'static str; 2],
}

const BREAKAGES: &[Breakage] = &[
    Breakage {
        stem: "euler",
        rule: "numerical-instability",
        python: ["[0.5, 2.0]", "[0.5, 130.0]"],
        rust: ["[0.5, 2.0]", "[0.5, 130.0]"],
    },
    Breakage {
        stem: "rk4",
        rule: "integrator-order",
        python: ["y + h * third", "y + h * first"],
        rust: ["shifted(y, h, third)", "shifted(y, h, first)"],
    },
    Breakage {
        stem: "verlet",
        rule: "taylor-half-factor",
        python: ["0.5 * before * dt**2", "before * dt**2"],
        rust: ["(0.5 * dt * dt)", "(dt * dt)"],
    },
    Breakage { stem: "rkf45", rule: "integrator-order", python: ["7296", "7269"], rust: ["7296", "7269"] },
    Breakage {
        stem: "rigid_body",
        rule: "euler-for-dynamics",
        python: ["self.spin_rate(midway)", "self.spin_rate(self.spin)"],
        rust: ["self.spin_rate(midway)", "self.spin_rate(self.spin)"],
    },
    Breakage {
        stem: "rigid_body",
        rule: "unbalanced-pair-force",
        python: ["impulse / b.mass", "impulse / a.mass"],
        rust: ["impulse / b.mass", "impulse / a.mass"],
    },
    Breakage {
        stem: "particles",
        rule: "force-not-cleared",
        python: ["self.force.fill(0.0)", "pass"],
        rust: ["self.force.fill([0.0; 3]);", ""],
    },
    Breakage {
        stem: "particles",
        rule: "no-substep-spring",
        python: ["= 300.0", "= 300_000.0"],
        rust: ["= 300.0", "= 300_000.0"],
    },
    Breakage {
        stem: "particles",
        rule: "no-damping-contact",
        python: [" - CONTACT_DAMPING * parting", ""],
        rust: [" - CONTACT_DAMPING * parting", ""],
    },
];

#[test]
fn broken_systems_are_confirmed() {
    let mut cases = Vec::new();
    for breakage in BREAKAGES {
        for program in both(breakage.stem) {
            let [old, new] = program.language.pick(breakage.python, breakage.rust);
            cases.push((program.edited(old, new), breakage.rule));
        }
    }
    // Only Python's finite elements use a library's solver, which can be misused.
    let inverting = Program::load("systems", Language::Python, "fem").edited(
        "np.linalg.solve(total[8:, 8:], -total[8:, :8] @ rim)",
        "np.linalg.inv(total[8:, 8:]) @ (-total[8:, :8] @ rim)",
    );
    cases.push((inverting, "matrix-inversion-loop"));

    let mut failures = Failures::default();
    for ((program, rule), findings) in cases.iter().zip(lint_all(cases.iter().map(|(program, _)| program))) {
        failures.check(findings.confirms(rule), &program.name, rule, &findings);
    }
    failures.finish();
}

#[test]
fn a_wrong_strain_matrix_fails_the_patch_test() {
    for program in both("fem") {
        let [old, new] = program.language.pick(
            ["self.strain /= 2 * self.area", "self.strain /= self.area"],
            ["strain[2][2 * i] = along_y", "strain[2][2 * i] = along_x"],
        );
        let strains: Vec<f64> = program.edited(old, new).eval("patch_strains", &[1.0]);
        assert!((strains[2] - 6e-4).abs() > 1e-5, "{}: {strains:?}", program.name);
    }
}
