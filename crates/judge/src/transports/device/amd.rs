//! What the kernel says about AMD's GPUs.

use std::fs;

use itertools::Itertools;

use crate::toolchain::entries;

pub(super) const DEVICE: &str = "/dev/kfd";
const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Such as `gfx90a,gfx942`. The compiler's sandbox has no GPU to ask.
pub(super) fn architectures() -> Option<String> {
    let nodes = entries(NODES).filter_map(|node| fs::read_to_string(node.join("properties")).ok());
    let names = nodes.filter_map(|it| architecture(&it)).sorted().dedup().join(",");
    (!names.is_empty()).then_some(names)
}

/// A CPU's node has the version 0.
fn architecture(properties: &str) -> Option<String> {
    let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version = version.trim().parse::<u32>().ok().filter(|&number| number > 0)?;
    Some(format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_names_its_architecture() {
        let name = |version| architecture(&format!("simd_count 4\ngfx_target_version {version}\n"));
        let names = [90_010, 90_402, 110_000].map(|version| name(version).unwrap());
        assert_eq!((names, name(0)), (["gfx90a", "gfx942", "gfx1100"].map(String::from), None));
    }
}
