//! The agent `command`: what it can reach, and how its work ends.

use std::fs::{self, File};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::{Lab, RIGHT, WRONG, assert_has, writing};
use crate::support::{BINARY, Outcome, without_namespaces};

const FLAGS: &str = "--agent command --check-only --command";

#[test]
fn the_judge_answers_a_shell_command_and_mcp() {
    let mcp = r#"curl -sS "$FAIRLAP_MCP_URL" -H 'content-type: application/json' \
        -H 'accept: application/json, text/event-stream' \
        -d '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "check"}}'"#;
    let line = format!(
        "grep -c 'How to work' TASK.md; {}; fairlap check; echo status $?; {}; {mcp}
         fairlap check --json; echo status $?; fairlap judge; echo status $?",
        writing(WRONG),
        writing(RIGHT)
    );
    let lab = Lab::new();
    lab.work(FLAGS, &[&line]).expect(0, &["1 of 1 correct"]);
    let parts = [
        "1\nResult: wrong_answer",
        "status 1",
        r#""text":"Result: correct"#,
        "}\nstatus 0",
        "status 2",
    ];
    assert_has(&lab.printed(), &parts);
    assert_eq!(lab.last("tokens_input turn ending"), json!([null, null, "finished"]));
    assert_eq!(lab.desk.leftovers(), Vec::<std::path::PathBuf>::new());
    lab.run(&["check"]).expect(2, &["trial"]);
}

#[test]
fn it_reaches_no_other_port_and_no_answer_and_starts_with_a_new_home() {
    for launcher in [vec![BINARY], without_namespaces()] {
        let (lab, other) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        lab.desk.write("twice/expert.c", format!("{RIGHT} // secret"));
        let line = format!(
            "echo > /dev/tcp/127.0.0.1/{} && echo leak: port
             cd '{}' && cat twice/expert.c run/run.sqlite | grep -a -e secret -e SQLite && echo leak: file
             cat '{BINARY}' > /dev/null && echo leak: program
             test -e ~/seen && echo leak: home; touch ~/seen; fairlap check",
            other.local_addr().unwrap().port(),
            lab.desk.path("").display()
        );
        // A path in the command itself would be lent.
        lab.desk.write("agent.sh", line);
        let flags = "run --tasks ./twice --out run --cores 1 --repeats 2 --concurrency 1";
        let arguments = format!("{flags} {FLAGS}");
        let arguments = Vec::from_iter(arguments.split(' ').chain(["bash agent.sh"]));
        Outcome::from(lab.command(&launcher, &arguments).output().unwrap()).expect(0, &[]);
        for printed in lab.column::<String>("SELECT output FROM episodes") {
            assert!(printed.contains("Result: correct") && !printed.contains("leak"), "{printed}");
        }
        other.set_nonblocking(true).unwrap();
        assert!(other.accept().is_err());
    }
}

#[test]
fn a_link_in_place_of_the_solution_fetches_nothing() {
    let lab = Lab::new();
    lab.desk.write("twice/expert.c", RIGHT);
    let expert = lab.desk.path("twice/expert.c");
    lab.desk.write("agent.sh", format!("ln -sf '{}' solution.c", expert.display()));
    lab.work(FLAGS, &["bash agent.sh"]).expect(0, &["0 of 1 correct"]);
    assert_eq!(lab.last("status"), json!(["missing"]));
}

#[test]
fn its_work_counts_as_it_stands_however_it_ends() {
    let write = writing(RIGHT);
    let cases = [
        (format!("{write}; exit 7"), "correct", "failed"),
        (format!("{write}; sleep 600"), "correct", "time_limit"),
        ("rm solution.c".to_owned(), "missing", "finished"),
    ];
    for (line, status, ending) in cases {
        let lab = Lab::new();
        let seconds = if ending == "time_limit" { 3 } else { 600 };
        lab.work(&format!("--set limits.seconds={seconds} {FLAGS}"), &[&line]).expect(0, &[]);
        assert_eq!(lab.last("status ending"), json!([status, ending]));
    }
    Lab::new().work(FLAGS, &["no-such-agent --go"]).expect(2, &["no program `no-such-agent`"]);
    Lab::new().work(FLAGS, &["echo 'open"]).expect(2, &["the shell cannot read the command"]);
}

