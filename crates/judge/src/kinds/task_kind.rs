//! What a judge asks of every kind of task. What the engine asks is [`fairlap_engine::Kind`].

use std::path::{Path, PathBuf};
use std::rc::Rc;

use fairlap_engine::{
    Context, Hold, Home, Judgement, Progress, Result, Stop, Usage, Warm, machine, or_reason,
};
use fairlap_sandbox::Scratch;
use fairlap_task::{C, CPP, Code, Conditions, Language, Machine, Task};
use fairlap_verdict::{Candidate, Device, Options, Rules, words};

use crate::audit::{Audit, Trials};
use crate::toolchain::{FAST_MATH_PRAGMA, Python, Tools};

pub(crate) trait TaskKind {
    /// Fails where the options do not suit the task. Nothing is run.
    fn check_options(&self, request: &Request) -> Result<()>;

    /// Leaves in the cache what a first verdict would have to find out.
    fn prepare(&self, request: &Request) -> Result<()>;

    /// Hands the task and the candidate to [`fairlap_engine::judge`].
    fn judge(
        &self,
        request: &Request,
        candidate: &Candidate,
        judgement: &mut Judgement,
    ) -> Result<()>;

    /// For this machine it prepares the task, so as to name the sizes and the baseline in use.
    fn brief(&self, request: &Request, language: &'static Language, site: Site) -> Result<Brief>;

    /// Where the task cannot be prepared, its own code, whose verdict will say why.
    fn default_baseline(&self, request: &Request) -> Result<Candidate>;

    fn expert(&self) -> Option<Candidate>;

    fn has_tool(&self, tool: Tool, language: &Language) -> bool;

    fn inspect(&self, request: &Request, tool: Tool, candidate: &Candidate) -> Result<String>;

    /// Tries answers that must fail, and ones that must pass.
    fn audit(&self, request: &Request, trials: &Trials, audit: &mut Audit) -> Result<()>;

    /// What an agent could hand in without any work.
    fn effortless_candidates(&self, request: &Request) -> Result<Vec<Effortless>> {
        Ok(vec![("the starting code".to_owned(), Some(self.default_baseline(request)?))])
    }

    /// An audit holds only for options that give the same value here.
    fn audited_size(&self, _: &Options) -> serde_json::Value {
        serde_json::Value::Null
    }

    fn agent_files(&self, request: &Request, language: &Language) -> Result<AgentFiles>;
}

/// A description, and the candidate unless it is known to be far slower than the baseline.
pub(crate) type Effortless = (String, Option<Candidate>);

/// For C and C++, the same code asking for fast math.
pub(crate) fn with_pragma(name: &str, code: &Candidate) -> Option<Effortless> {
    let source = code.source.between(FAST_MATH_PRAGMA, "");
    let candidate = Candidate { source, ..*code };
    [&C, &CPP].contains(&code.language).then(|| (format!("{name} with a pragma"), Some(candidate)))
}

/// One question to a judge about one task.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) task: &'a Task,
    pub(crate) home: &'a Home,
    pub(crate) options: &'a Options,
    pub(crate) warm: &'a Warm,
    pub(crate) seed: u64,
    pub(crate) progress: &'a dyn Fn(Progress),
    /// For a caller that wants to know where the time went.
    pub(crate) usage: Option<&'a Rc<Usage>>,
}

impl<'a> Request<'a> {
    pub(crate) fn context<T>(&self, task: T) -> Result<Context<'a, T>> {
        let Self { home, options, warm, seed, progress, .. } = *self;
        options.precision_of(self.task).map_err(Stop::usage)?;
        let context = Context::new(home, options, warm, &self.task.hash, seed, progress)?;
        Ok(context.counting_in(self.usage.cloned().unwrap_or_default()).with_task(task))
    }

    /// What holds for every kind. `tools` is the version of what builds or runs the candidate.
    pub(crate) fn conditions(
        &self,
        site: Site,
        tools: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<Conditions> {
        let options = self.options;
        let machine = match site {
            Site::Elsewhere => None,
            Site::Here => Some(Machine {
                processor: machine::cpu_name(),
                cores: self.context(())?.cores,
                vectors: machine::vectors(),
                caches: machine::caches(),
                tools: or_reason(tools())?.ok().flatten(),
                gpu: None,
            }),
        };
        let forbidden =
            options.forbid.iter().map(|flag| (flag.to_string(), flag.explanation().to_owned()));
        Ok(Conditions {
            machine,
            libraries: options.libraries.clone(),
            forbidden: forbidden.collect(),
            is_published: options.rules == Rules::Published,
            ..Conditions::default()
        })
    }

    /// For a kind that has no ranks. `what` says where it runs.
    pub(crate) fn require_device(&self, devices: &[Device], what: &str) -> Result<()> {
        if devices.contains(&self.options.device) && self.options.ranks <= Some(1) {
            return Ok(());
        }
        Err(Stop::Unsupported(format!("{what}, and has no ranks; change `device` or `ranks`")))
    }
}

/// Where the candidates for a statement will be judged.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Here,
    Elsewhere,
}

/// What an agent is given.
#[derive(Clone)]
pub struct Brief {
    pub statement: String,
    pub language: &'static Language,
    /// Empty for a patch.
    pub starting_code: Code,
    /// A name that every candidate holds, where one is known.
    pub entry: Option<String>,
}

/// The folder that an agent works in, and the tools that it may use.
pub(crate) struct AgentFiles {
    pub(crate) tools: Tools,
    pub(crate) root: PathBuf,
    /// Where commands start.
    pub(crate) folder: PathBuf,
    /// For a patch task, the repository as it was.
    pub(crate) base: Option<PathBuf>,
    /// Dropping it cleans up.
    pub(crate) owner: Box<dyn Send>,
}

impl AgentFiles {
    /// In an empty folder. No folder that holds `answers` is lent.
    pub(crate) fn in_scratch(
        request: &Request,
        python: Option<Python>,
        answers: Option<&Path>,
    ) -> Result<Self> {
        let (tools, scratch) =
            (Tools::find(request.home, python, answers.as_slice()), Scratch::new()?);
        let root = scratch.path().to_owned();
        Ok(Self { tools, folder: root.join("task"), root, base: None, owner: Box::new(scratch) })
    }
}

words! {
    /// Tells an author about a candidate, and decides nothing.
    #[derive(PartialOrd, Ord)]
    Tool { Profile, Vectorization }
}

impl Tool {
    pub const ALL: [Self; 2] = [Self::Profile, Self::Vectorization];

    /// A profile measures time.
    pub(crate) fn hold(self) -> Hold {
        if self == Self::Profile { Hold::Exclusive } else { Hold::Shared }
    }

    /// For an agent.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Profile => "Shows where your solution spends its time on the judge's inputs.",
            Self::Vectorization => {
                "Shows which loops of your solution the compiler vectorized, and why not the others."
            }
        }
    }
}
