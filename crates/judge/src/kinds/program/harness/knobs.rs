//! Finds the numbers in a harness that the judge may set: its seeds, sizes and repetitions.

use fairlap_task::{JAVA, PYTHON};
use tree_sitter::Node;

use super::outline::Outline;
use crate::syntax::{self, Binding, Function, Source, holds, is_in_function, mentions};

/// Parts of the names that a generator or its state goes by.
const SEED_NAMES: [&str; 5] = ["state", "seed", "rng", "lcg", "prng"];
const GENERATORS: [&str; 8] =
    ["mt19937", "minstd", "engine", "srand", "random", "newsource", "seed", "default_rng"];
const REPEAT_NAMES: [&str; 6] =
    ["iters", "iterations", "numiters", "repeats", "repetitions", "reps"];
/// Smaller numbers give too few sizes, and larger ones are no sizes.
const SIZES: std::ops::Range<i64> = 64..1 << 40;

pub(super) enum Seed<'a> {
    /// With the type to give it, where the language cannot infer that.
    Value(Node<'a>, Option<&'a str>),
    /// A variable outside any function, with what it starts as.
    Global(&'a str, &'a str),
}

pub(super) struct Size<'a> {
    pub(super) name: &'a str,
    pub(super) value: i64,
    pub(super) uses: Vec<Node<'a>>,
}

fn is_named(name: &str, parts: &[&str]) -> bool {
    let name = name.to_lowercase();
    parts.iter().any(|it| name.contains(it))
}

