//! GitLab's Code Quality report.

use super::text::printable;
use super::{Report, json::pretty};
use crate::check::Diagnostic;
use crate::rules::Severity;
use serde_json::{Value, json};
use std::io::{self, Write};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    pretty(&report.diagnostics().iter().map(|diagnostic| issue(report, diagnostic)).collect::<Vec<_>>(), out)
}

fn issue(report: &Report, diagnostic: &Diagnostic) -> Value {
    let finding = &diagnostic.finding;
    let path = report.path(diagnostic.path());
    let (start, end) = (diagnostic.start(), diagnostic.end());
    let (begin, end) = if start.cell.is_some() { (1, 1) } else { (start.line, end.line) };
    json!({
        "description": format!("{}{} ({})", super::cell_prefix(start), printable(&finding.message), finding.verdict.name()),
        "check_name": finding.rule,
        "fingerprint": diagnostic.fingerprint(&path),
        "severity": match finding.severity {
            Severity::Info => "info",
            Severity::Warning => "major",
            Severity::Error => "critical",
        },
        "location": {"path": path, "lines": {"begin": begin, "end": end}},
    })
}
