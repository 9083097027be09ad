//! The manual's table of the subset against the library.

use std::fs;
use std::path::Path;

#[test]
fn the_manual_lists_every_numpy_function_of_the_library() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_to_string(root.join("../../docs/concepts/translation.md")).unwrap();
    let listed: Vec<_> =
        manual.split('`').skip(1).step_by(2).flat_map(|it| it.split(' ')).collect();
    let mut defined = Vec::new();
    for file in fs::read_dir(root.join("src/lower/library")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        let names = text.lines().filter_map(|it| it.strip_prefix("def np_")?.split('(').next());
        let plain = |name: &str| name.replace("linalg_", "").replace("fft_", "");
        defined.extend(names.map(plain));
    }
    assert!(defined.len() > 100);
    defined.retain(|it| !listed.contains(&it.as_str()));
    assert_eq!(defined, Vec::<String>::new());
}
