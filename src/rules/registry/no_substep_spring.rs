//! A spring that is too stiff for the step that integrates it.

use super::instability;
use crate::probe::stability::{self, Cause, Stability};
use crate::rules::draft::{Claim, Context, Draft};
use crate::rules::wording::number;
use crate::step::Step;

/// From this stiffness on, a spring with no known mass or step is worth a word.
const STIFF: f64 = 10_000.0;

pub fn check(context: &Context, step: &Step) -> Vec<Draft> {
    let Some(found) =
        context.stability(step).filter(|found| found.cause == Cause::Spring && step.is_physical())
    else {
        return Vec::new();
    };
    let constant =
        stability::stiffness_constant(step, found).map(|reg| step.tape.node(found.view.map.insts[reg].node));
    let is_own = step.footing(&found.view, &found.slots).assumed.is_empty()
        || instability::claim(step, found) == Claim::AnyValues;
    let draft = match constant {
        _ if is_own && found.is_unstable => instability::blow_up(context, step, found, "this spring"),
        _ if is_own => return vec![instability::stable(context, step, found)],
        Some(constant)
            if constant.value.abs() >= STIFF
                && step.frames.is_empty()
                && instability::critical_dt(found).is_some()
                && !stability::timestep_is_tied(step) =>
        {
            unknown_limit(context, step, found, constant.value.abs())
        }
        _ => return Vec::new(),
    };
    vec![draft.related(context.program, constant.map(|constant| constant.site), "stiffness")]
}

fn unknown_limit(context: &Context, step: &Step, found: &Stability, stiffness: f64) -> Draft {
    let message =
        format!("a spring of stiffness {} is stepped explicitly, with no substeps", number(stiffness));
    Draft::new(context.program, step.update_site(found.culprit), message)
        .label(format!("stable only for {} < 2 * sqrt(m / {})", step.dt_name(), number(stiffness)))
        .help("split the step into substeps whose length is derived from the stiffness and the mass")
        .measured("stiffness", stiffness)
        .explains(&found.slots)
        .shown(&step.footing(&found.view, &found.slots), Claim::Magnitudes)
}
