//! A built-in agent's exchange with its model.

use serde_json::Value;

use crate::code;
use crate::meter::{Request, runtime};
use crate::prompts::{Template, Variables};
use crate::session::Session;
use crate::wire::{Provider, Reading, ToolSpec};
use crate::{Ending, Label, Result, ToolCall};
use fairlap_judge::Candidate;

#[derive(Clone)]
pub(super) struct Conversation<'a> {
    session: &'a Session<'a>,
    provider: &'static Provider,
    system: String,
    items: Vec<Value>,
}

impl<'a> Conversation<'a> {
    pub(super) fn start(
        session: &'a Session,
        first: Template,
        variables: &Variables,
    ) -> Result<Self> {
        let provider =
            session.solver.model.as_ref().expect("a built-in agent has a model").provider;
        let prompts = &session.solver.prompts;
        let items = vec![provider.format.user_item(&prompts.render(first, variables)?)];
        Ok(Self { session, provider, system: prompts.render(Template::System, variables)?, items })
    }

    pub(super) fn say(&mut self, text: &str) {
        self.items.push(self.provider.format.user_item(text));
    }

    pub(super) fn report(&mut self, results: &[(ToolCall, String)]) {
        self.items.extend(self.provider.format.result_items(results));
    }

    /// `None` once the episode is over.
    pub(super) fn ask(&mut self, tools: &[ToolSpec]) -> Option<Reading> {
        let (meter, body) =
            (self.session.meter, self.provider.format.request(&self.system, &self.items, tools));
        let mut reading =
            runtime().block_on(meter.call(Request::new(self.provider, body)))?.reading;
        if reading.fault.is_some() {
            meter.end(Ending::Refused, reading.fault);
            return None;
        }
        self.items.append(&mut reading.items);
        Some(reading)
    }

    /// Or why there is none.
    pub(super) fn code_in(&self, reply: &Reading) -> Result<Candidate, String> {
        let (session, brief) = (self.session, &self.session.brief);
        let entry = brief.entry.as_deref();
        let found = code::find(&reply.message.text, reply.is_cut_off, brief.language, entry);
        session.label(found.labels);
        let lack = if reply.is_cut_off { Label::CutOff } else { Label::NoCode };
        let candidate = found.source.map(|it| session.candidate(it));
        candidate.ok_or_else(|| lack.explanation().replacen("a reply", "the reply", 1))
    }
}
