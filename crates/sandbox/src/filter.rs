//! The system call filter: what is allowed, what is refused, and what the supervisor decides.
//!
//! It is an allow-list, so a new system call is closed until it is added. The BPF is assembled
//! here because seccompiler has neither user notification nor several actions in one filter.

use libc::{c_long, sock_filter};

use crate::{Messaging, Needs};

/// Numbers and names of system calls. Those after `legacy` exist on x86-64 alone.
macro_rules! calls {
    ($($name:ident)* $(; legacy $($old:ident)*)?) => {
        &[
            $((libc::$name, stringify!($name)),)*
            $($(#[cfg(target_arch = "x86_64")] (libc::$old, stringify!($old)),)*)?
        ]
    };
}
type Calls = &'static [(c_long, &'static str)];

const ALLOWED: Calls = calls! {
    SYS_read SYS_write SYS_futex SYS_munmap SYS_mprotect SYS_mremap SYS_brk SYS_close
    SYS_readv SYS_writev SYS_pread64 SYS_pwrite64 SYS_preadv SYS_pwritev SYS_lseek SYS_ftruncate
    SYS_fsync SYS_fdatasync SYS_msync SYS_mincore SYS_membarrier SYS_get_mempolicy SYS_close_range
    SYS_fstat SYS_newfstatat SYS_statx SYS_statfs SYS_fstatfs SYS_faccessat SYS_faccessat2
    SYS_readlinkat SYS_getdents64 SYS_getcwd SYS_chdir SYS_fchdir SYS_umask SYS_mkdirat
    SYS_unlinkat SYS_renameat SYS_renameat2 SYS_symlinkat SYS_dup SYS_dup3 SYS_pipe2 SYS_eventfd2
    SYS_ppoll SYS_pselect6 SYS_epoll_create1 SYS_epoll_ctl SYS_epoll_pwait
    SYS_rt_sigaction SYS_rt_sigprocmask SYS_rt_sigreturn SYS_rt_sigsuspend SYS_rt_sigpending
    SYS_rt_sigtimedwait SYS_sigaltstack SYS_restart_syscall SYS_setitimer SYS_getitimer
    SYS_nanosleep SYS_clock_nanosleep SYS_clock_gettime SYS_clock_getres SYS_gettimeofday SYS_times
    SYS_sched_yield SYS_sched_getaffinity SYS_sched_getparam SYS_sched_getscheduler SYS_getcpu
    SYS_sched_get_priority_max SYS_sched_get_priority_min SYS_getpriority SYS_getrusage
    SYS_getpid SYS_getppid SYS_gettid SYS_getpgid SYS_getsid SYS_getuid SYS_geteuid SYS_getgid
    SYS_getegid SYS_getgroups SYS_getresuid SYS_getresgid SYS_uname SYS_sysinfo SYS_getrandom
    SYS_set_tid_address SYS_set_robust_list SYS_rseq SYS_execve SYS_wait4 SYS_waitid SYS_exit
    SYS_exit_group;
    legacy SYS_stat SYS_lstat SYS_access SYS_readlink SYS_getdents SYS_mkdir SYS_rmdir SYS_unlink
    SYS_rename SYS_symlink SYS_dup2 SYS_pipe SYS_poll SYS_select SYS_epoll_wait
    SYS_alarm SYS_pause SYS_time SYS_getpgrp SYS_getrlimit SYS_arch_prctl
};

/// Landlock does not cover these, and root would own the devices that it is lent.
const METADATA: Calls = calls! { SYS_fchmod SYS_fchmodat SYS_utimensat; legacy SYS_chmod };
const LINKS: Calls = calls! { SYS_linkat; legacy SYS_link };

