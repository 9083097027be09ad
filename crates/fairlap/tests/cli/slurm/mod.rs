//! Runs on a real Slurm, in a network of its own.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::support::{
    BINARY, Desk, Outcome, TWICE_MANIFEST, assert_status, column_of, repository, skipped,
};

const RIGHT: &str = "void kernel(const int *x, int *y, long n) { while (n--) y[n] = 2 * x[n]; }";
const EXPERIMENT: &str = r#"
tasks = ["./twice"]
repeats = 2
judge = { cores = 1, rounds = 1, timeout = 1 }
slurm = { partition = "main", time = "10:00", trials_per_job = 3 }

[setups]
right = { agent = "folder", path = "right" }
wrong = { agent = "folder", path = "wrong" }
crashing = { agent = "folder", path = "crashing" }
absent = { agent = "expert" }
writer = { agent = "command", command = "sed -i s/2/2L/ solution.c && fairlap check" }
"#;
/// Each of its trials takes a second and more.
const SLOWLY: &str = "run --tasks ./twice --agent command --concurrency 1 --check-only --out out \
                      --executor slurm --slurm trials_per_job=4 --repeats 4";
const SLOW_AGENT: &str = "sleep 1; echo >> solution.c";
const STATUSES: &str = "SELECT concat_ws(' ', setup, repeat, status) FROM trials ORDER BY 1";

struct Cluster {
    daemons: Child,
    folder: TempDir,
    desk: Desk,
}

struct Started(Child, Lines<BufReader<ChildStderr>>);

/// `model.py`, in the cluster's network.
struct Model {
    server: Child,
    port: String,
}

impl Cluster {
    fn start() -> Option<Self> {
        let isolate = Command::new("unshare").args(["--net", "true"]).status();
        if !geteuid().is_root() || !isolate.is_ok_and(|it| it.success()) {
            skipped("Slurm's daemons need root, and a network namespace");
            return None;
        }
        let (folder, desk) = (tempfile::tempdir().unwrap(), Desk::new());
        let mut command = Command::new("bash");
        command.arg(repository("crates/fairlap/tests/cli/slurm/cluster.sh")).arg(folder.path());
        let mut daemons = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let is_ready = daemons.stdout.as_mut().unwrap().read_exact(&mut [0]).is_ok();
        assert!(is_ready, "{:?}", fs::read_to_string(folder.path().join("daemons.log")));
        desk.write("twice/task.toml", TWICE_MANIFEST);
        desk.write("twice/reference.c", RIGHT);
        Some(Self { daemons, folder, desk })
    }

    /// The words of `line` are the arguments.
    fn command(&self, program: &str, line: &str) -> Command {
        let launcher = ["nsenter", &format!("--net=/proc/{}/ns/net", self.daemons.id()), program];
        let mut command = self.desk.command(&launcher, &Vec::from_iter(line.split_whitespace()));
        command.env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        command
    }

    fn run(&self, program: &str, line: &str) -> Outcome {
        self.command(program, line).output().unwrap().into()
    }

    fn start_slowly(&self) -> Started {
        Started::new(self.command(BINARY, SLOWLY).args(["--command", SLOW_AGENT]))
    }

    /// It is overloaded for its first `failures` requests.
    fn start_model(&self, failures: usize) -> Model {
        self.desk.write("model.py", include_str!("model.py"));
        let mut command = self.command("python3", &format!("model.py {failures}"));
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Model { server, port }
    }

