//! The forms in which a candidate for one kernel can be called.

use crate::{C, CPP, CUDA, FORTRAN, HIP, KERNEL_LANGUAGES, Language, PYTHON};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Abi {
    #[default]
    Plain,
    /// Each rank gets its own part of the arrays, and a communicator.
    Mpi,
    /// The arrays of a resident call are on the device already.
    Device { api: Api, is_resident: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cuda,
    Hip,
    OpenCl,
}

impl Abi {
    /// The usual one comes first.
    pub fn languages(self) -> Vec<&'static Language> {
        match self {
            Self::Plain => KERNEL_LANGUAGES.into(),
            Self::Mpi => vec![&C, &CPP, &FORTRAN, &PYTHON],
            Self::Device { api: Api::Cuda, .. } => vec![&CUDA],
            Self::Device { api: Api::Hip, .. } => vec![&HIP],
            Self::Device { api: Api::OpenCl, .. } => vec![&C, &CPP],
        }
    }

    pub fn is_resident(self) -> bool {
        matches!(self, Self::Device { is_resident: true, .. })
    }

    pub fn has_queue(self) -> bool {
        matches!(self, Self::Device { api: Api::OpenCl, .. })
    }
}
