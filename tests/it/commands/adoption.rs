//! Baselines and `--since`.

use crate::support::project::{EULER, Project, Ran, SPRING};

#[test]
fn a_baseline_hides_old_findings_wherever_their_lines_move() {
    let project = Project::new(&[("sim/old.py", SPRING)]);
    project.run("--write-baseline known.json").expect(0, "Wrote a baseline of 1 finding.");
    project.write("sim/old.py", format!("# moved\n\n{}", SPRING.replace("50_000", "60_000")));
    project.run("--baseline known.json").expect(0, "1 already known");
    Ran::of(project.command("--baseline ../known.json").current_dir(project.path("sim")))
        .expect(0, "1 already known");

    project.write("sim/old.py", SPRING.repeat(2));
    project.write("sim/new.py", SPRING);
    assert_eq!(project.flagged("--baseline known.json"), ["sim/new.py", "sim/old.py"]);
}

#[test]
fn a_finding_that_got_worse_is_new() {
    let project = Project::new(&[("a.py", SPRING), ("physlint.toml", "severity.no-substep-spring = 'info'")]);
    project.run("--write-baseline known.json").expect(0, "1 finding");
    assert_eq!(project.flagged("--isolated --baseline known.json"), ["a.py"]);
}

#[test]
fn a_bad_baseline_is_an_error() {
    let project = Project::new(&[("future.json", r#"{"version": 2}"#), ("torn.json", "{")]);
    project.run("--baseline future.json").expect(2, "not a version 1 baseline");
    project.run("--baseline torn.json").expect(2, "torn.json");
    project.run("--baseline missing.json").expect(2, "missing.json");
}

#[test]
fn since_reports_what_a_change_caused_even_in_a_file_it_left_alone() {
    let rope = SPRING.replace("STIFFNESS = 50_000.0", "from values import STIFFNESS");
    let project = Project::new(&[("rope.py", &rope), ("values.py", "STIFFNESS = 50.0\n"), ("old.py", EULER)]);
    project.run("--since HEAD").expect(2, "not in a git repository");
    for command in ["init", "add .", "commit -m first", "mv old.py renamed.py"] {
        project.git(command);
    }
    assert!(project.flagged("--since HEAD").is_empty());
    project.write("values.py", "STIFFNESS = 5e4\n");
    project.write("untracked.py", EULER);
    assert_eq!(project.flagged("--since HEAD"), ["rope.py", "untracked.py"]);
    project.run("--since nowhere").expect(2, "`nowhere`");
}
