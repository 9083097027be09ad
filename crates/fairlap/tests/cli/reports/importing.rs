use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{desk_with, import};
use crate::support::Desk;

const CLEAN: &str = "setup,task,status,speedup,tokens_input,tokens_output
modèle,a,correct,1.5,12000,7
modèle,b,wrong_answer,,300,8
";

fn exported(desk: &Desk, folder: &str) -> String {
    let printed = desk.run_line(&format!("export {folder} --format jsonl"));
    printed.expect(0, &[]);
    printed.out
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let desk = desk_with(CLEAN);
    let european = CLEAN.replace(',', ";").replace("1.5", "1,5").replace("12000", "12.000");
    let tabbed = format!("\u{feff}{}", CLEAN.replace(',', "\t").replace('\n', "\r\n"));
    let spelt =
        CLEAN.replace("tokens_input", " Tokens Input ").replace("wrong_answer", "Wrong answer");
    let saved: [Vec<u8>; 8] = [
        CLEAN.replacen('è', "e\u{300}", 1).into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace('\n', "\r").into(),
        tabbed.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("sep=;\n{european}").into(),
        spelt.into(),
        CLEAN.replace("12000", "\"12,000\"").into(),
        format!("Results, by task\n\n{}", CLEAN.replace('\n', "\n,,,,,\n\n")).into(),
    ];
    for (index, bytes) in saved.into_iter().enumerate() {
        desk.write("saved.csv", bytes);
        desk.run_line(&format!("import csv saved.csv --out run{index}")).expect(0, &["2 trials"]);
        assert_eq!(exported(&desk, &format!("run{index}")), exported(&desk, "run"), "{index}");
    }
}

#[test]
fn a_table_in_windows_1252_is_refused_with_the_command_that_converts_it() {
    let desk = desk_with(CLEAN);
    desk.write("saved.csv", Vec::from_iter(CLEAN.chars().map(|character| character as u8)));
    desk.run_line("import csv saved.csv --out refused").expect(
        2,
        &["saved.csv:2", "not valid UTF-8", "iconv -f WINDOWS-1252 -t UTF-8 'saved.csv'"],
    );
    assert!(!desk.path("refused").exists());
}

#[test]
fn a_doubtful_row_is_named_by_its_line_and_nothing_is_imported() {
    let desk = Desk::new();
    let mistakes = [
        ("m,a,correct,2", "on line 3 already"),
        ("m,b,correct,\"1,234\"", "--decimal"),
        ("m,b,corect,2", "did you mean `correct`"),
        ("m,b,correct,2 ms", "no number"),
        ("m,b,correct,-1", "above 0"),
        ("m,b,correct,1,5", "more than the header's 4 cells"),
        ("m,,correct,2", "no `task`"),
        ("m,\"b,correct,2\nm,c,correct,2", "quote"),
    ];
    for (row, remedy) in mistakes {
        desk.write(
            "bad.csv",
            format!("A title\nsetup,task,status,speedup\nm,a,correct,2\n\n{row}\n"),
        );
        desk.run_line("import csv bad.csv --out run")
            .expect(2, &["bad.csv:5", remedy, "Nothing was imported"]);
        assert!(!desk.path("run").exists(), "{row}");
    }
    desk.write("bad.csv", "model,task,status\nm,a,correct");
    desk.run_line("import csv bad.csv --out run").expect(2, &["lacks", "setup"]);
}

#[test]
fn rows_at_odds_with_themselves_or_cut_off_do_not_pass_in_silence() {
    let desk = Desk::new();
    let cases = [
        ("turn,size\na,t,correct,1,S\na,t,correct,2,XL\n", 2, "each value of `size`"),
        ("speedup,finding\na,t,correct,0.5,faster\n", 2, "speedup says otherwise"),
        ("candidate_ns,language\na,t,correct,500,c\na,u,correct,5", 2, "middle of this row"),
        ("baseline_ns,candidate_ns,speedup\na,t,correct,100,400,4\n", 0, "the first on line 2"),
    ];
    for (rest, exit, text) in cases {
        desk.write("odd.csv", format!("setup,task,status,{rest}"));
        desk.run_line("import csv odd.csv --out run").expect(exit, &[text]);
    }
}

