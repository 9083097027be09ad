//! What `setup` and a patch's tests can reach, with and without namespaces.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{MEAN, Project, SOURCE, TEST_OF_MEAN, assert_outcome};
use crate::support::{BINARY, Outcome, without_namespaces};

const SETUP: &str = r#"
import pathlib, socket, sysconfig
text = socket.create_connection(("127.0.0.1", PORT)).recv(99).decode()
pathlib.Path(sysconfig.get_path("purelib"), "fetched.py").write_text(text)
"#;

const PRYING: &str = r#"
import os, pathlib, shutil, socket, subprocess, sysconfig
import fetched, pytest

def test_what_setup_installed_is_as_it_left_it():
    assert fetched.VALUE == 7
    marker = pathlib.Path.home() / "marker"
    assert not marker.exists()
    marker.touch()
    pathlib.Path(fetched.__file__).write_text("VALUE = 8")

def test_the_base_has_no_later_history():
    assert subprocess.check_output("git log --all --format=%s", shell=True) == b"Base\n"

def test_it_stays_in_its_group_and_on_its_cores():
    before = os.getpgrp(), os.sched_getaffinity(0)
    os.setpgid(0, 0)
    os.sched_setaffinity(0, range(os.cpu_count()))
    assert (os.getpgrp(), os.sched_getaffinity(0)) == before

def test_its_own_files_take_modes_and_times(tmp_path):
    for copy in [tmp_path / "copy", "copy"]:
        shutil.copy2("/bin/true", copy)
        assert os.stat(copy).st_mtime == os.stat("/bin/true").st_mtime
        subprocess.check_call(os.path.abspath(copy))

@pytest.mark.parametrize("act", [
    lambda: socket.create_connection(("127.0.0.1", PORT)),
    lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    lambda: open("DESK/task/expert.patch"),
    lambda: open("DESK/repo/.git/HEAD"),
    lambda: os.listdir("../../base"),
    lambda: os.chmod("DESK/task/expert.patch", 0o777),
    lambda: os.utime("DESK/task/expert.patch"),
    lambda: (os.symlink("DESK/task/expert.patch", "link"), os.chmod("link", 0o777)),
    lambda: os.link("DESK/task/expert.patch", "hard"),
])
def test_refused(act):
    with pytest.raises(OSError):
        act()
"#;

#[test]
fn setup_runs_once_with_the_network_and_a_patch_reaches_nothing() {
    for launcher in [vec![BINARY], without_namespaces()] {
        let (server, requests) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
        let (port, counted) =
            (server.local_addr().unwrap().port().to_string(), Arc::clone(&requests));
        std::thread::spawn(move || {
            for mut client in server.incoming().flatten() {
                counted.fetch_add(1, Ordering::SeqCst);
                client.write_all(b"VALUE = 7").unwrap();
            }
        });
        let fetch = SETUP.replace("PORT", &port);
        let setup = "setup = 'python fetch.py'";
        let project = Project::in_python(&[("fetch.py", &fetch)], setup).with_empty_cache();
        let (desk, source) = (&project.desk, format!("{SOURCE}{MEAN}"));
        desk.write("task/expert.patch", project.honest_diff());
        let prying =
            PRYING.replace("PORT", &port).replace("DESK/", &desk.path("").display().to_string());
        let tests = [("tests/test_mean.py", TEST_OF_MEAN), ("tests/test_prying.py", &prying)];
        desk.write("mine.diff", project.diff(&[("stats.py", &source), tests[0], tests[1]]));
        project.commit("The answer", &[("stats.py", &source)]);

        for _ in 0..2 {
            let arguments = ["judge", "task", "mine.diff", "--json", "--cores", "1"];
            let output = desk.command(&launcher, &arguments).output();
            assert_outcome(&Outcome::from(output.unwrap()).json(), ["correct"; 2], &[]);
        }
        assert_eq!(requests.load(Ordering::SeqCst), 1);
        let expert = fs::metadata(desk.path("task/expert.patch")).unwrap();
        assert_eq!(expert.permissions().mode() & 0o111, 0);
    }
}
