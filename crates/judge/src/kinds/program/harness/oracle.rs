//! Cuts a harness down to what makes the inputs and calls the solution.

use std::collections::HashSet;

use fairlap_task::{CUDA, JAVA, PYTHON};
use tree_sitter::Node;

use super::edits::Edits;
use super::outline::Outline;
use crate::syntax::{
    Call, Function, ancestors, children, descendants, fields, holds, is_in_function, items,
    mentions, statements,
};

const BLOCKS: [&str; 3] = ["compound_statement", "block", "statement_list"];
const DECLARATIONS: [&str; 4] =
    ["declaration", "local_variable_declaration", "field_declaration", "var_declaration"];
/// What may be done with an input after the call, without checking it.
const RELEASES: [&str; 5] = ["free(", "std::free(", "delete", "cudaFree(", "CUDA_CHECK(cudaFree("];
/// Calls that give a view of a value, not a new one.
const VIEWS: [&str; 4] = ["data", "get", "begin", "memoryview"];
/// What a harness calls the answer that it works out itself.
const ORACLE: &str = "expect";

type Names<'a> = HashSet<&'a str>;

/// `main`, around the timed call of the solution.
pub(super) struct Parts<'a> {
    pub(super) before: Vec<Node<'a>>,
    pub(super) statement: Node<'a>,
    pub(super) call: Node<'a>,
    pub(super) after: Vec<Node<'a>>,
}

