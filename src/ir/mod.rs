//! The one program representation. Knows neither language's parser.
//!
//! The IR spells out every difference between the languages that changes a number (copies,
//! in-place updates, kinds of division, float width), so that nothing below asks which it runs.

mod expr;
mod item;
mod program;
mod ty;
mod walk;

pub use expr::*;
pub use item::*;
pub use program::*;
pub use ty::*;

/// An interned name.
pub type Sym = ustr::Ustr;
