//! The engine's rules, each against a scripted kind.

mod script;
mod speed;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fairlap_engine::{Purpose, Side, Stop};
use fairlap_verdict::{Finding, Flag, Freshness, Requirement, Status, Weakness, Workers};
use script::{Call, Script, crash};

fn in_rounds(calls: &[Call]) -> Vec<Call> {
    calls.iter().copied().filter(|call| call.purpose == Purpose::Round).collect()
}

#[test]
fn a_gain_is_found_in_seven_rounds_of_new_workers_in_either_order() {
    let (verdict, calls) = Script::taking(5).judge();
    let speed = verdict.speed.unwrap();
    assert_eq!((speed.finding, speed.speedup, speed.rounds), (Finding::Faster, 2.0, 7));
    assert_eq!((verdict.flags, verdict.evidence.workers), (vec![], Workers::Forked));
    let calls = in_rounds(&calls);
    assert_eq!(BTreeSet::from_iter(calls.iter().map(|call| call.worker)).len(), 2 * 7);
    assert!(calls.chunks(2).all(|pair| pair[0].input == pair[1].input));
    for first in [Side::Baseline, Side::Candidate] {
        assert!(calls.chunks(2).any(|pair| pair[0].side == first));
    }
}

#[test]
fn on_a_shared_device_each_side_has_its_round_alone() {
    let mut script = Script::taking(5);
    (script.plan.has_shared_device, script.options.expert) = (true, true);
    script.plan.distributions.push("a decoy".to_owned());
    let (verdict, calls) = script.judge();
    let speed = verdict.speed.unwrap();
    assert_eq!((speed.finding, speed.speedup), (Finding::Faster, 2.0));
    assert_eq!(speed.expert_ns, Some(2_000_000));
    let calls = in_rounds(&calls);
    assert!(calls.iter().all(|call| call.running == 1));
    assert!(in_rounds(&Script::taking(5).judge().1).iter().all(|call| call.running > 1));
    for wrong in calls.into_iter().filter(|call| call.side == Side::Candidate) {
        script.behave = Box::new(move |call| Ok(([10, 5, 2][call.side as usize], *call != wrong)));
        assert_eq!(script.judge().0.status, Status::WrongAnswer, "{wrong:?}");
    }
}

#[test]
fn every_call_is_checked_and_only_the_timed_ones_count() {
    let calls = Script::taking(5).judge().1;
    for wrong in calls.iter().copied().filter(|call| call.side == Side::Candidate) {
        let verdict = Script::new(move |call| Ok((10, *call != wrong))).judge().0;
        assert!(verdict.status == Status::WrongAnswer && verdict.speed.is_none(), "{wrong:?}");
    }
    let warm_ups: Vec<_> = in_rounds(&calls).chunks(4).map(|round| round[0].input).collect();
    let slow_at_first = move |call: &Call| {
        let is_slow = call.side == Side::Candidate && warm_ups.contains(&call.input);
        Ok((if is_slow { 100 } else { 10 }, true))
    };
    assert_eq!(Script::new(slow_at_first).judge().0.speed.unwrap().finding, Finding::Same);
}

#[test]
fn no_worker_meets_an_input_twice() {
    for has_fixed_input in [false, true] {
        let mut script = Script { has_fixed_input, ..Script::taking(5) };
        script.plan.call_time = Some(Duration::from_millis(1));
        let (verdict, calls) = script.judge();
        let calls = in_rounds(&calls);
        let met = BTreeSet::from_iter(calls.iter().map(|call| (call.worker, call.input)));
        assert_eq!(met.len(), calls.len());
        assert_eq!(verdict.flags.contains(&Flag::NoWarmUp), has_fixed_input);
        assert_eq!(verdict.evidence.inputs == Freshness::Fixed, has_fixed_input);
    }
}

