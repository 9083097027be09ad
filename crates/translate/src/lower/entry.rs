//! The kernel as a whole: its module, and a version for each value of an argument that has to be
//! known.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use ruff_python_ast as ast;

use super::arguments::{Shapes, Values, parse_shapes, python_type};
use super::value::{Array, Origin, Value};
use super::{Cause, Frame, Lowerer, Refusal, Result};
use crate::facts::Facts;
use crate::ir::{Buffer, Expr, Function, Op, Parameter, Stmt, Type, Var};
use crate::tidy::tidy;
use crate::{Argument, Kernel, Unsupported};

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
    let shapes = parse_shapes(kernel);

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
        return tidy(function, holes, &movable).map_err(|(line, reason)| refuse(line, reason));
    }
}

impl<'a> Lowerer<'a> {
    fn new(kernel: &'a Kernel, is_checked: bool, line_starts: Vec<usize>) -> Self {
        let frame = |is_library| Frame { is_library, ..Frame::default() };
        Self {
            kernel,
            is_checked,
            within: None,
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
            frames: vec![frame(true), frame(false), frame(true)],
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
        self.rebind("np", Some(Value::Path("numpy".into())));
        for file in LIBRARY_CODE.iter() {
            self.statements(&file.body)?;
        }
        self.frame = SIZES;
        let values = self.declare(shapes, changing)?;
        self.frame = MODULE;
        let first_own = self.function.buffers.len();
        self.module(module)?;
        self.lasting = first_own..self.function.buffers.len();
        self.versions(&values, 1)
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

    fn versions(&mut self, values: &Values<'a>, count: usize) -> Result<()> {
        let Err(refusal) = self.attempt(|this| this.body(values)) else { return Ok(()) };
        let Refusal { cause: Cause::Unknown(vars), .. } = &*refusal else { return Err(refusal) };
        let is_open = |var: &Var| {
            let uses_it = |it: &Array| it.rank() == 0 && it.element.vars().any(|it| it == *var);
            values.values().any(|it| it.holds(&uses_it))
        };
        let open: Vec<_> = vars.iter().copied().filter(is_open).collect();
        let found =
            self.specializable(&open).filter(|it| count * it.0.choices.len() <= MOST_VERSIONS);
        let Some((argument, var)) = found else { return Err(refusal) };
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

    fn body(&mut self, values: &Values<'a>) -> Result<()> {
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
        if results.len() != kernel.returns.len() {
            return Ok(());
        }
        for (name, result) in kernel.returns.iter().zip(&results) {
            let output = values.get(name.as_str()).cloned().unwrap_or(Value::None);
            let (output, result) = (self.writable(&output)?, self.array(result)?);
            self.store(&output, &Array { origin: Origin::Computed, ..result })?;
        }
        Ok(())
    }
}
