//! Whether a force that depends on velocity feeds the motion that it should resist.

use crate::sim::tape::{Op, Origin};
use crate::step::map::{Jacobian, Reg};
use crate::step::numeric::{close, largest};
use crate::step::terms::Terms;
use crate::step::{Flow, Link, Role, Step, View};

pub struct Damper {
    pub link: Link,
    pub view: View,
    /// The sum that brings the term in.
    pub at: Reg,
    /// The acceleration for a unit of the body's own velocity. A damper's is negative.
    pub rate: f64,
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    WrongSign,
    /// It acts on the sum of two velocities, and so on plain translation.
    OnSum,
    /// `c * v^2` pushes the same way whichever way the body moves.
    Unsigned,
}

pub fn measure(step: &Step) -> Option<Damper> {
    let found = step
        .views()
        .take(3)
        .filter(|view| view.has_distinct_slots())
        .filter_map(|view| measure_view(&Flow::new(step, view)));
    found.min_by_key(|damper| damper.fault.is_none())
}

fn measure_view(flow: &Flow) -> Option<Damper> {
    let step = flow.step;
    let links: Vec<Link> =
        step.links.iter().copied().filter(|link| link.power == 1.0 && !link.two_level).collect();
    if links.is_empty() {
        return None;
    }
    let mut terms = Terms::new(flow);
    // Bodies stay where they are: moved out of each other's range, a kernel's weight changes sign.
    let start = flow.start();
    links.iter().for_each(|link| terms.point[link.position] = start[link.position]);
    let scaled = |factor: f64| {
        let mut point = terms.point.clone();
        links.iter().for_each(|link| point[link.velocity] = factor * terms.point[link.velocity]);
        flow.slopes(&point)
    };
    let slopes = scaled(1.0)?;
    let own = |slopes: &Jacobian, link: &Link| slopes.get(link.velocity, link.velocity);
    let finer =
        Flow::new(step, &View { dt: flow.view.dt / 8.0, ..flow.view.clone() }).slopes(&terms.point)?;
    let sudden = terms.map.jacobian(&terms.values, &flow.view.clock)?;
    let is_damped = |link: &&Link| {
        own(&slopes, link).abs() * flow.view.dt > 1e-7
            && close(step.limit.constant(link.velocity, link.velocity), 1.0, 1e-6)
            && close(sudden.get(link.velocity, link.velocity), 1.0, 1e-2)
// Beside a very stiff spring, a term of second order can pass for a rate.
&& close(own(&slopes, link), own(&finer, link), 0.5)
    };
    let link = *links.iter().filter(is_damped).max_by(|a, b| own(&slopes, a).total_cmp(&own(&slopes, b)))?;
    let (rate, map) = (own(&slopes, &link), terms.map);
    let moving = map.downstream(links.iter().map(|link| map.input(link.velocity)));
    let is_position =
        |reg: Reg| terms.versions[reg].is_some_and(|slot| links.iter().any(|link| link.position == slot));
    let added = terms.of(map.outputs[link.velocity], link.velocity);
    let term =
        added.iter().find(|term| term.power == 1.0 && terms.versions[term.atom] == Some(link.velocity));
    let term = term.or_else(|| {
        added.iter().find(|term| term.power == 1.0 && moving[term.atom] && !is_position(term.atom))
    });
    let mut damper = Damper {
        link,
        view: flow.view.clone(),
        at: term.map_or(map.outputs[link.velocity], |term| term.nearest_sum),
        rate,
        fault: None,
    };
    let is_square = term.is_some_and(|term| {
        map.squared_parts(term.atom)
            .is_some_and(|parts| matches!(parts[..], [only] if terms.versions[only] == Some(link.velocity)))
    });
    if is_square
        && is_mechanical(flow, &slopes, &links, &link)
        && moves_with_the_push(step, &link, rate * terms.point[link.velocity])
    {
        return Some(Damper { rate: rate.abs(), fault: Some(Fault::Unsigned), ..damper });
    }
    if rate <= 0.0 || !is_mechanical(flow, &slopes, &links, &link) {
        return Some(damper);
    }
    // Thrust fades with speed, self-excitation turns into damping, and a turning frame's terms
    // change sign with the velocity. A wrong sign does none of that.
    let rates =
        [0.01, -1.0, 30.0, 1e4].map(|factor| scaled(factor).map_or(0.0, |slopes| own(&slopes, &link)));
    if rates.iter().all(|&other| other > 0.0) && rates[3] > 0.5 * rate && holds_far_away(flow, &terms, &link)
    {
        let sum = sum_of_velocities(&terms, &links, &slopes, &link);
        let total: f64 = links
            .iter()
            .filter(|other| slopes.get(link.velocity, other.velocity) != 0.0)
            .map(|other| own(&slopes, other))
            .sum();
        damper.fault =
            if sum.is_some() { Some(Fault::OnSum) } else { (total > 0.0).then_some(Fault::WrongSign) };
        damper.at = sum.unwrap_or(damper.at);
    }
    Some(damper)
}

/// Whether the real run moves, at a good share of its top speed, the way that `push` points.
fn moves_with_the_push(step: &Step, link: &Link, push: f64) -> bool {
    let speeds = step.series(link.velocity);
    let along = largest(speeds.iter().copied().filter(|speed| speed * push > 0.0));
    !step.tape.origin(step.output(link.velocity)).contains(Origin::ASSUMED) && along > 0.3 * largest(speeds)
}

/// An epidemic also has a rate that grows with itself, but no spring or weight beside it.
fn is_mechanical(flow: &Flow, slopes: &Jacobian, links: &[Link], link: &Link) -> bool {
    let is_position = |slot: usize| links.iter().any(|other| other.position == slot);
    let mut still = flow.start();
    links.iter().for_each(|other| still[other.velocity] = 0.0);
    let rate = flow.rate(&still);
    let has_weight =
        close(link.gain.abs(), 1.0, 1e-6) && largest(links.iter().map(|other| rate[other.velocity])) > 0.0;
    // A thermostat's coefficient is a state of its own, and changes sign.
    let is_other_state = |slot: usize| {
        flow.step.roles[slot] == Role::Evolving
            && !is_position(slot)
            && links.iter().all(|other| other.velocity != slot)
    };
    let row = &slopes.rows[link.velocity];
    (row.iter().any(|entry| is_position(entry.0)) || has_weight)
        && !row.iter().any(|entry| is_other_state(entry.0))
}

/// Van der Pol's oscillator feeds small swings only.
fn holds_far_away(flow: &Flow, terms: &Terms, link: &Link) -> bool {
    [-1.0, 2.3, 7.0, 30.0, 1e4].iter().all(|factor| {
        let mut point = terms.point.clone();
        point[link.position] *= factor;
        flow.slopes(&point).is_none_or(|slopes| slopes.get(link.velocity, link.velocity) >= 0.0)
    })
}

fn sum_of_velocities(terms: &Terms, links: &[Link], slopes: &Jacobian, link: &Link) -> Option<Reg> {
    let map = terms.map;
    map.body().find(|&reg| {
        let inst = map.insts[reg];
        let (Some(a), Some(b)) = (terms.versions[inst.a], terms.versions[inst.b]) else { return false };
        let other = if a == link.velocity { b } else { a };
        let is_pair =
            a != b && [a, b].contains(&link.velocity) && links.iter().any(|link| link.velocity == other);
        inst.op == Op::Add && is_pair && slopes.get(link.velocity, other) > 0.0
    })
}
