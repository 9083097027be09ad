//! What a function's candidate asks for in its source.

use fairlap_engine::{Result, Stop, machine};
use fairlap_task::{Abi, Bindings, Expr, Kernel, Number, Program};
use fairlap_verdict::{Candidate, Parallelizer, Status};

use super::context::Context;
use crate::arrays::Case;
use crate::syntax::comment;
use crate::toolchain::Form;

/// Starts a comment that asks for a workspace, where the task's ABI has one.
const WORKSPACE_KEY: &str = "workspace_bytes";

/// The same code, with a first line that has it built with GCC's parallelizer.
pub fn auto_parallelized(candidate: &Candidate) -> Candidate {
    let source = Form::Parallel(Parallelizer::Gcc).marking(&candidate.source, candidate.language);
    Candidate { source, ..*candidate }
}

pub(crate) fn candidate_program(candidate: &Candidate, kernel: &Kernel) -> Program {
    let language = candidate.language;
    let entry = if language.compiler.is_some() { &kernel.symbol } else { &kernel.python.function };
    Program {
        path: format!("candidate.{}", language.ending()).into(),
        language,
        text: candidate.source.clone(),
        entry: entry.clone(),
        module: None,
    }
}

/// From a line such as `// workspace_bytes = 8 * N`. Plain Python is given no workspace.
pub(crate) fn workspace(candidate: &Candidate, kernel: &Kernel) -> Result<Option<Expr>> {
    let is_plain_python = candidate.language.compiler.is_none() && kernel.abi == Abi::Plain;
    let has_workspace = kernel.workspace && !is_plain_python;
    let found = comment(&candidate.source, WORKSPACE_KEY).filter(|_| has_workspace);
    let parsed = found.map(Expr::parse).transpose();
    parsed.map_err(|cause| Stop::Fault(Status::BuildError, format!("{WORKSPACE_KEY}: {cause}")))
}

/// The request may name sizes and scalar arguments.
pub(crate) fn workspace_bytes(context: &Context, request: &Expr, case: &Case) -> Result<usize> {
    let scalars =
        context.task.args.iter().zip(&case.values).filter(|(_, value)| value.shape.is_none());
    let scalars = scalars.map(|(arg, value)| (arg.name.clone(), Number::Float(value.float(0))));
    let known: Bindings = scalars.chain(case.sizes.clone()).collect();
    let refuse =
        |status, cause| Stop::BadRequest(status, format!("{WORKSPACE_KEY} = {request}: {cause}"));
    let asked = request.eval(&known).map_err(|cause| refuse(Status::BuildError, cause))?;
    let bytes = asked.as_f64().ceil() as u64;
    if bytes > context.limits(false).memory_bytes || !machine::can_hold(bytes as usize) {
        let cause =
            format!("{bytes} bytes are more than the limit, or than this machine can spare");
        return Err(refuse(Status::OverLimit, cause));
    }
    Ok(bytes as usize)
}
