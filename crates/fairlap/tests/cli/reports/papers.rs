//! Tables and figures for a paper.

use std::fs;

use super::{desk_with, table};
use crate::support::Desk;

const ODD: &str = r"=a_b & 100% $\input{x}$ #1";

/// The second set-up is twice as fast, and takes half the input and thrice the output.
fn study() -> Desk {
    let rows =
        |task| format!("plain,t{task},correct,2,1000,0,100\n{ODD},t{task},correct,4,500,0,300");
    desk_with(&table(
        "setup,task,status,speedup,tokens_input,tokens_cache_read,tokens_output",
        8,
        rows,
    ))
}

#[test]
fn tables_come_as_latex_and_csv_in_which_names_stay_text() {
    let desk = study();
    let escaped = r"=a\_b \& 100\% \$\textbackslash{}input\{x\}\$ \#1";
    let latex = desk.run_line("report run --latex --columns geomean,cost");
    latex.expect(
        0,
        &["set-up & rank & tasks & geomean & cost", escaped, r"4.00$\times$", r"\bottomrule"],
    );
    let latex = desk.run_line("compare run --latex");
    latex.expect(0, &[escaped, r"cost, weights 1,0.1,5 & 1.33$\times$"]);
    assert!(!latex.out.contains(r"\input"));

    desk.run_line("report run --csv")
        .expect(0, &["setup,metric,value,low,high,tasks", &format!("\n'{ODD},cost,800.0,")]);
    let costs = [
        "cost,\"1,0.1,1\",0.72",
        "cost,\"1,0,1\",0.72",
        "cost,\"1,0.1,5\",1.33",
        "cost,\"1,1,1\",0.72",
    ];
    desk.run_line("compare run --csv").expect(0, &costs);
    desk.run_line("compare run").expect(0, &["1,0,1 (effective)", "1,0.1,5 (api-priced)  0.750×"]);
    desk.run_line("report run --latex --columns geomaen").expect(2, &["did you mean `geomean`"]);
}

#[test]
fn figures_come_as_svg_and_pdf() {
    let desk = study();
    let drawn = |line: &str, file: &str| {
        desk.run_line(&format!("{line} --figure {file}")).expect(0, &[&format!("Wrote {file}.")]);
        String::from_utf8_lossy(&fs::read(desk.path(file)).unwrap()).into_owned()
    };
    let forest = drawn("compare run", "out/effects.svg");
    assert!(
        ["weights 1,0.1,5 (api-priced)", "cost ratio", "#1"].iter().all(|it| forest.contains(it))
    );
    let curves = drawn("report run --plot fast_p", "curves.pdf");
    assert!(curves.starts_with("%PDF") && curves.contains("/FontFile2"), "its fonts are embedded");
    assert!(drawn("report run --plot cost", "cost.svg").contains("weighted tokens of a trial"));

    desk.run_line("report run --figure run.png").expect(2, &[".svg or .pdf"]);
    let untimed = desk_with("setup,task,status\na,t,correct");
    untimed.run_line("report run --plot fast_p --figure a.svg").expect(2, &["no trial was timed"]);
}
