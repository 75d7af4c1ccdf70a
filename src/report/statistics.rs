//! Counts in place of findings: by rule and verdict, and of what kept code from running.

use super::text::{paint, printable};
use super::{Report, json};
use crate::rules::Verdict;
use codespan_reporting::term::termcolor::WriteColor;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

const OBSTACLES_SHOWN: usize = 20;

#[derive(Default, Serialize)]
struct Row {
    rule: &'static str,
    confirmed: usize,
    unconfirmed: usize,
    refuted: usize,
}

fn rows(report: &Report) -> Vec<Row> {
    let mut rows = BTreeMap::new();
    for finding in report.diagnostics().iter().map(|diagnostic| &diagnostic.finding) {
        let row = rows.entry(finding.rule).or_insert(Row { rule: finding.rule, ..Row::default() });
        *match finding.verdict {
            Verdict::Confirmed => &mut row.confirmed,
            Verdict::Unconfirmed => &mut row.unconfirmed,
            Verdict::Refuted => &mut row.refuted,
        } += 1;
    }
    let mut rows: Vec<Row> = rows.into_values().collect();
    rows.sort_by_key(|row| Reverse(row.confirmed + row.unconfirmed));
    rows
}

fn obstacles<'a>(report: &'a Report) -> Vec<(&'a String, &'a usize)> {
    let mut obstacles: Vec<_> = report.outcome.obstacles.iter().collect();
    obstacles.sort_by_key(|(_, programs)| Reverse(**programs));
    obstacles
}

pub fn write(report: &Report, out: &mut dyn WriteColor) -> io::Result<()> {
    let (rows, obstacles) = (rows(report), obstacles(report));
    if !rows.is_empty() {
        paint(out, None, "confirmed  unconfirmed  refuted  rule\n")?;
        for Row { rule, confirmed, unconfirmed, refuted } in rows {
            writeln!(out, "{confirmed:>9}  {unconfirmed:>11}  {refuted:>7}  {rule}")?;
        }
        writeln!(out)?;
    }
    if !obstacles.is_empty() {
        paint(out, None, " programs  what could not be run\n")?;
        for (obstacle, programs) in obstacles.iter().take(OBSTACLES_SHOWN) {
            writeln!(out, "{programs:>9}  {}", printable(obstacle))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let obstacle = |(name, programs)| serde_json::json!({"name": name, "programs": programs});
    let obstacles: Vec<_> = obstacles(report).into_iter().map(obstacle).collect();
    let files = report.outcome.files;
    json::pretty(
        &serde_json::json!({"version": 1, "files": files, "rules": rows(report), "obstacles": obstacles}),
        out,
    )
}