/// Allowed to tools. Their only sockets are connected pairs, which can reach nothing else.
const FOR_TOOLS: Calls = calls! {
    SYS_flock SYS_sendfile SYS_copy_file_range SYS_splice SYS_mknodat SYS_fadvise64 SYS_timer_create
    SYS_timer_settime SYS_timer_gettime SYS_timer_delete SYS_timerfd_create SYS_timerfd_settime
    SYS_signalfd4 SYS_sendto SYS_recvfrom SYS_sendmsg SYS_recvmsg SYS_shutdown SYS_getsockname
    SYS_getpeername SYS_getsockopt SYS_setsockopt SYS_setresuid SYS_setresgid;
    legacy SYS_creat SYS_mknod
};
/// To tools these seem to succeed: a tree stays one group on its cores, and its files keep their owner.
const PRETENDED: Calls = calls! { SYS_setsid SYS_setpgid SYS_sched_setaffinity SYS_fchown SYS_fchownat; legacy SYS_chown SYS_lchown };
/// Copiers expect the answer of a file system that has no such attributes.
const ATTRIBUTES: Calls = calls! {
    SYS_getxattr SYS_lgetxattr SYS_fgetxattr SYS_listxattr SYS_llistxattr SYS_flistxattr
    SYS_setxattr SYS_lsetxattr SYS_fsetxattr
};
const FOR_NETWORK: Calls = calls! { SYS_connect SYS_bind SYS_sendmmsg SYS_recvmmsg };
const FOR_SERVERS: Calls = calls! { SYS_listen SYS_accept SYS_accept4 };
/// A GPU's driver listens on a socket, which nothing that is confined can connect to.
const FOR_GPUS: Calls = calls! {
    SYS_memfd_create SYS_bind SYS_listen SYS_accept4 SYS_setsockopt SYS_getsockopt SYS_getsockname
    SYS_recvmsg SYS_mbind SYS_set_mempolicy;
    legacy SYS_eventfd SYS_epoll_create
};
const FOR_RANKS: Calls = calls! {
    SYS_bind SYS_getsockname SYS_setsockopt SYS_getsockopt SYS_recvfrom SYS_shutdown;
    legacy SYS_eventfd SYS_epoll_create
};
const FOR_DISTANT_RANKS: Calls = calls! {
    SYS_connect SYS_listen SYS_accept SYS_accept4 SYS_getpeername SYS_sendto SYS_sendmsg SYS_recvmsg
};
/// MPI libraries try these, and do without.
const TRIED_BY_RANKS: Calls = calls! {
    SYS_process_vm_readv SYS_process_vm_writev SYS_shmget SYS_sched_setaffinity SYS_socket
};
/// What the runtimes of agent programs use on top.
const FOR_AGENTS: Calls = calls! {
    SYS_inotify_init1 SYS_inotify_add_watch SYS_inotify_rm_watch SYS_epoll_pwait2 SYS_pidfd_open SYS_capget
    SYS_preadv2 SYS_pwritev2 SYS_timerfd_gettime;
    legacy SYS_inotify_init SYS_epoll_create SYS_eventfd
};
/// These seem to succeed. A parent's death must not thaw a child, and the supervisor must read its memory.
const PRETENDED_PRCTLS: [i32; 2] = [libc::PR_SET_PDEATHSIG, libc::PR_SET_DUMPABLE];
const LOCKS: [i32; 6] = [
    libc::F_GETLK,
    libc::F_SETLK,
    libc::F_SETLKW,
    libc::F_OFD_GETLK,
    libc::F_OFD_SETLK,
    libc::F_OFD_SETLKW,
];

/// Refused, and remembered: a failure is then easier to explain.
const DENIED: Calls = calls! {
    SYS_socket SYS_setsid SYS_setpgid SYS_sched_setaffinity SYS_sched_setscheduler
    SYS_sched_setattr SYS_setpriority SYS_timer_create SYS_mq_open SYS_mq_notify SYS_io_uring_setup
    SYS_io_setup SYS_perf_event_open SYS_memfd_create SYS_shmget SYS_semget SYS_msgget SYS_add_key
    SYS_keyctl SYS_flock SYS_userfaultfd SYS_mount SYS_setns SYS_bpf
};

/// No kernel has a use for these.
const FORBIDDEN: Calls =
    calls! { SYS_ptrace SYS_process_vm_readv SYS_process_vm_writev SYS_pidfd_getfd };

const FORKS: Calls = calls! { SYS_clone; legacy SYS_fork SYS_vfork };

/// Calls that send a signal, with the position of its number. The first argument is the target.
const SIGNALS: [(c_long, usize); 5] = [
    (libc::SYS_kill, 1),
    (libc::SYS_tkill, 1),
    (libc::SYS_tgkill, 2),
    (libc::SYS_rt_sigqueueinfo, 1),
    (libc::SYS_rt_tgsigqueueinfo, 2),
];

