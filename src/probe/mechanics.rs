//! The energy of a system of positions and velocities, worked out from its accelerations alone.

use super::Curve;
use super::reference::Method;
use crate::step::map::Jacobian;
use crate::step::numeric::{close, largest, noise};
use crate::step::{Flow, Link};

/// The operations that one energy difference may use, roughly.
const WORK: usize = 60_000;

/// An integral of the force along a path, and how far it may be off.
struct Work {
    value: f64,
    doubt: f64,
}

impl std::ops::Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, doubt: self.doubt + other.doubt }
    }
}

pub struct Mechanics<'f> {
    pub flow: &'f Flow<'f>,
    pub links: Vec<Link>,
    /// Relative to each other. Action and reaction give them away.
    pub masses: Vec<f64>,
    pub slopes: Jacobian,
    /// Whether the forces between positions come from a potential.
    pub has_potential: bool,
}

impl<'f> Mechanics<'f> {
    /// Nothing where no force depends on a position.
    pub fn new(flow: &'f Flow<'f>) -> Option<Self> {
        let slopes = flow.slopes(&flow.start())?;
        let mut is_position = vec![false; slopes.rows.len()];
        flow.step.links.iter().for_each(|link| is_position[link.position] = true);
        let is_pulled = |link: &Link| {
            link.power == 1.0 && slopes.rows[link.velocity].iter().any(|entry| is_position[entry.0])
        };
        let mut links: Vec<Link> = flow.step.links.iter().copied().filter(is_pulled).collect();
        // An odometer is a second position for the same velocity, but no force depends on it.
        links.sort_by_key(|link| (link.velocity, slopes.get(link.velocity, link.position) == 0.0));
        links.dedup_by_key(|link| link.velocity);
        let mut mechanics = Self { flow, masses: vec![0.0; links.len()], links, slopes, has_potential: true };
        mechanics.weigh();
        (!mechanics.links.is_empty()).then_some(mechanics)
    }

    /// How the acceleration of link `a` responds to the position of link `b`.
    pub fn stiffness(&self, a: usize, b: usize) -> f64 {
        self.links[a].gain * self.slopes.get(self.links[a].velocity, self.links[b].position)
    }

    /// The largest angular frequency, roughly.
    pub fn frequency(&self) -> f64 {
        largest((0..self.links.len()).map(|link| self.stiffness(link, link))).sqrt()
    }

    fn weigh(&mut self) {
        let mut link_at = vec![None; self.slopes.rows.len()];
        self.links.iter().enumerate().for_each(|(index, link)| link_at[link.position] = Some(index));
        let floor = 1e-6 * self.frequency().powi(2);
        for first in 0..self.links.len() {
            if self.masses[first] != 0.0 {
                continue;
            }
            self.masses[first] = 1.0;
            let mut pending = vec![first];
            while let Some(a) = pending.pop() {
                let neighbours: Vec<usize> = self.slopes.rows[self.links[a].velocity]
                    .iter()
                    .filter_map(|entry| link_at[entry.0])
                    .collect();
                for b in neighbours {
                    let (there, back) = (self.stiffness(a, b), self.stiffness(b, a));
                    let mass = self.masses[a] * there / back;
                    let is_strong = there.abs().max(back.abs()) > floor;
                    if self.masses[b] == 0.0 && mass.is_normal() && mass > 0.0 && is_strong {
                        self.masses[b] = mass;
                        pending.push(b);
                    } else if is_strong && !close(mass, self.masses[b], 1e-2) {
                        self.has_potential = false;
                    }
                }
            }
        }
    }

    fn sum(&self, term: impl Fn(&Link) -> f64) -> f64 {
        self.links.iter().zip(&self.masses).map(|(link, mass)| mass * term(link)).sum()
    }

    pub fn kinetic(&self, point: &[f64]) -> f64 {
        self.sum(|link| 0.5 * (link.gain * point[link.velocity]).powi(2))
    }

    /// The kinetic energy of a full swing from this point, if the forces were those of springs.
    pub fn swing(&self, point: &[f64]) -> f64 {
        let (pull, frequency) = (self.at_rest(point), self.frequency());
        self.kinetic(point) + self.sum(|link| 0.5 * (link.gain * pull[link.velocity] / frequency).powi(2))
    }

    /// The rates with every velocity at zero, which leaves the forces that have a potential.
    pub fn at_rest(&self, point: &[f64]) -> Vec<f64> {
        let mut still = point.to_vec();
        self.links.iter().for_each(|link| still[link.velocity] = 0.0);
        self.flow.rate(&still)
    }

    /// The power that drag and other forces that depend on velocity put in.
    pub fn friction(&self, point: &[f64], at_rest: &[f64]) -> f64 {
        let rate = self.flow.rate(point);
        self.sum(|link| {
            link.gain.powi(2) * point[link.velocity] * (rate[link.velocity] - at_rest[link.velocity])
        })
    }

