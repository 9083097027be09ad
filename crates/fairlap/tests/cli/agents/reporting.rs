//! What a report makes of an agent's run.

use serde_json::Value;

use super::model::{Model, code};
use super::{Lab, RIGHT, WRONG, to};
use crate::reports::page::{MARKUP, browse};

#[test]
fn each_turns_best_is_judged_on_new_seeds_and_the_page_shows_the_work() {
    let slower = RIGHT.replace("while (n--)", "while (n--) for (volatile int i = 0; i < 200; i++)");
    let replies = [WRONG, &slower, &format!("{RIGHT} // {MARKUP}")].map(code);
    let (lab, model) = (Lab::new(), Model::saying(replies.into()));
    lab.work(&format!("{} --agent refine --turns 3 --name mine", to(&model, "openai")), &[])
        .expect(0, &[]);

    let steps: Value = lab.column::<String>("SELECT steps FROM trials")[0].parse().unwrap();
    let seeds = ["feedback", "rejudged"].map(|it| steps[0][it]["judged"]["seed"].as_str().unwrap());
    assert!(steps[0]["turn"] == 2 && seeds[0] != seeds[1], "{steps}");
    let report = lab.run(&["report", "run", "--json", "--html", "page.html"]).json();
    let turns = report["by_turn"]["mine"].as_array().unwrap();
    assert_eq!(Vec::from_iter(turns.iter().map(|it| &it["pass_rate"]["value"])), [0.0, 1.0, 1.0]);
    assert_eq!(report["setups"]["mine"]["cost"]["value"], 3.0 * 83.0);
    browse("trial", &lab.desk.path("page.html"));
}

#[test]
fn an_experiments_set_ups_are_paired_by_what_they_differ_in() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    let setups = "[setups.skilled]\nextends = 'plain'\nskills = ['vectorize']
        [setups.refined]\nextends = 'plain'\nagent = 'refine'\nturns = 1
        [setups.larger]\nextends = 'plain'\nmodel = 'anthropic/small'";
    let text = format!(
        "tasks = ['./twice']\njudge = {{ cores = 1, check-only = true }}
        [setups.plain]\nagent = 'oneshot'\nmodel = 'openai/small'\nbase_url = '{}'
        {setups}\nbase_url = '{}'",
        model.url("openai"),
        model.url("anthropic"),
    );
    lab.desk.write("study.toml", text);
    lab.run(&["run", "study.toml", "--out", "run"]).expect(0, &[]);
    for (factor, after) in [("skills", "skilled"), ("agent", "refined"), ("model", "larger")] {
        let found = lab.run(&["compare", "run", "--factor", factor, "--json"]).json();
        let pairs = found["comparisons"].as_array().unwrap().iter();
        let compared = Vec::from_iter(pairs.map(|it| [&it["before"], &it["after"]]));
        assert_eq!(compared, [["plain", after]]);
    }
}

#[test]
fn published_rules_spend_no_verdict_on_earlier_turns() {
    let (lab, model) = (Lab::new(), Model::saying(vec![code(RIGHT)]));
    lab.ask(&model, "--agent refine --turns 2 --rules published").expect(0, &[]);
    let steps: Value = lab.column::<String>("SELECT steps FROM trials")[0].parse().unwrap();
    assert!(steps[0]["turn"] == 1 && steps[0]["rejudged"].is_null(), "{steps}");
}
