//! The player, who presses nothing unless the run says so.

use super::is_among;
use crate::sim::Machine;
use crate::sim::tape::{EventKind, Num};
use crate::sim::value::Value;

/// Keys whose effects do not cancel out, and that end no game.
const HELD: &str = "W D Up Right Space KeyW KeyD ArrowUp ArrowRight";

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

pub fn pointer(m: &mut Machine) -> [Num; 2] {
    pointer_at(m, [310.0, 230.0])
}

pub fn pointer_at(m: &mut Machine, place: [f64; 2]) -> [Num; 2] {
    m.tape.event(EventKind::InputRead);
    place.map(|at| m.tape.assumed(at, "the mouse position"))
}

/// How far the mouse moved in this frame. It rests, as the keys do, unless the run says otherwise.
pub fn motion(m: &mut Machine) -> [Num; 2] {
    m.tape.event(EventKind::InputRead);
    let moves = m.options.keys_pressed;
    [3.0, 2.0].map(|pixels| if moves { m.tape.displacement(pixels) } else { Num::constant(0.0) })
}
