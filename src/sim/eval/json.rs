//! `physlint eval`: runs one function on JSON arguments, and gives its result as JSON.

use super::Jump;
use super::call::Callee;
use super::types::{item_type, unwrapped};
use crate::ir::{ExprId, ExprKind, Module, ModuleId, Pattern, Program, Sym, Type};
use crate::sim::tape::Num;
use crate::sim::value::{Args, Callable, DType, Value};
use crate::sim::{Machine, Outcome, RunOptions, STACK_BYTES, Stop};
use serde_json::Value as Json;

const WORK_BUDGET: u64 = 2_000_000_000;
/// What one top-level statement may use while a module is loaded for the sake of a function.
const SET_UP_BUDGET: u64 = 50_000_000;

/// Calls the function `name` of `module`, or reads the global of that name.
pub fn evaluate(program: &Program, module: ModuleId, name: &str, args: &[Json]) -> Result<Json, String> {
    let run = || {
        let options = RunOptions { tracing: false, work_budget: WORK_BUDGET, ..RunOptions::default() };
        Machine::new(program, options).evaluate(module, name, args).map_err(|stop| stop.to_string())
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run);
        thread.map_err(|error| error.to_string())?.join().map_err(|_| "the interpreter failed".to_owned())?
    })
}

/// Whether a top-level statement is the `def` or `class` called `name`.
fn defines(code: &Module, statement: ExprId, name: Sym) -> bool {
    let ExprKind::Assign { target: Pattern::Place(target), value } = code.kind(statement) else {
        return false;
    };
    let mut value = *value;
    while let ExprKind::Call { args, .. } = code.kind(value)
        && let [only] = &args[..]
    {
        value = only.value();
    }
    matches!(code.kind(*target), ExprKind::Global(own) if *own == name)
        && matches!(code.kind(value), ExprKind::Function(_) | ExprKind::Class(_))
}

