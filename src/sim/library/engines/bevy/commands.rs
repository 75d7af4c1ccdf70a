//! `Commands`, `World` and their entities. Only despawning waits for the system to end.

use super::super::{Answer, argument, inert};
use super::world::World;
use super::{params, schedule, type_parts};
use crate::ir::{Sym, Type};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome};

pub struct Commands;

struct EntityCommands(i64);

/// The methods that an app shares with commands and the world.
pub fn on_resources(m: &mut Machine, name: &str, args: &Args) -> Answer<()> {
    let world = m.shared::<World>();
    match (name, args.generics.first()) {
        ("insert_resource" | "insert_non_send_resource" | "add_resource", _) => {
            world.insert_resource(&m.deref(argument(args, 0)?)?);
        }
        ("init_resource", Some(ty)) if world.resource(type_parts(ty).0).is_none() => {
            let resource = m.default_of(ty)?;
            world.insert_resource(&resource);
        }
        ("init_resource", _) => {}
        ("remove_resource", Some(ty)) => {
            drop(world.resources.borrow_mut().remove(&Sym::from(type_parts(ty).0)))
        }
        ("send_event" | "write_event" | "write_message", _) => world.send(argument(args, 0)?),
        _ => return Ok(None),
    }
    Ok(Some(()))
}

fn spawn(m: &mut Machine, bundle: Option<&Value>) -> Outcome {
    let world = m.shared::<World>();
    let entity = world.spawn();
    world.insert(m, entity, bundle.unwrap_or(&Value::Unit))?;
    Ok(Value::native(EntityCommands(entity)))
}

impl Commands {
    fn answer(m: &mut Machine, this: &Value, name: &str, args: &Args) -> Answer {
        if on_resources(m, name, args)?.is_some() {
            return Ok(Some(Value::Unit));
        }
        Ok(Some(match (name, args.generics.first()) {
            ("spawn" | "spawn_bundle" | "spawn_empty", _) => spawn(m, args.positional.first())?,
            ("spawn_batch", _) => {
                m.for_each(argument(args, 0)?, &mut |m, bundle| spawn(m, Some(&bundle)).map(|_| true))?;
                Value::Unit
            }
            ("entity" | "entity_mut", _) => Value::native(EntityCommands(m.int(argument(args, 0)?)?)),
            ("get_entity", _) => {
                let entity = Value::native(EntityCommands(m.int(argument(args, 0)?)?));
                m.result(Ok(entity))
            }
            ("reborrow", _) => this.clone(),
            ("resource" | "resource_mut", Some(ty)) => params::resource(m, ty, name.ends_with("_mut"))?,
            ("get_resource" | "get_resource_mut", Some(ty)) => {
                let resource = params::resource(m, ty, name.ends_with("_mut"))?;
                m.option(Some(resource))
            }
            ("get" | "get_mut", Some(ty)) => {
                let entity = m.int(argument(args, 0)?)?;
                let component = m.shared::<World>().component(entity, type_parts(ty).0.into());
                m.option(component)
            }
            ("run_schedule", _) => {
                schedule::run_once(m, &super::config::label(argument(args, 0)?))?;
                Value::Unit
            }
            ("trigger" | "trigger_targets" | "add_observer" | "set_state", _) => inert(name),
            _ => return Ok(None),
        }))
    }
}

impl Native for Commands {
    fn type_name(&self) -> &str {
        "Commands"
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        Self::answer(m, this, &name, args).transpose()
    }
}

impl EntityCommands {
    fn answer(&self, m: &mut Machine, this: &Value, name: &str, args: &Args) -> Answer {
        let world = m.shared::<World>();
        match (name, args.generics.first()) {
            ("id", _) => return Ok(Some(Value::int(self.0))),
            ("commands", _) => return Ok(Some(Value::native(Commands))),
            ("insert" | "try_insert" | "insert_bundle" | "with", _) => {
                world.insert(m, self.0, argument(args, 0)?)?
            }
            ("remove", Some(Type::Tuple(types))) => {
                types.iter().for_each(|ty| world.detach(self.0, type_parts(ty).0))
            }
            ("remove", Some(ty)) => world.detach(self.0, type_parts(ty).0),
            ("despawn" | "despawn_recursive" | "try_despawn", _) => world.despawned.borrow_mut().push(self.0),
            ("with_children", _) => drop(m.call(argument(args, 0)?, Args::of([Value::native(Commands)]))?),
            ("with_child", _) => drop(spawn(m, args.positional.first())?),
            ("add_child" | "add_children" | "push_children" | "set_parent" | "observe", _) => {}
            _ => return Ok(None),
        }
        Ok(Some(this.clone()))
    }
}

impl Native for EntityCommands {
    fn type_name(&self) -> &str {
        "EntityCommands"
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, this, &name, args).transpose()
    }
}
