//! Makes a value of any type that a wrapper knows from the task's arguments.

use fairlap_task::prototype::tokens::{Token, enclosed, from, has, spell, text_at};
use fairlap_task::prototype::{Form, Type};
use fairlap_task::{DType, RUST, Result};

use super::call::{Call, passed};
use super::containers::Handing;
use crate::scaffold::draft::DraftArg;
use crate::scaffold::native::buffers::names_a_length;
use crate::scaffold::native::scalars::all_values;
use crate::scaffold::native::strings::is_nul;
use crate::scaffold::native::texts::{Encoding, Length};

impl Call<'_> {
    /// An expression. `name` is free, and is what the body calls the value by now.
    pub(super) fn value(&mut self, name: &str, declared: &Type) -> Result<String> {
        let (dialect, argument) = (self.dialect, passed(name));
        Ok(match &declared.form {
            Form::Number(_) if declared.name == "char" => {
                let mut arg = DraftArg::scalar(name, DType::U8);
                arg.guess_range(32, 126, "as it is a character");
                self.settle(arg);
                dialect.number(declared, &argument)
            }
            _ if let Some(dtype) = declared.dtype() => {
                self.open_scalar(name, dtype);
                dialect.number(declared, &argument)
            }
            Form::Choice(variants) => {
                let mut arg = DraftArg::scalar(name, DType::I64);
                arg.guess_range(
                    0,
                    variants.len().saturating_sub(1),
                    &format!("for the variants of `{}`", declared.name),
                );
                self.settle(arg);
                dialect.choice(declared, variants, &argument)
            }
            Form::Array(..) if let Some(block) = self.block(declared) => {
                let mut arg = DraftArg {
                    shape: block.axes.iter().map(i64::to_string).collect(),
                    ..DraftArg::scalar(name, block.dtype)
                };
                if has(self.code, "^") && block.dtype.integer_limits().is_some_and(|it| it.0 == 0) {
                    all_values(&mut arg, "as their bits are what counts");
                }
                self.settle(arg);
                dialect.fixed(declared, &argument)
            }
            Form::Record(fields) => self.record(name, declared, fields)?,
            Form::Owned(of) => self.container(name, declared, of, Handing::Copied)?.0,
            Form::View(of) if self.block(of).is_some() => {
                self.container(name, declared, of, Handing::View)?.0
            }
            Form::Reference(to) if matches!(to.form, Form::View(_)) => self.value(name, to)?,
            Form::Optional(held) => {
                self.notes.push(format!("`{name}` always holds a value"));
                dialect.some(&self.value(name, held)?)
            }
            Form::Pointer(to) if let Some(dtype) = to.dtype() => {
                self.open_array(name, dtype, &[], to.is_const);
                dialect.pointer(to, &argument)
            }
            _ => {
                let written =
                    if declared.name.is_empty() { "a pointer or an array" } else { &declared.name };
                return Err(self.refusal("make values for", &format!("`{name}` ({written})")));
            }
        })
    }

    fn record(&mut self, name: &str, declared: &Type, fields: &[(String, Type)]) -> Result<String> {
        let mut values = Vec::new();
        let lengths = Vec::from_iter(
            fields.iter().filter(|it| it.1.dtype().is_some() && names_a_length(&it.0, true)),
        );
        for (field, _) in fields {
            for access in [".", "->"] {
                self.rewrite(&format!("{name} {access} {field}"), &format!("{name}_{field}"));
            }
        }
        for (field, of) in fields {
            let own = self.fresh(&format!("{name}_{field}"));
            let value = match (&of.form, &lengths[..]) {
                _ if let Some((dtype, (array, length))) =
                    of.dtype().zip(self.indexed_by(field, fields)) =>
                {
                    let mut arg = DraftArg::scalar(&own, dtype);
                    arg.guess_range(0, length - 1, &format!("as it is an index of `{array}`"));
                    if self.is_fill(field, array) {
                        let has_nul = self.indexes(array).any(|(index, end)| {
                            !has(index, "++")
                                && text_at(self.code, end) == "="
                                && is_nul(from(self.code, end + 1))
                        });
                        let nul = if has_nul { ", which a NUL follows" } else { "" };
                        arg.guesses.push(format!(
                            "it counts the filled part of `{array}`{nul}, and the rest is not compared"
                        ));
                        self.fills.push((array.into(), field.clone(), has_nul));
                    }
                    self.settle(arg);
                    self.dialect.number(of, &passed(&own))
                }
                (Form::Pointer(to), [] | [_]) if matches!(to.form, Form::Char) => {
                    let size = lengths
                        .first()
                        .map_or(format!("{own}_len"), |it| format!("{name}_{}", it.0));
                    if lengths.is_empty() {
                        self.open_scalar(&size, DType::U64);
                    }
                    self.text(&own, DType::I8, Length::Given(size, true), Encoding::C, to.is_const);
                    self.dialect.pointer(to, &passed(&own))
                }
                _ => self.value(&own, of)?,
            };
            values.push((field.as_str(), of, value));
        }
        Ok(self.dialect.record(declared, &values))
    }

    /// The places after `array[`, in all the code.
    fn indexes<'a>(&'a self, array: &'a str) -> impl Iterator<Item = (&'a [Token], usize)> {
        let is_access =
            move |at: &usize| self.code[*at].text == array && text_at(self.code, at + 1) == "[";
        (0..self.code.len()).filter(is_access).map(|at| enclosed(self.code, at + 1))
    }

    /// The shortest fixed array of a struct that one of its fields is an index of, and its length.
    fn indexed_by<'a>(&self, field: &str, fields: &'a [(String, Type)]) -> Option<(&'a str, i64)> {
        let code = self.code;
        let is_field = |at: usize| {
            text_at(code, at) == field && [".", "->"].contains(&text_at(code, at.wrapping_sub(1)))
        };
        let copies = (4..code.len())
            .filter(|at| is_field(*at) && code[at - 3].text == "=")
            .map(|at| text_at(code, at - 4));
        let names = Vec::from_iter(copies.chain([field]));
        let arrays = fields.iter().filter_map(|(array, of)| {
            let Form::Array(_, extent) = &of.form else { return None };
            let is_plain =
                |index: &[Token]| !has(index, "%") && !has(index, "&") && !has(index, ">>");
            let is_index = self
                .indexes(array)
                .any(|(index, _)| is_plain(index) && names.iter().any(|it| has(index, it)));
            // As in `memcpy(ctx->block + ctx->used, ...)`.
            let is_offset = (0..code.len()).any(|at| {
                code[at].text == *array
                    && text_at(code, at + 1) == "+"
                    && (names.contains(&text_at(code, at + 2)) || is_field(at + 4))
            });
            Some((array.as_str(), self.constant(extent)?)).filter(|_| is_index || is_offset)
        });
        arrays.min_by_key(|it| it.1)
    }

    /// Whether the array is only appended to at this field, unlike a ring, which is also read there.
    fn is_fill(&self, field: &str, array: &str) -> bool {
        let is_stored = |(index, end): (&[Token], usize)| {
            !has(index, field)
                || text_at(self.code, end) == "="
                || *self.language == RUST && spell(index).contains("..")
        };
        ["len", "used", "fill"].iter().any(|it| field.to_lowercase().contains(it))
            && self.indexes(array).all(is_stored)
    }
}
