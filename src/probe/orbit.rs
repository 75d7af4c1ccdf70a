//! Puts bodies in orbit, where their own or made-up speeds show none.

use super::mechanics::Mechanics;
use crate::sim::tape::{LoopKind, NodeId, Origin};
use crate::step::numeric::{largest, noise};
use crate::step::{Length, Link, Step, View};

/// Made-up speeds and steps have nothing to do with the force, and may show no orbit at all.
/// This replaces them with ones on the force's own scale.
pub fn made_up(step: &Step) -> Option<View> {
    let start = step.history().first().filter(|_| has_made_up_timestep(step))?;
    let flow = step.flow();
    launched(&Mechanics::new(&flow)?, &|link| is_made_up(step, start[link.velocity]), 0.5, 17)
}

/// Other starts for bodies that attract each other, in a run with no set end.
pub fn alternatives(step: &Step) -> Vec<View> {
    let flow = step.flow();
    let is_open = step.length() == Length::Endless || step.run.kind == LoopKind::Harness;
    let attracts = |mechanics: &Mechanics| {
        // A pull that fades with distance restores across its line and not along it.
        let mut own = (0..mechanics.links.len()).map(|link| mechanics.stiffness(link, link));
        mechanics.has_potential && mechanics.links.len() >= 4 && own.any(|stiffness| stiffness < 0.0)
    };
    let Some(mechanics) = is_open.then(|| Mechanics::new(&flow)).flatten().filter(attracts) else {
        return Vec::new();
    };
    let starts = [(1.0, 17), (0.7, 40), (1.0, 60)].into_iter();
    starts.filter_map(|(share, seed)| launched(&mechanics, &|_| true, share, seed)).collect()
}

fn is_made_up(step: &Step, node: NodeId) -> bool {
    step.tape.origin(node).contains(Origin::ASSUMED)
}

fn has_made_up_timestep(step: &Step) -> bool {
    step.timestep.as_ref().is_some_and(|timestep| is_made_up(step, timestep.node))
}

/// The base pass with the free links at `share` of the speed of a circular orbit.
fn launched(
    mechanics: &Mechanics,
    is_free: &dyn Fn(&Link) -> bool,
    share: f64,
    first_seed: u64,
) -> Option<View> {
    let (step, map) = (mechanics.flow.step, &mechanics.flow.view.map);
    let (frequency, rate) = (mechanics.frequency(), mechanics.at_rest(&mechanics.flow.start()));
    let speed = largest(mechanics.links.iter().map(|link| rate[link.velocity])) / frequency;
    let dt = if has_made_up_timestep(step) { 0.02 / frequency } else { step.dt() };
    let mut view = View { dt, ..step.base.clone() };
    let free = || mechanics.links.iter().filter(|link| !link.two_level && is_free(link)).take(60);
    // A fall along the force is no orbit, so of a few directions the most restored one is taken.
    let restored = |seed: u64| {
        let size = |link: &Link| noise(link.velocity, seed);
        let pull =
            |a: &Link| free().map(|b| mechanics.slopes.get(a.velocity, b.position) * size(b)).sum::<f64>();
        -free().map(|link| size(link) * pull(link)).sum::<f64>()
    };
    let seed = (first_seed..first_seed + 16).max_by(|&a, &b| restored(a).total_cmp(&restored(b)))?;
    for link in free() {
        view.map.recorded[map.input(link.velocity)] = share * speed * noise(link.velocity, seed);
    }
    (view.dt.is_normal() && speed.is_finite()).then_some(view)
}
