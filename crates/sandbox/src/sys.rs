//! Safe wrappers of the system calls that the supervising process makes.

use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, mem, ptr};

use rustix::process;

pub(crate) type Pid = libc::pid_t;

pub(crate) fn checked<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(result)
}

pub(crate) fn signal_group(leader: Pid, signal: i32) {
    // SAFETY: no pointers. It fails only when the group is gone, which the next wait reports.
    unsafe { libc::kill(-leader, signal) };
}

pub(crate) fn signal(pid: Pid, signal: i32) {
    // SAFETY: no pointers.
    unsafe { libc::kill(pid, signal) };
}

/// Copies what it can from another process's memory, and says how much that was.
pub(crate) fn read_memory(pid: Pid, address: u64, bytes: &mut [u8]) -> io::Result<usize> {
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
    // SAFETY: only `bytes` is written, and the kernel checks the other process's address.
    let count = unsafe { libc::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) };
    checked(count as i64).map(|it| it as usize)
}

pub(crate) fn group_of(pid: Pid) -> Pid {
    // SAFETY: no pointers.
    unsafe { libc::getpgid(pid) }
}

/// A descriptor that becomes readable when the process exits. Linux 5.3 and later.
pub(crate) fn exit_descriptor(pid: Pid) -> Option<OwnedFd> {
    process::pidfd_open(process::Pid::from_raw(pid)?, process::PidfdFlags::empty()).ok()
}

/// A child's change of state, as `si_code` and `si_status`.
pub(crate) fn wait(pid: Pid, options: i32) -> io::Result<Option<(i32, i32)>> {
    loop {
        // SAFETY: zeros are a valid `siginfo_t`, and the kernel fills in the fields of a child.
        let (result, change) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            let result = checked(libc::waitid(libc::P_PID, pid as u32, &mut info, options));
            (result, (info.si_pid() != 0).then(|| (info.si_code, info.si_status())))
        };
        match result {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|_| change),
        }
    }
}

/// The events that came for each descriptor; none where a signal cut the wait short.
pub(crate) fn poll<const N: usize>(watched: [Option<BorrowedFd>; N], limit: Duration) -> [i16; N] {
    let mut entries = watched.map(|descriptor| libc::pollfd {
        fd: descriptor.map_or(-1, |it| it.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    });
    let milliseconds = limit.as_micros().div_ceil(1000) as i32;
    // SAFETY: the array holds `N` entries.
    unsafe { libc::poll(entries.as_mut_ptr(), N as _, milliseconds) };
    entries.map(|entry| entry.revents)
}

pub(crate) fn core_set(cores: &[usize]) -> libc::cpu_set_t {
    // SAFETY: zeros are the empty set, and `CPU_SET` checks its index.
    unsafe {
        let mut set = mem::zeroed();
        cores.iter().for_each(|&core| libc::CPU_SET(core, &mut set));
        set
    }
}

/// The cores on which the calling thread may run.
pub(crate) fn affinity() -> io::Result<Vec<usize>> {
    let mut set = core_set(&[]);
    // SAFETY: the size is that of `set`, and the indices are within it.
    unsafe {
        checked(libc::sched_getaffinity(0, size_of_val(&set), &mut set))?;
        Ok((0..8 * size_of_val(&set)).filter(|&core| libc::CPU_ISSET(core, &set)).collect())
    }
}

/// Thread 0 is the calling one.
pub(crate) fn set_affinity(thread: Pid, cores: &[usize]) -> io::Result<()> {
    let set = core_set(cores);
    // SAFETY: the size is that of `set`.
    checked(unsafe { libc::sched_setaffinity(thread, size_of_val(&set), &set) }).map(drop)
}

pub(crate) fn current_core() -> Option<usize> {
    // SAFETY: no pointers.
    usize::try_from(unsafe { libc::sched_getcpu() }).ok()
}

pub(crate) fn landlock_abi() -> Option<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag, the attributes must be null and are not read.
    let abi = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0_usize, ASK_VERSION)
    };
    (abi > 0).then_some(abi as i32)
}

/// The system call that a confined thread waits to hear about, unless it has given up.
pub(crate) fn receive_request(listener: BorrowedFd) -> Option<libc::seccomp_notif> {
    // SAFETY: the kernel wants a zeroed `seccomp_notif`, and fills it.
    unsafe {
        let mut request: libc::seccomp_notif = mem::zeroed();
        let result =
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request);
        (result == 0).then_some(request)
    }
}

/// Fails the call with `errno`, or lets it go ahead.
pub(crate) fn answer_request(listener: BorrowedFd, id: u64, errno: Option<i32>) {
    let flags = if errno.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    send_answer(
        listener,
        libc::seccomp_notif_resp { id, val: 0, error: -errno.unwrap_or(0), flags },
    );
}

/// The call returns `value` without being made.
pub(crate) fn give_result(listener: BorrowedFd, id: u64, value: i64) {
    send_answer(listener, libc::seccomp_notif_resp { id, val: value, error: 0, flags: 0 });
}

fn send_answer(listener: BorrowedFd, mut answer: libc::seccomp_notif_resp) {
    // SAFETY: the pointer is to the structure that this request takes. A caller that was
    // interrupted meanwhile asks again, so a failure needs no handling.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
}

/// Makes `file` the descriptor `number` of the thread that waits to hear about a call. Linux 5.9.
pub(crate) fn replace_descriptor(
    listener: BorrowedFd,
    id: u64,
    file: BorrowedFd,
    number: u32,
    flags: i32,
) -> io::Result<()> {
    let mut order = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
        srcfd: file.as_raw_fd() as u32,
        newfd: number,
        newfd_flags: flags as u32,
    };
    // SAFETY: the pointer is to the structure that this request takes.
    checked(unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut order)
    })
    .map(drop)
}

/// Makes the allocator reuse large buffers, whose page faults would cost more than filling them.
pub fn keep_freed_memory() {
    // SAFETY: no pointers; these only tune the allocator.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}
