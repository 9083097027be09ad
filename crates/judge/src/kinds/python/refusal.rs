//! Tells an exception that is the reference's answer from one that says an input is not its own.

use fairlap_verdict::InputSource;
use serde_json::json;

use super::batch::Origin;
use super::context::Context;
use super::study::Study;

/// From the reference, these say that our guess at an input was bad.
const SIGNS_OF_A_BAD_GUESS: [&str; 4] =
    ["TypeError", "AttributeError", "RecursionError", "OverflowError"];

/// `name` is the exception's type. It is deliberate if the function's own file raises it.
pub(super) fn is_refusal(
    context: &Context,
    study: &Study,
    origin: Origin,
    name: &str,
    is_deliberate: bool,
) -> bool {
    let is_known = |errors: &Vec<_>| errors.contains(&json!(name));
    match study.source {
        _ if name == "AssertionError" || context.task.function.is_algotune() => true,
        InputSource::Task => origin == Origin::Empty && !is_deliberate,
        _ if is_deliberate => false,
        InputSource::TypeHints => {
            SIGNS_OF_A_BAD_GUESS.contains(&name)
                || name == "IndexError" && study.needs_like_lengths()
        }
        // A test has asked for this very call.
        _ if origin == Origin::Recorded => false,
        _ => {
            SIGNS_OF_A_BAD_GUESS.contains(&name)
                || !study.of_source["known_errors"].as_array().is_some_and(is_known)
        }
    }
}
