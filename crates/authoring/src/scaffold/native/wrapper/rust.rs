//! A wrapper in Rust.

use fairlap_task::prototype::{Form, Function, Type};
use fairlap_task::{DType, WRAPPER_ENTRY};
use itertools::Itertools;

use super::call::passed;
use super::dialect::{Body, Dialect, HEADING, RESULT, Sink, indented};
use crate::scaffold::draft::DraftArg;

pub(super) struct InRust;

fn dtype_name(dtype: DType) -> String {
    match dtype.float_part() {
        Some(part) if part != dtype => format!("[{part}; 2]"),
        _ => dtype.to_string(),
    }
}

/// Whether a container holds text, and else how to cast an array to its elements.
fn cast(container: &Type) -> Option<String> {
    match &container.form {
        Form::Owned(of) | Form::View(of) if matches!(of.form, Form::Char) => None,
        Form::Owned(of) | Form::View(of)
            if of.dtype().is_some() || matches!(of.form, Form::Record(_)) =>
        {
            Some(format!("as *mut {}", of.name))
        }
        _ => Some("as *mut _".into()),
    }
}

fn slice(container: &Type, array: &str, length: &str) -> String {
    match cast(container) {
        None => {
            format!("from_utf8_unchecked(from_raw_parts({array} as *const u8, {length} as usize))")
        }
        Some(cast) => format!("from_raw_parts({array} {cast}, {length} as usize)"),
    }
}

impl Dialect for InRust {
    fn number(&self, declared: &Type, value: &str) -> String {
        match declared.name.as_str() {
            "char" => format!("{value} as u8 as char"),
            name => format!("{value} as {name}"),
        }
    }

    fn choice(&self, declared: &Type, variants: &[String], index: &str) -> String {
        let arms = variants
            .iter()
            .enumerate()
            .map(|(at, it)| format!("{at} => {}::{it}, ", declared.name));
        format!("match {index} {{ {}_ => unreachable!() }}", String::from_iter(arms))
    }

    fn element(&self, array: &str) -> String {
        format!("*{array}.add(fairlap_at)")
    }

    fn pointer(&self, _: &Type, array: &str) -> String {
        format!("{array} as *mut _")
    }

    fn fixed(&self, _: &Type, array: &str) -> String {
        format!("std::ptr::read({array} as *const _)")
    }

    fn record(&self, declared: &Type, fields: &[(&str, &Type, String)]) -> String {
        let fields = fields.iter().map(|(field, _, value)| format!("{field}: {value}"));
        format!("{} {{ {} }}", declared.name, fields.format(", "))
    }

    fn view(&self, declared: &Type, array: &str, length: &str) -> String {
        match cast(declared) {
            Some(cast) if !declared.is_const => {
                format!("from_raw_parts_mut({array} {cast}, {length} as usize)")
            }
            _ => slice(declared, array, length),
        }
    }

    fn copy(&self, declared: &Type, array: &str, length: &str) -> String {
        match cast(declared) {
            None => format!("String::from({})", slice(declared, array, length)),
            // Its elements need not be `Clone`.
            Some(_) => format!(
                "{}.iter().map(|it| std::ptr::read(it)).collect::<Vec<_>>()",
                slice(declared, array, length)
            ),
        }
    }

    fn lend(&self, declared: &Type, array: &str, length: &str) -> Option<String> {
        let (container, cast) =
            cast(declared).map_or(("String", "as *mut u8".into()), |it| ("Vec", it));
        Some(format!(
            "ManuallyDrop::new({container}::from_raw_parts({array} {cast}, {length} as usize, {length} as usize))"
        ))
    }

    fn row(&self, array: &str, columns: &str) -> String {
        format!("{array}.add(fairlap_at * {columns} as usize)")
    }

    fn list(&self, _: &Type, length: &str, element: &str) -> String {
        format!("(0..{length} as usize).map(|fairlap_at| {element}).collect::<Vec<_>>()")
    }

    fn words(&self, of: &Type, array: &str, length: &str) -> String {
        let owned = if matches!(of.form, Form::Owned(_)) { ".map(String::from)" } else { "" };
        let text = Type::new("str", Form::View(Type::new("u8", Form::Char).into()));
        format!(
            "{}.split_terminator('\\x1f'){owned}.collect::<Vec<_>>()",
            slice(&text, array, length)
        )
    }

    fn some(&self, value: &str) -> String {
        format!("Some({value})")
    }

