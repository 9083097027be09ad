//! A returned pointer, whose type does not say how much it points to, or whose memory that is.

use fairlap_task::prototype::tokens::{Token, enclosed, has, spell, split, text_at, until};
use fairlap_task::prototype::{Form, Parameter, Passing, Type};
use fairlap_task::{DType, Error, RUST, Result};
use itertools::Itertools;

use super::call::{Call, passed};
use super::dialect::RESULT;
use super::pointed::{is_its_length, returned, returns_a_global, stores_nul};
use crate::scaffold::draft::Care;
use crate::scaffold::native::buffers::{is_integer, names_a_length};

const ALLOCATORS: [&str; 6] = ["malloc", "calloc", "realloc", "aligned_alloc", "strdup", "strndup"];

impl Call<'_> {
    /// `names` are the task's for the function's parameters.
    pub(super) fn output_pointer(&mut self, to: &Type, names: &[String]) -> Result<()> {
        let (function, arrays) = (self.function, self.lent_arrays());
        let is_parameter = |it: &Token| {
            function
                .parameters
                .iter()
                .any(|own| own.name == it.text && own.passing == Passing::Pointer)
        };
        let returns_parameter = returned(&function.body)
            .any(|it| it.first().is_some_and(is_parameter) && text_at(it, 1) != "[");
        let is_from_malloc = ALLOCATORS.iter().any(|it| has(self.code, it));
        let is_allocated = !to.is_const
            && !returns_parameter
            && (is_from_malloc
                || has(&function.body, "new")
                || function.body.iter().any(|it| it.text.to_lowercase().contains("alloc")));
        let is_literal =
            returns_a_global(function, self.outline, 0) || has(&function.body, "static");
        if !is_allocated && !arrays.is_empty() && (returns_parameter || !is_literal) {
            self.output_number(
                "result_position",
                DType::I64,
                &self.dialect.position(RESULT, &arrays),
                0,
            );
            return Ok(());
        }
        let unknown = || {
            let cause = format!(
                "`{}` returns a pointer, and nothing says how much it points to",
                function.name
            );
            Error::new(
                cause,
                "add a parameter such as `size_t *length`, and set it to the number of elements",
            )
        };
        let bytes = Type::new("uint8_t", Form::Number(DType::U8));
        let to = if matches!(to.form, Form::Void) { &bytes } else { to };
        let is_text = matches!(to.form, Form::Char);
        let length = self.returned_length(to, names).ok_or_else(unknown)?;
        let block = self
            .block(to)
            .ok_or_else(|| self.refusal("compare", &format!("the returned `{}`", to.name)))?;
        self.output_number("result_is_there", DType::Bool, &format!("{RESULT} != NULL"), 0);
        self.after.push(format!("if ({RESULT}) {{"));
        self.after.push(format!("const size_t fairlap_length = {length};"));
        self.output_number("result_length", DType::U64, "fairlap_length", 0);
        let sink = self.sink("result", if is_text { DType::U8 } else { block.dtype }, None);
        self.after.push(self.dialect.put_many(
            &sink,
            RESULT,
            &format!("fairlap_length * {}", block.count()),
        ));
        if is_allocated && has(&function.body, "new") && !is_from_malloc {
            self.after.push(format!("delete[] {RESULT};"));
        } else if is_allocated && is_from_malloc {
            self.after.push(format!("free({RESULT});"));
        }
        self.after.push("}".into());
        Ok(())
    }

    /// An expression for how many elements are compared.
    fn returned_length(&mut self, to: &Type, names: &[String]) -> Option<String> {
        if *self.language == RUST {
            return None;
        }
        let (function, is_text) = (self.function, matches!(to.form, Form::Char));
        let counts = function.parameters.iter().zip(names).filter(|(it, _)| {
            it.passing != Passing::Value
                && !it.read_only
                && is_integer(it)
                && names_a_length(&it.name, true)
        });
        let only = |test: &dyn Fn(&Parameter) -> bool| {
            counts.clone().filter(|it| test(it.0)).map(|it| it.1).exactly_one().ok()
        };
        let shown = only(&|it| is_its_length(&it.name, &function.body, is_text));
        let mut told = shown.or(only(&|it| it.name.len() == 1 || names_a_length(&it.name, false)));
        let is_bold = self.care == Care::Bold;
        let allocated = self.allocated_length(returned(&function.body), names).filter(|_| !is_text);
        // A mere count may be of anything, so it is the last resort.
        if !is_text && (!is_bold || allocated.is_none()) {
            told = told.or(only(&|_| true));
        }
        let is_string = is_text && (told.is_none() || shown.is_none() && is_bold)
            || to.dtype().is_some_and(|it| it.bytes() == 1)
                && told.is_some()
                && stores_nul(&function.body, self.code, is_text);
        let string = format!("strlen((const char *){RESULT})");
        let (length, guess) = match told.map(|it| (it, format!("(size_t)*{}", passed(it)))) {
            Some((name, told)) if is_string => (
                format!("({{ size_t it = {string} + 1; it < {told} ? {told} : it; }})"),
                format!("up to its NUL, or as far as `{name}` says if that is further"),
            ),
            Some((name, told)) => (told, format!("as far as `{name}` says")),
            None if is_string => (string, "up to its NUL".into()),
            None => (allocated?, "as far as it was allocated".into()),
        };
        self.notes.push(format!("what is returned is compared {guess}; the wrapper decides that"));
        Some(length)
    }

    /// From `p = malloc(n * sizeof *p)` or the like, where `p` is returned and `n` is a parameter.
    fn allocated_length<'a>(
        &self,
        mut returned: impl Iterator<Item = &'a [Token]>,
        names: &[String],
    ) -> Option<String> {
        let (body, parameters) = (&self.function.body, &self.function.parameters);
        let value_of = |name: &str| {
            let at = (0..body.len())
                .find(|at| body[*at].text == name && text_at(body, at + 1) == "=")?;
            Some(until(&body[at + 2..], &[";"]))
        };
        let (variable, value) =
            returned.find_map(|it| Some((&it.last()?.text, value_of(&it.last()?.text)?)))?;
        let at =
            value.iter().position(|it| ["malloc", "calloc", "new"].contains(&it.text.as_str()))?;
        let open = at + value[at..].iter().position(|it| ["(", "["].contains(&it.text.as_str()))?;
        let in_wrapper =
            |token: &Token| match parameters.iter().position(|it| it.name == token.text) {
                Some(position) => Some(Token::new(passed(&names[position]))),
                None if token.text == *variable => Some(Token::new(RESULT)),
                // A local variable is out of the wrapper's sight.
                None => value_of(&token.text).is_none().then(|| token.clone()),
            };
        let written = enclosed(value, open).0.iter().map(in_wrapper).collect::<Option<Vec<_>>>()?;
        let product =
            Vec::from_iter(split(&written, ",").into_iter().map(|it| format!("({})", spell(it))))
                .join(" * ");
        Some(if value[at].text == "new" {
            product
        } else {
            format!("{product} / sizeof *{RESULT}")
        })
    }
}
