//! What a name suggests. Names only break ties, rank work and word messages.

use regex::Regex;
use std::sync::OnceLock;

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
    /// A vector that is meant to have unit length.
    Direction,
    /// The size of a force, which beside an offset could also be a stiffness.
    Force,
}

impl Hint {
    pub fn fits(self, name: &str) -> bool {
        const PATTERNS: [&str; 8] = [
            r"^_?((frame|sim|fixed|physics|phys|sub|step)_?)?(dt|δt|deltat|delta_t|d_t)(_?(s|sec|secs|seconds|sub))?$|time_?step|^t_?step$|^delta(_?(time|secs|seconds))?$|^time_?delta$|^frame_?time$|^elapsed(_?(time|secs|seconds))?$",
            r"^(h|tau|τ|tick|step|step_?size|period|sample_?period|interval|secs|seconds)$",
            r"^(lr|eta|η)$|learn",
            r"^m_?[\dab]?$|mass|^kg$",
            r"speed|thrust|magnitude|^(move_|max_)?vel(ocity)?$",
            r"gain|smooth|lerp|eas(e|ing)|follow|stiff|spring|damp|rate|factor|blend|zoom|camera|^k_?p?$",
            r"(^|_)(dir|direction|unit|normal|heading)(_?[xyz])?$",
            r"force|pull|push|accel|impulse|tension|newton",
        ];
        static COMPILED: [OnceLock<Option<Regex>>; PATTERNS.len()] =
            [const { OnceLock::new() }; PATTERNS.len()];
        let pattern = COMPILED[self as usize].get_or_init(|| Regex::new(PATTERNS[self as usize]).ok());
        let name = name.to_lowercase();
        let is_count = ["n_", "nb_", "num_", "number_"].iter().any(|prefix| name.starts_with(prefix));
        !is_count && pattern.as_ref().is_some_and(|pattern| pattern.is_match(&name))
    }
}
