//! `argparse`, for a program that is started with no arguments.

use super::support::{Answer, apply, input, keyword, namespace};
use crate::ir::Sym;
use crate::sim::value::{Args, Native, Value};
use crate::sim::{Machine, Outcome, Stop};
use std::cell::RefCell;

#[derive(Default)]
struct Parser {
    defaults: RefCell<Vec<(Sym, Value)>>,
}

pub fn call(name: &str, args: &Args) -> Answer {
    Ok((name == "ArgumentParser" && args.named("parents").is_none())
        .then(|| Value::native(Parser::default())))
}

impl Parser {
    fn add_argument(&self, m: &mut Machine, args: &Args) -> Outcome<()> {
        let flags = args.positional.iter().map(|flag| m.display(flag)).collect::<Outcome<Vec<_>>>()?;
        let Some(flag) = flags.iter().find(|flag| flag.starts_with("--")).or(flags.first()) else {
            return Ok(());
        };
        let name = match keyword(args, "dest") {
            Some(dest) => m.display(dest)?,
            None => flag.trim_start_matches('-').replace('-', "_"),
        };
        let is_required =
            !flag.starts_with('-') || matches!(keyword(args, "required"), Some(Value::Bool(true)));
        let value = match (args.named("default"), keyword(args, "type"), keyword(args, "action")) {
            (Some(text @ Value::Str(_)), Some(convert), _) => apply(m, convert, text)?,
            (Some(default), ..) => default.clone(),
            (.., Some(Value::Str(action))) if matches!(&**action, "store_true" | "store_false") => {
                Value::Bool(&**action == "store_false")
            }
            _ if is_required => input(&format!("the argument {flag}")),
            _ => Value::Unit,
        };
        // Of two options that share a destination, the first gives the default.
        self.defaults.borrow_mut().insert(0, (name.as_str().into(), value));
        Ok(())
    }

    fn call_method(&self, m: &mut Machine, this: &Value, name: &str, args: &Args) -> Answer {
        Ok(Some(match name {
            "add_argument" => self.add_argument(m, args).map(|()| Value::Unit)?,
            "add_argument_group" | "add_mutually_exclusive_group" | "add_subparsers" | "add_parser" => {
                this.clone()
            }
            "set_defaults" => {
                self.defaults.borrow_mut().extend(args.named.iter().cloned());
                Value::Unit
            }
            "parse_args" | "parse_known_args" => {
                if matches!(args.get(0, "args"), Some(Value::List(words)) if !words.is_empty()) {
                    return Ok(None);
                }
                let defaults = self.defaults.borrow().clone();
                let parsed = namespace(m, "Namespace", defaults)?;
                if name == "parse_args" {
                    parsed
                } else {
                    Value::tuple(vec![parsed, Value::list(Vec::new())])
                }
            }
            "print_help" | "print_usage" => Value::Unit,
            "error" | "exit" => return Err(Box::new(Stop::Exit)),
            _ => return Ok(None),
        }))
    }
}

impl Native for Parser {
    fn type_name(&self) -> &str {
        "argparse.ArgumentParser"
    }

    fn method(&self, m: &mut Machine, this: &Value, name: Sym, args: &Args) -> Option<Outcome> {
        self.call_method(m, this, &name, args).transpose()
    }
}