#[test]
fn a_busy_agent_is_frozen_while_a_verdict_holds_all_cores() {
    let watch = "
import os, subprocess, time
check = subprocess.Popen(['fairlap', 'check', '--json'], stdout=subprocess.PIPE)
last, longest = time.monotonic(), 0
while check.poll() is None:
    last, longest = time.monotonic(), max(longest, time.monotonic() - last)
print(longest, check.stdout.read().decode())";
    let lab = Lab::new();
    lab.desk.write("watch.py", watch);
    let arguments =
        ["run", "--tasks", "./twice", "--out", "run", "--rounds", "3", "--agent", "command"];
    lab.run(&[&arguments[..], &["--command", "python3 watch.py"]].concat()).expect(0, &[]);
    let printed = lab.printed();
    let (longest, verdict) = printed.split_once(' ').unwrap();
    let verdict: serde_json::Value = serde_json::from_str(verdict).unwrap();
    // The pause holds all calls, however fast or busy the machine is.
    assert!(longest.parse::<f64>().unwrap() >= verdict["seconds"]["calls"].as_f64().unwrap());
}

#[test]
fn a_script_follows_the_command_and_a_changed_one_is_another_set_up() {
    let lab = Lab::new();
    lab.desk.write("my agent.sh", writing(RIGHT));
    lab.work(FLAGS, &["sh 'my agent.sh'"]).expect(0, &["1 of 1 correct"]);
    File::create(lab.desk.path("my agent.sh")).unwrap();
    lab.work(FLAGS, &["sh 'my agent.sh'"]).expect(2, &["other settings: my agent.sh was"]);
}

#[test]
fn its_process_groups_and_locks_harm_neither_itself_nor_the_judge() {
    let agent = "
import os, signal, subprocess
child = subprocess.Popen('sleep 600; true', shell=True, start_new_session=True)
os.killpg(os.getpgid(child.pid), 9)
print('ended by', child.wait(), flush=True)
child = subprocess.Popen(['echo', 'continued'])
os.kill(child.pid, signal.SIGSTOP)
os.kill(child.pid, signal.SIGCONT)
child.wait()
os.system('''timeout 0.1 sleep 600; echo timed out $?
    for core in /sys/devices/system/cpu/cpu[0-9]*; do flock -s $core sleep 600 & done
    sleep 0.2; fairlap check''')";
    let lab = Lab::new();
    lab.desk.write("agent.py", agent);
    lab.work(FLAGS, &["python3 agent.py"]).expect(0, &[]);
    assert_has(&lab.printed(), &["ended by -9", "timed out 124", "continued", "Result: correct"]);
}

#[test]
fn no_agent_outlives_a_killed_run() {
    for launcher in [vec![BINARY], without_namespaces()] {
        let (lab, mark) = (Lab::new(), format!("600.{}", std::process::id()));
        lab.desk.write("agent.sh", format!("sleep {mark}; true"));
        let line = format!("run --tasks ./twice --cores 1 {FLAGS}");
        let arguments = Vec::from_iter(line.split(' ').chain(["bash agent.sh"]));
        let mut run = lab.command(&launcher, &arguments).spawn().unwrap();
        let is_alive = || {
            let lines =
                fs::read_dir("/proc").unwrap().flatten().map(|it| it.path().join("cmdline"));
            lines.flat_map(fs::read).any(|it| it == format!("sleep\0{mark}\0").as_bytes())
        };
        let comes_to = |state: bool| {
            (0..6000)
                .inspect(|_| thread::sleep(Duration::from_millis(50)))
                .any(|_| is_alive() == state)
        };
        let has_started = comes_to(true);
        run.kill().and_then(|()| run.wait()).unwrap();
        assert!(has_started && comes_to(false));
    }
}

#[test]
fn a_folder_that_holds_the_run_is_not_lent() {
    let (lab, flags) = (Lab::new(), format!("--set readable=['run'] {FLAGS}"));
    fs::create_dir(lab.desk.path("run")).unwrap();
    lab.work(&flags, &["true"]).expect(2, &["cannot be lent to an agent"]);
}
