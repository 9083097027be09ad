//! A function's parameters as a task's arguments.

use fairlap_task::prototype::tokens::{Token, has, split, tokenize};
use fairlap_task::prototype::{Function, Outline, Parameter, Passing};
use fairlap_task::{DType, FORTRAN, Language, PYTHON};

use super::draft::{Draft, DraftArg, fresh_name};
use super::interval::{Interval, Scope, View};
use super::measured::size_name;
use super::polynomial::Polynomial;
use super::shapes::{Shapes, extent, factored, is_opaque};
use super::usage::{ArrayUse, ELEMENT, Usage};

/// Parameters that say how far around an element the code looks.
const REACHES: [&str; 5] = ["radius", "window", "halo", "ksize", "lag"];
const FIXED_SIZE: i64 = 5;

/// A parameter of a known type.
struct Known<'a> {
    source: &'a Parameter,
    /// Its name in the task.
    name: String,
    dtype: DType,
    is_read_only: bool,
}

impl Known<'_> {
    fn is_array(&self) -> bool {
        self.source.passing == Passing::Pointer
    }

    fn is_integer(&self) -> bool {
        self.dtype.float_part().is_none() && self.dtype != DType::Bool
    }

    fn may_be_size(&self) -> bool {
        self.is_integer() && !self.is_array() && self.is_read_only
    }
}

/// Parameters of unknown type are left out, so the caller refuses those first.
pub(super) fn draft(function: &Function, outline: &Outline, language: &'static Language) -> Draft {
    let parameters = known(function, language);
    let first_index = i64::from(*language == FORTRAN);
    let mut scope = scope(&parameters, outline, language, first_index);
    let measured = measured(function, language);
    let symbols = measured.iter().map(|it| (it.clone(), Interval::exactly(Polynomial::symbol(it))));
    scope.values.extend(symbols);
    let declared = parameters
        .iter()
        .map(|it| it.source.extents.iter().map(|it| declared_extent(it, &scope)).collect());
    let declared: Vec<Vec<_>> = declared.collect();
    let usage = Usage::of(function, &outline.functions, scope, language);

    let mut integers: Vec<_> =
        parameters.iter().filter(|it| it.may_be_size()).map(|it| it.name.clone()).collect();
    integers.splice(0..0, measured.iter().cloned());
    let stated: Vec<_> = declared.iter().flatten().flatten().collect();
    let mut shapes = Shapes::new(&usage, &integers, &stated, first_index);
    let bounds_a_loop = integers.iter().any(|it| usage.loop_bounds.contains(it));
    if *language == PYTHON && measured.is_empty() && !bounds_a_loop {
        // Python's arrays carry their lengths, so no parameter needs to.
        integers = vec![fresh_name("n", parameters.iter().map(|it| &it.name))];
        shapes = Shapes::new(&usage, &integers, &[&Polynomial::symbol(&integers[0])], first_index);
    }
    let mut guesser =
        Guesser { function, usage: &usage, shapes, language, first_index, draft: Draft::default() };
    for (parameter, declared) in parameters.iter().zip(&declared) {
        let arg = match parameter.is_array() {
            true => guesser.array(parameter, declared),
            false => guesser.scalar(parameter),
        };
        guesser.draft.args.push(arg);
    }
    guesser.finish()
}

/// The sizes that a Python function reads off its arrays.
fn measured(function: &Function, language: &Language) -> Vec<String> {
    let extents = function.parameters.iter().flat_map(|it| &it.extents).flatten();
    extents.filter(|_| *language == PYTHON).map(|it| it.text.clone()).collect()
}

