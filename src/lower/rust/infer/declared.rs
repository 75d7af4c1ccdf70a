//! The types of what a file declares.

use super::table::{Head, Ty};
use super::{Hints, Inference, library};
use crate::ir::{Class, ClassId, ExprId, ExprKind, Field, Function, FunctionId, Item, Module, Sym, Type};
use rustc_hash::FxHashMap;

/// Bounds the expansion of aliases, which may be cyclic in code that does not compile.
const IMPORTED_NODES: usize = 256;

#[derive(Clone, Copy)]
pub struct Member {
    pub function: FunctionId,
    pub is_const: bool,
}

#[derive(Default)]
pub struct Declared {
    pub aliases: FxHashMap<Sym, Type>,
    pub uses: FxHashMap<Sym, Vec<Sym>>,
    classes: FxHashMap<Sym, ClassId>,
    /// By owner and name. Nothing where several `impl` blocks define the name.
    members: FxHashMap<(Option<Sym>, Sym), Option<Member>>,
    targets: FxHashMap<FunctionId, Type>,
}

impl Declared {
    pub fn of(module: &Module, hints: &Hints) -> Self {
        let mut declared = Self { targets: hints.roots.iter().cloned().collect(), ..Self::default() };
        for item in &module.items {
            match item {
                Item::Alias(name, ty) => drop(declared.aliases.insert(*name, ty.clone())),
                Item::Class(name, id) => drop(declared.classes.insert(*name, *id)),
                Item::Use { name, path } => drop(declared.uses.insert(*name, path.clone())),
                Item::Impl { items, .. } | Item::Trait { items, .. } => {
                    for item in items {
                        declared.add_member(module, item, true);
                    }
                }
                _ => declared.add_member(module, item, false),
            }
        }
        declared
    }

    fn add_member(&mut self, module: &Module, item: &Item, is_owned: bool) {
        let (Item::Function(name, function) | Item::Const(name, function)) = *item else { return };
        let owner = module.function(function).owner;
        if owner.is_some() == is_owned {
            let member = Member { function, is_const: matches!(item, Item::Const(..)) };
            self.members.entry((owner, name)).and_modify(|known| *known = None).or_insert(Some(member));
        }
    }

    pub fn member(&self, owner: Option<Sym>, name: Sym) -> Option<Member> {
        *self.members.get(&(owner, name))?
    }

    pub fn has_class(&self, path: &[Sym]) -> bool {
        matches!(path, [name] if self.classes.contains_key(name))
    }
}

impl<'m> Inference<'m> {
    /// A type as the function being visited spells it.
    pub(super) fn import(&mut self, ty: &Type) -> Ty {
        let generics = std::mem::take(&mut self.generics);
        let imported = self.import_with(ty, &generics);
        self.generics = generics;
        imported
    }

    pub(super) fn import_with(&mut self, ty: &Type, generics: &[(Sym, Ty)]) -> Ty {
        self.import_within(ty, generics, &mut { IMPORTED_NODES })
    }

    fn import_within(&mut self, ty: &Type, generics: &[(Sym, Ty)], left: &mut usize) -> Ty {
        if *left == 0 {
            return self.table.fresh();
        }
        *left -= 1;
        let mut part = |this: &mut Self, ty: &Type| this.import_within(ty, generics, left);
        let (head, args) = match ty {
            Type::Unknown => return self.table.fresh(),
            Type::Ref { to, .. } => return part(self, to),
            Type::Bool => (Head::Bool, Vec::new()),
            Type::Str => (Head::Str, Vec::new()),
            Type::Int(range) => (Head::Int(*range), Vec::new()),
            Type::Float(width) => (Head::Float(*width), Vec::new()),
            Type::Const(value) => (Head::Const(*value), Vec::new()),
            Type::Tuple(items) => (Head::Tuple, items.iter().map(|item| part(self, item)).collect()),
            Type::Slice(item) => (Head::Slice, vec![part(self, item)]),
            Type::Array(item, length) => {
                (Head::Array, vec![part(self, item), self.length(*length, generics)])
            }
            Type::Function { params, returns } => {
                (Head::Function, params.iter().chain([&**returns]).map(|ty| part(self, ty)).collect())
            }
            Type::Named { path, args } => {
                let declared = self.declared;
                match &path[..] {
                    [name] if let Some((_, ty)) = generics.iter().rev().find(|(own, _)| own == name) => {
                        return *ty;
                    }
                    [name]
                        if args.is_empty()
                            && let Some(alias) = declared.aliases.get(name) =>
                    {
                        return part(self, alias);
                    }
                    [first, _, ..] if generics.iter().any(|(own, _)| own == first) => {
                        return self.table.fresh();
                    }
                    _ => {
                        let args = args.iter().map(|arg| part(self, arg)).collect();
                        return self.import_named(path, args);
                    }
                }
            }
        };
        self.table.known(head, args)
    }

