//! What a function's body says about its parameters.

use crate::ir::{
    BinaryOp, CompareOp, Expr, ExprId, ExprKind, Function, Module, ParamKind, Pattern, Program, Sym, Type,
};
use crate::model::{Model, RoutineId, callee_name, place, walk};

fn code(program: &Program, id: RoutineId) -> (&Module, &Function) {
    let module = program.module(id.module);
    (module, module.function(id.function))
}

fn is_variable(module: &Module, id: ExprId, wanted: Sym) -> bool {
    matches!(module.kind(module.peel(id)), ExprKind::Local { name, .. } if *name == wanted)
}

fn mentions(module: &Module, root: ExprId, wanted: Sym) -> bool {
    module.descendants(root).into_iter().any(|id| mentions_itself(module, id, wanted))
}

fn mentions_itself(module: &Module, id: ExprId, wanted: Sym) -> bool {
    matches!(module.kind(id), ExprKind::Local { name, .. } | ExprKind::Global(name) | ExprKind::Attr(_, name) if *name == wanted)
}

/// Whether an expression calls one of the function's parameters.
fn calls_param(module: &Module, function: &Function, id: ExprId) -> bool {
    let ExprKind::Call { callee, .. } = module.kind(id) else { return false };
    function.params.iter().any(|param| is_variable(module, *callee, param.name))
}

pub fn is_called(program: &Program, id: RoutineId, name: Sym) -> bool {
    let (module, function) = code(program, id);
    let calls =
        |id| matches!(module.kind(id), ExprKind::Call { callee, .. } if is_variable(module, *callee, name));
    module.descendants(function.body).into_iter().any(calls)
}

/// Whether a routine works on whatever equation it is given: a function, or a generic system.
pub fn takes_callback(model: &Model, id: RoutineId) -> bool {
    let (module, function) = code(model.program, id);
    let is_trait = |ty: &Type| matches!(ty, Type::Named { path, .. } if path.last().is_some_and(|&name| is_system_trait(model, name)));
    let is_bound = |bound: &Type| matches!(bound, Type::Function { .. }) || is_trait(bound);
    function.generics.iter().any(|(_, bounds)| bounds.iter().any(is_bound))
        || module.descendants(function.body).into_iter().any(|id| calls_param(module, function, id))
}

/// Whether a trait is the program's own, and more than a name for what a float can do.
pub fn is_system_trait(model: &Model, name: Sym) -> bool {
    // A blanket `impl<T: Float> Scalar for T` names a type that the program does not define.
    let is_defined = |name: Sym| {
        model.program.modules.iter().flat_map(|module| &module.classes).any(|class| class.name == name)
    };
    let is_number = |ty: &Type| match ty {
        Type::Named { path, args } => args.is_empty() && matches!(path[..], [only] if !is_defined(only)),
        _ => matches!(ty, Type::Float(_)),
    };
    model.is_trait(name) && !model.implementors(name).any(|(_, target)| is_number(target))
}

pub fn has_while(model: &Model, id: RoutineId) -> bool {
    let module = model.program.module(id.module);
    let mut found = false;
    walk(module, model.routine(id), &mut |id, _| found |= matches!(module.kind(id), ExprKind::While { .. }));
    found
}

/// Whether a parameter only goes to the callback, alone or plus something, as the time does.
pub fn is_time(program: &Program, id: RoutineId, index: usize) -> bool {
    let (module, function) = code(program, id);
    let Some(param) = function.params.get(index).filter(|param| param.kind == ParamKind::Plain) else {
        return false;
    };
    let goes_to_callback = |id: ExprId| {
        let is_passed_on = |id: &ExprId| {
            matches!(
                module.kind(*id),
                ExprKind::Binary(BinaryOp::Add, ..) | ExprKind::Copy(_) | ExprKind::Expect(..)
            )
        };
        module.ancestors(id).skip(1).find(|id| !is_passed_on(id)).is_some_and(|user| {
            match module.kind(user) {
                ExprKind::Call { callee, .. } => {
                    module.peel(*callee) != id && calls_param(module, function, user)
                }
                ExprKind::Method { receiver, args, .. } => {
                    args.len() > 1 && *receiver != id && place(module, *receiver).is_some()
                }
                _ => false,
            }
        })
    };
    let is_use =
        |id: &ExprId| matches!(module.kind(*id), ExprKind::Local { name, .. } if *name == param.name);
    // Lowering settles a parameter's width by assigning it to itself.
    let is_settling = |id: &ExprId| {
        let settles = |id| matches!(module.kind(id), ExprKind::Assign { value, .. } if is_variable(module, *value, param.name));
        module.ancestors(*id).take(4).any(settles)
    };
    let uses: Vec<_> =
        module.descendants(function.body).into_iter().filter(|id| is_use(id) && !is_settling(id)).collect();
    // Masses and options are handed on too, but nothing is added to them.
    let is_offset = |&id: &ExprId| {
        crate::model::mirror::holder(module, id)
            .is_some_and(|outer| matches!(module.kind(outer), ExprKind::Binary(..)))
    };
    let is_named = matches!(param.name.trim_end_matches(['0', 'n', 'i', '_']), "t" | "time" | "x");
    (is_named || uses.iter().any(is_offset)) && !uses.is_empty() && uses.into_iter().all(goes_to_callback)
}

