//! A wrapper in C or C++.

use fairlap_task::WRAPPER_ENTRY;
use fairlap_task::prototype::tokens::spell;
use fairlap_task::prototype::{Form, Function, Type};
use itertools::Itertools;

use super::call::passed;
use super::dialect::{Body, Dialect, HEADING, RESULT, Sink, indented};
use crate::scaffold::draft::DraftArg;

pub(super) const IN_PLACE: &str = "FairlapInPlace";

pub(super) struct InC {
    pub is_cpp: bool,
}

fn is_string(declared: &Type) -> bool {
    matches!(&declared.form, Form::Owned(of) if matches!(of.form, Form::Char))
        && !declared.name.contains("vector")
}

fn element_of(container: &Type) -> &Type {
    match &container.form {
        Form::Owned(of) | Form::View(of) => of,
        _ => container,
    }
}

/// A container's own name may hold a template's parameter.
fn name(declared: &Type) -> String {
    match &declared.form {
        Form::Owned(_) if is_string(declared) => "std::string".into(),
        Form::Owned(of) => format!("std::vector<{}>", name(of)),
        Form::View(of) if declared.name.to_lowercase().contains("span") => {
            format!("std::span<{}>", with_const(of))
        }
        Form::Array(of, extent) if declared.name.is_empty() => {
            format!("__typeof__({}[{}])", name(of), spell(extent))
        }
        _ => declared.name.clone(),
    }
}

fn with_const(declared: &Type) -> String {
    format!("{}{}", if declared.is_const { "const " } else { "" }, name(declared))
}

/// A C++ container that changes `array` itself, and then writes its length to `told`. What it has
/// gained goes into the digest `beyond`.
pub(super) fn in_place(
    declared: &Type,
    array: &str,
    length: &str,
    told: &str,
    beyond: &str,
) -> String {
    format!(
        "{IN_PLACE}<{}>({array}, {length}, {}, {told}, {beyond})",
        name(declared),
        is_string(declared)
    )
}

impl InC {
    /// Statements that make one value, which they name `it`.
    fn made(&self, statements: &str) -> String {
        match self.is_cpp {
            true => format!("[&] {{ {statements} return it; }}()"),
            false => format!("({{ {statements} it; }})"),
        }
    }

    fn put(sink: &Sink, start: &str, count: &str) -> String {
        let Sink { array, room, used, beyond } = sink;
        let (width, beyond) = (format!("sizeof *{array}"), beyond.as_deref().unwrap_or("NULL"));
        format!(
            "fairlap_put({array}, {room} * {width}, &{used}, {start}, ({count}) * {width}, {beyond});"
        )
    }
}

impl Dialect for InC {
    fn number(&self, declared: &Type, value: &str) -> String {
        format!("({}){value}", declared.name)
    }

    fn choice(&self, declared: &Type, variants: &[String], index: &str) -> String {
        let scope = if self.is_cpp {
            format!("{}::", declared.name.trim_start_matches("enum "))
        } else {
            String::new()
        };
        let all = variants.iter().map(|it| format!("{scope}{it}")).join(", ");
        self.made(&format!("const {0} all[] = {{{all}}}; {0} it = all[{index}];", declared.name))
    }

    fn element(&self, array: &str) -> String {
        format!("{array}[fairlap_at]")
    }

    fn pointer(&self, to: &Type, array: &str) -> String {
        format!("({} *){array}", with_const(to))
    }

    fn fixed(&self, declared: &Type, array: &str) -> String {
        format!("*({} *){array}", name(declared))
    }

    fn record(&self, declared: &Type, fields: &[(&str, &Type, String)]) -> String {
        let set = |(field, declared, value): &(&str, &Type, String)| match declared.form {
            Form::Array(..) => format!("memcpy((void *)&it.{field}, &{value}, sizeof it.{field});"),
            _ => format!("it.{field} = {value};"),
        };
        let empty = if self.is_cpp { "{}" } else { " = {0}" };
        self.made(&format!("{} it{empty}; {}", declared.name, fields.iter().map(set).join(" ")))
    }

    fn view(&self, declared: &Type, array: &str, length: &str) -> String {
        format!(
            "{}({}, (size_t){length})",
            name(declared),
            self.pointer(element_of(declared), array)
        )
    }

    fn copy(&self, declared: &Type, array: &str, length: &str) -> String {
        let start = self.pointer(&element_of(declared).clone().with_const(true), array);
        format!("{}({start}, {start} + {length})", name(declared))
    }

    fn lend(&self, declared: &Type, array: &str, length: &str) -> Option<String> {
        let is_packed = element_of(declared).name == "bool";
        (!is_packed).then(|| {
            format!("FairlapLent<{}>({array}, {length}, {})", name(declared), is_string(declared))
        })
    }

    fn row(&self, array: &str, columns: &str) -> String {
        format!("({array} + fairlap_at * {columns})")
    }

    fn list(&self, of: &Type, length: &str, element: &str) -> String {
        let (of, each) = (
            name(of),
            format!("for (size_t fairlap_at = 0; fairlap_at < (size_t){length}; fairlap_at++)"),
        );
        self.made(&match self.is_cpp {
            true => format!(
                "std::vector<{of}> it; it.reserve({length}); {each} it.push_back({element});"
            ),
            false => format!(
                "{of} *it = malloc({length} * sizeof *it + 1); {each} it[fairlap_at] = {element};"
            ),
        })
    }

