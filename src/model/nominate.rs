//! Picks out the routines that may hold a step, by the shape of their arithmetic alone.

use super::routine::{Routine, walk};
use super::shape::{Place, Shape, Shapes, callee_name, overlap, place};
use crate::ir::{Arg, BinaryOp, ExprId, ExprKind, Module, Pattern};
use crate::source::Span;

const INVERSIONS: [&str; 6] = ["inv", "pinv", "inverse", "try_inverse", "pseudo_inverse", "try_inverse_mut"];
const APPENDS: [&str; 3] = ["append", "push", "push_back"];
/// Library methods that add to their receiver in place.
const ACCUMULATORS: [&str; 5] = ["scaled_add", "axpy", "add_assign", "move_ip", "rotate_local"];
/// Updates past this many in one routine add nothing to the verdict.
const MOST_UPDATES: usize = 200;

/// A routine that may hold a step.
#[derive(Clone, Debug, Default)]
pub struct Nominee {
    /// The statements that update a state or invert a matrix.
    pub updates: Vec<Span>,
    /// Whether it looks enough like a step to be worth a harness, not only a driver.
    pub is_likely: bool,
    /// Whether its state leaves through its result.
    pub returns_state: bool,
    pub inverts: bool,
}

/// Whether any routine of the module is a nominee.
pub fn may_hold_step(module: &Module) -> bool {
    Routine::all(module).iter().any(|routine| nominate(module, routine).is_some())
}

pub fn nominate(module: &Module, routine: &Routine) -> Option<Nominee> {
    let mut exprs = Vec::new();
    let mut has_arithmetic = false;
    walk(module, routine, &mut |id, around| {
        has_arithmetic |= is_arithmetic(module, id);
        exprs.push((id, around));
    });
    if !has_arithmetic {
        return None;
    }
    let function = module.function(routine.function);
    let mut inputs = Vec::new();
    for param in &function.params {
        param.pattern.each_expr(&mut |id| inputs.extend(place(module, id)));
    }
    let shapes = Shapes { module, assigned: Default::default() };
    let mut reader = Reader { shapes, inputs, updates: Vec::new(), nominee: Nominee::default() };
    exprs.iter().for_each(|&(id, around)| reader.visit(id, around.is_some()));
    if !routine.is_top_level {
        reader.returned(function.body);
    }
    reader.verdict()
}

fn is_arithmetic(module: &Module, id: ExprId) -> bool {
    use BinaryOp::*;
    match module.kind(id) {
        ExprKind::Binary(Mul | Div | TrueDiv | MatMul | Add | Sub, ..) | ExprKind::Update { .. } => true,
        _ => callee_name(module, id).is_some_and(|name| {
            let name = name.as_str();
            INVERSIONS.contains(&name) || ACCUMULATORS.contains(&name) || super::shape::computes(name)
        }),
    }
}

/// A place whose new value is computed from its old one.
struct Update {
    target: Place,
    /// What is added to it, or what it is otherwise computed from.
    value: Shape,
    /// Whether it gains a multiple of something, or is itself multiplied.
    is_scaled: bool,
    is_sum: bool,
    /// Whether it is a variable of this call, which a plain sum over a collection also updates.
    is_local: bool,
    in_loop: bool,
    span: Span,
}

struct Reader<'m> {
    shapes: Shapes<'m>,
    /// The parameters.
    inputs: Vec<Place>,
    updates: Vec<Update>,
    nominee: Nominee,
}

