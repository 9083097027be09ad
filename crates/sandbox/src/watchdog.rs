//! Kills a tree if we are killed first. Without a namespace, only its leader would die with us.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use crate::{Context, Process, Result};

pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub(crate) fn over(process: &Process) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        // Its input ends when we do.
        shell.args(["-c", &format!("read _; kill -9 -{}", process.group())]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        shell.spawn().map(Self).context("start a watchdog")
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