impl<'a> Outline<'a> {
    pub(super) fn seeds(&self) -> Vec<Seed<'a>> {
        let source = self.source;
        let is_generator =
            |name: &str| GENERATORS.iter().any(|it| name.to_lowercase().starts_with(it));
        let mut seeds = Vec::new();
        for binding in source.bindings(source.root()) {
            let declared_as = binding.node.parent().and_then(|it| it.child_by_field_name("type"));
            let is_seed = is_named(binding.name, &SEED_NAMES)
                || declared_as.is_some_and(|it| is_named(source.of(it), &GENERATORS[..3]));
            let left_side = source.of(binding.node).split('=').next().unwrap_or_default();
            let is_update = source.names(binding.value).any(|it| it == binding.name)
                || left_side.ends_with(['^', '+', '*', '&', '|', '-', '%']);
            if !is_seed || is_update || !self.may_be_seed(binding.value) {
                continue;
            }
            let declared = binding.node.child_by_field_name("type").map(|it| source.of(it));
            let kind = binding.node.kind();
            if is_in_function(binding.node) && kind != "const_spec" || self.is_seeded_once(&binding)
            {
                seeds.push(Seed::Value(binding.value, declared.filter(|_| kind == "var_spec")));
            } else if self.is_bound_once(&binding) {
                seeds.extend(self.uses_of(&binding).into_iter().map(|it| Seed::Value(it, None)));
            } else {
                seeds.push(Seed::Global(binding.name, source.of(binding.value)));
            }
        }
        let calls = source.calls(source.root()).into_iter().filter(|it| is_generator(it.name));
        let given = calls.filter(|it| it.arguments.len() == 1).map(|it| it.arguments[0]);
        let literals = given.filter(|it| source.integer(*it).is_some());
        seeds.extend(literals.map(|it| Seed::Value(it, None)));
        seeds
    }

    /// Whether a variable outside any function can only take the seed where it is defined, and so
    /// only for a process's first draw. Only Java and Python can call a function there.
    fn is_seeded_once(&self, binding: &Binding) -> bool {
        let source = self.source;
        let is_use = |it: &Node| source.of(*it) == binding.name && *it != binding.target;
        let is_used_early =
            mentions(source.root()).iter().any(|it| is_use(it) && !is_in_function(*it));
        *source.language == PYTHON && (is_used_early || !self.is_bound_once(binding))
            || *source.language == JAVA && is_used_early
    }

    /// Plain arithmetic on a seed, or on a literal that is no mere 0 or 1.
    fn may_be_seed(&self, value: Node) -> bool {
        let (source, text) = (self.source, self.source.of(value));
        let is_cast = |call: &syntax::Call| is_named(call.name, &["int", "cast"]);
        let is_telling = |it: Node| {
            let word = source.of(it);
            let is_number = word.starts_with(|first: char| first.is_ascii_digit());
            it.named_child_count() == 0
                && (is_number && !matches!(source.integer(it), Some(0 | 1))
                    || is_named(word, &["seed"]))
        };
        let is_in_oracle = |it: &Function| holds(it.node, value) && is_named(it.name, &["expect"]);
        !text.contains(['[', '{', '"', '.', '='])
            && source.calls(value).iter().all(is_cast)
            && syntax::descendants(value).into_iter().any(is_telling)
            && !self.functions.iter().any(is_in_oracle)
    }

    /// The largest first.
    pub(super) fn sizes(&self) -> Vec<Size<'a>> {
        let (source, repeats) = (self.source, self.repeats());
        let named = self.constants().into_iter().filter(|it| !is_named(it.0.name, &SEED_NAMES));
        let named = named.map(|(it, value)| Size { name: it.name, value, uses: self.uses_of(&it) });
        let calls = source.calls(self.main.body).into_iter();
        let own = calls.filter(|call| self.functions.iter().any(|it| it.name == call.name));
        let literal = |it| Some(Size { name: "n", value: source.integer(it)?, uses: vec![it] });
        let mut sizes: Vec<_> =
            named.chain(own.flat_map(|it| it.arguments).filter_map(literal)).collect();
        sizes.retain(|it| {
            SIZES.contains(&it.value) && !it.uses.iter().any(|it| repeats.contains(it))
        });
        sizes.sort_by_key(|it| -it.value);
        sizes
    }

    /// What the solution is given as its number of repetitions, and other uses of that.
    pub(super) fn repeats(&self) -> Vec<Node<'a>> {
        let mut found = Vec::new();
        for (call, entry) in &self.calls {
            let position = repeat_position(self.baseline, entry);
            let Some(&argument) = position.and_then(|at| call.arguments.get(at)) else { continue };
            let name = self.source.of(argument);
            match self.constants().iter().find(|it| it.0.name == name) {
                Some((binding, _)) => found.extend(self.uses_of(binding)),
                None => found.push(argument),
            }
        }
        found.sort_by_key(Node::start_byte);
        found.dedup();
        found
    }

    /// Names in `main`, or outside any function, that stand for one whole number above 0.
    pub(super) fn constants(&self) -> Vec<(Binding<'a>, i64)> {
        let all = self.source.bindings(self.source.root()).into_iter();
        let seen = all.filter(|it| holds(self.main.body, it.node) || !is_in_function(it.node));
        let valued = seen.filter_map(|it| Some((it, self.source.integer(it.value)?)));
        valued.filter(|(it, value)| *value > 0 && self.is_bound_once(it)).collect()
    }

    fn scope_of(&self, binding: &Binding) -> Node<'a> {
        let around = self.functions.iter().rfind(|it| holds(it.body, binding.node));
        around.map_or(self.source.root(), |it| it.body)
    }

    fn is_bound_once(&self, binding: &Binding) -> bool {
        let all = self.source.bindings(self.scope_of(binding));
        all.iter().filter(|it| it.name == binding.name).count() == 1
    }

    fn uses_of(&self, binding: &Binding) -> Vec<Node<'a>> {
        let is_use = |it: &Node| self.source.of(*it) == binding.name && *it != binding.target;
        let all = mentions(self.scope_of(binding));
        all.into_iter().filter(|it| is_use(it) && is_in_function(*it)).collect()
    }
}

fn repeat_position(baseline: &Source, entry: &Function) -> Option<usize> {
    // In Go, one declaration may name several parameters.
    let split =
        |it| Some(syntax::fields(it, "name")).filter(|names| names.len() > 1).unwrap_or(vec![it]);
    let is_repeats = |name: &str| REPEAT_NAMES.contains(&&*name.to_lowercase().replace('_', ""));
    let mut parameters = syntax::children(entry.parameters).into_iter().flat_map(split);
    parameters.position(|it| baseline.names(it).any(is_repeats))
}
