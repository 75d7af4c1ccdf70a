//! The energy that a method gains or loses on a system that should keep it.

use super::Curve;
use super::invariant::{first_order_systems, invariant};
use super::mechanics::{Mechanics, trajectory};
use super::reference::Method;
use crate::step::numeric::{jittered, largest, noise};
use crate::step::{Flow, Length, Link, Role, Step};

const WORK: usize = 2_000_000;

pub struct Drift {
    pub slot: usize,
    pub slots: Vec<usize>,
    pub is_symplectic: bool,
    /// Over `steps` steps, as a share of the energy exchanged. Zero where it only wobbles.
    pub share: f64,
    pub steps: f64,
    /// How many of those steps were run. The rest is extrapolated.
    pub observed: f64,
    pub energy: Curve,
    pub verlet: Curve,
}

/// Nothing where the system is damped or driven.
pub fn measure(step: &Step) -> Option<Drift> {
    let flow = step.flow();
    match Mechanics::new(&flow) {
        Some(mechanics) => is_conservative(&mechanics).then(|| of_mechanics(mechanics))?,
        None => first_order_systems(&flow).into_iter().find_map(|slots| of_gyration(&flow, slots)),
    }
}

/// A charge in a magnetic field or a tumbling body has no potential. Its energy is a sum of squares.
fn of_gyration(flow: &Flow, slots: Vec<usize>) -> Option<Drift> {
    let step = flow.step;
    let Length::Known(planned) = step.length() else { return None };
    let weights = (step.drivers.is_empty() && !step.dt_varies).then(|| invariant(flow, &slots))??;
    let points = trajectory(flow, (planned as usize).min(flow.affordable(WORK)), 24);
    let size = |point: &[f64]| {
        slots.iter().zip(&weights).map(|(&slot, weight)| weight * point[slot].powi(2)).sum::<f64>()
    };
    let first = size(&points.first()?.1);
    let energy: Curve = points.iter().map(|(at, point)| (*at as f64, size(point) / first - 1.0)).collect();
    let &(steps, share) = energy.last().filter(|last| last.1.is_finite() && energy.len() > 3)?;
    // A wobble, or the exchange with something else, goes both ways.
    let is_one_way = energy.windows(2).all(|pair| (pair[1].1 - pair[0].1) * share > 0.0);
    let share = if is_one_way { share } else { 0.0 };
    Some(Drift {
        slot: slots[0],
        slots,
        is_symplectic: false,
        share,
        steps,
        observed: steps,
        energy,
        verlet: Vec::new(),
    })
}

fn of_mechanics(mechanics: Mechanics) -> Option<Drift> {
    let (flow, step) = (mechanics.flow, mechanics.flow.step);
    let slots: Vec<usize> = mechanics.links.iter().flat_map(|link| [link.position, link.velocity]).collect();
    let mut drift = Drift {
        slot: slots[0],
        slots,
        is_symplectic: true,
        share: 0.0,
        steps: 0.0,
        observed: 0.0,
        energy: Vec::new(),
        verlet: Vec::new(),
    };
    if is_symplectic(&mechanics) {
        return Some(drift);
    }
    let period = std::f64::consts::TAU / (mechanics.frequency() * flow.view.dt);
    let wanted = match step.length() {
        Length::Known(steps) => steps,
        Length::Endless => 100.0 * period,
        Length::Unknown => step.passes() as f64,
    };
    let affordable = flow.affordable(WORK);
    let points = trajectory(flow, (wanted as usize).min(affordable), (affordable / 400).clamp(4, 24));
    let kinetic: Vec<f64> = points.iter().map(|point| mechanics.kinetic(&point.1)).collect();
    // A run that ends early in its first swing shows only a part of the energy that is traded.
    let swing =
        if wanted.min(affordable as f64) < period / 2.0 { mechanics.swing(&flow.start()) } else { 0.0 };
    let exchanged = largest(kinetic.iter().copied().take(kinetic.len() / 3 + 1)).max(swing);
    let energy: Curve =
        mechanics.energies(&points).into_iter().map(|(at, energy)| (at, energy / exchanged)).collect();
    let &(observed, share) = energy.last().filter(|last| last.1.is_finite() && energy.len() > 3)?;
    let is_steady = is_steady(&energy)
        && (share.abs() * wanted < 1e-3 * observed || shrinks_with_the_step(&mechanics, &energy, exchanged));
    let was_cut_short = observed * 2.0 > affordable as f64 && observed > 2.0 * period;
    let steps = if is_steady && was_cut_short { wanted } else { observed };
    drift.share = if is_steady { (share * steps / observed).max(-1.0) } else { 0.0 };
    if drift.share.abs() > 0.01 {
        let verlet = mechanics.energies_by(Method::VelocityVerlet, observed as usize);
        drift.verlet = verlet.into_iter().map(|(at, energy)| (at, energy / exchanged)).collect();
        // What Verlet loses too is lost in a close encounter, whatever the method.
        let loses_too =
            |last: &(f64, f64)| last.1.abs() > 0.5 * share.abs() && self::is_steady(&drift.verlet);
        if drift.verlet.len() > 3 && drift.verlet.last().is_some_and(loses_too) {
            drift.share = 0.0;
        }
    }
    Some(Drift { is_symplectic: false, steps, observed, energy, ..drift })
}

