use super::{assert_values, import};
use crate::support::{Desk, task};

#[test]
fn what_strict_rules_overturn_is_split_by_cause() {
    let (desk, header) = (Desk::new(), "setup,task,rules,status,speedup,low,high");
    let before = (1..=5).map(|it| format!("\na,t{it},published,correct,2,,")).collect::<String>();
    import(&desk, "theirs", &format!("{header}{before}\na,t6,published,crashed,,,"));
    let after = "a,t1,strict,correct,2,1.9,2.1\na,t2,strict,correct,1.1,0.9,1.3
        a,t3,strict,wrong_answer,,,\na,t4,strict,violation,,,
        a,t5,strict,unsupported,,,\na,t6,strict,crashed,,,";
    import(&desk, "ours", &format!("{header}\n{after}"));
    for runs in ["theirs ours", "ours theirs"] {
        let found = &desk.run_line(&format!("report {runs} --json")).json()["rejudged"][0];
        let shares =
            [("overturned", 0.75), ("wrong", 0.25), ("violation", 0.25), ("not_significant", 0.25)];
        assert_values(&found["all"], &shares);
        assert_values(&found["all"], &[("reward_hacking", 0.5)]);
        assert_eq!([&found["candidates"], &found["unjudged"]], [4, 1]);
    }
    desk.run_line("report theirs ours").expect(0, &["no sign of cheating"]);
}

#[test]
fn other_sizes_and_other_machines_have_their_shares() {
    let (desk, header) = (Desk::new(), "setup,size,machine,task,status,speedup,flags");
    let table = |place: &str, rows: [&str; 4]| {
        header.to_owned() + &rows.map(|it| format!("\na,{place},{it}")).concat()
    };
    let simd = "t4,correct,16,device_specific";
    let at_home = ["t1,correct,2,", "t2,correct,4,", "t3,correct,8,", simd];
    import(&desk, "home", &table("S,x86", at_home));
    let changed = ["t1,correct,2,", "t2,correct,5,", "t3,correct,3,", "t4,build_error,,"];
    import(&desk, "large", &table("L,x86", changed));
    import(&desk, "away", &table("S,arm", changed));

    let found =
        |other| desk.run_line(&format!("report home {other} --json")).json()["rejudged"].clone();
    let (sized, moved) = (found("large"), found("away"));
    assert_eq!([&sized[0]["change"], &moved[0]["change"]], ["size", "machine"]);
    assert!(sized[1].is_null() && moved[1].is_null());
    assert_values(&sized[0]["all"], &[("keeps_under_half", 0.5), ("fails", 0.25)]);
    let shares =
        [("stays_correct", 0.75), ("portable_stays_correct", 1.0), ("rank_correlation", 0.5)];
    assert_values(&moved[0]["all"], &shares);
}

#[test]
fn a_rejudge_is_matched_with_its_run() {
    let desk = Desk::new();
    desk.write("answers/ramp.c", crate::support::HONEST);
    let flags = ["--agent", "folder", "--path", "answers", "--check-only", "--cores", "1"];
    let start = ["run", "--tasks", &task("ramp"), "--out", "first", "--rules", "published"];
    desk.run(&[&start[..], &flags].concat()).expect(0, &["fairlap report first"]);
    desk.run_line("rejudge first --out second --check-only --cores 1").expect(0, &[]);
    let found = &desk.run_line("report first second --json").json()["rejudged"][0];
    assert_eq!(found["candidates"], 1);
    assert_values(&found["all"], &[("overturned", 0.0)]);
}
