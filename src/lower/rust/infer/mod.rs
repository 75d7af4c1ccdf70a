//! Type inference within one file, by unification.
//!
//! It decides the width of literals, what calls such as `collect` build, and which reads copy.
//! It may be partial: what stays unknown is left to take the type of what it meets at run time.
//! References and smart pointers are erased, and types that do not unify are left as they are.

mod constraint;
mod declared;
mod library;
mod table;
mod walk;

use crate::ir::{ExprId, ExprKind, Function, FunctionId, IntType, Module, Pattern, Sym, Type};
use constraint::Constraint;
use declared::Declared;
use rustc_hash::{FxHashMap, FxHashSet};
use table::{Head, Table, Ty};

/// What lowering knows that the IR does not show yet.
#[derive(Default)]
pub struct Hints {
    /// The places that are read by value.
    pub reads: Vec<ExprId>,
    /// Each function that is not a closure, with the type that `Self` means in it.
    pub roots: Vec<(FunctionId, Type)>,
    /// A literal for the length of each array that is written out, since a type holds an expression.
    pub lengths: FxHashMap<usize, ExprId>,
}

/// Methods whose result depends on the type that is expected of them.
const OPEN_METHODS: [&str; 18] = [
    "collect",
    "sum",
    "product",
    "into",
    "try_into",
    "parse",
    "unzip",
    "partition",
    "unwrap_or_default",
    "or_default",
    "gen",
    "random",
    "gen_range",
    "random_range",
    "sample",
    "cast",
    "collect_tuple",
    "as_",
];

struct Inference<'m> {
    module: &'m Module,
    declared: &'m Declared,
    hints: &'m Hints,
    table: Table,
    /// The type of each expression that has been visited.
    types: Vec<(ExprId, Ty)>,
    /// The variables of the function being visited, after those of the functions around it.
    frames: Vec<Vec<Ty>>,
    returns: Vec<Ty>,
    loops: Vec<(Option<Sym>, Ty)>,
    /// What `Self` and the type parameters stand for.
    generics: Vec<(Sym, Ty)>,
    waiting: Vec<Constraint>,
    /// Calls whose signature alone gives their result.
    closed: FxHashSet<ExprId>,
}

/// Adds `Copy` and `Expect` nodes, and gives literals their types.
pub fn annotate(module: &mut Module, hints: &Hints) {
    let declared = Declared::of(module, hints);
    let mut uncopied = FxHashSet::default();
    for (id, own) in &hints.roots {
        let mut inference = Inference::new(module, &declared, hints);
        inference.root(*id, own);
        let Inference { table, types, closed, .. } = inference;
        let mut annotated = FxHashSet::default();
        for &(expr, ty) in types.iter().rev() {
            if let ExprKind::Expect(inner, _) = module.kind(expr) {
                annotated.insert(*inner);
            }
            if table.is_scalar(ty)
                || matches!(table.head(ty), Some(Head::Function | Head::Iter | Head::Slice))
            {
                uncopied.insert(expr);
            }
            let is_open = !closed.contains(&expr) && !annotated.contains(&expr);
            apply(module, &declared, expr, is_open, || table.export(ty));
        }
        references(module, *id, &mut uncopied);
    }
    for &read in hints.reads.iter().filter(|read| !uncopied.contains(read)) {
        wrap(module, read, ExprKind::Copy);
    }
    hints.roots.iter().for_each(|(id, _)| settle_signature(module, &declared, *id));
}

impl<'m> Inference<'m> {
    fn new(module: &'m Module, declared: &'m Declared, hints: &'m Hints) -> Self {
        Self {
            module,
            declared,
            hints,
            table: Table::default(),
            types: Vec::new(),
            frames: Vec::new(),
            returns: Vec::new(),
            loops: Vec::new(),
            generics: Vec::new(),
            waiting: Vec::new(),
            closed: FxHashSet::default(),
        }
    }

    fn root(&mut self, id: FunctionId, own: &Type) {
        self.generics = self.bind_generics(self.module.function(id), own, true);
        self.function(id);
        self.solve();
    }
}

fn apply(module: &mut Module, declared: &Declared, id: ExprId, is_open: bool, ty: impl FnOnce() -> Type) {
    let expected = match &mut module.exprs[id.0 as usize].kind {
        ExprKind::Float(_, width) => match ty() {
            Type::Float(inferred) => return *width = inferred,
            // An alias from another file.
            Type::Named { path, args } if args.is_empty() && !declared.has_class(&path) => {
                Type::Named { path, args }
            }
            _ => return,
        },
        ExprKind::Int(_, range) => {
            if let Type::Int(inferred) = ty() {
                *range = inferred;
            }
            return;
        }
        ExprKind::Method { name, .. } if is_open && OPEN_METHODS.contains(&name.as_str()) => ty(),
        ExprKind::Call { .. } if is_open => ty(),
        _ => return,
    };
    if expected != Type::Unknown {
        wrap(module, id, |inner| ExprKind::Expect(inner, Box::new(expected)));
    }
}

