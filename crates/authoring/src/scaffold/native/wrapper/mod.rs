//! The judge passes numbers and arrays of them. For a function that takes or returns anything else,
//! this writes a wrapper, and the arguments that it takes.

mod c;
mod call;
mod capacities;
mod containers;
mod dialect;
mod outputs;
mod parameters;
mod pointed;
mod returned;
mod rust;
mod values;

use fairlap_task::prototype::tokens::{Token, has};
use fairlap_task::prototype::{Form, Function, Outline};
use fairlap_task::{CPP, DType, Error, Language, RUST, Result};
use indexmap::IndexMap;
use itertools::Itertools;

use super::texts::{self, Encoding, Length};
use super::{graphs, scalars};
use crate::scaffold::draft::{Care, Draft, DraftArg, Plan};
use crate::scaffold::guess;
use c::InC;
use call::{Argument, BUFFER_ROOM, BYTES_ROOM, Call, NUMBERS_ROOM, TIGHT_ROOM, passed};
use dialect::{Body, Dialect, RESULT};
use parameters::copy_note;
use rust::InRust;

/// `code` is all that the function may run.
pub(super) fn plan(
    function: &Function,
    outline: &Outline,
    language: &'static Language,
    code: &[Token],
    care: Care,
) -> Result<Plan> {
    if function.is_method {
        let cause = format!("`{}{}` needs an object", function.qualifier, function.name);
        return Err(Error::new(
            cause,
            "add a function to the file that makes one and calls it, and name that with --symbol",
        ));
    }
    let in_c = InC { is_cpp: *language == CPP };
    let dialect: &dyn Dialect = if *language == RUST { &InRust } else { &in_c };
    let is_overloaded = outline.functions.iter().filter(|it| it.name == function.name).count() > 1;
    let call = |ties| Call {
        function,
        outline,
        language,
        dialect,
        code,
        care,
        body: function.body.clone(),
        arguments: IndexMap::new(),
        inner_axes: IndexMap::new(),
        uneven: IndexMap::new(),
        ties,
        characters: Vec::new(),
        texts: Vec::new(),
        fills: Vec::new(),
        before: Vec::new(),
        after: Vec::new(),
        is_plain: function.symbol.is_some()
            && (*language != CPP
                || function.namespaces.is_empty()
                    && function.qualifier.is_empty()
                    && !is_overloaded),
        notes: Vec::new(),
    };
    let plan = call(IndexMap::new()).plan()?;
    // Indexes that run to another container's length may be guarded in ways that are not seen.
    let mut ties = plan.draft.ties.clone();
    ties.retain(|_, other| !plan.draft.ties.contains_key(other));
    if care == Care::Cautious && !ties.is_empty() { call(ties).plan() } else { Ok(plan) }
}

