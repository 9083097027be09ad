//! Which files a confined program sees: as a private root, and as Landlock rules.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rustix::process::{getegid, geteuid};

/// The newest rights that are asked for. Later ones concern sockets, which the filter denies.
const NEWEST_ABI: i32 = 6;
const MOST_LINKS: usize = 40;
const MOST_FILES: usize = 16_384;

const SINK: &str = "/dev/null";
const DEVICES: [&str; 4] = [SINK, "/dev/zero", "/dev/random", "/dev/urandom"];
const DESCRIPTOR_LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];
/// Where libraries learn about cores and caches.
const TOPOLOGY: &str = "/sys/devices/system";
const MACHINE_FACTS: [&str; 2] = ["/proc/cpuinfo", "/proc/meminfo"];
pub(crate) const PRIVATE_TMP: &str = "/tmp";
const PRIVATE_SHM: &str = "/dev/shm";
const DRIVER_FOLDERS: [&CStr; 2] = [c"/proc/driver", c"/proc/sys/vm"];
const DRIVER_FILES: [&CStr; 2] = [c"/proc/devices", c"/proc/modules"];
const THREADS: &CStr = c"/proc/self/task";

/// A root in memory that holds only what was granted, each at its usual path.
pub(crate) struct Root {
    pub(crate) folder: CString,
    pub(crate) options: CString,
    pub(crate) user_map: CString,
    pub(crate) group_map: CString,
    pub(crate) mounts: Vec<Mount>,
    /// Whether the first process may write to its own threads' folders in `/proc`.
    pub(crate) names_threads: bool,
    /// Whether it comes with a new network, whose loopback starts out down.
    pub(crate) has_loopback: bool,
}

/// Each `path` is relative to the new root.
pub(crate) enum Mount {
    Folder(CString),
    File(CString),
    Link { path: CString, target: CString },
    Bind { source: CString, path: CString, writable: bool },
}

pub(crate) struct Rules {
    pub(crate) ruleset: OwnedFd,
    /// Paths that exist only for the child, with their rights.
    pub(crate) private_paths: Vec<(CString, u64)>,
}

pub(crate) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

/// All that a program may read, and all that it may write, with what every program gets.
pub(crate) fn granted(
    readable: &[PathBuf],
    writable: &[&Path],
    private_root: bool,
    has_driver: bool,
) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let path = |text: &CStr| PathBuf::from(OsStr::from_bytes(text.to_bytes()));
    let own = if private_root { "/proc" } else { "/proc/self" };
    let mut readable = readable.to_vec();
    readable
        .extend(DEVICES.iter().chain(&MACHINE_FACTS).chain([&TOPOLOGY, &own]).map(PathBuf::from));
    let mut writable = Vec::from_iter(writable.iter().map(PathBuf::from).chain([SINK.into()]));
    if has_driver {
        readable.extend(DRIVER_FOLDERS.into_iter().chain(DRIVER_FILES).map(path));
        writable.push(path(THREADS));
    }
    if private_root {
        writable.extend([PRIVATE_TMP, PRIVATE_SHM].map(PathBuf::from));
    }
    (readable, writable)
}

impl Root {
    pub(crate) fn plan(
        folder: &Path,
        readable: &[PathBuf],
        writable: &[&Path],
        bytes: u64,
    ) -> io::Result<Self> {
        let (mut links, mut plain) = (BTreeMap::new(), BTreeSet::new());
        let mut binds = BTreeMap::new();
        let read_only = readable.iter().map(PathBuf::as_path).chain([Path::new(TOPOLOGY)]);
        let read_write = DEVICES.into_iter().map(Path::new).chain(writable.iter().copied());
        for (path, writable) in
            read_only.map(|it| (it, false)).chain(read_write.map(|it| (it, true)))
        {
            if let Some(real) = follow_links(path, &mut links, &mut plain) {
                binds.insert(real, writable);
            }
        }
        // A shell's `>(...)` and `>/dev/stderr` go through these.
        links.extend(DESCRIPTOR_LINKS.map(|(path, target)| (path.into(), target.into())));
        let covered = |path: &Path| path.ancestors().skip(1).any(|it| binds.contains_key(it));
        let inside = |path: &Path| c_string(path.strip_prefix("/").unwrap_or(path));

        let mut folders =
            BTreeSet::from([PRIVATE_TMP, PRIVATE_SHM, "/dev", "/proc"].map(Path::new));
        let mut entries = Vec::new();
        for (path, target) in links.iter().filter(|(path, _)| !covered(path)) {
            folders.extend(path.ancestors().skip(1));
            entries.push(Mount::Link { path: inside(path)?, target: c_string(target)? });
        }
        for (path, &writable) in &binds {
            if !covered(path) {
                let is_file = !path.is_dir();
                folders.extend(path.ancestors().skip(usize::from(is_file)));
                if is_file {
                    entries.push(Mount::File(inside(path)?));
                }
            } else if !writable {
                continue;
            }
            entries.push(Mount::Bind { source: c_string(path)?, path: inside(path)?, writable });
        }
        folders.remove(Path::new("/"));
        let folders = folders.into_iter().map(|path| inside(path).map(Mount::Folder));

        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        Ok(Self {
            names_threads: false,
            has_loopback: false,
            folder: c_string(folder)?,
            options: c_string(format!("size={bytes},nr_inodes={MOST_FILES},mode=755"))?,
            user_map: c_string(format!("{user} {user} 1"))?,
            group_map: c_string(format!("{group} {group} 1"))?,
            mounts: folders.chain(entries.into_iter().map(Ok)).collect::<io::Result<_>>()?,
        })
    }
}

