//! A Fortran file: one subroutine, with its declarations and the helpers that it contains.

mod expressions;
mod helpers;
mod statements;

use std::collections::HashMap;
use std::mem;

use indexmap::IndexMap;

use super::lines::{Layout, Lines};
use super::names::{self, Names, Spelling};
use super::scopes::Scopes;
use crate::ir::{Buffer, Class, Expr, Function, Label, Op, Parameter, Type};

const LAYOUT: Layout = Layout { indent: "  ", comment: "!", continuation: " &" };
const SPELLING: Spelling =
    Spelling { ignores_case: true, is_reserved: |it| it == "iso_c_binding" || KINDS.contains(&it) };
const MOST_DIMENSIONS: usize = 15;

const KINDS: [&str; 10] = [
    "c_bool",
    "c_int8_t",
    "c_int16_t",
    "c_int32_t",
    "c_int64_t",
    "c_int128_t",
    "c_float",
    "c_double",
    "c_float_complex",
    "c_double_complex",
];

struct Printer<'a> {
    function: &'a Function,
    scopes: &'a Scopes<'a>,
    names: Names<'a>,
    labels: HashMap<Label, String>,
    /// By buffer: whether it is declared with one dimension, whatever its extents.
    is_flat: Vec<bool>,
    /// Definitions by name.
    helpers: IndexMap<String, String>,
    /// Interfaces to C's functions, by name.
    bindings: IndexMap<String, String>,
    lines: Lines,
}

pub(crate) fn fortran(function: &Function) -> String {
    let scopes = Scopes::of(function);
    names::without_hiding(function, &SPELLING, |names| {
        let mut printer = Printer {
            function,
            scopes: &scopes,
            names,
            labels: HashMap::new(),
            is_flat: vec![false; function.buffers.len()],
            helpers: IndexMap::new(),
            bindings: IndexMap::new(),
            lines: Lines::new(&LAYOUT, 0),
        };
        (printer.file(), printer.names)
    })
}

impl Printer<'_> {
    fn file(&mut self) -> String {
        let function = self.function;
        let dummies = function.parameters.iter().map(|parameter| match *parameter {
            Parameter::Scalar(var) => self.names.declare_var(var, "dummy"),
            Parameter::Array { buffer, .. } => self.names.declare_buffer(buffer, "dummy"),
        });
        let dummies = dummies.collect::<Vec<_>>().join(", ");
        let name = self.names.unique(&function.symbol);
        let mut declarations = self.dummy_declarations();

        self.block(&function.body);
        let body = mem::take(&mut self.lines.text);
        // A local's kind of declaration is its type and attributes, a colon, and any bounds.
        for (name, kind) in &self.names.declared {
            if let Some((attributes, bounds)) = kind.split_once(':') {
                declarations.entry(attributes.into()).or_default().push(format!("{name}{bounds}"));
            }
        }
        let inside = self.inside(&declarations, &body);

        let mut file = Lines::new(&LAYOUT, 0);
        function.preface.iter().for_each(|it| file.comment(it));
        file.blank();
        file.code(&format!("subroutine {name}({dummies}) bind(C, name=\"{}\")", function.symbol));
        file.depth = 1;
        let kinds: Vec<_> = KINDS.into_iter().filter(|it| inside.contains(it)).collect();
        if !kinds.is_empty() {
            file.code(&format!("use, intrinsic :: iso_c_binding, only: {}", kinds.join(", ")));
        }
        file.text + &inside + "end subroutine\n"
    }

    /// The declared entities, by their type and attributes.
    fn dummy_declarations(&mut self) -> IndexMap<String, Vec<String>> {
        let mut declarations = IndexMap::<_, Vec<_>>::new();
        // Scalars first: an extent may only use what is already declared.
        for parameter in &self.function.parameters {
            if let Parameter::Scalar(var) = *parameter {
                let attributes = format!("{}, value", type_name(var.ty));
                declarations.entry(attributes).or_default().push(self.names.var(var).to_owned());
            }
        }
        for parameter in &self.function.parameters {
            let Parameter::Array { buffer, is_written } = *parameter else { continue };
            let is_flat = !self.keeps_dimensions(buffer)
                || !self.function.extents(buffer).iter().all(is_specification);
            self.is_flat[buffer.id] = is_flat;
            let bounds = if is_flat { "0:*".into() } else { self.bounds(buffer) };
            let intent = if is_written { "inout" } else { "in" };
            let attributes = format!("{}, intent({intent})", type_name(buffer.ty));
            let entity = format!("{}({bounds})", self.names.buffer(buffer));
            declarations.entry(attributes).or_default().push(entity);
        }
        declarations
    }

    fn keeps_dimensions(&self, buffer: Buffer) -> bool {
        let rank = self.function.extents(buffer).len();
        (1..=MOST_DIMENSIONS).contains(&rank) && !self.scopes.has_offsets(buffer)
    }

    fn inside(&self, declarations: &IndexMap<String, Vec<String>>, body: &str) -> String {
        let mut lines = Lines::new(&LAYOUT, 1);
        lines.code("implicit none");
        for (attributes, entities) in declarations {
            lines.code(&format!("{attributes} :: {}", entities.join(", ")));
        }
        if !self.bindings.is_empty() {
            lines.code("interface");
            lines.text.extend(self.bindings.values().map(String::as_str));
            lines.code("end interface");
        }
        lines.blank();
        lines.text += body;
        if !self.helpers.is_empty() {
            lines.blank();
            lines.text += "contains\n";
            lines.text.extend(self.helpers.values().flat_map(|it| ["\n", it]));
        }
        lines.text
    }
}

/// Whether a declaration can hold it: it must need no helper and no statement.
fn is_specification(extent: &Expr) -> bool {
    let is_plain = match extent {
        Expr::Int(..) | Expr::Var(_) => true,
        Expr::Op(_, _, operands) if operands.iter().all(|it| it.as_int().is_some()) => false,
        Expr::Op(Op::Cast, Type::I64, _) => true,
        Expr::Op(op, Type::I64, _) => {
            use Op::{Add, Max, Min, Mul, Quotient, Remainder, Square, Sub};
            matches!(op, Add | Sub | Mul | Square | Quotient | Remainder | Min | Max)
        }
        _ => false,
    };
    is_plain && extent.ty().is_integer() && extent.operands().iter().all(is_specification)
}

/// Fortran has no unsigned integers; the signed ones hold the same bits.
fn kind(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "c_bool",
        Type::I8 | Type::U8 => "c_int8_t",
        Type::I16 | Type::U16 => "c_int16_t",
        Type::I32 | Type::U32 => "c_int32_t",
        Type::I64 | Type::U64 => "c_int64_t",
        Type::F32 => "c_float",
        Type::F64 => "c_double",
        Type::C64 => "c_float_complex",
        Type::C128 => "c_double_complex",
    }
}

/// Holds any product of two integers of this type.
fn wide_kind(ty: Type) -> &'static str {
    if ty.bits() == 64 { "c_int128_t" } else { "c_int64_t" }
}

fn type_name(ty: Type) -> String {
    let class = match ty.class() {
        Class::Bool => "logical",
        Class::Integer => "integer",
        Class::Real => "real",
        Class::Complex => "complex",
    };
    format!("{class}({})", kind(ty))
}
