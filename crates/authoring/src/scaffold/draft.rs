//! A task about to be written, and its `task.toml`.

use fairlap_task::text::is_identifier;
use fairlap_task::{Code, DType, Library, is_python_keyword};
use indexmap::IndexMap;
use itertools::Itertools;
use toml::Value;

const LEGEND: &str = "\
# Arguments in the function's order. role is \"in\" (the default), \"out\", \"inout\" or \"return\".
# Without a range, any finite value of a moderate scale may come.";

const AS_SHIPPED: &str = "\
# A rewrite is timed against your function as it ships. Without this line, the baseline is the
# fastest that fairlap can make of it, by translating it and with -Ofast.
baseline = \"reference\"

";

/// A task in memory: texts by file name, beside the manifest.
#[derive(Default)]
pub(super) struct Plan {
    pub draft: Draft,
    pub files: IndexMap<String, Code>,
    pub notes: Vec<String>,
}

/// How wide a domain to guess.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Care {
    /// With empty inputs, zeros, any text and unequal sizes, where the code seems to take them.
    Bold,
    /// For a function that failed on those.
    Cautious,
}

#[derive(Default)]
pub(super) struct Draft {
    /// Whether the function is the user's own, and no example.
    pub is_users: bool,
    pub title: String,
    pub symbol: String,
    pub args: Vec<DraftArg>,
    pub sizes: IndexMap<String, [i64; 2]>,
    pub min_sizes: IndexMap<String, i64>,
    pub constraints: Vec<String>,
    pub wrapper: Option<String>,
    pub library: Option<Library>,
    pub cflags: Vec<String>,
    /// For a declared length, another up to which the code seems to index that array.
    pub ties: IndexMap<String, String>,
    /// The Python that makes texts: its definitions, and the hook's statements.
    pub texts: Option<(String, Vec<String>)>,
    /// Arrays that must hold ascending offsets: their name, type, and length with last value.
    pub offsets: Vec<(String, DType, String)>,
}

#[derive(Clone)]
pub(super) struct DraftArg {
    pub name: String,
    pub dtype: DType,
    /// Empty for a scalar.
    pub shape: Vec<String>,
    pub role: &'static str,
    pub range: Option<[String; 2]>,
    /// What the user should check.
    pub guesses: Vec<String>,
}

impl DraftArg {
    pub(super) fn scalar(name: &str, dtype: DType) -> Self {
        let name = name.into();
        Self { name, dtype, shape: Vec::new(), role: "in", range: None, guesses: Vec::new() }
    }

    pub(super) fn guess_range(&mut self, low: impl ToString, high: impl ToString, reason: &str) {
        let (low, high) = (low.to_string(), high.to_string());
        self.guesses.push(format!("values {low} to {high}, {reason}"));
        self.range = Some([low, high]);
    }

    fn line(&self) -> String {
        let mut fields =
            vec![format!("name = \"{}\"", self.name), format!("type = \"{}\"", self.dtype)];
        fields.extend((!self.shape.is_empty()).then(|| format!("shape = {}", list(&self.shape))));
        fields.extend((self.role != "in").then(|| format!("role = \"{}\"", self.role)));
        fields.extend(self.range.as_ref().map(|ends| format!("range = {}", list(ends))));
        let comments: String =
            self.guesses.iter().map(|it| format!("  # Guess: {it}.\n")).collect();
        format!("{comments}  {{ {} }},\n", fields.join(", "))
    }
}

/// Numbers stand bare, and expressions in quotes.
fn list(items: &[String]) -> String {
    let is_number = |text: &str| text.parse::<f64>().is_ok() && !text.contains(char::is_alphabetic);
    let quoted = |it: &String| if is_number(it) { it.clone() } else { format!("\"{it}\"") };
    format!("[{}]", items.iter().map(quoted).join(", "))
}

impl Draft {
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.args
            .iter()
            .flat_map(|arg| arg.guesses.iter().map(|it| format!("`{}`: {it}", arg.name)))
    }

    pub(super) fn manifest(&self) -> String {
        let [title, symbol] = [&self.title, &self.symbol].map(|it| Value::from(it.as_str()));
        let args: String = self.args.iter().map(DraftArg::line).collect();
        let baseline = if self.is_users { AS_SHIPPED } else { "" };
        let mut text = format!("title = {title}\nsymbol = {symbol}\n");
        if !self.cflags.is_empty() {
            text += &format!("cflags = {}\n", list(&self.cflags));
        }
        if let Some(wrapper) = &self.wrapper {
            text += &format!(
                "\n# It takes `args`, and calls your function.\nwrapper = \"{wrapper}\"\n"
            );
        }
        text += &format!("\n{baseline}{LEGEND}\nargs = [\n{args}]\n");
        if !self.constraints.is_empty() {
            text += "\n# Guess: only these sizes are tried.\n";
            text += &format!("constraints = {}\n", list(&self.constraints));
        }
        if !self.sizes.is_empty() {
            text += "\n# Timed within each range, and checked at smaller sizes too.\n[sizes]\n";
            text.extend(self.sizes.iter().map(|(name, [low, high])| match low == high {
                true => format!("{name} = {low}\n"),
                false => format!("{name} = [{low}, {high}]\n"),
            }));
        }
        if !self.min_sizes.is_empty() {
            text += "\n# Guess: the smallest sizes that the function takes, where that is not 1.\n[min_sizes]\n";
            text.extend(self.min_sizes.iter().map(|(name, least)| format!("{name} = {least}\n")));
        }
        if let Some(library) = &self.library {
            text += "\n# Built with the reference and with each rewrite, which take the place of `file`.\n";
            text += &format!("[library]\n{}", library.to_toml());
        }
        text
    }

    /// The `inputs` hook, if any array needs more structure than a range gives.
    pub(super) fn inputs_hook(&self) -> Option<String> {
        let sizes: String = self.sizes.keys().map(|name| format!(", {name}")).collect();
        let offsets = "    def offsets(length, last):
        values = rng.integers(0, last + 1, length)
        values.sort()
        values[0], values[-1] = 0, last
        return values\n";
        let (definitions, mut lines) = self.texts.clone().unwrap_or_default();
        lines.extend(self.offsets.iter().map(|(name, dtype, with)| {
            format!("made[\"{name}\"] = offsets({with}).astype(\"{}\")", dtype.numpy_name())
        }));
        let helper = if self.offsets.is_empty() { String::new() } else { format!("{offsets}\n") };
        let gap = if definitions.is_empty() { "" } else { "\n\n" };
        (!lines.is_empty()).then(|| {
            let lines = lines.join("\n    ");
            format!("{definitions}{gap}def inputs(rng{sizes}):\n{helper}    made = {{}}\n    {lines}\n    return made\n")
        })
    }
}

/// `base`, with underscores added until a task can use it beside `taken`.
pub(super) fn fresh_name(base: &str, taken: impl Iterator<Item: AsRef<str>> + Clone) -> String {
    let mut name = if is_identifier(base) { base.to_owned() } else { "arg".into() };
    while is_python_keyword(&name) || taken.clone().any(|it| it.as_ref() == name) {
        name.push('_');
    }
    name
}