/// The parameter whose own variable is item `index` of the tuple that the function returns.
pub fn returned_param(program: &Program, id: RoutineId, index: usize) -> Option<usize> {
    let (module, function) = code(program, id);
    let item = module.descendants(function.body).into_iter().rev().find_map(|id| match module.kind(id) {
        ExprKind::Sequence(_, items) => items.get(index).copied(),
        _ => None,
    })?;
    function.params.iter().position(|param| is_variable(module, item, param.name))
}

/// Whether a `for` goes over the parts of a state: it writes to its item, or at its bare index.
pub fn is_sweep(module: &Module, id: ExprId) -> bool {
    let ExprKind::For { target, body, .. } = module.kind(id) else { return false };
    let mut variables = Vec::new();
    target.each_expr(&mut |id| variables.extend(place(module, id).and_then(|place| place.first().copied())));
    let is_own = |id| variables.iter().any(|&name| is_variable(module, id, name));
    let is_part = |id: ExprId| {
        let inside = module.descendants(id).into_iter();
        inside.into_iter().any(|id| match *module.kind(id) {
            ExprKind::Index(base, key) => is_own(base) || is_own(key),
            ExprKind::Attr(base, _) | ExprKind::Deref(base) => is_own(base),
            _ => false,
        })
    };
    module.descendants(*body).into_iter().any(|id| match *module.kind(id) {
        ExprKind::Update { target, .. } => is_part(target),
        ExprKind::Method { receiver, .. } => is_own(receiver) || is_part(receiver),
        _ => false,
    })
}

/// What an integer of this name counts, going by its uses in a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    /// The passes of a loop that indexes nothing with them.
    Steps,
    /// The items of a collection.
    Items,
}

pub fn count(module: &Module, root: Option<ExprId>, name: Sym) -> Option<Count> {
    let all = || (0..module.exprs.len() as u32).map(ExprId).collect();
    let counted = |id: ExprId| {
        let ExprKind::For { target, items, body, .. } = module.kind(id) else { return None };
        let is_range = |id| {
            let bound = |end: ExprId| is_count_of(module, end, name);
            match module.kind(id) {
                ExprKind::Range { end, .. } => end.is_some_and(bound),
                ExprKind::Call { args, .. } => {
                    callee_name(module, id).is_some_and(|name| name.ends_with("range"))
                        && args.iter().any(|arg| bound(arg.value()))
                }
                _ => false,
            }
        };
        if !module.descendants(*items).into_iter().any(is_range) {
            return None;
        }
        // A loop that does nothing but append builds the items.
        let appends = |id: &ExprId| {
            callee_name(module, module.peel(*id)).is_some_and(|name| name == "push" || name == "append")
        };
        let mut indexes = matches!(module.kind(*body), ExprKind::Block(all) if all.iter().filter(|id| !matches!(module.kind(**id), ExprKind::Unit)).count() == 1 && all.iter().any(appends));
        target.each_expr(&mut |variable| {
            let Some(variable) = place(module, variable).and_then(|place| place.first().copied()) else {
                return;
            };
            let is_key =
                |id| matches!(module.kind(id), ExprKind::Index(_, key) if mentions(module, *key, variable));
            indexes |= module.descendants(*body).into_iter().any(is_key);
        });
        Some(if indexes { Count::Items } else { Count::Steps })
    };
    root.map_or_else(all, |root| module.descendants(root)).into_iter().filter_map(counted).max()
}