    /// The energy of `to` less that of `from`.
    pub fn difference(&self, from: &[f64], to: &[f64]) -> f64 {
        let kinetic = (self.kinetic(from), self.kinetic(to));
        let (tolerance, depth) = (1e-6 * (kinetic.0 + kinetic.1), self.flow.affordable(WORK).ilog2().min(12));
        let leg = |from: &[f64], to: &[f64]| {
            self.refined_work(from, to, 0.0..1.0, self.work(from, to, 0.0..1.0), tolerance, depth)
        };
        let mut work = leg(from, to);
        // The chord of half an orbit grazes the centre of attraction. Any other path does the same work.
        if work.doubt > 1e3 * tolerance {
            let aside = self.beside_the_chord(from, to);
            let bent = leg(from, &aside) + leg(&aside, to);
            if bent.doubt < work.doubt {
                work = bent;
            }
        }
        kinetic.1 - kinetic.0 - work.value
    }

    fn beside_the_chord(&self, from: &[f64], to: &[f64]) -> Vec<f64> {
        let reach = largest(self.links.iter().map(|link| to[link.position] - from[link.position]));
        let mut middle: Vec<f64> = from.iter().zip(to).map(|(a, b)| 0.5 * (a + b)).collect();
        self.links.iter().for_each(|link| middle[link.position] += 0.25 * reach * noise(link.position, 23));
        middle
    }

    /// [`Mechanics::difference`] for points that are very near each other.
    pub fn small_difference(&self, from: &[f64], to: &[f64]) -> f64 {
        let middle: Vec<f64> = from.iter().zip(to).map(|(a, b)| 0.5 * (a + b)).collect();
        let pull = self.at_rest(&middle);
        self.kinetic(to)
            - self.kinetic(from)
            - self.sum(|link| link.gain * pull[link.velocity] * (to[link.position] - from[link.position]))
    }

    /// The work done along part of the straight path, by Gauss's three-point rule.
    fn work(&self, from: &[f64], to: &[f64], part: std::ops::Range<f64>) -> f64 {
        let offset = 0.6_f64.sqrt() / 2.0;
        let sample = |(at, weight): (f64, f64)| {
            let along = part.start + at * (part.end - part.start);
            let point: Vec<f64> = from.iter().zip(to).map(|(a, b)| a + along * (b - a)).collect();
            let pull = self.at_rest(&point);
            weight
                * self.sum(|link| link.gain * pull[link.velocity] * (to[link.position] - from[link.position]))
        };
        (part.end - part.start)
            * [(0.5 - offset, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.5 + offset, 5.0 / 18.0)]
                .map(sample)
                .iter()
                .sum::<f64>()
    }

    fn refined_work(
        &self,
        from: &[f64],
        to: &[f64],
        part: std::ops::Range<f64>,
        whole: f64,
        tolerance: f64,
        depth: u32,
    ) -> Work {
        let middle = 0.5 * (part.start + part.end);
        let halves =
            [part.start..middle, middle..part.end].map(|half| (self.work(from, to, half.clone()), half));
        let sum = halves[0].0 + halves[1].0;
        let doubt = (sum - whole).abs();
        if depth == 0 || !sum.is_finite() || doubt <= tolerance.max(1e-6 * whole.abs()) {
            return Work { value: sum, doubt };
        }
        let [first, second] =
            halves.map(|(work, half)| self.refined_work(from, to, half, work, tolerance, depth - 1));
        first + second
    }

    /// The energy at each of `points` less that at the first, against the step that each is from.
    pub fn energies(&self, points: &[(usize, Vec<f64>)]) -> Curve {
        let mut energy = 0.0;
        let later = points.windows(2).map(|pair| {
            energy += self.difference(&pair[0].1, &pair[1].1);
            (pair[1].0 as f64, energy)
        });
        std::iter::once((0.0, 0.0)).chain(later).collect()
    }

    /// The energy along `steps` steps of a reference method.
    pub fn energies_by(&self, method: Method, steps: usize) -> Curve {
        let flow = self.flow;
        let steps = steps.min(flow.affordable(150_000));
        let points =
            std::iter::successors(Some(flow.start()), |point| method.advance(flow, point, flow.view.dt));
        self.energies(&points.take(steps).enumerate().step_by(1 + steps / 24).collect::<Vec<_>>())
    }
}

/// About `count` evenly spaced points of a replay of at most `steps` steps, with their indices.
pub fn trajectory(flow: &Flow, steps: usize, count: usize) -> Vec<(usize, Vec<f64>)> {
    let (guards, dt) = (flow.step.binding_guards(flow.view), flow.view.dt);
    let (mut points, mut stride): (Vec<(usize, Vec<f64>)>, usize) = (Vec::new(), 1);
    flow.replay(&flow.start(), dt, &guards, steps + 1, |index, state| {
        if index % stride != 0 {
            return true;
        }
        let is_sane = largest(state.iter().copied()) < 1e100;
        if is_sane {
            points.push((index, flow.point(state.to_vec(), dt)));
        }
        if points.len() >= 2 * count {
            stride *= 2;
            points.retain(|point| point.0 % stride == 0);
        }
        is_sane
    });
    points
}
