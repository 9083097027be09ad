//! Connects an agent to the one port that it may reach.
//!
//! The agent's own `connect` never runs, since it could change the address after we have read it.
//! We connect, and put our socket in the place of its own.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;
use std::{fs, io};

use crate::sys::{self, Pid};

/// Of a `sockaddr_in6`, up to the end of its address.
const ADDRESS_BYTES: usize = 24;
const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn connect(
    listener: BorrowedFd,
    request: &libc::seccomp_notif,
    port: u16,
) -> io::Result<()> {
    let (caller, [descriptor, place, length, ..]) = (request.pid as Pid, request.data.args);
    let mut bytes = [0; ADDRESS_BYTES];
    sys::read_memory(caller, place, &mut bytes[..ADDRESS_BYTES.min(length as usize)])?;
    let allowed = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    if address_in(bytes) != Some(allowed) {
        return Err(io::Error::from_raw_os_error(libc::ENETUNREACH));
    }
    let facts = fs::read_to_string(format!("/proc/{caller}/fdinfo/{}", descriptor as i32))?;
    let flags = facts
        .lines()
        .find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok())
        .unwrap_or(0);
    let socket = TcpStream::connect_timeout(&allowed, TIMEOUT)?;
    socket.set_nodelay(true)?;
    socket.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
    sys::replace_descriptor(
        listener,
        request.id,
        socket.as_fd(),
        descriptor as u32,
        flags & libc::O_CLOEXEC,
    )
}

fn address_in(bytes: [u8; ADDRESS_BYTES]) -> Option<SocketAddr> {
    let [family_0, family_1, port_0, port_1, a, b, c, d, long @ ..] = bytes;
    let host = match i32::from(u16::from_ne_bytes([family_0, family_1])) {
        libc::AF_INET => IpAddr::from([a, b, c, d]),
        libc::AF_INET6 => Ipv6Addr::from(long).to_canonical(),
        _ => return None,
    };
    Some((host, u16::from_be_bytes([port_0, port_1])).into())
}