impl Machine<'_> {
    fn evaluate(&mut self, module: ModuleId, name: &str, args: &[Json]) -> Outcome<Json> {
        let path: Vec<Sym> = name.split([':', '.']).filter(|part| !part.is_empty()).map(Sym::from).collect();
        let missing = || Stop::raised("NameError", format!("`{name}` is not defined"));
        let (first, rest) = path.split_first().ok_or_else(missing)?;
        let mut skipped = None;
        let value = if self.typed {
            Some(self.path_value(module, None, &path)?)
                .filter(|value| value.library_path().is_none())
                .ok_or_else(missing)?
        } else {
            skipped = self.load_for(module, *first)?;
            let start = self.own_global(module, *first).ok_or_else(missing)?;
            rest.iter().try_fold(start, |value, name| self.attr(&value, *name))?
        };
        if !matches!(value, Value::Callable(_) | Value::Class(_)) && args.is_empty() {
            return self.write_json(&value);
        }
        let types = self.parameter_types(&value);
        let typed = args
            .iter()
            .enumerate()
            .map(|(at, json)| self.read_json(json, types.get(at).unwrap_or(&Type::Unknown)));
        let positional: Vec<_> = typed.collect::<Outcome<_>>()?;
        match (self.call(&value, Args::of(positional)), skipped) {
            (Err(stop), Some(cause)) if matches!(*stop, Stop::Raised(class, _) if class == "NameError") => {
                Err(cause)
            }
            (result, _) => self.write_json(&result?),
        }
    }

    /// Runs the top level. For a function, statements that fail are skipped, and the first cause is kept.
    fn load_for(&mut self, module: ModuleId, name: Sym) -> Outcome<Option<Box<Stop>>> {
        let code = self.program.module(module);
        let Some(body) = code.body else { return Ok(None) };
        let statements = match code.kind(code.function(body).body) {
            ExprKind::Block(statements) if statements.iter().any(|id| defines(code, *id, name)) => statements,
            _ => {
                return match self.run_module(module, true) {
                    Err(stop) if !matches!(*stop, Stop::Exit) => Err(stop),
                    _ => Ok(None),
                };
            }
        };
        self.open_module(module, false);
        let cx = self.context(&Callee::plain(module, body), None);
        let mut skipped = None;
        for statement in statements {
            self.options.work_budget = self.tape.work + SET_UP_BUDGET;
            if let Err(Jump::Stop(stop)) = self.eval(&cx, *statement) {
                skipped.get_or_insert(stop);
            }
        }
        self.options.work_budget = self.tape.work + WORK_BUDGET;
        Ok(skipped)
    }

    fn parameter_types(&mut self, function: &Value) -> Vec<Type> {
        let (Value::Callable(callable), true) = (function, self.typed) else { return Vec::new() };
        let Callable::Closure { module, function, .. } = **callable else { return Vec::new() };
        let params = &self.program.module(module).function(function).params;
        params.iter().map(|param| self.resolve_type(module, &param.ty)).collect()
    }

    fn read_json(&mut self, json: &Json, ty: &Type) -> Outcome {
        if let Type::Ref { mutable: true, to } = ty {
            return self.read_json(json, to).map(Value::cell);
        }
        let ty = unwrapped(ty);
        if let Type::Named { path, args } = ty
            && path.last() == Some(&sym!("Option"))
        {
            let payload =
                (!json.is_null()).then(|| self.read_json(json, args.first().unwrap_or(&Type::Unknown)));
            return Ok(self.option(payload.transpose()?));
        }
        if let Some(class) = self.class_of(ty) {
            let part = |at: usize, name: Sym| json.get(name.as_str()).or(json.get(at)).unwrap_or(json);
            let types = self.field_types(&class, None);
            let fields = types
                .iter()
                .enumerate()
                .map(|(at, (name, ty))| Ok((*name, self.read_json(part(at, *name), ty)?)));
            let fields = fields.collect::<Outcome<_>>()?;
            return self.construct(&class, json.as_str().map(Sym::from), fields);
        }
        let value = match json {
            Json::Null => Value::Unit,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => match number.as_i64().or(number.as_u64().map(|bits| bits as i64)) {
                Some(whole) => Value::int(whole),
                None => Value::Float(Num::constant(number.as_f64().unwrap_or(f64::NAN))),
            },
            Json::String(text) => Value::str(text),
            Json::Array(items) => self.read_sequence(items, ty)?,
            Json::Object(entries) => {
                let pairs = entries
                    .iter()
                    .map(|(key, json)| Ok((Value::str(key), self.read_json(json, &Type::Unknown)?)));
                let pairs = pairs.collect::<Outcome<_>>()?;
                self.dict_of(pairs, false)?
            }
        };
        self.settle(value, ty)
    }

    fn read_sequence(&mut self, items: &[Json], ty: &Type) -> Outcome {
        let type_at = |at: usize| if let Type::Tuple(parts) = ty { parts.get(at) } else { item_type(ty) };
        let items = items
            .iter()
            .enumerate()
            .map(|(at, json)| self.read_json(json, type_at(at).unwrap_or(&Type::Unknown)));
        let items = items.collect::<Outcome<Vec<_>>>()?;
        Ok(match ty {
            Type::Tuple(_) => Value::tuple(items),
            Type::Array(..) => Value::array(items),
            Type::Named { .. } if item_type(ty).is_none() => {
                let vector = self.default_of(ty)?;
                for (index, item) in items.iter().enumerate() {
                    let number = Value::Float(self.num(item)?);
                    self.set_index(&vector, &Value::int(index as i64), number)?;
                }
                vector
            }
            _ => Value::list(items),
        })
    }

    fn write_json(&mut self, value: &Value) -> Outcome<Json> {
        self.nested(|m| {
            Ok(match &m.deref(value)? {
                Value::Unit => Json::Null,
                Value::Bool(flag) => Json::Bool(*flag),
                Value::Int(int) => u64::try_from(int.wide()).map_or(int.value.into(), Json::from),
                Value::Float(number) => float_json(number.value),
                Value::Str(text) => Json::String(text.to_string()),
                Value::Dict(dict) if !dict.is_set => {
                    let entries: Vec<_> = dict.entries.borrow().values().cloned().collect();
                    Json::Object(
                        entries
                            .iter()
                            .map(|(key, value)| Ok((m.display(key)?, m.write_json(value)?)))
                            .collect::<Outcome<_>>()?,
                    )
                }
                Value::Object(object) => {
                    let fields = object.fields.borrow().clone();
                    let is_sequence = object.as_tuple().is_some() || super::watch::is_vector(object);
                    match (object.variant, &fields[..]) {
                        (Some(name), [(_, payload)]) if name == "Some" || name == "Ok" => {
                            m.write_json(payload)?
                        }
                        (Some(name), []) => {
                            if name == "None" {
                                Json::Null
                            } else {
                                name.as_str().into()
                            }
                        }
                        _ if is_sequence => m.write_json(&Value::tuple(object.values()))?,
                        _ => Json::Object(
                            fields
                                .iter()
                                .map(|(name, value)| Ok((name.to_string(), m.write_json(value)?)))
                                .collect::<Outcome<_>>()?,
                        ),
                    }
                }
                Value::Native(native) if let Some(tensor) = native.tensor() => {
                    tensor_json(&tensor.shape, tensor.dtype, &tensor.data)
                }
                Value::Unknown(unknown) => return Err(Stop::unsupported(&unknown.name)),
                other => Json::Array(
                    m.collect(other)?.iter().map(|item| m.write_json(item)).collect::<Outcome<_>>()?,
                ),
            })
        })
    }
}

/// JSON has no infinities, so they are spelt out.
fn float_json(value: f64) -> Json {
    match value {
        _ if value.is_finite() => value.into(),
        _ if value.is_nan() => "NaN".into(),
        _ => if value > 0.0 { "Infinity" } else { "-Infinity" }.into(),
    }
}

fn tensor_json(shape: &[usize], dtype: DType, data: &[Num]) -> Json {
    let Some((count, inner)) = shape.split_first() else {
        let value = data.first().map_or(f64::NAN, |number| number.value);
        return match dtype {
            DType::Bool => Json::Bool(value != 0.0),
            DType::Int(_) => Json::from(value as i64),
            DType::Float(_) => float_json(value),
        };
    };
    let size: usize = inner.iter().product();
    (0..*count).map(|row| tensor_json(inner, dtype, data.get(row * size..).unwrap_or_default())).collect()
}