    fn bind(&self, local: &str, _: &Type, value: &str) -> String {
        format!("let mut {local} = {value};")
    }

    fn pass(&self, local: &str, parameter: &Type, is_lent: bool) -> String {
        match &parameter.form {
            _ if is_lent => format!("&*{local}"),
            Form::Reference(to) | Form::Pointer(to) if to.is_const => format!("&{local}"),
            Form::Reference(_) | Form::Pointer(_) => format!("&mut {local}"),
            _ => local.into(),
        }
    }

    fn start_sink(&self, sink: &Sink) -> String {
        format!("let mut {} = 0;", sink.used)
    }

    fn store(&self, array: &str, value: &str) -> String {
        format!("*{array} = ({value}) as _;")
    }

    fn put_one(&self, sink: &Sink, value: &str) -> String {
        format!("{{ let it = {value}; {} }}", self.put_many(sink, "std::ptr::addr_of!(it)", "1"))
    }

    fn put_many(&self, sink: &Sink, start: &str, count: &str) -> String {
        let Sink { array, room, used, beyond } = sink;
        let beyond = beyond.as_deref().unwrap_or("std::ptr::null_mut()");
        format!("fairlap_put({array}, {room}, &mut {used}, {start}.cast(), {count}, {beyond});")
    }

    fn contents(&self, _: &Type, place: &str) -> (String, String) {
        (format!("{place}.as_ptr()"), format!("{place}.len()"))
    }

    fn index_of(&self, declared: &Type, variants: &[String], place: &str) -> String {
        let arms = variants
            .iter()
            .enumerate()
            .map(|(at, it)| format!("{}::{it} => {at}_i64", declared.name));
        format!("match {place} {{ {} }}", arms.format(", "))
    }

    fn each(&self, place: &str, item: &str) -> (String, String) {
        (format!("for {item} in {place}.iter() {{"), format!("(*{item})"))
    }

    fn if_held(&self, declared: &Type, place: &str, item: &str) -> [String; 3] {
        let (test, variant) = if matches!(declared.form, Form::Optional(_)) {
            ("is_some", "Some")
        } else {
            ("is_ok", "Ok")
        };
        [
            format!("{place}.{test}()"),
            format!("if let {variant}({item}) = &{place} {{"),
            format!("(*{item})"),
        ]
    }

    fn error_digest(&self, place: &str) -> String {
        format!("{place}.as_ref().err().map_or(0_u64, |it| FairlapError(it).digest())")
    }

    fn part(&self, place: &str, index: usize) -> String {
        format!("{place}.{index}")
    }

    fn position(&self, pointer: &str, arrays: &[String]) -> String {
        let all = arrays.iter().map(|it| format!("{it} as usize")).join(", ");
        format!("fairlap_position({pointer} as usize, &[{all}])")
    }

    fn file(&self, function: &Function, args: &[DraftArg], body: &Body) -> String {
        let returned = args.iter().find(|it| it.role == "return").map(|it| dtype_name(it.dtype));
        let parameter = |arg: &DraftArg| {
            let pointer = match arg.role {
                _ if arg.shape.is_empty() => "",
                "in" => "*const ",
                _ => "*mut ",
            };
            format!("        {}: {pointer}{},\n", passed(&arg.name), dtype_name(arg.dtype))
        };
        let parameters =
            String::from_iter(args.iter().filter(|it| it.role != "return").map(parameter));
        let call = format!(
            "let {RESULT} = super::{}r#{}({});",
            function.qualifier,
            function.name,
            body.arguments.join(", ")
        );
        let last = Vec::from_iter(returned.iter().map(|it| format!("{RESULT} as {it}")));
        let statements = indented(&[body.before, &[call], body.after, &last].concat(), 2);
        let modules = function
            .qualifier
            .split("::")
            .take_while(|it| it.starts_with(char::is_lowercase))
            .join("::");
        let types =
            if modules.is_empty() { modules } else { format!("    use super::{modules}::*;\n") };
        let returned = returned.map(|it| format!(" -> {it}")).unwrap_or_default();
        format!(
            "{HEADING}mod fairlap_wrapper {{\n{types}{}\n    #[unsafe(no_mangle)]\n    \
            pub unsafe extern \"C\" fn {WRAPPER_ENTRY}(\n{parameters}    ){returned} {{\n{statements}    }}\n}}\n",
            include_str!("helpers.rs.in")
        )
    }
}
