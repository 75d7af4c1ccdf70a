//! Type annotations, which only hint to a harness what to pass.

use crate::ir::{IntType, Sym, Type, Width};
use ruff_python_ast::{self as ast, Expr};

pub fn type_of(annotation: Option<&Expr>) -> Type {
    match annotation {
        Some(Expr::StringLiteral(text)) => {
            named(text.value.to_str().split('.').map(Sym::from).collect(), Vec::new())
        }
        Some(Expr::BinOp(union)) if union.left.is_none_literal_expr() => type_of(Some(&union.right)),
        Some(Expr::BinOp(union)) => type_of(Some(&union.left)),
        Some(Expr::Subscript(generic)) => applied(generic),
        Some(Expr::List(list)) => Type::Tuple(types_of(&list.elts)),
        Some(other) => named(path_of(other), Vec::new()),
        None => Type::Unknown,
    }
}

/// Whether an annotated name belongs to the class rather than to each instance.
pub fn is_class_variable(annotation: &Expr) -> bool {
    let base = annotation.as_subscript_expr().map_or(annotation, |generic| &generic.value);
    path_of(base).last().is_some_and(|name| matches!(name.as_str(), "ClassVar" | "KW_ONLY"))
}

fn types_of(annotations: &[Expr]) -> Vec<Type> {
    annotations.iter().map(|annotation| type_of(Some(annotation))).collect()
}

fn applied(generic: &ast::ExprSubscript) -> Type {
    let path = path_of(&generic.value);
    let written =
        generic.slice.as_tuple_expr().map_or(std::slice::from_ref(&*generic.slice), |tuple| &tuple.elts);
    let args = types_of(written);
    match (path.last().map_or("", |name| name.as_str()), args.as_slice()) {
        ("Optional" | "Union" | "Final" | "Annotated", [first, ..]) => first.clone(),
        ("tuple" | "Tuple", _) if !written.iter().any(Expr::is_ellipsis_literal_expr) => Type::Tuple(args),
        ("Callable", [Type::Tuple(params), returns]) => {
            Type::Function { params: params.clone(), returns: Box::new(returns.clone()) }
        }
        _ => named(path, args),
    }
}

fn named(path: Vec<Sym>, args: Vec<Type>) -> Type {
    match path.as_slice() {
        [] => Type::Unknown,
        [name] if name == "float" => Type::Float(Width::Weak),
        [name] if name == "int" => Type::Int(IntType::default()),
        [name] if name == "bool" => Type::Bool,
        [name] if name == "str" => Type::Str,
        _ => Type::Named { path, args },
    }
}

/// The parts of a dotted name, or none of anything else.
fn path_of(mut expr: &Expr) -> Vec<Sym> {
    let mut path = Vec::new();
    while let Expr::Attribute(attribute) = expr {
        path.push(attribute.attr.as_str().into());
        expr = &attribute.value;
    }
    let Expr::Name(name) = expr else { return Vec::new() };
    path.push(name.id.as_str().into());
    path.reverse();
    path
}
