//! A C file: its headers, its helpers and the function's head.

mod expressions;
mod helpers;
mod statements;

use std::collections::HashMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::lines::{Layout, Lines};
use super::names::{self, Names, Spelling};
use super::scopes::Scopes;
use crate::ir::{Buffer, Function, Label, Parameter, Type};
use crate::kernel::Half;

const LAYOUT: Layout = Layout { indent: "    ", comment: "//", continuation: "" };
const SPELLING: Spelling = Spelling { ignores_case: false, is_reserved };

/// Keywords, and the types and macros of the headers that follow no pattern.
const RESERVED: &str = "alignas alignof asm auto bool break case char complex const constexpr \
    continue default do double else enum extern false float for goto if imaginary inline int linux \
    long math_errhandling nullptr register restrict return short signed size_t sizeof static \
    static_assert stderr stdin stdout struct switch thread_local true typedef typeof typeof_unqual \
    union unix unsigned void volatile while int8_t int16_t int32_t int64_t uint8_t uint16_t \
    uint32_t uint64_t I NAN INFINITY NULL EOF BUFSIZ NFDBITS MAXFLOAT L_ctermid L_tmpnam P_tmpdir \
    BIG_ENDIAN LITTLE_ENDIAN PDP_ENDIAN BYTE_ORDER FD_SETSIZE FILENAME_MAX FOPEN_MAX MB_CUR_MAX \
    RAND_MAX TMP_MAX WCONTINUED WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED M_E M_PI M_PI_2 M_PI_4 \
    M_1_PI M_2_PI M_2_SQRTPI M_LN2 M_LN10 M_LOG2E M_LOG10E M_SQRT2 M_SQRT1_2";
const MACRO_FAMILIES: &str =
    "FP_ HUGE_VAL EXIT_ MATH_ERR SEEK_ INT UINT PTRDIFF_ SIG_ATOMIC_ SIZE_ WCHAR_ WINT_";

/// Each header, with words that show a need for it.
const HEADERS: [(&str, &[&str]); 5] = [
    ("complex", &[" complex", "CMPLX"]),
    ("stdbool", &["bool", "true", "false"]),
    ("stdint", &[""]),
    ("stdio", &["fprintf("]),
    ("stdlib", &["abort("]),
];

/// glibc 2.36 defines these for GCC alone.
const COMPLEX_FROM_PARTS: &str = "\
#ifndef CMPLX
#define CMPLX(re, im) __builtin_complex((double)(re), (double)(im))
#define CMPLXF(re, im) __builtin_complex((float)(re), (float)(im))
#endif
";

const WRAP_AROUND: &str = "\
// Signed integers wrap around, as in NumPy. Other compilers than GCC need -fwrapv.
#ifndef __clang__
#pragma GCC optimize(\"wrapv\")
#endif
";

struct Printer<'a> {
    function: &'a Function,
    /// Arrays that are converted at each load or store.
    halves: &'a HashMap<Buffer, Half>,
    scopes: &'a Scopes<'a>,
    names: Names<'a>,
    labels: HashMap<Label, String>,
    /// Definitions by name.
    helpers: IndexMap<String, String>,
    needs_math: bool,
    lines: Lines,
}

pub(crate) fn c(function: &Function, halves: &HashMap<Buffer, Half>) -> String {
    let scopes = Scopes::of(function);
    names::without_hiding(function, &SPELLING, |names| {
        let mut printer = Printer {
            function,
            halves,
            scopes: &scopes,
            names,
            labels: HashMap::new(),
            helpers: IndexMap::new(),
            needs_math: false,
            lines: Lines::new(&LAYOUT, 0),
        };
        printer.definition();
        (printer.file(), printer.names)
    })
}

impl Printer<'_> {
    fn definition(&mut self) {
        let mut parameters = self.function.parameters.iter().map(|parameter| match *parameter {
            Parameter::Scalar(var) => {
                format!("{} {}", type_name(var.ty), self.names.declare_var(var, ""))
            }
            Parameter::Array { buffer, is_written } => {
                let qualifier = if is_written { "" } else { "const " };
                let name = self.names.declare_buffer(buffer, "");
                let element = match self.halves.get(&buffer) {
                    Some(Half::Float16) => "_Float16",
                    Some(Half::Bfloat16) => "uint16_t",
                    None => type_name(buffer.ty),
                };
                format!("{qualifier}{element} *restrict {name}")
            }
        });
        let parameters = parameters.join(", ");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        self.lines.code(&format!("void {}({parameters}) {{", self.function.symbol));
        self.block(&self.function.body);
        self.lines.code("}");
    }

    fn file(&self) -> String {
        let mut code: String = self.helpers.values().flat_map(|it| [it, "\n\n"]).collect();
        code += &self.lines.text;

        let needed = HEADERS.iter().filter(|it| it.1.iter().any(|word| code.contains(word)));
        let mut headers: Vec<_> = needed.map(|it| it.0).collect();
        headers.extend(self.needs_math.then_some("math"));
        headers.sort_unstable();

        let mut file = Lines::new(&LAYOUT, 0);
        self.function.preface.iter().for_each(|it| file.comment(it));
        file.blank();
        headers.iter().for_each(|it| file.code(&format!("#include <{it}.h>")));
        let passages = [
            code.contains("CMPLX").then_some(COMPLEX_FROM_PARTS),
            self.function.may_overflow.then_some(WRAP_AROUND),
            Some(&code),
        ];
        for passage in passages.into_iter().flatten() {
            file.blank();
            file.text += passage;
        }
        file.text
    }
}

fn is_reserved(name: &str) -> bool {
    // No macro ends in a number after an underscore, save those that are listed.
    let has_suffix = name.rsplit_once('_').is_some_and(|it| it.1.parse::<u32>().is_ok());
    let is_macro = name.contains('_')
        && !has_suffix
        && MACRO_FAMILIES.split(' ').any(|it| name.starts_with(it));
    is_macro || RESERVED.split(' ').any(|it| it == name)
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I8 => "int8_t",
        Type::U8 => "uint8_t",
        Type::I16 => "int16_t",
        Type::U16 => "uint16_t",
        Type::I32 => "int32_t",
        Type::U32 => "uint32_t",
        Type::I64 => "int64_t",
        Type::U64 => "uint64_t",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::C64 => "float complex",
        Type::C128 => "double complex",
    }
}

fn math_suffix(ty: Type) -> &'static str {
    if ty.part() == Type::F32 { "f" } else { "" }
}
