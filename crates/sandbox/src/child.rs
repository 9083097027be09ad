//! What a new process does to itself before it runs the confined program.
//!
//! As with `posix_spawn`, the child borrows its parent's memory while the parent's thread sleeps,
//! so that starting costs the same however large the parent is. It therefore must not allocate,
//! lock or panic: the parent prepares everything in a [`Plan`].

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

use crate::plan::Plan;
use crate::script::{Argument, Need};
use crate::sys::{self, Pid, checked};
use crate::{Context, Result};

const STACK_BYTES: usize = 128 << 10;

type Outcome<'a, T = ()> = std::result::Result<T, (&'a str, &'a CStr, io::Error)>;

struct Handover<'a> {
    plan: &'a Plan,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    listener: Option<RawFd>,
    outcome: Outcome<'a>,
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
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | plan.clone_flags;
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
    let pid = pid.context(plan.first_action())?;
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

fn step<'a, T: Into<i64> + Copy>(action: &'a str, path: &'a CStr, result: T) -> Outcome<'a, T> {
    checked(result).map_err(|error| (action, path, error))
}

fn confine_and_exec<'a>(handover: &mut Handover<'a>) -> Outcome<'a> {
    let plan = handover.plan;
    let opened = follow_script(plan)?;
    handover.listener = plan.supervised.then_some(opened);
    // SAFETY: each pointer is to a live value of the type that its call takes.
    unsafe {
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

/// Gives the descriptor that was opened last.
fn follow_script(plan: &Plan) -> Outcome<'_, RawFd> {
    /// `struct landlock_path_beneath_attr`.
    #[repr(C, packed)]
    struct Beneath(u64, c_int);

    let (mut opened, mut has_failed) = (-1, false);
    for next in &plan.script.0 {
        if next.need == Need::Fallback && !has_failed {
            continue;
        }
        let (mut beneath, mut program, mut words) = (None, None, [0; 6]);
        for (word, argument) in words.iter_mut().zip(&next.arguments) {
            *word = match argument {
                Argument::Number(number) => *number,
                Argument::Bytes(bytes) => bytes.as_ptr() as c_long,
                Argument::Opened => opened.into(),
                Argument::Ruleset => plan.ruleset.as_ref().map_or(-1, AsRawFd::as_raw_fd).into(),
                Argument::Beneath(access) => {
                    ptr::from_ref(beneath.insert(Beneath(*access, opened))) as c_long
                }
                Argument::Filter(bytes) => {
                    let len = (bytes.len() / size_of::<libc::sock_filter>()) as u16;
                    let filter = bytes.as_ptr().cast_mut().cast();
                    ptr::from_ref(program.insert(libc::sock_fprog { len, filter })) as c_long
                }
            };
        }
        let [first, second, third, fourth, fifth, sixth] = words;
        // SAFETY: `Script` gives each call the arguments that it takes, and every address is that
        // of a value which outlives the call, and which the kernel only reads.
        let result =
            unsafe { libc::syscall(next.call, first, second, third, fourth, fifth, sixth) };
        has_failed = result < 0;
        if next.need != Need::Optional {
            step(&next.action, c"", result)?;
        }
        if next.opens {
            opened = result as RawFd;
        }
    }
    Ok(opened)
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