/// Where a path really is, if it exists. Notes each link on the way, for the new root to repeat,
/// and in `plain` what is no link, so that nothing is asked twice.
fn follow_links(
    path: &Path,
    links: &mut BTreeMap<PathBuf, PathBuf>,
    plain: &mut BTreeSet<PathBuf>,
) -> Option<PathBuf> {
    let mut pending = path.to_owned();
    'restart: for _ in 0..MOST_LINKS {
        let mut real = PathBuf::new();
        let mut components = pending.components();
        while let Some(component) = components.next() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            let next = real.join(component);
            if !plain.contains(&next)
                && let Ok(target) = fs::read_link(&next)
            {
                pending = real.join(&target).join(components.as_path()).components().collect();
                links.insert(next, target);
                continue 'restart;
            }
            plain.insert(next.clone());
            real = next;
        }
        return real.exists().then_some(real);
    }
    None
}

impl Rules {
    pub(crate) fn plan(
        abi: i32,
        readable: &[PathBuf],
        writable: &[&Path],
        private_root: bool,
        has_network: bool,
    ) -> io::Result<Self> {
        let abi = ABI::from(abi.min(NEWEST_ABI));
        let (read, all) = (AccessFs::from_read(abi), AccessFs::from_all(abi));
        let build = || {
            let mut ruleset = Ruleset::default().handle_access(all)?;
            if !has_network {
                ruleset = ruleset.handle_access(AccessNet::from_all(ABI::from(NEWEST_ABI)))?;
            }
            ruleset
                .scope(Scope::from_all(ABI::from(NEWEST_ABI)))?
                .create()?
                .add_rules(path_beneath_rules(readable, read))?
                .add_rules(path_beneath_rules(MACHINE_FACTS.iter().chain([&TOPOLOGY]), read))?
                .add_rules(path_beneath_rules(DEVICES, read))?
                .add_rules(path_beneath_rules([SINK], all))?
                .add_rules(path_beneath_rules(writable, all))
        };
        let ruleset = Option::from(build().map_err(io::Error::other)?);
        // Outside a private root, other processes' command lines could give away a seed.
        let private_paths = if private_root {
            vec![("/proc", read), (PRIVATE_TMP, all), (PRIVATE_SHM, all)]
        } else {
            vec![("/proc/self", read)]
        };
        let encode = |(path, access): (&str, landlock::BitFlags<AccessFs>)| {
            Ok((c_string(path)?, access.bits()))
        };
        Ok(Self {
            ruleset: ruleset.ok_or(io::ErrorKind::Unsupported)?,
            private_paths: private_paths.into_iter().map(encode).collect::<io::Result<_>>()?,
        })
    }

    /// NVIDIA's does not start unless it can name its threads.
    pub(crate) fn for_gpu_driver(mut self, abi: i32) -> Self {
        let abi = ABI::from(abi.min(NEWEST_ABI));
        let (read, write) = (AccessFs::from_read(abi), AccessFs::WriteFile | AccessFs::Truncate);
        let folders = DRIVER_FOLDERS.map(|it| (it, read));
        let files = DRIVER_FILES.map(|it| (it, AccessFs::ReadFile.into()));
        let threads = (THREADS, read | write & AccessFs::from_all(abi));
        let all = folders.into_iter().chain(files).chain([threads]);
        self.private_paths.extend(all.map(|(path, access)| (path.to_owned(), access.bits())));
        self
    }
}