#[test]
fn a_count_that_could_be_a_thousand_times_larger_is_not_guessed() {
    let desk = Desk::new();
    desk.write("odd.csv", "setup,task,status,speedup,tokens_input\na,t,correct,1.250,512.000\n");
    desk.run_line("import csv odd.csv --out run").expect(2, &["512.000", "--decimal"]);
    desk.run_line("import csv odd.csv --out run --decimal point").expect(0, &[]);
    assert!(exported(&desk, "run").contains("\"tokens_input\":512,"));
    import(
        &desk,
        "grouped",
        "setup,task,status,speedup,tokens_input\na,t,correct,1.250,\"512,000\"\n",
    );
    assert!(exported(&desk, "grouped").contains("\"tokens_input\":512000,"));
}

#[test]
fn a_clash_with_a_stored_set_up_leaves_the_run_as_it_was() {
    let desk = desk_with(CLEAN);
    let before = exported(&desk, "run");
    desk.write("more.csv", "setup,task,status\nnew,a,correct\nmodèle,a,crashed");
    desk.run_line("import csv more.csv --out run").expect(2, &["modèle"]);
    assert_eq!(exported(&desk, "run"), before);
}

#[test]
fn export_keeps_the_columns_that_import_kept() {
    let desk = desk_with(
        "setup,task,status,=note,seed,baseline_ns\na,t,correct,=1+1,7,\nb,t,missing,,8,50\n",
    );
    let table = desk.run_line("export run --format csv");
    table.expect(0, &[",message,'=note,seed\n", ",'=1+1,7\n", ",50,", ",,8\n"]);
    import(&desk, "again", &table.out);
    assert_eq!(exported(&desk, "again"), exported(&desk, "run"));
}

#[test]
fn a_table_that_would_not_fit_is_refused_before_it_is_read() {
    let desk = Desk::new();
    let rows = String::from_iter((0..400_000).map(|task| format!("a,t{task},correct\n")));
    desk.write("long.csv", format!("setup,task,status\n{rows}"));
    std::fs::File::create(desk.path("large.csv")).unwrap().set_len(1 << 30).unwrap();
    for (file, cause) in [("long.csv", "MiB are free"), ("large.csv", "larger than 512 MiB")] {
        let launcher =
            ["sh", "-c", "ulimit -v 400000 && exec \"$@\"", "sh", crate::support::BINARY];
        let outcome = desk.command(&launcher, &["import", "csv", file, "--out", "run"]).output();
        crate::support::Outcome::from(outcome.unwrap()).expect(2, &[cause, "split it"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_name_and_number_survives_import_and_export(
        rows in prop::collection::vec(("[-=+@a-z][a-z,;\"'|\t é<]{0,8}[a-z]", 1e-3..1e6_f64, 0..1_u64 << 40), 1..6),
        (delimiter, mark) in prop::sample::select(vec![(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
    ) {
        let line = |(task, (name, speedup, tokens)): (usize, &(String, f64, u64))| {
            let speedup = speedup.to_string().replace('.', mark);
            format!("\n\"{}\"¦t{task}¦correct¦{speedup}¦{tokens}", name.replace('"', "\"\""))
        };
        let lines: String = rows.iter().enumerate().map(line).collect();
        let desk = desk_with(&format!("setup¦task¦status¦speedup¦tokens_output{lines}").replace('¦', delimiter));
        import(&desk, "again", &desk.run_line("export run --format csv").out);

        let text = exported(&desk, "again");
        prop_assert_eq!(text.lines().count(), rows.len());
        for row in text.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()) {
            let (name, speedup, tokens) = &rows[row["task"].as_str().unwrap()[1..].parse::<usize>().unwrap()];
            prop_assert!(row["setup"] == *name && row["speedup"] == *speedup && row["tokens_output"] == *tokens, "{row}");
        }
    }
}
