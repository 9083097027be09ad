//! Turns each of the function's parameters into the task's arguments, and an expression to pass.

use fairlap_task::prototype::tokens::{from, has, text_at};
use fairlap_task::prototype::{Form, Parameter, Passing, Type};
use fairlap_task::text::words;
use fairlap_task::{CPP, DType, RUST, Result};

use super::c::IN_PLACE;
use super::call::{Argument, BUFFER_ROOM, Call, passed};
use super::containers::Handing;
use crate::scaffold::draft::{Care, DraftArg, fresh_name};
use crate::scaffold::native::bounds;
use crate::scaffold::native::buffers::{
    Buffer, classify, is_integer, length_of, names_an_output, pointee,
};
use crate::scaffold::native::strings::is_scanned;
use crate::scaffold::native::texts::{Encoding, Length, looks_for_characters};

const STARTS: [&str; 11] =
    ["start", "begin", "lo", "low", "left", "first", "pos", "offset", "index", "idx", "l"];
const LASTS: [&str; 5] = ["hi", "high", "right", "last", "r"];
const GROWING: [&str; 11] = [
    "resize",
    "assign",
    "clear",
    "push_back",
    "emplace_back",
    "append",
    "reserve",
    "push",
    "push_str",
    "extend",
    "extend_from_slice",
];
/// Names of functions whose output does not grow with their input.
const DIGESTS: [&str; 7] = ["hash", "digest", "md5", "sha1", "sha2", "sha5", "hmac"];
const DIGEST_ROOM: &str = "512";
const MOVING: [&str; 5] = ["swap", "insert", "emplace", "replace", "shrink_to_fit"];
const ENDS: [&str; 2] = ["end", "stop"];