/// Keeps a window or the like from growing with the arrays, and every extent above zero.
pub(super) fn settle_sizes(draft: &mut Draft, function: &Function, language: &Language) {
    let extents: Vec<_> =
        draft.args.iter().flat_map(|it| &it.shape).map(|it| tokenize(it, &PYTHON)).collect();
    let has_measured = !measured(function, language).is_empty();
    for arg in draft.args.iter_mut().filter(|it| it.shape.is_empty() && it.role == "in") {
        let name = arg.name.clone();
        let is_size = draft.sizes.contains_key(&name);
        let is_in_shape = extents.iter().any(|it| has(it, &name));
        let is_length = extents.iter().any(|it| it.len() == 1 && has(it, &name));
        let is_small = has_measured || REACHES.iter().any(|it| name.contains(it));
        let has_others = draft.offsets.is_empty() && draft.sizes.len() > 1;
        let reason = if is_in_shape && (!is_size || (is_small && !is_length)) {
            arg.range = None;
            arg.guesses.clear();
            "a shape depends on it"
        } else if is_size && is_small && !is_in_shape && has_others {
            "it is no array's length"
        } else {
            continue;
        };
        arg.guesses.push(format!("fixed at {FIXED_SIZE} in [sizes], as {reason}"));
        draft.min_sizes.shift_remove(&name);
        draft.sizes.insert(name, [FIXED_SIZE; 2]);
    }
    // A size that nothing else depends on can vary as a scalar.
    let ends = draft.args.iter().flat_map(|it| it.range.iter().flatten());
    let ends: Vec<_> = ends.map(|it| tokenize(it, &PYTHON)).collect();
    for arg in &mut draft.args {
        if draft.sizes.get(&arg.name) == Some(&[FIXED_SIZE; 2])
            && !extents.iter().chain(&ends).any(|it| has(it, &arg.name))
        {
            draft.sizes.shift_remove(&arg.name);
            arg.guesses.clear();
            arg.guess_range(1, 7, "as it is no array's length");
        }
    }
    let value = |(name, [low, high]): (&String, &[i64; 2])| {
        let value = if low == high { Polynomial::constant(*low) } else { Polynomial::symbol(name) };
        (name.clone(), Interval::exactly(value))
    };
    let constants = Default::default();
    let scope = Scope { values: draft.sizes.iter().map(value).collect(), ..Scope::new(&constants) };
    let lengths = extents.iter().filter(|it| has(it, "-")).filter_map(|it| scope.evaluate(it));
    for length in lengths.map(|it| it.high).filter(|it| !it.covers(&Polynomial::constant(1))) {
        let shortfall = length.constant_term().saturating_neg();
        if let Some(([name], 1)) = length.shifted(shortfall).as_product()
            && shortfall < draft.sizes[name][0]
        {
            let least = draft.min_sizes.entry(name.clone()).or_default();
            *least = (shortfall + 1).max(*least);
        } else {
            draft.constraints.push(format!("{length} >= 1"));
        }
    }
}

fn known<'a>(function: &'a Function, language: &Language) -> Vec<Known<'a>> {
    let mut all = Vec::<Known>::new();
    for source in &function.parameters {
        let Some(dtype) = source.dtype else { continue };
        let is_assigned =
            function.body.windows(2).any(|it| it[0].text == source.name && it[1].text == "=");
        let is_only_read =
            *language == FORTRAN && source.passing == Passing::Reference && !is_assigned;
        let name = fresh_name(&source.name, all.iter().map(|it| &it.name));
        let is_read_only = source.read_only || source.passing == Passing::Value || is_only_read;
        all.push(Known { source, name, dtype, is_read_only });
    }
    all
}

fn scope<'a>(
    parameters: &[Known],
    outline: &'a Outline,
    language: &Language,
    first_index: i64,
) -> Scope<'a> {
    let mut scope = Scope::new(&outline.constants);
    for parameter in parameters {
        let (own_name, name) = (parameter.source.name.clone(), &parameter.name);
        if parameter.may_be_size() {
            scope.values.insert(own_name, Interval::exactly(Polynomial::symbol(name)));
        } else if parameter.is_array() {
            let high = match parameter.dtype {
                DType::U8 => Polynomial::constant(u8::MAX.into()),
                _ => Polynomial::symbol(&format!("{ELEMENT}{name}")),
            };
            let element = Interval { low: Polynomial::constant(first_index), high };
            let element = (parameter.is_integer() || *language == PYTHON).then_some(element);
            let offset = Some(Interval::default());
            let view = View { array: name.clone(), offset, in_offset: Vec::new(), element };
            scope.views.insert(own_name, view);
        }
    }
    scope
}

