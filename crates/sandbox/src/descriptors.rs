//! Takes a descriptor that a confined program has sent.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use crate::{Context, Result};

/// It must have come already, with one byte. See [`Command::sends_on`](crate::Command::sends_on).
pub fn receive_descriptor(socket: &UnixStream) -> Result<OwnedFd> {
    let (_, descriptor) = receive(socket, &mut [0], RecvFlags::DONTWAIT).context(ACTION)?;
    descriptor.ok_or_else(|| io::Error::other("it sent none")).context(ACTION)
}

const ACTION: &str = "take a descriptor from a worker";

/// Gives the length of the text, and the descriptor that came with it.
pub(crate) fn receive(
    socket: &UnixStream,
    text: &mut [u8],
    flags: RecvFlags,
) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let (buffers, flags) = (&mut [IoSliceMut::new(text)], flags | RecvFlags::CMSG_CLOEXEC);
    let length =
        rustix::io::retry_on_intr(|| recvmsg(socket, buffers, &mut attached, flags))?.bytes;
    let descriptor = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((length, descriptor))
}
