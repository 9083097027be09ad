//! The statement of a Python task.

use super::conditions::Conditions;
use super::markdown::{bullets, fenced, page};
use crate::bundle::MARKS;
use crate::{PYTHON, PythonFunction, REFERENCE_FILE, Task};

const OWN_RULES: [&str; 3] = [
    "Your file runs at the end of the reference's module, so it may use that module's imports, \
     classes and helpers. Keep the function's parameters, their names and their defaults.",
    "It is checked on small, empty and large inputs. Raise the same type of exception as the \
     reference does, and leave the arguments as it leaves them.",
    "An iterator that you return is consumed while the clock runs.",
];
const COMPARED: &str = "The result must equal the reference's in its values, its types and the \
    order of each dict. Floats may differ by rounding.";
const CHECKED: &str = "`check()` decides whether the result is right.";
const ALGOTUNE_RULES: [&str; 2] = [
    "`is_solution` decides whether the result is right. A list of more than 12,800 numbers in a \
     problem comes as a NumPy array of floats.",
    "Importing your file and making the `Solver` are not timed.",
];
const RULES: [&str; 3] = [
    "Every call gets a new input, and every call's result is checked, timed calls included.",
    "All work must be done when the call returns. Work that is put off until the result is read is \
     charged to you.",
    "There is no network, and no file to read.",
];

/// `source` is the code that defines the function.
pub fn python_statement(
    task: &Task,
    function: &PythonFunction,
    source: &str,
    conditions: &Conditions,
) -> String {
    let symbol = &function.symbol;
    let (goal, mut rules) = match function.is_algotune() {
        true => (
            "Write one Python file that defines a class `Solver`. Its method `solve(self, problem, \
             **kwargs)` does what the reference's `solve` does, as fast as possible."
                .to_owned(),
            ALGOTUNE_RULES.to_vec(),
        ),
        false => {
            let has_check = function.files[REFERENCE_FILE].contains("\ndef check(");
            let goal = format!(
                "Write one Python file that defines `{symbol}`, which does what the reference does, \
                 as fast as possible."
            );
            (goal, [&[if has_check { CHECKED } else { COMPARED }], &OWN_RULES[..]].concat())
        }
    };
    rules.extend(RULES);
    let mut lines =
        Vec::from_iter(conditions.timed.iter().filter(|it| !it.is_empty()).map(|sizes| {
            let ranges = sizes.iter().map(|(name, [low, high])| match low == high {
                true => format!("`{name}` = {low}"),
                false => format!("`{name}` from {low} to {high}"),
            });
            format!("It is timed at {}.", Vec::from_iter(ranges).join(", "))
        }));
    lines.push(format!(
        "You may add Cython or C files, and a `setup.py`, which are built beside yours. Put each \
         after your code, in the same block, under a line such as `{}fast.pyx{}`. Compiling is not \
         timed, nor is Numba's.",
        MARKS.0, MARKS.1
    ));
    let parts = [
        format!("## Reference\n\n{}", fenced(source, PYTHON.name)),
        format!("## Rules\n\n{}", bullets(rules)),
        conditions.section("the reference", lines),
    ];
    page(task, &goal, &parts)
}
