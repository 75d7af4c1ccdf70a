//! The event queue. Only a program that listens for an event is sent it, and only if the player acts.

use super::super::input;
use super::{HELD_KEYS, constant, key_code};
use crate::sim::Machine;
use crate::sim::tape::Num;
use crate::sim::value::Value;
use std::cell::{Cell, OnceCell};

#[derive(Default)]
struct Queue {
    /// How often it has been read.
    frames: Cell<usize>,
    wants_motion: OnceCell<bool>,
    wants_clicks: OnceCell<bool>,
}

pub fn pending(m: &mut Machine) -> Vec<Value> {
    let queue = m.shared::<Queue>();
    let frame = queue.frames.replace(queue.frames.get() + 1);
    let mut events = Vec::new();
    if *queue.wants_clicks.get_or_init(|| mentions(m, &["MOUSEBUTTON"])) && input::clicks(m, frame) {
        events.extend(
            ["MOUSEBUTTONDOWN", "MOUSEBUTTONUP"].map(|kind| event(m, kind, vec![("button", Value::int(1))])),
        );
    }
    // Only a program that waits for a key's release takes it as held. Others switch modes on a press.
    if frame == 0 && mentions(m, &["KEYDOWN", "KEYUP"]) && matches!(input::read(m, true), Value::Bool(true)) {
        let steers = HELD_KEYS.into_iter().filter(|&key| key != "SPACE");
        events.extend(steers.map(|key| event(m, "KEYDOWN", vec![("key", Value::int(key_code(key)))])));
    }
    if *queue.wants_motion.get_or_init(|| mentions(m, &["MOUSEMOTION", ".rel"])) {
        let fields =
            vec![("rel", pair(input::motion(m))), ("buttons", Value::tuple(vec![Value::Bool(true); 3]))];
        if m.options.keys_pressed {
            events.push(event(m, "MOUSEMOTION", fields));
        }
    }
    events
}

/// Where the mouse is. It moves on to the next click once that has been sent.
pub fn pointer(m: &mut Machine) -> Value {
    let queue = m.shared::<Queue>();
    let clicks = if queue.wants_clicks.get() == Some(&true) { queue.frames.get() } else { 0 };
    pair(input::pointer(m, clicks.saturating_sub(1)))
}

fn mentions(m: &Machine, words: &[&str]) -> bool {
    m.program.modules.iter().any(|module| words.iter().all(|word| module.source.text.contains(word)))
}

fn pair(pair: [Num; 2]) -> Value {
    Value::tuple(pair.map(Value::Float).into())
}

fn event(m: &mut Machine, kind: &str, mut fields: Vec<(&str, Value)>) -> Value {
    fields.extend([("type", constant(kind).unwrap_or_default()), ("pos", pointer(m))]);
    let class = m.builtin_class("Event".into());
    m.new_object(&class, None, fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
}
