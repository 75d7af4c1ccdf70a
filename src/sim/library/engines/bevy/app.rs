//! `App`: collects plugins, systems and resources, and runs them.

use super::super::{argument, inert};
use super::commands::{self, Commands};
use super::config::{System, label};
use super::schedule::{self, Pace};
use super::type_of;
use super::world::World;
use crate::ir::Sym;
use crate::sim::tape::EventKind;
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::rc::Rc;

pub struct App;

impl App {
    pub fn fresh(m: &mut Machine) -> Value {
        m.shared::<World>().reset(m);
        Value::native(Self)
    }

    /// Builds the program's own plugins. Those of libraries add nothing that can be run.
    pub fn add_plugin(m: &mut Machine, plugin: &Value) -> Outcome<()> {
        let app = Args::of([Value::cell(Value::native(Self))]);
        match plugin {
            Value::List(plugins) => {
                plugins.to_vec().iter().try_for_each(|it| m.nested(|m| Self::add_plugin(m, it)))
            }
            Value::Object(object) if object.class.definition.is_some() => {
                m.call_method(plugin, "build".into(), app).map(drop)
            }
            // A unit struct's name is its value.
            Value::Class(class) => {
                let plugin = m.new_object(class, None, Vec::new());
                Self::add_plugin(m, &plugin)
            }
            Value::Callable(_) if plugin.library_path().is_none() => m.call(plugin, app).map(drop),
            _ => Ok(()),
        }
    }

    pub fn add_systems(m: &mut Machine, schedule: Option<String>, systems: &Value) -> Outcome<()> {
        for mut system in System::list(m, systems)? {
            system.schedule = schedule.clone().unwrap_or(system.schedule);
            m.shared::<World>().systems.borrow_mut().push(Rc::new(system));
        }
        Ok(())
    }

    fn configure(m: &mut Machine, name: &str, args: &Args) -> Outcome<()> {
        let world = m.shared::<World>();
        match (name, args.positional.as_slice()) {
            ("add_plugins" | "add_plugin", [plugin]) => Self::add_plugin(m, plugin)?,
            ("add_systems", [schedule, systems]) => Self::add_systems(m, Some(label(schedule)), systems)?,
            (
                "add_systems"
                | "add_system"
                | "add_system_to_stage"
                | "add_system_set"
                | "add_system_set_to_stage",
                [.., systems],
            ) => Self::add_systems(m, None, systems)?,
            (
                "add_startup_system"
                | "add_startup_systems"
                | "add_startup_system_to_stage"
                | "add_startup_system_set",
                [.., systems],
            ) => {
                Self::add_systems(m, Some("Startup".into()), systems)?;
            }
            ("configure_sets" | "configure_set", [.., sets]) => {
                let sets = System::list(m, sets)?;
                world.sets.borrow_mut().extend(sets.into_iter().map(Rc::new));
            }
            ("init_state" | "add_state" | "insert_state", _) => {
                let state = match args.generics.first() {
                    Some(ty) if args.positional.is_empty() => m.default_of(ty)?,
                    _ => argument(args, 0)?.clone(),
                };
                world.states.borrow_mut().insert(type_of(&state).into(), state);
            }
            _ => drop(commands::on_resources(m, name, args)?),
        }
        Ok(())
    }
}

impl Native for App {
    fn type_name(&self) -> &str {
        "App"
    }

    fn attr(&self, _: &mut Machine, _: &Value, name: Sym) -> Option<Outcome> {
        (name == "world").then(|| Ok(Value::native(Commands)))
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        let site = m.tape.site;
        let outcome = match name.as_str() {
            "run" => return Some(schedule::run(m, Pace::Frames).map(|()| inert("AppExit"))),
            "update" => return Some(schedule::update(m).map(|()| Value::Unit)),
            "world" | "world_mut" => return Some(Ok(Value::native(Commands))),
            "is_plugin_added" => return Some(Ok(Value::Bool(false))),
            name => Self::configure(m, name, args),
        };
        m.tape.site = site;
        // One link that fails must not take the rest of the builder's chain with it.
        match outcome.map_err(|stop| *stop) {
            Err(Stop::Raised(_, why) | Stop::Unsupported(why)) if m.options.tracing => {
                m.tape.event(EventKind::Gap(why))
            }
            Err(stop) => return Some(Err(stop.into())),
            Ok(()) => {}
        }
        Some(Ok(this.clone()))
    }
}
