//! The kernel as a whole: its arguments, its module, and a version for each value of an argument
//! that has to be known.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use ruff_python_ast as ast;

use super::value::{Array, Origin, Value};
use super::{Cause, Frame, Lowerer, Refusal, Result};
use crate::facts::Facts;
use crate::ir::{Buffer, Class, Expr, Function, Op, Parameter, Stmt, Type, Var};
use crate::tidy::{self, Drafted};
use crate::{Argument, Kernel, Matrix, Unsupported};

/// Places in `Lowerer::frames`.
pub(super) const LIBRARY: usize = 0;
const MODULE: usize = 1;
const SIZES: usize = 2;
const MOST_VERSIONS: usize = 32;

static LIBRARY_CODE: LazyLock<Vec<ast::ModModule>> = LazyLock::new(|| {
    let files = [
        include_str!("library/python.py"),
        include_str!("library/creation.py"),
        include_str!("library/shapes.py"),
        include_str!("library/elementwise.py"),
        include_str!("library/reductions.py"),
        include_str!("library/searching.py"),
        include_str!("library/algebra.py"),
    ];
    let parse = |text| ruff_python_parser::parse_module(text).expect("the library is Python");
    files.map(|text| parse(text).into_syntax()).into()
});

/// The shapes of arguments and matrices, by their text.
type Shapes<'k> = HashMap<&'k str, ast::Expr>;

pub(crate) fn lower(
    kernel: &Kernel,
    is_checked: bool,
) -> std::result::Result<Function, Unsupported> {
    let refuse = |line, reason| Unsupported { file: kernel.file.clone(), line, reason };
    let line_starts: Vec<_> =
        [0].into_iter().chain(kernel.source.match_indices('\n').map(|it| it.0 + 1)).collect();
    let module = ruff_python_parser::parse_module(&kernel.source).map_err(|error| {
        let line = line_starts.partition_point(|&it| it <= error.location.start().to_usize());
        refuse(line, format!("this is not Python: {}", error.error))
    })?;
    let extents = kernel
        .arguments
        .iter()
        .filter_map(|it| it.shape.as_ref())
        .chain(kernel.matrices.iter().map(|it| &it.shape));
    let parse = |text| Some((text, ruff_python_parser::parse_expression(text).ok()?.into_expr()));
    let shapes: Shapes = extents.flatten().map(String::as_str).filter_map(parse).collect();

    // What is known of an array's elements holds only while nothing writes to it.
    let mut changing = HashSet::new();
    loop {
        let mut lowerer = Lowerer::new(kernel, is_checked, line_starts.clone());
        lowerer.run(module.suite(), &shapes, &changing).map_err(|it| refuse(it.line, it.reason))?;
        let Lowerer { mut function, block, holes, movable, written, facts, .. } = lowerer;
        let known = changing.len();
        changing.extend(written.intersection(&facts.nonnegative_buffers));
        if changing.len() > known {
            continue;
        }
        for parameter in &mut function.parameters {
            if let Parameter::Array { buffer, is_written } = parameter {
                *is_written |= written.contains(buffer);
            }
        }
        function.body = block;
        return tidy::tidy(Drafted { function, holes, movable })
            .map_err(|(line, reason)| refuse(line, reason));
    }
}

impl<'a> Lowerer<'a> {
    fn new(kernel: &'a Kernel, is_checked: bool, line_starts: Vec<usize>) -> Self {
        Self {
            kernel,
            is_checked,
            line_starts,
            line: 1,
            function: Function { symbol: kernel.symbol.clone(), ..Function::default() },
            block: Vec::new(),
            holes: Vec::new(),
            facts: Facts::default(),
            unconditional: None,
            nameless_vars: HashSet::new(),
            nameless_buffers: HashSet::new(),
            movable: HashSet::new(),
            permuted: HashSet::new(),
            lasting: 0..0,
            written: HashSet::new(),
            frames: [true, false, true]
                .map(|is_library| Frame { is_library, ..Frame::default() })
                .into(),
            frame: LIBRARY,
            liveness: HashMap::new(),
            joins: Vec::new(),
            epoch: 0,
            steps: 0,
            depth: 0,
        }
    }

    fn run(
        &mut self,
        module: &'a [ast::Stmt],
        shapes: &'a Shapes,
        changing: &HashSet<Buffer>,
    ) -> Result<()> {
        for file in LIBRARY_CODE.iter() {
            self.statements(&file.body)?;
        }
        self.frame = SIZES;
        let values = self.declare(shapes, changing)?;
        self.frame = MODULE;
        let first_own = self.function.buffers.len();
        self.module(module);
        self.lasting = first_own..self.function.buffers.len();
        self.versions(&values, 1)
    }