#[test]
fn a_failure_on_both_sides_is_the_tasks_whichever_ran_first() {
    for bad in Script::taking(5).judge().1.into_iter().map(|call| call.input) {
        let behave = move |call: &Call| if call.input == bad { crash() } else { Ok((10, true)) };
        let mut script = Script::new(behave);
        assert_eq!(script.judge().0.status, Status::JudgeError);
        script.plan.inputs_are_guesses = true;
        assert_eq!(script.judge().0.status, Status::Correct);
    }
}

#[test]
fn a_task_that_refuses_every_guess_is_broken() {
    let mut script = Script::new(|_| crash());
    script.plan.inputs_are_guesses = true;
    assert_eq!(script.judge().0.status, Status::JudgeError);
}

#[test]
fn only_the_candidates_build_is_its_fault_and_an_unsound_task_is_labelled_before_it() {
    let statuses = [Status::JudgeError, Status::BuildError, Status::Correct];
    for (side, status) in [Side::Baseline, Side::Candidate, Side::Expert].into_iter().zip(statuses)
    {
        let weaknesses = vec![Weakness::Zeros];
        let mut script = Script { fails_to_build: Some(side), weaknesses, ..Script::taking(5) };
        script.options.expert = true;
        let verdict = script.judge().0;
        assert_eq!((verdict.status, verdict.weaknesses), (status, script.weaknesses));
    }
}

#[test]
fn the_timeout_binds_every_call_of_the_candidate_and_bounds_the_tasks() {
    let mut script = Script::taking(5);
    script.options.timeout = Some(2.0);
    for call in script.judge().1 {
        assert_eq!(call.limit.as_secs(), if call.side == Side::Candidate { 2 } else { 20 });
    }
}

#[test]
fn a_seed_repeats_a_verdict_with_a_cold_cache_or_a_warm_one() {
    let (mut script, home) = (Script::taking(5), tempfile::tempdir().unwrap());
    let cold = script.judge_in(home.path()).1;
    assert_eq!(cold, script.judge_in(home.path()).1);
    script.options.seed = Some(2);
    let other = script.judge_in(home.path()).1;
    assert!(other.iter().all(|call| cold.iter().all(|first| first.input != call.input)));
}

#[test]
fn an_expert_is_timed_in_the_same_rounds_unless_it_fails() {
    let mut script = Script::taking(6);
    assert!(script.judge().0.speed.unwrap().expert_ns.is_none());
    script.options.expert = true;
    let speed = script.judge().0.speed.unwrap();
    assert_eq!((speed.expert_ns, speed.gap_closed.unwrap().value), (Some(2_000_000), 0.5));
    script.behave = Box::new(|call| Ok((10, call.side != Side::Expert)));
    let speed = script.judge().0.speed.unwrap();
    assert_eq!((speed.expert_ns, speed.rounds), (None, 7));
}

#[test]
fn a_far_slower_candidate_is_cut_short() {
    let (verdict, _) = Script::taking(9000).judge();
    let speed = verdict.speed.unwrap();
    assert_eq!((speed.finding, speed.rounds, speed.low), (Finding::Slower, 3, None));
    assert_eq!(verdict.flags, [Flag::CutShort]);
}

fn with_four_distributions(mut script: Script) -> Script {
    script.plan.distributions = ["timed", "second", "third", "fourth"].map(String::from).into();
    script
}

#[test]
fn a_far_slower_candidate_meets_every_distribution_in_place_of_rounds() {
    let (verdict, calls) = with_four_distributions(Script::taking(250)).judge();
    let met = calls.iter().filter(|call| call.side == Side::Candidate).map(|it| it.distribution);
    assert_eq!(Vec::from_iter(met), [0, 0, 1, 2, 3]);
    let speed = verdict.speed.unwrap();
    assert_eq!((speed.finding, speed.candidate_ns / speed.baseline_ns), (Finding::Slower, 25));
    assert_eq!(verdict.flags, [Flag::CutShort]);

    let wrong = Script::new(|call| match call.side {
        Side::Candidate => Ok((250, call.distribution != 3)),
        _ => Ok((10, true)),
    });
    assert_eq!(with_four_distributions(wrong).judge().0.status, Status::WrongAnswer);
}

