//! The system calls with which a process confines itself, as data: a new process follows them in
//! `child.rs`, and one that a fork server made follows the same ones there.

use std::ffi::{CStr, c_int, c_long, c_ulong};
use std::io;

use serde::Serialize;

use crate::files::{Mount, Root, Rules};

#[derive(Default, Serialize)]
pub(crate) struct Script(pub(crate) Vec<Step>);

#[derive(Serialize)]
pub(crate) struct Step {
    /// Completes "cannot ...".
    pub(crate) action: String,
    pub(crate) call: c_long,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) need: Need,
    /// Whether its result is the descriptor that later steps mean by [`Argument::Opened`].
    pub(crate) opens: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Need {
    Required,
    Optional,
    /// Required if the step before it failed, and skipped otherwise.
    Fallback,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "value")]
pub(crate) enum Argument {
    Number(i64),
    /// Passed by address.
    Bytes(Vec<u8>),
    Opened,
    /// The descriptor of the Landlock rules.
    Ruleset,
    /// A `landlock_path_beneath_attr` that grants these rights below the opened folder.
    Beneath(u64),
    /// A `sock_fprog` of these instructions.
    Filter(Vec<u8>),
}

impl From<&CStr> for Argument {
    fn from(text: &CStr) -> Self {
        Self::Bytes(text.to_bytes_with_nul().to_vec())
    }
}

impl From<c_int> for Argument {
    fn from(number: c_int) -> Self {
        Self::Number(number.into())
    }
}

impl From<c_ulong> for Argument {
    fn from(number: c_ulong) -> Self {
        Self::Number(number as i64)
    }
}

macro_rules! step {
    ($script:expr, $action:expr, $call:ident($($argument:expr),*)) => {
        $script.push($action.into(), libc::$call, vec![$($argument.into()),*])
    };
}

const HERE: c_int = libc::AT_FDCWD;

fn about(action: &str, path: &CStr) -> String {
    format!("{action} {}", path.to_string_lossy())
}

impl Step {
    fn optional(&mut self) -> &mut Self {
        self.need = Need::Optional;
        self
    }
}

