//! Native functions that take more than numbers and arrays, and their libraries.

use fairlap_authoring::scaffold;

use crate::support::{Desk, assert_message, assert_status};

const CHECK: [&str; 3] = ["--check-only", "--seed", "1"];

/// Without `fairlap new`, which would fit the sizes.
fn task_around(file: &str, source: &str) -> Desk {
    let desk = Desk::new();
    desk.write(file, source);
    scaffold(&desk.path("mine"), Some(&desk.path(file)), Some("f")).unwrap();
    desk
}

/// It must be accepted as it stands, and refused with each change, for the output that is named.
fn assert_caught(file: &str, source: &str, changes: &[[&str; 3]]) {
    let desk = task_around(file, source);
    assert_status(&desk.judge("mine", file, source, &CHECK), "correct");
    for [right, wrong, output] in changes {
        assert!(source.contains(right), "{right}");
        assert_message(
            &desk.judge("mine", file, &source.replace(right, wrong), &CHECK),
            "wrong_answer",
            output,
        );
    }
}

#[test]
fn a_returned_string_is_compared_even_beyond_the_wrappers_room() {
    let source = r#"#include <stdlib.h>
#include <string.h>
#define API(type) type
API(char *) f(const char *text) {
    char *out = malloc(strlen(text) + 1002), *to = out + 1000;
    memset(out, '.', 1000);
    for (; *text; text++) {
        if (text[0] == '/' && text[1] == '#') text++;
        else *to++ = *text;
    }
    to[0] = '!', to[1] = 0;
    return out;
}"#;
    assert_caught(
        "slow.c",
        source,
        &[["'!'", "'?'", "beyond_room"], ["'#'", "'$'", "result_length"]],
    );
}

#[test]
fn a_test_of_the_capacity_that_is_off_by_one_is_caught() {
    let source =
        "int f(const unsigned char *src, unsigned long len, char *dst, unsigned long *dst_len) {
        if (*dst_len < 2 * len + 1) return -1;
        for (unsigned long i = 0; i < 2 * len; i++) dst[i] = src[i / 2];
        dst[*dst_len = 2 * len] = 0;
        return 0;
    }";
    assert_caught("slow.c", source, &[["2 * len + 1", "2 * len", "dst_by_capacity"]]);
}

#[test]
fn two_texts_are_at_times_equal_but_for_case() {
    let source = "#include <string.h>\n#include <strings.h>
        int f(const char *a, const char *b) { return strlen(a) * 2 + !strcasecmp(a, b); }";
    assert_caught("slow.c", source, &[["!strcasecmp", "!strcmp", "result"]]);
}

#[test]
fn a_list_of_texts_holds_spaces_of_every_kind() {
    let source = "fn f(lines: &[&str]) -> usize { lines.iter().map(|it| it.matches(|c: char| c.is_whitespace()).count()).sum() }";
    let test = "c.is_whitespace()";
    let without = [" ", "\\u{2028}"].map(|it| format!("{test} && c != '{it}'"));
    assert_caught("slow.rs", source, &without.each_ref().map(|it| [test, it.as_str(), "result"]));
}

#[test]
fn cpp_containers_and_structs_are_passed_and_compared() {
    let source = r#"#include <span>
#include <string>
#include <vector>
namespace text {
enum class Case { Same, Upper };
struct Count { long seen; float weight; };
static std::vector<std::string> f(const std::string &line, const std::vector<float> &weights,
                                  std::span<int> marks, Count &count, Case mode) {
    std::vector<std::string> words(1);
    for (char c : line)
        if (c == ' ') words.emplace_back(); else words.back() += mode == Case::Upper ? c & ~32 : c;
    for (float weight : weights) count.weight += weight;
    for (int &mark : marks) mark += count.seen++;
    return words;
}
}"#;
    assert_caught("slow.cpp", source, &[["c & ~32", "c", "result_item"]]);
}

#[test]
fn a_vector_that_is_changed_in_place_may_be_swapped_for_one_that_is_kept() {
    let source =
        "#include <vector>\nvoid f(std::vector<int> &all) { for (int &it : all) it /= 2; }";
    let swapping = "#include <vector>\nvoid f(std::vector<int> &all) {
        static std::vector<int> spare;
        spare.clear();
        for (int it : all) spare.push_back(it / 2);
        all.swap(spare);
    }";
    let desk = task_around("slow.cpp", source);
    let flags = ["--rounds", "1", "--size", "all_len=500"];
    assert_status(&desk.judge("mine", "fast.cpp", swapping, &flags), "correct");
    assert_status(
        &desk.judge("mine", "fast.cpp", &source.replace("/= 2", ">>= 1"), &flags),
        "wrong_answer",
    );
}

#[test]
fn rust_slices_text_and_results_are_passed_and_compared() {
    let source = "#[derive(Debug)]
pub enum Fault { Wide(usize) }
pub struct Tally { calls: u32, mean: f64 }
fn f(text: &str, extra: &Vec<u16>, tally: &mut Tally) -> Result<(String, Vec<u16>), Fault> {
    tally.calls += 1;
    tally.mean *= 0.5;
    match text.chars().position(|it| !it.is_ascii()) {
        Some(at) => Err(Fault::Wide(at)),
        None => Ok((text.to_uppercase(), extra.iter().rev().copied().collect())),
    }
}";
    assert_caught("slow.rs", source, &[["Wide(at)", "Wide(at + 1)", "result_error"]]);
}

#[test]
fn a_candidate_is_one_file_of_a_library_or_a_whole_copy_of_it() {
    let helper = "#include \"lib/step.h\"\nvoid absent(void);\nvoid unused(void) { absent(); }\nint step(int x) { return x + 1; }\n";
    let main = "#include \"lib/step.h\"\nvoid f(int *a, int n) { for (int i = 0; i < n; i++) a[i] = step(a[i]); }\n";
    let desk = Desk::new();
    for (copy, helper) in [("old", helper), ("new", &helper.replace("x + 1", "x + 2"))] {
        desk.write(&format!("{copy}/include/lib/step.h"), "int step(int);\n");
        desk.write(&format!("{copy}/src/step.c"), helper);
        desk.write(&format!("{copy}/src/main.c"), main);
    }
    scaffold(&desk.path("mine"), Some(&desk.path("old/src/main.c")), None).unwrap();
    assert_status(&desk.judge("mine", "rewrite.c", main, &CHECK), "correct");
    desk.run_line("judge mine new --cores 1 --check-only").expect(1, &["wrong answer"]);
}

#[test]
fn sizes_are_not_called_fitted_if_the_function_crashes_and_can_be_fitted_later() {
    let desk = Desk::new();
    let source = "long f(int n) { long s = 0; __builtin_trap(); for (int i = 0; i < n; i++) s += s % 7 + i; return s; }";
    desk.write("slow.c", source);
    desk.run(&["new", "mine", "--from", "slow.c"]).expect(3, &["not fitted", "new mine --fit"]);
    let manifest = || std::fs::read_to_string(desk.path("mine/task.toml")).unwrap();
    assert!(manifest().contains("n = [48, 64]"));
    desk.write("mine/reference.c", source.replace("__builtin_trap();", ""));
    desk.run(&["new", "mine", "--fit"]).expect(0, &["Fitted n"]);
    assert!(!manifest().contains("n = [48, 64]"));
}