    /// Every argument, matrix and constant, by name.
    fn declare(
        &mut self,
        shapes: &'a Shapes,
        changing: &HashSet<Buffer>,
    ) -> Result<IndexMap<&'a str, Value<'a>>> {
        let kernel = self.kernel;
        let constants = kernel
            .constants
            .iter()
            .map(|it| (it.0.as_str(), Value::python(Expr::index((*it.1).into()))));
        let mut values: IndexMap<_, _> = constants.collect();
        let (mut parameters, mut assumptions) = (HashMap::new(), Vec::new());
        for argument in kernel.arguments.iter().filter(|it| it.shape.is_none()) {
            let var = self.function.new_var(&argument.name, argument.ty);
            if let Some(least) = argument.least.filter(|_| var.ty.is_integer()) {
                let (least, claim) =
                    (Expr::int(least.into(), var.ty), format!("{} >= {least}", argument.name));
                self.expect(
                    Expr::Var(var).with(Op::Ge, least.clone()),
                    &format!("the translation assumes {claim}"),
                )?;
                self.facts.bound(var, Some(&least), None);
                assumptions.push(claim);
            }
            values.insert(&argument.name, Value::python(Expr::Var(var).cast(python_type(var.ty))));
            parameters.insert(&argument.name, Parameter::Scalar(var));
        }
        self.frames[SIZES].names.extend(values.clone());
        for argument in kernel.arguments.iter().filter(|it| it.shape.is_some()) {
            let shape = self.declared_shape(
                &argument.name,
                argument.shape.as_deref().unwrap_or_default(),
                shapes,
            );
            let buffer = self.new_buffer(
                &argument.name,
                argument.ty,
                shape.as_deref().unwrap_or_default().to_vec(),
            );
            let array = shape.map(|shape| Array::whole(buffer, shape));
            if let Ok(array) = &array
                && is_natural(argument)
                && !changing.contains(&buffer)
            {
                self.facts.nonnegative_buffers.insert(buffer);
                self.check_natural(array, &argument.name);
                assumptions.push(format!("every {} >= 0", argument.name));
            }
            values.insert(
                &argument.name,
                array.map_or_else(|it| Value::Refused(it.into()), Value::from),
            );
            parameters.insert(
                &argument.name,
                Parameter::Array { buffer, is_written: argument.is_output },
            );
        }
        for matrix in &kernel.matrices {
            let value = self.matrix(matrix, &values, shapes);
            values.insert(&matrix.name, value.unwrap_or_else(|it| Value::Refused(it.into())));
        }
        self.function.parameters = kernel.arguments.iter().map(|it| parameters[&it.name]).collect();
        self.function.preface =
            vec![format!("Derived by fairlap from {}() in {}.", kernel.entry, self.file_name())];
        if !assumptions.is_empty() {
            self.function.preface.push(format!("Assumes {}.", assumptions.join(", ")));
        }
        Ok(values)
    }

