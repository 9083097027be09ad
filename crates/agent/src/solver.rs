//! An agent that writes its candidates during the run, with a model or an outside program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fairlap_judge::{Options, Tool};
use fairlap_task::text::is_identifier;
use fairlap_task::{Language, Task, listed};
use serde_json::{Value, json};

use crate::harness::Outside;
use crate::meter::Upstream;
use crate::model::Model;
use crate::prompts::{Prompts, Template};
use crate::settings::Feedback;
use crate::skills::{self, Skill};
use crate::{Limits, Mistake, Settings};

const USUAL_CONCURRENCY: usize = 8;
const MOST_CONCURRENCY: usize = 512;
const USUAL_REFINEMENTS: u32 = 5;
const USUAL_TOOL_TURNS: u32 = 50;

pub struct Solver {
    pub(crate) name: String,
    pub(crate) method: Method,
    pub(crate) model: Option<Model>,
    pub(crate) language: Option<&'static Language>,
    pub(crate) limits: Limits,
    pub(crate) tools: Vec<Tool>,
    /// The set-up's key that asked for them.
    pub(crate) tools_key: Option<&'static str>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) instructions: Option<String>,
    pub(crate) hints: bool,
    pub(crate) prompts: Prompts,
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) env: BTreeMap<String, String>,
    /// Trials at a time.
    pub concurrency: usize,
}

pub(crate) enum Method {
    Oneshot { samples: u32 },
    Refine { turns: u32, feedback: Feedback },
    Tools,
    Outside(Box<Outside>),
}

/// A solver that has passed its preflight.
pub struct Ready<'a> {
    pub(crate) solver: &'a Solver,
    pub(crate) upstream: Option<Arc<Upstream>>,
    /// Those that work here.
    pub(crate) tools: Vec<Tool>,
    /// What an outside harness gave as its version.
    pub harness: Option<String>,
    /// What the user should know, though it stops nothing.
    pub warnings: Vec<String>,
}

impl Solver {
    pub(crate) fn new(
        name: &str,
        language: Option<&'static Language>,
        settings: &Settings,
        folder: &Path,
    ) -> Result<Self, Mistake> {
        let mut model = settings.model.as_ref().map(|it| Model::new(it, settings)).transpose()?;
        if model.is_none() && (name != "command" || settings.base_url.is_some()) {
            let cause = format!("the agent `{name}` needs a `model`");
            let remedy = "give one as PROVIDER/MODEL, such as openai/my-model";
            return Err(Mistake::new("agent", cause, remedy));
        }
        let turns = settings.turns.map(u32::from);
        let (method, most_turns, templates): (_, _, &[_]) = match name {
            "oneshot" => (
                Method::Oneshot { samples: settings.samples.map_or(1, u32::from) },
                None,
                &[Template::System, Template::Task],
            ),
            "refine" => {
                let method = Method::Refine {
                    turns: turns.unwrap_or(USUAL_REFINEMENTS),
                    feedback: settings.feedback.unwrap_or(Feedback::Verdict),
                };
                (method, None, &[Template::System, Template::Task, Template::Feedback])
            }
            "tools" => (
                Method::Tools,
                turns.or(settings.limits.turns).or(Some(USUAL_TOOL_TURNS)),
                &[Template::System, Template::Work],
            ),
            _ => (
                Method::Outside(Outside::new(name, settings, model.as_mut(), folder)?.into()),
                turns,
                &[Template::Work],
            ),
        };
        if let Some(model) = &mut model {
            (model.is_offered_tools, model.is_for_built_in) = match &method {
                Method::Outside(outside) => (outside.harness.offers_tools, false),
                built_in => (matches!(built_in, Method::Tools), true),
            };
        }
        check_limits(settings)?;
        if let Some(name) = settings.env.keys().find(|it| !is_identifier(it)) {
            let cause = format!("`{name}` cannot be a variable's name");
            return Err(Mistake::new("env", cause, "use letters, digits and _"));
        }
        let (tools, tools_key) = tools(&method, settings)?;
        let open = |path: &PathBuf| {
            let path = folder.join(path);
            path.canonicalize().map_err(|error| fairlap_task::Error::io("open", &path, &error))
        };
        let readable = settings.readable.iter().map(open);
        let concurrency = settings.concurrency.map_or(USUAL_CONCURRENCY, usize::from);
        Ok(Self {
            name: match &method {
                Method::Outside(outside) => outside.name.clone(),
                _ => name.to_owned(),
            },
            method,
            model,
            language,
            limits: Limits {
                turns: most_turns.into_iter().chain(settings.limits.turns).min(),
                ..settings.limits
            },
            tools,
            tools_key,
            skills: skills::load(&settings.skills, folder).map_err(Mistake::within("skills"))?,
            instructions: skills::instructions(settings.instructions.as_deref(), folder)
                .map_err(Mistake::within("instructions"))?,
            hints: settings.hints,
            prompts: Prompts::new(templates, &settings.prompts, folder)
                .map_err(Mistake::within("prompts"))?,
            readable: readable.collect::<Result<_, _>>().map_err(Mistake::within("readable"))?,
            env: settings.env.clone(),
            concurrency: concurrency.min(MOST_CONCURRENCY),
        })
    }