/// The energy here is worked out, not given. If it is the true one, a finer step keeps it better.
fn shrinks_with_the_step(mechanics: &Mechanics, energy: &Curve, exchanged: f64) -> bool {
    // Once all of the energy is gone, a finer step looks no better.
    let early =
        energy.iter().position(|point| point.1.abs() > 0.1).unwrap_or(usize::MAX).min(energy.len() / 2);
    let (flow, (steps, share)) = (mechanics.flow, energy[early]);
    let better = if share < -0.5 { 0.97 } else { 0.8 };
    let mut finer = flow.view.clone();
    finer.dt /= 2.0;
    let points = trajectory(&Flow::new(flow.step, &finer), 2 * steps as usize, early.max(4));
    let fine = mechanics.energies(&points);
    fine.last().is_some_and(|&(at, change)| at >= steps && (change / exchanged).abs() < better * share.abs())
}

fn is_conservative(mechanics: &Mechanics) -> bool {
    let (flow, step) = (mechanics.flow, mechanics.flow.step);
    let is_position = |slot: usize| step.links.iter().any(|link| link.position == slot);
    let is_slight = |slot: usize, value: f64| {
        step.roles[slot] == Role::Evolving && value.abs() < 1e-5 * mechanics.frequency()
    };
    let only_positions = mechanics.links.iter().take(60).all(|link| {
        mechanics.slopes.rows[link.velocity].iter().all(|&(slot, value)| {
            is_position(slot) || is_slight(slot, value) || value.abs() * flow.view.dt < 1e-9
        })
    });
    // A turning frame's terms are quadratic in the velocity, and vanish in a small swing or a straight chain.
    let mut fast = jittered(&flow.start(), 0.2, 25);
    let reach =
        largest(mechanics.links.iter().map(|link| fast[link.position])).max(1.0) * mechanics.frequency();
    mechanics
        .links
        .iter()
        .for_each(|link| fast[link.velocity] = reach / link.gain * noise(link.velocity, 19));
    let (moving, still) = (flow.rate(&fast), mechanics.at_rest(&fast));
    let pull = largest(mechanics.links.iter().map(|link| still[link.velocity]));
    let ignores_speed = mechanics.links.iter().all(|link| {
        link.two_level
            || (moving[link.velocity] - still[link.velocity]).abs()
                <= 1e-5 * (pull + reach * mechanics.frequency() / link.gain.abs())
    });
    let pushes =
        flow.view.map.upstream(mechanics.links.iter().map(|link| flow.view.map.outputs[link.velocity]));
    let is_driven = step
        .slots()
        .any(|slot| matches!(step.roles[slot], Role::Clock { .. }) && pushes[flow.view.map.input(slot)]);
    !is_driven
        && ignores_speed
        && mechanics.has_potential
        && only_positions
        && step.drivers.is_empty()
        && !step.dt_varies
}

/// Whether the step keeps the area that two arbitrary perturbations span.
fn is_symplectic(mechanics: &Mechanics) -> bool {
    let (flow, frequency) = (mechanics.flow, mechanics.frequency());
    if mechanics.links.iter().any(|link| link.two_level) {
        return true;
    }
    // A long step makes a small defect plain.
    let dt = 0.5 / frequency;
    let point = flow.start();
    // Near rest, a nudge that is sized by the speed alone is lost in the position's rounding.
    let scale = |link: &Link| {
        (link.gain * point[link.velocity] / frequency).abs().max(1e-2 * point[link.position].abs())
    };
    let reach = 1e-5 * mechanics.links.iter().map(scale).fold(1e-6, f64::max);
    let pair = [11, 12].map(|seed| {
        let mut nudge = vec![0.0; point.len()];
        for link in &mechanics.links {
            nudge[link.position] = reach * noise(link.position, seed);
            nudge[link.velocity] = reach * frequency / link.gain * noise(link.velocity, seed);
        }
        let end = |sign: f64| {
            flow.advance(
                &point.iter().zip(&nudge).map(|(value, nudge)| value + sign * nudge).collect::<Vec<_>>(),
                dt,
            )
        };
        let moved: Vec<f64> = end(1.0).iter().zip(end(-1.0)).map(|(up, down)| (up - down) / 2.0).collect();
        (nudge, moved)
    });
    let area = |a: &[f64], b: &[f64]| -> Vec<f64> {
        let parts = mechanics.links.iter().zip(&mechanics.masses);
        parts
            .map(|(link, mass)| {
                mass * link.gain * (a[link.position] * b[link.velocity] - a[link.velocity] * b[link.position])
            })
            .collect()
    };
    let (before, after) = (area(&pair[0].0, &pair[1].0), area(&pair[0].1, &pair[1].1));
    (after.iter().sum::<f64>() - before.iter().sum::<f64>()).abs() < 2e-6 * largest(before)
}

/// Whether the last third lies wholly to one side of the first third.
fn is_steady(energy: &Curve) -> bool {
    let third = energy.len() / 3;
    let sign = energy[energy.len() - 1].1.signum();
    let early = energy[..third].iter().map(|point| sign * point.1).fold(f64::MIN, f64::max);
    energy[energy.len() - third..].iter().all(|point| sign * point.1 > early)
}
