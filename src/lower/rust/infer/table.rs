//! Types with unknown parts, and their unification.

use crate::ir::{ExprId, IntType, Sym, Type, Width};

/// The most nodes of a type that are exported. Unification can make a type cyclic.
const EXPORTED_NODES: usize = 48;
const DEEPEST_UNIFIED: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty(u32);

#[derive(Clone, PartialEq)]
pub enum Head {
    /// An unsuffixed literal, until it meets a type.
    SomeFloat,
    SomeInt,
    Bool,
    Str,
    Int(IntType),
    Float(Width),
    Const(i64),
    Tuple,
    /// The item, then the length.
    Array,
    /// The length of an array, by the expression that gives it.
    Length(ExprId),
    Slice,
    /// The parameters, then the result.
    Function,
    /// Any iterator or range.
    Iter,
    Named(Vec<Sym>),
}

impl Head {
    pub fn name(&self) -> Option<&'static str> {
        if let Self::Named(path) = self { path.last().map(Sym::as_str) } else { None }
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Self::Array | Self::Slice) || matches!(self.name(), Some("Vec" | "VecDeque"))
    }

    pub fn is_map(&self) -> bool {
        self.name().is_some_and(|name| name.ends_with("HashMap") || name == "BTreeMap")
    }

    pub fn is_set(&self) -> bool {
        self.name().is_some_and(|name| name.ends_with("HashSet") || name == "BTreeSet")
    }

    pub fn is_fallible(&self) -> bool {
        matches!(self.name(), Some("Option" | "Result"))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::SomeFloat | Self::SomeInt | Self::Int(_) | Self::Float(_))
    }

    /// Whether this says less than `other` about the same type.
    fn yields_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::SomeFloat, Self::Float(_)) | (Self::SomeInt, Self::Int(_)) => true,
            (Self::SomeFloat | Self::SomeInt, Self::Named(_)) => !other.is_sequence(),

            (Self::Named(_), Self::Named(_)) => self.name() == other.name(),
            _ => self == other,
        }
    }
}

enum Node {
    Free,
    Link(Ty),
    Known(Head, Vec<Ty>),
}

#[derive(Default)]
pub struct Table {
    nodes: Vec<Node>,
}

impl Table {
    pub fn fresh(&mut self) -> Ty {
        self.nodes.push(Node::Free);
        Ty(self.nodes.len() as u32 - 1)
    }

    pub fn known(&mut self, head: Head, args: Vec<Ty>) -> Ty {
        self.nodes.push(Node::Known(head, args));
        Ty(self.nodes.len() as u32 - 1)
    }

    pub fn plain(&mut self, head: Head) -> Ty {
        self.known(head, Vec::new())
    }

    pub fn named(&mut self, name: &str, args: Vec<Ty>) -> Ty {
        self.known(Head::Named(vec![name.into()]), args)
    }

    pub fn size(&mut self) -> Ty {
        self.plain(Head::Int(IntType { bits: 64, unsigned: true }))
    }

    fn root(&self, mut ty: Ty) -> Ty {
        while let Node::Link(next) = self.nodes[ty.0 as usize] {
            ty = next;
        }
        ty
    }

    pub fn head(&self, ty: Ty) -> Option<&Head> {
        if let Node::Known(head, _) = &self.nodes[self.root(ty).0 as usize] { Some(head) } else { None }
    }

    pub fn args(&self, ty: Ty) -> &[Ty] {
        if let Node::Known(_, args) = &self.nodes[self.root(ty).0 as usize] { args } else { &[] }
    }

    pub fn arg(&mut self, ty: Ty, index: usize) -> Ty {
        self.args(ty).get(index).copied().unwrap_or_else(|| self.fresh())
    }

    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.head(ty).is_some_and(|head| head.is_number() || matches!(head, Head::Bool | Head::Str))
    }

    pub fn unify(&mut self, a: Ty, b: Ty) {
        self.unify_within(a, b, DEEPEST_UNIFIED);
    }

    fn unify_within(&mut self, a: Ty, b: Ty, depth: usize) {
        // Linking the newer node to the older keeps chains short.
        let (a, b) = (self.root(a), self.root(b));
        let (a, b) = if a.0 > b.0 { (a, b) } else { (b, a) };
        if a == b || depth == 0 {
            return;
        }
        let (left, right) = (self.args(a).to_vec(), self.args(b).to_vec());
        match (self.head(a), self.head(b)) {
            (None, _) => self.link(a, b),
            (_, None) => self.link(b, a),
            (Some(Head::Tuple | Head::Function), _) if left.len() != right.len() => return,
            (Some(x), Some(y)) if x.yields_to(y) && left.len() <= right.len() => self.link(a, b),
            (Some(x), Some(y)) if y.yields_to(x) => self.link(b, a),
            // An array or `Vec` coerces to a slice, and stays what it is.
            (Some(x), Some(y)) if x.is_sequence() && y.is_sequence() => {}
            _ => return,
        }
        left.into_iter().zip(right).for_each(|(a, b)| self.unify_within(a, b, depth - 1));
    }

    fn link(&mut self, from: Ty, to: Ty) {
        self.nodes[from.0 as usize] = Node::Link(to);
    }

    pub fn export(&self, ty: Ty) -> Type {
        self.export_within(ty, &mut { EXPORTED_NODES })
    }

    fn export_within(&self, ty: Ty, left: &mut usize) -> Type {
        let Some(head) = self.head(ty).filter(|_| *left > 0) else { return Type::Unknown };
        *left -= 1;
        let mut args: Vec<_> = self.args(ty).iter().map(|&arg| self.export_within(arg, left)).collect();
        match head {
            Head::SomeFloat | Head::SomeInt | Head::Iter | Head::Function | Head::Length(_) => Type::Unknown,
            Head::Bool => Type::Bool,
            Head::Str => Type::Str,
            Head::Int(range) => Type::Int(*range),
            Head::Float(width) => Type::Float(*width),
            Head::Const(value) => Type::Const(*value),
            Head::Tuple => Type::Tuple(args),
            Head::Array => {
                let length = match self.args(ty).get(1).and_then(|&length| self.head(length)) {
                    Some(Head::Length(length)) => Some(*length),
                    _ => None,
                };
                Type::Array(Box::new(args.into_iter().next().unwrap_or_default()), length)
            }
            Head::Slice => Type::Slice(Box::new(args.pop().unwrap_or_default())),
            Head::Named(path) => Type::Named { path: path.clone(), args },
        }
    }
}