impl Reader<'_> {
    fn visit(&mut self, id: ExprId, in_loop: bool) {
        let module = self.shapes.module;
        match module.kind(id) {
            &ExprKind::Update { op, target, value } => self.updated(id, op, target, value, in_loop),
            ExprKind::Assign { target, value } => self.assigned(id, target, *value, in_loop),
            ExprKind::For { target, items, .. } => self.bind(target, &self.shapes.of(*items)),
            ExprKind::Return(Some(value)) | ExprKind::Yield(value) => self.returned(*value),
            ExprKind::Call { .. } | ExprKind::Method { .. } => self.called(id, in_loop),
            _ => {}
        }
    }

    fn called(&mut self, id: ExprId, in_loop: bool) {
        let module = self.shapes.module;
        let name = callee_name(module, id).unwrap_or_default();
        if INVERSIONS.contains(&name.as_str()) {
            self.nominee.inverts = true;
            self.nominee.is_likely |= in_loop;
            self.nominee.updates.push(module.expr(id).span);
        }
        let ExprKind::Method { receiver, args, .. } = module.kind(id) else { return };
        let Some(value) = args.last().map(Arg::value) else { return };
        if APPENDS.contains(&name.as_str()) {
            self.stored(id, *receiver, self.shapes.of(value), in_loop);
        } else if ACCUMULATORS.contains(&name.as_str()) {
            let value = Shape { scales: true, ..self.shapes.of(value) };
            self.record(id, *receiver, value, (true, true), in_loop);
        }
    }

    fn updated(&mut self, id: ExprId, op: BinaryOp, target: ExprId, value: ExprId, in_loop: bool) {
        let module = self.shapes.module;
        let is_list = matches!(module.kind(value), ExprKind::Sequence(..) | ExprKind::Comprehension { .. });
        let shape = self.shapes.of(value);
        match op {
            _ if shape.discrete => {}
            BinaryOp::Add if is_list => self.stored(id, target, shape, in_loop),
            BinaryOp::Add | BinaryOp::Sub => {
                self.record(id, target, shape.clone(), (true, shape.scales), in_loop)
            }
            BinaryOp::Mul | BinaryOp::MatMul => self.record(id, target, shape, (false, true), in_loop),
            _ => {}
        }
    }

    fn assigned(&mut self, id: ExprId, target: &Pattern, value: ExprId, in_loop: bool) {
        let shape = self.shapes.of(value);
        target.each_expr(&mut |target| self.stored(id, target, shape.clone(), in_loop));
        self.bind(target, &shape);
    }

    fn bind(&mut self, target: &Pattern, shape: &Shape) {
        let module = self.shapes.module;
        target.each_expr(&mut |target| {
            if let Some(place) = place(module, target) {
                self.shapes.assigned.insert(place, shape.clone());
            }
        });
    }

    fn stored(&mut self, id: ExprId, target: ExprId, value: Shape, in_loop: bool) {
        let module = self.shapes.module;
        let Some(place) = place(module, target).filter(|_| value.scales || value.adds) else { return };
        let is_variable = matches!(module.kind(target), ExprKind::Local { .. } | ExprKind::Global(_));
        let is_term = value.terms.iter().any(|term| overlap(term, &place));
        // A stencil or a swap of buffers writes one place from another.
        let fills_another = !is_variable && value.advances && !value.terms.is_empty();
        if is_term || value.reads.iter().any(|read| overlap(read, &place)) {
            let kind = (is_term && value.adds, if is_term { value.advances } else { value.scales });
            self.record(id, target, value, kind, in_loop);
        } else if fills_another {
            let is_stencil = value.terms.iter().any(|term| self.inputs.contains(term)) && in_loop;
            self.nominee.returns_state |= is_stencil;
            self.record(id, target, value, (false, is_stencil), in_loop);
        }
    }

    fn record(&mut self, id: ExprId, target: ExprId, value: Shape, kind: (bool, bool), in_loop: bool) {
        let module = self.shapes.module;
        let Some(place) = place(module, target).filter(|_| self.updates.len() < MOST_UPDATES) else { return };
        let is_local =
            matches!(module.kind(target), ExprKind::Local { depth: 0, .. }) && !self.is_input(&place);
        if !is_local || in_loop {
            let ((is_sum, is_scaled), span) = (kind, module.expr(id).span);
            self.updates.push(Update { target: place, value, is_scaled, is_sum, is_local, in_loop, span });
        } else if kind == (true, true) {
            self.shapes.assigned.entry(place).or_default().advances = true;
        }
    }

    /// Whether a place is a parameter, a part of one, or was taken out of one unchanged.
    fn is_input(&self, place: &Place) -> bool {
        let is_param = |place: &Place| self.inputs.iter().any(|input| input.first() == place.first());
        let source = self.shapes.assigned.get(&place[..place.len().min(1)]);
        is_param(place) || source.is_some_and(|shape| shape.terms.iter().any(is_param))
    }

    fn returned(&mut self, value: ExprId) {
        let shape = self.shapes.of(value);
        let was_updated = |update: &Update| {
            update.is_scaled && self.is_input(&update.target) && shape.terms.contains(&update.target)
        };
        if shape.advances && shape.terms.iter().any(|term| self.is_input(term))
            || self.updates.iter().any(was_updated)
        {
            let function = self.shapes.module.ancestors(value).last().unwrap_or(value);
            self.nominee.returns_state = true;
            self.nominee.updates.push(self.shapes.module.expr(function).span);
        }
    }

    fn verdict(mut self) -> Option<Nominee> {
        let feeds = |from: &Update, to: &Update| {
            from.target != to.target && to.value.reads.iter().any(|read| overlap(read, &from.target))
        };
        for update in &self.updates {
            let is_linked = self.updates.iter().any(|other| feeds(update, other) || feeds(other, update));
            let is_fed_back = update.value.reads.iter().any(|read| overlap(read, &update.target));
            let lasts = !update.is_local || is_linked || is_fed_back;
            let is_member = update.target.len() > 1 && !update.is_local;
            if update.is_scaled
                || is_linked
                || (is_member && update.is_sum)
                || (update.in_loop && update.value.scales)
            {
                self.nominee.updates.push(update.span);
                self.nominee.is_likely |=
                    lasts && (update.is_scaled || (is_linked && is_member && update.is_sum));
            }
        }
        self.nominee.is_likely |= self.nominee.returns_state;
        (!self.nominee.updates.is_empty()).then_some(self.nominee)
    }
}