impl Script {
    /// The filter comes last, so that a supervised one leaves its listener as the opened descriptor.
    pub(crate) fn confining(
        folder: &CStr,
        root: Option<&Root>,
        rules: Option<&Rules>,
        filter: Option<(&[libc::sock_filter], bool)>,
    ) -> io::Result<Self> {
        let mut script = Self::default();
        step!(script, "start a session", SYS_setsid());
        step!(script, "", SYS_prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)).optional();
        step!(script, "", SYS_prctl(libc::PR_SET_CHILD_SUBREAPER, 1)).optional();
        // A batch thread that wakes does not push the supervisor aside before it is done thawing.
        let priority = Argument::Bytes(vec![0; size_of::<c_int>()]);
        step!(script, "", SYS_sched_setscheduler(0, libc::SCHED_BATCH, priority)).optional();
        // If memory runs out between two looks at it, let the kernel pick this tree.
        script.write_file(c"/proc/self/oom_score_adj", c"1000", Need::Optional);
        if let Some(root) = root {
            script.enter(root)?;
            if root.has_loopback {
                script.raise_loopback();
            }
        }
        step!(script, about("enter", folder), SYS_chdir(folder));
        step!(script, "give up privileges", SYS_prctl(libc::PR_SET_NO_NEW_PRIVS, 1));
        if let Some(rules) = rules {
            script.restrict(rules);
        }
        if let Some((filter, supervised)) = filter {
            script.drop_capabilities();
            script.install(filter, supervised);
        }
        Ok(script)
    }

    fn push(&mut self, action: String, call: c_long, arguments: Vec<Argument>) -> &mut Step {
        self.0.push_mut(Step { action, call, arguments, need: Need::Required, opens: false })
    }

    fn open(&mut self, path: &CStr, flags: c_int) -> &mut Step {
        let step =
            step!(self, about("open", path), SYS_openat(HERE, path, flags | libc::O_CLOEXEC));
        step.opens = true;
        step
    }

    fn write_file(&mut self, path: &CStr, text: &CStr, need: Need) {
        self.open(path, libc::O_WRONLY).need = need;
        let length = text.count_bytes() as c_ulong;
        step!(self, about("write", path), SYS_write(Argument::Opened, text, length)).need = need;
        step!(self, "", SYS_close(Argument::Opened)).optional();
    }

    /// A virtual file system's name is its type; a bind ignores the type.
    fn mount(&mut self, source: &CStr, target: &CStr, flags: c_ulong, options: &CStr) -> &mut Step {
        step!(self, about("mount", target), SYS_mount(source, target, source, flags, options))
    }

    fn enter(&mut self, root: &Root) -> io::Result<()> {
        self.write_file(c"/proc/self/setgroups", c"deny", Need::Required);
        self.write_file(c"/proc/self/uid_map", &root.user_map, Need::Required);
        self.write_file(c"/proc/self/gid_map", &root.group_map, Need::Required);
        self.mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"");
        self.mount(c"tmpfs", &root.folder, libc::MS_NOSUID | libc::MS_NODEV, &root.options);
        step!(self, about("enter", &root.folder), SYS_chdir(&*root.folder));
        for entry in &root.mounts {
            match entry {
                Mount::Folder(path) => {
                    step!(self, about("make", path), SYS_mkdirat(HERE, &**path, 0o755));
                }
                Mount::File(path) => {
                    let mode = libc::S_IFREG as c_int;
                    step!(self, about("make", path), SYS_mknodat(HERE, &**path, mode));
                }
                Mount::Link { path, target } => {
                    step!(self, about("link", path), SYS_symlinkat(&**target, HERE, &**path));
                }
                Mount::Bind { source, path, writable } => self.bind(source, path, *writable)?,
            }
        }
        // Containers that mask parts of /proc refuse a new one; programs mostly do without.
        let sealed = libc::MS_RDONLY | libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC;
        if root.names_threads {
            // Root could change the machine's settings through the rest, so that is closed again.
            self.mount(c"proc", c"proc", sealed & !libc::MS_RDONLY, c"");
            self.mount(c"proc/1/task", c"proc/1/task", libc::MS_BIND, c"");
            self.mount(c"none", c"proc", sealed | libc::MS_BIND | libc::MS_REMOUNT, c"");
        } else {
            self.mount(c"proc", c"proc", sealed, c"").optional();
        }
        step!(self, "change the root", SYS_pivot_root(c".", c"."));
        step!(self, "drop the old root", SYS_umount2(c".", libc::MNT_DETACH));
        Ok(())
    }

    fn raise_loopback(&mut self) {
        const ACTION: &str = "bring up a loopback";
        // `struct ifreq` starts with the name, which the flags follow.
        let mut request = vec![0; size_of::<libc::ifreq>()];
        request[..2].copy_from_slice(b"lo");
        request[libc::IFNAMSIZ..][..2].copy_from_slice(&(libc::IFF_UP as i16).to_ne_bytes());
        let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC;
        step!(self, ACTION, SYS_socket(libc::AF_INET, kind)).opens = true;
        step!(
            self,
            ACTION,
            SYS_ioctl(Argument::Opened, libc::SIOCSIFFLAGS, Argument::Bytes(request))
        );
        step!(self, "", SYS_close(Argument::Opened)).optional();
    }

    fn bind(&mut self, source: &CStr, path: &CStr, writable: bool) -> io::Result<()> {
        self.mount(source, path, libc::MS_BIND | libc::MS_REC, c"");
        if writable {
            return Ok(());
        }
        // `struct mount_attr` is four words, of which the first holds what to set.
        let change = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0].map(u64::to_ne_bytes).concat();
        let (size, change) = (change.len() as c_ulong, Argument::Bytes(change));
        step!(self, "", SYS_mount_setattr(HERE, path, libc::AT_RECURSIVE, change, size)).optional();
        // Before Linux 5.12: remount, keeping the flags that the namespace may not clear.
        let kept = rustix::fs::statvfs(source)?.f_flag.bits()
            & (libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC);
        let flags = libc::MS_BIND | libc::MS_REMOUNT | libc::MS_RDONLY | kept;
        self.mount(c"none", path, flags, c"").need = Need::Fallback;
        Ok(())
    }

    fn restrict(&mut self, rules: &Rules) {
        const PATH_BENEATH: c_int = 1;
        for (path, access) in &rules.private_paths {
            // A rule that cannot be added only leaves the path closed.
            self.open(path, libc::O_PATH).optional();
            let rule = Argument::Beneath(*access);
            step!(self, "", SYS_landlock_add_rule(Argument::Ruleset, PATH_BENEATH, rule))
                .optional();
            step!(self, "", SYS_close(Argument::Opened)).optional();
        }
        step!(self, "apply Landlock", SYS_landlock_restrict_self(Argument::Ruleset));
    }

    /// With `no_new_privs` set, not even root gets them back from an exec.
    fn drop_capabilities(&mut self) {
        const VERSION_3: u32 = 0x2008_0522;
        // That version takes this header, and two groups of three sets.
        let header = Argument::Bytes([VERSION_3, 0].map(u32::to_ne_bytes).concat());
        let sets = Argument::Bytes(vec![0; 6 * size_of::<u32>()]);
        step!(self, "drop capabilities", SYS_capset(header, sets));
    }

    fn install(&mut self, filter: &[libc::sock_filter], supervised: bool) {
        let encode = |it: &libc::sock_filter| {
            [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat()
        };
        let program = || Argument::Filter(filter.iter().flat_map(encode).collect());
        let flags = if supervised { libc::SECCOMP_FILTER_FLAG_NEW_LISTENER } else { 0 };
        let mode = c_ulong::from(libc::SECCOMP_SET_MODE_FILTER);
        // Older kernels would otherwise turn off speculation, and slow everything that is timed.
        let speculating = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        step!(self, "", SYS_seccomp(mode, speculating, program())).optional().opens = true;
        // gVisor refuses that flag.
        let plain = step!(self, "install a seccomp filter", SYS_seccomp(mode, flags, program()));
        (plain.need, plain.opens) = (Need::Fallback, true);
    }
}