    pub(super) fn length(&mut self, length: Option<ExprId>, generics: &[(Sym, Ty)]) -> Ty {
        let Some(length) = length else { return self.table.fresh() };
        let parameter = match self.module.kind(length) {
            ExprKind::Global(name) => generics.iter().find(|(own, _)| own == name),
            _ => None,
        };
        match parameter {
            // A const parameter can be spelled only inside its own function.
            Some((name, ty)) if self.table.head(*ty).and_then(Head::name) != Some(name.as_str()) => *ty,
            _ => self.table.plain(Head::Length(length)),
        }
    }

    fn import_named(&mut self, path: &[Sym], mut args: Vec<Ty>) -> Ty {
        let head = Head::Named(path.to_vec());
        let name = head.name().unwrap_or_default();
        let arity = match self.class_named(&head) {
            Some(class) => class.generics.len(),
            None => match name {
                "Box" | "Rc" | "Arc" | "Res" | "ResMut" | "Mut" => {
                    return args.pop().unwrap_or_else(|| self.table.fresh());
                }
                "Iterator" | "Range" | "RangeInclusive" => return self.table.known(Head::Iter, args),
                "Self" | "IntoIterator" | "Into" | "AsRef" => return self.table.fresh(),
                _ if head.is_map() => 2,
                _ => usize::from(
                    head.is_sequence() || head.is_set() || head.is_fallible() || library::has_element(name),
                ),
            },
        };
        while args.len() < arity {
            args.push(self.table.fresh());
        }
        self.table.known(head, args)
    }

    /// What `Self` and each type parameter stand for: themselves inside the function, where they
    /// are `rigid`, and new unknowns at a call.
    pub(super) fn bind_generics(&mut self, function: &Function, own: &Type, rigid: bool) -> Vec<(Sym, Ty)> {
        let mut generics = Vec::new();
        for (name, bounds) in &function.generics {
            let is_free = !rigid || bounds.iter().any(|bound| matches!(bound, Type::Function { .. }));
            generics
                .push((*name, if is_free { self.table.fresh() } else { self.table.named(name, Vec::new()) }));
        }
        let own = self.import_with(own, &generics);
        generics.push(("Self".into(), own));
        for (index, (_, bounds)) in function.generics.iter().enumerate() {
            if let Some(bound) = bounds.iter().find(|bound| matches!(bound, Type::Function { .. })) {
                let bound = self.import_with(bound, &generics);
                self.table.unify(generics[index].1, bound);
            }
        }
        generics
    }

    /// The type of a function or constant at one use, as a member of `owner` if that is given.
    pub(super) fn instantiate(&mut self, member: Member, owner: Option<Ty>) -> Ty {
        let (function, declared) = (self.module.function(member.function), self.declared);
        let target = declared.targets.get(&member.function).unwrap_or(&Type::Unknown);
        let generics = self.bind_generics(function, target, false);
        if let (Some(owner), Some((_, own))) = (owner, generics.last()) {
            self.table.unify(owner, *own);
        }
        let returns = self.import_with(&function.returns, &generics);
        if member.is_const {
            return returns;
        }
        let mut parts: Vec<_> =
            function.params.iter().map(|param| self.import_with(&param.ty, &generics)).collect();
        parts.push(returns);
        self.table.known(Head::Function, parts)
    }

    pub(super) fn class_named(&self, head: &Head) -> Option<&'m Class> {
        let Head::Named(path) = head else { return None };
        let [name] = &path[..] else { return None };
        Some(self.module.class(*self.declared.classes.get(name)?))
    }

    pub(super) fn class_of(&self, ty: Ty) -> Option<&'m Class> {
        self.class_named(self.table.head(ty)?)
    }

    /// The fields of a struct of this file, or of one variant of an enum.
    pub(super) fn fields_of(&self, ty: Ty, variant: Option<Sym>) -> Option<&'m [Field]> {
        let class = self.class_of(ty)?;
        match variant {
            Some(name) => Some(&class.variants.iter().find(|variant| variant.name == name)?.fields),
            None => Some(&class.fields),
        }
    }

    pub(super) fn field_type(&mut self, owner: Ty, field: &Field) -> Ty {
        let names = self.class_of(owner).map_or(&[][..], |class| &class.generics);
        let mut generics: Vec<_> =
            names.iter().copied().zip(self.table.args(owner).iter().copied()).collect();
        generics.push(("Self".into(), owner));
        self.import_with(&field.ty, &generics)
    }
}
