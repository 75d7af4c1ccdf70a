//! Commands, exit codes and manners.

use std::process::{Command, Stdio};

use crate::support::project::{Project, Ran, SPRING, paths};
use serde_json::json;

#[test]
fn exit_codes() {
    let project = Project::new(&[("spring.py", SPRING), ("fine.py", "x = 1\n"), ("old.py", "\ndef (:\n")]);
    project.run("fine.py").expect(0, "No findings in 1 file.");
    project.run("check spring.py").expect(1, "Found 1 error in 1 file (1 confirmed).");
    project.run("--exit-zero").expect(0, "no-substep-spring");
    project.run("old.py").expect(0, "warning: old.py:2:");
    project.run("--strict --exit-zero").expect(2, "error: old.py:2:").expect(2, "no-substep-spring");
    project.run("missing.py").expect(2, "missing.py");
    project.run("--no-such-flag").expect(2, "--no-such-flag");
    project.run("--select no-substep-sprig").expect(2, "did you mean `no-substep-spring`?");
}

#[test]
fn an_empty_folder_is_not_passed_in_silence() {
    Project::new(&[]).run("").expect(0, "no Python, notebook or Rust files found");
}

#[test]
fn rules_are_listed_and_explained() {
    let project = Project::new(&[]);
    let rules = project.run("rules --output-format json").json();
    let listing = project.run("rules");
    for id in rules.as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap()) {
        listing.expect(0, id);
        project.run(&format!("explain {id}")).expect(0, "## Why it matters");
    }
    project.run("explain contact-jitter").expect(0, "# no-damping-contact");
    project.run("explain euler").expect(2, "did you mean `euler-for-dynamics`?");
}

#[test]
fn eval_runs_a_function_with_its_imports() {
    let main = "from units import G\nHEIGHT = 2 * G\ndef fall(t):\n    return (G * t * t / 2, G * t)\n";
    let project = Project::new(&[("units.py", "G = 10.0\n"), ("main.py", main), ("bad.py", "def f(:\n")]);
    assert_eq!(project.run("eval main.py fall [2.0]").json(), json!([20.0, 20.0]));
    assert_eq!(project.run("eval main.py HEIGHT").json(), json!(20.0));
    project.run("eval main.py fall 2.0").expect(2, "JSON array");
    project.run("eval main.py rise").expect(2, "rise");
    project.run("eval bad.py f").expect(2, "bad.py:1:");
    project.run("eval missing.py f").expect(2, "missing.py");
}

#[test]
fn standard_input_stands_in_for_the_named_file() {
    let project = Project::new(&[("sim/values.py", "STIFFNESS = 5e4\n"), ("sim/rope.py", "")]);
    let text = SPRING.replace("STIFFNESS = 50_000.0", "from values import STIFFNESS");
    let ran =
        Ran::of(project.command("--output-format json --stdin-filename sim/rope.py -").write_stdin(text));
    assert_eq!(paths(&ran.json()["findings"]), ["sim/rope.py"]);
    Ran::of(project.command("-").write_stdin(SPRING)).expect(1, "stdin.py:5:");
    project.run("- sim").expect(2, "standard input");
}

#[test]
fn colour_follows_flags_then_the_environment() {
    let project = Project::new(&[("spring.py", SPRING)]);
    let coloured = |arguments, variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        Ran::of(project.command(arguments).envs(variables)).stdout.contains('\x1b')
    };
    assert!(!coloured("", &[]));
    assert!(coloured("", &["FORCE_COLOR"]));
    assert!(!coloured("", &["FORCE_COLOR", "NO_COLOR"]));
    assert!(coloured("--color always", &["NO_COLOR"]));
    assert!(!coloured("--output-format json", &["FORCE_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let project = Project::new(&[("spring.py", SPRING)]);
    for (arguments, code) in [("rules", 0), ("check", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_physlint"));
        let output = command
            .arg(arguments)
            .current_dir(project.path(""))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(code), &b""[..]));
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Project::new(&[]).run(&format!("completions {shell}")).expect(0, "show-refuted");
    }
}

#[test]
fn statistics_count_by_rule_and_verdict() {
    let project = Project::new(&[("a.py", SPRING), ("b.py", SPRING)]);
    let rows = json!([{"rule": "no-substep-spring", "confirmed": 2, "unconfirmed": 0, "refuted": 0}]);
    assert_eq!(project.json("--statistics --select no-substep-spring")["rules"], rows);
    project.run("--statistics").expect(1, "2            0        0  no-substep-spring");
}

#[test]
fn without_a_run_nothing_is_confirmed() {
    let report = Project::new(&[("spring.py", SPRING)]).json("--no-confirm");
    let findings = report["findings"].as_array().unwrap();
    assert!(!findings.is_empty());
    assert!(
        findings.iter().all(|finding| finding["verdict"] == "unconfirmed" && finding["reason"].is_string())
    );
}
