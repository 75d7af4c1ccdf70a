//! From byte offsets to lines, columns and cells.

use super::{SourceFile, Span};

/// A place as a person reads it: counted from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// In a notebook, the cell. Lines restart in each.
    pub cell: Option<u32>,
    pub line: u32,
    pub column: u32,
}

impl SourceFile {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect()
        })
    }

    pub fn line_count(&self) -> usize {
        self.line_starts().len()
    }

    /// The line of the whole text that holds `offset`, counted from 0.
    pub fn line_index(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// A line counted from 0, without its line end. Past the last, the end of the text.
    pub fn line_span(&self, index: usize) -> Span {
        let start_of =
            |index: usize| self.line_starts().get(index).copied().unwrap_or(self.text.len() as u32);
        let whole = Span::new(start_of(index), start_of(index.saturating_add(1)));
        let length = self.slice(whole).trim_end_matches(['\n', '\r']).len();
        Span::new(whole.start, whole.start + length as u32)
    }

    /// The text of a line counted from 0, without its line end.
    pub fn line(&self, index: usize) -> &str {
        self.slice(self.line_span(index))
    }

    /// The text from the start of the line up to `offset`.
    pub fn line_before(&self, offset: u32) -> &str {
        let offset = self.text.floor_char_boundary(offset as usize) as u32;
        self.slice(Span::new(self.line_span(self.line_index(offset)).start, offset))
    }

    pub fn position(&self, offset: u32) -> Position {
        let cell = self.cells.iter().rfind(|cell| cell.code.start <= offset);
        let first_line = cell.map_or(0, |cell| self.line_index(cell.code.start));
        Position {
            cell: cell.map(|cell| cell.number),
            line: (self.line_index(offset) - first_line) as u32 + 1,
            column: self.line_before(offset).chars().count() as u32 + 1,
        }
    }

    /// Where `offset` lies in the file as stored, if that is UTF-8.
    pub fn stored_offset(&self, offset: u32) -> u32 {
        offset.saturating_add(self.preamble)
    }
}
