//! Whether two bodies that act on each other keep their total momentum.
//!
//! Each pair is taken alone: its separation is nudged, and the two responses are compared. Their
//! ratio is the ratio of masses for which the pair's momentum is kept.

use crate::ir::Site;
use crate::model::Hint;
use crate::sim::tape::{Binding, NodeId, Op};
use crate::step::map::{Change, Reg};
use crate::step::numeric::{close, jittered};
use crate::step::terms::Terms;
use crate::step::{Flow, Link, Role, Step, View};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

const PAIRS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Imbalance {
    SameSign,
    /// The bodies' masses are in this ratio, but they respond as if in another.
    WrongMass {
        actual: f64,
    },
    /// No masses at all make the pairs of three bodies agree.
    NoMasses,
    /// The ratio of the two shares depends on where the bodies are.
    Changing,
    Overwritten,
    MovedEarly,
}

pub struct Pair {
    pub view: View,
    pub slots: [usize; 2],
    pub at: NodeId,
    /// The first body's response over the second's, negated.
    pub ratio: f64,
    /// The momentum made, over the momentum exchanged.
    pub made: f64,
    pub imbalance: Option<Imbalance>,
}

/// The first pair that is out of balance, else one that is in balance.
pub fn measure(step: &Step) -> Option<Pair> {
    if step.links.len() < 2 {
        return None;
    }
    let mut balanced = None;
    for view in step.views().take(4).filter(|view| view.map.len() < 40_000 && view.has_distinct_slots()) {
        let flow = Flow::new(step, view);
        let search = Search { terms: Terms::new(&flow), flow: &flow };
        for pair in search.forces().into_iter().chain(search.impulses()) {
            // Later stages blur the ratio a little.
            let is_slight = pair.made < 0.01 && pair.imbalance != Some(Imbalance::MovedEarly);
            if pair.imbalance.is_some() && is_slight {
                continue;
            }
            if pair.imbalance.is_some() {
                return Some(pair);
            }
            balanced.get_or_insert(pair);
        }
    }
    balanced
}

/// The two bodies' responses, with some of the pass's numbers changed.
type Response<'a> = &'a dyn Fn(&[(Reg, Change)]) -> [f64; 2];

struct Search<'f> {
    flow: &'f Flow<'f>,
    terms: Terms<'f>,
}

fn pushed(link: &Link) -> usize {
    if link.two_level { link.position } else { link.velocity }
}

