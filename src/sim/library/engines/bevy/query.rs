//! Queries: which entities match, and what is fetched from each.

use super::super::{Answer, argument};
use super::type_parts;
use super::world::World;
use crate::ir::{ExprKind, Sym, Type};
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::RefCell;
use std::rc::Rc;

enum Fetch {
    Entity,
    Component { name: Sym, mutable: bool },
    Has(Sym),
    Optional(Box<Fetch>),
    Tuple(Vec<Fetch>),
}

enum Filter {
    With(Sym),
    Without(Sym),
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// Holds once in an entity's life, which no steady run shows.
    Added,
}

pub struct Selection {
    fetch: Fetch,
    filter: Filter,
    /// The components that every match has.
    pub required: Vec<Type>,
    pub excluded: Vec<Sym>,
}

pub fn component_name(ty: &Type) -> Sym {
    match type_parts(ty).0 {
        "GlobalTransform" => "Transform".into(),
        name => name.into(),
    }
}

fn fetch_of(ty: &Type, required: &mut Vec<Type>) -> Outcome<Fetch> {
    let mut component = |ty: &Type, mutable| {
        required.push(ty.clone());
        Fetch::Component { name: component_name(ty), mutable }
    };
    Ok(match (ty, type_parts(ty)) {
        (Type::Ref { mutable, to }, _) => component(to, *mutable),
        (Type::Tuple(parts), _) => {
            Fetch::Tuple(parts.iter().map(|part| fetch_of(part, required)).collect::<Outcome<_>>()?)
        }
        (_, ("Entity", _)) => Fetch::Entity,
        (_, (name @ ("Ref" | "Mut"), [inner])) => component(inner, name == "Mut"),
        (_, ("Has", [inner])) => Fetch::Has(component_name(inner)),
        (_, ("Option", [inner])) => Fetch::Optional(Box::new(fetch_of(inner, &mut Vec::new())?)),
        (_, (name, _)) => return Err(Stop::unsupported(format!("a query for `{name}`"))),
    })
}

fn filter_of(ty: &Type, required: &mut Vec<Type>, excluded: &mut Vec<Sym>) -> Outcome<Filter> {
    Ok(match (ty, type_parts(ty)) {
        (Type::Tuple(parts), _) => {
            Filter::All(parts.iter().map(|part| filter_of(part, required, excluded)).collect::<Outcome<_>>()?)
        }
        (_, ("With" | "Changed", [inner])) => {
            required.push(inner.clone());
            Filter::With(component_name(inner))
        }
        (_, ("Without", [inner])) => {
            excluded.push(component_name(inner));
            Filter::Without(component_name(inner))
        }
        (_, ("Or", [Type::Tuple(parts)])) => {
            let any = parts.iter().map(|part| filter_of(part, &mut Vec::new(), &mut Vec::new()));
            Filter::Any(any.collect::<Outcome<_>>()?)
        }
        (_, ("Added", _)) => Filter::Added,
        (_, (name, _)) => return Err(Stop::unsupported(format!("the query filter `{name}`"))),
    })
}

impl Filter {
    fn admits(&self, has: &dyn Fn(Sym) -> bool) -> bool {
        match self {
            Self::With(name) => has(*name),
            Self::Without(name) => !has(*name),
            Self::All(filters) => filters.iter().all(|filter| filter.admits(has)),
            Self::Any(filters) => filters.iter().any(|filter| filter.admits(has)),
            Self::Added => false,
        }
    }
}

impl Fetch {
    fn read(&self, m: &mut Machine, world: &World, entity: i64) -> Answer {
        Ok(match self {
            Self::Entity => Some(Value::int(entity)),
            Self::Component { name, mutable: true } => world.component(entity, *name),
            Self::Component { name, .. } => {
                world.component(entity, *name).map(|cell| m.deref(&cell)).transpose()?
            }
            Self::Has(name) => Some(Value::Bool(world.component(entity, *name).is_some())),
            Self::Optional(inner) => {
                let found = inner.read(m, world, entity)?;
                Some(m.option(found))
            }
            Self::Tuple(parts) => {
                let parts = parts.iter().map(|part| part.read(m, world, entity));
                parts.collect::<Outcome<Option<Vec<_>>>>()?.map(Value::tuple)
            }
        })
    }
}

impl Selection {
    /// From the type arguments of a `Query`.
    pub fn new(args: &[Type]) -> Outcome<Self> {
        let (mut required, mut excluded, nothing) = (Vec::new(), Vec::new(), Type::Tuple(Vec::new()));
        let fetch = fetch_of(args.first().unwrap_or(&nothing), &mut required)?;
        let filter = filter_of(args.get(1).unwrap_or(&nothing), &mut required, &mut excluded)?;
        Ok(Self { fetch, filter, required, excluded })
    }

    fn get(&self, m: &mut Machine, world: &World, entity: i64) -> Answer {
        let exists = world.entities.borrow().contains_key(&entity);
        if exists && self.filter.admits(&|name| world.component(entity, name).is_some()) {
            self.fetch.read(m, world, entity)
        } else {
            Ok(None)
        }
    }

