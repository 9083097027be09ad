//! What holds for every call that the judge can make, so that a translation may rely on it.

use std::collections::BTreeSet;

use fairlap_task::{Arg, Bindings, Convention, Domain, Draw, Expr, Kernel, Number, Role, Values};
use fairlap_translate::Constant;
use fairlap_verdict::{Extent, Options, SizeChoice};
use indexmap::IndexMap;

use crate::kinds::function::sizes::{SMALLEST_GUESS, bounds, is_buffer, scaled_symbols};

const MOST_CHOICES: usize = 8;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Promise {
    pub(super) least: Option<i64>,
    /// Empty where there are many.
    pub(super) choices: Vec<i64>,
}

pub(super) struct Promises<'a> {
    kernel: &'a Kernel,
    /// From `--size`, which may leave what the task declares.
    asked: Option<&'a Bindings>,
    scaled: IndexMap<String, Vec<i64>>,
}

/// Constraints that hold fitted sizes, and those from formulas, to what was promised of them.
pub(crate) fn size_limits(kernel: &Kernel, options: &Options) -> Vec<Expr> {
    let promises = Promises::new(kernel, options);
    let limit = |arg: &Arg| {
        let (name, Promise { least, choices }) = (&arg.name, promises.of_argument(arg));
        let text = if promises.scaled.contains_key(name) && !choices.is_empty() {
            format!("{name} in {choices:?}")
        } else {
            format!("{name} >= {}", least.filter(|_| promises.has_formula(name))?)
        };
        Expr::parse(&text).ok()
    };
    kernel.args.iter().filter(|arg| arg.values == Values::Symbol).filter_map(limit).collect()
}

impl<'a> Promises<'a> {
    pub(super) fn new(kernel: &'a Kernel, options: &'a Options) -> Self {
        let asked = match &options.size {
            Some(SizeChoice::Values(values)) => Some(values),
            _ => None,
        };
        let scaled = match &kernel.sizes.domain {
            Domain::Ladder(ladder) => scaled_symbols(ladder),
            Domain::Declared(_) => IndexMap::new(),
        };
        Self { kernel, asked, scaled }
    }

    pub(super) fn of_argument(&self, arg: &Arg) -> Promise {
        if arg.dtype.float_part().is_some() || arg.role == Role::Out || self.may_be_made(arg) {
            return Promise::default();
        }
        let at_least = |least| Promise { least, choices: Vec::new() };
        match &arg.values {
            // An initializer decides how many entries a matrix has.
            Values::Symbol if self.counts_entries(&arg.name) => at_least(Some(0)),
            Values::Symbol => self.of_symbol(&arg.name),
            Values::Constant(number) => Promise {
                least: number.as_int().filter(|&it| it >= 0),
                choices: number.as_int().filter(|_| arg.shape.is_none()).into_iter().collect(),
            },
            Values::Range(low, high) => {
                let [low, high] = [low, high].map(|it| it.eval(&Bindings::new()).ok()?.as_int());
                let ends = low.zip(high).filter(|_| arg.shape.is_none());
                Promise { least: low, choices: few(ends.as_slice()) }
            }
            Values::Positive => at_least(Some(1)),
            Values::Permutation => at_least(Some(0)),
            Values::Any | Values::Negative | Values::Initialized => Promise::default(),
        }
    }

    /// Settings that are not passed, and never change.
    pub(super) fn constants(&self) -> IndexMap<String, Constant> {
        let kernel = self.kernel;
        let is_passed =
            |name: &String| kernel.args.iter().any(|arg| arg.name == *name && kernel.passes(arg));
        let constant = |(name, first): (&String, &Number)| {
            let is_steady =
                kernel.sizes.configurations.iter().all(|it| it.get(name) == Some(first));
            let asked = self.asked.and_then(|it| it.get(name));
            let constant = match *asked.or(is_steady.then_some(first))? {
                Number::Bool(value) => Constant::Bool(value),
                Number::Int(value) => Constant::Int(value),
                Number::Float(value) => Constant::Real(value),
            };
            Some((name.clone(), constant))
        };
        let settings = kernel.sizes.configurations[0].iter();
        settings.filter(|(name, _)| !is_passed(name)).filter_map(constant).collect()
    }

    fn of_symbol(&self, name: &str) -> Promise {
        let Some(spans) = self.spans(name) else { return Promise::default() };
        let lowest = spans.iter().map(|it| it.0).min();
        let minimum = match &self.kernel.sizes.domain {
            Domain::Declared(minimums) => minimums.get(name).copied(),
            Domain::Ladder(_) => None,
        };
        Promise {
            least: minimum.or(lowest.filter(|&it| it >= 0).map(|it| it.min(1))),
            choices: if self.has_formula(name) { Vec::new() } else { few(&spans) },
        }
    }

