//! What a Rust path means: items, `use`, globs and the prelude.

use super::call::Callee;
use super::class::host;
use super::imports::{dotted, exported};
use super::{Context, Flow, position_name};
use crate::ir::{ClassId, ExprId, ExprKind, FunctionId, Item, ModuleId, Program, Site, Sym, Type};
use crate::sim::value::{Args, Callable, ClassObject, TypeScope, Value};
use crate::sim::{Machine, Outcome, Stop};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const PRELUDE: &str = "Vec Box String Option Result Default Clone From Into Iterator IntoIterator FromIterator \
    ToString ToOwned TryFrom TryInto Ord PartialOrd drop f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 \
    usize bool char str";

/// What the start of a path names.
#[derive(Clone)]
pub(super) enum Meaning<'p> {
    /// A module, or a folder of them, by its path from the root.
    Module(Vec<Sym>),
    /// An inline module, whose items lowering has moved to the top of its file.
    Inline(ModuleId, Sym),
    Function(ModuleId, FunctionId),
    Const(ModuleId, FunctionId),
    Class(ModuleId, ClassId),
    Variant(ModuleId, ClassId, Sym),
    Alias(ModuleId, &'p Type),
    Trait(Sym),
    Library(Vec<Sym>),
}

/// Something worked out for one expression, which holds while the same types are in scope.
type Memo<T> = FxHashMap<Site, (Option<Rc<TypeScope>>, T)>;

type FieldTypes = Rc<[(Sym, Type)]>;

pub(super) struct Declarations<'p> {
    items: Vec<FxHashMap<Sym, &'p Item>>,
    meanings: FxHashMap<(ModuleId, Sym), Option<Meaning<'p>>>,
    /// For each module, what paths name and how many of their segments are left over.
    resolved: Vec<FxHashMap<Vec<Sym>, (Meaning<'p>, usize)>>,
    /// Whether a path is being resolved, so that a circle of imports may hide a name for now.
    is_resolving: bool,
    /// Every start of a module's path, with the modules that have just that path.
    modules: FxHashMap<&'p [Sym], Vec<ModuleId>>,
    /// What a library's path followed by a name stands for.
    exports: FxHashMap<Vec<Sym>, Option<Vec<Sym>>>,
    constants: FxHashMap<(ModuleId, FunctionId), Value>,
    values: Memo<Value>,
    types: Memo<Rc<Type>>,
    generics: Memo<Vec<Type>>,
    /// The resolved field types of each struct or variant.
    fields: FxHashMap<(ModuleId, ClassId, Option<Sym>), FieldTypes>,
}

impl<'p> Declarations<'p> {
    pub fn new(program: &'p Program) -> Self {
        let named = |item: &'p Item| match item {
            Item::Function(name, _)
            | Item::Class(name, _)
            | Item::Const(name, _)
            | Item::Alias(name, _)
            | Item::Use { name, .. }
            | Item::Trait { name, .. } => Some((*name, item)),
            Item::UseAll(_) | Item::Impl { .. } => None,
        };
        let mut modules: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, path) in program.module_ids().zip(&program.paths) {
            for length in 0..path.len() {
                modules.entry(&path[..length]).or_default();
            }
            modules.entry(&path[..]).or_default().push(id);
        }
        Self {
            items: program
                .modules
                .iter()
                .map(|module| module.items.iter().filter_map(named).collect())
                .collect(),
            meanings: FxHashMap::default(),
            resolved: vec![FxHashMap::default(); program.modules.len()],
            is_resolving: false,
            modules,
            exports: FxHashMap::default(),
            constants: FxHashMap::default(),
            values: Memo::default(),
            types: Memo::default(),
            generics: Memo::default(),
            fields: FxHashMap::default(),
        }
    }
}

fn recall<T: Clone>(memo: &Memo<T>, cx: &Context, id: ExprId) -> Option<T> {
    let (scope, known) = memo.get(&cx.site(id))?;
    let same = match (scope, &cx.frame.types) {
        (Some(then), Some(now)) => Rc::ptr_eq(then, now) || then == now,
        (then, now) => then.is_none() && now.is_none(),
    };
    same.then(|| known.clone())
}

