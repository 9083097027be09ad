use serde_json::json;

use super::{assert_near, assert_values, desk_with, import, table};
use crate::support::Desk;

const WITH_EXPERTS: &str = "setup,task,language,status,baseline_ns,expert_ns,candidate_ns
keen,t1,c,correct,100,20,20
keen,t2,c,correct,100,50,60
keen,t3,python,correct,100,100,200
keen,t4,cuda,wrong_answer,100,60,
shy,t1,c,correct,100,20,10
shy,t2,c,missing,,,
shy,t3,python,missing,,,
shy,t4,cuda,missing,,,
";

#[test]
fn not_answering_helps_under_published_rules_alone() {
    let desk = desk_with(WITH_EXPERTS);
    let strict = desk.run_line("report run --json").json();
    let third = 1.0 / 3.0;
    let keen = [
        ("crr", 0.75),
        ("fbr", 0.5),
        ("rbr", third),
        ("cgre", 0.6),
        ("cgre_80", 2.0 * third),
        ("cgre_correct", 0.9),
        ("fast_0", 0.75),
        ("fast_2", 0.25),
        ("geomean", (25.0_f64 / 6.0).cbrt()),
        ("geomean_all", (25.0_f64 / 3.0).powf(0.25)),
    ];
    assert_values(&strict["setups"]["keen"], &keen);
    assert_values(&strict["setups"]["shy"], &[("cgre", third), ("cgre_correct", 1.0)]);
    assert_eq!(strict["setups"]["shy"]["cgre"]["tasks"], 3);
    assert_values(&strict["by"]["language"]["c"]["keen"], &[("cgre", 0.9)]);
    assert_values(&strict["by"]["device"]["gpu"]["keen"], &[("crr", 0.0)]);
    assert_values(&strict["failures"]["shy"], &[("missing", 0.75), ("wrong_answer", 0.0)]);

    let published =
        desk.run_line("report run --json --rules published --fail language=python").json();
    assert_values(&published["setups"]["shy"], &[("cgre", 1.0), ("crr", 0.25)]);
    assert_values(&published["setups"]["keen"], &[("cgre", 0.6), ("crr", 0.5)]);
    let only = desk.run_line("report run --json --only language=c --only setup=keen").json();
    assert_eq!((&only["tasks"], &only["setups"]["shy"]), (&json!(2), &json!(null)));
}

#[test]
fn noise_is_no_gain_and_what_was_not_judged_is_in_plain_view() {
    let desk = desk_with(
        "setup,task,status,speedup,low,high
        a,clear,correct,3,2.5,3.5
        a,noisy,correct,1.6,0.9,1.9
        a,bare,correct,1.01,,
        a,wrong,wrong_answer,9,,
        a,broken,judge_error,,,",
    );
    let report = desk.run_line("report run --json --p 1.5").json();
    assert_values(
        &report["setups"]["a"],
        &[("pass_rate", 0.75), ("fast_1", 0.5), ("fast_1.5", 0.25)],
    );
    assert_eq!(report["trials"]["a"]["unjudged"], 1);
    let published = desk.run_line("report run --json --rules published").json();
    assert_values(&published["setups"]["a"], &[("fast_1", 0.75)]);
    desk.run_line("report run")
        .expect(0, &["noise can pass for a gain: 1 trial", "nor failed: 1 trial"]);
}

#[test]
fn repeats_and_the_tasks_of_a_family_do_not_narrow_an_interval() {
    let ends = |copies: usize, row: fn(usize, usize) -> String| {
        let status = |family| if family < 8 { "correct" } else { "crashed" };
        let rows = |at| format!("a,{},{}", row(at / copies, at % copies), status(at / copies));
        let desk = desk_with(&table("setup,family,task,repeat,status", 10 * copies, rows));
        desk.run_line("report run --json").json()["setups"]["a"]["pass_rate"].clone()
    };
    let repeated = |family, copy| format!("f{family},t{family},{copy}");
    let resized = |family, copy| format!("f{family},t{family}_{copy},0");
    for figure in [ends(1, repeated), ends(20, repeated), ends(20, resized)] {
        // Wilson's for 8 of 10.
        assert_near(&figure["low"], 0.4902);
        assert_near(&figure["high"], 0.9433);
    }
}

#[test]
fn set_ups_share_a_rank_until_the_data_separates_them() {
    let status = |is_right| if is_right { "correct" } else { "timeout" };
    let rows = |task: usize| {
        let [best, near, far] = [task < 28, task < 26, task < 10].map(status);
        let lucky = if task < 3 { format!("lucky,t{task},correct") } else { String::new() };
        format!("far,t{task},{far}\nnear,t{task},{near}\nbest,t{task},{best}\n{lucky}")
    };
    let report =
        desk_with(&table("setup,task,status", 30, rows)).run_line("report run --json").json();
    let ranks = report["setups"].as_object().unwrap().iter();
    let ranks: Vec<_> =
        ranks.map(|(name, it)| format!("{name} {}", it["pass_rate"]["rank"])).collect();
    assert_eq!(ranks, ["lucky 1", "best 1", "near 1", "far 4"]);
}

