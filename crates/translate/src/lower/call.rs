//! Calls. A function written in Python, the user's or ours, is inlined.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::entry::LIBRARY;
use super::names::{Liveness, Mentions};
use super::ufuncs;
use super::value::{Arguments, Array, Body, Closure, Origin, Value, spelled};
use super::{Cause, Flow, Frame, Lowerer, Result};
use crate::ir::Stmt;

/// Functions that give an array even where it has no axes, by the first word of their names.
const ARRAY_MAKERS: [&str; 9] =
    ["array", "asarray", "empty", "full", "ones", "reshape", "squeeze", "where", "zeros"];

impl<'a> Lowerer<'a> {
    pub(super) fn closure(
        &mut self,
        name: &'a str,
        parameters: Option<&'a ast::Parameters>,
        body: Body<'a>,
    ) -> Result<Value<'a>> {
        let mut defaults = Vec::new();
        // The library's are constants, and most of its functions are never called.
        let own = parameters.filter(|_| !self.is_library());
        let all = own.into_iter().flat_map(|it| it.iter_non_variadic_params());
        for (name, default) in all.filter_map(|it| Some((it.name().as_str(), it.default()?))) {
            let value = self.attempt(|this| this.eval(default).map(|it| this.settle(it)));
            defaults.push((name, value.unwrap_or_else(|it| Value::Refused(it.into()))));
        }
        let closure = Closure { name, parameters, defaults, body, frame: self.frame };
        Ok(Value::Function(Rc::new(closure)))
    }

    pub(super) fn call_expression(&mut self, call: &'a ast::ExprCall) -> Result<Value<'a>> {
        let ast::Arguments { args, keywords, .. } = &call.arguments;
        let passed = args.iter().chain(keywords.iter().map(|it| &it.value));
        let mut values = vec![self.eval(&call.func)?];
        if matches!(&values[0], Value::Path(path) if &**path == "print") {
            let mut read = passed.flat_map(|it| Mentions::of_expr(it).read);
            if read.any(|it| matches!(self.lookup(it), Ok(Value::Function(_)))) {
                return self.unsupported("calling a function within `print`, which is dropped,");
            }
            return Ok(Value::None);
        }
        let names: Option<Vec<_>> =
            keywords.iter().map(|it| Some(it.arg.as_ref()?.as_str())).collect();
        let Some(names) = names else { return self.unsupported("`**` in a call") };
        self.eval_onto(&mut values, passed)?;
        let named =
            names.iter().copied().zip(values.split_off(values.len() - names.len())).collect();
        let callee = values.remove(0);
        self.call(&callee, Arguments { positional: values, named })
    }

    pub(super) fn call(
        &mut self,
        callee: &Value<'a>,
        mut arguments: Arguments<'a>,
    ) -> Result<Value<'a>> {
        match callee {
            Value::Function(closure) => self.inline(closure, arguments),
            Value::Path(path) => self.call_path(path, arguments),
            Value::Method(method) if matches!(method.0, Value::List(_)) => {
                self.list_method(&method.0, method.1, &arguments.positional)
            }
            Value::Method(method) => {
                let (receiver, name) = (method.0.clone(), method.1);
                let owner = if matches!(receiver, Value::Sparse(_)) { "sparse" } else { "array" };
                let own = format!("{owner}_{name}");
                let function =
                    if self.library(&own).is_some() { own } else { format!("np_{name}") };
                arguments.positional.insert(0, receiver);
                self.call_known(&function, &format!(".{name}"), arguments)
            }
            Value::Type(ty)
                if let ([value], []) = (&arguments.positional[..], &arguments.named[..]) =>
            {
                let value = self.array(value)?;
                Ok(self.convert(&value, *ty)?.into())
            }
            _ => self.unsupported(format!("calling {} like this", callee.describe())),
        }
    }

    fn call_path(&mut self, path: &str, mut arguments: Arguments<'a>) -> Result<Value<'a>> {
        if let Some(name) = path.strip_prefix("primitive.").filter(|_| self.is_library()) {
            return self.primitive(name, &arguments.positional);
        }
        let out = path.starts_with("numpy.").then(|| arguments.take("out")).flatten();
        if let Some(out) = out.filter(|it| !it.is(&Value::None)) {
            let (target, result) = (self.writable(&out)?, self.call_path(path, arguments)?);
            let result = self.array(&result)?;
            if target.ty() != result.ty() && ufuncs::named(&path["numpy.".len()..]).is_none() {
                let shown = spelled(path);
                return self.unsupported(format!("an `out` of another type than `{shown}` gives"));
            }
            return self.store(&target, &result).map(|()| out);
        }
        let function = match path.split_once('.') {
            Some(("numpy", name)) => format!("np_{}", name.replace('.', "_")),
            Some(_) => path.replace('.', "_"),
            None => format!("python_{path}"),
        };
        if self.library(&function).is_some() {
            return self.call_known(&function, &spelled(path), arguments);
        } else if path.contains('.') {
            return self.call_elementwise(path, arguments);
        }
        self.builtin(path, arguments)
    }

    pub(super) fn library(&self, name: &str) -> Option<Rc<Closure<'a>>> {
        match self.frames[LIBRARY].names.get(name) {
            Some(Value::Function(closure)) => Some(closure.clone()),
            _ => None,
        }
    }

    pub(super) fn call_library(
        &mut self,
        name: &str,
        arguments: Vec<Value<'a>>,
    ) -> Result<Value<'a>> {
        let closure = self.library(name).expect("the library has what the translator calls");
        self.inline(&closure, arguments.into())
    }

    /// A refusal from within names the function as the source does.
    pub(super) fn call_known(
        &mut self,
        name: &str,
        shown: &str,
        arguments: Arguments<'a>,
    ) -> Result<Value<'a>> {
        let Some(closure) = self.library(name) else {
            return self.unsupported(format!("`{shown}`"));
        };
        let is_outermost = !self.is_library();
        let result = self.inline(&closure, arguments).map_err(|mut refusal| {
            if is_outermost {
                refusal.reason = format!("`{shown}`: {}", refusal.reason);
            }
            refusal
        })?;
        let makes_array = name.split('_').nth(1).is_some_and(|it| ARRAY_MAKERS.contains(&it));
        Ok(match result.as_scalar() {
            Some(it) if makes_array => Array::scalar(it.element.clone(), Origin::Boxed).into(),
            _ => result,
        })
    }

    /// Makes a new frame the present one.
    pub(super) fn enter_frame(&mut self, parent: usize) {
        let is_library = self.frames[parent].is_library;
        self.frames.push(Frame { parent: Some(parent), is_library, ..Frame::default() });
        self.frame = self.frames.len() - 1;
    }

    fn inline(&mut self, closure: &Closure<'a>, arguments: Arguments<'a>) -> Result<Value<'a>> {
        let (caller, line) = (self.frame, self.line);
        self.enter_frame(closure.frame);
        let is_library = self.is_library();
        if let Body::Statements(body) = closure.body {
            let known = self.liveness.entry(body.as_ptr());
            self.frames[self.frame].liveness =
                known.or_insert_with(|| Liveness::of(body).into()).clone();
        }
        self.bind_parameters(closure, arguments)?;
        let start = self.block.len();
        let result = match closure.body {
            Body::Lambda(body) => Some(self.eval(body)?),
            Body::Statements(body) => {
                let run = |this: &mut Self, join| {
                    this.frames[this.frame].on_return = Some(join);
                    this.statements(body).map(|flow| (flow, Some(Value::None)))
                };
                let (flow, value) = self.region(Default::default(), closure.name, run)?;
                value.filter(|_| flow == Flow::Next)
            }
        };
        let has_loops =
            self.block[start..].iter().any(|it| matches!(it, Stmt::For(_) | Stmt::While(..)));
        if has_loops && !is_library && self.depth > 0 {
            self.block.insert(start, Stmt::Comment(closure.name.to_owned()));
        }
        (self.frame, self.line) = (caller, line);
        match result {
            Some(Value::Refused(refusal)) => Err(Box::new((*refusal).clone())),
            Some(value) => Ok(value),
            None => self.fail(Cause::Raised, format!("`{}` never returns", closure.name)),
        }
    }

    fn bind_parameters(
        &mut self,
        closure: &Closure<'a>,
        mut arguments: Arguments<'a>,
    ) -> Result<()> {
        let owner =
            if self.is_library() { String::new() } else { format!(" of `{}`", closure.name) };
        let mut given = std::mem::take(&mut arguments.positional).into_iter();
        if let Some(parameters) = closure.parameters {
            let by_position = parameters.posonlyargs.len() + parameters.args.len();
            for (at, parameter) in parameters.iter_non_variadic_params().enumerate() {
                let name = parameter.name().as_str();
                let positional = if at < by_position { given.next() } else { None };
                let passed = positional.or_else(|| arguments.take(name));
                let default =
                    || closure.defaults.iter().find(|it| it.0 == name).map(|it| it.1.clone());
                let value = match (passed.or_else(default), parameter.default()) {
                    (Some(value), _) => value,
                    (None, Some(default)) => self.eval(default)?,
                    (None, None) => {
                        return self.invalid(format!("the argument `{name}`{owner} is missing"));
                    }
                };
                self.bind(name, value);
            }
            if let Some(rest) = &parameters.vararg {
                self.bind(rest.name.as_str(), given.by_ref().collect());
            }
            if parameters.kwarg.is_some() {
                return self.unsupported(format!("the `**` parameter{owner}"));
            }
        }
        match (given.next(), arguments.named.first()) {
            (Some(_), _) => self.unsupported(format!("a further argument{owner}")),
            (_, Some((name, _))) => self.unsupported(format!("the argument `{name}`{owner}")),
            _ => Ok(()),
        }
    }
}