    /// Gives a `PATH` on which `sbatch` is this script. `$sbatch` in it is the real one.
    fn path_with_sbatch(&self, script: &str) -> String {
        let (desk, real) = (&self.desk, which::which("sbatch").unwrap());
        desk.write("bin/sbatch", format!("#!/bin/sh\nsbatch={}\n{script}", real.display()));
        fs::set_permissions(desk.path("bin/sbatch"), PermissionsExt::from_mode(0o755)).unwrap();
        format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap())
    }

    fn job_names(&self) -> String {
        self.run("squeue", "--noheader --format=%j").out.trim().to_owned()
    }

    #[track_caller]
    fn assert_each_trial_is_there_once(&self) {
        let expected = [0, 1, 2, 3].map(|repeat| format!("command {repeat} correct"));
        assert_eq!(column_of(&self.desk, "out", STATUSES), expected);
        assert!(!self.desk.path("out/slurm").exists());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.daemons.wait();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

impl Started {
    fn new(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        Self(child, lines)
    }

    #[track_caller]
    fn await_line(&mut self, text: &str) {
        let mut said = String::new();
        let has_come = self.1.by_ref().map(Result::unwrap).any(|line| {
            said += &line;
            line.contains(text)
        });
        assert!(has_come, "no `{text}` in: {said}");
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    fn exit(mut self) -> Option<i32> {
        self.1.by_ref().for_each(drop);
        self.0.wait().unwrap().code()
    }
}

#[test]
fn an_experiment_and_its_rejudging_have_the_statuses_of_a_local_run() {
    let Some(cluster) = Cluster::start() else { return };
    let desk = &cluster.desk;
    desk.write("trial.toml", EXPERIMENT);
    // It builds only if its Latin-1 byte reaches the job, and comes back, unchanged.
    desk.write("right/twice.c", [b"_Static_assert('\xe9' == '\\xe9');", RIGHT.as_bytes()].concat());
    desk.write("wrong/twice.c", RIGHT.replace('2', "3"));
    desk.write("crashing/twice.c", RIGHT.replace("2 * x[n]", "*(volatile int *)0"));
    let run = |line| cluster.run(BINARY, line);
    run("run trial.toml --out local").expect(0, &[]);
    // Four jobs, where an array may have three.
    run("run trial.toml --out 100%a --executor slurm").expect(0, &["2 of 2 correct"]);
    let local = column_of(desk, "local", STATUSES);
    assert_eq!(local.len(), 10);
    assert_eq!([&*local[2], &*local[9]], ["crashing 0 crashed", "wrong 1 wrong_answer"]);
    assert_eq!(column_of(desk, "100%a", STATUSES), local);
    let stored = "SELECT hex(source) FROM trials WHERE setup = 'right'";
    assert_eq!(column_of(desk, "100%a", stored), column_of(desk, "local", stored));
    let checks = "SELECT attempts.verdict ->> 'status' FROM trials JOIN attempts USING (episode)";
    assert_eq!(column_of(desk, "100%a", checks), ["correct"; 2]);
    run("run trial.toml --out 100%a --executor slurm").expect(0, &["Resuming: 10 trials"]);

    run("rejudge 100%a --out again --sample 2 --check-only --executor slurm").expect(0, &[]);
    let again = column_of(desk, "again", STATUSES);
    assert!(again.len() == 2 && again.iter().all(|it| local.contains(it)), "{again:?}");
    run("run trial.toml --executor slurm --slurm partition=none").expect(3, &["invalid partition"]);
}

#[test]
fn a_job_that_is_cancelled_midway_loses_and_repeats_no_trial() {
    let Some(cluster) = Cluster::start() else { return };
    let mut run = cluster.start_slowly();
    run.await_line("correct");
    cluster.run("scancel", "--partition=main").expect(0, &[]);
    run.await_line("A job has ended (cancelled)");
    assert_eq!(run.exit(), Some(0));
    cluster.assert_each_trial_is_there_once();
    let finished = "SELECT CAST(repeat AS TEXT) FROM episodes WHERE effort IS NOT NULL ORDER BY 1";
    assert_eq!(column_of(&cluster.desk, "out", finished), ["0", "1", "2", "3"]);
}

#[test]
fn ctrl_c_cancels_our_jobs_alone_and_those_of_a_killed_run_are_taken_over() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.run("sbatch", "--hold --job-name=other --wrap=true").expect(0, &[]);
    let mut run = cluster.start_slowly();
    run.await_line("correct");
    run.signal(Signal::INT);
    assert_eq!((run.exit(), &*cluster.job_names()), (Some(130), "other"));

    let mut run = cluster.start_slowly();
    run.await_line("correct");
    run.signal(Signal::KILL);
    assert_eq!(run.exit(), None);
    assert_eq!(cluster.start_slowly().exit(), Some(0));
    cluster.assert_each_trial_is_there_once();
    let jobs = cluster.run("squeue", "--noheader --states=all --format=%j").out;
    assert_eq!(jobs.matches("fairlap-").count(), 2, "{jobs}");
}

#[test]
fn a_local_run_takes_what_jobs_finished_after_a_kill() {
    let Some(cluster) = Cluster::start() else { return };
    let mut run = cluster.start_slowly();
    run.await_line("correct");
    run.signal(Signal::KILL);
    assert_eq!(run.exit(), None);
    while !cluster.job_names().is_empty() {
        thread::sleep(Duration::from_millis(200));
    }
    let locally = SLOWLY.replace("--executor slurm --slurm trials_per_job=4", "");
    let mut command = cluster.command(BINARY, &locally);
    let resumed = command.args(["--command", SLOW_AGENT]).output().unwrap();
    Outcome::from(resumed).expect(0, &["Resuming: 4 trials"]);
}

#[test]
fn an_sbatch_that_times_out_or_has_its_comment_replaced_sends_no_trial_twice() {
    let Some(cluster) = Cluster::start() else { return };
    let desk = &cluster.desk;
    let path = cluster.path_with_sbatch(
        r#"[ -e timed-out ] && exec $sbatch "$@"
        $sbatch "$@" > timed-out
        echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"#,
    );
    // The second start's job has too little time for more than its first trial.
    let short =
        "--slurm sbatch=--comment=mine --slurm time=5 --slurm trials_per_job=2 --concurrency 1";
    for (repeats, flags, warning) in
        [(1, "", "the partition's default time"), (3, short, "a job gets 300 s")]
    {
        let line = format!(
            "run --tasks ./twice --agent command --check-only --out out --executor slurm \
             --set env.MY_KEY=dummy-secret {flags} --repeats {repeats} --command"
        );
        let mut command = cluster.command(BINARY, &line);
        let outcome = Outcome::from(
            command.arg("sleep 2; echo $MY_KEY").env("PATH", &path).output().unwrap(),
        );
        outcome.expect(0, &[&format!("{repeats} of {repeats} correct"), warning]);
        assert_eq!(
            column_of(desk, "out", "SELECT output FROM episodes"),
            vec!["[hidden]\n"; repeats]
        );
    }
    let jobs = cluster.run("squeue", "--noheader --states=all --format=%j").out;
    assert_eq!(jobs.matches("fairlap-").count(), 3, "{jobs}");
}

#[test]
fn a_busy_provider_fails_one_job_and_a_limit_on_spend_holds() {
    let Some(cluster) = Cluster::start() else { return };
    let model = cluster.start_model(2);
    let port = &model.port;
    let line = format!(
        "run --tasks ./twice --agent oneshot --model openai/m --base-url http://127.0.0.1:{port} --set retries=1 \
         --set prices={{input=0,output=1e6}} --max-spend 2.5 --repeats 4 --out out --executor slurm"
    );
    cluster.run(BINARY, &line).expect(
        3,
        &["A job has ended (failed)", "The run has spent 2.00", "no room for 2 more trials"],
    );
}

#[test]
fn a_run_that_is_cut_short_has_whole_pairs_and_its_agents_go_on_from_their_calls() {
    let Some(cluster) = Cluster::start() else { return };
    let (desk, model) = (&cluster.desk, cluster.start_model(0));
    let study = format!(
        "tasks = ['./twice']\njudge = {{ check-only = true }}\nslurm = {{ trials_per_job = 1 }}
        [setups.plain]\nagent = 'refine'\nturns = 2\nmodel = 'openai/m'\nbase_url = 'http://127.0.0.1:{}'
        [setups.late]\nextends = 'plain'\ninstructions = 'Be late.'",
        model.port
    );
    desk.write("study.toml", study);
    let line = "run study.toml --out out --executor slurm";
    let requests = || fs::read_to_string(desk.path("requests")).unwrap_or_default().lines().count();
    let mut run = Started::new(&mut cluster.command(BINARY, line));
    while requests() < 4 {
        assert!(run.0.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(50));
    }
    // Long enough for a job to hand back `plain` alone, if it did.
    thread::sleep(Duration::from_secs(2));
    run.signal(Signal::INT);
    assert_eq!(run.exit(), Some(130));
    assert_eq!(column_of(desk, "out", STATUSES), [""; 0]);

    let outcome = cluster.run(BINARY, line);
    outcome.expect(0, &[]);
    assert!(!outcome.out.contains("Wasted"), "{}", outcome.out);
    assert_eq!(requests(), 5, "only the call that was cut off is bought again");
    let calls = "SELECT concat_ws(' ', setup, effort ->> 'turns', count(*)) FROM trials
                 JOIN calls USING (episode) WHERE error IS NULL GROUP BY setup";
    assert_eq!(column_of(desk, "out", calls), ["late 2 2", "plain 2 2"]);
    assert_eq!(column_of(desk, "out", "SELECT setup FROM episodes").len(), 2);
}

#[test]
fn arrays_shrink_at_a_limit_on_submissions_and_grow_again() {
    let Some(cluster) = Cluster::start() else { return };
    let path = cluster.path_with_sbatch(
        r#"echo "$@" | grep -o 'array=[0-9-]*' >> arrays
        [ $(wc -l < arrays) = 1 ] || exec $sbatch "$@"
        echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"#,
    );
    let line = "run --tasks ./twice --agent expert --repeats 3 --out out --executor slurm \
                --slurm trials_per_job=1";
    Outcome::from(cluster.command(BINARY, line).env("PATH", path).output().unwrap()).expect(0, &[]);
    let arrays = fs::read_to_string(cluster.desk.path("arrays")).unwrap();
    assert_eq!(Vec::from_iter(arrays.lines()), ["array=0-2", "array=0-0", "array=0-1"]);
}

#[test]
fn ranks_span_two_nodes() {
    let Some(cluster) = Cluster::start() else { return };
    let line = "run --tasks starter/plate --agent expert --ranks 2 --size rows=40,cols=40,steps=5 \
                --rounds 1 --out out --executor slurm --slurm nodes=2";
    cluster.run(BINARY, line).expect(0, &["1 of 1 correct"]);
    let verdict = &column_of(&cluster.desk, "out", "SELECT verdict FROM trials")[0];
    let verdict: serde_json::Value = serde_json::from_str(verdict).unwrap();
    assert_status(&verdict, "correct");
    assert_eq!([&verdict["mpi"]["nodes"], &verdict["speed"]["rounds"]], [2, 1]);
}

#[test]
fn mistakes_show_before_any_job_is_sent() {
    let desk = Desk::new();
    let run = |more: &str| {
        let line = format!("run --tasks starter/ema --agent expert {more}");
        let mut command = desk.command(&[BINARY], &Vec::from_iter(line.split_whitespace()));
        Outcome::from(command.env("PATH", "").output().unwrap())
    };
    run("--slurm time=5").expect(2, &["--executor slurm"]);
    run("--executor slurm --slurm partiton=a").expect(2, &["did you mean `partition`"]);
    run("--executor slurm --cores 512 --dry-run").expect(0, &["--cpus-per-task=512"]);
    run("--executor slurm --slurm sbatch=--clusters=far").expect(2, &["SLURM_CLUSTERS"]);
    run("--executor slurm").expect(3, &["no `scontrol` here", "--executor local"]);
}
