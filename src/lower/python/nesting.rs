//! Refuses code whose syntax tree would be too deep, before there is a tree.
//!
//! A stack overflow cannot be caught, and even dropping a deep tree recurses.

use ruff_python_ast::token::TokenKind;
use ruff_python_parser::Mode;
use ruff_python_parser::lexer::lex;

/// The most levels of nesting plus links of a chain. Real code has been seen to reach 2,808.
pub const LIMIT: usize = 4_000;

pub fn refusal() -> String {
    format!("code is nested or chained more than {LIMIT} levels deep")
}

/// What lies between one pair of brackets, or on one logical line.
#[derive(Default)]
struct Level {
    closer: Option<TokenKind>,
    /// Operators since the last comma.
    chain: usize,
    /// Keywords such as `lambda`, which go on nesting across commas.
    lasting: usize,
    /// The depth of the deepest brackets since the last comma.
    inner: usize,
    deepest: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.deepest.max(self.chain + self.lasting + self.inner)
    }
}

/// Whether an upper bound on the depth of the tree stays within [`LIMIT`].
pub fn is_shallow(text: &str, mode: Mode) -> bool {
    if text.len() <= LIMIT {
        return true;
    }
    let mut lexer = lex(text, mode);
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut indents = 0_usize;
    loop {
        let token = lexer.next_token();
        match token {
            TokenKind::EndOfFile => {
                return outer.iter().map(|open| open.chain + open.lasting).sum::<usize>() + level.depth()
                    <= LIMIT;
            }
            TokenKind::Name | TokenKind::Int | TokenKind::Float | TokenKind::String => continue,
            TokenKind::Comment | TokenKind::NonLogicalNewline => continue,
            TokenKind::FStringStart | TokenKind::FStringMiddle | TokenKind::FStringEnd => continue,
            TokenKind::Indent => indents += 1,
            TokenKind::Dedent => indents = indents.saturating_sub(1),
            TokenKind::Newline if outer.is_empty() => level = Level::default(),
            TokenKind::Comma | TokenKind::Semi => {
                level = Level { deepest: level.depth(), chain: 0, inner: 0, ..level };
            }
            TokenKind::Lambda | TokenKind::Yield | TokenKind::For => level.lasting += 1,
            _ if Some(token) == level.closer => {
                let depth = level.depth();
                level = outer.pop().unwrap_or_default();
                level.inner = level.inner.max(depth);
            }
            _ => {
                level.chain += 1;
                if let closer @ Some(_) = closer_of(token) {
                    outer.push(std::mem::replace(&mut level, Level { closer, ..Level::default() }));
                }
            }
        }
        if indents + outer.len() + level.depth() > LIMIT {
            return false;
        }
    }
}

fn closer_of(token: TokenKind) -> Option<TokenKind> {
    match token {
        TokenKind::Lpar => Some(TokenKind::Rpar),
        TokenKind::Lsqb => Some(TokenKind::Rsqb),
        TokenKind::Lbrace => Some(TokenKind::Rbrace),
        _ => None,
    }
}