impl<'a> Outline<'a> {
    /// `None` unless the solution is called once, and what it returns is all that is checked.
    pub(super) fn parts(&self) -> Option<Parts<'a>> {
        let [(Call { node: call, .. }, _)] = self.calls[..] else { return None };
        let parts = self.around(call)?;
        let statement = parts.statement;
        let state = self.state(&parts);
        let is_state = |it: &Node| state.contains(self.source.of(*it)) && !holds(call, *it);
        let is_oracle = |names: Vec<&str>| names.iter().all(|it| it.starts_with(ORACLE));
        let is_harmless =
            |it: Node<'a>| self.releases(it) || self.targets(it).is_some_and(is_oracle);
        let checks = parts.after.iter().filter(|it| !is_harmless(**it)).chain([&statement]);
        let checks_more = checks.flat_map(|it| mentions(*it)).any(|it| is_state(&it));
        (!checks_more).then_some(parts)
    }

    /// `None` unless the call is in a simple statement of `main` itself.
    pub(super) fn around(&self, call: Node<'a>) -> Option<Parts<'a>> {
        let mut before = statements(self.main.body);
        let mut after = before.split_off(before.iter().position(|it| holds(*it, call))?);
        let statement = after.remove(0);
        self.targets(statement)?;
        Some(Parts { before, statement, call, after })
    }

    /// The names through which the solution could reach what the harness looks at.
    fn state(&self, parts: &Parts<'a>) -> Names<'a> {
        let (needed, locals) = (self.needed(parts), self.declared(&parts.before));
        let mut state: Names = self.globals().union(&(&needed & &locals)).copied().collect();
        self.constants().iter().for_each(|it| _ = state.remove(it.0.name));
        for &statement in &parts.before {
            if self.is_view(statement) && self.source.names(statement).any(|it| state.contains(it))
            {
                state.extend(self.targets(statement).unwrap_or_default());
            }
        }
        // A later loop may have a counter of the same name.
        let own: Names = self.source.names(parts.call).collect();
        let is_shared = |name: &str| {
            let is_new = |it: &Node<'a>| {
                (DECLARATIONS.contains(&it.kind()) || it.kind() == "short_var_declaration")
                    && self.targets(*it).is_some_and(|names| names.contains(&name))
            };
            own.contains(name) || !parts.after.iter().any(|it| descendants(*it).iter().any(is_new))
        };
        state.retain(|it| is_shared(it));
        state
    }

    /// Whether it gives a name to part of a value, and works nothing out.
    fn is_view(&self, statement: Node) -> bool {
        let has =
            |kinds: &[&str]| descendants(statement).iter().any(|it| kinds.contains(&it.kind()));
        self.source.calls(statement).iter().all(|it| VIEWS.contains(&it.name))
            && (has(&["pointer_declarator"]) || !has(&["binary_expression", "binary_operator"]))
    }

    pub(super) fn releases(&self, statement: Node) -> bool {
        match statement.kind() {
            "expression_statement" => {
                RELEASES.iter().any(|it| self.source.of(statement).starts_with(it))
            }
            "compound_statement" => statements(statement).into_iter().all(|it| self.releases(it)),
            "for_statement" | "for_range_loop" => {
                statement.child_by_field_name("body").is_some_and(|it| self.releases(it))
            }
            _ => false,
        }
    }

    /// Drops each statement that the call does not depend on, and then each function that is left idle.
    pub(super) fn cut(&self, parts: &Parts<'a>, edits: &mut Edits) {
        let needed = self.needed(parts);
        let nothing = if *self.source.language == PYTHON { "pass" } else { ";" };
        for &statement in &parts.before {
            let idle = self.idle(statement, parts, &needed).unwrap_or(vec![statement]);
            idle.into_iter().for_each(|it| edits.replace(it.byte_range(), nothing));
        }
        edits.replace(parts.statement.start_byte()..parts.call.start_byte(), "");
        if parts.call.end_byte() < parts.statement.end_byte() {
            edits.replace(parts.call.end_byte()..parts.statement.end_byte(), ";");
        }
        // Inputs are still freed, or each call's would push the solution's memory onto new pages.
        let later = Vec::from_iter(parts.after.iter().copied().filter(|it| !self.releases(*it)));
        let locals = self.declared(&[&parts.before[..], &[parts.statement], &later].concat());
        let is_gone = |name: &str| locals.contains(name) && !needed.contains(name);
        for &statement in &parts.after {
            if !self.releases(statement) || self.source.names(statement).any(is_gone) {
                edits.replace(statement.byte_range(), "");
            }
        }

        let all = mentions(self.source.root());
        let mut unused: Vec<_> = self.functions.iter().filter(|it| self.stands_alone(it)).collect();
        loop {
            let is_live =
                |it: &&Node| edits.keeps(**it) && !unused.iter().any(|of| holds(of.node, **it));
            let live: Names = all.iter().filter(is_live).map(|it| self.source.of(*it)).collect();
            if unused.extract_if(.., |it| live.contains(it.name)).count() == 0 {
                break;
            }
        }
        for function in unused {
            let is_prefix =
                |it: &Node| ["template_declaration", "decorated_definition"].contains(&it.kind());
            let whole = function.node.parent().filter(is_prefix).unwrap_or(function.node);
            edits.replace(whole.byte_range(), "");
        }
        self.blank_idle_imports(&all, edits);
    }

    /// Go refuses an import that nothing uses.
    fn blank_idle_imports(&self, all: &[Node], edits: &mut Edits) {
        let source = self.source;
        for import in descendants(source.root()).into_iter().filter(|it| it.kind() == "import_spec")
        {
            let Some(path) = import.child_by_field_name("path").map(|it| source.of(it)) else {
                continue;
            };
            let last_part = path.trim_matches('"').rsplit('/').next().unwrap_or_default();
            let name = import.child_by_field_name("name").map_or(last_part, |it| source.of(it));
            let is_use =
                |it: &Node| source.of(*it) == name && edits.keeps(*it) && !holds(import, *it);
            if !all.iter().any(is_use) {
                edits.replace(import.byte_range(), &format!("_ {path}"));
            }
        }
    }

    /// Whether it can only be reached by its name.
    fn stands_alone(&self, function: &Function) -> bool {
        let is_member = if *self.source.language == JAVA {
            !self.source.text[function.node.start_byte()..function.parameters.start_byte()]
                .contains("static")
        } else {
            ancestors(function.node)
                .any(|it| ["field_declaration_list", "block"].contains(&it.kind()))
        };
        !is_member && !["main", "init"].contains(&function.name)
    }

    /// The names that the call depends on.
    fn needed(&self, parts: &Parts<'a>) -> Names<'a> {
        let mut needed: Names = self.source.names(parts.call).collect();
        loop {
            let count = needed.len();
            for &statement in parts.before.iter().rev() {
                let Some(idle) = self.idle(statement, parts, &needed) else { continue };
                let is_kept = |it: &Node| !idle.iter().any(|of| holds(*of, *it));
                let kept = mentions(statement).into_iter().filter(is_kept);
                needed.extend(kept.map(|it| self.source.of(it)));
            }
            if needed.len() == count {
                return needed;
            }
        }
    }

    /// The simple statements in it that change nothing needed. `None` where that is all of them.
    fn idle(
        &self,
        statement: Node<'a>,
        parts: &Parts<'a>,
        needed: &Names,
    ) -> Option<Vec<Node<'a>>> {
        let (locals, globals) = (self.declared(&parts.before), self.globals());
        let matters =
            |name: &&str| needed.contains(name) || !locals.contains(name) || globals.contains(name);
        let simple = self.simple_statements(statement);
        // A CUDA harness works its answer out before the call, often through calls of its own.
        let is_oracle = |it: Node| {
            *self.source.language == CUDA
                && it.kind() == "expression_statement"
                && self.source.names(it).any(|name| name.contains(ORACLE))
        };
        let is_idle = |it: &Node<'a>| {
            is_oracle(*it) || self.targets(*it).is_some_and(|names| !names.iter().any(matters))
        };
        let idle: Vec<_> = simple.iter().copied().filter(is_idle).collect();
        let uses_gpu = || self.source.calls(statement).iter().any(|it| it.name.starts_with("cuda"));
        let stays = statement.kind() == "function_definition" || simple.is_empty() && uses_gpu();
        (idle.len() < simple.len() || stays).then_some(idle)
    }

    fn simple_statements(&self, node: Node<'a>) -> Vec<Node<'a>> {
        if self.targets(node).is_some() {
            return vec![node];
        }
        let mut inner = children(node);
        if !BLOCKS.contains(&node.kind()) {
            // The head of a loop stays whole.
            let body = inner.last().copied().filter(|_| node.kind() != "for_clause");
            inner.retain(|it| self.targets(*it).is_none() || Some(*it) == body);
        }
        inner.into_iter().flat_map(|it| self.simple_statements(it)).collect()
    }

    /// The name that each thing which a simple statement declares or changes starts with.
    fn targets(&self, statement: Node<'a>) -> Option<Vec<&'a str>> {
        let left = |node| fields(node, "left").into_iter().flat_map(items).collect::<Vec<_>>();
        let nodes = match statement.kind() {
            "declaration" | "local_variable_declaration" | "field_declaration" => {
                fields(statement, "declarator")
            }
            "var_declaration" | "const_declaration" => {
                descendants(statement).into_iter().flat_map(|it| fields(it, "name")).collect()
            }
            "short_var_declaration" | "assignment_statement" => left(statement),
            "expression_statement" | "inc_statement" | "dec_statement" => {
                let first = *children(statement).first()?;
                if first.kind() == "assignment" { left(first) } else { vec![first] }
            }
            _ => return None,
        };
        Some(nodes.into_iter().filter_map(|it| self.source.names(it).next()).collect())
    }

    fn declared(&self, statements: &[Node<'a>]) -> Names<'a> {
        let bound = statements.iter().flat_map(|it| self.source.bindings(*it)).map(|it| it.name);
        let all = statements.iter().flat_map(|it| descendants(*it));
        let declarations = all.filter(|it| DECLARATIONS.contains(&it.kind()));
        bound.chain(declarations.filter_map(|it| self.targets(it)).flatten()).collect()
    }

    fn globals(&self) -> Names<'a> {
        let is_of_file = |it: &Node| match it.kind() {
            "field_declaration" => self.source.of(*it).contains("static "),
            "expression_statement" => it.named_child(0).is_some_and(|it| it.kind() == "assignment"),
            kind => {
                DECLARATIONS.contains(&kind)
                    && !descendants(*it).iter().any(|it| it.kind() == "function_declarator")
            }
        };
        let all = descendants(self.source.root()).into_iter();
        let of_file = all.filter(|it| is_of_file(it) && !is_in_function(*it));
        of_file.filter_map(|it| self.targets(it)).flatten().collect()
    }
}
