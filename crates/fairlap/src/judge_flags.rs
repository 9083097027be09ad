//! Helpers for the flags that several commands share. `fairlap_verdict` declares the judge options.

use clap::Arg;
use clap::builder::UnknownArgumentValueParser;
use fairlap_task::{LANGUAGES, Language};
use fairlap_verdict::HELP_HEADING;

/// For a command that takes only these of the judge options. The others become unknown flags.
pub(crate) fn only_options(names: &'static [&str]) -> impl Fn(Arg) -> Arg {
    move |flag| {
        if flag.get_help_heading() != Some(HELP_HEADING) || names.contains(&flag.get_id().as_str())
        {
            return flag;
        }
        let tip = "this judge option has no effect on this command; leave it out";
        flag.hide(true).value_parser(UnknownArgumentValueParser::suggest(tip))
    }
}

pub(crate) fn language_names() -> String {
    LANGUAGES.map(|it| it.name).join(", ")
}

pub(crate) fn parse_language(name: &str) -> Result<&'static Language, String> {
    Language::named(name).ok_or_else(|| format!("choose from {}", language_names()))
}
