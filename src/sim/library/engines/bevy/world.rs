//! The entities, resources and messages of a run.

use super::super::{inert, is_among};
use super::clock::Clocks;
use super::config::System;
use super::harness::Maker;
use super::{PLACED, type_of};
use crate::ir::{Sym, Type};
use crate::sim::value::Value;
use crate::sim::{Machine, Outcome};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Each component by the name of its type, as a reference to its storage.
pub type Components = Vec<(Sym, Value)>;

#[derive(Default)]
pub struct World {
    pub entities: RefCell<BTreeMap<i64, Components>>,
    /// Entities that go when the running system ends.
    pub despawned: RefCell<Vec<i64>>,
    last_entity: Cell<i64>,
    /// How many references to entities have been made up.
    references: Cell<usize>,
    pub resources: RefCell<FxHashMap<Sym, Value>>,
    /// All that was ever sent, by type. Each reader keeps its own place.
    pub messages: RefCell<FxHashMap<Sym, Vec<Value>>>,
    /// The value of each state, by type.
    pub states: RefCell<BTreeMap<Sym, Value>>,
    pub systems: RefCell<Vec<Rc<System>>>,
    /// Sets, with the order and conditions that they pass on to their systems.
    pub sets: RefCell<Vec<Rc<System>>>,
    pub clocks: Clocks,
    pub maker: RefCell<Option<Rc<Maker>>>,
    pub has_started: Cell<bool>,
}

impl World {
    /// Empties it for a new app, which has a window.
    pub fn reset(&self, m: &mut Machine) {
        self.entities.take();
        self.resources.take();
        self.messages.take();
        self.states.take();
        self.systems.take();
        self.sets.take();
        self.has_started.set(false);
        self.clocks.period.set(None);
        let window = self.spawn();
        self.attach(window, "Window", super::params::Window::open(m));
        self.attach(window, "PrimaryWindow", inert("PrimaryWindow"));
    }

    pub fn spawn(&self) -> i64 {
        let entity = self.last_entity.get() + 1;
        self.last_entity.set(entity);
        self.entities.borrow_mut().insert(entity, Vec::new());
        entity
    }

    /// One of the first few entities after the window, each in turn, for a made-up component to refer to.
    pub fn any_entity(&self) -> i64 {
        let turn = self.references.replace(self.references.get() + 1) % super::harness::CROWD;
        self.entities.borrow().keys().next().map_or(0, |window| window + 1 + turn as i64)
    }

    pub fn attach(&self, entity: i64, name: &str, component: Value) {
        self.detach(entity, name);
        if let Some(components) = self.entities.borrow_mut().get_mut(&entity) {
            components.push((name.into(), Value::cell(component)));
        }
    }

    pub fn detach(&self, entity: i64, name: &str) {
        if let Some(components) = self.entities.borrow_mut().get_mut(&entity) {
            components.retain(|(other, _)| *other != name);
        }
    }

    pub fn component(&self, entity: i64, name: Sym) -> Option<Value> {
        let entities = self.entities.borrow();
        entities.get(&entity)?.iter().find(|(other, _)| *other == name).map(|(_, cell)| cell.clone())
    }

    /// Adds a component, or each one of a tuple or bundle.
    pub fn insert(&self, m: &mut Machine, entity: i64, bundle: &Value) -> Outcome<()> {
        m.charge(4)?;
        let bundle = m.deref(bundle)?;
        let name = type_of(&bundle);
        let is_bundle =
            |m: &Machine, class| m.definition(class).is_some_and(|it| it.derives.contains(&"Bundle".into()));
        let parts = match &bundle {
            Value::Unit => Vec::new(),
            Value::List(parts) => parts.to_vec(),
            Value::Object(object) if is_bundle(m, &object.class) || name.ends_with("Bundle") => {
                object.values()
            }
            Value::Unknown(unknown) if name.ends_with("Bundle") => {
                unknown.parts.borrow().iter().map(|(_, part)| part.clone()).collect()
            }
            // There is no hierarchy, so an entity's `Transform` stands for its global one too.
            _ if name == "GlobalTransform" => Vec::new(),
            _ => {
                self.attach(entity, name, bundle.clone());
                Vec::new()
            }
        };
        parts.iter().try_for_each(|part| m.nested(|m| self.insert(m, entity, part)))?;
        let is_bevys = !matches!(&bundle, Value::Object(object) if object.class.definition.is_some());
        if is_bevys && (is_among(name, PLACED) || name.ends_with("Bundle")) {
            self.imply(m, entity, name.trim_end_matches("Bundle"))?;
        }
        Ok(())
    }

    /// Adds what one of Bevy's visible components requires.
    fn imply(&self, m: &mut Machine, entity: i64, name: &str) -> Outcome<()> {
        let camera = name.starts_with("Camera").then_some("Camera");
        for implied in [Some(name), camera, Some("Visibility")].into_iter().flatten() {
            if implied != "Transform" && self.component(entity, implied.into()).is_none() {
                self.attach(entity, implied, inert(implied));
            }
        }
        if self.component(entity, "Transform".into()).is_none() {
            let ty = Type::Named { path: vec!["bevy".into(), "Transform".into()], args: Vec::new() };
            self.attach(entity, "Transform", m.default_of(&ty)?);
        }
        Ok(())
    }

    pub fn insert_resource(&self, resource: &Value) {
        match resource.downcast::<super::clock::Time>() {
            Some(time) => self.clocks.adopt(time),
            None => drop(
                self.resources.borrow_mut().insert(type_of(resource).into(), Value::cell(resource.clone())),
            ),
        }
    }

    pub fn resource(&self, name: &str) -> Option<Value> {
        self.resources.borrow().get(&Sym::from(name)).cloned()
    }

    pub fn send(&self, message: &Value) {
        self.messages.borrow_mut().entry(type_of(message).into()).or_default().push(message.clone());
    }
}
