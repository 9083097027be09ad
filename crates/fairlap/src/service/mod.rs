//! One warm judge for many clients, whichever protocol they speak.

mod budget;
mod limits;
mod queue;
mod refusal;
mod sent_task;
mod signals;

use std::collections::BTreeMap;
use std::sync::Arc;

use budget::Budget;
use fairlap_judge::{Home, Judge, Progress, Site, Tool};
use fairlap_run::{JobError, STACK_BYTES};
use fairlap_store::formats::table::available_memory;
use fairlap_task::{Catalog, Entry, KERNEL_LANGUAGES, Language, SentTask, Task};
use fairlap_verdict::{Candidate, OptionOverrides, Options, Verdict};
pub(crate) use limits::Limits;
use limits::USUAL_MEMORY;
pub(crate) use queue::{Queue, Ticket};
pub(crate) use refusal::{Refusal, Result};
use schemars::JsonSchema;
pub(crate) use sent_task::check_sent_task;
use serde::{Deserialize, Serialize};
pub(crate) use signals::{Signals, Stop};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Mutex;

use crate::failure::{self, Failure};
use crate::judge_flags::parse_language;

/// Reading tasks is not held to a verdict's cores, so little of it goes on at once.
const READERS: usize = 2;

pub(crate) struct Service {
    home: Home,
    judge: Judge,
    limits: Limits,
    pub(crate) queue: Queue,
    pub(crate) budget: Arc<Budget>,
    /// Sent tasks are read one at a time, which leaves a reader for registered ones.
    sent_task_lock: Arc<Mutex<()>>,
}

/// A registered task's id, or the files of a task.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "give a task's id, or {\"files\": {NAME: TEXT}}")]
#[schemars(rename = "Task")]
pub(crate) enum TaskChoice {
    Id(String),
    Files { files: BTreeMap<String, String> },
}

/// A task, with the judge that has the client's options.
pub(crate) struct Case {
    subject: Subject,
    pub(crate) judge: Judge,
}

pub(crate) enum Subject {
    Registered(Task),
    Sent(SentTask),
}

/// What an agent is told.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Statement {
    task: String,
    task_hash: String,
    language: &'static str,
    /// Markdown, with the signature and the starting code.
    pub(crate) text: String,
    /// Empty for a patch.
    starting_code: String,
    /// `text`, with how to answer, as fairlap's own agents ask. Null for a patch, whose repository
    /// is not in `text`.
    prompt: Option<String>,
    /// A name that every candidate holds, where one is known.
    entry: Option<String>,
}

/// All protocol work is on one thread, which leaves the cores to verdicts.
pub(crate) fn runtime(more_threads: usize) -> failure::Result<Runtime> {
    fairlap_judge::keep_freed_memory();
    let mut builder = Builder::new_current_thread();
    builder
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .max_blocking_threads(READERS + more_threads);
    builder.build().map_err(|error| Failure::undecided(format!("cannot start: {error}")))
}

/// For short work that blocks.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| JobError::Panicked)?
}

impl Service {
    /// Without `limits`, the options are the limits. Without `total_memory`, it is what is free.
    pub(crate) fn new(
        options: Options,
        limits: Option<Limits>,
        most_waiting: usize,
        total_memory: Option<u64>,
    ) -> failure::Result<Arc<Self>> {
        let home = Home::from_environment()?;
        home.catalog()?;
        let judge = Judge::new(home.clone(), options)?;
        let limits = limits.unwrap_or_else(|| Limits::of(judge.options(), judge.cores()));
        let on_one_core = judge.with_options(Options { cores: Some(1), ..Options::default() })?;
        let queue = Queue::new(most_waiting, on_one_core.verdicts_at_once());
        let budget = Budget::new(total_memory.or_else(available_memory).unwrap_or(u64::MAX)).into();
        Ok(Arc::new(Self { home, judge, limits, queue, budget, sent_task_lock: Arc::default() }))
    }

    pub(crate) fn options(&self) -> &Options {
        self.judge.options()
    }

    pub(crate) fn verdicts_at_once(&self) -> usize {
        self.judge.verdicts_at_once()
    }

    /// How many verdicts with the server's own options fit the budget.
    pub(crate) fn room_in_memory(&self) -> usize {
        self.budget.room_for(self.options().memory.unwrap_or(USUAL_MEMORY))
    }

    /// Read anew each time, so that a suite can be added while the judge runs.
    pub(crate) fn catalog(&self) -> Result<Catalog> {
        let catalog = self.home.catalog().map_err(|error| Refusal::Broken(error.to_string()))?;
        Ok(catalog.without_paths())
    }

    pub(crate) async fn tasks(&self, selector: Option<String>) -> Result<Vec<Entry>> {
        let catalog = self.catalog()?;
        run_blocking(move || match selector.filter(|it| !it.is_empty()) {
            Some(selector) => catalog.select(&selector).map_err(unknown),
            None => Ok(catalog.all()),
        })
        .await
    }

    pub(crate) async fn case(&self, task: TaskChoice, asked: OptionOverrides) -> Result<Case> {
        let subject = match task {
            TaskChoice::Id(id) => {
                let catalog = self.catalog()?;
                Subject::Registered(run_blocking(move || catalog.task(&id).map_err(unknown)).await?)
            }
            TaskChoice::Files { files } => {
                let turn = self.sent_task_lock.clone().lock_owned().await;
                Subject::Sent(
                    run_blocking(move || sent_task::read(&files).inspect(|_| drop(turn))).await?,
                )
            }
        };
        self.case_of(subject, asked)
    }

