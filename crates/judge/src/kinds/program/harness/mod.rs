//! Rewrites a private copy of a harness. Each rewrite is a guess, until `prepare` has proved it.

mod edits;
mod knobs;
mod on_gpu;
mod oracle;
mod outline;

use edits::Edits;
use fairlap_task::{CUDA, Code, GO, Harness, JAVA, Language, PYTHON};
use knobs::Seed;
use outline::Outline;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::syntax::{Call, Source, children, descendants, holds};

const FOR_C: &str = include_str!("../runtime/harness.h");
const FOR_GPU_GATE: &str = include_str!("../runtime/harness.cu");
const FOR_GO: &str = include_str!("../runtime/harness.go");
const FOR_JAVA: &str = include_str!("../runtime/Fairlap.java");
const FOR_PYTHON: &str = include_str!("../../../../../../python/fairlap_worker/harness/gate.py");
const GO_GATE: &str = include_str!("../runtime/gate.go");
const JAVA_MAIN: &str = "public static void main(String[] words) throws Throwable \
    { do fairlapMain(words); while (Fairlap.goesOn()); } ";

/// What a copy takes from the judge. The default is the harness as it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Rewrite {
    /// It waits for the judge before it loads the solution, and sends the judge the answer.
    pub(super) gate: bool,
    pub(super) repeats: bool,
    pub(super) seed: bool,
    /// An index into [`Possible::sizes`].
    pub(super) size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Oracle {
    Kept,
    /// Only behind a gate.
    Removed,
}

/// The rewrites that are worth a try.
#[derive(Default)]
pub(super) struct Possible {
    pub(super) gate: bool,
    pub(super) repeats: bool,
    pub(super) seed: bool,
    /// Names and values.
    pub(super) sizes: Vec<(String, i64)>,
}

pub(super) fn possible(task: &Harness) -> Possible {
    let survey = |outline: &Outline| Possible {
        gate: match *task.language == CUDA {
            true => outline.gpu_parts().is_some(),
            false => outline.parts().is_some(),
        },
        repeats: !outline.repeats().is_empty(),
        seed: !outline.seeds().is_empty(),
        sizes: outline.sizes().iter().map(|it| (it.name.to_owned(), it.value)).collect(),
    };
    with_outline(task, survey).unwrap_or_default()
}

pub(super) fn copy(task: &Harness, rewrite: Rewrite, oracle: Oracle) -> Code {
    let rewritten = || with_outline(task, |it| it.edits(rewrite, oracle).apply(&task.main));
    (rewrite != Rewrite::default()).then(rewritten).flatten().unwrap_or_else(|| task.main.clone())
}

fn with_outline<T>(task: &Harness, read: impl FnOnce(&Outline) -> T) -> Option<T> {
    let source = &Source::parse(&task.main, task.language);
    let baseline = &Source::parse(&task.baseline, task.language);
    let (functions, entries) = (source.functions(), baseline.functions());
    let main = *functions.iter().find(|it| it.name == "main")?;
    let is_own = |call: &Call| {
        source.of(call.node).starts_with(call.name)
            && functions.iter().any(|it| it.name == call.name)
    };
    let calls = source.calls(source.root()).into_iter().filter(|it| !is_own(it));
    let calls = calls.filter_map(|call| {
        let entry = *entries.iter().find(|it| it.name == call.name)?;
        Some((call, entry))
    });
    let calls = calls.collect();
    Some(read(&Outline { source, baseline, functions, main, calls }))
}

