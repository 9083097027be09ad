//! What an agent hands in.

use fairlap_task::{Abi, Bindings, Expr, Kernel, Language, Number, Program};

use crate::case::Case;
use crate::context::Context;
use crate::stop::{Result, Stop};
use crate::{Status, machine, toolchain};

/// Starts a comment that asks for a workspace, where the task's ABI has one.
const WORKSPACE_KEY: &str = "workspace_bytes";

#[derive(Clone, Debug)]
pub struct Candidate {
    pub language: &'static Language,
    pub source: String,
}

impl Candidate {
    /// The same code, with a first line that has it built with GCC's parallelizer.
    pub fn auto_parallelized(&self) -> Self {
        Self { source: toolchain::marked(&self.source, self.language), ..*self }
    }

    pub(crate) fn program(&self, kernel: &Kernel) -> Program {
        Program {
            path: format!("candidate.{}", self.language.ending()).into(),
            language: self.language,
            text: self.source.clone(),
            entry: if self.language.compiler.is_some() {
                &kernel.symbol
            } else {
                &kernel.python.function
            }
            .clone(),
            module: None,
        }
    }

    /// The value in a line such as `// KEY = VALUE`.
    pub(crate) fn comment(&self, key: &str) -> Option<&str> {
        self.source.lines().find_map(|line| {
            let comment =
                ["//", "/*", "!", "#"].iter().find_map(|mark| line.trim().strip_prefix(mark))?;
            let value =
                comment.trim_start().strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])?;
            Some(value.trim_end_matches("*/").trim())
        })
    }

    /// It is given no workspace.
    fn is_plain_python(&self, kernel: &Kernel) -> bool {
        self.language.compiler.is_none() && kernel.abi == Abi::Plain
    }

    /// From a line such as `// workspace_bytes = 8 * N`.
    pub(crate) fn workspace(&self, kernel: &Kernel) -> Result<Option<Expr>> {
        let found = self
            .comment(WORKSPACE_KEY)
            .filter(|_| kernel.workspace && !self.is_plain_python(kernel))
            .map(Expr::parse);
        found
            .transpose()
            .map_err(|cause| Stop::Fault(Status::BuildError, format!("{WORKSPACE_KEY}: {cause}")))
    }
}

/// The request may name sizes and scalar arguments.
pub(crate) fn workspace_bytes(context: &Context, request: &Expr, case: &Case) -> Result<usize> {
    let scalars =
        context.kernel.args.iter().zip(&case.values).filter(|(_, value)| value.shape.is_none());
    let scalars = scalars.map(|(arg, value)| (arg.name.clone(), Number::Float(value.float(0))));
    let known: Bindings = scalars.chain(case.sizes.clone()).collect();
    let refuse =
        |status, cause| Stop::BadRequest(status, format!("{WORKSPACE_KEY} = {request}: {cause}"));
    let bytes =
        request.eval(&known).map_err(|cause| refuse(Status::BuildError, cause))?.as_f64().ceil()
            as u64;
    if bytes > context.limits(false).memory_bytes || !machine::can_hold(bytes as usize) {
        return Err(refuse(
            Status::OverLimit,
            format!("{bytes} bytes are more than the limit, or than this machine can spare"),
        ));
    }
    Ok(bytes as usize)
}
