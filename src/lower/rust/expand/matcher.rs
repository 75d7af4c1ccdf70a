//! Reads the two sides of a macro's rule, and fits a call's tokens to the left one.

use super::{enclose, is_punct, is_word};
use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use rustc_hash::FxHashMap;

pub enum Part {
    Token(TokenTree),
    Group(Group, Vec<Part>),
    /// In a template, the kind is empty.
    Variable {
        name: String,
        kind: String,
    },
    Repeat {
        parts: Vec<Part>,
        separator: Option<TokenTree>,
        operator: char,
    },
}

pub enum Bound {
    Once(Vec<TokenTree>),
    Rounds(Vec<Bound>),
}

pub type Bindings = FxHashMap<String, Bound>;

impl Part {
    pub fn names(&self) -> Vec<&String> {
        match self {
            Self::Token(_) => Vec::new(),
            Self::Variable { name, .. } => vec![name],
            Self::Group(_, parts) | Self::Repeat { parts, .. } => {
                parts.iter().flat_map(Self::names).collect()
            }
        }
    }
}

impl Bound {
    pub fn at(&self, rounds: &[usize]) -> Option<&Self> {
        rounds.iter().try_fold(self, |bound, &round| match bound {
            Self::Once(_) => Some(bound),
            Self::Rounds(all) => all.get(round),
        })
    }
}

pub fn parts(tokens: TokenStream, is_pattern: bool, depth: usize) -> Option<Vec<Part>> {
    let depth = depth.checked_sub(1)?;
    let operator = |token: &TokenTree| ['*', '+', '?'].into_iter().find(|&it| is_punct(token, it));
    let (mut found, mut tokens) = (Vec::new(), tokens.into_iter().peekable());
    while let Some(token) = tokens.next() {
        found.push(match token {
            TokenTree::Group(group) => {
                let inner = parts(group.stream(), is_pattern, depth)?;
                Part::Group(group, inner)
            }
            _ if !is_punct(&token, '$') => Part::Token(token),
            _ => match tokens.next()? {
                TokenTree::Ident(name) if name == "crate" => {
                    Part::Token(Ident::new("crate", name.span()).into())
                }
                TokenTree::Ident(name) => {
                    let kind = if is_pattern { tokens.nth(1)?.to_string() } else { String::new() };
                    Part::Variable { name: name.to_string(), kind }
                }
                TokenTree::Group(group) => {
                    let (first, parts) = (tokens.next()?, parts(group.stream(), is_pattern, depth)?);
                    // In `$(..)+*` the plus separates.
                    match tokens.next_if(|second| operator(second).is_some()) {
                        Some(second) => Part::Repeat {
                            parts,
                            separator: Some(alone(first)),
                            operator: operator(&second)?,
                        },
                        None => Part::Repeat { parts, separator: None, operator: operator(&first)? },
                    }
                }
                _ => return None,
            },
        });
    }
    Some(found)
}

/// A sign that will not merge with whatever comes to stand after it.
fn alone(token: TokenTree) -> TokenTree {
    let TokenTree::Punct(punct) = &token else { return token };
    let mut single = proc_macro2::Punct::new(punct.as_char(), Spacing::Alone);
    single.set_span(punct.span());
    single.into()
}

pub fn bind(pattern: &[Part], tokens: &[TokenTree], fuel: &mut usize) -> Option<Bindings> {
    let mut bindings = Bindings::default();
    fit(pattern, tokens, &mut bindings, fuel)?.is_empty().then_some(bindings)
}

/// The tokens that the pattern leaves over.
fn fit<'t>(
    pattern: &[Part],
    mut tokens: &'t [TokenTree],
    bindings: &mut Bindings,
    fuel: &mut usize,
) -> Option<&'t [TokenTree]> {
    for part in pattern {
        *fuel = fuel.checked_sub(1)?;
        tokens = match (part, tokens) {
            (Part::Token(wanted), _) => after(wanted, tokens)?,
            (Part::Group(wanted, inner), [TokenTree::Group(group), rest @ ..])
                if wanted.delimiter() == group.delimiter() =>
            {
                bindings.extend(bind(inner, &group.stream().into_iter().collect::<Vec<_>>(), fuel)?);
                rest
            }
            (Part::Group(..), _) => return None,
            (Part::Variable { name, kind }, _) => {
                let (taken, rest) = tokens.split_at_checked(fragment(kind, tokens)?)?;
                *fuel = fuel.checked_sub(taken.len())?;
                bindings.insert(name.clone(), Bound::Once(as_unit(kind, taken)));
                rest
            }
            (Part::Repeat { .. }, _) => repeat(part, tokens, bindings, fuel)?,
        };
    }
    Some(tokens)
}

