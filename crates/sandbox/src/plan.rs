//! Turns a command into a plan for the child.

use std::ffi::{CString, c_int};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use crate::files::{PRIVATE_TMP, Root, Rules, c_string, granted};
use crate::refusals::{self, Refusals};
use crate::script::Script;
use crate::{Command, Limits, Messaging, Needs, Sandbox, filter};

const MOST_OPEN_FILES: u64 = 256;
const MOST_OPEN_FILES_OF_TOOLS: u64 = 4096;
/// A forked copy reports on this descriptor, the only one on which its filter allows `sendmsg`. It
/// then closes it, and its limit on open files keeps it from getting that number again.
pub(crate) const HANDOVER_DESCRIPTOR: i32 = MOST_OPEN_FILES as i32 - 1;
/// Fixed, so that a verdict does not depend on the user's shell.
const STACK_BYTES: u64 = 64 << 20;
/// Thread stacks and allocator arenas reserve much that they never touch.
const SPARE_ADDRESSES: u64 = 64 << 30;

/// All that a new process needs in order to confine itself.
pub(crate) struct Plan {
    /// Without a program, the child only proves that it can be confined.
    pub(crate) arguments: Vec<CString>,
    pub(crate) environment: Vec<CString>,
    /// These become descriptors 0, 1, 2 and so on. All are numbered above that range.
    pub(crate) descriptors: Vec<OwnedFd>,
    pub(crate) limits: Vec<(c_int, u64)>,
    pub(crate) clone_flags: c_int,
    pub(crate) script: Script,
    pub(crate) ruleset: Option<OwnedFd>,
    pub(crate) supervised: bool,
    pub(crate) refusals: Option<Refusals>,
}

impl Plan {
    pub(crate) fn first_action(&self) -> &'static str {
        if self.clone_flags == libc::SIGCHLD { "start a process" } else { "make namespaces" }
    }
}

impl Sandbox {
    pub(crate) fn plan(
        &self,
        command: &Command,
        limits: Limits,
        is_forked: bool,
        scratch: &Path,
        output: BorrowedFd,
    ) -> io::Result<Plan> {
        let private_root = self.namespaces.is_ok();
        let temporary = if private_root { Path::new(PRIVATE_TMP) } else { scratch };
        let writable: Vec<&Path> = command.writable.into_iter().chain([scratch]).collect();

        let homes = ["HOME", "TMPDIR"].map(|name| (name.to_owned(), temporary.into()));
        let variables = homes
            .iter()
            .chain(&command.environment)
            .map(|(name, value)| c_string([name.as_ref(), value.as_os_str()].join("=".as_ref())));
        let no_input = File::open("/dev/null")?;
        let input = command.input.unwrap_or(no_input.as_fd());
        let descriptors = [&[input, output, output], &command.descriptors[..]].concat();
        let above = |it: &BorrowedFd| rustix::io::fcntl_dupfd_cloexec(it, descriptors.len() as i32);

        let supervised = self.supervision.is_ok();
        let handovers = [is_forked.then_some(HANDOVER_DESCRIPTOR), command.sends_on];
        let (signals_confined, &Command { messaging, is_profiled, needs, .. }) =
            (self.confines_signals(), command);
        let (uses_gpu, devices) =
            (command.gpu.is_some(), command.gpu.as_deref().unwrap_or_default());
        let has_loopback = command.has_loopback && private_root;
        let setting = filter::Setting {
            supervised,
            signals_confined,
            handovers,
            uses_gpu,
            messaging,
            is_profiled,
            needs,
            has_loopback,
        };
        let filter = self.seccomp.is_ok().then(|| filter::assemble(setting));
        let lent = || devices.iter().map(PathBuf::as_path);
        let (bound, writable): (Vec<_>, Vec<_>) =
            (lent().chain(command.writable).collect(), lent().chain(writable).collect());
        let names_threads = !devices.is_empty();
        let has_network =
            has_loopback || needs == Needs::Network || messaging == Messaging::AcrossMachines;
        let root = || {
            let root = Root::plan(scratch, &command.readable, &bound, limits.file_bytes);
            root.map(|it| Root { names_threads, has_loopback, ..it })
        };
        let rules = |&abi| {
            let rules = Rules::plan(abi, &command.readable, &writable, private_root, has_network);
            rules.map(|it| if names_threads { it.for_gpu_driver(abi) } else { it })
        };
        let root = private_root.then(root).transpose()?;
        let rules = self.landlock.as_ref().ok().map(rules).transpose()?;
        let refusals =
            filter.clone().filter(|_| supervised && refusals::are_shown()).map(|filter| {
                let (readable, writable) =
                    granted(&command.readable, &writable, private_root, names_threads);
                let hides_files = private_root || rules.is_some();
                Refusals::new(
                    filter,
                    readable,
                    if hides_files { writable } else { vec!["/".into()] },
                    private_root,
                )
            });
        let filter = refusals.as_ref().map(Refusals::reporting_filter).or(filter);
        let own_network = if has_loopback { libc::CLONE_NEWNET } else { 0 };
        let namespaces = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | own_network;
        // CUDA reserves addresses for all the memory that there is, and JavaScript engines for more.
        let spare =
            if uses_gpu || matches!(needs, Needs::Agent(_)) { u64::MAX } else { SPARE_ADDRESSES };
        let addresses = [limits.memory_bytes, limits.shared_bytes, spare];
        let open_files = if needs == Needs::Computing && messaging == Messaging::None {
            MOST_OPEN_FILES
        } else {
            MOST_OPEN_FILES_OF_TOOLS
        };
        Ok(Plan {
            arguments: command.arguments.iter().map(c_string).collect::<io::Result<_>>()?,
            environment: variables.collect::<io::Result<_>>()?,

            descriptors: descriptors.iter().map(above).collect::<Result<_, _>>()?,
            limits: vec![
                (libc::RLIMIT_CORE as _, 0),
                (libc::RLIMIT_NOFILE as _, open_files - u64::from(is_forked)),
                (libc::RLIMIT_STACK as _, STACK_BYTES),
                (libc::RLIMIT_FSIZE as _, limits.file_bytes),
                (libc::RLIMIT_AS as _, addresses.into_iter().fold(0, u64::saturating_add)),
            ],
            clone_flags: libc::SIGCHLD | if private_root { namespaces } else { 0 },
            script: Script::confining(
                &c_string(command.writable.unwrap_or(temporary))?,
                root.as_ref(),
                rules.as_ref(),
                filter.as_deref().map(|it| (it, supervised)),
            )?,
            ruleset: rules.map(|it| it.ruleset),
            supervised: supervised && filter.is_some(),
            refusals,
        })
    }
}
