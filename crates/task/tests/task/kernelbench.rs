//! PyTorch problem files, and checkouts of them.

use fairlap_task::{Bindings, Module, Number};
use proptest::prelude::*;

use crate::{Home, seeded, text};

const DEFINITIONS: &str = "class Model: ...\ndef get_inputs(): ...\ndef get_init_inputs(): ...\n";
const CONSTANTS: &str = "batch_size = 2 ** 7  # größe
height = width = 1 << 6
depth, rate = 3 * 16, 0.5
shape = (batch_size, 9, *more, 4)
name = 'gpt2'
";

fn module(constants: &str) -> Module {
    let home = Home::new();
    home.write("problem.py", format!("{constants}{DEFINITIONS}"));
    home.load("problem.py").unwrap().module().unwrap().clone()
}

fn sizes(values: &[(&str, i64)]) -> Bindings {
    values.iter().map(|&(name, it)| (name.to_owned(), Number::Int(it))).collect()
}

#[test]
fn constants_are_the_numbers_that_use_no_name() {
    let expected = [("batch_size", 128), ("height", 64), ("depth", 48), ("shape[1]", 9)];
    assert_eq!(module(CONSTANTS).full_sizes(), sizes(&expected));
}

#[test]
fn only_a_candidates_faithful_copies_follow_the_problem() {
    let values = sizes(&[("batch_size", 4), ("depth", 12)]);
    let source = "batch_size = 128\ndepth = 7\nBLOCK = 128\n";
    let expected = "batch_size = 4\ndepth = 7\nBLOCK = 128\n";
    assert_eq!(module(CONSTANTS).candidate_at(&source.into(), &values), expected.into());
}

#[test]
fn pretrained_models_are_found_by_literal_or_by_constant() {
    let loads = "a = Auto.from_pretrained(name)\nb = Auto.from_pretrained('own/other')\n";
    assert_eq!(module(&format!("{CONSTANTS}{loads}")).pretrained, ["gpt2", "own/other"]);
}

#[test]
fn a_checkout_is_listed_by_number_and_a_number_names_one_problem() {
    let home = Home::new();
    for file in ["level1/10_Ten.py", "level1/1_One.py", "level1/2_Two.py", "level1/helper.py"] {
        home.write(&format!("checkout/KernelBench/{file}"), DEFINITIONS);
    }
    let mut catalog = home.catalog();
    catalog.add("kb", text(&home.path("checkout")), None).unwrap();
    let ids =
        |selector| Vec::from_iter(catalog.select(selector).unwrap().into_iter().map(|it| it.id));
    assert_eq!(ids("kb@level1"), ["kb/level1/1_One", "kb/level1/2_Two", "kb/level1/10_Ten"]);
    assert_eq!(ids("kb/level1/1"), ["kb/level1/1_One"]);
}

#[test]
fn a_file_that_lacks_a_definition_is_told_which() {
    let home = Home::new();
    home.write("problem.py", DEFINITIONS.replace("get_init_inputs", "get_settings"));
    let error = home.load("problem.py").unwrap_err().to_string();
    assert!(error.contains("does not define `get_init_inputs`"), "{error}");
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_rewritten_problem_reads_back_with_those_sizes(values: [u32; 4]) {
        let original = module(CONSTANTS);
        let names = original.full_sizes().into_keys();
        let wanted: Bindings = names.zip(values.map(|it| Number::Int(it.into()))).collect();
        let rewritten = original.text_at(&wanted);
        prop_assert!(rewritten.contains("# größe") && rewritten.contains(", 0.5\n"));
        prop_assert_eq!(module(rewritten.strip_suffix(DEFINITIONS).unwrap()).full_sizes(), wanted);
    }
}
