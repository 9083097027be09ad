//! Finds the line of a compiled candidate at which it has crashed.

use std::fs;
use std::sync::LazyLock;

use fairlap_engine::{Result, Stop, unless_fault};
use fairlap_sandbox::Scratch;
use fairlap_task::Program;
use regex::Regex;

use crate::kinds::function::build::{Code, Native, Runnable};
use crate::kinds::function::context::Context;
use crate::toolchain::{Author, Form, Installed, compiler_of, is_built_by_gcc, strings};

/// As `worker.c` prints it.
static OFFSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"at offset (0x[0-9a-f]+) of its library").expect("it is valid"));
const LONGEST_QUOTE: usize = 160;

/// Puts that line in the place of the offset that the worker has printed.
pub(crate) fn name_source_line(
    context: &Context,
    source: &Program,
    message: &mut String,
) -> Result<()> {
    let Some(found) = OFFSET.captures(message) else { return Ok(()) };
    // Only there does debugging information leave the code as it is.
    let has_same_code = is_built_by_gcc(source.language) && Form::asked_by(source) == Form::Plain;
    let (true, Ok(addr2line)) = (has_same_code, which::which("addr2line")) else { return Ok(()) };
    let (Some(built), folder) = (with_source_lines(context, source)?, Scratch::new()?) else {
        return Ok(());
    };
    let copy = folder.path().join("kernel.so");
    fs::copy(built.library, &copy).map_err(Stop::io("write", &copy))?;
    let arguments = strings(&["--inlines", "--basenames", "--exe=kernel.so", &found[1]]);
    let tools = Installed::find(compiler_of(source.language))?;
    let places =
        unless_fault(tools.run(context, &folder, &addr2line, &arguments))?.unwrap_or_default();
    let file = format!("candidate.{}:", source.language.ending());
    let quoted = places.lines().find_map(|place| {
        let number: usize = place.strip_prefix(&file)?.split(' ').next()?.parse().ok()?;
        let line = source.text.lines().nth(number.checked_sub(1)?)?.trim();
        Some(format!("at line {number}: {}", String::from_iter(line.chars().take(LONGEST_QUOTE))))
    });
    if let Some(quoted) = quoted {
        message.replace_range(found.get_match().range(), &quoted);
    }
    Ok(())
}

pub(super) fn with_source_lines(context: &Context, source: &Program) -> Result<Option<Native>> {
    let built =
        unless_fault(Runnable::build_as(context, source, Author::Candidate, Form::Annotated))?;
    Ok(built.and_then(|it| if let Code::Native(native) = it.code { Some(native) } else { None }))
}