/// Left out: `F_SETSIG`, `F_SETOWN`, leases and notifications, which send signals, and locks.
const FCNTLS: [i32; 6] = [
    libc::F_DUPFD,
    libc::F_DUPFD_CLOEXEC,
    libc::F_GETFD,
    libc::F_SETFD,
    libc::F_GETFL,
    libc::F_SETFL,
];
const IOCTLS: [i32; 4] =
    [libc::FIONREAD as i32, libc::FIONBIO as i32, libc::FIOCLEX as i32, libc::FIONCLEX as i32];
const PRCTLS: [i32; 2] = [libc::PR_SET_NAME, libc::PR_GET_NAME];
/// Left out: advice that evicts shared pages, which the other side would have to fault back in.
const ADVICE: [i32; 12] = [
    libc::MADV_NORMAL,
    libc::MADV_RANDOM,
    libc::MADV_SEQUENTIAL,
    libc::MADV_WILLNEED,
    libc::MADV_DONTNEED,
    libc::MADV_FREE,
    libc::MADV_DONTFORK,
    libc::MADV_DOFORK,
    libc::MADV_HUGEPAGE,
    libc::MADV_NOHUGEPAGE,
    libc::MADV_DONTDUMP,
    libc::MADV_POPULATE_WRITE,
];
/// Flags of `clone` that would leave the tree or the sandbox.
const ESCAPES: i32 = libc::CLONE_PARENT
    | libc::CLONE_PTRACE
    | libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// `AUDIT_ARCH_*`: the ELF machine, marked as 64-bit and little-endian.
const ARCHITECTURE: u32 = 0xC000_0000 | MACHINE as u32;
#[cfg(target_arch = "x86_64")]
const MACHINE: u16 = libc::EM_X86_64;
#[cfg(target_arch = "aarch64")]
const MACHINE: u16 = libc::EM_AARCH64;

/// The bits of a socket's type that are not flags.
const SOCKET_KIND: i32 = 0xf;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;

/// What the other layers already see to.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub(crate) supervised: bool,
    pub(crate) signals_confined: bool,
    /// The only descriptors on which others may be sent.
    pub(crate) handovers: [Option<i32>; 2],
    pub(crate) uses_gpu: bool,
    pub(crate) messaging: Messaging,
    pub(crate) is_profiled: bool,
    pub(crate) needs: Needs,
    pub(crate) has_loopback: bool,
}

