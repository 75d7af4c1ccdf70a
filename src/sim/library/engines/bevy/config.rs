//! How a program arranges its systems: tuples, chains, sets and run conditions.

use super::super::{input, is_among, last_part};
use super::clock::Time;
use super::params::Param;
use crate::ir::{Site, Sym};
use crate::sim::value::{Args, Callable, Native, Value};
use crate::sim::{Machine, Outcome};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// The deepest nesting of tuples and the longest run of settings that is followed.
const DEEPEST: usize = 64;

/// Names a system, set, schedule or state, so that two mentions of one compare equal.
pub fn label(value: &Value) -> String {
    match value {
        Value::Callable(callable) if let Callable::Closure { module, function, .. } = &**callable => {
            format!("{}:{}", module.0, function.0)
        }
        Value::Object(object) => format!("{}.{}", object.class.name, object.variant.unwrap_or_default()),
        Value::Class(class) => format!("{}.", class.name),
        Value::Str(text) => text.to_string(),
        Value::List(parts) if let [Value::Str(when), state @ Value::Object(_)] = &parts.to_vec()[..] => {
            format!("{when} {}", label(state))
        }
        _ => last_part(value.kind_name()).to_owned(),
    }
}

/// `inner.name(argument)`.
struct Setting {
    inner: Value,
    name: Sym,
    argument: Value,
    depth: usize,
}

impl Native for Setting {
    fn type_name(&self) -> &str {
        "ScheduleConfigs"
    }

    fn method(&self, _: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        configure(this, &name, args).map(Ok)
    }
}

/// The methods that Bevy adds to systems, sets, conditions and tuples of them.
pub fn configure(receiver: &Value, name: &str, args: &Args) -> Option<Value> {
    if let ("with_system", [system]) = (name, &args.positional[..]) {
        return receiver.downcast::<Setting>().and_then(|set| set.with_system(system));
    }
    let is_setting = match args.positional.len() {
        0 => is_among(name, "chain chain_ignore_deferred system ambiguous_with_all on_startup"),
        1 if is_among(name, "and or and_then or_else") => {
            matches!(receiver, Value::Callable(_)) || receiver.downcast::<Setting>().is_some()
        }
        1 => is_among(
            name,
            "before after in_set run_if distributive_run_if ambiguous_with in_schedule in_base_set label with_run_criteria",
        ),
        _ => false,
    };
    let depth = receiver.downcast::<Setting>().map_or(0, |setting| setting.depth + 1);
    let argument = args.positional.first().cloned().unwrap_or_default();
    (is_setting && depth < DEEPEST)
        .then(|| Value::native(Setting { inner: receiver.clone(), name: name.into(), argument, depth }))
}

/// An empty `SystemSet` of Bevy 0.9 and earlier, from the function called `name`.
pub fn system_set(name: &str, args: &Args) -> Value {
    let state = args.positional.first().cloned().unwrap_or_default();
    let (name, argument) = match name {
        "on_update" => (
            "run_if",
            Value::native(Setting { inner: Value::Unit, name: "in_state".into(), argument: state, depth: 0 }),
        ),
        "new" | "default" => ("label", Value::Unit),
        "on_enter" => ("in_schedule", Value::tuple(vec![Value::str("OnEnter"), state])),
        _ => ("in_schedule", Value::tuple(vec![Value::str("OnExit"), state])),
    };
    Value::native(Setting { inner: Value::tuple(Vec::new()), name: name.into(), argument, depth: 0 })
}

/// One of Bevy's functions that make a run condition.
pub fn condition(name: &str, args: &Args) -> Option<Value> {
    let argument = args.positional.last().cloned().unwrap_or_default();
    let is_condition = is_among(
        name,
        "in_state not input_pressed input_just_pressed input_just_released on_timer on_event on_message",
    );
    is_condition.then(|| Value::native(Setting { inner: Value::Unit, name: name.into(), argument, depth: 0 }))
}

#[derive(Clone)]
pub enum Condition {
    InState(Value),
    Key { is_held: bool },
    Always(bool),
    Not(Box<Condition>),
    Both(Box<[Condition; 2]>),
    Either(Box<[Condition; 2]>),
    System(Rc<System>),
    Unmodelled(String),
}

impl Condition {
    fn of(value: &Value, site: Site, depth: usize) -> Self {
        let setting = value.downcast::<Setting>().filter(|_| depth < DEEPEST);
        let inner = |value: &Value| Self::of(value, site, depth + 1);
        match (setting, value.library_path().map(last_part)) {
            (Some(Setting { inner: first, name, argument, .. }), _) => match name.as_str() {
                "in_state" => Self::InState(argument.clone()),
                "not" => Self::Not(Box::new(inner(argument))),
                "and" | "and_then" => Self::Both(Box::new([inner(first), inner(argument)])),
                "or" | "or_else" => Self::Either(Box::new([inner(first), inner(argument)])),
                "input_pressed" => Self::Key { is_held: input::is_held(argument) },
                _ => Self::Always(false),
            },
            (_, Some("resource_exists" | "any_with_component")) => Self::Always(true),
            // These hold now and then, and their systems are not part of every frame.
            (_, Some("run_once" | "resource_changed" | "resource_added" | "on_event" | "on_message")) => {
                Self::Always(false)
            }
            (_, None) if matches!(value, Value::Callable(_)) => {
                Self::System(Rc::new(System::new(value.clone(), site)))
            }
            _ => Self::Unmodelled(value.kind_name().to_owned()),
        }
    }

