//! Maps and sets. All keep their keys sorted, which a `BTreeMap` needs and a `HashMap` allows.

use super::iterator;
use super::support::{Answer, Call, apply, item_ref, pair, size, unpair};
use crate::ir::{Sym, Type};
use crate::sim::value::{Args, Dict, Native, Value};
use crate::sim::{Machine, Outcome};
use std::rc::Rc;

pub fn of(m: &mut Machine, pairs: Vec<(Value, Value)>, is_set: bool) -> Outcome {
    let map = m.dict_of(pairs, is_set)?;
    if let Value::Dict(dict) = &map {
        dict.entries.borrow_mut().sort_keys();
    }
    Ok(map)
}

fn get(m: &mut Machine, dict: &Dict, key: &Value) -> Answer {
    let key = m.key(key)?;
    Ok(dict.entries.borrow().get(&key).map(|(_, value)| value.clone()))
}

/// What moving the entries after a key costs.
fn charge_shift(m: &mut Machine, dict: &Dict) -> Outcome<()> {
    let length = dict.entries.borrow().len();
    m.charge(2 + length / 32)
}

fn insert(m: &mut Machine, dict: &Dict, key: Value, value: Value) -> Answer {
    charge_shift(m, dict)?;
    let hashed = m.key(&key)?;
    Ok(dict.entries.borrow_mut().insert_sorted(hashed, (key, value)).1.map(|(_, old)| old))
}

fn remove(m: &mut Machine, dict: &Dict, key: &Value) -> Answer {
    charge_shift(m, dict)?;
    let key = m.key(key)?;
    Ok(dict.entries.borrow_mut().shift_remove(&key).map(|(_, value)| value))
}

fn entries(m: &mut Machine, dict: &Dict) -> Outcome<Vec<(Value, Value)>> {
    let entries: Vec<_> = dict.entries.borrow().values().cloned().collect();
    m.charge(entries.len())?;
    Ok(entries)
}

pub fn method(m: &mut Machine, dict: &Rc<Dict>, call: &Call) -> Answer {
    let this = Value::Dict(dict.clone());
    let found = match call.name {
        "len" => return Ok(Some(size(dict.entries.borrow().len()))),
        "is_empty" => return Ok(Some(Value::Bool(dict.entries.borrow().is_empty()))),
        "contains" | "contains_key" => return Ok(Some(Value::Bool(get(m, dict, call.arg(0)?)?.is_some()))),
        "insert" if dict.is_set => {
            return Ok(Some(Value::Bool(insert(m, dict, call.owned(0)?, Value::Unit)?.is_none())));
        }
        "remove" if dict.is_set => return Ok(Some(Value::Bool(remove(m, dict, call.arg(0)?)?.is_some()))),
        "entry" => return Ok(Some(Value::native(Entry { dict: dict.clone(), key: call.owned(0)? }))),
        "insert" => insert(m, dict, call.owned(0)?, call.owned(1)?)?,
        "remove" => remove(m, dict, call.arg(0)?)?,
        "get" => get(m, dict, call.arg(0)?)?,
        "get_mut" => get(m, dict, call.arg(0)?)?.and(Some(item_ref(this, call.plain(m, 0)?))),
        "get_many_mut" | "get_disjoint_mut" => {
            let Value::List(keys) = call.plain(m, 0)? else { return Ok(None) };
            let mut found = Vec::new();
            for key in keys.to_vec() {
                let key = m.deref(&key)?;
                let item = get(m, dict, &key)?.and(Some(item_ref(this.clone(), key)));
                found.push(m.option(item));
            }
            return Ok(Some(Value::array(found)));
        }
        "clear" | "retain" | "extend" | "reserve" | "shrink_to_fit" => {
            return change(m, dict, call).map(|()| Some(Value::Unit));
        }
        _ => return view(m, dict, call),
    };
    Ok(Some(m.option(found)))
}

fn change(m: &mut Machine, dict: &Rc<Dict>, call: &Call) -> Outcome<()> {
    match call.name {
        "clear" => drop(dict.entries.take()),
        "retain" => {
            for (key, _) in entries(m, dict)? {
                let value = (!dict.is_set).then(|| item_ref(Value::Dict(dict.clone()), key.clone()));
                let keeps = call.apply(m, 0, [key.clone()].into_iter().chain(value).collect::<Vec<_>>())?;
                if !m.truth(&keeps)? {
                    remove(m, dict, &key)?;
                }
            }
        }
        "extend" => {
            for item in m.collect(call.arg(0)?)? {
                let (key, value) = if dict.is_set { (item, Value::Unit) } else { unpair(m, &item)? };
                insert(m, dict, key, value)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn view(m: &mut Machine, dict: &Rc<Dict>, call: &Call) -> Answer {
    let borrowed = |key| item_ref(Value::Dict(dict.clone()), key);
    let item: &dyn Fn((Value, Value)) -> Value =
        match call.name.trim_start_matches("into_").trim_start_matches("par_") {
            "iter" | "drain" if dict.is_set => &|(key, _)| key,
            "iter" | "drain" => &|(key, value)| pair(key, value),
            "iter_mut" => &|(key, _)| pair(key.clone(), borrowed(key)),
            "keys" => &|(key, _)| key,
            "values" => &|(_, value)| value,
            "values_mut" => &|(key, _)| borrowed(key),
            _ => return Ok(None),
        };
    let items = entries(m, dict)?.into_iter().map(item).collect();
    if call.name == "drain" {
        dict.entries.take();
    }
    Ok(Some(iterator::over(items)))
}

struct Entry {
    dict: Rc<Dict>,
    key: Value,
}

impl Entry {
    fn answer(&self, m: &mut Machine, this: &Value, call: &Call) -> Answer {
        let is_present = get(m, &self.dict, &self.key)?.is_some();
        let place = item_ref(Value::Dict(self.dict.clone()), self.key.clone());
        let value = match call.name {
            "and_modify" if is_present => return apply(m, call.arg(0)?, [place]).map(|_| Some(this.clone())),
            "and_modify" => return Ok(Some(this.clone())),
            "or_insert" | "or_insert_with" | "or_default" if is_present => return Ok(Some(place)),
            "or_insert" => call.owned(0)?,
            "or_insert_with" => call.apply(m, 0, [])?,
            // Where the type is not known, this is nearly always a bucket of a spatial hash.
            "or_default" if *call.expected() == Type::Unknown => Value::list(Vec::new()),
            "or_default" => m.default_of(call.expected())?,
            _ => return Ok(None),
        };
        insert(m, &self.dict, self.key.clone(), value)?;
        Ok(Some(place))
    }
}

impl Native for Entry {
    fn type_name(&self) -> &str {
        "Entry"
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.answer(m, this, &Call { name: name.as_str(), args }).transpose()
    }
}