/// A call that the filter handed to the supervisor.
pub(crate) enum Request {
    Fork,
    SharedMemory { bytes: u64 },
    Signal { target: i32, signal: i32 },
    GroupOf(i32),
    Metadata,
    Connect,
    Denied(&'static str),
    Forbidden(String),
}

pub(crate) fn classify(call: &libc::seccomp_data) -> Request {
    let number = c_long::from(call.nr);
    let name_in =
        |calls: Calls| calls.iter().find(|it| it.0 == number).map(|it| &it.1["SYS_".len()..]);
    if let Some(&(_, position)) = SIGNALS.iter().find(|it| it.0 == number) {
        Request::Signal { target: call.args[0] as i32, signal: call.args[position] as i32 }
    } else if number == libc::SYS_getpgid {
        Request::GroupOf(call.args[0] as i32)
    } else if number == libc::SYS_connect {
        Request::Connect
    } else if name_in(METADATA).is_some() {
        Request::Metadata
    } else if let Some(name) = name_in(FORBIDDEN) {
        Request::Forbidden(format!("called {name}, which reaches into other processes"))
    } else if number == libc::SYS_mmap {
        Request::SharedMemory { bytes: call.args[1] }
    } else if name_in(FORKS).is_some() {
        Request::Fork
    } else {
        Request::Denied(name_in(DENIED).unwrap_or("a system call"))
    }
}

pub(crate) fn assemble(setting: Setting) -> Vec<sock_filter> {
    let refuse = errno(libc::EPERM);
    let ask_or =
        |otherwise| if setting.supervised { libc::SECCOMP_RET_USER_NOTIF } else { otherwise };
    let (fork, forbid) = (ask_or(ALLOW), ask_or(libc::SECCOMP_RET_KILL_PROCESS));
    let signal = if setting.signals_confined { ALLOW } else { ask_or(refuse) };

    // `struct seccomp_data` holds the call's number, the architecture, an address and the arguments.
    let mut program =
        vec![load(4), skip_if(ARCHITECTURE, 1, 0), give(libc::SECCOMP_RET_KILL_PROCESS), load(0)];
    let mut on = |call: c_long, body: &[sock_filter]| {
        program.push(skip_if(call as u32, 0, body.len()));
        program.extend(body);
    };
    on(libc::SYS_clone, &clone_rules(fork, refuse));
    on(libc::SYS_mmap, &mmap_rules(ask_or(ALLOW)));
    on(libc::SYS_openat, &open_rules(2, refuse));
    #[cfg(target_arch = "x86_64")]
    on(libc::SYS_open, &open_rules(1, refuse));
    on(libc::SYS_madvise, &choose(2, &ADVICE, ALLOW, errno(libc::EINVAL)));
    let has_tools = setting.needs >= Needs::Tools;
    let locks = if has_tools { &LOCKS[..] } else { &[] };
    on(libc::SYS_fcntl, &choose(1, &[&FCNTLS, locks].concat(), ALLOW, refuse));
    let is_distant = setting.messaging == Messaging::AcrossMachines;
    let other_ioctls = if setting.uses_gpu || is_distant { ALLOW } else { errno(libc::ENOTTY) };
    if setting.is_profiled {
        // Its second argument is the process; -1 would be all on a core.
        on(libc::SYS_perf_event_open, &choose(1, &[-1], errno(libc::EACCES), ALLOW));
        on(libc::SYS_ioctl, &perf_ioctl_rules(&choose(1, &IOCTLS, ALLOW, other_ioctls)));
    }
    on(libc::SYS_ioctl, &choose(1, &IOCTLS, ALLOW, other_ioctls));
    let prctls = choose(0, &PRCTLS, ALLOW, errno(libc::EINVAL));
    let is_agent = matches!(setting.needs, Needs::Agent(_));
    if is_agent {
        on(
            libc::SYS_prctl,
            &[&[load_argument(0)], &give_if_any(&PRETENDED_PRCTLS, errno(0))[..], &prctls].concat(),
        );
        on(libc::SYS_timer_create, &[give(errno(libc::ENOSYS))]);
        // It could hold the lock of a core, and be frozen with it.
        on(libc::SYS_flock, &[give(errno(0))]);
        on(libc::SYS_socket, &tcp_rules(errno(libc::EAFNOSUPPORT)));
        on(libc::SYS_connect, &[give(ask_or(refuse))]);
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2)] {
            // With this flag, sending connects.
            on(
                call,
                &[
                    load_argument(flags),
                    skip_if_bits(libc::MSG_FASTOPEN, 0, 1),
                    give(refuse),
                    give(ALLOW),
                ],
            );
        }
    }
    on(libc::SYS_prctl, &prctls);
    // Java opens no file without one.
    on(libc::SYS_socketpair, &pair_rules(refuse));
    // A Unix socket could reach the host's through a folder that was lent, whatever the network.
    let has_internet_sockets = setting.needs == Needs::Network || setting.has_loopback;
    if has_internet_sockets {
        on(libc::SYS_socket, &choose(0, &[libc::AF_INET, libc::AF_INET6], ALLOW, refuse));
    }
    if is_distant {
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        on(libc::SYS_socket, &choose(0, &families, ALLOW, refuse));
    } else if setting.uses_gpu || setting.messaging == Messaging::WithinTree {
        on(libc::SYS_socket, &choose(0, &[libc::AF_UNIX], ALLOW, refuse));
        on(libc::SYS_connect, &[give(errno(libc::ENOENT))]);
    }
    // Callers take this as leave to write the file in the usual way.
    on(libc::SYS_fallocate, &[give(errno(libc::EOPNOTSUPP))]);
    on(libc::SYS_prlimit64, &choose(0, &[0], ALLOW, refuse));
    on(libc::SYS_unshare, &choose(0, &[libc::CLONE_FILES], ALLOW, refuse));
    let handovers = Vec::from_iter(setting.handovers.into_iter().flatten());
    if !handovers.is_empty() {
        on(libc::SYS_sendmsg, &choose(0, &handovers, ALLOW, refuse));
    }
    // The supervisor answers nothing while it freezes a tree, so no member can thaw another.
    for (call, position) in SIGNALS.into_iter().filter(|it| is_agent && it.0 != libc::SYS_kill) {
        on(call, &choose(position, &[libc::SIGCONT], ask_or(refuse), signal));
    }
    if has_tools {
        on(libc::SYS_getpgid, &choose(0, &[0], ALLOW, ask_or(ALLOW)));
        let to_group = ask_or(refuse);
        on(
            libc::SYS_kill,
            &[
                load_argument(1),
                skip_if(libc::SIGCONT as u32, 3, 0),
                load_argument(0),
                skip_if(0, 1, 0),
                skip_if_bits(i32::MIN, 0, 1),
                give(to_group),
                give(signal),
            ],
        );
    }
    for (call, position) in SIGNALS {
        on(
            call,
            &choose(position, &[libc::SIGCONT], if has_tools { signal } else { forbid }, signal),
        );
    }

    let for_tools = [
        (FOR_TOOLS, ALLOW),
        (LINKS, ALLOW),
        (METADATA, ask_or(refuse)),
        (PRETENDED, errno(0)),
        (ATTRIBUTES, errno(libc::EOPNOTSUPP)),
    ];
    let granted = for_tools.into_iter().filter(|_| has_tools);
    let granted = granted.chain(has_internet_sockets.then_some((FOR_NETWORK, ALLOW)));
    let granted = granted.chain(setting.has_loopback.then_some((FOR_SERVERS, ALLOW)));
    let granted = granted.chain(is_agent.then_some((FOR_AGENTS, ALLOW)));
    let granted = granted.chain(setting.uses_gpu.then_some((FOR_GPUS, ALLOW)));
    let granted = granted.chain(is_distant.then_some((FOR_DISTANT_RANKS, ALLOW)));
    let for_ranks = [(FOR_RANKS, ALLOW), (TRIED_BY_RANKS, refuse)];
    let granted =
        granted.chain(for_ranks.into_iter().filter(|_| setting.messaging != Messaging::None));
    for (calls, action) in granted.chain([
        (ALLOWED, ALLOW),
        (METADATA, refuse),
        (LINKS, refuse),
        (FORKS, fork),
        (DENIED, ask_or(refuse)),
        (FORBIDDEN, forbid),
    ]) {
        let numbers: Vec<i32> = calls.iter().map(|it| it.0 as i32).collect();
        program.extend(give_if_any(&numbers, action));
    }
    // Libraries then fall back, as from `clone3` to `clone`, whose flags a filter can read.
    program.push(give(errno(libc::ENOSYS)));
    program
}