/// Whether a bound is the name itself, give or take a constant.
fn is_count_of(module: &Module, bound: ExprId, name: Sym) -> bool {
    match *module.kind(module.peel(bound)) {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, _) | ExprKind::Cast(left, _) => {
            is_count_of(module, left, name)
        }
        ExprKind::Local { name: found, .. } | ExprKind::Attr(_, found) => found == name,
        _ => false,
    }
}

/// The value of a flag of this name under which the program does more work rather than less.
pub fn enables(program: &Program, name: Sym) -> Option<bool> {
    let vote = |module: &Module, kind: &ExprKind| {
        let &ExprKind::If { condition, then, .. } = kind else { return 0 };
        let (flag, is_negated) = match *module.kind(module.peel(condition)) {
            ExprKind::Unary(_, inner) => (inner, true),
            ExprKind::Compare(flag, ref links)
                if let [(op, other)] = links[..]
                    && let ExprKind::Bool(value) = *module.kind(other) =>
            {
                (flag, value != matches!(op, CompareOp::Eq | CompareOp::Is))
            }
            _ => (condition, false),
        };
        if place(module, flag).is_none_or(|place| place.last() != Some(&name)) {
            return 0;
        }
        let only = match module.kind(then) {
            ExprKind::Block(statements) => statements.first().copied().unwrap_or(then),
            _ => then,
        };
        let skips = matches!(module.kind(only), ExprKind::Continue(_) | ExprKind::Return(_));
        let sign = if skips == is_negated { 1 } else { -1 };
        if skips { 4 * sign } else { sign }
    };
    let votes =
        program.modules.iter().flat_map(|module| module.exprs.iter().map(|expr| vote(module, &expr.kind)));
    Some(votes.sum::<i64>()).filter(|&sum| sum != 0).map(|sum| sum > 0)
}

/// How many assignments of a module store to a variable or attribute of this name.
pub fn stores(module: &Module, name: Sym) -> usize {
    let is_it = |target| place(module, target).is_some_and(|place| place.last() == Some(&name));
    let stores = |expr: &&Expr| matches!(expr.kind, ExprKind::Assign { target: Pattern::Place(target), .. } if is_it(target));
    module.exprs.iter().filter(stores).count()
}

/// Whether a variable serves as an index just as it is.
pub fn is_index(module: &Module, root: ExprId, name: Sym) -> bool {
    let is_key = |id| matches!(*module.kind(id), ExprKind::Index(_, key) if is_count_of(module, key, name));
    module.descendants(root).into_iter().any(is_key)
}

/// The number of axes of a grid of this name whose cells are read together with their neighbours.
pub fn stencil_axes(module: &Module, root: ExprId, name: Sym) -> Option<usize> {
    let is_whole = |id| matches!(module.kind(module.peel(id)), ExprKind::Int(..));
    let is_shifted = |key: ExprId| match *module.kind(key) {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, _, offset) => is_whole(offset),
        ExprKind::Range { start: Some(start), end: None, .. } => is_whole(start),
        _ => false,
    };
    let all = module.descendants(root);
    let mut axes = None;
    for &variable in all.iter().filter(|&&id| mentions_itself(module, id, name)) {
        let (mut cell, mut keys) = (variable, Vec::new());
        while let Some(outer) = module.parent(cell)
            && let ExprKind::Index(base, key) = *module.kind(outer)
            && base == cell
        {
            match module.kind(module.peel(key)) {
                ExprKind::Sequence(_, parts) => keys.extend(parts),
                _ => keys.push(key),
            }
            cell = outer;
        }
        if keys.iter().any(|&key| module.descendants(key).into_iter().any(is_shifted)) {
            match module.parent(cell).map(|user| module.kind(user)) {
                // The first is a history that grows, the second a chain of objects.
                Some(ExprKind::Assign { target: Pattern::Place(target), .. }) if *target == cell => {
                    return None;
                }
                Some(ExprKind::Attr(..)) => return None,
                _ => axes = axes.max(Some(keys.len())),
            }
        }
    }
    axes.filter(|&axes| axes <= 2)
}

/// The same for any of a function's parameters. Its other arrays are likely to be of that size.
pub fn grid_axes(module: &Module, function: &Function) -> Option<usize> {
    function.params.iter().filter_map(|param| stencil_axes(module, function.body, param.name)).max()
}
