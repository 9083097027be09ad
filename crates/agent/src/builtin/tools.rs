//! The agent `tools`: a loop in which the model calls a shell and the judge.

use std::time::Duration;

use fairlap_sandbox::Ending as Exit;

use super::conversation::Conversation;
use crate::agent_sandbox::{AgentSandbox, TimeLimit};
use crate::agent_server::{AgentServer, JudgeRequest};
use crate::prompts::Template;
use crate::session::{Outcome, Session};
use crate::wire::{Reading, ToolSpec};
use crate::{Label, Result, ToolCall};

const SHELL: &str = "shell";
const SUBMIT: &str = "submit";
const COMMAND_TIME: Duration = Duration::from_secs(300);
const KEPT_BYTES: usize = 16_000;
/// In a row, that the model is asked to go on after.
const MOST_EMPTY_REPLIES: u32 = 2;
const CUT_OFF: &str =
    "Your reply was cut off at the limit of output tokens. Go on in smaller steps.";
const EMPTY: &str =
    "Your reply was empty, or its call of a tool was malformed. Go on, or call `submit`.";

pub(crate) fn use_tools(session: &Session) -> Result<Outcome> {
    let sandbox = AgentSandbox::open(session, None)?;
    let last_reply = sandbox.with_server(|server| converse(&sandbox, server))?;
    let mut submission = sandbox.current()?;
    // A model that knows no tools still writes code.
    if let Some((conversation, reply)) =
        last_reply.filter(|_| submission.as_ref().map_or(true, |it| session.is_unchanged(it)))
    {
        submission = conversation.code_in(&reply).or(submission);
    }
    Ok(session.hand_in(submission))
}

/// Gives the last reply, if that called no tool.
fn converse<'a>(
    sandbox: &'a AgentSandbox,
    server: &AgentServer,
) -> Result<Option<(Conversation<'a>, Reading)>> {
    let session = sandbox.session;
    let own =
        |name: &str, purpose, parameter| ToolSpec { name: name.to_owned(), purpose, parameter };
    let purpose = "Runs a bash command in a new shell, which starts in the task's folder.";
    let mut tools = vec![own(SHELL, purpose, Some("command"))];
    tools.extend(JudgeRequest::offered(&session.tools).map(JudgeRequest::spec));
    tools.push(own(SUBMIT, "Ends your work, and hands it in as it stands.", None));

    let mut conversation = Conversation::start(session, Template::Work, &sandbox.variables, true)?;
    let mut empty_in_a_row = 0;
    while let Some(reply) = conversation.ask(&tools) {
        let is_cut_off = reply.is_cut_off();
        session.label(is_cut_off.then_some(Label::CutOff));
        empty_in_a_row = if reply.is_empty() { empty_in_a_row + 1 } else { 0 };
        if reply.message.calls.is_empty() && is_cut_off {
            conversation.say(CUT_OFF);
            continue;
        } else if (1..=MOST_EMPTY_REPLIES).contains(&empty_in_a_row) {
            conversation.say(EMPTY);
            continue;
        } else if reply.message.calls.is_empty() {
            return Ok(Some((conversation, reply)));
        }
        let mut results = Vec::new();
        let last = reply.message.calls.len() - 1;
        for (index, call) in reply.message.calls.into_iter().enumerate() {
            if call.name == SUBMIT {
                return Ok(None);
            }
            let is_broken = call.name == SHELL && !call.arguments["command"].is_string();
            let result = match is_cut_off && index == last && is_broken {
                true => CUT_OFF.to_owned(),
                false => carry_out(sandbox, server, &call, &tools)?,
            };
            results.push((call, result));
        }
        conversation.report(&results);
    }
    Ok(None)
}

fn carry_out(
    sandbox: &AgentSandbox,
    server: &AgentServer,
    call: &ToolCall,
    tools: &[ToolSpec],
) -> Result<String> {
    if let Some(request) = JudgeRequest::named(&call.name, &sandbox.session.tools) {
        return Ok(sandbox.answer(request)?.text);
    }
    if call.name != SHELL {
        let names = fairlap_task::listed(tools.iter().map(|it| &it.name));
        return Ok(format!("There is no such tool. Use one of {names}."));
    }
    let Some(line) = call.arguments["command"].as_str().filter(|it| !it.contains('\0')) else {
        return Ok("The arguments must be a JSON object whose `command` is a string.".to_owned());
    };
    let deadline = TimeLimit::work(sandbox.session.meter, COMMAND_TIME);
    let finished = sandbox.run(line, &[], server, KEPT_BYTES, &deadline)?;
    let output = finished.text();
    Ok(match finished.ending {
        Exit::Exited(0) if !output.trim().is_empty() => output,
        ending => format!("{output}[The command {ending}.]"),
    })
}