fn repeat<'t>(
    part: &Part,
    mut tokens: &'t [TokenTree],
    bindings: &mut Bindings,
    fuel: &mut usize,
) -> Option<&'t [TokenTree]> {
    let Part::Repeat { parts, separator, operator } = part else { return None };
    let mut rounds: Vec<Bindings> = Vec::new();
    while *operator != '?' || rounds.is_empty() {
        let start =
            separator.as_ref().filter(|_| !rounds.is_empty()).map_or(Some(tokens), |it| after(it, tokens));
        let mut round = Bindings::default();
        let rest = start.and_then(|start| fit(parts, start, &mut round, fuel));
        let Some(rest) = rest.filter(|rest| rest.len() < tokens.len()) else { break };
        tokens = rest;
        rounds.push(round);
    }
    for name in part.names() {
        let all = rounds.iter_mut().filter_map(|round| round.remove(name)).collect();
        bindings.insert(name.clone(), Bound::Rounds(all));
    }
    (*operator != '+' || !rounds.is_empty()).then_some(tokens)
}

fn after<'t>(wanted: &TokenTree, tokens: &'t [TokenTree]) -> Option<&'t [TokenTree]> {
    let (first, rest) = tokens.split_first()?;
    (!matches!(first, TokenTree::Group(_)) && first.to_string() == wanted.to_string()).then_some(rest)
}

/// An expression keeps its precedence wherever it is put.
fn as_unit(kind: &str, tokens: &[TokenTree]) -> Vec<TokenTree> {
    match tokens {
        [first, .., last] if matches!(kind, "expr" | "literal") => {
            let span = first.span().join(last.span()).unwrap_or(first.span());
            vec![enclose(Delimiter::Parenthesis, tokens.to_vec(), span)]
        }
        [rest @ .., last] => rest.iter().cloned().chain([alone(last.clone())]).collect(),
        [] => Vec::new(),
    }
}

/// How many tokens a fragment of this kind takes, going by what may follow one.
fn fragment(kind: &str, tokens: &[TokenTree]) -> Option<usize> {
    use TokenTree::{Group, Ident, Literal, Punct};
    let length = match (kind, tokens) {
        ("vis", _) => return Some(usize::from(tokens.first().is_some_and(|first| is_word(first, "pub")))),
        ("tt", [Punct(first), Punct(second), ..]) if first.spacing() == Spacing::Joint => {
            let pair = format!("{first}{second}");
            let is_one =
                second.as_char() == '=' || ["<<", ">>", "&&", "||", "::", "->", "=>", ".."].contains(&&*pair);
            1 + usize::from(is_one)
        }
        ("tt" | "lifetime", [quote, _, ..]) if is_punct(quote, '\'') => 2,
        ("tt", [_, ..]) | ("ident", [Ident(_), ..]) | ("literal", [Literal(_), ..]) => 1,
        ("literal", [sign, Literal(_), ..]) if is_punct(sign, '-') => 2,
        ("block", [Group(group), ..]) if group.delimiter() == Delimiter::Brace => 1,
        ("expr", [Punct(first), ..]) if !"-!*&|.<".contains(first.as_char()) => 0,
        ("expr" | "meta" | "pat", _) => extent(tokens, false),
        ("ty" | "path", [Ident(_) | Group(_) | Punct(_), ..]) => extent(tokens, true),
        _ => 0,
    };
    (length > 0).then_some(length)
}

fn extent(tokens: &[TokenTree], is_type: bool) -> usize {
    let mut angles = 0_usize;
    let ends = |(at, token): (usize, &TokenTree)| {
        let follows = |sign| at > 0 && is_punct(&tokens[at - 1], sign);
        let precedes = |sign| tokens.get(at + 1).is_some_and(|next| is_punct(next, sign));
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                '<' if is_type || follows(':') || angles > 0 => angles += 1,
                '>' if follows('-') => {}
                '>' if angles > 0 => angles -= 1,
                _ if angles > 0 => {}
                ',' | ';' => return true,
                '=' => return is_type || precedes('>'),
                ':' => return is_type && !follows(':') && !precedes(':'),
                sign => return is_type && matches!(sign, '>' | '|'),
            },
            TokenTree::Group(group) => return is_type && at > 0 && group.delimiter() == Delimiter::Brace,
            _ => return is_type && (is_word(token, "as") || is_word(token, "where")),
        }
        false
    };
    tokens.iter().enumerate().position(ends).unwrap_or(tokens.len())
}