    pub(crate) fn case_of(&self, subject: Subject, asked: OptionOverrides) -> Result<Case> {
        let distrusts_task = matches!(subject, Subject::Sent(_));
        let most_data = (distrusts_task || asked.size.is_some()).then_some(self.limits.memory);
        let options =
            Options { distrusts_task, most_data, ..self.limits.apply(asked, self.options())? };
        Ok(Case { subject, judge: self.judge.with_options(options)? })
    }

    /// Dropping the future cancels the work.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        ticket: Ticket,
        mut case: Case,
        work: impl Fn(&Case, &dyn Fn(Progress)) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (budget, options) = (self.budget.clone(), case.judge.options().clone());
        let (cores, memory) = (case.judge.cores(), options.memory.unwrap_or(USUAL_MEMORY));
        // Cores come first, so that whoever holds memory is running and will give it back.
        let within_budget = move |progress: &dyn Fn(Progress)| {
            budget.spend(memory, options.most_data, progress, |most_data| {
                case.judge = case.judge.with_options(Options { most_data, ..options.clone() })?;
                work(&case, progress)
            })
        };
        self.queue.run(ticket, cores, within_budget).await
    }

    pub(crate) async fn verdict(
        &self,
        ticket: Ticket,
        case: Case,
        candidate: Candidate,
    ) -> Result<Verdict> {
        self.run(ticket, case, move |case, progress| case.verdict(&candidate, progress)).await
    }

    pub(crate) async fn report(
        &self,
        ticket: Ticket,
        case: Case,
        tool: Tool,
        candidate: Candidate,
    ) -> Result<String> {
        let is_callable =
            case.task().function().is_none() || KERNEL_LANGUAGES.contains(&candidate.language);
        if !is_callable || !tool.suits(case.task(), candidate.language) {
            let language = candidate.language.title;
            return Err(Refusal::BadInput(format!(
                "there is no {tool} report for this task in {language}"
            )));
        }
        let work = move |case: &Case, progress: &dyn Fn(Progress)| {
            Ok(case.judge.inspect(tool, case.task(), &candidate, progress)?.0)
        };
        self.run(ticket, case, work).await
    }

    pub(crate) async fn statement(
        &self,
        ticket: Ticket,
        case: Case,
        language: Option<&str>,
    ) -> Result<Statement> {
        let language = language.map(language_named).transpose()?;
        let work = move |case: &Case, progress: &dyn Fn(Progress)| {
            let brief = case.judge.brief(case.task(), language, Site::Here, progress)?;
            let is_whole = case.task().repository().is_none();
            Ok(Statement {
                task: case.task().id.clone(),
                task_hash: case.task().hash.clone(),
                language: brief.language.name,
                prompt: is_whole.then(|| fairlap_agent::prompt_for(&brief)).transpose()?,
                starting_code: brief.starting_code.to_string(),
                text: brief.statement,
                entry: brief.entry,
            })
        };
        // These two kinds are run to fit their sizes, and a sent task may be slow to translate.
        let is_fitted = case.task().module().is_some() || case.task().python().is_some();
        if is_fitted || matches!(case.subject, Subject::Sent(_)) {
            self.run(ticket, case, work).await
        } else {
            run_blocking(move || work(&case, &|_| ())).await
        }
    }
}

impl Case {
    pub(crate) fn task(&self) -> &Task {
        match &self.subject {
            Subject::Registered(task) | Subject::Sent(SentTask { task, .. }) => task,
        }
    }

    /// Without a language, it is that of the task's statement.
    pub(crate) fn candidate(&self, language: Option<&str>, source: &str) -> Result<Candidate> {
        let language = language
            .map_or(Ok(self.judge.options().language_for(self.task(), None)), language_named)?;
        Ok(Candidate { language, source: language.tidy(source) })
    }

    pub(crate) fn verdict(
        &self,
        candidate: &Candidate,
        progress: &dyn Fn(Progress),
    ) -> Result<Verdict> {
        let mut verdict = self.judge.judge(self.task(), candidate, progress)?.verdict;
        if let Subject::Sent(task) = &self.subject {
            verdict.message = task.without_folder(&verdict.message);
        }
        Ok(verdict)
    }
}

pub(crate) fn language_named(name: &str) -> Result<&'static Language> {
    parse_language(name)
        .map_err(|remedy| Refusal::BadInput(format!("there is no language `{name}`; {remedy}")))
}

fn unknown(error: fairlap_task::Error) -> Refusal {
    Refusal::Unknown(error.to_string())
}

/// Reads a request, and names the field at which that fails.
pub(crate) fn read<'a, T: Deserialize<'a>>(from: impl serde::Deserializer<'a>) -> Result<T> {
    serde_path_to_error::deserialize(from).map_err(|error| {
        let place = Some(error.path().to_string()).filter(|it| !matches!(&**it, "." | "?"));
        let place = place.map_or("the request".to_owned(), |it| format!("`{it}`"));
        Refusal::BadInput(format!("{place} cannot be read: {}", error.inner()))
    })
}
