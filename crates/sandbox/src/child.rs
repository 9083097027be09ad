//! What a new process does to itself before it runs the confined program.
//!
//! As with `posix_spawn`, the child borrows its parent's memory while the parent's thread sleeps,
//! so that starting costs the same however large the parent is. It therefore must not allocate,
//! lock or panic: the parent prepares everything in a [`Plan`].

use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

use crate::files::{Mount, Root, Rules};
use crate::sys::{self, Pid, checked};
use crate::{Context, Result};

const STACK_BYTES: usize = 128 << 10;

pub(crate) struct Plan {
    /// Without a program, the child only proves that it can be confined.
    pub(crate) arguments: Vec<CString>,
    pub(crate) environment: Vec<CString>,
    pub(crate) folder: CString,
    /// These become descriptors 0, 1, 2 and so on. All are numbered above that range.
    pub(crate) descriptors: Vec<OwnedFd>,
    pub(crate) limits: Vec<(c_int, u64)>,
    pub(crate) root: Option<Root>,
    pub(crate) rules: Option<Rules>,
    pub(crate) filter: Option<Vec<libc::sock_filter>>,
    pub(crate) supervised: bool,
}

type Step<'a, T = ()> = std::result::Result<T, (&'static str, &'a CStr, io::Error)>;

struct Handover<'a> {
    plan: &'a Plan,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    listener: Option<RawFd>,
    outcome: Step<'a>,
}

/// Starts the child. Also gives the descriptor on which its system calls ask for leave.
pub(crate) fn start(plan: &Plan) -> Result<(Pid, Option<OwnedFd>)> {
    let pointers =
        |texts: &[CString]| texts.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect();
    let mut handover = Handover {
        plan,
        arguments: pointers(&plan.arguments),
        environment: pointers(&plan.environment),
        listener: None,
        outcome: Ok(()),
    };
    let mut flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
    if plan.root.is_some() {
        flags |= libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID;
    }
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());
    // SAFETY: this thread sleeps until the child has called exec or exited, so `handover` and the
    // stack outlive their use. Signals are blocked, so that no handler runs on borrowed memory.
    // The listener was opened in the shared table, and nothing else owns it.
    let (pid, listener) = unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let top = stack.as_mut_ptr().add(stack.capacity()).cast();
        let pid = checked(libc::clone(run, top, flags, (&raw mut handover).cast()));
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        (pid, handover.listener.map(|it| OwnedFd::from_raw_fd(it)))
    };
    let pid =
        pid.context(if plan.root.is_some() { "make namespaces" } else { "start a process" })?;
    if let Err((action, path, error)) = handover.outcome {
        sys::wait(pid, libc::WEXITED).context("wait for a process")?;
        return Err(error).context(format!("{action} {}", path.to_string_lossy()).trim_end());
    }
    Ok((pid, listener))
}

extern "C" fn run(handover: *mut c_void) -> c_int {
    // SAFETY: `start` passes its `Handover`, and does not touch it until we are done.
    let handover = unsafe { &mut *handover.cast::<Handover>() };
    handover.outcome = confine_and_exec(handover);
    0
}

fn step<'a, T: Into<i64> + Copy>(action: &'static str, path: &'a CStr, result: T) -> Step<'a, T> {
    checked(result).map_err(|error| (action, path, error))
}

fn prctl(option: c_int, value: c_int) -> c_int {
    let unused: c_ulong = 0;
    // SAFETY: the options used here take no pointers.
    unsafe { libc::prctl(option, value as c_ulong, unused, unused, unused) }
}

fn confine_and_exec<'a>(handover: &mut Handover<'a>) -> Step<'a> {
    let plan = handover.plan;
    // SAFETY: each pointer is to a live value of the type that its call takes.
    unsafe {
        step("start a session", c"", libc::setsid())?;
        prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
        // A batch thread that wakes does not push the supervisor aside before it is done thawing.
        libc::syscall(libc::SYS_sched_setscheduler, 0, libc::SCHED_BATCH, &0_i32);
        // If memory runs out between two looks at it, let the kernel pick this tree.
        let _ = write_file(c"/proc/self/oom_score_adj", c"1000");
        if let Some(root) = &plan.root {
            enter(root)?;
        }
        step("enter", &plan.folder, libc::chdir(plan.folder.as_ptr()))?;
        step("give up privileges", c"", prctl(libc::PR_SET_NO_NEW_PRIVS, 1))?;
        if let Some(rules) = &plan.rules {
            restrict(rules)?;
        }
        if let Some(filter) = &plan.filter {
            drop_capabilities()?;
            handover.listener = install(filter, plan.supervised)?;
        }

        step("separate descriptors", c"", libc::unshare(libc::CLONE_FILES))?;
        for (number, descriptor) in (0..).zip(&plan.descriptors) {
            step("pass a descriptor", c"", libc::dup3(descriptor.as_raw_fd(), number, 0))?;
        }
        close_from(plan.descriptors.len() as c_int);
        for &(resource, most) in &plan.limits {
            let mut limit: libc::rlimit = mem::zeroed();
            libc::getrlimit(resource as _, &mut limit);
            let most = most.min(limit.rlim_max);
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            step("set a limit", c"", libc::setrlimit(resource as _, &limit))?;
        }
        for signal in 1..=libc::SIGSYS {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
        let Some(program) = plan.arguments.first() else {
            return Ok(());
        };
        let (arguments, environment) = (handover.arguments.as_ptr(), handover.environment.as_ptr());
        step("run", program, libc::execve(program.as_ptr(), arguments, environment)).map(drop)
    }
}