/// The same filter, but for handing its refusals and these calls to the supervisor.
pub(crate) fn reporting(filter: &[sock_filter], calls: &[i32]) -> Vec<sock_filter> {
    let ask = libc::SECCOMP_RET_USER_NOTIF;
    let is_refusal = |it: &sock_filter| it.code == give(0).code && errno_in(it.k).is_some();
    let changed = filter.iter().map(|it| if is_refusal(it) { give(ask) } else { *it });
    [load(0)].into_iter().chain(give_if_any(calls, ask)).chain(changed).collect()
}

/// The error with which an action fails a call.
pub(crate) fn errno_in(action: u32) -> Option<i32> {
    let code = (action & libc::SECCOMP_RET_DATA) as i32;
    (code != 0 && action == errno(code)).then_some(code)
}

/// The action that one of our filters gives, as the kernel would find it.
pub(crate) fn evaluate(filter: &[sock_filter], call: &libc::seccomp_data) -> u32 {
    let (mut place, mut word) = (0, 0);
    loop {
        let sock_filter { code, jt, jf, k } = filter[place];
        let skipped = |holds| usize::from(if holds { jt } else { jf });
        place += 1;
        match code {
            _ if code == give(0).code => return k,
            _ if code == mask(0).code => word &= k,
            _ if code == skip_if(0, 0, 0).code => place += skipped(word == k),
            _ if code == skip_if_bits(0, 0, 0).code => place += skipped(word & k != 0),
            _ if k == 0 => word = call.nr as u32,
            _ if k == 4 => word = call.arch,
            _ => word = call.args[(k as usize - 16) / 8] as u32,
        }
    }
}

