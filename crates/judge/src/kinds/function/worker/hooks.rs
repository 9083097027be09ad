//! The worker that runs a task's initializer and checker.

use std::path::Path;
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Window};
use fairlap_sandbox::Scratch;
use fairlap_task::{Arg, Bindings, DType, PYTHON};
use fairlap_verdict::Status;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{python, start_link};
use crate::arrays::{Case, Value};
use crate::kinds::function::context::Context;
use crate::kinds::function::sizes::{checked_bytes, extents, invalid};

const LONGEST_REPLY: usize = 1 << 20;
/// It takes up to five calls of the reference.
const TIME_TO_CHECK_INDICES: Duration = Duration::from_secs(20);

pub(crate) struct Hooks<'a> {
    context: &'a Context<'a>,
    /// Frozen between requests, so that no library's threads spin while another worker is timed.
    link: Option<Link>,
    /// Asks an initializer that can for inputs beyond those that are timed.
    pub(crate) is_general: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    raised: bool,
    accepted: bool,
    values: IndexMap<String, Listed>,
    #[serde(skip)]
    made: IndexMap<String, Value>,
}

#[derive(Deserialize)]
struct Listed {
    shape: Vec<usize>,
    made_as: String,
}

impl<'a> Hooks<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, link: None, is_general: false }
    }

    /// Imports the initializer.
    pub(crate) fn load(&mut self) -> Result<()> {
        self.ask(&json!({ "job": "load" }), &[], self.context.time.for_task()).map(drop)
    }

    pub(crate) fn initialize(
        &mut self,
        sizes: &Bindings,
        seed: u64,
        timeout: Duration,
    ) -> Result<IndexMap<String, Value>> {
        let request = json!({ "job": "initialize", "sizes": sizes, "seed": seed, "is_general": self.is_general });
        Ok(self.ask(&request, &[], timeout)?.made)
    }

    /// The declared arrays, as the suite's own harness draws them.
    pub(crate) fn draw_streams(
        &mut self,
        sizes: &Bindings,
        seed: u64,
    ) -> Result<IndexMap<String, Value>> {
        let kernel = &self.context.task;
        let mut request = json!({ "job": "streams", "seed": seed, "streams": kernel.published.streams, "arrays": {} });
        for arg in &kernel.args {
            if let Some(shape) = &arg.shape {
                request["arrays"][&arg.name] =
                    json!([python_type(arg), extents(&arg.name, shape, sizes)?]);
            }
        }
        Ok(self.ask(&request, &[], self.context.time.for_task())?.made)
    }

    /// The arguments that one of the task's stored cases gives.
    pub(crate) fn read_case(&mut self, path: &Path) -> Result<IndexMap<String, Value>> {
        let request = json!({ "job": "case", "path": path.to_string_lossy() });
        Ok(self.ask(&request, &[], self.context.time.for_task())?.made)
    }

    pub(crate) fn check(&mut self, case: &Case, outputs: &[Value]) -> Result<bool> {
        let args = self.context.task.args.iter().filter(|arg| arg.is_output());
        self.ask_about(
            "check",
            case,
            &Vec::from_iter(args.zip(outputs)),
            self.context.time.for_task(),
        )
    }

    /// Whether this output selects the same values as a Python reference's does.
    pub(crate) fn check_indices(&mut self, case: &Case, output: (&Arg, &Value)) -> Result<bool> {
        self.ask_about("check_indices", case, &[output], TIME_TO_CHECK_INDICES)
    }

    fn ask_about(
        &mut self,
        job: &str,
        case: &Case,
        outputs: &[(&Arg, &Value)],
        timeout: Duration,
    ) -> Result<bool> {
        let inputs: Vec<_> = self.context.task.args.iter().zip(&case.values).collect();
        let describe = |(arg, value): &(&Arg, &Value)| {
            (arg.name.clone(), json!([value.dtype.numpy_storage(), value.shape]))
        };
        let list = |values: &[(&Arg, &Value)]| -> Json { values.iter().map(describe).collect() };
        let request = json!({ "job": job, "inputs": list(&inputs), "outputs": list(outputs) });
        let buffers: Vec<_> =
            inputs.iter().chain(outputs).map(|(_, value)| value.bytes()).collect();
        Ok(self.ask(&request, &buffers, timeout)?.accepted)
    }

    fn ask(&mut self, request: &Json, buffers: &[&[u8]], timeout: Duration) -> Result<Reply> {
        let mut link = match self.link.take() {
            Some(mut link) => link.process.thaw().map(|_| link)?,
            None => self.start()?,
        };
        let window = Window::open(self.context.time.for_task_within(timeout));
        link.send(format!("{request}\n").as_bytes())?;
        buffers.iter().try_for_each(|buffer| link.send(buffer))?;
        let reply = self.receive(&mut link, window)?;
        link.freeze(Window::open(timeout))?;
        let link = self.link.insert(link);
        if reply.raised {
            return Err(link.fault(Status::Crashed, "it raised an exception"));
        }
        Ok(reply)
    }

    fn start(&self) -> Result<Link> {
        let (kernel, folder) = (&self.context.task, Scratch::new()?);
        let precision = self.context.options.precision.unwrap_or(kernel.precisions[0]);
        let types: Json =
            kernel.args.iter().map(|arg| (arg.name.clone(), python_type(arg))).collect();
        let mut setup =
            json!({ "types": types, "float": precision.working().float().numpy_name() });
        if let Some(initializer) = &kernel.initializer {
            setup["initializer"] = python::describe(&initializer.program, &folder, "reference")?;
            setup["convention"] = json!(initializer.convention);
        }
        if *kernel.reference.language == PYTHON {
            setup["reference"] = python::describe(&kernel.reference, &folder, "recorded")?;
            setup["parameters"] = json!(kernel.python.parameters);
            setup["returns"] = json!(kernel.python.returns);
        }
        if let Some(checker) = &kernel.checker {
            setup["checker"] = python::describe(checker, &folder, "reference")?;
        }
        let (command, warm) = python::Job::hooks(setup).forked(self.context, &folder)?;
        start_link(self.context, command, Some(&warm), self.context.limits(true), folder)
    }

    fn receive(&self, link: &mut Link, window: Window) -> Result<Reply> {
        let mut read = |buffer: &mut [u8]| link.receive(buffer, window);
        let garbled =
            || Stop::Fault(Status::Violation, "its worker's reply cannot be read".to_owned());
        let (mut received, mut chunk) = (Vec::new(), [0; 4096]);
        let end = loop {
            let count = read(&mut chunk)?;
            received.extend(&chunk[..count]);
            match received.iter().position(|&byte| byte == b'\n') {
                Some(end) => break end,
                None if received.len() > LONGEST_REPLY => return Err(garbled()),
                None => {}
            }
        };
        let mut reply: Reply = serde_json::from_slice(&received[..end]).map_err(|_| garbled())?;
        let mut early = &received[end + 1..];
        for (name, listed) in &reply.values {
            let arg =
                self.context.task.args.iter().find(|arg| arg.name == *name).ok_or_else(garbled)?;
            let mut value = empty_value(arg, listed)?;
            let mut filled = std::io::Read::read(&mut early, value.bytes_mut()).unwrap_or(0);
            while filled < value.byte_count() {
                filled += read(&mut value.bytes_mut()[filled..])?;
            }
            reply.made.insert(name.clone(), value);
        }
        Ok(reply)
    }
}

/// Python works on bfloat16 in single precision.
fn python_type(arg: &Arg) -> &'static str {
    if arg.dtype == DType::BF16 { DType::F32 } else { arg.dtype }.numpy_name()
}

fn empty_value(arg: &Arg, listed: &Listed) -> Result<Value> {
    let bytes = checked_bytes(&arg.name, arg.dtype, &listed.shape)?;
    if bytes != arg.dtype.bytes() && arg.shape.is_none() {
        return Err(invalid(format!("it made an array for the scalar `{}`", arg.name)));
    }
    let mut value = Value::zeroed(arg.dtype, arg.shape.as_ref().map(|_| listed.shape.clone()));
    // Python code may index with what the ABI passes as floats.
    let made_as = DType::from_numpy_name(&listed.made_as);
    let is_whole_as_float =
        |made: &DType| made.float_part().is_none() && arg.dtype.float_part().is_some();
    value.python_type = made_as.filter(|made| !arg.is_output() && is_whole_as_float(made));
    Ok(value)
}
