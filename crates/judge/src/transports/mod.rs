//! How bytes reach a worker: on the host, on a device, or on MPI ranks.

pub(crate) mod device;
pub(crate) mod objects;
pub(crate) mod placement;
pub(crate) mod ranks;
pub(crate) mod replies;
