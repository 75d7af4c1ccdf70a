//! `Option`, `Result`, and the methods of `bool` that make them.

use super::iterator;
use super::support::{Answer, Call, cloned, holds, pair, panic, replace};
use crate::ir::Type;
use crate::sim::value::{Object, Place, Value};
use crate::sim::{Machine, Outcome};
use std::rc::Rc;

pub fn of_bool(m: &mut Machine, holds: bool, call: &Call) -> Answer {
    let value = match call.name {
        "then" | "then_some" if !holds => None,
        "then" => Some(call.apply(m, 0, [])?),
        "then_some" => Some(call.owned(0)?),
        _ => return Ok(None),
    };
    Ok(Some(m.option(value)))
}

pub fn method(m: &mut Machine, receiver: &Value, object: &Rc<Object>, call: &Call) -> Answer {
    let this = Value::Object(object.clone());
    let payload = m.payload(&this)?;
    let is_present = payload.is_some();
    Ok(Some(match call.name {
        "is_some" | "is_ok" => Value::Bool(is_present),
        "is_none" | "is_err" => Value::Bool(!is_present),
        "as_ref" | "as_deref" | "context" | "with_context" => this,
        "ok" => m.option(payload),
        "take" => {
            let none = m.option(None);
            replace(m, receiver, none)?
        }
        "replace" => {
            let some = m.option(Some(call.owned(0)?));
            replace(m, receiver, some)?
        }
        "get_or_insert" | "get_or_insert_with" if is_present => payload_ref(this),
        "insert" | "get_or_insert" | "get_or_insert_with" => {
            let value = if call.name.ends_with("_with") { call.apply(m, 0, [])? } else { call.owned(0)? };
            let some = m.option(Some(value));
            replace(m, receiver, some.clone())?;
            payload_ref(some)
        }
        "iter" | "into_iter" => iterator::over(payload.into_iter().collect()),
        "iter_mut" => iterator::over(payload.map(|_| payload_ref(this)).into_iter().collect()),
        _ => {
            return match payload {
                Some(value) => present(m, object, value, call),
                None => absent(m, object, call),
            };
        }
    }))
}

fn payload_ref(option: Value) -> Value {
    Value::Ref(Rc::new(Place::Attr(option, "0".into())))
}

fn present(m: &mut Machine, object: &Rc<Object>, value: Value, call: &Call) -> Answer {
    let this = Value::Object(object.clone());
    let mapped = match call.name {
        "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default" | "flatten"
        | "unwrap_unchecked" => {
            return Ok(Some(value));
        }
        "or" | "or_else" | "map_err" | "inspect_err" => return Ok(Some(this)),
        "and" => return call.owned(0).map(Some),
        "and_then" | "is_some_and" | "is_ok_and" | "is_none_or" => {
            return call.apply(m, 0, [value]).map(Some);
        }
        "map_or" | "map_or_else" => return call.apply(m, 1, [value]).map(Some),
        "ok_or" | "ok_or_else" => return Ok(Some(m.result(Ok(value)))),
        "map" => Some(call.apply(m, 0, [value])?),
        "copied" | "cloned" => Some(cloned(m, &value)?),
        "as_mut" | "as_deref_mut" => Some(payload_ref(this)),
        "filter" => holds(m, call.arg(0)?, &value)?.then_some(value),
        "zip" => m.payload(call.arg(0)?)?.map(|other| pair(value, other)),
        "err" => None,
        _ => return Ok(None),
    };
    Ok(Some(match mapped {
        Some(value) if object.class.name == "Result" => m.result(Ok(value)),
        mapped => m.option(mapped),
    }))
}

fn absent(m: &mut Machine, object: &Rc<Object>, call: &Call) -> Answer {
    let error = object.values();
    Ok(Some(match call.name {
        "unwrap" | "expect" => return Err(panic(format!("`{}` found no value", call.name))),
        "unwrap_or" | "map_or" | "or" => call.owned(0)?,
        "unwrap_or_else" | "map_or_else" | "or_else" => call.apply(m, 0, error)?,
        "unwrap_or_default" => default(m, call)?,
        "is_some_and" | "is_ok_and" => Value::Bool(false),
        "is_none_or" => Value::Bool(true),
        "ok_or" => m.result(Err(call.owned(0)?)),
        "ok_or_else" | "map_err" => {
            let error = call.apply(m, 0, error)?;
            m.result(Err(error))
        }
        "err" => m.option(error.into_iter().next()),
        "map" | "and" | "and_then" | "filter" | "zip" | "copied" | "cloned" | "flatten" | "as_mut"
        | "as_deref_mut" => Value::Object(object.clone()),
        _ => return Ok(None),
    }))
}

fn default(m: &mut Machine, call: &Call) -> Outcome {
    match call.expected() {
        Type::Unknown => Err(call.unsupported()),
        ty => m.default_of(ty),
    }
}
