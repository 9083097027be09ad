//! Runs an outside agent in its sandbox.

use std::path::{Path, PathBuf};
use std::time::Duration;

use fairlap_judge::Error;
use fairlap_sandbox::Ending as Exit;
use itertools::Itertools;
use serde_json::json;

use crate::agent_sandbox::{AgentSandbox, TimeLimit, put};
use crate::agent_server::AgentServer;
use crate::harness::Outside;
use crate::session::{Outcome, Session};
use crate::wire::{CHAT, GEMINI, MESSAGES};
use crate::{Ending, Result, prompts};

const STAND_IN_KEY: &str = "fairlap-stand-in-key";
const KEPT_BYTES: usize = 256 << 10;
const PREFLIGHT_TIME: Duration = Duration::from_secs(120);
/// The shell's, for a program that it cannot find or start.
const NOT_STARTED: [Exit; 2] = [Exit::Exited(126), Exit::Exited(127)];

impl Outside {
    pub(crate) fn work(&self, session: &Session) -> Result<Outcome> {
        let ((sandbox, program), meter) = (self.enter(session)?, session.meter);
        let output = sandbox.with_server(|server| {
            let variables = self.configure(&sandbox, &program, server)?;
            let finished =
                sandbox.run(&self.harness.command, &variables, server, KEPT_BYTES, &**meter)?;
            let output = finished.text();
            let ending = finished.ending;
            let never_began = meter.turns() == 0
                && !meter.was_refused()
                && (self.hash.is_some() || NOT_STARTED.contains(&ending));
            let reason = Some(format!("it {ending}{}", last_words(&output)));
            match ending {
                Exit::TimedOut => {}
                _ if never_began && meter.ending().is_none() => {
                    meter.end(Ending::Unavailable, reason)
                }
                Exit::Exited(0) => meter.end(Ending::Finished, None),
                _ => meter.end(Ending::Failed, reason),
            }
            Ok(output)
        })?;
        Ok(Outcome { output: Some(output), ..session.hand_in(sandbox.current()?) })
    }

    /// Tries the server and the program where a trial would. Gives a harness's version, and a warning about it.
    pub(crate) fn try_out(&self, session: &Session) -> Result<(Option<String>, Option<String>)> {
        let (sandbox, program) = self.enter(session)?;
        sandbox.with_server(|server| {
            let variables = self.configure(&sandbox, &program, server)?;
            let run = |line: &str, what: &str| {
                let limit = TimeLimit::work(session.meter, PREFLIGHT_TIME);
                let finished = sandbox.run(line, &variables, server, KEPT_BYTES, &limit)?;
                let output = finished.text();
                match finished.ending {
                    Exit::Exited(0) => Ok(output),
                    ending => Err(Error::Unavailable(format!("{what}: it {ending}{}", last_words(&output)))),
                }
            };
            run("fairlap check --help", "the judge cannot be reached from the sandbox")?;
            let quoted = |text| shlex::try_quote(text).unwrap_or_default();
            let usage = |error: Error| Error::Usage(error.to_string());
            run(&format!("bash -n -c {}", quoted(&self.harness.command)), "the shell cannot read the command").map_err(usage)?;
            if let Some(word) = self.first_word() {
                let missing = |_| Error::Usage(format!("the sandbox has no program `{word}`; give its whole path, and name in `readable` what else it needs"));
                run(&format!("command -v {}", quoted(word)), "").map_err(missing)?;
            }
            let Some(line) = &self.harness.version else { return Ok((None, None)) };
            let printed = run(line, &format!("`{}` does not start in the sandbox; `readable` lends it more folders", self.name))?;
            let words = printed.split(|it: char| it.is_whitespace() || ",()".contains(it)).map(|it| it.trim_end_matches('.'));
            let version = { words }.find(|it| it.starts_with(|it: char| it.is_ascii_digit()) && it.contains('.')).map(str::to_owned);
            let tested = self.harness.tested.as_ref().filter(|it| Some(*it) != version.as_ref());
            let warning = tested.map(|it| format!("`{}` is version {}, and its settings were tried with {it}", self.name, version.as_deref().unwrap_or("unknown")));
            Ok((version, warning))
        })
    }

