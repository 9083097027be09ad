//! What an agent may ask of the judge, and the queue that takes it there.

use std::sync::{Arc, mpsc};

use fairlap_judge::Tool;
use tokio::sync::oneshot;

use crate::meter::Meter;
use crate::wire::ToolSpec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JudgeRequest {
    Check { as_json: bool },
    Report(Tool),
}

pub(crate) struct JudgeReply {
    pub(crate) is_good: bool,
    pub(crate) text: String,
}

impl JudgeRequest {
    pub(crate) fn offered(tools: &[Tool]) -> impl Iterator<Item = Self> {
        [Self::Check { as_json: false }].into_iter().chain(tools.iter().copied().map(Self::Report))
    }

    pub(crate) fn named(name: &str, tools: &[Tool]) -> Option<Self> {
        Self::offered(tools).find(|it| it.spec().name == name)
    }

    pub(crate) fn spec(self) -> ToolSpec {
        let (name, purpose) = match self {
            Self::Check { .. } => (
                "check".to_owned(),
                "Asks the judge whether your work, as it stands, is right, and how fast it is.",
            ),
            Self::Report(tool) => (tool.to_string(), tool.purpose()),
        };
        ToolSpec { name, purpose, parameter: None }
    }
}

/// What the server's handlers share.
#[derive(Clone)]
pub(super) struct ServerState {
    pub(super) meter: Arc<Meter>,
    pub(super) tools: Vec<Tool>,
    /// `None` stops the server.
    pub(super) requests: mpsc::Sender<Option<(JudgeRequest, oneshot::Sender<JudgeReply>)>>,
}

impl ServerState {
    pub(super) async fn ask(&self, request: JudgeRequest) -> JudgeReply {
        let (reply, answered) = oneshot::channel();
        let _ = self.requests.send(Some((request, reply)));
        let too_late = |_| JudgeReply { is_good: false, text: "The trial is over.".to_owned() };
        answered.await.unwrap_or_else(too_late)
    }
}
