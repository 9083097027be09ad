//! What a Python file defines and imports.

use std::path::Path;

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Decorator, Expr, ModModule, Stmt, StmtFunctionDef};
use ruff_python_parser::Parsed;
use ruff_text_size::Ranged;

use crate::error::listed;
use crate::nesting::{MOST_DEPTH, is_too_deep};
use crate::text::line_at;
use crate::{Error, Result};

pub struct Module {
    /// Those at the top level.
    pub functions: Vec<Function>,
    /// Dotted names that may be modules, with a leading dot for each level of a relative import.
    pub imports: Vec<String>,
}

pub struct Function {
    pub name: String,
    pub line: usize,
    /// The positional ones.
    pub parameters: Vec<Parameter>,
    /// Whether `*args` or a decorator may let it take more than `parameters`.
    pub open_ended: bool,
    /// The source of each value in its last `return`.
    pub returned: Vec<String>,
    pub body: String,
}

pub struct Parameter {
    pub name: String,
    pub annotation: Option<String>,
    pub default: Option<String>,
}

pub fn parse(text: &str, path: &Path) -> Result<Parsed<ModModule>> {
    if is_too_deep(text) {
        let cause = format!("a statement chains or nests more than {MOST_DEPTH} operations");
        return Err(Error::new(cause, "split it").at(path, None));
    }
    ruff_python_parser::parse_module(text).map_err(|error| {
        Error::new(format!("invalid Python: {}", error.error), "fix the syntax")
            .at(path, line_at(text, error.location.start().into()))
    })
}

impl Module {
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let parsed = parse(text, path)?;
        let mut imports = Imports(Vec::new());
        imports.visit_body(parsed.suite());
        let definitions = parsed.suite().iter().filter_map(Stmt::as_function_def_stmt);
        let functions = definitions.map(|it| Function::read(it, text)).collect();
        Ok(Self { functions, imports: imports.0 })
    }

    /// The last definition, which is the one that Python keeps.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().rfind(|function| function.name == name)
    }

    pub fn require(&self, name: &str, path: &Path) -> Result<&Function> {
        self.function(name).ok_or_else(|| {
            let names = || self.functions.iter().map(|function| &function.name);
            let remedy = format!("define it; the file has {}", listed(names()));
            Error::new(format!("no function `{name}`"), remedy).suggest(name, names()).at(path, 1)
        })
    }
}

impl Function {
    fn read(definition: &StmtFunctionDef, text: &str) -> Self {
        let source = |expr: &Expr| text[expr.range()].to_owned();
        let declared = &definition.parameters;
        let parameters = declared.posonlyargs.iter().chain(&declared.args).map(|it| Parameter {
            name: it.parameter.name.to_string(),
            annotation: it.parameter.annotation.as_deref().map(source),
            default: it.default.as_deref().map(source),
        });
        let mut last_return = LastReturn(None);
        last_return.visit_body(&definition.body);
        let body_start = definition.body.first().map_or(definition.end(), Ranged::start);
        let may_wrap = |it: &Decorator| !source(&it.expression).contains("jit");
        Self {
            name: definition.name.to_string(),
            line: line_at(text, definition.name.start().into()),
            parameters: parameters.collect(),
            open_ended: declared.vararg.is_some() || definition.decorator_list.iter().any(may_wrap),
            returned: match last_return.0 {
                None => Vec::new(),
                Some(Expr::Tuple(tuple)) => tuple.elts.iter().map(source).collect(),
                Some(single) => vec![source(single)],
            },
            body: text[body_start.into()..definition.end().into()].to_owned(),
        }
    }

    pub fn parameter_names(&self) -> Vec<String> {
        self.parameters.iter().map(|it| it.name.clone()).collect()
    }
}

struct Imports(Vec<String>);

impl StatementVisitor<'_> for Imports {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Import(import) => {
                self.0.extend(import.names.iter().map(|it| it.name.to_string()))
            }
            Stmt::ImportFrom(import) => {
                let module = import.module.as_ref().map_or("", |it| it.as_str());
                let base = ".".repeat(import.level as usize) + module;
                let dot = if module.is_empty() { "" } else { "." };
                self.0.extend(import.names.iter().map(|it| format!("{base}{dot}{}", it.name)));
                self.0.push(base);
            }
            _ => walk_stmt(self, statement),
        }
    }
}

struct LastReturn<'a>(Option<&'a Expr>);

impl<'a> StatementVisitor<'a> for LastReturn<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Return(it) => {
                self.0 = it.value.as_deref().filter(|it| !it.is_none_literal_expr()).or(self.0);
            }
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => {}
            _ => walk_stmt(self, statement),
        }
    }
}