    /// Inclusive ranges that hold every value of a symbol; `None` unless all are whole.
    fn spans(&self, name: &str) -> Option<Vec<(i64, i64)>> {
        let sizes = &self.kernel.sizes;
        let settings = sizes.configurations.iter().chain(self.asked);
        let mut ends: Vec<[Number; 2]> =
            settings.filter_map(|it| Some([*it.get(name)?; 2])).collect();
        for space in sizes.presets.values() {
            match space.get(name) {
                None => {}
                Some(Draw::OneOf(values)) => ends.extend(values.iter().map(|&it| [it; 2])),
                Some(_) => ends.push(match *bounds(space, &sizes.configurations[0]).get(name)? {
                    Extent::Fixed(value) => [value; 2],
                    Extent::Range(range) => range,
                }),
            }
        }
        let span = |[one, other]: [Number; 2]| {
            let (one, other) = (one.as_int()?, other.as_int()?);
            Some((one.min(other), one.max(other)))
        };
        let mut spans: Vec<_> = ends.into_iter().map(span).collect::<Option<_>>()?;
        let rungs = self.scaled.get(name);
        let lowest_checked = match &sizes.domain {
            Domain::Declared(minimums) => minimums.get(name).copied(),
            Domain::Ladder(_) => {
                rungs.and_then(|it| it.iter().copied().chain([SMALLEST_GUESS]).min())
            }
        };
        spans.extend(lowest_checked.zip(spans.iter().map(|it| it.1).max()));
        Some(spans)
    }

    fn may_be_made(&self, arg: &Arg) -> bool {
        self.kernel.initializer.as_ref().is_some_and(|it| match &it.convention {
            Convention::Dict => arg.values != Values::Symbol,
            Convention::Tuple { results, .. } => results.contains(&arg.name),
        })
    }

    fn counts_entries(&self, name: &str) -> bool {
        let buffers = self.kernel.args.iter().filter(|arg| is_buffer(self.kernel, arg));
        buffers.flat_map(|arg| arg.shape.iter().flatten()).any(|it| it.as_name() == Some(name))
    }

    fn has_formula(&self, name: &str) -> bool {
        let mut presets = self.kernel.sizes.presets.values();
        presets.any(|it| matches!(it.get(name), Some(Draw::Formula { .. })))
    }
}

/// All values in these spans, or none if they are many.
fn few(spans: &[(i64, i64)]) -> Vec<i64> {
    let values: BTreeSet<_> =
        spans.iter().flat_map(|&(low, high)| (low..=high).take(MOST_CHOICES + 1)).collect();
    if values.len() <= MOST_CHOICES { values.into_iter().collect() } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use fairlap_task::Catalog;

    use super::*;

    fn kernel(name: &str) -> Kernel {
        let checkout =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../task/tests/fixtures/checkout-earlier");
        let nowhere = tempfile::tempdir().unwrap();
        let catalog =
            Catalog::open(nowhere.path().join("suites.toml"), nowhere.path().into()).unwrap();
        let entries = catalog.select(checkout).unwrap();
        let task = entries.iter().find(|it| it.id.ends_with(name)).unwrap().load().unwrap();
        task.function().unwrap().clone()
    }

    fn promise(kernel: &Kernel, size: Option<&str>, name: &str) -> (Option<i64>, Vec<i64>) {
        let options = Options { size: size.map(|it| it.parse().unwrap()), ..Options::default() };
        let arg = kernel.args.iter().find(|it| it.name == name).unwrap();
        let Promise { least, choices } = Promises::new(kernel, &options).of_argument(arg);
        (least, choices)
    }

    #[test]
    fn a_size_option_widens_what_is_promised() {
        let sums = kernel("block_sums");
        assert_eq!(promise(&sums, None, "N"), (Some(1), vec![]));
        assert_eq!(promise(&sums, None, "squared"), (Some(0), vec![0, 1]));
        assert_eq!(promise(&sums, None, "width"), (Some(1), vec![4, 8]));
        assert_eq!(promise(&sums, Some("width=2"), "width"), (Some(1), vec![2, 4, 8]));
        assert_eq!(promise(&sums, Some("N=0"), "N").0, Some(0));
        assert_eq!(promise(&sums, Some("N=-1"), "N").0, None);
        assert_eq!(size_limits(&sums, &Options::default()), [Expr::parse("N >= 1").unwrap()]);
    }

    #[test]
    fn nothing_is_promised_of_what_an_initializer_decides() {
        assert_eq!(promise(&kernel("gather_scale"), None, "order"), (Some(0), vec![]));
        let walk = kernel("damped_walk");
        assert_eq!(promise(&walk, None, "A_indices"), (None, vec![]));
        assert_eq!(promise(&walk, None, "nnz"), (Some(0), vec![]));
    }
}
