//! A built-in agent's exchange with its model.

use serde_json::Value;

use crate::code;
use crate::meter::{Request, runtime};
use crate::prompts::{Template, Variables};
use crate::session::Session;
use crate::wire::{Finish, Provider, Reading, ToolSpec};
use crate::{Ending, Label, Result, ToolCall};
use fairlap_judge::Candidate;

#[derive(Clone)]
pub(super) struct Conversation<'a> {
    session: &'a Session<'a>,
    provider: &'static Provider,
    system: String,
    items: Vec<Value>,
    /// Whether a later request will start with this one. Else writing to a cache would only cost.
    is_worth_caching: bool,
}

impl<'a> Conversation<'a> {
    pub(super) fn start(
        session: &'a Session,
        first: Template,
        variables: &Variables,
        is_worth_caching: bool,
    ) -> Result<Self> {
        let provider =
            session.solver.model.as_ref().expect("a built-in agent has a model").provider;
        let prompts = &session.solver.prompts;
        let items = vec![provider.format.user_item(&prompts.render(first, variables)?)];
        Ok(Self {
            session,
            provider,
            system: prompts.render(Template::System, variables)?,
            items,
            is_worth_caching,
        })
    }

    pub(super) fn say(&mut self, text: &str) {
        self.items.push(self.provider.format.user_item(text));
    }

    pub(super) fn report(&mut self, results: &[(ToolCall, String)]) {
        self.items.extend(self.provider.format.result_items(results));
    }

    /// `None` once the episode is over.
    pub(super) fn ask(&mut self, tools: &[ToolSpec]) -> Option<Reading> {
        let (meter, format) = (self.session.meter, self.provider.format);
        let upstream = meter.upstream.as_ref()?;
        let mut body = format.request(&self.system, &self.items, tools);
        if self.is_worth_caching && !upstream.model.extra_body.contains_key("cache_control") {
            format.cache(&mut body);
        }
        let request = Request { is_resumable: true, ..upstream.request(body) };
        let mut reading = runtime().block_on(meter.call(request))?.reading;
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
        let found = code::find(&reply.message.text, reply.is_cut_off(), brief.language, entry);
        let lack = match reply.ending() {
            Finish::CutOff => Label::CutOff,
            Finish::Filtered => Label::Filtered,
            _ if reply.is_empty() => Label::EmptyReply,
            _ => Label::NoCode,
        };
        session.label(found.labels.into_iter().filter(|it| *it != Label::NoCode || *it == lack));
        let candidate = found.source.map(|it| session.candidate(it));
        candidate.ok_or_else(|| code::in_words(lack))
    }
}
