//! Repairs as a unified diff.

use super::text::{paint, printable, printable_code};
use crate::check::fix::Repairs;
use crate::check::paths;
use codespan_reporting::term::termcolor::{Color, ColorSpec, WriteColor};
use similar::TextDiff;
use std::io;
use std::path::Path;

pub fn write(repairs: &Repairs, base: &Path, out: &mut dyn WriteColor) -> io::Result<()> {
    for change in &repairs.changes {
        let path = printable(&paths::relative(&change.path, base));
        paint(out, None, &format!("--- {path}\n+++ {path}\n"))?;
        let (before, after) = change.texts();
        let hunks = TextDiff::from_lines(before, after).unified_diff().to_string();
        for line in printable_code(&hunks).split_inclusive('\n') {
            let color = match line.chars().next() {
                Some('-') => Some(Color::Red),
                Some('+') => Some(Color::Green),
                Some('@') => Some(Color::Cyan),
                _ => None,
            };
            out.set_color(ColorSpec::new().set_fg(color))?;
            out.write_all(line.as_bytes())?;
        }
        out.reset()?;
    }
    Ok(())
}
