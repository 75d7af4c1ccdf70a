//! GitHub Actions annotations, and the Markdown summary of a step.

use super::text::{description, printable};
use super::{Report, summary};
use crate::check::Diagnostic;
use crate::rules::{Severity, Verdict};
use std::cmp::Reverse;
use std::io::{self, Write};

const MAX_MESSAGE_CHARACTERS: usize = 4096;
/// GitHub drops a summary of more than 1 MiB.
const MAX_SUMMARY_BYTES: usize = 900_000;

/// GitHub shows only the first ten annotations of each level.
fn worst_first<'a>(report: &'a Report) -> Vec<&'a Diagnostic> {
    let mut diagnostics: Vec<_> = report.diagnostics().iter().collect();
    diagnostics
        .sort_by_key(|each| Reverse((each.finding.severity, each.finding.verdict == Verdict::Confirmed)));
    diagnostics
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for diagnostic in worst_first(report) {
        let finding = &diagnostic.finding;
        let level = match finding.severity {
            Severity::Info => "notice",
            other => other.name(),
        };
        let (start, end) = (diagnostic.start(), diagnostic.end());
        let range = match start.cell {
            Some(_) => "line=1,endLine=1".to_owned(),
            None if start.line < end.line => format!("line={},endLine={}", start.line, end.line),
            None => {
                format!("line={0},endLine={0},col={1},endColumn={2}", start.line, start.column, end.column)
            }
        };
        // The log shows only the message, so that repeats the place.
        let place = printable(&report.place(&diagnostic.source, finding.at.span.start));
        let message: String =
            format!("{place}: {}", description(finding)).chars().take(MAX_MESSAGE_CHARACTERS).collect();
        let file = escape(&report.path(diagnostic.path())).replace(':', "%3A").replace(',', "%2C");
        writeln!(
            out,
            "::{level} file={},{range},title=physlint ({})::{}",
            printable(&file),
            finding.rule,
            escape(&message)
        )?;
    }
    Ok(())
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub fn step_summary(report: &Report) -> String {
    let mut page = format!("### physlint\n\n{}\n\n", summary::sentence(report.outcome));
    let diagnostics = worst_first(report);
    if !diagnostics.is_empty() {
        page.push_str("| severity | rule | place | verdict | finding |\n|---|---|---|---|---|\n");
    }
    for (shown, diagnostic) in diagnostics.iter().enumerate() {
        let finding = &diagnostic.finding;
        let row = format!(
            "| {} | `{}` | {} | {} | {} |\n",
            finding.severity.name(),
            finding.rule,
            markdown(&report.place(&diagnostic.source, finding.at.span.start)),
            finding.verdict.name(),
            markdown(&finding.message),
        );
        if page.len() + row.len() > MAX_SUMMARY_BYTES {
            page.push_str(&format!("\n{} more are in the log.\n", diagnostics.len() - shown));
            break;
        }
        page.push_str(&row);
    }
    page + "\n"
}

/// Character references mean nothing to Markdown's syntax.
fn markdown(text: &str) -> String {
    let spell =
        |c: char| if "\\`*_[]<>|&~$!#@".contains(c) { format!("&#{};", c as u32) } else { c.to_string() };
    printable(text).chars().map(spell).collect()
}