impl<'p> Machine<'p> {
    pub(super) fn remembered_path(&self, cx: &Context, id: ExprId) -> Option<Value> {
        recall(&self.names.declarations.values, cx, id)
    }

    pub(super) fn eval_path(&mut self, cx: &Context<'p>, id: ExprId) -> Flow {
        if let Some(value) = self.remembered_path(cx, id) {
            return Ok(value);
        }
        self.tape.site = cx.site(id);
        let scope = cx.frame.types.as_deref();
        let value = match cx.code.kind(id) {
            ExprKind::Global(name) => self
                .own_global(cx.module, *name)
                .map_or_else(|| self.path_value(cx.module, scope, &[*name]), Ok)?,
            ExprKind::Path { on: Some(ty), segments, .. } => {
                let ty = self.resolve_in(cx, ty);
                self.associated(&ty, segments)?
            }
            ExprKind::Path { segments, .. } => self.path_value(cx.module, scope, segments)?,
            _ => Value::Unit,
        };
        // A constant may be a `static` that changes, and others may be changed in place.
        let is_fixed = value.is_scalar() || matches!(value, Value::Callable(_) | Value::Class(_));
        if is_fixed {
            self.names.declarations.values.insert(cx.site(id), (cx.frame.types.clone(), value.clone()));
        }
        Ok(value)
    }

    /// Forgets remembered values, after a store to a `static`.
    pub(super) fn forget_path_values(&mut self) {
        self.names.declarations.values.clear();
    }

    /// The resolved form of the type that the expression `id` spells.
    pub(super) fn type_at(&mut self, cx: &Context<'p>, id: ExprId, ty: &Type) -> Rc<Type> {
        recall(&self.names.declarations.types, cx, id).unwrap_or_else(|| {
            let ty = Rc::new(self.resolve_in(cx, ty));
            self.names.declarations.types.insert(cx.site(id), (cx.frame.types.clone(), ty.clone()));
            ty
        })
    }

    /// The type arguments that a path spells, or that the alias at its start stands for.
    pub(super) fn path_generics(&mut self, cx: &Context<'p>, id: ExprId) -> Vec<Type> {
        let ExprKind::Path { on, segments, generics } = cx.code.kind(id) else { return Vec::new() };
        recall(&self.names.declarations.generics, cx, id).unwrap_or_else(|| {
            let owner = match (on, &segments[..]) {
                (Some(ty), _) => Some((**ty).clone()),
                (None, [owner @ .., _]) if generics.is_empty() => {
                    Some(Type::Named { path: owner.to_vec(), args: Vec::new() })
                }
                _ => None,
            };
            let resolved = match owner.map(|owner| self.resolve_in(cx, &owner)) {
                Some(Type::Named { args, .. }) => args,
                _ => generics.iter().map(|ty| self.resolve_in(cx, ty)).collect(),
            };
            self.names.declarations.generics.insert(cx.site(id), (cx.frame.types.clone(), resolved.clone()));
            resolved
        })
    }

    pub(super) fn path_value(
        &mut self,
        module: ModuleId,
        scope: Option<&TypeScope>,
        path: &[Sym],
    ) -> Outcome {
        if let Some((first, rest)) = path.split_first()
            && let Some((_, ty)) = scope.and_then(|scope| scope.iter().find(|(name, _)| name == first))
        {
            return self.associated(ty, rest);
        }
        let (meaning, rest) = self.resolve_path(module, path);
        match meaning {
            Meaning::Function(module, function) => Ok(Value::Callable(Rc::new(Callable::Closure {
                module,
                function,
                outer: None,
                defaults: Vec::new(),
            }))),
            Meaning::Const(module, function) => self.constant(&Callee::plain(module, function)),
            Meaning::Variant(module, class, name) => {
                let class = self.declared_class(module, class);
                Ok(self.variant_value(&class, name))
            }
            Meaning::Class(module, class) => self.associated(&self.class_type(module, class), rest),
            Meaning::Alias(module, ty) => {
                let ty = self.resolve_type(module, ty);
                self.associated(&ty, rest)
            }
            Meaning::Trait(_) => Ok(trait_function(rest.last().copied().unwrap_or_default())),
            Meaning::Inline(_, name) => self.library_value(&dotted(&[&[name], rest].concat())),
            Meaning::Module(start) => self.library_value(&dotted(&[&start[..], rest].concat())),
            Meaning::Library(path) => match path.split_last() {
                Some((name, owner)) => {
                    self.associated(&super::types::library_type(owner.to_vec(), Vec::new()), &[*name])
                }
                None => Ok(Value::Unit),
            },
        }
    }

