//! The agents whose candidates stand in the model's replies: `oneshot` and `refine`.

use fairlap_judge::{Candidate, Grade, Verdict};

use super::conversation::Conversation;
use super::repository;
use crate::prompts::{Template, Variables};
use crate::session::{Outcome, Session};
use crate::settings::Feedback;
use crate::{Result, feedback};

/// The best candidate so far, or why there is none.
struct Best<'a> {
    session: &'a Session<'a>,
    submission: Result<Candidate, String>,
    grade: Grade,
}

pub(crate) fn sample(session: &Session, samples: u32) -> Result<Outcome> {
    let (start, mut best) = (
        Conversation::start(session, Template::Task, &variables(session)?, samples > 1)?,
        Best::new(session),
    );
    for _ in 0..samples {
        let Some(reply) = start.clone().ask(&[]) else { break };
        match start.code_in(&reply) {
            Ok(candidate) if samples > 1 => _ = best.offer(&candidate)?,
            only => best.fall_back_on(only),
        }
    }
    Ok(session.hand_in(best.submission))
}

pub(crate) fn refine(session: &Session, turns: u32, told: Feedback) -> Result<Outcome> {
    let mut variables = Variables { turn: 1, turns, ..variables(session)? };
    let (mut conversation, mut best) =
        (Conversation::start(session, Template::Task, &variables, turns > 1)?, Best::new(session));
    while let Some(reply) = conversation.ask(&[]) {
        let (is_last, options) = (variables.turn == turns, session.judge.options());
        let mut parts = Vec::new();
        match conversation.code_in(&reply) {
            Ok(candidate) => {
                let verdict = best.offer(&candidate)?;
                if told != Feedback::None {
                    parts.push(feedback::describe(&verdict, options));
                }
                let wants_reports = !is_last && verdict.grade(options).passes;
                for &tool in session.tools.iter().filter(|_| wants_reports) {
                    let report = session.inspect(tool, &candidate)?;
                    parts.push(format!("Report of `{tool}`:\n{}", report.trim_end()));
                }
            }
            Err(lack) => {
                parts.push(feedback::without_code(&lack));
                best.fall_back_on(Err(lack));
            }
        }
        if is_last {
            break;
        }
        variables =
            Variables { turn: variables.turn + 1, feedback: parts.join("\n\n"), ..variables };
        conversation.say(&session.solver.prompts.render(Template::Feedback, &variables)?);
    }
    Ok(session.hand_in(best.submission))
}

fn variables(session: &Session) -> Result<Variables> {
    let repository = if session.is_patch() { repository::show(session)? } else { String::new() };
    Ok(Variables { repository, turn: 1, turns: 1, ..session.variables() })
}

impl<'a> Best<'a> {
    fn new(session: &'a Session) -> Self {
        let submission = Err("the model gave no reply".to_owned());
        Self { session, submission, grade: Grade::default() }
    }

    fn offer(&mut self, candidate: &Candidate) -> Result<Verdict> {
        let verdict = self.session.check(candidate)?;
        let grade = verdict.grade(self.session.judge.options());
        if grade.replaces(self.grade) {
            (self.submission, self.grade) = (Ok(candidate.clone()), grade);
        }
        Ok(verdict)
    }

    fn fall_back_on(&mut self, submission: Result<Candidate, String>) {
        if self.submission.is_err() {
            self.submission = submission;
        }
    }
}
