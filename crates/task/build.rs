//! `include_dir!` does not tell Cargo when a task is added or edited.

fn main() {
    println!("cargo::rerun-if-changed=../../suites/starter");
}