/// Marks the reads of parameters that are references, since only the reference is copied.
fn references(module: &Module, id: FunctionId, uncopied: &mut FxHashSet<ExprId>) {
    let function = module.function(id);
    let references = function.params.iter().filter(|param| matches!(param.ty, Type::Ref { .. }));
    let slots: Vec<_> = references.filter_map(|param| slot_of(module, &param.pattern)).collect();
    let mut pending = vec![function.body];
    while let Some(expr) = pending.pop() {
        match module.kind(expr) {
            ExprKind::Local { slot, .. } if slots.contains(slot) => uncopied.extend([expr]),
            kind => kind.each_child(&mut |child| pending.push(child)),
        }
    }
}

fn slot_of(module: &Module, pattern: &Pattern) -> Option<u32> {
    let Pattern::Place(variable) = pattern else { return None };
    if let ExprKind::Local { slot, .. } = module.kind(*variable) { Some(*slot) } else { None }
}

/// Callers in other files pass weak numbers, and a body may compute them.
fn settle_signature(module: &mut Module, declared: &Declared, id: FunctionId) {
    let function = module.function(id).clone();
    if needs_settling(declared, &function, &function.returns, 0) {
        let mut results = vec![function.body];
        let mut pending = vec![function.body];
        while let Some(expr) = pending.pop() {
            if let ExprKind::Return(Some(value)) = module.kind(expr) {
                results.push(*value);
            }
            module.kind(expr).each_child(&mut |child| pending.push(child));
        }
        for mut result in results {
            while let ExprKind::Block(body) = module.kind(result)
                && let Some(last) = body.last()
            {
                result = *last;
            }
            if !matches!(
                module.kind(result),
                ExprKind::Float(..) | ExprKind::Int(..) | ExprKind::Expect(..) | ExprKind::Return(_)
            ) {
                wrap(module, result, |inner| ExprKind::Expect(inner, Box::new(function.returns.clone())));
            }
        }
    }
    let mut entry = Vec::new();
    for param in function.params.iter().filter(|param| needs_settling(declared, &function, &param.ty, 0)) {
        let Some(slot) = slot_of(module, &param.pattern) else { continue };
        let variable = ExprKind::Local { name: param.name, depth: 0, slot };
        let (target, read) = (module.push(variable.clone(), param.span), module.push(variable, param.span));
        let value = module.push(ExprKind::Expect(read, Box::new(param.ty.clone())), param.span);
        entry.push(module.push(ExprKind::Assign { target: Pattern::Place(target), value }, param.span));
    }
    if let ExprKind::Block(body) = &mut module.exprs[function.body.0 as usize].kind {
        body.splice(0..0, entry);
    }
}

/// Whether the type may hold a number whose width matters. The fields of a struct were settled
/// when it was built.
fn needs_settling(declared: &Declared, function: &Function, ty: &Type, depth: usize) -> bool {
    const SIZE: IntType = IntType { bits: 64, unsigned: true };
    let holds = |ty| depth < 4 && needs_settling(declared, function, ty, depth + 1);
    match ty {
        Type::Float(_) => true,
        Type::Int(range) => depth == 0 || *range != SIZE,
        Type::Tuple(items) => items.iter().any(holds),
        Type::Array(item, _) => holds(item),
        Type::Named { path, args } => match &path[..] {
            [name] if let Some(alias) = declared.aliases.get(name) => holds(alias),
            _ if !args.is_empty() => args.iter().any(holds),
            [name] if name.as_str() == "Self" || function.generics.iter().any(|(own, _)| own == name) => {
                false
            }
            _ => {
                depth == 0
                    && !declared.has_class(path)
                    && path.last().is_some_and(|name| library::width_of(name).is_none())
            }
        },
        _ => false,
    }
}

/// Puts a node around an expression, under the id that its parent holds.
fn wrap(module: &mut Module, id: ExprId, around: impl FnOnce(ExprId) -> ExprKind) {
    let expr = &mut module.exprs[id.0 as usize];
    let (kind, span) = (std::mem::replace(&mut expr.kind, ExprKind::Unit), expr.span);
    let inner = module.push(kind, span);
    module.exprs[id.0 as usize].kind = around(inner);
}