/// `n`, or Fortran's `0:n`.
fn declared_extent(written: &[Token], scope: &Scope) -> Option<Polynomial> {
    let length = match split(written, ":")[..] {
        [length] => scope.evaluate(length)?.high,
        [first, last] => scope.evaluate(last)?.high.minus(&scope.evaluate(first)?.low).shifted(1),
        _ => return None,
    };
    Some(length).filter(|it| !it.symbols().any(|it| it.starts_with(ELEMENT)))
}

struct Guesser<'a> {
    function: &'a Function,
    usage: &'a Usage,
    shapes: Shapes,
    language: &'static Language,
    first_index: i64,
    draft: Draft,
}

impl Guesser<'_> {
    fn scalar(&self, parameter: &Known) -> DraftArg {
        let mut arg = DraftArg::scalar(&parameter.name, parameter.dtype);
        if parameter.source.passing == Passing::Reference {
            arg.shape.push("1".into());
        }
        if !parameter.is_read_only {
            arg.role = "inout";
        } else if parameter.dtype.float_part().is_some() {
            arg.guess_range(0.1, 0.9, "which suit a rate or a weight");
        } else if parameter.is_integer() && !self.shapes.sizes.contains(&parameter.name) {
            arg.guess_range(1, 7, "as it does not seem to be a size");
        }
        arg
    }

    fn array(&mut self, parameter: &Known, declared: &[Option<Polynomial>]) -> DraftArg {
        let unused = ArrayUse { escapes: true, ..ArrayUse::default() };
        let usage = self.usage.arrays.get(&parameter.name).unwrap_or(&unused);
        let mut arg = DraftArg::scalar(&parameter.name, parameter.dtype);
        let is_python = *self.language == PYTHON;
        let is_output = if is_python { usage.is_written } else { !parameter.is_read_only };
        // Never "out": an element that the function skips would be compared all the same.
        arg.role = if is_output { "inout" } else { "in" };

        let mut is_blind = false;
        let rank = declared.len().max(1);
        for axis in 0..rank {
            let indexes = usage.axes.get(axis).map_or(&[][..], Vec::as_slice);
            if let Some(Some(length)) = declared.get(axis) {
                let mut lengths = vec![length.clone()];
                // A loop over another array's length may index this one too.
                let is_size = |it: &Polynomial| matches!(it.as_product(), Some(([_], 1)));
                let is_other = |it: &Polynomial| it != length && is_size(it);
                if is_python {
                    lengths.extend(self.shapes.lengths(indexes, None).into_iter().filter(is_other));
                } else {
                    let mut reached = indexes.iter().flatten().map(|it| it.high.shifted(1));
                    let tie = reached.find(is_other).map(|it| (length.to_string(), it.to_string()));
                    self.draft.ties.extend(tie);
                }
                arg.shape.push(extent(&lengths));
                continue;
            }
            if !measured(self.function, self.language).is_empty() {
                let lengths = self.shapes.lengths(indexes, None);
                is_blind |= lengths.is_empty();
                arg.shape.push(match lengths[..] {
                    [] => self.unmeasured(parameter, axis),
                    _ => extent(&lengths),
                });
                continue;
            }
            let is_open =
                if is_python { indexes.iter().any(Option::is_none) } else { is_opaque(usage) };
            let mut lengths =
                self.shapes.lengths(indexes, is_open.then(|| self.default_length(rank)));
            is_blind |= is_open || lengths.is_empty();
            if lengths.is_empty() {
                lengths.push(self.default_length(rank));
            }
            if rank == 1 && !is_python {
                arg.shape.extend(factored(&lengths, usage));
            } else {
                arg.shape.push(extent(&lengths));
            }
        }
        if is_python || declared.is_empty() || declared.contains(&None) {
            let reason = match is_blind {
                true => "though the code does not show its length",
                false => "from its indexes",
            };
            arg.guesses.push(format!("shape [{}], {reason}", arg.shape.join(", ")));
        }
        self.elements(&mut arg, parameter, usage);
        arg
    }

    /// A Python axis that nothing bounds: as in the first measured array, or else a new size.
    fn unmeasured(&mut self, parameter: &Known, axis: usize) -> String {
        let is_measured = |it: &&Parameter| it.extents.iter().any(|it| !it.is_empty());
        let parameters = &self.function.parameters;
        let model = parameters.iter().find(is_measured).unwrap_or(parameter.source);
        // NumPy aligns last axes, but labels go with rows.
        let is_label = ["y", "label", "target"].iter().any(|it| parameter.name.starts_with(it));
        let extra_axes = model.extents.len().saturating_sub(parameter.source.extents.len());
        let skipped = if is_label { 0 } else { extra_axes };
        let drafted = self.draft.args.iter().find(|it| it.name == model.name);
        let like = drafted.and_then(|it| it.shape.get(axis + skipped).cloned());
        let like = like.or_else(|| Some(model.extents.get(axis + skipped)?.first()?.text.clone()));
        like.unwrap_or_else(|| {
            let name = size_name(parameters.iter().map(|it| &it.name).chain(&self.shapes.sizes));
            self.shapes.sizes.insert(name.clone());
            name
        })
    }

    /// For a flat array, long enough for any use that the sizes suggest.
    fn default_length(&self, rank: usize) -> Polynomial {
        let count = if rank == 1 && *self.language != PYTHON { 3 } else { 1 };
        let sizes = self.shapes.sizes.iter().take(count).map(|it| Polynomial::symbol(it));
        sizes.reduce(|product, size| product.times(&size)).unwrap_or(Polynomial::constant(1024))
    }

    fn elements(&mut self, arg: &mut DraftArg, parameter: &Known, usage: &ArrayUse) {
        if let Some(largest) = self.shapes.largest.get(&arg.name) {
            if !parameter.is_integer() {
                arg.dtype = DType::I64;
            }
            let narrow_limit = arg.dtype.integer_limits().filter(|_| arg.dtype.bytes() < 4);
            let high = narrow_limit
                .map_or(largest.to_string(), |(_, most)| format!("min({largest}, {most})"));
            let bounds_a_loop = self.usage.loop_bounds.contains(&format!("{ELEMENT}{}", arg.name));
            match arg.shape.as_slice() {
                [length] if bounds_a_loop && length.ends_with(" + 1") && self.first_index == 0 => {
                    let with = format!("{length}, {high}");
                    self.draft.offsets.push((arg.name.clone(), arg.dtype, with));
                    arg.guess_range(0, high, "in ascending order: see `inputs` in reference.py");
                }
                _ => arg.guess_range(self.first_index, high, "as they are used as indexes"),
            }
        } else if usage.wants_positive && !parameter.is_integer() && arg.dtype != DType::Bool {
            arg.guess_range(0.1, 10.0, "as they must be positive");
        } else if parameter.is_integer()
            && arg.dtype.bytes() > 1
            && (usage.wants_positive
                || self
                    .function
                    .body
                    .windows(2)
                    .any(|it| it[0].text == "%" && it[1].text.parse::<u64>().is_err()))
        {
            arg.guess_range(1, 10_000, "as the code divides");
        }
    }

    fn finish(self) -> Draft {
        let Self { mut draft, function, shapes, .. } = self;
        if let Some(dtype) = function.result.as_ref().and_then(|it| it.dtype) {
            let name = fresh_name("result", draft.args.iter().map(|it| &it.name));
            draft.args.push(DraftArg { role: "return", ..DraftArg::scalar(&name, dtype) });
        }
        let rank = |arg: &DraftArg| arg.shape.len() + arg.shape.concat().matches('*').count();
        let small = match draft.args.iter().map(rank).max() {
            Some(0..=2) => [48, 64],
            Some(3) => [24, 32],
            _ => [6, 8],
        };
        draft.sizes = shapes.sizes.into_iter().map(|name| (name, small)).collect();
        draft.min_sizes = shapes.minimums;
        draft.title = function.name.clone();
        draft.symbol = function.symbol.clone().unwrap_or_default();
        draft
    }
}
