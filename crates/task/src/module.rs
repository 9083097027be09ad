//! A PyTorch problem: one file with `Model`, `get_inputs()` and `get_init_inputs()`.

use std::ops::Range;

use itertools::Itertools;
use ruff_python_ast::{Expr as Node, Stmt};
use ruff_text_size::Ranged;

use crate::{Bindings, Code, Expr, Number, Pinned, Precision};

/// The default comes first.
pub const MODULE_PRECISIONS: [Precision; 3] = [Precision::Fp32, Precision::Fp16, Precision::Bf16];

/// A longer one is a table, not a size. Its targets and items would multiply.
const LONGEST_ASSIGNMENT: usize = 1000;
const MOST_CONSTANTS: usize = 4096;

#[derive(Clone, Debug)]
pub struct Module {
    pub text: Code,
    /// Its sizes and settings.
    pub constants: Vec<Constant>,
    /// Models on the Hugging Face hub that it loads.
    pub pretrained: Vec<String>,
    /// A candidate that is known to be fast.
    pub expert: Option<Code>,
    pub pinned: Pinned,
}

/// A number that the file's top level assigns without using a name.
#[derive(Clone, Debug)]
pub struct Constant {
    /// Several for `height = width = 64`; `shape[1]` for an item of a tuple or list.
    pub names: Vec<String>,
    pub value: Number,
    span: Range<usize>,
}

impl Constant {
    pub fn name(&self) -> &str {
        &self.names[0]
    }
}

impl Module {
    /// The integer constants, as the file has them.
    pub fn full_sizes(&self) -> Bindings {
        let whole = self.constants.iter().filter(|it| matches!(it.value, Number::Int(_)));
        whole.map(|it| (it.name().to_owned(), it.value)).collect()
    }

    /// The file with other values for its constants. What is derived from them follows.
    pub fn text_at(&self, values: &Bindings) -> Code {
        replaced(&self.text, &self.constants, |it| values.get(it.name()).copied())
    }

    /// Candidates often repeat the problem's constants. Those copies change along with them.
    pub fn candidate_at(&self, source: &Code, values: &Bindings) -> Code {
        let Ok(parsed) = crate::python::parse(source, "".as_ref()) else { return source.clone() };
        replaced(source, &constants(parsed.suite(), source), |copy| {
            let is_original = |it: &&Constant| it.names == copy.names && it.value == copy.value;
            values.get(self.constants.iter().find(is_original)?.name()).copied()
        })
    }
}

fn replaced(
    text: &Code,
    constants: &[Constant],
    new_value: impl Fn(&Constant) -> Option<Number>,
) -> Code {
    text.edited(constants.iter().filter_map(|constant| {
        let value = new_value(constant).filter(|value| *value != constant.value)?;
        Some((constant.span.clone(), value.to_string()))
    }))
}

/// In the order of the text. Of several with one name, the last is the one that Python keeps.
pub(crate) fn constants(body: &[Stmt], text: &str) -> Vec<Constant> {
    let mut found = Vec::new();
    for statement in body {
        let (targets, value) = match statement {
            Stmt::Assign(it) => (&it.targets[..], &*it.value),
            Stmt::AnnAssign(it) if let Some(value) = &it.value => {
                (std::slice::from_ref(&*it.target), &**value)
            }
            _ => continue,
        };
        if statement.range().len().to_usize() <= LONGEST_ASSIGNMENT && found.len() < MOST_CONSTANTS
        {
            collect(&targets.iter().map(Target::of).collect::<Vec<_>>(), value, text, &mut found);
        }
    }
    let mut last = found.into_iter().rev().unique_by(|it| it.name().to_owned()).collect_vec();
    last.reverse();
    last
}

#[derive(Clone)]
enum Target {
    Name(String),
    Unpacked(Vec<Target>),
    Other,
}

impl Target {
    fn of(node: &Node) -> Self {
        match (node, items(node)) {
            (Node::Name(name), _) => Self::Name(name.id.to_string()),
            (_, Some(items)) => Self::Unpacked(items.iter().map(Self::of).collect()),
            _ => Self::Other,
        }
    }

    fn item(&self, index: usize) -> Self {
        match self {
            Self::Name(name) => Self::Name(format!("{name}[{index}]")),
            Self::Unpacked(items) => items.get(index).cloned().unwrap_or(Self::Other),
            Self::Other => Self::Other,
        }
    }
}

/// Those before the first starred one, whose positions are known.
fn items(node: &Node) -> Option<&[Node]> {
    let all = match node {
        Node::Tuple(it) => &it.elts[..],
        Node::List(it) => &it.elts[..],
        _ => return None,
    };
    all.split(Node::is_starred_expr).next()
}

fn collect(targets: &[Target], value: &Node, text: &str, found: &mut Vec<Constant>) {
    if let Some(items) = items(value) {
        for (index, item) in items.iter().enumerate() {
            let targets: Vec<_> = targets.iter().map(|it| it.item(index)).collect();
            collect(&targets, item, text, found);
        }
        return;
    }
    let names = targets.iter().filter_map(|target| match target {
        Target::Name(name) => Some(name.clone()),
        _ => None,
    });
    let (names, span): (Vec<_>, Range<usize>) = (names.collect(), value.range().into());
    let number = Expr::parse(&text[span.clone()]).and_then(|it| it.eval(&Bindings::new()));
    if let (Ok(value @ (Number::Int(_) | Number::Float(_))), false) = (number, names.is_empty()) {
        found.push(Constant { names, value, span });
    }
}