impl Call<'_> {
    fn plan(mut self) -> Result<Plan> {
        let function = self.function;
        let (names, values) = self.parameters()?;
        match function.result.as_ref().map(|it| &it.declared) {
            None => {}
            Some(declared) if declared.dtype().is_some() => {}
            Some(declared) if let Form::Pointer(to) = &declared.form => {
                self.output_pointer(to, &names)?
            }
            Some(declared) => self.output("result", declared, RESULT, 0)?,
        }
        if self.sets_errno() {
            let name = passed(&self.new_output("error_number", DType::I32, "1"));
            self.before.push("errno = 0;".into());
            self.after.insert(0, self.dialect.store(&name, "errno"));
        }
        let throws = *self.language == CPP && (has(self.code, "throw") || has(self.code, "at"));
        let threw = throws.then(|| passed(&self.new_output("exception", DType::U64, "1")));
        let mut draft = self.draft();
        if draft.args.iter().all(|it| it.role == "in") {
            let remedy = "return the result, or write it through a parameter";
            return Err(Error::new(format!("`{}` has no output", function.name), remedy));
        }
        if self.arguments.contains_key("result_room")
            || self.arguments.contains_key("result_item_room")
        {
            self.notes.push(copy_note("result"));
        }
        let mut files = IndexMap::new();
        if !self.is_plain {
            let body = Body { before: &self.before, arguments: &values, after: &self.after, threw };
            let name = format!("wrapper.{}", self.language.ending());
            files.insert(name.clone(), self.dialect.file(function, &draft.args, &body).into());
            (draft.wrapper, draft.symbol) = (Some(name), function.name.clone());
        }
        Ok(Plan { draft, files, notes: self.notes })
    }

    fn has_rows(&self, array: &str) -> bool {
        matches!(self.arguments.get(array), Some(Argument::Open(it)) if it.extents.len() > 1)
    }

    /// Guesses what is still open, from a function that takes the task's arguments.
    fn draft(&self) -> Draft {
        let open = self
            .arguments
            .values()
            .filter_map(|it| if let Argument::Open(it) = it { Some(it.clone()) } else { None });
        let result = self.function.result.clone().filter(|it| it.declared.dtype().is_some());
        let flat = Function {
            parameters: open.collect(),
            result,
            body: self.body.clone(),
            ..self.function.clone()
        };
        let mut draft = guess::draft(&flat, self.outline, self.language);
        guess::settle_sizes(&mut draft, &flat, self.language);
        scalars::widen(&mut draft, &flat, &[&self.body, self.code].concat(), self.care);
        let mut guessed: IndexMap<_, _> =
            draft.args.drain(..).map(|it| (it.name.clone(), it)).collect();
        for (name, arg) in &mut guessed {
            if let Some(extent) = self.uneven.get(name) {
                arg.shape = vec![extent.clone()];
            }
            if self.characters.contains(name) {
                arg.guess_range(97, 122, "as they are characters");
            }
            if self.texts.iter().any(|it| it.arg == *name) {
                (arg.range, arg.guesses) =
                    (None, vec!["text: see `inputs` in reference.py".into()]);
            }
        }
        graphs::keep_in_range(&mut guessed, &mut draft);
        let rooms = self.rooms(&guessed, &draft);
        for (name, argument) in &self.arguments {
            let mut arg = match argument {
                Argument::Open(_) => guessed[name].clone(),
                Argument::Settled(arg) => arg.clone(),
                Argument::LengthOf(array, axis) => {
                    let shape = &guessed[array].shape;

                    let length =
                        if self.has_rows(array) { shape[*axis].clone() } else { product(shape) };
                    DraftArg {
                        range: Some([length.clone(), length]),
                        ..DraftArg::scalar(name, DType::U64)
                    }
                }
            };
            arg.shape.extend(self.inner_axes.get(name).into_iter().flatten().cloned());
            for text in arg.shape.iter_mut().chain(arg.range.iter_mut().flatten()) {
                *text = rooms.get(text.as_str()).unwrap_or(text).clone();
            }
            draft.args.push(arg);
        }
        if let Some(mut returned) = guessed.into_values().find(|it| it.role == "return") {
            returned.name = self.fresh(&returned.name);
            draft.args.push(returned);
        }
        if self.care == Care::Bold {
            let strings =
                self.texts.iter().filter(|it| it.encoding == Encoding::C).map(|it| it.arg.clone());
            scalars::allow_empty(&mut draft, &self.body, &Vec::from_iter(strings));
            // Code asks the first row for the length of all.
            for arg in draft.args.iter().filter(|it| self.has_rows(&it.name)) {
                if draft.min_sizes.get(&arg.shape[0]) == Some(&0) {
                    draft.min_sizes.shift_remove(&arg.shape[0]);
                }
            }
        }
        let dtype = |name: &str| {
            draft.args.iter().find(|it| it.name == name).map_or("uint8", |it| it.dtype.numpy_name())
        };
        let mut statements = texts::statements(&self.texts, dtype);
        if !statements.is_empty() {
            let letters = draft.args.iter_mut().filter(|it| {
                it.shape.is_empty() && it.range == Some(["32", "126"].map(String::from))
            });
            for arg in letters {
                (arg.range, arg.guesses) =
                    (None, vec!["a character of the text: see `inputs` in reference.py".into()]);
                statements.push(format!("made[\"{}\"] = texts.letter()", arg.name));
            }
            let definitions =
                texts::definitions(&self.function.name, self.code, self.care == Care::Bold);
            draft.texts = Some((definitions, statements));
            draft.constraints.extend(texts::sometimes_equal(&self.texts, &draft.sizes));
            if let (Some((_, group)), Length::Given(size, _)) =
                (texts::decoded_code(&self.function.name), &self.texts[0].length)
            {
                draft.constraints.push(format!("{size} < 600 or {size} % {group} == 0"));
            }
        }
        draft
    }

    /// Expressions for how many elements an output may need, going by how many the inputs have.
    fn rooms(
        &self,
        guessed: &IndexMap<String, DraftArg>,
        draft: &Draft,
    ) -> IndexMap<&'static str, String> {
        let is_varying = |it: &String| it.contains(char::is_alphabetic);
        let arrays = guessed.values().filter(|it| it.shape.iter().any(is_varying));
        let counts = arrays.clone().map(|it| {
            product(
                &[&it.shape[..], self.inner_axes.get(&it.name).map_or(&[], Vec::as_slice)].concat(),
            )
        });
        let mut terms = Vec::from_iter(counts.unique());
        let unused = draft.sizes.keys().filter(|size| !terms.iter().any(|it| it.contains(*size)));
        terms.extend(Vec::from_iter(unused.cloned()));
        let total = match terms.join(" + ") {
            sum if sum.is_empty() => "64".into(),
            sum if sum.contains(' ') => format!("({sum})"),
            size => size,
        };
        let has_rows = arrays.clone().any(|it| it.shape.len() > 1) && draft.sizes.len() > 1;
        let largest = format!("max({})", draft.sizes.keys().join(", "));
        let square = if has_rows { format!(" + {largest} * {largest}") } else { String::new() };
        let times = |factor: i64| {
            format!("{} * {total}{square} + 64", if self.care == Care::Bold { factor } else { 16 })
        };
        let tight = format!("{total} // 2 if {total} in [3, 14, 45, 100] else {}", times(6));
        IndexMap::from([
            (BUFFER_ROOM, times(6)),
            (TIGHT_ROOM, tight),
            (BYTES_ROOM, times(3)),
            (NUMBERS_ROOM, times(2)),
        ])
    }
}

fn product(extents: &[String]) -> String {
    let factor = |it: &String| {
        if it.contains(' ') && (extents.len() > 1 || it.contains("if")) {
            format!("({it})")
        } else {
            it.clone()
        }
    };
    extents.iter().map(factor).join(" * ")
}
