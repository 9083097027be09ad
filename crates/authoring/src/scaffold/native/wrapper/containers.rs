//! Makes strings, vectors and slices from the task's arrays.

use fairlap_task::prototype::tokens::{enclosed, has, text_at};
use fairlap_task::prototype::{Form, Parameter, Type};
use fairlap_task::{DType, RUST, Result};

use super::c::in_place;
use super::call::{Argument, BUFFER_ROOM, Call, passed};
use crate::scaffold::draft::{Care, DraftArg};
use crate::scaffold::native::buffers::names_an_output;
use crate::scaffold::native::texts::{Encoding, Length, SHORT_ROOM, Text, looks_for_characters};

/// Names of a text that is looked for in another, or put into it.
const PATTERNS: [&str; 14] = [
    "pat", "needle", "sub", "old", "new", "sep", "delim", "prefix", "suffix", "from", "chars",
    "repl", "accept", "reject",
];

/// How a container is handed over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Handing {
    /// It points at the array, which the call changes if it may.
    View,
    Lent,
    /// As lent, but the call may change its elements. Only C++ has that.
    InPlace,
    Copied,
}

pub(super) fn is_text(declared: &Type) -> bool {
    match &declared.form {
        Form::Reference(to) => is_text(to),
        Form::Owned(of) | Form::View(of) => matches!(of.form, Form::Char),
        _ => false,
    }
}

fn is_words(declared: &Type) -> bool {
    match &declared.form {
        Form::Reference(to) => is_words(to),
        Form::Owned(of) | Form::View(of) => is_text(of),
        _ => false,
    }
}