    /// What cannot change a result, such as the key's name or the concurrency, is left out.
    pub(crate) fn definition(&self) -> Value {
        let mut definition = match &self.method {
            Method::Oneshot { samples } => json!({ "samples": samples }),
            Method::Refine { turns, feedback } => json!({ "turns": turns, "feedback": feedback }),
            Method::Tools => json!({}),
            Method::Outside(outside) => outside.definition(),
        };
        let model = self.model.as_ref();
        let skills: BTreeMap<_, _> = self.skills.iter().map(|it| (&it.name, it.hash())).collect();
        let shared = json!({
            "agent": self.name,
            "model": model.map(Model::id),
            "base_url": model.map(|it| &it.base_url),
            "temperature": model.map(|it| it.temperature),
            "max_output_tokens": model.map(|it| it.max_output_tokens),
            "extra_body": model.map(|it| &it.extra_body).filter(|it| !it.is_empty()),
            "prices": model.map(|it| it.prices),
            "language": self.language.map(|it| it.name),
            "limits": self.limits,
            "tools": self.tools,
            "skills": skills,
            "instructions": self.instructions,
            "hints": self.hints.then_some(true),
            "env": Some(&self.env).filter(|it| !it.is_empty()),
            "prompt_hash": self.prompts.hash(),
        });
        let fields = shared.as_object().into_iter().flatten().filter(|it| !it.1.is_null());
        fields.for_each(|(key, value)| definition[key] = value.clone());
        definition
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// `None` without a model.
    pub fn has_prices(&self) -> Option<bool> {
        self.model.as_ref().map(|model| model.prices.is_some())
    }

    /// Fails if a setting would silently change what the harness does.
    pub fn check_settings(&self) -> Result<(), Mistake> {
        let (Method::Outside(outside), Some(model)) = (&self.method, &self.model) else {
            return Ok(());
        };
        let thinks = outside.harness.asks_for_thinking
            && model.name.contains("claude")
            && !model.extra_body.contains_key("thinking");
        if thinks && model.temperature.is_some_and(|it| it != 1.0) {
            let cause = format!(
                "`{}` asks the model to think, and Anthropic then takes no other `temperature` than 1",
                self.name
            );
            let remedy = "leave it out, or add extra_body = { thinking = { type = \"disabled\" } }";
            return Err(Mistake::new("temperature", cause, remedy));
        }
        Ok(())
    }

    pub fn language_for(&self, task: &Task, options: &Options) -> &'static Language {
        options.language_for(task, self.language)
    }

    pub(crate) fn check_language(
        &self,
        task: &Task,
        options: &Options,
    ) -> fairlap_task::Result<()> {
        let language = self.language_for(task, options);
        let known = options.abi_for(language).languages();
        if task.function().is_some() && !known.contains(&language) {
            let remedy = format!("choose one of {}", listed(known.iter().map(|it| it.name)));
            let cause = format!("{} cannot be written in {}", task.id, language.title);
            return Err(fairlap_task::Error::new(cause, remedy));
        }
        Ok(())
    }
}

fn check_limits(settings: &Settings) -> Result<(), Mistake> {
    if let Some(key) = settings.limits.first_empty() {
        let cause = format!("`{key}` is not above 0");
        return Err(Mistake::new(key, cause, "raise it, or leave it out"));
    }
    if settings.limits.spend.is_some() && settings.model.is_some() && settings.prices.is_none() {
        let remedy = "give each set-up what a million tokens cost, such as prices = { input = 3.0, output = 15.0 }";
        return Err(Mistake::new("limits.spend", "a limit on `spend` needs `prices`", remedy));
    }
    Ok(())
}

fn tools(
    method: &Method,
    settings: &Settings,
) -> Result<(Vec<Tool>, Option<&'static str>), Mistake> {
    let (mut tools, mut key) =
        (settings.tools.clone().unwrap_or_default(), settings.tools.as_ref().map(|_| "tools"));
    match method {
        Method::Refine { feedback: Feedback::Profile, .. } => {
            tools.push(Tool::Profile);
            key = key.or(Some("feedback"));
        }
        Method::Refine { feedback: Feedback::None, .. } if !tools.is_empty() => {
            let cause = "with feedback = \"none\", the model would see no tool's report";
            return Err(Mistake::new("tools", cause, "leave one of the two out"));
        }
        Method::Tools if key.is_none() => tools.push(Tool::Profile),
        _ => {}
    }
    tools.sort();
    tools.dedup();
    Ok((tools, key))
}