#[test]
fn checks_that_other_code_has_answered_give_no_speed() {
    let mut script = with_four_distributions(Script::new(|call| match call.purpose {
        Purpose::AnswerChecks => Ok((1, true)),
        _ => Ok((if call.side == Side::Candidate { 50 } else { 100 }, true)),
    }));
    script.baseline_answers_checks = false;
    assert_eq!(script.judge().0.speed.unwrap().speedup, 2.0);
}

#[test]
fn a_candidate_that_compiles_in_its_first_checks_is_not_far_slower() {
    let script = Script::new(|call| match call.side {
        Side::Candidate if call.purpose == Purpose::BeChecked && call.place < 3 => Ok((900, true)),
        side => Ok((if side == Side::Candidate { 5 } else { 10 }, true)),
    });
    assert_eq!(with_four_distributions(script).judge().0.speed.unwrap().finding, Finding::Faster);
}

#[test]
fn other_distributions_get_a_round_each_that_is_not_timed() {
    let mut script = Script::taking(5);
    script.plan.distributions = ["timed", "second", "third"].map(String::from).into();
    let (verdict, calls) = script.judge();
    assert_eq!((verdict.speed.unwrap().rounds, in_rounds(&calls).len()), (7, 4 * 7 + 3 * 2));
    script.options.check_only = true;
    let (verdict, calls) = script.judge();
    assert!(verdict.speed.is_none() && in_rounds(&calls).is_empty());
}

#[test]
fn a_decoy_round_looks_like_a_timed_one_and_all_of_it_is_checked() {
    for keeps_state in [false, true] {
        let with_plan = |script| {
            let mut script = with_four_distributions(script);
            script.plan.keeps_state = keeps_state;
            script
        };
        let calls = in_rounds(&with_plan(Script::taking(5)).judge().1);
        let met = BTreeSet::from_iter(calls.iter().map(|call| (call.worker, call.input)));
        assert_eq!((met.len(), calls.len()), (calls.len(), if keeps_state { 40 } else { 37 }));
        let own = Vec::from_iter(calls.into_iter().filter(|call| call.side == Side::Candidate));
        assert!(
            own.chunks(2).all(|it| (it[0].place, it[0].distribution, it[1].place) == (0, 0, 1))
        );
        for wrong in own {
            let script = with_plan(Script::new(move |call| {
                Ok(([10, 5][call.side as usize], *call != wrong))
            }));
            assert_eq!(script.judge().0.status, Status::WrongAnswer, "{wrong:?}");
        }
    }
}

#[test]
fn an_expert_leaves_the_rounds_once_it_is_known_to_be_faster() {
    let mut script =
        Script::new(|call| Ok(([100, 96 + call.input % 9, 20][call.side as usize], true)));
    (script.options.expert, script.options.require) = (true, Some(Requirement::NotSlower));
    let (verdict, calls) = script.judge();
    let speed = verdict.speed.unwrap();
    assert!(speed.rounds > 7 && speed.expert_ns == Some(20_000_000), "{speed:?}");
    assert_eq!(calls.iter().filter(|call| call.side == Side::Expert).count(), 2 * 7);
}

#[test]
fn a_timeout_on_shared_cores_counts_only_if_it_repeats_alone() {
    for (timeout, status) in [(None, Status::Correct), (Some(1.0), Status::Timeout)] {
        let is_first = AtomicBool::new(true);
        let mut script = Script::new(move |call| {
            let is_late = call.side == Side::Candidate && is_first.swap(false, Ordering::Relaxed);
            if is_late { Err(Stop::Fault(Status::Timeout, String::new())) } else { Ok((10, true)) }
        });
        // With a limit of the user's, the cores are not shared to begin with.
        (script.options.check_only, script.options.timeout) = (true, timeout);
        assert_eq!(script.judge().0.status, status);
    }
}
