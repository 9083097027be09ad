//! Tells a function how much room its output buffers have, and tries it with too little.

use fairlap_task::prototype::tokens::text_at;
use fairlap_task::prototype::{Form, Parameter, Passing, Type};
use fairlap_task::{CPP, DType, RUST};

use super::call::{Argument, BUFFER_ROOM, Call, TIGHT_ROOM, passed};
use crate::scaffold::draft::Care;
use crate::scaffold::native::buffers::{Buffer, is_integer, names_a_length, pointee};

/// A call with no more room than this is also made with each smaller capacity.
const SWEPT: usize = 256;

fn is_unchanged(declared: &Type) -> bool {
    match &declared.form {
        Form::Pointer(to) | Form::Reference(to) | Form::Array(to, _) | Form::View(to) => {
            to.is_const || matches!(declared.form, Form::View(_)) && matches!(to.form, Form::Char)
        }
        form => matches!(form, Form::Number(_) | Form::Char | Form::Choice(_)),
    }
}

impl Call<'_> {
    /// `values` are what is passed for the parameters.
    pub(super) fn give_capacities(
        &mut self,
        buffers: &[Option<Buffer>],
        names: &[String],
        values: &[String],
    ) {
        let all = &self.function.parameters;
        for (at, buffer) in buffers.iter().enumerate() {
            let Some(Buffer::Output(capacity)) = *buffer else { continue };
            let by_address = all.iter().position(|it| {
                it.passing != Passing::Value
                    && !it.read_only
                    && is_integer(it)
                    && names_a_length(&it.name, false)
            });
            let Some(told) = capacity.or(by_address) else { continue };
            // A function that is told its room must cope with too little.
            let is_tight =
                self.care == Care::Bold && (capacity.is_some() || self.is_read_first(&all[told]));
            let room = if is_tight { TIGHT_ROOM } else { BUFFER_ROOM };
            self.tell(&names[told], all[told].dtype.unwrap_or(DType::U64), room);
            if let Some(Argument::Settled(arg)) =
                self.arguments.get_mut(&names[told]).filter(|_| capacity.is_none())
            {
                (arg.shape, arg.role) = (vec!["1".into()], "inout");
            }
            if let Some(Argument::Settled(arg)) = self.arguments.get_mut(&names[at]) {
                arg.shape = vec![room.into()];
            }
            if is_tight && self.sweep(at, told, names, values).is_none() {
                self.notes.push(format!(
                    "`{}` is far too small in a few checks, but never just too small",
                    names[told]
                ));
            }
        }
    }

    /// Whether a number that is passed by its address brings something in.
    fn is_read_first(&self, parameter: &Parameter) -> bool {
        let is_value = |at: &usize| {
            self.code[*at].text == parameter.name
                && (parameter.passing == Passing::Reference
                    || text_at(self.code, at.wrapping_sub(1)) == "*")
        };
        (0..self.code.len()).find(is_value).is_some_and(|at| text_at(self.code, at + 1) != "=")
    }

    /// Whether it is the address of one integer, such as how much was written.
    fn is_one_integer(&self, parameter: &Parameter) -> bool {
        let body = &self.function.body;
        let mut uses = (2..body.len()).filter(|at| body[*at].text == parameter.name);
        let is_plain = |at: usize| {
            matches!(
                [at - 2, at - 1, at + 1].map(|it| text_at(body, it)),
                [_, "*" | "!", _] | ["if", "(", _] | [_, _, "&&" | "==" | "!=" | "?"]
            ) && !["++", "["].contains(&text_at(body, at + 1))
        };
        is_integer(parameter) && (parameter.passing == Passing::Reference || uses.all(is_plain))
    }

    /// Only the code knows how much room it needs, so the wrapper tries each capacity on a spare
    /// buffer, and keeps a digest of each call. `None` where those calls would change an argument.
    fn sweep(&mut self, at: usize, told: usize, names: &[String], values: &[String]) -> Option<()> {
        let function = self.function;
        if *self.language == RUST || told >= values.len() {
            return None;
        }
        let (mut arguments, mut locals) = (values.to_vec(), Vec::new());
        for (place, it) in function.parameters.iter().enumerate().take(values.len()) {
            if place == at {
                arguments[at] =
                    self.dialect.pointer(pointee(&it.declared)?, "(fairlap_spare + 64)");
            } else if place == told && it.passing == Passing::Value {
                arguments[told] = self.dialect.number(&it.declared, "fairlap_room");
            } else if place == told || !is_unchanged(&it.declared) {
                let (Form::Pointer(to) | Form::Reference(to)) = &it.declared.form else {
                    return None;
                };
                (place == told || self.is_one_integer(it)).then_some(())?;
                let (local, own) = (format!("spare_{}", names[place]), passed(&names[place]));
                let value = if place == told { "fairlap_room".into() } else { format!("*{own}") };
                let address = if it.passing == Passing::Pointer { "&" } else { "" };
                arguments[place] = format!("{address}{local}");
                locals.push((format!("{} {local} = {value};", to.name), local));
            }
        }
        let call = format!("{}{}({})", function.qualifier, function.name, arguments.join(", "));
        let mut call = match function.result.as_ref().map(|it| &it.declared.form) {
            None => format!("{call};"),
            Some(Form::Pointer(_)) => format!("fairlap_seen = !!{call};"),
            Some(Form::Number(dtype)) if dtype.float_part().is_some() => return None,
            Some(Form::Number(_) | Form::Char | Form::Choice(_)) => {
                format!("fairlap_seen = (int64_t){call};")
            }
            Some(_) => return None,
        };
        if *self.language == CPP {
            call = format!("try {{ {call} }} catch (...) {{ fairlap_seen = INT64_MIN; }}");
        }
        let least = u8::from(self.needs_some_room(&function.parameters[told].name));
        let address = if function.parameters[told].passing == Passing::Value { "" } else { "*" };
        let given = format!("(size_t){address}{}", passed(&names[told]));
        let name = format!("{}_by_capacity", names[at]);
        let digests = passed(&self.new_output(&name, DType::U64, &(SWEPT + 1).to_string()));
        let mix = |start: &str, bytes: &str| {
            format!("fairlap_mix({digests} + fairlap_room, {start}, {bytes});")
        };
        let mut lines = vec![
            format!(
                "for (size_t fairlap_room = {least}; {given} <= {SWEPT} && fairlap_room <= {given}; fairlap_room++) {{"
            ),
            "static unsigned char fairlap_spare[4096] __attribute__((aligned(64)));".into(),
            format!("memset(fairlap_spare, 0x55, {SWEPT} + 128);"),
            "int64_t fairlap_seen = 0;".into(),
        ];
        lines.extend(locals.iter().map(|it| it.0.clone()));
        lines.extend(self.sets_errno().then(|| "errno = 0;".into()));
        lines.push(call);
        lines.extend(self.sets_errno().then(|| mix("&errno", "sizeof errno")));
        let seen = locals.iter().map(|it| it.1.as_str()).chain(["fairlap_seen"]);
        lines.extend(seen.map(|it| mix(&format!("&{it}"), &format!("sizeof {it}"))));
        lines.extend([mix("fairlap_spare", &format!("{SWEPT} + 128")), "}".into()]);
        self.before.extend(lines);
        Some(())
    }

    /// Whether the code takes something from the capacity, and never tests it for 0.
    fn needs_some_room(&self, capacity: &str) -> bool {
        let code = self.code;
        let uses = (0..code.len()).filter(|at| code[*at].text == capacity);
        let mut uses =
            uses.map(|at| [at.wrapping_sub(1), at + 1, at + 2].map(|it| text_at(code, it)));
        uses.clone().any(|it| it[0] == "--" || ["-", "--"].contains(&it[1]))
            && !uses.any(|it| {
                matches!(
                    it,
                    ["!", ..] | [_, "==" | "!=" | ">" | "<=", "0"] | [_, "<", _] | ["(", ")", _]
                )
            })
    }
}