    fn words(&self, of: &Type, array: &str, length: &str) -> String {
        format!("fairlap_words<{}>((const char *){array}, {length})", name(of))
    }

    fn some(&self, value: &str) -> String {
        value.into()
    }

    fn bind(&self, local: &str, _: &Type, value: &str) -> String {
        format!("{} {local} = {value};", if self.is_cpp { "auto" } else { "__auto_type" })
    }

    fn pass(&self, local: &str, parameter: &Type, is_lent: bool) -> String {
        match &parameter.form {
            _ if is_lent => format!("{local}.get()"),
            Form::Pointer(to) | Form::Array(to, _) if parameter.name.is_empty() => {
                match to.is_const {
                    true => format!("(const __typeof__({local}) *)&{local}"),
                    false => format!("&{local}"),
                }
            }
            // The copy is not compared, so a rewrite must not be able to change it.
            Form::Reference(to) | Form::View(to) if to.is_const => {
                format!("std::as_const({local})")
            }
            Form::Reference(_) | Form::View(_) => local.into(),
            _ if self.is_cpp => format!("std::move({local})"),
            _ => local.into(),
        }
    }

    fn start_sink(&self, sink: &Sink) -> String {
        format!("size_t {} = 0;", sink.used)
    }

    fn store(&self, array: &str, value: &str) -> String {
        format!("*{array} = {value};")
    }

    fn put_one(&self, sink: &Sink, value: &str) -> String {
        format!("{{ __typeof__(*{}) it = {value}; {} }}", sink.array, Self::put(sink, "&it", "1"))
    }

    fn put_many(&self, sink: &Sink, start: &str, count: &str) -> String {
        Self::put(sink, start, count)
    }

    fn contents(&self, declared: &Type, place: &str) -> (String, String) {
        match declared.form {
            Form::Array(..) => (format!("&{place}"), format!("sizeof {place} / sizeof {place}[0]")),
            _ => (format!("{place}.data()"), format!("{place}.size()")),
        }
    }

    fn index_of(&self, _: &Type, _: &[String], place: &str) -> String {
        format!("(int64_t){place}")
    }

    fn each(&self, place: &str, item: &str) -> (String, String) {
        match self.is_cpp {
            true => (format!("for (const auto &{item} : {place}) {{"), item.into()),
            false => {
                let count = format!("sizeof {place} / sizeof {place}[0]");
                (
                    format!("for (size_t {item} = 0; {item} < {count}; {item}++) {{"),
                    format!("{place}[{item}]"),
                )
            }
        }
    }

    fn if_held(&self, _: &Type, place: &str, _: &str) -> [String; 3] {
        [format!("!!{place}"), format!("if ({place}) {{"), format!("(*{place})")]
    }

    fn error_digest(&self, _: &str) -> String {
        "0".into()
    }

    fn part(&self, place: &str, index: usize) -> String {
        format!("std::get<{index}>({place})")
    }

    fn position(&self, pointer: &str, arrays: &[String]) -> String {
        let (all, count) = (arrays.join(", "), arrays.len());
        self.made(&format!(
            "const void *all[] = {{{all}}}; int64_t it = fairlap_position({pointer}, all, {count});"
        ))
    }

    fn file(&self, function: &Function, args: &[DraftArg], body: &Body) -> String {
        let returned = args.iter().find(|it| it.role == "return").map(|it| it.dtype.c_name());
        let parameter = |arg: &DraftArg| {
            let pointer = if arg.shape.is_empty() { " " } else { " *" };
            let constant = if arg.role == "in" && !arg.shape.is_empty() { "const " } else { "" };
            format!("    {constant}{}{pointer}{}", arg.dtype.c_name(), passed(&arg.name))
        };
        let parameters = args.iter().filter(|it| it.role != "return").map(parameter).join(",\n");
        let mut call =
            format!("{}{}({});", function.qualifier, function.name, body.arguments.join(", "));
        if function.result.is_some() {
            call.insert_str(
                0,
                &format!("{} {RESULT} = ", if self.is_cpp { "auto &&" } else { "__auto_type" }),
            );
        }
        let mut lines = [&[call], body.after].concat();
        lines.extend(returned.map(|_| format!("return {RESULT};")));
        if let Some(threw) = &body.threw {
            lines.insert(0, "try {".into());
            lines.push("} catch (const std::exception &error) {".into());
            lines.push(format!("*{threw} = typeid(error).hash_code() | 1;"));
            lines.extend(["} catch (...) {".into(), format!("*{threw} = 2;"), "}".into()]);
            lines.extend(returned.map(|_| "return 0;".to_owned()));
        }
        let statements = indented(&[body.before, &lines].concat(), 1);
        let mut helpers = include_str!("helpers.h").to_owned();
        if self.is_cpp {
            helpers = format!("{helpers}\n{}", include_str!("helpers.hpp"));
        }
        if statements.contains(IN_PLACE) {
            helpers += include_str!("in_place.hpp");
        }
        let linkage = if self.is_cpp { "extern \"C\" " } else { "" };
        let open =
            String::from_iter(function.namespaces.iter().map(|it| format!("namespace {it} {{\n")));
        let (close, returned) =
            ("}\n".repeat(function.namespaces.len()), returned.unwrap_or("void"));
        format!(
            "{HEADING}{helpers}\n{open}{linkage}{returned} {WRAPPER_ENTRY}(\n{parameters}) {{\n{statements}}}\n{close}"
        )
    }
}