    /// The states that it asks for.
    pub fn states(&self) -> Vec<&Value> {
        match self {
            Self::InState(state) => vec![state],
            Self::Both(parts) | Self::Either(parts) => parts.iter().flat_map(Self::states).collect(),
            _ => Vec::new(),
        }
    }
}

/// A system or a set, with all that was said about it.
#[derive(Clone)]
pub struct System {
    pub function: Value,
    /// The call that added it.
    pub site: Site,
    pub schedule: String,
    /// Its own label, then those of its sets.
    pub labels: Vec<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub conditions: Vec<Condition>,
    pub params: OnceCell<Rc<[Param]>>,
    pub has_failed: Cell<bool>,
}

impl System {
    pub fn new(function: Value, site: Site) -> Self {
        Self {
            labels: vec![label(&function)],
            function,
            site,
            schedule: "Update".into(),
            before: Vec::new(),
            after: Vec::new(),
            conditions: Vec::new(),
            params: OnceCell::new(),
            has_failed: Cell::new(false),
        }
    }

    /// The systems or sets that an argument of `add_systems` lists, each with its settings.
    pub fn list(m: &mut Machine, value: &Value) -> Outcome<Vec<Self>> {
        m.charge(1)?;
        let Some(setting) = value.downcast::<Setting>() else {
            return match value {
                Value::List(items) => Ok(Self::groups(m, &items.to_vec())?.concat()),
                _ => Ok(vec![Self::new(value.clone(), m.tape.site)]),
            };
        };
        let mut systems = match (setting.name.starts_with("chain"), setting.members()) {
            (true, Some(members)) => Self::chained(m, &setting.inner, &members)?,
            _ => m.nested(|m| Self::list(m, &setting.inner))?,
        };
        for system in &mut systems {
            system.apply(m, setting);
        }
        Ok(systems)
    }

    fn groups(m: &mut Machine, items: &[Value]) -> Outcome<Vec<Vec<Self>>> {
        items.iter().map(|item| m.nested(|m| Self::list(m, item))).collect()
    }

    /// Puts the systems of each member of a tuple after those of the member before it.
    fn chained(m: &mut Machine, tuple: &Value, members: &[Value]) -> Outcome<Vec<Self>> {
        let (mut systems, groups) = (m.nested(|m| Self::list(m, tuple))?, Self::groups(m, members)?);
        let chain = m.fresh_id();
        let places = groups.iter().enumerate().flat_map(|(place, group)| group.iter().map(move |_| place));
        for (system, place) in systems.iter_mut().zip(places) {
            system.after.push(format!("{chain}/{place}"));
            system.labels.push(format!("{chain}/{}", place + 1));
            system.after.extend((1..place).map(|earlier| format!("{chain}/{earlier}")));
        }
        Ok(systems)
    }

    fn apply(&mut self, m: &mut Machine, setting: &Setting) {
        let argument = &setting.argument;
        match setting.name.as_str() {
            "before" => self.before.push(label(argument)),
            "after" => self.after.push(label(argument)),
            "in_set" | "label" => self.labels.push(label(argument)),
            "in_schedule" => self.schedule = label(argument),
            "on_startup" => self.schedule = "Startup".into(),
            "with_run_criteria" if let Some(time) = argument.downcast::<Time>() => {
                m.shared::<super::world::World>().clocks.adopt(time);
                self.schedule = "FixedUpdate".into();
            }
            "run_if" | "distributive_run_if" | "with_run_criteria" => {
                self.conditions.push(Condition::of(argument, self.site, 0));
            }
            _ => {}
        }
    }
}

impl Setting {
    /// The same settings, around one more system.
    fn with_system(&self, system: &Value) -> Option<Value> {
        let inner = match &self.inner {
            Value::List(items) => Value::tuple([items.to_vec(), vec![system.clone()]].concat()),
            inner => inner.downcast::<Self>()?.with_system(system)?,
        };
        Some(Value::native(Self {
            inner,
            name: self.name,
            argument: self.argument.clone(),
            depth: self.depth,
        }))
    }

    /// The members of the tuple under all the settings.
    fn members(&self) -> Option<Vec<Value>> {
        match &self.inner {
            Value::List(items) => Some(items.to_vec()),
            inner => inner.downcast::<Self>()?.members(),
        }
    }
}
