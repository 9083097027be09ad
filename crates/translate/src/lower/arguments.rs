//! The native function's arguments, and the values that the Python function sees of them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use ruff_python_ast as ast;

use super::value::{Array, Origin, Value};
use super::{Lowerer, Result};
use crate::ir::{Access, Buffer, Class, Expr, Op, Parameter, Stmt, Type, Var};
use crate::{Argument, Constant, Kernel, Matrix};

/// The extents of arguments and matrices, by their text.
pub(super) type Shapes<'k> = HashMap<&'k str, ast::Expr>;
/// Every argument, matrix and constant, by name.
pub(super) type Values<'a> = IndexMap<&'a str, Value<'a>>;

pub(super) fn parse_shapes(kernel: &Kernel) -> Shapes<'_> {
    let of_arguments = kernel.arguments.iter().filter_map(|it| it.shape.as_ref());
    let extents = of_arguments.chain(kernel.matrices.iter().map(|it| &it.shape)).flatten();
    let parse = |text| Some((text, ruff_python_parser::parse_expression(text).ok()?.into_expr()));
    extents.map(String::as_str).filter_map(parse).collect()
}

impl<'a> Lowerer<'a> {
    /// In a frame of its own, for the names in shapes. Nothing is assumed of `changing` buffers.
    pub(super) fn declare(
        &mut self,
        shapes: &'a Shapes,
        changing: &HashSet<Buffer>,
    ) -> Result<Values<'a>> {
        let (kernel, mut values) = (self.kernel, Values::new());
        for (name, &value) in &kernel.constants {
            let constant = match value {
                Constant::Bool(value) => Expr::bool(value),
                Constant::Int(value) => Expr::index(value.into()),
                Constant::Real(value) => Expr::real(value, Type::F64),
            };
            values.insert(name, Value::python(constant));
        }
        let (mut parameters, mut assumptions) = (HashMap::new(), Vec::new());
        for argument in kernel.arguments.iter().filter(|it| it.shape.is_none()) {
            let var = self.function.new_var(&argument.name, argument.ty);
            assumptions.extend(self.assume_least(argument, var)?);
            values.insert(&argument.name, Value::python(Expr::Var(var).cast(python_type(var.ty))));
            parameters.insert(&argument.name, Parameter::Scalar(var));
        }
        self.frames[self.frame].names.extend(values.clone());
        for argument @ Argument { name, shape, .. } in &kernel.arguments {
            let Some(shape) = shape else { continue };
            let shape = self.declared_shape(name, shape, shapes);
            let buffer = self.new_buffer(name, argument.ty, shape.clone().unwrap_or_default());
            let array = shape.map(|shape| whole(buffer, shape));
            if let Some(array) = array.as_ref().ok().filter(|_| !changing.contains(&buffer)) {
                assumptions.extend(self.assume_natural(argument, array));
            }
            values.insert(name, array.map_or_else(|it| Value::Refused(it.into()), Value::from));
            parameters.insert(name, Parameter::Array { buffer, is_written: argument.is_output });
        }
        for matrix in &kernel.matrices {
            let value = self.matrix(matrix, &values, shapes);
            values.insert(&matrix.name, value.unwrap_or_else(|it| Value::Refused(it.into())));
        }
        let origin = format!("Derived by fairlap from {}() in {}.", kernel.entry, self.file_name());
        let assumed =
            (!assumptions.is_empty()).then(|| format!("Assumes {}.", assumptions.join(", ")));
        self.function.preface = [origin].into_iter().chain(assumed).collect();
        self.function.parameters = kernel.arguments.iter().map(|it| parameters[&it.name]).collect();
        Ok(values)
    }

    /// Gives the assumption in words.
    fn assume_least(&mut self, scalar: &Argument, var: Var) -> Result<Option<String>> {
        let Some(least) = scalar.least.filter(|_| var.ty.is_integer()) else { return Ok(None) };
        // That a setting is at least 100 proves nothing more, and would only bind the reader.
        let least = if scalar.choices.is_empty() { least } else { least.min(1) };
        let (claim, least) =
            (format!("{} >= {least}", scalar.name), Expr::int(least.into(), var.ty));
        let holds = Expr::Var(var).with(Op::Ge, least.clone());
        self.expect(holds, &format!("the translation assumes {claim}"))?;
        self.facts.bound(var, Some(&least), None);
        Ok(Some(claim))
    }

    fn assume_natural(&mut self, argument: &Argument, array: &Array) -> Option<String> {
        let is_signed = argument.ty.is_integer() && !argument.ty.is_unsigned();
        let is_natural = is_signed && !argument.is_output && argument.least >= Some(0);
        let buffer = array.viewed().filter(|_| is_natural)?;
        self.facts.nonnegative_buffers.insert(buffer);
        let claim = format!("every {} >= 0", argument.name);
        if self.is_checked {
            let message = self.located(&format!("the translation assumes {claim}"));
            let holds = |at: &[Expr]| array.at(at).with(Op::Ge, Expr::number(0, array.ty()));
            self.each(&array.shape, |at| Stmt::Require(holds(at), message.clone()));
        }
        Some(claim)
    }

    fn declared_shape(
        &mut self,
        name: &str,
        extents: &[String],
        shapes: &'a Shapes,
    ) -> Result<Vec<Expr>> {
        let mut extent = |text: &String| {
            let expr = shapes.get(text.as_str())?;
            let (block, value) = self.nested(|this| this.attempt(|this| this.eval(expr))).ok()?;
            Some(value.as_scalar()?.element.clone().cast(Type::I64))
                .filter(|_| block.iter().all(|it| matches!(it, Stmt::Draft(_) | Stmt::Require(..))))
        };
        let shape: Option<Vec<_>> = extents.iter().map(&mut extent).collect();
        let Some(shape) = shape else {
            let reason = format!("the shape of `{name}` is not declared in terms of the arguments");
            return self.invalid(reason);
        };
        for extent in &shape {
            if !self.facts.at_least(extent, 0) {
                self.facts.assume(&extent.clone().with(Op::Ge, 0));
            }
        }
        Ok(shape)
    }

    fn matrix(
        &mut self,
        matrix: &Matrix,
        values: &Values<'a>,
        shapes: &'a Shapes,
    ) -> Result<Value<'a>> {
        let shape = self.declared_shape(&matrix.name, &matrix.shape, shapes)?;
        let roles = match matrix.format.as_str() {
            "coo" => ["data", "row", "col"],
            _ => ["data", "indptr", "indices"],
        };
        let buffers = roles.map(|role| values.get(matrix.buffers.get(role)?.as_str()).cloned());
        let header = [Value::Text(matrix.format.as_str().into()), Value::numbers(&shape)].map(Some);
        match header.into_iter().chain(buffers).collect() {
            Some(parts) => Ok(Value::Sparse(parts)),
            None => self.invalid(format!("a buffer of `{}` is missing", matrix.name)),
        }
    }
}

fn whole(buffer: Buffer, shape: Vec<Expr>) -> Array {
    if !shape.is_empty() {
        return Array::whole(buffer, shape);
    }
    Array::scalar(Expr::Load(Access { buffer, indices: vec![Expr::index(0)] }), Origin::Boxed)
}

/// What `.item()` makes of it.
pub(super) fn python_type(ty: Type) -> Type {
    match ty.class() {
        Class::Integer if ty != Type::U64 => Type::I64,
        Class::Real | Class::Complex => ty.promote(Type::F64),
        _ => ty,
    }
}
