//! What plain data flow raises where nothing is run.

use serde_json::Value;

use crate::support::project::Project;

const START: &str = "import numpy as np\n\ndef step(b, goal, walls, dt):\n";

/// The rule, the level, a faulty body, and an edit that makes it sound.
const CASES: [(&str, &str, &str, (&str, &str)); 8] = [
    ("euler-for-dynamics", "warning", "a = -b.x; b.x += b.v * dt; b.v += a * dt", ("a * dt", "-b.x * dt")),
    ("hardcoded-timestep", "info", "dt = 0.02; b.v -= b.x * dt; b.x += b.v * dt", ("0.02", "b.period / 50")),
    ("no-substep-spring", "info", "k = 5e4; b.v -= k * b.x / b.m * dt; b.x += b.v * dt", ("5e4", "50")),
    (
        "no-damping-contact",
        "info",
        "f = -9.8\n    if b.y < 0:\n        f -= b.k * b.y\n    b.v += f * dt; b.y += b.v * dt",
        ("b.k * b.y", "b.k * b.y + b.c * b.v"),
    ),
    (
        "float32-simulation",
        "info",
        "r = np.array([7e6, 0], dtype=np.float32)\n    for _ in walls:\n        b.v += b.a * dt; r += b.v * dt",
        ("float32", "float64"),
    ),
    (
        "matrix-inversion-loop",
        "warning",
        "for w in walls:\n        b.x += np.linalg.inv(goal) @ w * dt",
        ("inv(goal)", "inv(w)"),
    ),
    (
        "unbounded-velocity",
        "info",
        "b.vy += 900 * dt; b.y += b.vy * dt\n    return b.rect.colliderect(goal)",
        ("; b.y", "; b.vy = min(b.vy, 300); b.y"),
    ),
    (
        "non-normalized-direction",
        "info",
        "d = goal - b.pos; b.pos += d * b.speed * dt",
        ("; b.pos", "; d /= np.linalg.norm(d); b.pos"),
    ),
];

fn findings(name: &str, source: &str, flags: &str) -> Vec<Value> {
    Project::new(&[(name, source)]).json(flags)["findings"].as_array().unwrap().clone()
}

#[test]
fn each_validation_is_raised_unconfirmed() {
    for (rule, level, body, _) in CASES {
        let found = findings("body.py", &format!("{START}    {body}\n"), "--no-confirm");
        assert_eq!(found.len(), 1, "{rule}: {found:?}");
        let summary = ["rule", "severity", "verdict"].map(|key| found[0][key].as_str().unwrap());
        assert_eq!(summary, [rule, level, "unconfirmed"]);
        assert!(found[0]["reason"].as_str().unwrap().contains("nothing was run"), "{rule}");
    }
}

#[test]
fn sound_twins_are_quiet() {
    for (rule, _, body, (old, new)) in CASES {
        assert!(body.contains(old), "{rule}");
        let found = findings("body.py", &format!("{START}    {}\n", body.replace(old, new)), "--no-confirm");
        assert!(found.is_empty(), "{rule}: {found:?}");
    }
}

#[test]
fn rust_is_read_too() {
    let source = "struct B { x: f64, v: f64 }\n\
        fn step(b: &mut B, dt: f64) { let a = -b.x; b.x += b.v * dt; b.v += a * dt; }\n";
    assert_eq!(findings("body.rs", source, "--no-confirm")[0]["rule"], "euler-for-dynamics");
}

#[test]
fn a_run_overrules_the_reading() {
    let source =
        "x, v, dt = 1.0, 0.0, 1e-5\nfor _ in range(100):\n    a = -x\n    x += v * dt\n    v += a * dt\n";
    assert_eq!(findings("short.py", source, "--no-confirm").len(), 1);
    assert!(findings("short.py", source, "").is_empty());
}

#[test]
fn code_that_no_run_reaches_is_still_read() {
    let source =
        "x, v = 1.0, 0.0\nraise SystemExit\nwhile False:\n    a = -x\n    x += v * dt\n    v += a * dt\n";
    let found = findings("dead.py", source, "");
    assert!(found[0]["reason"].as_str().unwrap().contains("no run reached"), "{found:?}");
}