/// Descriptors that our own parent left open must not reach the program.
fn close_from(first: c_int) {
    // SAFETY: no pointers, and the table is this process's own by now.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for descriptor in first..4096 {
                libc::close(descriptor);
            }
        }
    }
}

fn write_file<'a>(path: &'a CStr, text: &CStr) -> Step<'a> {
    // SAFETY: both are C strings, and the descriptor is the one just opened.
    unsafe {
        let file = step("open", path, libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        let written = libc::write(file, text.as_ptr().cast(), text.count_bytes());
        let outcome = step("write", path, written as i64);
        libc::close(file);
        outcome.map(drop)
    }
}

fn mount<'a>(source: &CStr, target: &'a CStr, flags: c_ulong, options: &CStr) -> Step<'a> {
    let (source, options) = (source.as_ptr(), options.as_ptr().cast());
    // SAFETY: all are C strings. A virtual file system's name is its type; a bind ignores the type.
    step("mount", target, unsafe { libc::mount(source, target.as_ptr(), source, flags, options) })
        .map(drop)
}

fn enter(root: &Root) -> Step<'_> {
    write_file(c"/proc/self/setgroups", c"deny")?;
    write_file(c"/proc/self/uid_map", &root.user_map)?;
    write_file(c"/proc/self/gid_map", &root.group_map)?;
    mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
    mount(c"tmpfs", &root.folder, libc::MS_NOSUID | libc::MS_NODEV, &root.options)?;
    // SAFETY: every pointer is to a C string.
    unsafe {
        step("enter", &root.folder, libc::chdir(root.folder.as_ptr()))?;
        for entry in &root.mounts {
            match entry {
                Mount::Folder(path) => step("make", path, libc::mkdir(path.as_ptr(), 0o755))?,
                Mount::File(path) => {
                    step("make", path, libc::mknod(path.as_ptr(), libc::S_IFREG, 0))?
                }
                Mount::Link { path, target } => {
                    step("link", path, libc::symlink(target.as_ptr(), path.as_ptr()))?
                }
                Mount::Bind { source, path, writable } => {
                    bind(source, path, *writable).map(|()| 0)?
                }
            };
        }
        // Containers that mask parts of /proc refuse a new one; programs mostly do without.
        let sealed = libc::MS_RDONLY | libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC;
        let _ = mount(c"proc", c"proc", sealed, c"");
        let here = c".".as_ptr();
        step("change the root", c"", libc::syscall(libc::SYS_pivot_root, here, here))?;
        step("drop the old root", c"", libc::umount2(here, libc::MNT_DETACH)).map(drop)
    }
}

fn bind<'a>(source: &CStr, path: &'a CStr, writable: bool) -> Step<'a> {
    mount(source, path, libc::MS_BIND | libc::MS_REC, c"")?;
    if writable {
        return Ok(());
    }
    // SAFETY: the path is a C string, and both structures are valid when zeroed.
    unsafe {
        let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, ..mem::zeroed() };
        let (start, size) = (libc::AT_FDCWD, size_of_val(&change));
        if libc::syscall(
            libc::SYS_mount_setattr,
            start,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &change,
            size,
        ) == 0
        {
            return Ok(());
        }
        // Before Linux 5.12: remount, keeping the flags that the namespace may not clear.
        let mut status: libc::statvfs = mem::zeroed();
        step("inspect", path, libc::statvfs(path.as_ptr(), &mut status))?;
        let kept = status.f_flag & (libc::MS_NOSUID | libc::MS_NODEV | libc::MS_NOEXEC);
        mount(c"none", path, libc::MS_BIND | libc::MS_REMOUNT | libc::MS_RDONLY | kept, c"")
    }
}

fn restrict(rules: &Rules) -> Step<'_> {
    /// `struct landlock_path_beneath_attr`.
    #[repr(C, packed)]
    struct Beneath(u64, c_int);
    const PATH_BENEATH: c_int = 1;

    let ruleset = rules.ruleset.as_raw_fd();
    // SAFETY: the paths are C strings, and `Beneath` has the kernel's layout.
    unsafe {
        for (path, access) in &rules.private_paths {
            let folder = libc::open(path.as_ptr(), libc::O_PATH | libc::O_CLOEXEC);
            // A rule that cannot be added only leaves the path closed.
            libc::syscall(
                libc::SYS_landlock_add_rule,
                ruleset,
                PATH_BENEATH,
                &Beneath(*access, folder),
                0,
            );
            libc::close(folder);
        }
        step("apply Landlock", c"", libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0))
            .map(drop)
    }
}

/// With `no_new_privs` set, not even root gets them back from an exec.
fn drop_capabilities() -> Step<'static> {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: version 3 takes this header and two groups of three sets.
    step("drop capabilities", c"", unsafe { libc::syscall(libc::SYS_capset, &header, &sets) })
        .map(drop)
}

fn install(filter: &[libc::sock_filter], supervised: bool) -> Step<'static, Option<RawFd>> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // Older kernels would otherwise turn off speculation, and slow everything that is timed.
    let mut flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if supervised {
        flags |= libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    }
    // SAFETY: `program` describes a live slice, which the kernel only reads.
    let result =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    let listener = step("install a seccomp filter", c"", result)?;
    Ok(supervised.then_some(listener as RawFd))
}
