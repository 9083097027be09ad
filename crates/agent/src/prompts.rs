//! The templates of what an agent is told.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fairlap_judge::{Brief, Tool};
use fairlap_task::{Error, listed, read_text};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::short_hash;
use crate::skills::Skill;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Template {
    System,
    Task,
    Feedback,
    Work,
}

const SHIPPED: [(Template, &str, &str); 4] = [
    (Template::System, "system", include_str!("../prompts/system.md")),
    (Template::Task, "task", include_str!("../prompts/task.md")),
    (Template::Feedback, "feedback", include_str!("../prompts/feedback.md")),
    (Template::Work, "work", include_str!("../prompts/work.md")),
];

pub(crate) struct Prompts(BTreeMap<Template, String>);

/// Templates are in Jinja's syntax, and may use these variables.
#[derive(Default, Serialize)]
pub(crate) struct Variables {
    /// The task's id.
    pub(crate) task: String,
    /// What `fairlap show` prints.
    pub(crate) statement: String,
    /// The code to start from.
    pub(crate) starting_code: String,
    /// Such as `cpp`.
    pub(crate) language: &'static str,
    /// Such as `C++`.
    pub(crate) language_title: &'static str,
    /// True if a diff is wanted.
    pub(crate) is_patch: bool,
    /// The repository's files, for a model that has no shell.
    pub(crate) repository: String,
    /// Such as `solution.cpp`.
    pub(crate) file: String,
    /// The set-up's instructions.
    pub(crate) instructions: String,
    /// Each has `name`, `description`, `text` and `path`.
    pub(crate) skills: Vec<SkillFacts>,
    /// Each has `name` and `purpose`.
    pub(crate) tools: Vec<ToolFacts>,
    /// The number of this try.
    pub(crate) turn: u32,
    /// How many tries there are.
    pub(crate) turns: u32,
    /// What the judge said of the last try.
    pub(crate) feedback: String,
}

#[derive(Default, Serialize)]
pub(crate) struct SkillFacts {
    pub(crate) name: String,
    description: String,
    text: String,
    pub(crate) path: String,
}

#[derive(Serialize)]
pub(crate) struct ToolFacts {
    pub(crate) name: Tool,
    pub(crate) purpose: &'static str,
}

impl From<&Skill> for SkillFacts {
    fn from(skill: &Skill) -> Self {
        Self {
            name: skill.name.clone(),
            description: skill.description.clone(),
            text: skill.body.clone(),
            path: String::new(),
        }
    }
}

impl Prompts {
    /// `replaced` are files by the name of their template.
    pub(crate) fn new(
        used: &[Template],
        replaced: &BTreeMap<String, PathBuf>,
        folder: &Path,
    ) -> Result<Self, Error> {
        let names = SHIPPED.map(|it| it.1);
        if let Some(name) = replaced.keys().find(|it| !names.contains(&it.as_str())) {
            let remedy = format!("use one of {}", listed(names));
            let cause = format!("there is no prompt `{name}`");
            return Err(Error::new(cause, remedy).suggest(name, names));
        }
        let text = |(template, name, shipped): (Template, &str, &str)| {
            let own = replaced.get(name).map(|file| checked(&folder.join(file)));
            Ok((template, own.unwrap_or_else(|| Ok(shipped.to_owned()))?))
        };
        let shipped = SHIPPED.into_iter().filter(|it| used.contains(&it.0));
        shipped.map(text).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn hash(&self) -> String {
        short_hash(format!("{:?}", Vec::from_iter(self.0.values())))
    }

    pub(crate) fn render(
        &self,
        template: Template,
        variables: &Variables,
    ) -> crate::Result<String> {
        let text = render(&self.0[&template], variables).map_err(|error| {
            let task = &variables.task;
            fairlap_judge::Error::Usage(format!("a prompt cannot be filled in for {task}: {error}"))
        })?;
        Ok(text.trim().to_owned())
    }
}

/// What the built-in agents ask by default, for any task but a patch.
pub fn prompt_for(brief: &Brief) -> crate::Result<String> {
    let variables = Variables {
        statement: brief.statement.trim_end().to_owned(),
        language_title: brief.language.title,
        ..Variables::default()
    };
    let shipped = SHIPPED.map(|(template, _, text)| (template, text.to_owned()));
    Prompts(shipped.into()).render(Template::Task, &variables)
}

pub(crate) fn render(
    template: &str,
    variables: &impl Serialize,
) -> Result<String, minijinja::Error> {
    environment()?.render_str(template, Serde(variables))
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    Ok(environment)
}

fn checked(file: &Path) -> Result<String, Error> {
    let text = read_text(file)?;
    let tool = ToolFacts { name: Tool::Profile, purpose: "" };
    let example = Variables {
        skills: vec![SkillFacts::default()],
        tools: vec![tool],
        ..Variables::default()
    };
    let fields = serde_json::json!(example);
    let known: Vec<_> = fields.as_object().into_iter().flatten().map(|it| it.0.clone()).collect();
    let remedy = format!("write a Jinja template over {}", listed(&known));
    let broken = |error: minijinja::Error| {
        let cause = format!("{}: {}", error.kind(), error.detail().unwrap_or("this line fails"));
        Error::new(cause, &remedy).at(file, error.line())
    };
    let environment = environment().map_err(broken)?;
    let named = environment.template_from_str(&text).map_err(broken)?.undeclared_variables(false);
    let is_unknown =
        |name: &&String| !known.contains(name) && environment.globals().all(|it| it.0 != *name);
    if let Some(name) = named.iter().filter(is_unknown).min() {
        let line =
            text.lines().position(|it| it.contains('{') && it.contains(name)).map(|it| it + 1);
        let error = Error::new(format!("unknown variable `{name}`"), &remedy);
        return Err(error.suggest(name, &known).at(file, line));
    }
    render(&text, &example).map_err(broken).map(|_| text.clone())
}
