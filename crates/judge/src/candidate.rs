//! What an agent hands in.

use fairlap_task::{Bindings, Expr, Kernel, Language, Number, Program};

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

    /// From a line such as `// workspace_bytes = 8 * N`.
    pub(crate) fn workspace(&self, kernel: &Kernel) -> Result<Option<Expr>> {
        let request = |line: &str| {
            let comment =
                ["//", "/*", "!"].iter().find_map(|mark| line.trim().strip_prefix(mark))?;
            let text = comment
                .trim_start()
                .strip_prefix(WORKSPACE_KEY)?
                .trim_start()
                .strip_prefix(['=', ':'])?;
            Some(Expr::parse(text.trim_end_matches("*/").trim()))
        };
        let found = self.source.lines().filter(|_| kernel.workspace).find_map(request);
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
