//! Findings, places and paths in the protocol's terms.

use crate::check::{Diagnostic, ignore_comment, paths};
use crate::report::text::{description, encode_path, printable, repair};
use crate::rules::catalogue::UNUSED_SUPPRESSION;
use crate::rules::{Location, Severity};
use crate::source::{SourceFile, Span};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

type UriOf<'a> = &'a dyn Fn(&Path) -> String;

/// Where a document is, if it is one to check. One never saved gets an empty folder to itself.
pub fn path(uri: &str, language: &str) -> Option<PathBuf> {
    let Some(rest) = uri.strip_prefix("file://") else {
        let (_, name) = [("python", "untitled.py"), ("rust", "untitled.rs")]
            .into_iter()
            .find(|kind| kind.0 == language)?;
        return Some(paths::absolute(&Path::new("/").join(encode_path(uri).replace('/', "-")).join(name)));
    };
    let decoded = percent_encoding::percent_decode_str(rest.get(rest.find('/')?..)?).decode_utf8_lossy();
    let path = Path::new(if cfg!(windows) { decoded.trim_start_matches('/') } else { &decoded });
    let is_checked = match path.extension() {
        Some(extension) => ["py", "pyw", "rs"].iter().any(|known| extension == *known),
        None => language == "python",
    };
    is_checked.then(|| paths::absolute(path))
}

pub fn uri(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", encode_path(path.trim_start_matches('/')))
}

fn range(source: &SourceFile, span: Span) -> Value {
    let position = |offset| json!({"line": source.line_index(offset), "character": source.line_before(offset).encode_utf16().count()});
    json!({"start": position(span.start), "end": position(span.end)})
}

pub fn diagnostic(found: &Diagnostic, uri: UriOf) -> Value {
    let finding = &found.finding;
    let related = |(at, label): &(Location, String)| {
        let source = found.source_of(*at);
        json!({"location": {"uri": uri(&source.path), "range": range(source, at.span)}, "message": printable(label)})
    };
    json!({
        "range": range(&found.source, finding.at.span),
        "severity": match finding.severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Info => 3,
        },
        "code": finding.rule,
        "source": "physlint",
        "message": description(finding),
        "relatedInformation": finding.related.iter().map(related).collect::<Vec<_>>(),
    })
}

/// The proven repair, if there is one, then a suppression comment.
pub fn actions(found: &Diagnostic, uri: UriOf) -> Vec<Value> {
    let action = |title: String, is_preferred: bool, edits: Vec<(&SourceFile, Span, &str)>| {
        let mut changes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for (source, span, text) in edits {
            let edit = json!({"range": range(source, span), "newText": source.with_own_line_ends(text)});
            changes.entry(uri(&source.path)).or_default().push(edit);
        }
        json!({
            "title": printable(&title),
            "kind": "quickfix",
            "isPreferred": is_preferred,
            "diagnostics": [diagnostic(found, uri)],
            "edit": {"changes": changes},
        })
    };
    let mut actions = Vec::new();
    if let Some(fix) = &found.finding.fix {
        let edits = fix
            .edits
            .iter()
            .map(|edit| (&**found.source_of(edit.at), edit.at.span, edit.replacement.as_str()));
        actions.push(action(format!("physlint: {}", repair(fix)), true, edits.collect()));
    }
    if found.finding.rule != UNUSED_SUPPRESSION {
        let (at, comment) = ignore_comment(found);
        let title = format!("physlint: ignore {} here", found.finding.rule);
        actions.push(action(title, false, vec![(&found.source, Span::new(at, at), &comment)]));
    }
    actions
}
