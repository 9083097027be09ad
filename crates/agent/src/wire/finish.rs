//! Why a reply ended. No word means one thing in one format and another in the next.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finish {
    Whole,
    CutOff,
    /// By the model's refusal, or the provider's filter.
    Filtered,
    /// The model's call of a tool could not be read.
    Malformed,
    /// The provider failed, though it answered with 200.
    Failed,
}

impl Finish {
    pub(crate) fn of(word: Option<&str>) -> Self {
        match &*word.unwrap_or_default().to_lowercase() {
            "length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded" => {
                Self::CutOff
            }
            "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "spii"
            | "prohibited_content" | "language" | "other" | "blocked" => Self::Filtered,
            "malformed_function_call" | "unexpected_tool_call" | "malformed_response" => {
                Self::Malformed
            }
            "error"
            | "insufficient_system_resource"
            | "abort"
            | "aborted"
            | "failed"
            | "cancelled" => Self::Failed,
            _ => Self::Whole,
        }
    }
}
