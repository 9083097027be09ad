//! Asks the kernel which user is at the other end of a connection within this machine.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

// From linux/sock_diag.h and linux/inet_diag.h.
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const IS_REQUEST: u16 = 1;
const TCP: u8 = 6;
const REQUEST_BYTES: u32 = 72;
const ANSWER_BYTES: usize = 88;
const REMOTE_PORT_AT: usize = 22;
const USER_AT: usize = 80;
const INODE_AT: usize = 84;

#[derive(Clone, Copy)]
pub(super) struct Peer {
    pub(super) ours: SocketAddr,
    pub(super) theirs: SocketAddr,
}

impl Peer {
    /// `None` if no process holds the other end. The kernel calls root the user of such a socket.
    pub(super) fn user(self) -> Option<u32> {
        let plain = |it: SocketAddr| SocketAddr::new(it.ip().to_canonical(), it.port());
        let peer = Self { ours: plain(self.ours), theirs: plain(self.theirs) };
        // Some kernels and containers lack the first. The second reads every socket there is.
        let (user, inode) = peer.looked_up().ok().or_else(|| peer.listed())?;
        (inode != 0).then_some(user)
    }

    fn looked_up(self) -> io::Result<(u32, u64)> {
        let family = if self.ours.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let padded = |it: SocketAddr| [&octets(it.ip())[..], &[0; 12]].concat()[..16].to_vec();
        let request = [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &IS_REQUEST.to_ne_bytes(),
            &[0; 8],
            &[family.as_raw() as u8, TCP, 0, 0],
            // In any state.
            &[u8::MAX; 4],
            &self.theirs.port().to_be_bytes(),
            &self.ours.port().to_be_bytes(),
            &padded(self.theirs),
            &padded(self.ours),
            // On any interface, and with any cookie.
            &[0; 4],
            &[u8::MAX; 8],
        ];
        let kernel = net::socket_with(
            AddressFamily::NETLINK,
            SocketType::DGRAM,
            SocketFlags::CLOEXEC,
            Some(netlink::SOCK_DIAG),
        )?;
        net::send(&kernel, &request.concat(), SendFlags::empty())?;
        let mut answer = [0; ANSWER_BYTES];
        let (length, _) = net::recv(&kernel, &mut answer[..], RecvFlags::DONTWAIT)?;
        // Where there is no such connection, it may describe a listener on the same port.
        let is_found = length == ANSWER_BYTES
            && answer[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes()
            && answer[REMOTE_PORT_AT..][..2] == self.ours.port().to_be_bytes();
        let number = |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|it| answer[at + it]));
        let found = is_found.then(|| (number(USER_AT), number(INODE_AT).into()));
        found.ok_or(io::ErrorKind::NotFound.into())
    }

    fn listed(self) -> Option<(u32, u64)> {
        // Java's sockets, among others, reach IPv4 through IPv6.
        let mapped = |it: SocketAddr| match it.ip() {
            IpAddr::V4(address) => SocketAddr::new(address.to_ipv6_mapped().into(), it.port()),
            IpAddr::V6(_) => it,
        };
        let search = |file: &str, theirs: SocketAddr, ours: SocketAddr| {
            let ends = format!(": {} {} ", written(theirs), written(ours));
            let mut lines = BufReader::new(File::open(file).ok()?).lines().map_while(Result::ok);
            let line = lines.find(|it| it.contains(&ends))?;
            let fields = Vec::from_iter(line.split_whitespace());
            Some((fields.get(7)?.parse().ok()?, fields.get(9)?.parse().ok()?))
        };
        search("/proc/net/tcp", self.theirs, self.ours)
            .or_else(|| search("/proc/net/tcp6", mapped(self.theirs), mapped(self.ours)))
    }
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(it) => it.octets().into(),
        IpAddr::V6(it) => it.octets().into(),
    }
}

/// As in `/proc/net/tcp`.
fn written(address: SocketAddr) -> String {
    let octets = octets(address.ip());
    let words = octets.as_chunks().0.iter().map(|it| format!("{:08X}", u32::from_ne_bytes(*it)));
    format!("{}:{:04X}", String::from_iter(words), address.port())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_ways_find_the_user_and_a_closed_socket_has_none() {
        let me = rustix::process::geteuid().as_raw();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ours = listener.local_addr().unwrap();
        let client = TcpStream::connect(ours).unwrap();
        let (_accepted, theirs) = listener.accept().unwrap();
        let peer = Peer { ours, theirs };
        assert_eq!((peer.user(), peer.listed().map(|it| it.0)), (Some(me), Some(me)));
        assert!(peer.looked_up().ok().is_none_or(|it| Some(it) == peer.listed()));
        drop(client);
        assert_eq!(peer.user(), None);
        assert_eq!(Peer { ours: "127.0.0.1:1".parse().unwrap(), theirs: ours }.user(), None);
    }
}
