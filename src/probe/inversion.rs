//! Matrices that are inverted again and again, and what becomes of each inverse.

use crate::ir::Site;
use crate::sim::tape::{Event, EventKind, Inversion, NodeId, Op, Origin, Tape};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

pub struct Inversions {
    pub site: Site,
    pub count: usize,
    pub size: usize,
    pub condition: f64,
    pub origin: Origin,
    pub is_constant: bool,
    /// Whether each inverse does nothing but multiply one vector.
    pub is_used_once: bool,
    /// One entry of the first inverse.
    pub entry: NodeId,
}

/// Each place that inverts a matrix in a loop.
pub fn find(tape: &Tape) -> Vec<Inversions> {
    let mut sites: IndexMap<Site, Vec<(NodeId, &Inversion)>> = IndexMap::new();
    for event in tape.events.iter().filter(|event| event.in_loop.is_some()) {
        if let EventKind::Inversion(inversion) = &event.kind {
            sites.entry(event.site).or_default().push((event.at, inversion));
        }
    }
    let summary = |(site, all): (Site, Vec<(NodeId, &Inversion)>)| {
        let [(_, first), _, _, ..] = all[..] else { return None };
        // A sweep over parameters inverts each of its matrices for a whole run.
        let repeats = all.windows(2).filter(|pair| pair[0].1.fingerprint == pair[1].1.fingerprint).count();
        let same_start = all.iter().take(8).all(|other| other.1.fingerprint == first.fingerprint);
        Some(Inversions {
            site,
            count: all.len(),
            size: first.size,
            condition: all.iter().map(|other| other.1.condition).fold(0.0, f64::max),
            origin: first.origin,
            is_constant: same_start && repeats * 10 >= (all.len() - 1) * 9,
            is_used_once: is_used_once(tape, first, all[2].0),
            entry: first.entries.first().copied().unwrap_or(0),
        })
    };
    sites.into_iter().filter_map(summary).collect()
}

fn is_used_once(tape: &Tape, inversion: &Inversion, until: NodeId) -> bool {
    let mut uses: FxHashMap<NodeId, u32> = inversion.entries.iter().map(|&entry| (entry, 0)).collect();
    let after = inversion.entries.iter().max().map_or(until, |last| last + 1);
    for node in (after..until).map(|id| tape.node(id)).filter(|node| !node.op.is_leaf()) {
        for operand in [node.a, node.b].into_iter().take(1 + usize::from(node.a != node.b)) {
            if let Some(count) = uses.get_mut(&operand) {
                *count += if node.op == Op::Mul { 1 } else { 2 };
            }
        }
    }
    uses.values().all(|&count| count <= 1) && uses.values().any(|&count| count == 1)
}

/// Each place that inverts a matrix outside any loop.
pub fn hoisted(tape: &Tape) -> impl Iterator<Item = Site> + '_ {
    let is_hoisted =
        |event: &&Event| event.in_loop.is_none() && matches!(event.kind, EventKind::Inversion(_));
    tape.events.iter().filter(is_hoisted).map(|event| event.site)
}
