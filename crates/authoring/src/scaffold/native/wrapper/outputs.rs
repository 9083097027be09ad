//! Copies all that a value holds into the task's outputs.

use fairlap_task::prototype::{Form, Passing, Type};
use fairlap_task::{DType, RUST, Result};

use super::call::{Argument, BYTES_ROOM, Call, NUMBERS_ROOM, passed};
use super::dialect::Sink;
use crate::scaffold::draft::DraftArg;

const BEYOND: &str = "beyond_room";

impl Call<'_> {
    /// It starts as zeros, since the call may leave a part of it alone.
    pub(super) fn new_output(&mut self, name: &str, dtype: DType, length: &str) -> String {
        let (name, range) = (self.fresh(name), Some(["0".into(), "0".into()]));
        self.settle(DraftArg {
            shape: vec![length.into()],
            role: "inout",
            range,
            ..DraftArg::scalar(&name, dtype)
        });
        self.is_plain = false;
        name
    }

    /// How the wrapper names the digest of all that did not fit.
    pub(super) fn beyond(&mut self) -> String {
        if !self.arguments.contains_key(BEYOND) {
            self.new_output(BEYOND, DType::U64, "1");
        }
        passed(BEYOND)
    }

    /// `count` is given where it is fixed.
    pub(super) fn sink(&mut self, name: &str, dtype: DType, count: Option<i64>) -> Sink {
        let room = if dtype.bytes() == 1 { BYTES_ROOM } else { NUMBERS_ROOM };
        let name = self.new_output(name, dtype, &count.map_or(room.into(), |it| it.to_string()));
        let room_name = self.fresh(&format!("{name}_room"));
        let has_digest = count.is_none() && dtype.float_part().is_none();
        if count.is_none() {
            self.tell(&room_name, DType::U64, room);
        }
        let beyond = has_digest.then(|| self.beyond());
        let sink = Sink {
            array: passed(&name),
            room: count.map_or(passed(&room_name), |it| it.to_string()),
            used: format!("used_{name}"),
            beyond,
        };
        self.before.push(self.dialect.start_sink(&sink));
        sink
    }

    /// `depth` counts the loops around it.
    pub(super) fn output_number(&mut self, name: &str, dtype: DType, value: &str, depth: usize) {
        let statement = if depth == 0 && !matches!(dtype, DType::C64 | DType::C128) {
            let name = self.new_output(name, dtype, "1");
            self.dialect.store(&passed(&name), value)
        } else {
            let sink = self.sink(name, dtype, (depth == 0).then_some(1));
            self.dialect.put_one(&sink, value)
        };
        self.after.push(statement);
    }

    pub(super) fn output(
        &mut self,
        name: &str,
        declared: &Type,
        place: &str,
        depth: usize,
    ) -> Result<()> {
        let (dialect, item) = (self.dialect, &format!("item_{}", self.arguments.len()));
        match &declared.form {
            Form::Void => {}
            Form::Number(dtype) => self.output_number(name, *dtype, place, depth),
            Form::Char => self.output_number(name, DType::I8, place, depth),
            Form::Choice(variants) => {
                self.output_number(
                    name,
                    DType::I64,
                    &dialect.index_of(declared, variants, place),
                    depth,
                );
            }
            Form::Reference(to) if *self.language == RUST => {
                self.output(name, to, &format!("(*{place})"), depth)?
            }
            Form::Reference(to) => self.output(name, to, place, depth)?,
            Form::Record(fields) => {
                for (field, declared) in fields {
                    let (name, part) = (format!("{name}_{field}"), format!("{place}.{field}"));
                    let fill =
                        self.fills.iter().find(|it| it.0 == *field).map(|(_, count, has_nul)| {
                            match has_nul {
                                true => format!("({place}.{count} + 1)"),
                                false => format!("{place}.{count}"),
                            }
                        });
                    self.output_sequence_or_other(&name, declared, &part, fill, depth)?;
                }
            }
            Form::Tuple(parts) => {
                for (at, part) in parts.iter().enumerate() {
                    self.output(&format!("{name}_{at}"), part, &dialect.part(place, at), depth)?;
                }
            }
            Form::Optional(held) | Form::Fallible(held) => {
                let [test, opening, value] = dialect.if_held(declared, place, item);
                self.output_number(&format!("{name}_is_there"), DType::Bool, &test, depth);
                if matches!(declared.form, Form::Fallible(_)) {
                    self.output_number(
                        &format!("{name}_error"),
                        DType::U64,
                        &dialect.error_digest(place),
                        depth,
                    );
                }
                self.after.push(opening);
                self.output(name, held, &value, depth)?;
                self.after.push("}".into());
            }
            Form::Array(..) | Form::Owned(_) | Form::View(_) => {
                self.output_sequence_or_other(name, declared, place, None, depth)?;
            }
            Form::Pointer(_)
                if !self.lent_arrays().is_empty() && depth == 0 && name.contains("_after") =>
            {
                let position = dialect.position(place, &self.lent_arrays());
                self.output_number(name, DType::I64, &position, depth);
            }
            Form::Pointer(_) | Form::Unknown | Form::Named(_) => {
                let written = if declared.name.is_empty() { "a pointer" } else { &declared.name };
                return Err(self.refusal("compare", &format!("`{name}` ({written})")));
            }
        }
        Ok(())
    }

    /// Of a fixed array, only the first `fill` elements count, if that is given.
    fn output_sequence_or_other(
        &mut self,
        name: &str,
        declared: &Type,
        place: &str,
        fill: Option<String>,
        depth: usize,
    ) -> Result<()> {
        let (Form::Array(of, _) | Form::Owned(of) | Form::View(of)) = &declared.form else {
            return self.output(name, declared, place, depth);
        };
        let (start, mut length) = self.dialect.contents(declared, place);
        let is_fixed = matches!(declared.form, Form::Array(..));
        if !is_fixed {
            self.output_number(&format!("{name}_length"), DType::U64, &length, depth);
        }
        // C++ packs a vector of these into bits.
        let is_packed = of.name == "bool" && declared.name.contains("vector");
        let Some(block) = self.block(of).filter(|_| !is_packed) else {
            let (opening, item) =
                self.dialect.each(place, &format!("item_{}", self.arguments.len()));
            self.after.push(opening);
            self.output(&format!("{name}_item"), of, &item, depth + 1)?;
            self.after.push("}".into());
            return Ok(());
        };
        let count = self.block(declared).filter(|_| is_fixed && depth == 0).map(|it| it.count());
        if let Some(fill) = fill.filter(|_| is_fixed) {
            length = match *self.language == RUST {
                true => format!("{length}.min({fill} as usize)"),
                false => format!("((size_t){fill} < {length} ? (size_t){fill} : {length})"),
            };
        }
        let dtype = if matches!(of.form, Form::Char) { DType::U8 } else { block.dtype };
        let sink = self.sink(name, dtype, count);
        let count =
            if block.count() == 1 { length } else { format!("{length} * {}", block.count()) };
        self.after.push(self.dialect.put_many(&sink, &start, &count));
        Ok(())
    }

    /// The arrays that the function is given pointers to.
    pub(super) fn lent_arrays(&self) -> Vec<String> {
        let is_lent = |it: &Argument| match it {
            Argument::Open(it) => it.passing == Passing::Pointer,
            Argument::Settled(it) => {
                !it.shape.is_empty() && it.range != Some(["0".into(), "0".into()])
            }
            Argument::LengthOf(..) => false,
        };
        self.arguments.iter().filter(|it| is_lent(it.1)).map(|it| passed(it.0)).collect()
    }
}