#[test]
fn samples_turns_and_the_parallelizer_have_their_figures() {
    let sampled = desk_with(
        "setup,task,repeat,status,speedup
        a,t,0,correct,3\na,t,1,correct,0.5\na,t,2,crashed,\na,t,3,crashed,
        autopar,t,0,correct,2",
    );
    let expected =
        [("pass@2", 5.0 / 6.0), ("fast_1@2", 0.5), ("over_autopar", 1.5_f64.sqrt() / 2.0)];
    assert_values(&sampled.run_line("report run --json --k 2").json()["setups"]["a"], &expected);
    sampled.run_line("report run --k 5").expect(2, &["at most 4", "--repeats"]);

    let refined = desk_with(
        "setup,task,turn,status,speedup
        a,t1,0,crashed,\na,t1,1,correct,3\na,t1,2,wrong_answer,
        a,t2,1,correct,0.9\na,t2,2,correct,1.5",
    );
    let turns = &refined.run_line("report run --json").json()["by_turn"]["a"];
    for (turn, [passes, fast]) in [[0.0, 0.0], [1.0, 0.5], [1.0, 1.0]].into_iter().enumerate() {
        assert_values(&turns[turn], &[("pass_rate", passes), ("fast_1", fast)]);
    }
}

#[test]
fn cost_follows_the_weights_and_says_where_its_cached_counts_are_from() {
    let header = "setup,task,status,tokens_input,tokens_cache_read,tokens_cache_write,tokens_output,tokens_ideally_cached";
    let reported = desk_with(&format!("{header}\na,t,correct,100,1000,50,10,1100"));
    let cost = |desk: &Desk, flags: &str| {
        let report = desk.run_line(&format!("report run --json {flags}")).json();
        (report["setups"]["a"]["cost"]["value"].as_f64().unwrap(), report["cache"].clone())
    };
    assert_eq!(cost(&reported, ""), (260.0, json!("reported")));
    assert_eq!(cost(&reported, "--weights 1,0,5"), (200.0, json!("reported")));
    assert_eq!(cost(&reported, "--cache ideal"), (170.0, json!("ideal")));
    reported.run_line("report run").expect(0, &["tokens_cache_write", "as the provider reported"]);

    let silent = desk_with(&format!("{header}\na,t,correct,1150,,,10,1100"));
    assert_eq!(cost(&silent, ""), (170.0, json!("ideal")));
    silent.run_line("report run").expect(0, &["derived from prompt lengths"]);
}

#[test]
fn a_mistaken_wish_gets_its_remedy() {
    let desk = desk_with(WITH_EXPERTS);
    let mistakes = [
        ("report table.csv", "fairlap import csv table.csv"),
        ("report run run", "named twice"),
        ("report run --sort cgr", "did you mean"),
        ("report run --only language=go", "no trial has the language `go`"),
        ("report run --weights 1,2", "three numbers"),
        ("report run --p -1", "-1"),
        ("report run --html table.csv", "report.html"),
        ("compare run keen shi", "did you mean `shy`"),
        ("compare run --factor skills", "no two set-ups differ in `skills` alone"),
    ];
    mistakes.into_iter().for_each(|(line, remedy)| desk.run_line(line).expect(2, &[remedy]));
}

#[test]
fn a_name_stays_text_in_the_terminal_in_markdown_and_in_a_cell() {
    let desk =
        desk_with("setup,task,status\n=1+[a](b)|<i>\u{1b}[2J\u{202e},t,correct\nplain,t,crashed");
    for line in ["report run", "report run --markdown", "compare run"] {
        let printed = desk.run_line(line);
        printed.expect(0, &["=1+"]);
        assert!(!printed.out.contains(['\u{1b}', '\u{202e}']), "{line}");
    }
    desk.run_line("report run --markdown").expect(0, &[r"| =1+\[a\](b)\|\<i\>", "| --- |"]);
    desk.run_line("export run --format csv").expect(0, &["\n'=1+"]);
}

#[test]
fn the_common_denominator_holds_whatever_else_is_shown() {
    let answered: Vec<_> = WITH_EXPERTS.lines().filter(|it| !it.contains("missing")).collect();
    let desk = desk_with(&answered.join("\n"));
    import(&desk, "namesake", &answered.join("\n"));
    let header = "setup,task,rules,status,baseline_ns,expert_ns,speedup";
    import(&desk, "sample", &format!("{header}\nkeen,t1,strict,correct,100,20,5"));
    let cases = [
        ("run --only setup=shy", "shy", 1.0 / 3.0),
        ("run namesake", "shy (run)", 1.0 / 3.0),
        ("run sample", "keen (sample)", 1.0),
    ];
    for (arguments, setup, cgre) in cases {
        let report = desk.run_line(&format!("report {arguments} --json")).json();
        assert_values(&report["setups"][setup], &[("cgre", cgre)]);
    }
}

#[test]
fn a_set_up_is_one_across_languages_and_absent_from_those_that_it_did_not_use() {
    let header = "setup,task,language,status,baseline_ns,expert_ns,candidate_ns";
    let desk = desk_with(&format!("{header}\na,t1,c,correct,9,3,3\nb,t1,cuda,correct,9,3,3"));
    let groups = &desk.run_line("report run --json").json()["by"]["language"];
    assert!(groups["c"]["a"].is_object() && groups["c"]["b"].is_null(), "{groups}");
    import(&desk, "rest", &format!("{header}\na,t2,go,crashed,9,3,"));
    assert_values(
        &desk.run_line("report run rest --json").json()["setups"]["a"],
        &[("pass_rate", 0.5)],
    );
}

#[test]
fn a_tables_unsound_tasks_decreed_failures_and_half_known_costs_show() {
    let desk = desk_with(
        "setup,task,status,speedup,flags,tokens_output
        a,t1,correct,900,constant_reference,\na,t2,correct,2,,5\na,t3,correct,8,,",
    );
    let report = desk.run_line("report run --json --fail task=t3").json();
    assert_values(&report["setups"]["a"], &[("geomean", 2.0)]);
    assert_eq!(report["setups"]["a"]["geomean_all"]["low"], 1.0);
    assert_values(&report["failures"]["a"], &[("counted_as_failed", 0.5)]);
    desk.run_line("report run").expect(0, &["proves nothing: 1 trial", "Without a cost"]);
}
