//! What `--fix` does to the examples of the rule pages, and to generated programs.

use std::process::Command;

use proptest::prelude::*;

use crate::rule_pages::examples;
use crate::support::programs::{Language, Program, lint_all};
use crate::support::project::Project;

/// The rules whose faulty examples have a repair.
const REPAIRED: [&str; 12] = [
    "axis-slip",
    "damper-adds-energy",
    "euler-for-dynamics",
    "float32-simulation",
    "force-not-cleared",
    "frame-rate-dependence",
    "matrix-inversion-loop",
    "non-normalized-direction",
    "quaternion-half-factor",
    "state-aliasing",
    "taylor-half-factor",
    "timestep-units",
];
/// Here the repair is a design choice.
const LEFT_ALONE: [&str; 5] = [
    "collision-tunneling",
    "hardcoded-timestep",
    "no-damping-contact",
    "no-substep-spring",
    "unbounded-velocity",
];

/// Each program as `--fix` leaves it.
fn fixed(programs: &[(String, Program)]) -> Vec<Program> {
    let project = Project::new(&[]);
    let file = |index: usize| format!("{index}/main.{}", programs[index].1.language.pick("py", "rs"));
    programs
        .iter()
        .enumerate()
        .for_each(|(index, (_, program))| project.write(&file(index), &program.source));
    assert!(project.run("--fix").code < 2);
    let read = |(index, (_, program)): (usize, &(String, Program))| {
        program.variant("fixed", project.read(&file(index)))
    };
    programs.iter().enumerate().map(read).collect()
}

fn compiles(program: &Program) -> bool {
    let project = Project::new(&[("main.rs", &program.source)]);
    let mut rustc = Command::new("rustc");
    rustc.current_dir(project.path("")).args(["--edition", "2021", "--emit", "metadata", "main.rs"]);
    rustc.output().unwrap().status.success()
}

#[test]
fn faults_are_repaired_and_design_choices_are_not() {
    let faulty = examples("Faulty");
    let repaired = fixed(&faulty);
    for wanted in REPAIRED {
        let mut examples = faulty.iter().zip(&repaired).filter(|((rule, _), _)| rule == wanted);
        assert!(examples.any(|((_, before), after)| before.source != after.source), "{wanted}");
    }
    for (((rule, before), after), findings) in faulty.iter().zip(&repaired).zip(lint_all(&repaired)) {
        if before.source == after.source {
            continue;
        }
        assert!(!LEFT_ALONE.contains(&rule.as_str()), "{} was edited", before.name);
        assert!(findings.passes() && findings.was_run(), "{}\n{}", after.name, after.source);
        assert!(findings.shown().all(|finding| finding.rule != *rule), "{}", after.name);
        if before.language == Language::Rust && compiles(before) {
            assert!(compiles(after), "{}\n{}", after.name, after.source);
        }
    }
}

#[test]
fn sound_programs_are_not_touched() {
    let sound = examples("Repaired");
    for ((_, before), after) in sound.iter().zip(fixed(&sound)) {
        assert_eq!(before.source, after.source, "{}", before.name);
    }
}

/// What `--fix` makes of one file.
fn fixed_text(name: &str, text: &str) -> String {
    let project = Project::new(&[(name, text)]);
    project.run("--exit-zero").expect(0, "confirmed");
    assert!(project.run("--fix").code < 2);
    project.read(name)
}

#[test]
fn widening_changes_only_the_state() {
    let rust = "fn main() {\n    let (mut at_f32, mask): (f32, u32) = (1.0e7_f32, 0x00ff32);\n    let dt = 0.01;\n    \
                for _ in 0..5000 {\n        at_f32 += 1.5 * dt;\n    }\n    println!(\"{at_f32} {mask} f32\");\n}\n";
    let widened = rust.replace("(f32, u32) = (1.0e7_f32", "(f64, u32) = (1.0e7_f64");
    assert_eq!(fixed_text("main.rs", rust), widened);
    let laid_out = format!("#[repr(C)]\nstruct Packet(f32);\n{rust}");
    assert_eq!(fixed_text("main.rs", &laid_out), laid_out);

    let python = "import numpy as np\nat = np.array([1e7, 0], dtype=np.float32)\ndt = 0.01\nfor _ in range(5000):\n    \
                  at += np.array([1.5, 0.5]) * dt\ndef load(path):\n    at = np.fromfile(path, dtype=np.float32)\n    \
                  return at, 'float32'\n";
    assert_eq!(fixed_text("a.py", python), python.replacen("float32", "float64", 1));
}

#[test]
fn an_array_of_the_same_name_elsewhere_stays_whole() {
    let text = "import numpy as np\ndef cell():\n    at = np.array([2, 3])\n    return at\ndef fly(dt):\n    \
                at = np.array([0, 90])\n    for _ in range(200):\n        at[0] += 3.0 * dt\nfly(0.01)\n";
    assert_eq!(fixed_text("a.py", text), text.replace("[0, 90]", "[0, 90], dtype=float"));
}

#[test]
fn a_force_is_reset_after_its_last_use() {
    let text = "x, v, force, dt = 0.0, 0.0, 0.0, 0.01\nfor _ in range(300):\n    force += -9.8\n    \
                v += force * dt\n    x += v * dt\n    print(force)\n";
    assert_eq!(fixed_text("a.py", text), format!("{text}    force = 0.0\n"));
}

#[test]
fn nothing_moves_past_code_that_may_use_it() {
    let clamped = "class Bob:\n    x, v = 1.0, 0.0\n    def confine(self):\n        self.x = min(self.x, 9.0)\n    \
                   def step(self, dt):\n        a = -4.0 * self.x\n        self.x += self.v * dt\n        \
                   self.confine()\n        self.v += a * dt\nbob = Bob()\nfor _ in range(900):\n    bob.step(0.02)\n";
    assert_eq!(fixed_text("a.py", clamped), clamped);
    let viewed = "import numpy as np\nm, x = np.array([[2.0, 0.1], [0.1, 1.0]]), np.ones(2)\nrow = m[0]\n\
                  for i in range(200000):\n    if i == 190000:\n        row[0] = 0.5\n    x = x - np.linalg.inv(m) @ x * 1e-6\n";
    assert!(
        fixed_text("a.py", viewed).contains("    x = x - np.linalg.solve(m, x)")
            || fixed_text("a.py", viewed) == viewed
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_repair_keeps_the_rest_of_the_file_and_is_final(
        position in "p[a-zé_]{0,6}1",
        comment in "[a-z%<>é\"' ]{0,20}",
        indent in prop::sample::select(vec!["\t", "  ", "    "]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        stiffness in 5..400,
    ) {
        let head = format!("#{comment}\ndt = 0.01\n{position}, v = 1.0, 0.0\nfor _ in range(900):\n{indent}a = -{stiffness} * {position}\n");
        let (drift, kick) = (format!("{indent}{position} += v * dt  #{comment}\n"), format!("{indent}v += a * dt\n"));
        let saved = |lines: [&str; 3]| lines.concat().replace('\n', line_end);
        let project = Project::new(&[("a.py", &saved([&head, &drift, &kick]))]);
        project.run("--fix").expect(0, "Fixed 1 finding");
        prop_assert_eq!(project.read("a.py"), saved([&head, &kick, &drift]));
        project.run("--diff").expect(0, "Would fix 0 findings.");
    }
}