    pub fn all(&self, m: &mut Machine) -> Outcome<Vec<Value>> {
        let world = m.shared::<World>();
        let entities: Vec<i64> = world.entities.borrow().keys().copied().collect();
        m.charge(entities.len())?;
        entities.into_iter().filter_map(|entity| self.get(m, &world, entity).transpose()).collect()
    }

    pub fn single(&self, m: &mut Machine) -> Answer {
        let mut all = self.all(m)?;
        Ok(all.pop().filter(|_| all.is_empty()))
    }
}

pub struct Query(pub Rc<Selection>);

/// Whether the call being made is treated as a `Result`. `single` has returned one since Bevy 0.16.
fn expects_result(m: &Machine) -> bool {
    let (module, call) = (m.program.module(m.tape.site.module()), m.tape.site.expr());
    let is_wrapper = |id: &_| {
        matches!(module.kind(*id), ExprKind::Expect(..) | ExprKind::Copy(_) | ExprKind::Sequence(..))
    };
    match module.ancestors(call).skip(1).find(|id| !is_wrapper(id)).map(|id| module.kind(id)) {
        Some(ExprKind::Try(_) | ExprKind::Matches { .. } | ExprKind::Match { .. }) => true,
        Some(ExprKind::Method { name, .. }) => {
            ["unwrap", "expect", "ok", "map", "is_ok", "is_err", "and_then"]
                .iter()
                .any(|start| name.starts_with(start))
        }
        _ => false,
    }
}

impl Query {
    fn answer(&self, m: &mut Machine, name: &str, args: &Args) -> Answer {
        let found = match name.strip_suffix("_mut").unwrap_or(name) {
            "iter" | "into_iter" | "par_iter" => {
                let items = Value::list(self.0.all(m)?);
                return m.iterate(&items).map(Some);
            }
            "for_each" | "par_for_each" => {
                let (items, visit) =
                    (Value::list(self.0.all(m)?), args.positional.last().cloned().unwrap_or_default());
                m.for_each(&items, &mut |m, item| m.call(&visit, Args::of([item])).map(|_| true))?;
                return Ok(Some(Value::Unit));
            }
            "iter_combinations" => {
                let size =
                    if let [Type::Const(size @ 1..=4)] = args.generics[..] { size as usize } else { 2 };
                return Ok(Some(Value::native(Combinations {
                    items: self.0.all(m)?,
                    next: RefCell::new((0..size).collect()),
                    is_bare: false,
                })));
            }
            "iter_many" => {
                let entities = m.collect(argument(args, 0)?)?;
                let found = entities.iter().filter_map(|entity| self.get(m, entity).transpose());
                let items = found.collect::<Outcome<_>>()?;
                return Ok(Some(Value::native(Combinations { items, next: vec![0].into(), is_bare: true })));
            }
            "is_empty" => return Ok(Some(Value::Bool(self.0.all(m)?.is_empty()))),
            "count" => return Ok(Some(Value::int(self.0.all(m)?.len() as i64))),
            "contains" => return Ok(Some(Value::Bool(self.get(m, argument(args, 0)?)?.is_some()))),
            "single" | "get_single" => self.0.single(m)?,
            "get" => self.get(m, argument(args, 0)?)?,
            "get_many" | "many" => {
                let entities = m.collect(argument(args, 0)?)?;
                entities
                    .iter()
                    .map(|entity| self.get(m, entity))
                    .collect::<Outcome<Option<_>>>()?
                    .map(Value::array)
            }
            _ => return Ok(None),
        };
        if name.starts_with("get") || expects_result(m) {
            return Ok(Some(m.result(found.ok_or(Value::Unit))));
        }
        found.map(Some).ok_or_else(|| Stop::raised("panic", "the query does not match exactly one entity"))
    }

    fn get(&self, m: &mut Machine, entity: &Value) -> Answer {
        let (world, entity) = (m.shared::<World>(), m.int(entity)?);
        self.0.get(m, &world, entity)
    }
}

impl Native for Query {
    fn type_name(&self) -> &str {
        "Query"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, &name, args).transpose()
    }

    fn items(&self, m: &mut Machine, _: &Value, _: bool) -> Option<Outcome> {
        Some(self.0.all(m).map(Value::list))
    }
}

struct Combinations {
    items: Vec<Value>,
    /// Rising indices.
    next: RefCell<Vec<usize>>,
    /// Yields single items, not arrays of one.
    is_bare: bool,
}

impl Combinations {
    fn advance(&self) -> Option<Value> {
        let mut next = self.next.borrow_mut();
        let mut chosen: Vec<Value> =
            next.iter().map(|&index| self.items.get(index).cloned()).collect::<Option<_>>()?;
        let size = next.len();
        let place = (0..size).rev().find(|&place| next[place] + size - place < self.items.len()).unwrap_or(0);
        let first = next[place] + 1;
        next.splice(place.., first..first + size - place);
        if self.is_bare { chosen.pop() } else { Some(Value::array(chosen)) }
    }
}

impl Native for Combinations {
    fn type_name(&self) -> &str {
        "QueryCombinationIter"
    }

    fn method(&self, m: &mut Machine, _: &Value, name: Sym, _: &Args) -> Option<Outcome> {
        (name == "fetch_next").then(|| Ok(m.option(self.advance())))
    }

    fn next(&self, _: &mut Machine) -> Option<Outcome<Option<Value>>> {
        Some(Ok(self.advance()))
    }
}