impl Search<'_> {
    fn link_at(&self, reg: Reg) -> Option<usize> {
        let slot = self.terms.versions[reg]?;
        self.flow.step.links.binary_search_by_key(&slot, |link| link.position).ok()
    }

    /// For each pair of links, the differences of their positions, each with its sign.
    fn separations(&self) -> IndexMap<[usize; 2], Vec<(Reg, f64)>> {
        let map = self.terms.map;
        let mut pairs: IndexMap<[usize; 2], Vec<(Reg, f64)>> = IndexMap::new();
        // Joint angles are no places, and their inertia is shared.
        let turned = map.body().filter(|&reg| matches!(map.insts[reg].op, Op::Sin | Op::Cos));
        let angles: FxHashSet<Reg> = turned.map(|reg| map.insts[reg].a).collect();
        for reg in map.body().filter(|&reg| map.insts[reg].op == Op::Sub && !angles.contains(&reg)) {
            if let (Some(a), Some(b)) = (self.link_at(map.insts[reg].a), self.link_at(map.insts[reg].b))
                && a != b
            {
                pairs.entry([a.min(b), a.max(b)]).or_default().push((reg, if a < b { 1.0 } else { -1.0 }));
            }
        }
        pairs
    }

    /// How the two links' true velocities respond to `seeds`, counting what is stored for later.
    fn response(&self, links: [&Link; 2], values: &[f64], seeds: &[(Reg, f64)]) -> [f64; 2] {
        let (map, step) = (self.terms.map, self.flow.step);
        let change = map.result(&map.tangent(values, seeds));
        links.map(|link| {
            let stored =
                step.limit.small.rows[pushed(link)].iter().filter(|entry| step.roles[entry.0] == Role::Cache);
            link.gain
                * (change[pushed(link)] + stored.map(|&(slot, weight)| weight * change[slot]).sum::<f64>())
        })
    }

    fn evaluate(&self, point: &[f64], dt: f64, changes: &[(Reg, Change)]) -> Vec<f64> {
        self.flow.view.evaluate_with(&self.flow.settled(point, dt), dt, changes)
    }

    fn pair(
        &self,
        links: [&Link; 2],
        ratio: f64,
        imbalance: Option<Imbalance>,
        made: f64,
        at: NodeId,
    ) -> Pair {
        Pair { view: self.flow.view.clone(), slots: links.map(pushed), at, ratio, made, imbalance }
    }

    /// Where the second body's share parts from the first's.
    fn reaction(&self, links: [&Link; 2], seeds: &[(Reg, f64)]) -> NodeId {
        let map = self.terms.map;
        let after = map.downstream(seeds.iter().map(|seed| seed.0));
        let [first, second] = links.map(|link| {
            let stores = self.flow.step.limit.small.rows[pushed(link)]
                .iter()
                .filter(|entry| self.flow.step.roles[entry.0] == Role::Cache);
            map.upstream(stores.map(|entry| map.outputs[entry.0]).chain([map.outputs[pushed(link)]]))
        });
        let is_sum = |reg: &Reg| {
            after[*reg]
                && second[*reg]
                && !first[*reg]
                && matches!(map.insts[*reg].op, Op::Add | Op::Sub)
                && self.link_at(map.insts[*reg].a).is_none()
        };
        let keeps_sign = |reg: &Reg| map.squared_parts(*reg).is_none();
        map.insts[map.body().filter(is_sum).find(keeps_sign).unwrap_or(map.outputs[pushed(links[1])])].node
    }

    fn forces(&self) -> Vec<Pair> {
        let (step, terms) = (self.flow.step, &self.terms);
        let elsewhere = self.evaluate(&jittered(&terms.point, 0.05, 16), terms.step, &[]);
        let mut found = Vec::new();
        let kept = |link: &Link| {
            terms.map.tangent(&terms.values, &[(terms.map.input(link.velocity), 1.0)])
                [terms.map.outputs[pushed(link)]]
        };
        let mut masses = vec![None; step.links.len()];
        for ([a, b], seeds) in self.separations().into_iter().take(PAIRS) {
            let links = [&step.links[a], &step.links[b]];
            if !close(kept(links[0]), kept(links[1]), 0.02) {
                // One of them meets a wall in this pass, which takes momentum of its own.
                continue;
            }
            let ratio_at = |values: &[f64]| self.response(links, values, &seeds);
            let ([first, second], there) = (ratio_at(&terms.values), ratio_at(&elsewhere));
            let ratio = -first / second;
            if (first == 0.0) != (second == 0.0) && self.feels_a_pair(links[usize::from(second == 0.0)]) {
                found.extend(
                    self.overwritten()
                        .map(|at| self.pair(links, ratio, Some(Imbalance::Overwritten), 1.0, at)),
                );
            }
            if !ratio.is_normal() {
                continue;
            }
            // One of them may feel this offset only through a later stage, and its own force through another.
            let longer = ratio_at(&self.evaluate(&terms.point, 2.0 * terms.step, &[]));
            if !close(ratio, -longer[0] / longer[1], 0.1) {
                continue;
            }
            if !close(ratio, -there[0] / there[1], 1e-3) {
                let made = mismatch(ratio, -there[0] / there[1]);
                let changes = self.is_central(&seeds).then_some(Imbalance::Changing);
                found.extend(changes.map(|changes| {
                    self.pair(links, ratio, Some(changes), made, self.reaction(links, &seeds))
                }));
                continue;
            }
            let measure =
                |changes: &[(Reg, Change)]| ratio_at(&self.evaluate(&terms.point, terms.step, changes));
            let conflict = weigh(&mut masses, [a, b], ratio);
            let late = ratio_at(&self.evaluate(&terms.point, self.flow.view.dt, &[]));
            let (imbalance, made) = if ratio < 0.0 {
                (self.is_one_force(&seeds).then_some(Imbalance::SameSign), 1.0)
            } else if let Some(actual) = self
                .true_ratio(links, &measure)
                .filter(|&actual| !close(actual, ratio, 1e-3) && !close(1.0 / actual, ratio, 1e-3))
            {
                (Some(Imbalance::WrongMass { actual }), mismatch(ratio, actual))
            } else if let Some(other) = conflict {
                (Some(Imbalance::NoMasses), mismatch(ratio, other))
            } else {
                let made = mismatch(ratio, -late[0] / late[1]);
                (
                    (self.mixes_times(&seeds) && made > 1e-12 && !self.steers(links))
                        .then_some(Imbalance::MovedEarly),
                    made,
                )
            };
            let at = if imbalance == Some(Imbalance::MovedEarly) {
                step.output(links[0].position)
            } else {
                self.reaction(links, &seeds)
            };
            found.push(self.pair(links, ratio, imbalance, made, at));
        }
        found
    }

    /// Whether one offset gives both bodies their shares, and nothing else that varies goes into them.
    fn is_central(&self, seeds: &[(Reg, f64)]) -> bool {
        let (map, &[(seed, _)]) = (self.terms.map, seeds) else { return false };
        let lengths = map.body().filter(|&reg| matches!(map.insts[reg].op, Op::Add | Op::Hypot));
        let Some(offset) = lengths
            .filter_map(|reg| map.squared_parts(reg))
            .filter(|parts| parts.contains(&seed))
            .max_by_key(Vec::len)
        else {
            return false;
        };
        let after = map.downstream(offset.iter().copied());
        let mut is_pure = vec![false; map.len()];
        for reg in 0..map.len() {
            is_pure[reg] = !map.is_varying(reg)
                || offset.contains(&reg)
                || after[reg] && map.operands(reg).all(|operand| is_pure[operand]);
        }
        let is_scaled_by_more = |reg: Reg| {
            let is_sum = matches!(map.insts[reg].op, Op::Add | Op::Sub);
            !is_pure[reg] && after[reg] && !is_sum && map.operands(reg).all(|operand| map.is_varying(operand))
        };
        offset.len() >= 2 && !map.body().any(is_scaled_by_more)
    }

    /// A chaser and its prey each have a rule of their own.
    fn is_one_force(&self, seeds: &[(Reg, f64)]) -> bool {
        seeds.iter().all(|seed| self.site(seed.0) == self.site(seeds[0].0))
    }

    fn site(&self, reg: Reg) -> Site {
        self.flow.step.tape.node(self.terms.map.insts[reg].node).site
    }

    /// Flocks match their speeds across the whole group, and keep no momentum to begin with.
    fn steers(&self, links: [&Link; 2]) -> bool {
        let step = self.flow.step;
        let is_velocity =
            |slot: usize| step.links.iter().any(|link| !link.two_level && link.velocity == slot);
        let rates = step.limit.small.rows[links[0].velocity]
            .iter()
            .filter(|entry| is_velocity(entry.0) && entry.0 != links[0].velocity);
        rates.filter(|entry| step.limit.power(links[0].velocity, entry.0) <= 1.0).count() >= 2
    }

    /// Whether one body's new position meets another's old one.
    fn mixes_times(&self, seeds: &[(Reg, f64)]) -> bool {
        let map = self.terms.map;
        let is_mixed = |reg: Reg| {
            map.operands(reg).any(|side| map.outputs.contains(&side) && !map.inputs.contains(&side))
                && map.operands(reg).any(|side| map.inputs.contains(&side))
        };
        seeds.len() >= 2 && seeds.iter().any(|seed| is_mixed(seed.0))
    }

    /// A pinned body feels no other at all, and one whose force is overwritten feels the last.
    fn feels_a_pair(&self, link: &Link) -> bool {
        let moves = |seeds: &Vec<(Reg, f64)>| self.response([link; 2], &self.terms.values, seeds)[0] != 0.0;
        let is_own = |pair: &[usize; 2]| {
            pair.iter().any(|&index| self.flow.step.links[index].position == link.position)
        };
        self.separations()
            .iter()
            .rev()
            .filter(|(pair, _)| is_own(pair))
            .take(4 * PAIRS)
            .any(|(_, seeds)| moves(seeds))
    }

    /// A force that was computed like the others and then dropped.
    fn overwritten(&self) -> Option<NodeId> {
        let (map, tape) = (self.terms.map, self.flow.step.tape);
        let paired = map.downstream(self.separations().values().flatten().map(|seed| seed.0));
        let kept: FxHashSet<Site> = map.body().filter(|&reg| paired[reg]).map(|reg| self.site(reg)).collect();
        let is_between_bodies = |id: NodeId| {
            tape.node(id).op == Op::Sub
                && [tape.node(id).a, tape.node(id).b]
                    .iter()
                    .all(|&side| map.reg(side).is_some_and(|reg| self.link_at(reg).is_some()))
                && tape.node(id).a != tape.node(id).b
        };
        let computed = || map.pass.clone().map(|id| tape.node(id)).filter(|node| !node.op.is_leaf());
        let used: FxHashSet<NodeId> = computed().flat_map(|node| [node.a, node.b]).collect();
        let mut from_a_pair = FxHashSet::default();
        map.pass.clone().filter(|&id| !tape.node(id).op.is_leaf()).find(|&id| {
            let node = tape.node(id);
            if is_between_bodies(id) || from_a_pair.contains(&node.a) || from_a_pair.contains(&node.b) {
                from_a_pair.insert(id);
            }
            let is_dropped = map.reg(id).is_none() && node.value != 0.0 && !used.contains(&id);
            // The last value of a running total may well go unused.
            let is_total = matches!(node.op, Op::Add | Op::Sub)
                && !tape.node(node.a).op.is_leaf()
                && tape.node(node.a).site == node.site;
            from_a_pair.contains(&id) && kept.contains(&node.site) && is_dropped && !is_total
        })
    }

    /// The objects that hold a link's starting position or velocity.
    fn owners(&self, link: &Link) -> FxHashSet<u32> {
        let step = self.flow.step;
        let starts =
            step.history().first().into_iter().flat_map(|row| [row[link.position], row[link.velocity]]);
        let holders = |node: NodeId| {
            step.names
                .bindings(node)
                .iter()
                .map(|binding| binding.owner)
                .filter(|&owner| owner != 0)
                .collect::<FxHashSet<u32>>()
        };
        // A number that several bodies start from, such as a zero, says nothing.
        starts
            .map(holders)
            .filter(|holders| !holders.is_empty())
            .min_by_key(FxHashSet::len)
            .unwrap_or_default()
    }

    /// The ratio of the two bodies' masses, where the program shows which numbers those are.
    fn true_ratio(&self, links: [&Link; 2], measure: Response) -> Option<f64> {
        let (map, step) = (self.terms.map, self.flow.step);
        let plain = measure(&[]);
        let scales = |node: NodeId| {
            let doubled = map
                .reg(node)
                .filter(|&reg| !map.is_varying(reg))
                .map_or(plain, |reg| measure(&[(reg, Change::Scale(2.0))]));
            [0, 1].map(|side| !close(doubled[side], plain[side], 1e-6))
        };
        let owners = links.map(|link| self.owners(link));
        let fields = |side: usize| {
            step.tape
                .bindings
                .iter()
                .filter(move |binding| binding.at <= step.run.starts[0])
                .filter(|binding| owners[0].is_disjoint(&owners[1]) && owners[side].contains(&binding.owner))
                .take(40)
                .collect::<Vec<_>>()
        };
        let (first, second) = (fields(0), fields(1));
        for (a, b) in
            first.iter().flat_map(|a| second.iter().filter(|b| a.name == b.name).map(move |b| (a, b)))
        {
            let [mass_a, mass_b] = [a, b].map(|binding| step.tape.node(binding.node).value);
            let is_start = |node: NodeId| step.history()[0].contains(&node);
            if mass_a <= 0.0 || mass_b <= 0.0 || mass_a == mass_b || is_start(a.node) || is_start(b.node) {
                continue;
            }
            // Without the name: one body's number scales both responses, and the other's neither.
            let is_lopsided = || {
                matches!(
                    [scales(a.node), scales(b.node)],
                    [[true, true], [false, false]] | [[false, false], [true, true]]
                )
            };
            if Hint::Mass.fits(&a.name) || is_lopsided() {
                return Some(mass_b / mass_a);
            }
        }
        let is_mass = |&reg: &Reg| {
            map.insts[reg].live
                && step.names.suggest(map.insts[reg].node, Hint::Mass)
                && map.insts[reg].op.is_leaf()
        };
        let used: Vec<Reg> = (0..map.inputs.start)
            .filter(is_mass)
            .take(12)
            .filter(|&reg| scales(map.insts[reg].node).contains(&true))
            .collect();
        match used[..] {
            [a, b] => Some(map.recorded[b] / map.recorded[a]),
            [only] if scales(map.insts[only].node) == [true; 2] && close(plain[0], -plain[1], 0.03) => {
                self.unused_mass(only).map(|other| other / map.recorded[only])
            }
            _ => None,
        }
    }

    /// The mass that stands beside this one, in one array or one assignment, and that differs from it.
    fn unused_mass(&self, used: Reg) -> Option<f64> {
        let (map, step) = (self.terms.map, self.flow.step);
        let own = *step
            .names
            .bindings(map.insts[used].node)
            .iter()
            .filter(|binding| Hint::Mass.fits(&binding.name))
            .min_by_key(|binding| binding.owner == 0)?;
        let holders =
            step.names.bindings(own.node).iter().filter(|other| other.name == own.name && other.owner != 0);
        if holders.count() > 1 {
            return None;
        }
        let is_beside = |binding: &&Binding| {
            let is_same_field = own.owner != 0 && binding.owner != 0 && binding.name == own.name;
            (is_same_field || binding.site == own.site && binding.owner == 0)
                && binding.at <= step.run.starts[0]
                && Hint::Mass.fits(&binding.name)
        };
        let masses: Vec<&Binding> = step.tape.bindings.iter().filter(is_beside).collect();
        let values: Vec<f64> = masses.iter().map(|binding| step.tape.node(binding.node).value).collect();
        let are_unequal = values.iter().enumerate().all(|(index, value)| !values[..index].contains(value));
        let is_other = |binding: &&&Binding| {
            binding.node != own.node
                && (binding.name == own.name || masses.len() == 2 && map.reg(binding.node).is_none())
        };
        masses.iter().find(is_other).filter(|_| are_unequal).map(|binding| step.tape.node(binding.node).value)
    }

    /// Whether the pass also turns this velocity round, as a wall does.
    fn rebounds(&self, link: &Link) -> bool {
        let map = self.terms.map;
        let is_given = |reg: Reg| {
            map.insts[reg].op.is_leaf()
                || map.insts[reg].op == Op::Neg && map.insts[map.insts[reg].a].op.is_leaf()
        };
        let is_restitution =
            |reg: Reg| !map.is_varying(reg) && is_given(reg) && (-1.0..0.0).contains(&map.recorded[reg]);
        map.body().any(|reg| {
            let turns = map.insts[reg].op == Op::Neg
                || map.insts[reg].op == Op::Mul && map.operands(reg).any(is_restitution);
            turns && map.operands(reg).any(|operand| self.terms.versions[operand] == Some(link.velocity))
        })
    }

    /// Velocities that change each other at once, as in a collision.
    fn impulses(&self) -> Vec<Pair> {
        let (step, map, terms) = (self.flow.step, self.terms.map, &self.terms);
        let Some(jacobian) = map.jacobian(&terms.values, &self.flow.view.clock) else { return Vec::new() };
        let links = || step.links.iter().filter(|link| !link.two_level);
        let strikes = |a: &Link, b: &Link| {
            a.velocity < b.velocity
                && jacobian.get(a.velocity, b.velocity) > 0.02
                && jacobian.get(b.velocity, a.velocity).abs() > 0.02
        };
        let separations = self.separations();
        let is_same_axis = |a: &Link, b: &Link| {
            let index = |link: &Link| {
                step.links.iter().position(|other| other.position == link.position).unwrap_or(0)
            };
            let sides = |reg: Reg| [map.insts[reg].a, map.insts[reg].b].map(|side| self.link_at(side));
            let wanted = [Some(index(a)), Some(index(b))];
            separations.contains_key(&[index(a).min(index(b)), index(a).max(index(b))])
                || (map.inputs.end..map.len()).any(|reg| {
                    map.insts[reg].op == Op::Sub && wanted.iter().all(|side| sides(reg).contains(side))
                })
        };
        let pairs =
            links().take(60).flat_map(|a| links().filter(move |b| strikes(a, b)).map(move |b| [a, b]));
        let judge = |links: [&Link; 2]| {
            let seeds = [(map.input(links[0].velocity), 1.0)];
            let measure = |changes: &[(Reg, Change)]| {
                let [own, other] =
                    self.response(links, &self.evaluate(&terms.point, terms.step, changes), &seeds);
                [
                    own - step.limit.constant(links[0].velocity, links[0].velocity).max(0.9) * links[0].gain,
                    other,
                ]
            };
            let [first, second] = measure(&[]);
            let (ratio, actual) = (-first / second, self.true_ratio(links, &measure)?);
            let only_pair = jacobian.rows[links[0].velocity]
                .iter()
                .filter(|entry| {
                    entry.1.abs() > 1e-3 && step.links.iter().any(|link| link.velocity == entry.0)
                })
                .count()
                <= 6;
            let fits = close(actual, ratio, 0.03) || close(1.0 / actual, ratio, 0.03);
            let imbalance = (!fits).then_some(Imbalance::WrongMass { actual });
            (only_pair && ratio.is_finite() && self.flow.view.index != step.base.index).then(|| {
                self.pair(
                    links,
                    ratio,
                    imbalance,
                    mismatch(ratio, actual),
                    self.reaction(links, &[(map.input(links[0].velocity), 1.0)]),
                )
            })
        };
        pairs
            .filter(|links| is_same_axis(links[0], links[1]) && !links.iter().any(|link| self.rebounds(link)))
            .take(3)
            .filter_map(judge)
            .collect()
    }
}

/// The share of the exchanged momentum that is made, for a response ratio and a mass ratio.
fn mismatch(response: f64, masses: f64) -> f64 {
    (response - masses).abs() / (response.abs() + masses.abs())
}

/// Records what a pair says of its masses. Returns the ratio that other pairs gave, if it differs.
/// Each mass is kept with the link that it is relative to.
fn weigh(masses: &mut [Option<(usize, f64)>], [a, b]: [usize; 2], ratio: f64) -> Option<f64> {
    match (masses[a], masses[b]) {
        (Some(first), Some(second)) => {
            return Some(second.1 / first.1)
                .filter(|&known| first.0 == second.0 && !close(known, ratio, 1e-2));
        }
        (Some((root, mass)), None) => masses[b] = Some((root, mass * ratio)),
        (None, Some((root, mass))) => masses[a] = Some((root, mass / ratio)),
        (None, None) => (masses[a], masses[b]) = (Some((a, 1.0)), Some((a, ratio))),
    }
    None
}
