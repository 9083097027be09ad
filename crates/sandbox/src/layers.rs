//! The layers of confinement, and how strong they are together.

/// From this version on, Landlock keeps signals within the sandbox.
const SIGNAL_SCOPE_ABI: i32 = 6;

/// Each layer, or why it is missing.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub namespaces: std::result::Result<(), String>,
    /// With its ABI version.
    pub landlock: std::result::Result<i32, String>,
    pub seccomp: std::result::Result<(), String>,
    /// Whether forks and denied calls come to us as they happen.
    pub supervision: std::result::Result<(), String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Full,
    /// The filter, and one of the two layers that hide files.
    Partial,
    /// Too little to hold a hostile program.
    None,
}

impl Sandbox {
    /// No confinement; the tree is still frozen, measured and killed.
    pub fn none() -> Self {
        let off = || "turned off".to_owned();
        Self {
            namespaces: Err(off()),
            landlock: Err(off()),
            seccomp: Err(off()),
            supervision: Err(off()),
        }
    }

    pub fn strength(&self) -> Strength {
        match (self.seccomp.is_ok(), self.namespaces.is_ok(), self.landlock.is_ok()) {
            (true, true, true) => Strength::Full,
            (false, _, _) | (_, false, false) => Strength::None,
            _ => Strength::Partial,
        }
    }

    pub(crate) fn confines_signals(&self) -> bool {
        self.namespaces.is_ok() || self.landlock.as_ref().is_ok_and(|&abi| abi >= SIGNAL_SCOPE_ABI)
    }
}
