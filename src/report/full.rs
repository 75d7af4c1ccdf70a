//! Each finding with its code, evidence and help.

use super::Report;
use super::text::{advice, findings_of_run, printable, printable_code, sparkline};
use crate::check::Diagnostic;
use crate::rules::{Location, Severity};
use crate::source::SourceFile;
use codespan_reporting::diagnostic::{self as codespan, Label, LabelStyle};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::WriteColor;
use codespan_reporting::term::{self, Config, Styles, StylesWriter};
use std::borrow::Cow;
use std::io;
use std::ops::Range;

pub fn write(report: &Report, out: &mut dyn WriteColor) -> io::Result<()> {
    report.diagnostics().iter().try_for_each(|diagnostic| write_one(report, diagnostic, out))
}

pub fn write_one(report: &Report, diagnostic: &Diagnostic, out: &mut dyn WriteColor) -> io::Result<()> {
    let finding = &diagnostic.finding;
    let mut excerpts = Excerpts(Vec::new());
    let mut label = |style, at: Location, words: &str| {
        let source = diagnostic.source_of(at);
        let clamp = |offset: u32| source.text.floor_char_boundary(offset as usize);
        let range = clamp(at.span.start)..clamp(at.span.end.max(at.span.start));
        let file = excerpts.add(printable(&report.file_at(source, at.span.start)), source);
        Label::new(style, file, range).with_message(printable(words))
    };
    let mut labels = vec![label(LabelStyle::Primary, finding.at, &finding.label)];
    labels.extend(finding.related.iter().map(|(at, words)| label(LabelStyle::Secondary, *at, words)));

    let mut notes = findings_of_run(finding);
    if let (Some(first), Some(bars)) = (notes.first_mut(), finding.plots.first().and_then(sparkline)) {
        *first = format!("{first}  {bars}");
    }
    notes.extend(advice(finding));
    let severity = match finding.severity {
        Severity::Info => codespan::Severity::Note,
        Severity::Warning => codespan::Severity::Warning,
        Severity::Error => codespan::Severity::Error,
    };
    let rendered = codespan::Diagnostic::new(severity)
        .with_code(finding.rule)
        .with_message(printable(&finding.message))
        .with_labels(labels)
        .with_notes(notes.iter().map(|note| printable(note)).collect());
    let mut buffer = if out.supports_color() {
        term::termcolor::Buffer::ansi()
    } else {
        term::termcolor::Buffer::no_color()
    };
    let styles = Styles::default();
    term::emit_to_write_style(
        &mut StylesWriter::new(&mut buffer, &styles),
        &Config::default(),
        &excerpts,
        &rendered,
    )
    .map_err(io::Error::other)?;
    let text = String::from_utf8_lossy(buffer.as_slice());
    // codespan's word for the lowest level is not the one that flags and settings take.
    let text =
        if finding.severity == Severity::Info { text.replacen("note[", "info[", 1).into() } else { text };
    out.write_all(text.as_bytes())
}

/// A file, or one cell of a notebook.
struct Excerpt<'a> {
    name: String,
    source: &'a SourceFile,
    code: Cow<'a, str>,
}

struct Excerpts<'a>(Vec<Excerpt<'a>>);

impl<'a> Excerpts<'a> {
    fn add(&mut self, name: String, source: &'a SourceFile) -> usize {
        self.0.iter().position(|excerpt| excerpt.name == name).unwrap_or_else(|| {
            self.0.push(Excerpt { name, source, code: printable_code(&source.text) });
            self.0.len() - 1
        })
    }

    fn get(&self, id: usize) -> Result<&Excerpt<'a>, Error> {
        self.0.get(id).ok_or(Error::FileMissing)
    }
}

impl<'a> Files<'a> for Excerpts<'_> {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.get(id)?.name)
    }

    fn source(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.get(id)?.code)
    }

    fn line_index(&'a self, id: usize, offset: usize) -> Result<usize, Error> {
        Ok(self.get(id)?.source.line_index(offset as u32))
    }

    fn line_number(&'a self, id: usize, index: usize) -> Result<usize, Error> {
        let source = self.get(id)?.source;
        Ok(source.position(source.line_span(index).start).line as usize)
    }

    fn line_range(&'a self, id: usize, index: usize) -> Result<Range<usize>, Error> {
        let source = self.get(id)?.source;
        Ok(source.line_span(index).start as usize..source.line_span(index + 1).start as usize)
    }
}
