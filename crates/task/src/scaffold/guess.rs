//! A function's parameters as a task's arguments.

use std::collections::HashMap;

use super::draft::{Draft, DraftArg};
use super::interval::{Interval, Scope, View};
use super::polynomial::Polynomial;
use super::shapes::{ELEMENT, Shapes, extent, factored, is_opaque};
use super::usage::{ArrayUse, Usage};
use crate::prototype::tokens::{Token, has, split};
use crate::prototype::{Function, Outline, Parameter, Passing};
use crate::signature::is_python_keyword;
use crate::text::is_identifier;
use crate::{DType, FORTRAN, Language, PYTHON};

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

/// `base`, with underscores added until a task can use it beside `taken`.
pub(super) fn fresh_name(base: &str, taken: impl Iterator<Item: AsRef<str>> + Clone) -> String {
    let mut name = if is_identifier(base) { base.to_owned() } else { "arg".into() };
    while is_python_keyword(&name) || taken.clone().any(|it| it.as_ref() == name) {
        name.push('_');
    }
    name
}

/// Parameters of unknown type are left out, so the caller refuses those first.
pub(super) fn draft(function: &Function, outline: &Outline, language: &'static Language) -> Draft {
    let parameters = known(function, language);
    let first_index = i64::from(*language == FORTRAN);
    let scope = scope(&parameters, outline, language, first_index);
    let declared = parameters
        .iter()
        .map(|it| it.source.extents.iter().map(|it| declared_extent(it, &scope)).collect());
    let declared: Vec<Vec<_>> = declared.collect();
    let usage = Usage::of(function, &outline.functions, scope, language);

    let mut integers: Vec<_> =
        parameters.iter().filter(|it| it.may_be_size()).map(|it| it.name.clone()).collect();
    let stated: Vec<_> = declared.iter().flatten().flatten().collect();
    let mut shapes = Shapes::new(&usage, &integers, &stated, first_index);
    if *language == PYTHON && !integers.iter().any(|it| usage.loop_bounds.contains(it)) {
        // Python's arrays carry their lengths, so no parameter needs to.
        integers = vec![fresh_name("n", parameters.iter().map(|it| &it.name))];
        shapes = Shapes::new(&usage, &integers, &[&Polynomial::symbol(&integers[0])], first_index);
    }
    let mut guesser =
        Guesser { function, usage: &usage, shapes, language, first_index, draft: Draft::default() };
    for (parameter, declared) in parameters.iter().zip(&declared) {
        let arg = if parameter.is_array() {
            guesser.array(parameter, declared)
        } else {
            guesser.scalar(parameter)
        };
        guesser.draft.args.push(arg);
    }
    guesser.finish()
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
        all.push(Known {
            source,
            name,
            dtype,
            is_read_only: source.read_only || source.passing == Passing::Value || is_only_read,
        });
    }
    all
}

fn scope<'a>(
    parameters: &[Known],
    outline: &'a Outline,
    language: &Language,
    first_index: i64,
) -> Scope<'a> {
    let mut scope =
        Scope { constants: &outline.constants, values: HashMap::new(), views: HashMap::new() };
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
            scope.views.insert(
                own_name,
                View {
                    array: name.clone(),
                    offset: Some(Interval::default()),
                    in_offset: Vec::new(),
                    element,
                },
            );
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
            if let Some(Some(length)) = declared.get(axis) {
                arg.shape.push(length.to_string());
                continue;
            }
            let indexes = usage.axes.get(axis).map_or(&[][..], Vec::as_slice);
            let is_open =
                if is_python { indexes.iter().any(Option::is_none) } else { is_opaque(usage) };
            let mut lengths =
                self.shapes.lengths(indexes, is_open.then(|| self.default_length(rank)));
            is_blind |= is_open || lengths.is_empty();
            if lengths.is_empty() {
                lengths.push(self.default_length(rank));
            }
            arg.shape.extend(if rank == 1 && !is_python {
                factored(&lengths, usage)
            } else {
                vec![extent(&lengths)]
            });
        }
        if declared.is_empty() || declared.contains(&None) {
            let reason = if is_blind {
                "though the code does not show its length"
            } else {
                "from its indexes"
            };
            arg.guesses.push(format!("shape [{}], {reason}", arg.shape.join(", ")));
        }
        self.elements(&mut arg, parameter, usage);
        arg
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
                    self.draft.offsets.push((
                        arg.name.clone(),
                        arg.dtype,
                        length.clone(),
                        high.clone(),
                    ));
                    arg.guess_range(0, high, "in ascending order: see `inputs` in reference.py");
                }
                _ => arg.guess_range(self.first_index, high, "as they are used as indexes"),
            }
        } else if usage.wants_positive && !parameter.is_integer() && arg.dtype != DType::Bool {
            arg.guess_range(0.1, 10.0, "as they must be positive");
        } else if parameter.is_integer()
            && arg.dtype.bytes() > 1
            && (usage.wants_positive || has(&self.function.body, "%"))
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
