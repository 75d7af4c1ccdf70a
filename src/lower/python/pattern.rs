//! Assignment targets and `match` patterns.

use super::Lowerer;
use crate::ir::{ExprKind, Pattern, Sym};
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

impl Lowerer {
    pub(super) fn bound_name(&mut self, name: &str, node: &impl Ranged) -> Pattern {
        let name = Sym::from(name);
        self.scopes.bind(name);
        Pattern::Place(self.name(name, node))
    }

    pub(super) fn target(&mut self, target: &Expr) -> Pattern {
        match target {
            Expr::Name(name) => self.bound_name(&name.id, name),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                Pattern::Sequence(elts.iter().map(|part| self.target(part)).collect())
            }
            Expr::Starred(rest) => Pattern::Rest(Box::new(self.target(&rest.value))),
            _ => Pattern::Place(self.expr(target)),
        }
    }

    pub(super) fn capture(&mut self, name: Option<&ast::Identifier>) -> Pattern {
        name.map_or(Pattern::Ignore, |name| self.bound_name(name, name))
    }

    pub(super) fn case(&mut self, pattern: &ast::Pattern) -> Pattern {
        match pattern {
            ast::Pattern::MatchValue(it) => Pattern::Value(self.expr(&it.value)),
            ast::Pattern::MatchSingleton(it) => {
                let kind = match it.value {
                    ast::Singleton::None => ExprKind::Unit,
                    truth => ExprKind::Bool(truth == ast::Singleton::True),
                };
                Pattern::Value(self.push(kind, it))
            }
            ast::Pattern::MatchSequence(it) => Pattern::Sequence(self.cases(&it.patterns)),
            ast::Pattern::MatchOr(it) => Pattern::Any(self.cases(&it.patterns)),
            ast::Pattern::MatchStar(it) => Pattern::Rest(Box::new(self.capture(it.name.as_ref()))),
            ast::Pattern::MatchAs(it) => match &it.pattern {
                Some(inner) => Pattern::All(vec![self.case(inner), self.capture(it.name.as_ref())]),
                None => self.capture(it.name.as_ref()),
            },
            ast::Pattern::MatchClass(it) => self.class_case(it),
            ast::Pattern::MatchMapping(it) => Pattern::Value(self.unknown("a mapping pattern", it)),
        }
    }

    fn cases(&mut self, patterns: &[ast::Pattern]) -> Vec<Pattern> {
        patterns.iter().map(|pattern| self.case(pattern)).collect()
    }

    fn class_case(&mut self, class: &ast::PatternMatchClass) -> Pattern {
        let path = self.expr(&class.cls);
        let positional = self.cases(&class.arguments.patterns).into_iter().enumerate();
        let mut fields: Vec<_> =
            positional.map(|(index, part)| (Sym::from(&index.to_string()), part)).collect();
        for keyword in &class.arguments.keywords {
            fields.push((keyword.attr.as_str().into(), self.case(&keyword.pattern)));
        }
        Pattern::Record { path, fields }
    }
}
