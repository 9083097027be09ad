//! Decides whether a program that we derived may stand for the reference.

use std::time::Duration;

use fairlap_engine::Result;

use super::comparison::{Agreement, Budget, Finding, compare};
use crate::kinds::function::build::Runnable;
use crate::kinds::function::context::Context;

const USUAL_TIME: Duration = Duration::from_secs(60);
/// Falling back on so slow a reference would take far longer.
const LONGEST_TIME: Duration = Duration::from_secs(600);

/// For each program, why it may not.
pub(crate) fn vet(
    context: &Context,
    reference: &Runnable,
    programs: &[&Runnable],
) -> Result<Vec<Option<String>>> {
    let budget = context.time.asked.unwrap_or_default().max(LONGEST_TIME);
    let objection = |Finding { agreement, reason, sizes, ran_out_of_time, .. }| match agreement {
        // One size is enough only where the task takes no other.
        Agreement::Matches if sizes < 2 && ran_out_of_time => Some(format!(
            "the reference answered at only one size within {budget:.0?} (--timeout sets the limit)"
        )),
        Agreement::Matches => None,
        Agreement::Differs => Some(format!("it disagrees with the reference {reason}")),
        Agreement::Aborts => Some(format!("it fails {reason}")),
        Agreement::Vacuous | Agreement::Unchecked => {
            Some(format!("it could not be checked: {reason}"))
        }
        Agreement::Unsupported | Agreement::BuildError => Some(reason),
    };
    let budget = Budget { usual: USUAL_TIME, for_two_sizes: budget };
    Ok(compare(context, reference, programs, budget)?.into_iter().map(objection).collect())
}
