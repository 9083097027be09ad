//! Finds the models that a problem loads from the Hugging Face hub.

use std::collections::BTreeMap;

use itertools::Itertools;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, Stmt};

/// What `from_pretrained` is given, as a literal or as the name of a top-level one.
pub(super) fn names(body: &[Stmt]) -> Vec<String> {
    let literal = |statement: &Stmt| {
        let assignment = statement.as_assign_stmt()?;
        let name = assignment.targets.first()?.as_name_expr()?.id.to_string();
        Some((name, assignment.value.as_string_literal_expr()?.value.to_str().to_owned()))
    };
    let mut finder = Finder { literals: body.iter().filter_map(literal).collect(), found: vec![] };
    finder.visit_body(body);
    finder.found.into_iter().sorted().dedup().collect()
}

struct Finder {
    literals: BTreeMap<String, String>,
    found: Vec<String>,
}

impl Finder {
    fn model(&self, node: &Expr) -> Option<String> {
        let call = node.as_call_expr()?;
        call.func.as_attribute_expr().filter(|it| it.attr.as_str() == "from_pretrained")?;
        match call.arguments.args.first()? {
            Expr::StringLiteral(it) => Some(it.value.to_str().to_owned()),
            Expr::Name(it) => self.literals.get(it.id.as_str()).cloned(),
            // `self.model_name` is usually the constant of that name.
            Expr::Attribute(it) => self.literals.get(it.attr.as_str()).cloned(),
            _ => None,
        }
    }
}

impl Visitor<'_> for Finder {
    fn visit_expr(&mut self, node: &Expr) {
        self.found.extend(self.model(node));
        walk_expr(self, node);
    }
}