fn clone_rules(fork: u32, refuse: u32) -> Vec<sock_filter> {
    vec![
        load_argument(0),
        skip_if_bits(ESCAPES, 0, 1),
        give(refuse),
        // A thread is free to start, unless its parent would wait for it and so never freeze.
        skip_if_bits(libc::CLONE_VFORK, 2, 0),
        skip_if_bits(libc::CLONE_THREAD, 0, 1),
        give(ALLOW),
        // A child's exit signal could be SIGCONT.
        mask(libc::CSIGNAL),
        skip_if(libc::SIGCHLD as u32, 0, 1),
        give(fork),
        give(refuse),
    ]
}

/// A pair for datagrams could send to any address. The others are pipes.
fn pair_rules(refuse: u32) -> Vec<sock_filter> {
    let of_family = [load_argument(0), skip_if(libc::AF_UNIX as u32, 1, 0), give(refuse)];
    let connected = give_if_any(&[libc::SOCK_STREAM, libc::SOCK_SEQPACKET], ALLOW);
    [&of_family[..], &[load_argument(1), mask(SOCKET_KIND)], &connected, &[give(refuse)]].concat()
}

/// TCP alone: other protocols can reach an address without `connect`.
fn tcp_rules(refuse: u32) -> Vec<sock_filter> {
    let of_family = [
        load_argument(0),
        skip_if(libc::AF_INET as u32, 2, 0),
        skip_if(libc::AF_INET6 as u32, 1, 0),
        give(refuse),
    ];
    let of_kind = [
        load_argument(1),
        mask(SOCKET_KIND),
        skip_if(libc::SOCK_STREAM as u32, 1, 0),
        give(refuse),
    ];
    [&of_family[..], &of_kind, &choose(2, &[0, libc::IPPROTO_TCP], ALLOW, refuse)].concat()
}

fn perf_ioctl_rules(otherwise: &[sock_filter]) -> Vec<sock_filter> {
    const FAMILY: u32 = (b'$' as u32) << 8;
    [&[load_argument(1), mask(0xff00), skip_if(FAMILY, 0, 1), give(ALLOW)], otherwise].concat()
}

/// Shared anonymous pages can be kept without counting as any process's own.
fn mmap_rules(shared: u32) -> Vec<sock_filter> {
    let bits = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
    vec![load_argument(3), mask(bits), skip_if(bits as u32, 0, 1), give(shared), give(ALLOW)]
}

/// Before its third version, Landlock lets a file that is opened for reading be truncated.
fn open_rules(flags: usize, refuse: u32) -> Vec<sock_filter> {
    let truncating_read = skip_if((libc::O_TRUNC | libc::O_RDONLY) as u32, 0, 1);
    vec![
        load_argument(flags),
        mask(libc::O_TRUNC | libc::O_ACCMODE),
        truncating_read,
        give(refuse),
        give(ALLOW),
    ]
}

fn choose(position: usize, values: &[i32], if_listed: u32, otherwise: u32) -> Vec<sock_filter> {
    [vec![load_argument(position)], give_if_any(values, if_listed), vec![give(otherwise)]].concat()
}

fn give_if_any(values: &[i32], action: u32) -> Vec<sock_filter> {
    let tests = values.iter().enumerate().map(|(index, &value)| {
        let later = values.len() - 1 - index;
        skip_if(value as u32, later, usize::from(later == 0))
    });
    tests.chain([give(action)]).collect()
}

fn errno(code: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | code as u32
}

fn instruction(code: u32, k: u32, if_true: usize, if_false: usize) -> sock_filter {
    let short = |distance| u8::try_from(distance).expect("no list of calls is that long");
    sock_filter { code: code as u16, jt: short(if_true), jf: short(if_false), k }
}

fn load(offset: usize) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0)
}

/// The low half, which is all that the kernel reads of the arguments tested here.
fn load_argument(position: usize) -> sock_filter {
    load(16 + 8 * position)
}

fn mask(bits: i32) -> sock_filter {
    instruction(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, bits as u32, 0, 0)
}

fn skip_if(value: u32, if_equal: usize, otherwise: usize) -> sock_filter {
    instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, if_equal, otherwise)
}

fn skip_if_bits(bits: i32, if_any: usize, otherwise: usize) -> sock_filter {
    instruction(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, bits as u32, if_any, otherwise)
}

fn give(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0)
}
