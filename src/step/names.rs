//! What the program calls its numbers. Names only break ties and word messages.

use crate::ir::Sym;
use crate::sim::tape::{Binding, NodeId, Tape};
use regex::Regex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::LazyLock;

pub struct Names {
    bindings: FxHashMap<NodeId, SmallVec<[Binding; 2]>>,
}

impl Names {
    pub fn new(tape: &Tape) -> Self {
        let mut bindings: FxHashMap<NodeId, SmallVec<[Binding; 2]>> = FxHashMap::default();
        for binding in &tape.bindings {
            let known = bindings.entry(binding.node).or_default();
            let is_new =
                !known.iter().any(|other| (other.name, other.owner) == (binding.name, binding.owner));
            if known.len() < 12 && is_new {
                known.push(*binding);
            }
        }
        Self { bindings }
    }

    /// Each naming of the node, earliest first.
    pub fn bindings(&self, node: NodeId) -> &[Binding] {
        self.bindings.get(&node).map_or(&[], |bindings| bindings)
    }

    pub fn first(&self, node: NodeId) -> Option<Sym> {
        self.bindings(node).first().map(|binding| binding.name)
    }

    pub fn suggest(&self, node: NodeId, hint: Hint) -> bool {
        self.bindings(node).iter().any(|binding| hint.fits(&binding.name))
    }
}

/// A meaning that a name can suggest.
#[derive(Clone, Copy)]
pub enum Hint {
    Timestep,
    /// Often a timestep, but as often something else.
    MaybeTimestep,
    LearningRate,
    Mass,
    /// A speed or the size of a force: something that wants a unit direction.
    Magnitude,
    /// A factor that is meant to scale an offset.
    Gain,
}

impl Hint {
    pub fn fits(self, name: &str) -> bool {
        const PATTERNS: [&str; 6] = [
            r"^_?((frame|sim|fixed|physics|phys|sub|step)_?)?(dt|δt|deltat|delta_t|d_t)(_?(s|sec|secs|seconds|sub))?$|time_?step|^t_?step$|^delta(_?(time|secs|seconds))?$|^time_?delta$|^frame_?time$|^elapsed(_?(time|secs|seconds))?$",
            r"^(h|tau|τ|tick|step|step_?size|period|sample_?period|interval|secs|seconds)$",
            r"^(lr|eta|η)$|learn",
            r"^m_?[\dab]?$|mass|^kg$",
            r"speed|thrust|magnitude|^(move_|max_)?vel(ocity)?$",
            r"gain|smooth|lerp|eas(e|ing)|follow|stiff|spring|damp|rate|factor|blend|zoom|camera|^k_?p?$",
        ];
        static COMPILED: [LazyLock<Option<Regex>>; 6] = [
            LazyLock::new(|| Regex::new(PATTERNS[0]).ok()),
            LazyLock::new(|| Regex::new(PATTERNS[1]).ok()),
            LazyLock::new(|| Regex::new(PATTERNS[2]).ok()),
            LazyLock::new(|| Regex::new(PATTERNS[3]).ok()),
            LazyLock::new(|| Regex::new(PATTERNS[4]).ok()),
            LazyLock::new(|| Regex::new(PATTERNS[5]).ok()),
        ];
        COMPILED[self as usize].as_ref().is_some_and(|pattern| pattern.is_match(&name.to_lowercase()))
    }
}