impl Outline<'_> {
    fn language(&self) -> &Language {
        self.source.language
    }

    fn edits(&self, rewrite: Rewrite, oracle: Oracle) -> Edits {
        let prefix = if *self.language() == JAVA { "Fairlap." } else { "fairlap_" };
        let (mut edits, hook) = (Edits::default(), |name: &str| format!("{prefix}{name}"));
        self.add_runtime(rewrite.gate, &mut edits);
        for seed in self.seeds().into_iter().filter(|_| rewrite.seed) {
            match seed {
                Seed::Value(node, None) => edits.wrap(node, &hook("seed")),
                Seed::Value(node, Some(of_type)) => {
                    edits.wrap(node, &hook(&format!("seed[{of_type}]")))
                }
                // It starts over, since `main` may have run before.
                Seed::Global(name, value) => {
                    let (opening, seed) = (self.main.body.start_byte() + 1, hook("seed"));
                    edits.insert(opening, &format!(" {name} = {value}; {name} = {seed}({name});"));
                }
            }
        }
        let repeats = self.repeats().into_iter().filter(|_| rewrite.repeats);
        repeats.for_each(|it| edits.wrap(it, &hook("repeats")));
        let size = rewrite.size.and_then(|at| self.sizes().into_iter().nth(at));
        size.into_iter().flat_map(|it| it.uses).for_each(|it| edits.wrap(it, &hook("size")));
        self.loosen_constants(&mut edits);
        if *self.language() == CUDA {
            if let Some(gpu) = self.gpu_parts().filter(|_| rewrite.gate) {
                self.add_gpu_gate(&gpu, &mut edits);
                if oracle == Oracle::Removed {
                    self.cut(&gpu.parts, &mut edits);
                }
            }
        } else if let Some(parts) = self.parts().filter(|_| rewrite.gate) {
            edits.insert(parts.statement.start_byte(), &format!("{}(); ", hook("open")));
            edits.wrap(parts.call, &hook("close"));
            self.repeat_main(&mut edits);
            if oracle == Oracle::Removed {
                self.cut(&parts, &mut edits);
                self.rehearse(parts.call, &mut edits);
            }
        }
        edits
    }

    /// Has `main` run again for each further draw. In C, C++ and Go, our own code calls it anyway.
    fn repeat_main(&self, edits: &mut Edits) {
        let main = self.main.node;
        if *self.language() == PYTHON {
            edits.insert(main.start_byte(), "@fairlap_repeating\n");
        } else if let Some(name) =
            main.child_by_field_name("name").filter(|_| *self.language() == JAVA)
        {
            edits.insert(main.start_byte(), JAVA_MAIN);
            edits.replace(name.byte_range(), "fairlapMain");
        }
    }

    /// In Java, makes the call again at the end of `main`, for as long as the runtime says. A
    /// solution that has changed its input may well fail there.
    fn rehearse(&self, call: Node, edits: &mut Edits) {
        if *self.language() == JAVA {
            let call = edits.text_of(call, self.source.text);
            let again = format!(
                "try {{ while (Fairlap.rehearses()) {call}; }} catch (Throwable ignored) {{}}"
            );
            edits.insert(self.main.body.end_byte() - 1, &again);
        }
    }

    /// What now depends on the judge's numbers is no longer known to the compiler.
    fn loosen_constants(&self, edits: &mut Edits) {
        for node in descendants(self.source.root()) {
            let is_local = || self.functions.iter().any(|it| holds(it.body, node));
            let is_constexpr =
                node.kind() == "type_qualifier" && self.source.of(node) == "constexpr";
            if is_constexpr && is_local() {
                edits.replace(node.byte_range(), "const");
            }
        }
    }

    fn add_runtime(&self, has_gate: bool, edits: &mut Edits) {
        let (source, end) = (self.source, self.source.text.len());
        let is_preamble = |it: &Node| {
            it.kind().starts_with("preproc")
                || ["package_clause", "future_import_statement"].contains(&it.kind())
                || it.named_child(0).is_some_and(|it| it.kind() == "string")
        };
        let top = children(source.root());
        let start = top.iter().find(|it| !is_preamble(it)).map_or(0, Node::start_byte);
        match self.language() {
            it if *it == JAVA => edits.insert(end, &format!("\n{FOR_JAVA}")),
            it if *it == PYTHON => edits.insert(start, &format!("{FOR_PYTHON}\n\n")),
            it if *it == GO => {
                let (imports, functions) = FOR_GO.split_once("\n)\n").unwrap_or_default();
                edits
                    .insert(start, &format!("{}\n)\n", imports.trim_start_matches("package main")));
                edits.insert(end, &format!("\n{functions}"));
                if let (Some(clause), [(_, entry)], true) = (top.first(), &self.calls[..], has_gate)
                {
                    let signature = entry.parameters.start_byte()..entry.body.start_byte();
                    let gate =
                        GO_GATE.trim_start_matches("package main").replace("ENTRY", entry.name);
                    edits.replace(clause.byte_range(), "package harness");
                    edits.insert(end, &gate.replace("(SIGNATURE)", &self.baseline.text[signature]));
                }
            }
            it if *it == CUDA && has_gate => edits.insert(start, &[FOR_C, FOR_GPU_GATE].concat()),
            _ => edits.insert(start, FOR_C),
        }
    }
}

/// What a gated harness calls.
pub(super) fn entry_name(task: &Harness) -> Option<String> {
    with_outline(task, |it| Some(it.calls.first()?.1.name.to_owned()))?
}

#[cfg(test)]
mod tests;
