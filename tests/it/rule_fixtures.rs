//! Faults and lookalikes written like real code, in `fixtures/rules/ID/`.
//!
//! Each file or folder there is one program. A fault carries `fault: ID` in a comment on each line where
//! the finding may fairly point; a lookalike carries `sound: ID` on the line that invites one.

use std::fs;
use std::path::Path;

use crate::support::programs::{Failures, Finding, entries, lint_numbered, read, repository};

/// A comment's file and line.
type Place = (String, usize);

struct Case {
    name: String,
    rule: String,
    faults: Vec<Place>,
    lookalikes: Vec<Place>,
}

impl Case {
    /// Copies a file or folder, noting its marks on the way.
    fn copy(&mut self, from: &Path, folder: &Path, relative: &str) {
        if from.is_dir() {
            for entry in entries(from) {
                let name = entry.file_name().unwrap().to_str().unwrap();
                self.copy(&entry, folder, &format!("{relative}/{name}"));
            }
            return;
        }
        let (text, to) = (read(from), folder.join(relative));
        for (places, mark) in [(&mut self.faults, "fault"), (&mut self.lookalikes, "sound")] {
            let mark = format!(" {mark}: {}", self.rule);
            let marked = text.lines().zip(1..).filter(|(line, _)| line.contains(&mark));
            places.extend(marked.map(|(_, number)| (relative.to_owned(), number)));
        }
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::write(to, text).unwrap();
    }

    fn is_marked(&self, finding: &Finding) -> bool {
        let lines = finding.line..=finding.end_line;
        finding.rule == self.rule
            && self.faults.iter().any(|(path, line)| *path == finding.path && lines.contains(line))
    }
}

fn gather(folder: &Path) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for page in entries(&repository().join("rules")) {
        let rule = page.file_stem().unwrap().to_str().unwrap();
        let first = cases.len();
        for program in entries(&repository().join("fixtures/rules").join(rule)) {
            let file = program.file_name().unwrap().to_str().unwrap();
            let name = format!("{rule}/{file}");
            let mut case = Case { name, rule: rule.into(), faults: Vec::new(), lookalikes: Vec::new() };
            case.copy(&program, &folder.join(cases.len().to_string()), file);
            assert_ne!(
                case.faults.is_empty(),
                case.lookalikes.is_empty(),
                "{} needs one kind of mark",
                case.name
            );
            cases.push(case);
        }
        let has = |sound| cases[first..].iter().any(|case| case.faults.is_empty() == sound);
        assert!(has(true) && has(false), "{rule} needs a fault and a lookalike");
    }
    cases
}

#[test]
fn faults_are_confirmed_where_marked_and_lookalikes_pass() {
    let folder = tempfile::tempdir().unwrap();
    let cases = gather(folder.path());
    let mut failures = Failures::default();
    for (case, findings) in cases.iter().zip(lint_numbered(folder.path(), cases.len())) {
        if case.faults.is_empty() {
            let quiet = findings.passes() && findings.shown().all(|finding| finding.rule != case.rule);
            failures.check(quiet && findings.was_run(), &case.name, "a run that clears it", &findings);
        } else {
            let found =
                findings.shown().any(|finding| finding.verdict == "confirmed" && case.is_marked(finding));
            failures.check(found, &case.name, &format!("a confirmation at {:?}", case.faults), &findings);
            let alone = findings.warnings().all(|finding| finding.rule == case.rule);
            failures.check(alone, &case.name, "no other rule to warn", &findings);
        }
    }
    failures.finish();
}