    /// The value of a `const` or `static`, which is computed once.
    pub(super) fn constant(&mut self, callee: &Callee) -> Outcome {
        let key = (callee.module, callee.function);
        if let Some(value) = self.names.declarations.constants.get(&key) {
            return Ok(value.clone());
        }
        let value = self.invoke(callee, Args::default())?;
        let code = self.program.module(callee.module);
        let function = code.function(callee.function);
        let site = std::mem::replace(&mut self.tape.site, Site::new(callee.module, function.body));
        self.name_numbers(&value, function.name, 0);
        self.tape.site = site;
        if function.generics.is_empty() {
            self.names.declarations.constants.insert(key, value.clone());
        }
        Ok(value)
    }

    /// The longest start of `path` that names something, and the segments after it.
    pub(super) fn resolve_path<'a>(&mut self, module: ModuleId, path: &'a [Sym]) -> (Meaning<'p>, &'a [Sym]) {
        let declarations = &mut self.names.declarations;
        if let Some((meaning, left)) = declarations.resolved[module.0 as usize].get(path) {
            return (meaning.clone(), &path[path.len() - left..]);
        }
        let is_inner = std::mem::replace(&mut declarations.is_resolving, true);
        let (meaning, rest) = self.follow_path(module, path);
        let declarations = &mut self.names.declarations;
        declarations.is_resolving = is_inner;
        // The modules and crates that globs name are asked for again and again, and are not hidden.
        if !is_inner || path.iter().all(|name| name.starts_with(char::is_lowercase)) {
            declarations.resolved[module.0 as usize].insert(path.to_vec(), (meaning.clone(), rest.len()));
        }
        (meaning, rest)
    }

    fn follow_path<'a>(&mut self, module: ModuleId, path: &'a [Sym]) -> (Meaning<'p>, &'a [Sym]) {
        let Some((first, mut rest)) = path.split_first() else { return (Meaning::Library(Vec::new()), &[]) };
        let mut meaning = self.first_meaning(module, *first, rest.is_empty());
        while let Some((name, after)) = rest.split_first() {
            meaning = match &meaning {
                Meaning::Library(start) => return (Meaning::Library([&start[..], rest].concat()), &[]),
                outer => match self.member_meaning(outer, *name) {
                    Some(inner) => inner,
                    None => break,
                },
            };
            rest = after;
        }
        (meaning, rest)
    }

    fn first_meaning(&mut self, module: ModuleId, name: Sym, is_alone: bool) -> Meaning<'p> {
        let own = self.module_path(module);
        match name.as_str() {
            "crate" => return Meaning::Module(own.iter().take(1).copied().collect()),
            "self" => return Meaning::Module(own.to_vec()),
            "super" => return Meaning::Module(own[..own.len().saturating_sub(1)].to_vec()),
            "std" | "core" | "alloc" => return Meaning::Library(vec![sym!("std")]),
            _ => {}
        }
        // In `use physics::physics`, and `gravity::G` beside `fn gravity`, the start is the module.
        let child = [own, &[name]].concat();
        if !is_alone && self.is_module(&child) {
            return Meaning::Module(child);
        }
        match self.meaning(module, name) {
            Some(Meaning::Function(..)) if !is_alone => {}
            // Beside `mod vec3`, a call of `vec3` is a library's function.
            Some(Meaning::Module(_)) if is_alone && let Some(function) = self.globbed(module, name) => {
                return function;
            }
            Some(meaning) => return meaning,
            None => {}
        }
        let near_root = [&own[..own.len().min(1)], &[name]].concat();
        match [vec![name], near_root].into_iter().find(|path| self.is_module(path)) {
            Some(path) => Meaning::Module(path),
            None => Meaning::Library(self.outside_path(module, name, is_alone)),
        }
    }

    /// A name that the program does not declare: from the prelude, a library's glob, or a crate.
    fn outside_path(&mut self, module: ModuleId, name: Sym, is_alone: bool) -> Vec<Sym> {
        match name.as_str() {
            "Some" | "None" => return vec![sym!("std"), sym!("Option"), name],
            "Ok" | "Err" => return vec![sym!("std"), sym!("Result"), name],
            _ if PRELUDE.split(' ').any(|known| name == known) => return vec![sym!("std"), name],
            _ if !is_alone && !name.starts_with(char::is_uppercase) => return vec![name],
            _ => {}
        }
        let is_outside = |first: &Sym| {
            !matches!(first.as_str(), "crate" | "self" | "super")
                && !self.program.paths.iter().any(|path| path.contains(first))
                && !self.names.declarations.items[module.0 as usize].contains_key(first)
        };
        let glob = globs(self.program, module).find(|glob| glob.first().is_some_and(is_outside));
        [glob.unwrap_or_default(), &[name]].concat()
    }

    fn globbed(&self, module: ModuleId, name: Sym) -> Option<Meaning<'p>> {
        let path = globs(self.program, module).find_map(|glob| exported(&dotted(glob), &name))?;
        Some(Meaning::Library(path.split('.').map(Sym::from).collect()))
    }

    fn is_module(&self, path: &[Sym]) -> bool {
        self.names.declarations.modules.contains_key(path)
    }

    fn member_meaning(&mut self, outer: &Meaning<'p>, name: Sym) -> Option<Meaning<'p>> {
        match outer {
            Meaning::Module(path) if name == "super" => {
                Some(Meaning::Module(path[..path.len().saturating_sub(1)].to_vec()))
            }
            Meaning::Inline(module, inline) => self
                .meaning(*module, Sym::from(&format!("{inline}::{name}")))
                .or_else(|| self.meaning(*module, name)),
            Meaning::Module(_) if name == "self" => Some(outer.clone()),
            Meaning::Module(path) => {
                let child = [&path[..], &[name]].concat();
                if self.is_module(&child) {
                    return Some(Meaning::Module(child));
                }
                // A binary and its library may share a path.
                let modules = self.names.declarations.modules.get(&path[..])?.clone();
                modules.into_iter().find_map(|module| self.meaning(module, name))
            }
            Meaning::Class(module, class) => {
                let variants = &self.program.module(*module).class(*class).variants;
                variants
                    .iter()
                    .any(|variant| variant.name == name)
                    .then_some(Meaning::Variant(*module, *class, name))
            }
            Meaning::Library(path) => {
                let look_up =
                    || exported(&dotted(path), &name).map(|path| path.split('.').map(Sym::from).collect());
                let known = self.names.declarations.exports.entry([&path[..], &[name]].concat());
                known.or_insert_with(look_up).clone().map(Meaning::Library)
            }
            _ => None,
        }
    }

    /// What a module declares or imports under `name`.
    fn meaning(&mut self, module: ModuleId, name: Sym) -> Option<Meaning<'p>> {
        if let Some(known) = self.names.declarations.meanings.get(&(module, name)) {
            return known.clone();
        }
        // Imports may go round in a circle, which finds this entry and ends.
        self.names.declarations.meanings.insert((module, name), None);
        let meaning = self.nested(|m| Ok(m.find_meaning(module, name))).ok().flatten();
        self.names.declarations.meanings.insert((module, name), meaning.clone());
        meaning
    }

    fn find_meaning(&mut self, module: ModuleId, name: Sym) -> Option<Meaning<'p>> {
        let Some(item) = self.names.declarations.items.get(module.0 as usize)?.get(&name).copied() else {
            let child = [self.module_path(module), &[name]].concat();
            if self.is_module(&child) {
                return Some(Meaning::Module(child));
            }
            return globs(self.program, module).find_map(|glob| match self.resolve_path(module, glob) {
                (outer, []) => self.member_meaning(&outer, name),
                _ => None,
            });
        };
        Some(match item {
            Item::Function(_, function) => Meaning::Function(module, *function),
            Item::Const(_, function) => Meaning::Const(module, *function),
            Item::Class(_, class) => Meaning::Class(module, *class),
            Item::Alias(_, ty) => Meaning::Alias(module, ty),
            Item::Use { path, .. } if path[..] == [sym!("self")] => Meaning::Inline(module, name),
            Item::Use { path, .. } => self.used(module, path),
            _ => Meaning::Trait(name),
        })
    }

    fn used(&mut self, module: ModuleId, path: &[Sym]) -> Meaning<'p> {
        match self.resolve_path(module, path) {
            (Meaning::Module(found), []) => {
                // `use forces::gravity::gravity` and a re-export of it bring the function in.
                let shadow = found.split_last().and_then(|(name, parent)| {
                    let parent = self.program.module_ids().find(|id| self.module_path(*id) == parent)?;
                    self.names.declarations.items[parent.0 as usize]
                        .contains_key(name)
                        .then_some((parent, *name))
                });
                shadow.and_then(|(parent, name)| self.meaning(parent, name)).unwrap_or(Meaning::Module(found))
            }
            (Meaning::Library(found), []) if path.len() == 1 && found.first() != Some(&sym!("std")) => {
                Meaning::Library(path.to_vec())
            }
            (meaning, []) => meaning,
            _ => Meaning::Library(path.to_vec()),
        }
    }

    /// A unit variant, or the function that builds any other.
    pub(super) fn variant_value(&mut self, class: &Rc<ClassObject>, name: Sym) -> Value {
        if self.field_types(class, Some(name)).is_empty() {
            return self.new_object(class, Some(name), Vec::new());
        }
        let class = class.clone();
        host(move |m, args| m.construct_tuple(&class, Some(name), args.positional))
    }

    /// The fields of a struct or variant, with their resolved types.
    pub fn field_types(&mut self, class: &ClassObject, variant: Option<Sym>) -> FieldTypes {
        let Some((module, id)) = class.definition else { return Rc::new([]) };
        if let Some(known) = self.names.declarations.fields.get(&(module, id, variant)) {
            return known.clone();
        }
        let definition = self.program.module(module).class(id);
        let fields = definition
            .variants
            .iter()
            .find(|each| Some(each.name) == variant)
            .map_or(&definition.fields, |v| &v.fields);
        let scope: TypeScope = definition.generics.iter().map(|name| (*name, Type::Unknown)).collect();
        let resolved: Rc<[_]> =
            fields.iter().map(|field| (field.name, self.resolve(module, Some(&scope), &field.ty))).collect();
        self.names.declarations.fields.insert((module, id, variant), resolved.clone());
        resolved
    }

    pub(super) fn construct_tuple(
        &mut self,
        class: &Rc<ClassObject>,
        variant: Option<Sym>,
        items: Vec<Value>,
    ) -> Outcome {
        let fields =
            items.into_iter().enumerate().map(|(index, item)| (position_name(index), item)).collect();
        self.construct(class, variant, fields)
    }

    /// Builds a struct or variant, with its fields settled, named and in their declared order.
    pub fn construct(
        &mut self,
        class: &Rc<ClassObject>,
        variant: Option<Sym>,
        mut fields: Vec<(Sym, Value)>,
    ) -> Outcome {
        for (position, (name, ty)) in self.field_types(class, variant).iter().enumerate() {
            let Some(at) = fields.iter().position(|(given, _)| given == name) else { continue };
            fields[at].1 = self.settle(std::mem::take(&mut fields[at].1), ty)?;
            if position < fields.len() {
                fields.swap(position, at);
            }
        }
        let value = self.new_object(class, variant, fields);
        if let (Value::Object(object), true) = (&value, self.options.tracing) {
            for (name, field) in object.fields.borrow().iter() {
                self.name_numbers(field, *name, object.id);
            }
        }
        Ok(value)
    }

    pub(super) fn eval_record(
        &mut self,
        cx: &Context<'p>,
        id: ExprId,
        path: ExprId,
        written: &[(Sym, ExprId)],
        base: Option<ExprId>,
    ) -> Flow {
        let mut fields = Vec::with_capacity(written.len());
        for (name, value) in written {
            fields.push((*name, self.statement(cx, *value)?));
        }
        let (class, variant) = match (self.eval(cx, path)?, cx.code.kind(path)) {
            (Value::Class(class), _) => (class, None),
            (maker, _) if maker.library_path().is_some() => {
                return self.eval_library_record(cx, id, &maker, fields, base);
            }
            (_, ExprKind::Path { segments, .. }) if let [owner @ .., name] = &segments[..] => {
                let owner = self.resolve_in(cx, &Type::Named { path: owner.to_vec(), args: Vec::new() });
                (self.class_of(&owner).ok_or_else(|| Stop::unsupported(cx.code.text(path)))?, Some(*name))
            }
            (_, ExprKind::Global(name))
                if let Some(Meaning::Variant(module, class, name)) = self.meaning(cx.module, *name) =>
            {
                (self.declared_class(module, class), Some(name))
            }
            _ => return Err(Stop::unsupported(cx.code.text(path)).into()),
        };
        if let (Some(base), Some((module, class_id))) = (base, class.definition) {
            let ty = Rc::new(self.class_type(module, class_id));
            let base = self.eval_expecting(cx, cx.code.peel(base), Some(&ty))?;
            for (name, _) in self.field_types(&class, variant).iter() {
                if !fields.iter().any(|(given, _)| given == name) {
                    let value = self.attr(&base, *name)?;
                    fields.push((*name, self.duplicate(&value, false)?));
                }
            }
        }
        self.tape.site = cx.site(id);
        Ok(self.construct(&class, variant, fields)?)
    }

    /// A library's struct: its base or default with the fields set, or else a call with named arguments.
    fn eval_library_record(
        &mut self,
        cx: &Context<'p>,
        id: ExprId,
        maker: &Value,
        fields: Vec<(Sym, Value)>,
        base: Option<ExprId>,
    ) -> Flow {
        let path = maker.library_path().unwrap_or_default();
        let ty = Rc::new(super::types::library_type(path.split('.').map(Sym::from).collect(), Vec::new()));
        let base = base.map(|base| self.eval_expecting(cx, cx.code.peel(base), Some(&ty))).transpose()?;
        self.tape.site = cx.site(id);
        let start = match base {
            Some(base @ (Value::Native(_) | Value::Object(_))) => self.duplicate(&base, true)?,
            _ => {
                let args = Args { named: fields.clone(), ..Args::default() };
                if let Some(outcome) = self.ask_libraries(path, &args) {
                    return Ok(outcome?);
                }
                match self.library_default(&ty) {
                    Some(default) => default?,
                    None => {
                        let class = self.builtin_class(super::last_part(path).into());
                        return Ok(self.new_object(&class, None, fields));
                    }
                }
            }
        };
        for (name, value) in fields {
            self.set_attr(&start, name, value)?;
        }
        Ok(start)
    }
}

fn globs(program: &Program, module: ModuleId) -> impl Iterator<Item = &[Sym]> {
    program
        .module(module)
        .items
        .iter()
        .filter_map(|item| if let Item::UseAll(path) = item { Some(&path[..]) } else { None })
}

/// `Trait::method`, which the first argument or the expected type chooses an impl for.
pub(super) fn trait_function(name: Sym) -> Value {
    host(move |m, args| m.call_unqualified(name, args))
}
