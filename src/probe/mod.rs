//! Experiments on a step. They return measurements, and know nothing of wording or severity.

pub mod accumulator;
pub mod aliasing;
pub mod axis;
pub mod collision;
pub mod contact;
pub mod damping;
pub mod direction;
pub mod displacement;
pub mod drift;
pub mod euler;
pub mod frame_rate;
mod gating;
mod invariant;
pub mod inversion;
pub mod launch;
mod mechanics;
pub mod momentum;
pub mod nan;
mod orbit;
pub mod order;
pub mod quaternion;
pub mod reference;
pub mod rerun;
pub mod rounding;
mod spectrum;
pub mod stability;
pub mod stale;
pub mod taylor;
pub mod units;

pub use spectrum::coupled_groups;

/// Points of a measured curve.
pub type Curve = Vec<(f64, f64)>;
