//! A real `llama-server`, where `FAIRLAP_TEST_LLAMA` is a shell line that starts one with its model.

use std::net::TcpListener;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::json;

use super::Lab;
use crate::support::{Desk, skipped};

struct Server {
    process: Child,
    url: String,
    desk: Desk,
}

impl Server {
    fn start(line: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (desk, url) = (Desk::new(), format!("http://127.0.0.1:{port}"));
        let line = format!("exec {line} --host 127.0.0.1 --port {port} -c 4096 -np 1 >\"$0\" 2>&1");
        let process = Command::new("sh").args(["-c", &line]).arg(desk.path("log")).spawn().unwrap();
        let mut server = Self { process, url, desk };
        let health = format!("{}/health", server.url);
        while !Command::new("curl").args(["-sf", &health]).output().unwrap().status.success() {
            assert!(server.process.try_wait().unwrap().is_none(), "this failed: {line}");
            thread::sleep(Duration::from_millis(100));
        }
        server
    }

    /// For each call so far: the prompt tokens that it did not have cached, then those that it wrote.
    fn counts(&self) -> Vec<u32> {
        let log = fs::read(self.desk.path("log")).unwrap();
        let count = |line: &str| {
            let (_, rest) = line.split_once("eval time =")?.1.split_once('/')?;
            rest.split_whitespace().next()?.parse().ok()
        };
        String::from_utf8_lossy(&log).lines().filter_map(count).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn streaming(url: &str, key: &str) -> String {
    let body = json!({ "stream": true, key: [{ "role": "user", "content": "Count to ten." }] });
    format!("curl -sS {url} -d '{body}'")
}

#[test]
fn the_meters_counts_equal_the_servers_in_each_format() {
    let Ok(line) = env::var("FAIRLAP_TEST_LLAMA") else {
        return skipped("FAIRLAP_TEST_LLAMA starts no llama-server");
    };
    let server = Server::start(&line);
    for (provider, version, line) in [
        ("openai", "/v1", streaming("$OPENAI_BASE_URL/chat/completions", "messages")),
        ("openai-responses", "/v1", streaming("$OPENAI_BASE_URL/responses", "input")),
        ("anthropic", "", streaming("$ANTHROPIC_BASE_URL/v1/messages", "messages")),
    ] {
        let flags = format!(
            "--model {provider}/any --base-url {}{version} --check-only --set max_output_tokens=24",
            server.url
        );
        for (agent, calls) in
            [(["refine", "--turns", "2"], 2), (["command", "--command", &line], 1)]
        {
            let lab = Lab::new();
            lab.work(&format!("{flags} --agent"), &agent).expect(0, &["of 1 correct"]);
            let [input, output] = ["input", "output"]
                .map(|it| lab.column::<u32>(&format!("SELECT tokens_{it} FROM calls ORDER BY id")));
            let metered = Vec::from_iter(input.into_iter().zip(output).flat_map(<[_; 2]>::from));
            // The preflight's call comes first, and is in no trial.
            let served = server.counts();
            assert_eq!(metered, served[served.len() - 2 * calls..], "{provider} {agent:?}");
        }
    }
}
