//! An explicit step, other than a spring's, that is past its stability limit.

use super::instability;
use crate::probe::stability::Cause;
use crate::rules::draft::{Context, Draft};
use crate::step::Step;

pub fn check(context: &Context, step: &Step) -> Vec<Draft> {
    let Some(found) = context.stability(step) else { return Vec::new() };
    let what = match found.cause {
        Cause::Grid if step.is_physical() || step.evolves(&found.slots) => "this stencil",
        Cause::Decay if step.is_physical() => "this stiff decay",
        _ => return Vec::new(),
    };
    vec![if found.is_unstable {
        instability::blow_up(context, step, found, what)
    } else {
        instability::stable(context, step, found)
    }]
}
