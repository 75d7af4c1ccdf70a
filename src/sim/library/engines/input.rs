//! The player, who presses nothing unless the run says so.

use super::is_among;
use crate::sim::Machine;
use crate::sim::tape::{EventKind, Num};
use crate::sim::value::Value;

/// Keys whose effects do not cancel out, and that end no game.
const HELD: &str = "W D Up Right Space KeyW KeyD ArrowUp ArrowRight";

/// Where the player clicks in the first frames. A sandbox has no bodies until then, and a force needs two.
const CLICKS: [[f64; 2]; 2] = [[310.0, 230.0], [420.0, 275.0]];

/// Asks about a key that is held, if at all, where `is_held`.
pub fn read(m: &mut Machine, is_held: bool) -> Value {
    m.tape.event(EventKind::InputRead);
    Value::Bool(is_held && m.options.keys_pressed)
}

/// Whether this is a held variant of a Rust engine's `KeyCode` or `MouseButton`.
pub fn is_held(key: &Value) -> bool {
    let is_one_of = |kind: &str, held: &str| {
        key.library_path()
            .and_then(|path| path.split_once(kind))
            .is_some_and(|(_, name)| is_among(name, held))
    };
    // These buttons drag and look around. The left one would fire or spawn.
    is_one_of("KeyCode.", HELD) || is_one_of("MouseButton.", "Middle Right")
}

/// Whether the player clicks in this frame, counted from zero.
pub fn clicks(m: &mut Machine, frame: usize) -> bool {
    frame < CLICKS.len() && matches!(read(m, true), Value::Bool(true))
}

/// Where the mouse is in this frame. It stays where it last clicked.
pub fn pointer(m: &mut Machine, frame: usize) -> [Num; 2] {
    m.tape.event(EventKind::InputRead);
    CLICKS[frame.min(CLICKS.len() - 1)].map(|at| m.tape.assumed(at, "the mouse position"))
}

/// How far the mouse moved in this frame. It rests, as the keys do, unless the run says otherwise.
pub fn motion(m: &mut Machine) -> [Num; 2] {
    m.tape.event(EventKind::InputRead);
    let moves = m.options.keys_pressed;
    [3.0, 2.0].map(|pixels| if moves { m.tape.displacement(pixels) } else { Num::constant(0.0) })
}
