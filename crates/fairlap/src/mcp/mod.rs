//! The judge as tools for an MCP client.

pub(crate) mod arguments;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arguments::{Listing, Question, Solution};
use fairlap_agent::feedback;
use fairlap_judge::Tool;
use fairlap_store::formats::write_file;
use fairlap_task::LANGUAGES;
use fairlap_verdict::{Candidate, OptionOverrides};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Serialize;
use serde_json::{Value, json};

use crate::service::{Case, Refusal, Result, Service, TaskChoice, Ticket, read};

const MOST_LISTED: usize = 200;
const INSTRUCTIONS: &str = "fairlap tells whether code is right and really faster. Read a task with \
                            show, improve your solution with check and profile, then submit it.";

type Context = RequestContext<RoleServer>;

pub(crate) struct Tools {
    pub(crate) service: Arc<Service>,
    /// Where submissions are kept.
    pub(crate) out: Option<PathBuf>,
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fairlap", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(arguments::tools(self.out.is_some())))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let call = async {
            Ok(Some(match &*request.name {
                "list_tasks" => self.list(read(arguments)?).await?,
                "show" => self.show(read(arguments)?).await?,
                "check" => self.judge(read(arguments)?, false, &context).await?,
                "submit" => self.judge(read(arguments)?, true, &context).await?,
                "profile" => self.profile(read(arguments)?, &context).await?,
                _ => return Ok(None),
            }))
        };
        let outcome: Option<Result<_>> = context.ct.run_until_cancelled(call).await;
        match outcome.ok_or_else(|| ErrorData::internal_error("cancelled", None))? {
            Ok(Some(result)) => Ok(result.into()),
            Ok(None) => Err(ErrorData::invalid_params("there is no such tool", None)),
            // As a result, so that the model sees the remedy.
            Err(refusal) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(refusal.to_string())]).into())
            }
        }
    }
}

impl Tools {
    async fn list(&self, Listing { selector, offset }: Listing) -> Result<CallToolResult> {
        let all = self.service.tasks(selector).await?;
        let part: Vec<_> = all.iter().skip(offset).take(MOST_LISTED).collect();
        let mut lines: Vec<_> = part.iter().map(|it| format!("{}: {}", it.id, it.title)).collect();
        let next = offset.saturating_add(part.len());
        if next < all.len() {
            lines.push(format!("Of {} tasks, the rest start at offset {next}.", all.len()));
        }
        Ok(answer(lines.join("\n"), &json!({ "tasks": part, "total": all.len() })))
    }

    async fn show(&self, Question { task, language }: Question) -> Result<CallToolResult> {
        let case = self.service.case(TaskChoice::Id(task), OptionOverrides::default()).await?;
        let statement =
            self.service.statement(self.service.queue.admit()?, case, language.as_deref()).await?;
        Ok(answer(statement.text.clone(), &statement))
    }

    async fn judge(
        &self,
        solution: Solution,
        is_final: bool,
        context: &Context,
    ) -> Result<CallToolResult> {
        let (ticket, mut case, candidate) = self.accept(solution, context).await?;
        if !is_final {
            case.judge = case.judge.for_feedback();
        } else if let Some(folder) = &self.out {
            keep(folder, &case.task().id, &candidate)
                .map_err(|error| Refusal::Broken(format!("cannot keep the submission: {error}")))?;
        }
        let verdict = self.service.verdict(ticket, case, candidate).await?;
        let mut result = answer(feedback::describe(&verdict, self.service.options()), &verdict);
        result.is_error = Some(!verdict.status.is_judged());
        Ok(result)
    }

    async fn profile(&self, solution: Solution, context: &Context) -> Result<CallToolResult> {
        let (ticket, case, candidate) = self.accept(solution, context).await?;
        let report = self.service.report(ticket, case, Tool::Profile, candidate).await?;
        Ok(CallToolResult::success(vec![ContentBlock::text(report)]))
    }

    async fn accept(
        &self,
        solution: Solution,
        context: &Context,
    ) -> Result<(Ticket, Case, Candidate)> {
        let ticket = self.service.queue.admit()?;
        report_stages(&ticket, context);
        let case =
            self.service.case(TaskChoice::Id(solution.task), OptionOverrides::default()).await?;
        let candidate = case.candidate(solution.language.as_deref(), &solution.source)?;
        Ok((ticket, case, candidate))
    }
}

fn answer(text: String, data: &impl Serialize) -> CallToolResult {
    // Some clients pass on only this object.
    let mut object = json!(data);
    object["text"] = text.clone().into();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(object);
    result
}

/// Progress keeps a client from giving up on a long verdict.
fn report_stages(ticket: &Ticket, context: &Context) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let (mut stages, client) = (ticket.stages(), context.peer.clone());
    tokio::spawn(async move {
        for step in 1_u32.. {
            let Ok(()) = stages.changed().await else { break };
            let stage = stages.borrow_and_update().clone().unwrap_or_default();
            let progress = ProgressNotificationParam::new(token.clone(), step.into());
            let _ = client.notify_progress(progress.with_message(stage)).await;
        }
    });
}

/// It takes the place of an earlier one in any language.
fn keep(folder: &Path, id: &str, candidate: &Candidate) -> fairlap_task::Result<()> {
    let file = |ending| folder.join(format!("{id}.{ending}"));
    write_file(&file(candidate.language.ending()), &candidate.source)?;
    for other in LANGUAGES.into_iter().filter(|it| *it != candidate.language) {
        let _ = fs::remove_file(file(other.ending()));
    }
    Ok(())
}
