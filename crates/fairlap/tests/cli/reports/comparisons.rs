use serde_json::json;

use super::{assert_near, desk_with, table};

#[test]
fn two_agents_with_like_scores_solve_different_tasks() {
    // TensorBench's top two: 78 tasks passed by both, and 51 and 39 by one alone.
    let status = |passes| if passes { "correct" } else { "wrong_answer" };
    let rows = |task| {
        let (first, second) = (task < 129, task < 78 || (129..168).contains(&task));
        format!("first,t{task},{}\nsecond,t{task},{}", status(first), status(second))
    };
    let desk = desk_with(&table("setup,task,status", 199, rows));
    let found = desk.run_line("compare run first second --json").json();
    assert_near(&found["kappa"], 0.046);
    assert_near(&found["mcnemar_p"], 0.2461);
    assert_near(&found["solve_ratio"]["value"], 117.0 / 129.0);
    assert_eq!([&found["speed_ratio"], &found["cost_ratio"]], [&json!(null); 2]);
    assert_eq!(desk.run_line("report run --json").json()["kappa"][0]["value"], found["kappa"]);
    let sentence =
        "second showed no detectable difference in solve rate (58.8% against 64.8%, p = 0.25).";
    desk.run_line("compare run").expect(0, &["kappa is 0.046", "McNemar p 0.25", sentence]);
}

/// The skill doubles the speed. It saves input and spends output, so its cost turns on the weights.
fn with_a_skill(tasks: usize) -> String {
    let rows = |task| {
        let speedup = task + 1;
        format!(
            "plain,t{task},correct,{speedup},1000,0,100\nskilled,t{task},correct,{},500,0,300",
            2 * speedup
        )
    };
    table("setup,task,status,speedup,tokens_input,tokens_cache_read,tokens_output", tasks, rows)
}

#[test]
fn an_effect_is_found_and_a_cost_that_turns_on_the_weights_is_called_that() {
    let desk = desk_with(&with_a_skill(8));
    let found = desk.run_line("compare run plain skilled --json").json();
    assert_near(&found["speed_ratio"]["value"], 2.0);
    assert_near(&found["speed_ratio"]["p"], 2.0 / 256.0);
    assert_near(&found["cost_ratio"]["value"], 1100.0 / 800.0);
    let dear = desk.run_line("compare run plain skilled --json --weights 1,0.1,5").json();
    assert_near(&dear["cost_ratio"]["value"], 0.75);
    let findings = [&found, &dear].map(|it| it["cost_ratio"]["finding"].clone());
    assert_eq!(findings, ["better", "worse"]);
    let texts =
        ["ran 2.00× as fast", "the cost finding depends on the token weights", "could detect"];
    desk.run_line("compare run plain skilled").expect(0, &texts);
}

#[test]
fn too_few_tasks_show_nothing_and_the_sentence_says_why() {
    let desk = desk_with(&with_a_skill(5));
    let found = desk.run_line("compare run --json").json();
    assert_eq!(found["speed_ratio"]["finding"], "inconclusive");
    desk.run_line("compare run").expect(0, &["it takes 6 independent tasks"]);
}

#[test]
fn a_factor_pairs_what_differs_in_it_alone_and_holds_the_false_discovery_rate() {
    let rows = |task: usize| {
        let row = |(model, skill, speedup)| {
            format!("{model}-{skill},{model},{skill},t{task},correct,{speedup}")
        };
        let all = [
            ("big", "tiling", 2),
            ("big", "none", 1),
            ("small", "none", 1),
            ("small", "tiling", 1 + task % 2),
        ];
        all.map(row).join("\n")
    };
    let desk = desk_with(&table("setup,model,skill,task,status,speedup", 6, rows));
    let found = desk.run_line("compare run --factor skill --json").json();
    let pairs = found["comparisons"].as_array().unwrap();
    let names: Vec<_> = pairs.iter().map(|it| [&it["before"], &it["after"]]).collect();
    assert_eq!(names, [["big-none", "big-tiling"], ["small-none", "small-tiling"]]);
    // Alone it would be a finding, but not as one of two.
    let speed = &pairs[0]["speed_ratio"];
    assert_near(&speed["p"], 2.0 / 64.0);
    assert_near(&speed["q"], 4.0 / 64.0);
    assert_eq!([&speed["finding"], &speed["detectable"]], [&json!("inconclusive"), &json!(null)]);
    desk.run_line("compare run --factor skill").expect(0, &["it takes 7 independent tasks"]);
    desk.run_line("compare run --factor skill").expect(0, &["alone (tiling against none)"]);
    desk.run_line("compare run --factor model")
        .expect(0, &["Of 2 pairs that differ in model alone"]);
}

#[test]
fn a_ratio_on_few_of_the_tasks_or_at_another_size_says_so() {
    let rows = |task| {
        let status = if task < 2 { "correct" } else { "crashed" };
        format!("a,t{task},S,{status},1\nb,t{task},XL,{status},10")
    };
    let texts = ["10.0× as fast, on 2 tasks, too few to tell", "judged with another `size`"];
    let desk = desk_with(&table("setup,task,size,status,speedup", 9, rows));
    desk.run_line("compare run").expect(0, &texts);
}