impl Call<'_> {
    /// The length of a slice that takes a function's output, unless the code shows it.
    fn output_length(&mut self, name: &str, length: &str) -> Option<String> {
        let is_other =
            |it: &str| it != length && it.ends_with("_len") && self.arguments.contains_key(it);
        if !names_an_output(name)
            || !self.arguments.keys().any(|it| is_other(it))
            || self.care == Care::Cautious
        {
            return None;
        }
        let unchanged = self.body.clone();
        self.name_length(name, length);
        let asked = std::mem::replace(&mut self.body, unchanged);
        let is_other =
            |it: &str| it != length && it.ends_with("_len") && self.arguments.contains_key(it);
        let tests = asked.split(|it| [";", "{", "}"].contains(&it.text.as_str()));
        let mut exact = tests
            .filter(|it| has(it, length) && (has(it, "!=") || has(it, "assert_eq")))
            .peekable();
        if exact.peek().is_none() {
            return Some(BUFFER_ROOM.into());
        }
        exact.flat_map(|it| it.windows(3)).find_map(|it| {
            let [left, operator, right] = [0, 1, 2].map(|at| it[at].text.as_str());
            let is_scaled = [(left, right), (right, left)]
                .iter()
                .any(|it| is_other(it.0) && it.1.parse::<u8>().is_ok());
            (is_scaled && ["*", "/"].contains(&operator))
                .then(|| format!("{left} {} {right}", operator.replace('/', "//")))
        })
    }

    pub(super) fn is_pattern(&self, name: &str) -> bool {
        let is_named_so = |name: &str| {
            name == "to"
                || PATTERNS.iter().any(|it| {
                    name.to_lowercase().starts_with(it)
                        && !name.starts_with("path")
                        && !name.starts_with("subj")
                })
        };
        let holds_text = |it: &&Parameter| {
            is_text(&it.declared)
                || is_words(&it.declared)
                || it.any_sign && it.declared.dtype().is_none()
        };
        is_named_so(name)
            && self.function.parameters.iter().filter(holds_text).any(|it| !is_named_so(&it.name))
    }

    /// An array of text, which has the length `length` unless it is a pattern.
    pub(super) fn text(
        &mut self,
        name: &str,
        dtype: DType,
        length: Length,
        encoding: Encoding,
        read_only: bool,
    ) {
        match &length {
            Length::Given(size, ends_in_nul) => {
                let extent = if *ends_in_nul { format!("{size} + 1") } else { size.clone() };
                self.open_array(name, dtype, &[&extent], read_only);
                self.uneven.insert(name.into(), extent);
            }
            Length::Short(_, told) => {
                let role = if read_only { "in" } else { "inout" };
                self.settle(DraftArg {
                    shape: vec![SHORT_ROOM.to_string()],
                    role,
                    ..DraftArg::scalar(name, dtype)
                });
                if let Some(told) = told {
                    let range = Some(["0".into(), (SHORT_ROOM - 1).to_string()]);
                    self.settle(DraftArg { range, ..DraftArg::scalar(told, DType::U64) });
                }
            }
        }
        self.texts.push(Text { arg: name.into(), encoding, length, is_list: false });
    }

    /// Puts a name in place of the ways to ask for a container's length, and says whether it is asked.
    fn name_length(&mut self, container: &str, length: &str) -> bool {
        let calls = ["size", "len", "length"]
            .map(|it| self.rewrite(&format!("{container}.{it}()"), length));
        let tests = ["empty", "is_empty"]
            .map(|it| self.rewrite(&format!("{container}.{it}()"), &format!("({length} == 0)")));
        calls.contains(&true) || tests.contains(&true)
    }

    /// The earlier length that the code wants this one to equal, and whether it refuses any other.
    fn equal_length(&self, length: &str) -> Option<(String, bool)> {
        let is_length = |name: &str| {
            name != length && name.ends_with("_len") && self.arguments.contains_key(name)
        };
        (0..self.body.len()).find_map(|at| {
            let [call, _, _, left, between, right] =
                [3, 2, 1, 0, -1, -2].map(|it| text_at(&self.body, at.wrapping_add_signed(-it)));
            let other = [(left, right), (right, left)]
                .into_iter()
                .find(|it| it.0 == length && is_length(it.1))?
                .1;
            let start =
                self.body[..at].iter().rposition(|it| [";", "{", "}"].contains(&it.text.as_str()));
            let is_asserted = self.body[start.map_or(0, |it| it + 1)..at]
                .iter()
                .any(|it| it.text.contains("assert"));
            let action = Vec::from_iter((3..7).map(|ahead| text_at(&self.body, at + ahead)));
            let dies = action.iter().any(|it| ["panic", "abort", "exit"].contains(it));
            let leaves = dies || action.iter().any(|it| ["return", "throw"].contains(it));
            let is_tie = between == "," && call.ends_with("assert_eq")
                || between == "==" && is_asserted
                || between == "!=" && leaves;
            is_tie.then(|| (other.to_owned(), is_asserted || dies))
        })
    }

    /// The extent of a container's first axis, which is empty if the code's indexes must tell it.
    /// Also the argument that holds it.
    fn length(&mut self, name: &str) -> (String, String) {
        let length = self.fresh(&format!("{name}_len"));
        let is_asked = self.name_length(name, &length);
        let mut uses = (0..self.body.len()).filter(|at| self.body[*at].text == name).peekable();
        let is_only_indexed =
            uses.peek().is_some() && uses.all(|at| text_at(&self.body, at + 1) == "[");
        let has_sizes = self.function.parameters.len() > 1 || self.arguments.len() > 1;
        let tie = self.equal_length(&length);
        if let Some((other, true)) = &tie {
            self.rewrite(&length, other);
            return (other.clone(), other.clone());
        } else if let Some((other, false)) = tie {
            self.rewrite(&length, &other);
            // The function tests for lengths that differ, so a few checks have them.
            self.uneven
                .insert(name.into(), format!("{other} + 1 if {other} in [2, 7] else {other}"));
            self.arguments.insert(length.clone(), Argument::LengthOf(name.into(), 0));
            return (other, length);
        } else if let Some(other) = self.ties.get(&length).cloned() {
            self.rewrite(&length, &other);
            return (other.clone(), other);
        } else if !is_asked && is_only_indexed && has_sizes {
            self.arguments.insert(length.clone(), Argument::LengthOf(name.into(), 0));
            return (String::new(), length);
        }
        self.open_scalar(&length, DType::U64);
        (length.clone(), length)
    }

    /// The value, and how it was made. `wish` is how it could be, were its elements plain numbers.
    pub(super) fn container(
        &mut self,
        name: &str,
        declared: &Type,
        of: &Type,
        wish: Handing,
    ) -> Result<(String, Handing)> {
        let dialect = self.dialect;
        let is_writable = wish == Handing::InPlace
            || wish == Handing::View && !declared.is_const && !of.is_const && !is_text(declared);
        let array = passed(name);
        let encoding = if *self.language == RUST { Encoding::Utf8 } else { Encoding::Bytes };
        self.rewrite(&format!("{name}.as_ref()"), name);
        self.rewrite(&format!("{name}.data()"), name);
        if is_text(of) {
            let length = self.fresh(&format!("{name}_bytes"));
            self.open_scalar(&length, DType::U64);
            self.text(name, DType::U8, Length::Given(length.clone(), false), encoding, true);
            self.texts.last_mut().expect("it was just added").is_list = true;
            return Ok((dialect.words(of, &array, &passed(&length)), Handing::Copied));
        }
        let Some(block) = self.block(of) else {
            return Ok((self.list(name, of)?, Handing::Copied));
        };
        let length;
        let own_length = self.fresh(&format!("{name}_len"));
        if is_writable
            && wish == Handing::View
            && of.dtype() == Some(DType::U8)
            && let Some(room) = self.output_length(name, &own_length)
        {
            self.settle(DraftArg {
                shape: vec![room.clone()],
                role: "inout",
                ..DraftArg::scalar(name, DType::U8)
            });
            self.tell(&own_length, DType::U64, &room);
            return Ok((dialect.view(declared, &array, &passed(&own_length)), wish));
        }
        if is_text(declared) && self.is_pattern(name) {
            length = self.fresh(&format!("{name}_len"));
            let tests_for_empty = [".empty()", ".is_empty()"]
                .iter()
                .any(|it| self.rewrite(&format!("{name}{it}"), "0"));
            self.text(
                name,
                DType::U8,
                Length::Short((!tests_for_empty).into(), Some(length.clone())),
                encoding,
                true,
            );
        } else {
            let mut extent;
            (extent, length) = self.length(name);
            let is_bytes = of.dtype() == Some(DType::U8) && looks_for_characters(self.code);
            if is_text(declared) || is_bytes && !extent.is_empty() {
                if extent.is_empty() {
                    self.open_scalar(&length, DType::U64);
                    extent.clone_from(&length);
                }
                let size = self.uneven.shift_remove(name).map_or(extent, |it| format!("({it})"));
                if size.starts_with('(') {
                    self.tell(&length, DType::U64, &size);
                }
                // A `std::string` has a NUL after its text.
                let ends_in_nul = [Handing::Lent, Handing::InPlace].contains(&wish)
                    && is_text(declared)
                    && *self.language != RUST;
                let encoding = if is_text(declared) { encoding } else { Encoding::Bytes };
                self.text(
                    name,
                    DType::U8,
                    Length::Given(size, ends_in_nul),
                    encoding,
                    !is_writable,
                );
            } else {
                self.open_array(name, block.dtype, &[&extent], !is_writable);
                self.inner_axes
                    .insert(name.into(), block.axes.iter().map(i64::to_string).collect());
                self.characters.extend((of.name == "char").then(|| name.to_owned()));
            }
        }
        let length = passed(&length);
        Ok(match (wish, dialect.lend(declared, &array, &length)) {
            (Handing::View, _) => (dialect.view(declared, &array, &length), wish),
            (Handing::InPlace, _) => {
                let told = self.new_output(&format!("{name}_after_length"), DType::U64, "1");
                (in_place(declared, &array, &length, &passed(&told), &self.beyond()), wish)
            }
            (Handing::Lent, Some(lent)) => (lent, wish),
            _ => (dialect.copy(declared, &array, &length), Handing::Copied),
        })
    }

    /// A list of rows, or of structs with fields of several types.
    fn list(&mut self, name: &str, of: &Type) -> Result<String> {
        let Form::Owned(number) = &of.form else {
            let (extent, length) = self.length(name);
            let extent = if extent.is_empty() { length.clone() } else { extent };
            if matches!(self.arguments.get(&length), Some(Argument::LengthOf(..))) {
                self.open_scalar(&length, DType::U64);
            }
            return self.records(name, of, &extent, &length);
        };
        let dtype =
            number.dtype().ok_or_else(|| self.refusal("make values for", &format!("`{name}`")))?;
        let columns = self.fresh(&format!("{name}_cols"));
        // Any row's length is that of all.
        let mut at = 0;
        while at < self.body.len() {
            if self.body[at].text == name && text_at(&self.body, at + 1) == "[" {
                let end = enclosed(&self.body, at + 1).1;
                if text_at(&self.body, end) == "."
                    && ["size", "len"].contains(&text_at(&self.body, end + 1))
                {
                    self.body[at].text.clone_from(&columns);
                    self.body.drain(at + 1..(end + 4).min(self.body.len()));
                }
            }
            at += 1;
        }
        let is_asked = self.body.iter().any(|it| it.text == columns);
        let is_indexed = self.body.windows(2).any(|it| it[0].text == name && it[1].text == "[");
        let (rows, length) = self.length(name);
        let tie = self.ties.get(&columns).cloned();
        let extent = match (&tie, is_asked || !is_indexed) {
            (None, true) => {
                self.open_scalar(&columns, DType::U64);
                columns.clone()
            }
            _ => {
                if let Some(other) = &tie {
                    self.rewrite(&columns, other);
                }
                self.arguments.insert(columns.clone(), Argument::LengthOf(name.into(), 1));
                tie.unwrap_or_default()
            }
        };
        self.open_array(name, dtype, &[&rows, &extent], true);
        let columns = passed(&columns);
        let row = self.dialect.copy(of, &self.dialect.row(&passed(name), &columns), &columns);
        Ok(self.dialect.list(of, &passed(&length), &row))
    }

    /// Structs, from one array for each field.
    pub(super) fn records(
        &mut self,
        name: &str,
        of: &Type,
        extent: &str,
        length: &str,
    ) -> Result<String> {
        let Form::Record(fields) = &of.form else {
            return Err(self.refusal("make values for", &format!("`{name}` (of `{}`)", of.name)));
        };
        let mut values = Vec::new();
        for (field, declared) in fields {
            let array = self.fresh(&format!("{name}_{field}"));
            let dtype = declared.dtype().ok_or_else(|| {
                self.refusal("make values for", &format!("the field `{field}` of `{name}`"))
            })?;
            for at in (0..self.body.len()).rev() {
                let end = enclosed(&self.body, at + 1).1;
                if [at, at + 1, end, end + 1].map(|it| text_at(&self.body, it))
                    == [name, "[", ".", field]
                {
                    self.body[at].text.clone_from(&array);
                    self.body.drain(end..end + 2);
                }
            }
            self.open_array(&array, dtype, &[extent], true);
            values.push((
                field.as_str(),
                declared,
                self.dialect.number(declared, &self.dialect.element(&passed(&array))),
            ));
        }
        Ok(self.dialect.list(of, &passed(length), &self.dialect.record(of, &values)))
    }
}
