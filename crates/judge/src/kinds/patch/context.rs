//! What the steps of a patch's verdict share.

use std::time::Duration;

use fairlap_engine::Result;
use fairlap_task::Repository;
use fairlap_verdict::Device;

use crate::kinds::task_kind::Request;

/// A repository's own set-up, build and tests may each take this long.
pub(super) const TASK_TIMEOUT: Duration = Duration::from_secs(4 * 3600);

pub(super) type Context<'a> = fairlap_engine::Context<'a, &'a Repository>;

pub(super) fn context<'a>(
    request: &Request<'a>,
    repository: &'a Repository,
) -> Result<Context<'a>> {
    request.require_device(&[Device::Cpu], "this task runs on the CPU")?;
    let mut context = request.context(repository)?;
    context.time.task_default = TASK_TIMEOUT;
    Ok(context)
}