impl Call<'_> {
    /// The task's name for each parameter, and what is passed for it.
    pub(super) fn parameters(&mut self) -> Result<(Vec<String>, Vec<String>)> {
        let all = &self.function.parameters;
        let mut names = Vec::<String>::new();
        for parameter in all {
            let base = if parameter.name == "self" { "this" } else { &parameter.name };
            names.push(fresh_name(base, names.iter()));
            self.rewrite(&parameter.name, &names[names.len() - 1]);
        }
        let mut buffers = classify(self.function, self.code, self.care == Care::Bold);
        bounds::pair(self.function, self.language, &mut buffers)?;
        let mut values = Vec::new();
        for (at, parameter) in all.iter().enumerate() {
            let value = match buffers[at] {
                Some(buffer) => Ok(self.buffer(parameter, &names[at], buffer, &names)),
                None => self.parameter(at, &names),
            };
            match value {
                Ok(value) => values.push(value),
                Err(_) if !parameter.default.is_empty() => {
                    self.notes.push(format!(
                        "`{}` and what follows it keep their defaults",
                        parameter.name
                    ));
                    self.is_plain = false;
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        self.give_capacities(&buffers, &names, &values);
        self.place_positions(&names);
        Ok((names, values))
    }

    fn buffer(
        &mut self,
        parameter: &Parameter,
        name: &str,
        buffer: Buffer,
        names: &[String],
    ) -> String {
        let to = pointee(&parameter.declared).expect("a buffer is a pointer");
        let (dtype, read_only) = (to.dtype().unwrap_or(DType::U8), to.is_const);
        let length_name = |name: &str| fresh_name(&format!("{name}_length"), names.iter());
        match buffer {
            Buffer::Counted(length) => {
                self.counted(parameter, name, &names[length], dtype, read_only)
            }
            Buffer::Start => {
                self.open_scalar(&length_name(name), DType::U64);
                self.counted(parameter, name, &length_name(name), dtype, read_only);
                self.is_plain = false;
            }
            Buffer::End(start) => {
                let start = &names[start];
                self.notes.push(format!("`{name}` points just past the end of `{start}`"));
                let end = format!("({} + {})", passed(start), passed(&length_name(start)));
                return self.dialect.pointer(to, &end);
            }
            Buffer::String if self.is_pattern(name) => {
                self.text(name, dtype, Length::Short(1, None), Encoding::C, read_only)
            }
            Buffer::String => {
                let length = fresh_name(
                    &format!("{name}_length"),
                    names.iter().chain(self.arguments.keys()),
                );
                self.rewrite(&format!("strlen({name})"), &length);
                self.open_scalar(&length, DType::U64);
                self.text(name, dtype, Length::Given(length, true), Encoding::C, read_only);
                self.is_plain = false;
            }
            Buffer::Output(_) => {
                let function = self.function.name.to_lowercase();
                let is_digest =
                    self.care == Care::Bold && DIGESTS.iter().any(|it| function.contains(it));
                let mut arg = DraftArg {
                    shape: vec![if is_digest { DIGEST_ROOM } else { BUFFER_ROOM }.into()],
                    role: "inout",
                    ..DraftArg::scalar(name, dtype)
                };
                arg.guesses.push("an output with room to spare, all of which is compared".into());
                self.settle(arg);
            }
        }
        self.dialect.pointer(to, &passed(name))
    }

    fn counted(
        &mut self,
        parameter: &Parameter,
        name: &str,
        length: &str,
        dtype: DType,
        read_only: bool,
    ) {
        let is_string = is_scanned(&parameter.name, self.code);
        if dtype.bytes() == 1
            && (is_string || parameter.any_sign || looks_for_characters(self.code))
        {
            let encoding = if is_string { Encoding::C } else { Encoding::Bytes };
            self.text(name, dtype, Length::Given(length.into(), is_string), encoding, read_only);
        } else {
            self.open_array(name, dtype, &[length], read_only);
        }
    }

    /// Whether a C++ template takes it for an iterator, a container or the like, and no number.
    fn is_generic_object(&self, parameter: &Parameter) -> bool {
        let body = &self.function.body;
        let is_generic = |it: &&str| self.function.generics.contains_key(*it);
        let Some(generic) = words(&parameter.spelling).find(is_generic) else { return false };
        let is_used_so = |at: usize| {
            let before = &body[at - 2];
            let is_operand = before.text.starts_with(char::is_alphanumeric)
                && before.text != "return"
                || [")", "]"].contains(&&*before.text);
            ["[", "->", ".", "("].contains(&text_at(body, at + 1))
                || text_at(body, at - 1) == "*" && !is_operand
                || text_at(body, at - 1) == ":" && has(body, "for") && !has(body, "?")
        };
        *self.language == CPP
            && parameter.dtype.is_some()
            && parameter.passing != Passing::Pointer
            && (generic.ends_with("It")
                || generic.to_lowercase().contains("iter")
                || (2..body.len()).any(|at| body[at].text == parameter.name && is_used_so(at)))
    }

    fn parameter(&mut self, at: usize, names: &[String]) -> Result<String> {
        let (parameter, name) = (&self.function.parameters[at], &names[at]);
        let (declared, dialect) = (&parameter.declared, self.dialect);
        if self.is_generic_object(parameter) {
            return Err(self.refusal("choose a type for", &format!("`{}`", parameter.spelling)));
        }
        let is_raw = matches!(declared.form, Form::Pointer(_))
            || *self.language != RUST
                && matches!(&declared.form, Form::Array(..) if !declared.name.contains("array"));
        let is_rusts_char = *self.language == RUST && declared.name == "char";
        if parameter.dtype.is_some()
            && !is_rusts_char
            && (is_raw || !matches!(declared.form, Form::Array(..)))
        {
            self.arguments.insert(
                name.clone(),
                Argument::Open(Parameter { name: name.clone(), ..parameter.clone() }),
            );
            return Ok(match &declared.form {
                Form::Pointer(to) | Form::Array(to, _) => dialect.pointer(to, &passed(name)),
                Form::Reference(_) if *self.language == RUST => {
                    format!("&mut *({} as *mut _)", passed(name))
                }
                Form::Reference(to) => format!("*{}", dialect.pointer(to, &passed(name))),
                _ => dialect.number(declared, &passed(name)),
            });
        }
        self.is_plain = false;
        let (held, is_writable) = match &declared.form {
            Form::Pointer(to) | Form::Reference(to) => (&**to, !to.is_const),
            Form::Array(of, _) if is_raw => (&**of, !of.is_const),
            Form::View(of) => (declared, !of.is_const),
            _ => (declared, false),
        };
        if is_raw && matches!(held.form, Form::Record(_)) && self.is_many(at, name) {
            return self.many_records(at, held, names);
        } else if is_raw && !matches!(held.form, Form::Record(_) | Form::Owned(_)) {
            return Err(self.refusal("make values for", &format!("`{}`", parameter.spelling)));
        }
        let is_borrowed = matches!(declared.form, Form::Reference(_));
        let takes_result = is_writable && self.takes_result(name);
        let (value, handing) = match &held.form {
            Form::Owned(of) if takes_result => (self.nearly_empty(name, held, of), Handing::Copied),
            Form::Owned(of) if is_borrowed && is_writable && self.stays_in_place(name, of) => {
                self.container(name, held, of, Handing::InPlace)?
            }
            Form::Owned(of) if is_borrowed && !is_writable => {
                self.container(name, held, of, Handing::Lent)?
            }
            Form::View(of) => self.container(name, held, of, Handing::View)?,
            _ => (self.value(name, held)?, Handing::Copied),
        };
        if handing == Handing::View {
            return Ok(value);
        }
        let local = format!("value_{name}");
        self.before.push(dialect.bind(&local, held, &value));
        if handing == Handing::Copied
            && matches!(held.form, Form::Owned(_) | Form::View(_))
            && !takes_result
        {
            self.notes.push(copy_note(name));
        }
        if is_writable && handing != Handing::InPlace {
            self.output(&format!("{name}_after"), held, &local, 0)?;
        }
        Ok(dialect.pass(&local, declared, handing != Handing::Copied))
    }

    /// Whether a container is there to take the result. It is short, but not always empty, so that
    /// appending differs from replacing.
    fn takes_result(&self, name: &str) -> bool {
        let mut methods = (0..self.body.len())
            .filter(|at| self.body[*at].text == name)
            .map(|at| text_at(&self.body, at + 2));
        names_an_output(name)
            && self.function.parameters.len() > 1
            && methods.any(|it| GROWING.contains(&it))
    }

    /// Whether C++ code keeps a container's buffer. If it did not, only the reference would pay for a copy.
    fn stays_in_place(&self, name: &str, of: &Type) -> bool {
        let moves = |method: &str| GROWING.contains(&method) || MOVING.contains(&method);
        let uses = (0..self.body.len()).filter(|at| self.body[*at].text == name);
        let mut uses =
            uses.map(|at| [at.wrapping_sub(1), at + 1, at + 2].map(|it| text_at(&self.body, it)));
        let helpers = from(self.code, self.function.body.len());
        let may_move_elsewhere = self
            .code
            .iter()
            .any(|it| it.text.ends_with("inserter") || it.text.ends_with("insert_iterator"))
            || helpers.windows(2).any(|it| it[0].text == "." && moves(&it[1].text))
            || self.code.windows(4).any(|it| {
                ["swap", "move"].contains(&&*it[0].text) && [",", ")"].contains(&&*it[3].text)
            })
            || self.body.windows(2).any(|it| it[0].text == "." && it[1].text == "swap");
        let stays = uses.all(|it| match it {
            [":", ")", _] | [_, "[", _] => true,
            [_, ".", method] => !moves(method),
            [_, "," | ")", _] => !may_move_elsewhere,
            _ => false,
        });
        let is_first = self.before.iter().all(|it| !it.contains(IN_PLACE));
        let is_flat = self.block(of).is_some() && of.name != "bool" && !self.is_pattern(name);
        *self.language == CPP && stays && is_first && is_flat
    }

    /// Its value before the call.
    fn nearly_empty(&mut self, name: &str, declared: &Type, of: &Type) -> String {
        let Some(dtype) = of.dtype() else {
            return if *self.language == RUST {
                "Vec::new()".into()
            } else {
                format!("{}()", declared.name)
            };
        };
        let (length, range) = (self.fresh(&format!("{name}_len")), |low: &str, high: &str| {
            Some([low.into(), high.into()])
        });
        self.settle(DraftArg {
            shape: vec!["3".into()],
            range: range("1", "1"),
            ..DraftArg::scalar(name, dtype)
        });
        self.settle(DraftArg { range: range("0", "3"), ..DraftArg::scalar(&length, DType::U64) });
        self.dialect.copy(declared, &passed(name), &passed(&length))
    }

    /// Whether a pointer to a struct is one to several.
    fn is_many(&self, at: usize, name: &str) -> bool {
        let parameter = &self.function.parameters[at];
        let after = || {
            (0..self.body.len())
                .filter(|it| self.body[*it].text == name)
                .map(|it| text_at(&self.body, it + 1))
        };
        let is_counted = length_of(self.function, at, &[], true) == Some(at + 1);
        matches!(parameter.declared.form, Form::Array(..))
            || after().any(|it| ["[", "+", "++", "+="].contains(&it))
            || is_counted
                && !after().any(|it| it == "->")
                && (name.ends_with('s') || self.function.parameters.len() == 2)
    }

    fn many_records(&mut self, at: usize, of: &Type, names: &[String]) -> Result<String> {
        let name = &names[at];
        if let Some(block) = self.block(of) {
            self.open_array(name, block.dtype, &[], of.is_const);
            self.inner_axes.insert(name.clone(), block.axes.iter().map(i64::to_string).collect());
            return Ok(self.dialect.pointer(of, &passed(name)));
        }
        let length = length_of(self.function, at, &[], true)
            .filter(|_| *self.language != RUST)
            .map(|it| &names[it]);
        let length =
            length.ok_or_else(|| self.refusal("find the length of", &format!("`{name}`")))?;
        let (local, value) = (format!("value_{name}"), self.records(name, of, length, length)?);
        self.before.push(self.dialect.bind(&local, of, &value));
        self.notes.push(copy_note(name));
        if !of.is_const {
            self.after
                .push(format!("for (size_t at = 0; at < (size_t){}; at++) {{", passed(length)));
            self.output(&format!("{name}_after"), of, &format!("{local}[at]"), 1)?;
            self.after.push("}".into());
        }
        if *self.language == CPP {
            return Ok(self.dialect.pointer(of, &format!("{local}.data()")));
        }
        self.after.push(format!("free({local});"));
        Ok(self.dialect.pointer(of, &local))
    }

    /// Keeps a start or an end within the first container.
    fn place_positions(&mut self, names: &[String]) {
        let lengths = names.iter().map(|it| format!("{it}_len"));
        let is_own_size = |it: &String| {
            !names.contains(it) && matches!(self.arguments.get(it), Some(Argument::Open(_)))
        };
        let Some(length) = lengths.into_iter().find(is_own_size) else { return };
        for (parameter, name) in self.function.parameters.iter().zip(names) {
            let ends = match name.to_lowercase().as_str() {
                word if STARTS.contains(&word) => ["0".into(), format!("({length} - 1) // 4")],
                word if LASTS.contains(&word) => {
                    [format!("({length} - 1) * 3 // 4"), format!("{length} - 1")]
                }
                word if ENDS.contains(&word) => [format!("{length} * 3 // 4"), length.clone()],
                _ => continue,
            };
            if let Some(dtype) = parameter
                .dtype
                .filter(|_| parameter.passing == Passing::Value && is_integer(parameter))
            {
                let mut arg = DraftArg::scalar(name, dtype);
                arg.guess_range(&ends[0], &ends[1], "as it seems to be a position");
                self.settle(arg);
            }
        }
    }
}

pub(super) fn copy_note(name: &str) -> String {
    format!(
        "the wrapper copies `{name}` within the timed call, so a gain reads low if the function is about as quick as a copy"
    )
}