    fn check_natural(&mut self, array: &Array, name: &str) {
        if self.is_checked && !array.ty().is_unsigned() {
            let message = self.located(&format!("the translation assumes every {name} >= 0"));
            let zero = Expr::number(0, array.ty());
            self.each(&array.shape, |at| {
                Stmt::Require(array.at(at).with(Op::Ge, zero.clone()), message.clone())
            });
        }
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
            self.integer(&value)
                .ok()
                .filter(|_| block.iter().all(|it| matches!(it, Stmt::Draft(_) | Stmt::Require(..))))
        };
        let shape: Option<Vec<_>> = extents.iter().map(&mut extent).collect();
        let Some(shape) = shape.filter(|it| !it.is_empty()) else {
            return self.invalid(format!(
                "the shape of `{name}` is not declared in terms of the arguments"
            ));
        };
        for extent in &shape {
            if !self.facts.at_least(extent, 0) {
                self.facts.assume(&extent.clone().with(Op::Ge, Expr::index(0)));
            }
        }
        Ok(shape)
    }

    fn matrix(
        &mut self,
        matrix: &Matrix,
        values: &IndexMap<&str, Value<'a>>,
        shapes: &'a Shapes,
    ) -> Result<Value<'a>> {
        let shape = self.declared_shape(&matrix.name, &matrix.shape, shapes)?;
        let roles = if matrix.format == "coo" {
            ["data", "row", "col"]
        } else {
            ["data", "indptr", "indices"]
        };
        let buffers = roles.map(|role| values.get(matrix.buffers.get(role)?.as_str()).cloned());
        let header = [Value::Text(matrix.format.as_str().into()), Value::numbers(&shape)].map(Some);
        let parts: Option<_> = header.into_iter().chain(buffers).collect();
        parts.map_or_else(
            || self.invalid(format!("a buffer of `{}` is missing", matrix.name)),
            |it| Ok(Value::Sparse(it)),
        )
    }

    /// The argument among these variables that has few values, if any.
    fn specializable(&self, vars: &[Var]) -> Option<(&'a Argument, Var)> {
        self.kernel.arguments.iter().zip(&self.function.parameters).find_map(|it| match *it.1 {
            Parameter::Scalar(var) if vars.contains(&var) && !it.0.choices.is_empty() => {
                Some((it.0, var))
            }
            _ => None,
        })
    }

    pub(super) fn can_specialize(&self, vars: &[Var]) -> bool {
        self.specializable(vars).is_some()
    }

    fn versions(&mut self, values: &IndexMap<&'a str, Value<'a>>, count: usize) -> Result<()> {
        let Err(refusal) = self.attempt(|this| this.body(values)) else { return Ok(()) };
        let Refusal { cause: Cause::Unknown(vars), .. } = &*refusal else { return Err(refusal) };
        let is_open = |var: &Var| {
            values.values().any(|it| {
                it.holds(&|it| it.rank() == 0 && it.element.contains(&|it| *it == Expr::Var(*var)))
            })
        };
        let open: Vec<_> = vars.iter().copied().filter(is_open).collect();
        let Some((argument, var)) =
            self.specializable(&open).filter(|it| count * it.0.choices.len() <= MOST_VERSIONS)
        else {
            return Err(refusal);
        };
        let (mut values, mut rest) = (values.clone(), Vec::new());
        let is = |value: i64| match var.ty {
            Type::Bool if value == 0 => Expr::Var(var).under(Op::Not),
            Type::Bool => Expr::Var(var),
            _ => Expr::Var(var).with(Op::Eq, Expr::number(value.into(), var.ty)),
        };
        for &choice in argument.choices.iter().rev() {
            values[argument.name.as_str()] =
                Value::python(Expr::number(choice.into(), python_type(var.ty)));
            let mark = self.facts.mark();
            self.facts.assume(&is(choice));
            let (version, ()) =
                self.nested(|this| this.versions(&values, count * argument.choices.len()))?;
            self.facts.forget(mark);
            rest =
                if rest.is_empty() { version } else { vec![Stmt::If(is(choice), version, rest)] };
        }
        let any =
            argument.choices.iter().map(|&it| is(it)).reduce(|one, other| one.with(Op::Or, other));
        self.line = refusal.line;
        let message =
            self.located(&format!("the translation has no version for this `{}`", argument.name));
        self.block.extend(any.map(|it| Stmt::Require(it, message)).into_iter().chain(rest));
        Ok(())
    }

    fn body(&mut self, values: &IndexMap<&'a str, Value<'a>>) -> Result<()> {
        let (kernel, mut arguments) = (self.kernel, Vec::new());
        self.epoch = self.fresh_number();
        for name in &kernel.parameters {
            arguments.push(match values.get(name.as_str()) {
                Some(value) => value.clone(),
                None if ["np", "numpy"].contains(&name.as_str()) => Value::Path("numpy".into()),
                None => {
                    return self.invalid(format!("nothing gives the parameter `{name}` a value"));
                }
            });
        }
        let entry = self.lookup(&kernel.entry)?;
        let Value::Function(closure) = &entry else {
            return self.invalid(format!("there is no function `{}`", kernel.entry));
        };
        closure.parameters.inspect(|it| self.move_to(*it));
        let returned = self.call(&entry, arguments.into())?;
        let results = match &returned {
            Value::None => Vec::new(),
            Value::Tuple(_) => self.settle(returned).members().unwrap_or_default(),
            _ => vec![returned],
        };
        for (name, result) in
            kernel.returns.iter().zip(&results).filter(|_| results.len() == kernel.returns.len())
        {
            let output = values.get(name.as_str()).cloned().unwrap_or(Value::None);
            let (output, result) = (self.writable(&output)?, self.array(result)?);
            self.store(&output, &Array { origin: Origin::Computed, ..result })?;
        }
        Ok(())
    }
}

fn is_natural(array: &Argument) -> bool {
    array.ty.is_integer() && !array.is_output && array.least >= Some(0)
}

/// What `.item()` makes of it.
fn python_type(ty: Type) -> Type {
    match ty.class() {
        Class::Integer if ty != Type::U64 => Type::I64,
        Class::Real | Class::Complex => ty.promote(Type::F64),
        _ => ty,
    }
}
