//! `--fix` and `--diff`.

use std::fs;

use crate::support::project::{EULER, Project, RUST_EULER, Ran, SPRING, notebook, saved_forms};

fn repaired(file: &str, text: &str) -> String {
    let project = Project::new(&[(file, text)]);
    project.run("--fix").expect(0, "Fixed 1 finding");
    project.read(file)
}

#[test]
fn a_repair_keeps_the_form_in_which_the_file_was_saved() {
    for (text, extension) in [(EULER, "py"), (RUST_EULER, "rs")] {
        let project = Project::new(&[]);
        let file = |name| format!("{name}/main.{extension}");
        for (name, bytes) in saved_forms(text) {
            project.write(&file(name), bytes);
        }
        project.run("--fix").expect(0, "Fixed");
        for (name, bytes) in saved_forms(&repaired(&file("alone"), text)) {
            assert_eq!(fs::read(project.path(&file(name))).unwrap(), bytes, "{name}");
        }
    }
}

#[test]
fn one_run_repairs_all_it_can_and_a_second_changes_nothing() {
    let project = Project::new(&[("twice.py", &EULER.repeat(2)), ("spring.py", SPRING)]);
    project.run("").expect(1, "2 fixable with the `--fix` option");
    project.run("--fix").expect(1, "Fixed 2 findings").expect(1, "no-substep-spring");
    assert_eq!(project.read("twice.py"), repaired("a.py", EULER).repeat(2));
    assert_eq!(project.read("spring.py"), SPRING);
    project.run("--diff").expect(0, "Would fix 0 findings.");
}

#[test]
fn a_diff_writes_nothing() {
    let project = Project::new(&[("a.py", EULER)]);
    project.run("--diff").expect(1, "--- a.py\n+++ a.py\n@@").expect(1, "Would fix 1 finding");
    assert_eq!(project.read("a.py"), EULER);
    project.run("--fix --exit-non-zero-on-fix").expect(1, "Fixed 1 finding");
}

#[test]
fn what_is_not_reported_is_not_edited() {
    let silenced = format!("{EULER}# physlint: file-ignore[euler-for-dynamics]\n");
    let project = Project::new(&[("silenced.py", &silenced), ("known.py", EULER)]);
    project.run("--write-baseline known.json").expect(0, "baseline");
    project.run("--fix --baseline known.json").expect(0, "already known");
    assert_eq!((project.read("silenced.py"), project.read("known.py")), (silenced, EULER.to_owned()));
}

#[test]
fn a_notebook_keeps_its_layout() {
    let around = |code: &str| notebook(&[("markdown", "Énergie"), ("code", code), ("code", "x")]);
    assert_eq!(repaired("n.ipynb", &around(EULER)), around(&repaired("a.py", EULER)));
}

#[test]
fn standard_input_is_repaired_to_standard_output() {
    let project = Project::new(&[("a.py", "untouched = 1\n")]);
    let fix = |text: &str| Ran::of(project.command("--fix --stdin-filename a.py").write_stdin(text)).stdout;
    assert_eq!(fix(EULER), repaired("a.py", EULER));
    assert_eq!(fix(SPRING), SPRING);
    assert_eq!(project.read("a.py"), "untouched = 1\n");
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::new(&[("real.txt", EULER), ("locked.py", EULER)]);
    symlink("real.txt", project.path("link.py")).unwrap();
    fs::set_permissions(project.path("real.txt"), PermissionsExt::from_mode(0o751)).unwrap();
    fs::set_permissions(project.path("locked.py"), PermissionsExt::from_mode(0o444)).unwrap();
    // Root may write to any file.
    if fs::OpenOptions::new().write(true).open(project.path("locked.py")).is_ok() {
        project.run("--fix").expect(0, "Fixed 2 findings");
    } else {
        project.run("--fix").expect(1, "locked.py: not fixed: it is read-only");
    }
    assert_eq!(project.path("locked.py").metadata().unwrap().permissions().mode() & 0o777, 0o444);
    assert_eq!(project.read("real.txt"), repaired("a.py", EULER));
    assert_eq!(project.path("real.txt").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert!(project.path("link.py").is_symlink());
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 3);
}