    /// Of a bare command, where it is plain that this is a program.
    fn first_word(&self) -> Option<&str> {
        let word =
            self.harness.command.split_whitespace().next().filter(|_| self.hash.is_none())?;
        let is_function = self.harness.command.contains("()");
        (!is_function && word.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it)))
            .then_some(word)
    }

    fn enter<'a>(&self, session: &'a Session) -> Result<(AgentSandbox<'a>, PathBuf)> {
        let mut sandbox = AgentSandbox::open(session, self.harness.skills.as_deref())?;
        sandbox.workplace.lend(&self.files.absolute)?;
        let named = self.files.absolute.iter().map(PathBuf::as_path);
        for program in named.chain(self.first_word().map(Path::new)) {
            sandbox.workplace.lend_program(program);
        }
        let relative = self.files.contents.iter().filter(|it| it.0.is_relative());
        for (name, (content, is_program)) in relative {
            sandbox.add_file(name, content, *is_program)?;
        }
        if self.hash.is_none() {
            return Ok((sandbox, PathBuf::new()));
        }
        let program = sandbox.workplace.lend_program(&self.harness.program).ok_or_else(|| {
            let install = self.harness.install.as_ref();
            let install = install.map(|it| format!("run `{it}`, or ")).unwrap_or_default();
            Error::Usage(format!(
                "there is no program `{}`; {install}give its path in `program`",
                self.harness.program.display()
            ))
        })?;
        Ok((sandbox, program))
    }

    /// Writes the harness's settings, and gives its variables.
    fn configure(
        &self,
        sandbox: &AgentSandbox,
        program: &Path,
        server: &AgentServer,
    ) -> Result<Vec<(String, String)>> {
        let (url, model, home) =
            (server.url(), sandbox.session.solver.model.as_ref(), &sandbox.workplace.home);
        let (with_version, mcp_url) = (format!("{url}/v1"), format!("{url}/mcp"));
        let mut variables = Vec::new();
        let mut set = |name: &str, value: &str| variables.push((name.to_owned(), value.to_owned()));
        set("FAIRLAP_MCP_URL", &mcp_url);
        if let Some(model) = model {
            set("FAIRLAP_MODEL", &model.name);
            set("OPENAI_API_BASE", &with_version);
            for (provider, url) in [(&CHAT, &with_version), (&MESSAGES, &url), (&GEMINI, &url)] {
                set(provider.url_variable, url);
                set(provider.key_variable, STAND_IN_KEY);
            }
        }
        if self.hash.is_some() {
            set("FAIRLAP_PROGRAM", &program.to_string_lossy());
        }
        variables.extend(self.harness.timeouts.clone());

        let own_name = |name| self.harness.provider_names.get(name).map_or(name, String::as_str);
        let facts = json!({ "model": model.map(|it| &it.name), "provider": model.map(|it| own_name(it.provider.name)), "url": url, "mcp_url": mcp_url, "home": home.to_string_lossy() });
        let fill = |template| {
            prompts::render(template, &facts).map_err(|error| {
                Error::Usage(format!("the harness `{}` has a bad template: {error}", self.name))
            })
        };
        for (name, template) in &self.harness.files {
            put(&home.join(name), fill(template)?.as_bytes(), false)?;
        }
        for (name, template) in &self.harness.env {
            variables.push((name.clone(), fill(template)?));
        }
        Ok(variables)
    }
}

fn last_words(output: &str) -> String {
    const MOST_CHARACTERS: usize = 400;
    let words = output.split_whitespace().join(" ");
    let start = words.char_indices().rev().nth(MOST_CHARACTERS).map_or(0, |it| it.0);
    if words.is_empty() { words } else { format!(", after printing: {}", &words[start..]) }
}
