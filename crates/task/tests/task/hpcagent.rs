use std::fs;

use fairlap_task::Number::{Float, Int};
use fairlap_task::{Convention, Draw, Kernel, Precision, Values, signature_mismatch};
use proptest::prelude::*;

use crate::{Home, fixture, outline, spliced, text};

const VERSIONS: [&str; 2] = ["checkout-earlier", "checkout-later"];
const BLOCK_SUMS: &str = "hpcagent_bench/benchmarks/machine_learning/block_sums/block_sums.yaml";

fn load(version: &str, name: &str) -> Kernel {
    let home = Home::new();
    let mut catalog = home.catalog();
    catalog.add("bench", text(&fixture(version)), None).unwrap();
    catalog.task(&format!("bench/{name}")).unwrap().function().unwrap().clone()
}

fn in_both_versions(name: &str) -> [Kernel; 2] {
    VERSIONS.map(|version| load(version, name))
}

#[test]
fn pointers_come_before_scalars_and_capitals_first() {
    for kernel in in_both_versions("cube_product") {
        let pointers = "Out:f64[ROWS,COLS]! left:f64[ROWS,DEPTH] right:f64[DEPTH,COLS]";
        assert_eq!(outline(&kernel), format!("{pointers} COLS:i64 DEPTH:i64 ROWS:i64 scale:f64"));
        assert_eq!((kernel.symbol.as_str(), kernel.workspace), ("cube_product_fp64", true));
        assert_eq!(kernel.python.parameters, ["scale", "left", "right", "Out"]);
        let convention = kernel.initializer.unwrap().convention;
        assert!(
            matches!(convention, Convention::Tuple { parameters, .. } if parameters == ["ROWS", "COLS", "DEPTH"])
        );
    }
}

#[test]
fn declared_inputs_keep_their_domains() {
    for kernel in in_both_versions("gather_scale") {
        let values: Vec<_> = kernel.args.into_iter().map(|arg| arg.values).collect();
        let shift = Values::Range(Float(1.0).into(), Float(2.0).into());
        let arrays = [Values::Permutation, shift, Values::Positive, Values::Any, Values::Any];
        assert_eq!(values[..5], arrays);
        assert_eq!(values[5..], [Values::Symbol, Values::Constant(Float(0.75))]);
        assert_eq!(kernel.published.streams[3].distribution, "lognormal");
        let near_xl = Draw::Range { low: 2_550_000, high: 3_449_999, step: 1 };
        assert_eq!(kernel.sizes.presets["fuzzed"]["N"], near_xl);
    }
}

#[test]
fn settings_are_the_combinations_that_meet_the_constraints() {
    for kernel in in_both_versions("block_sums") {
        let rows: Vec<_> =
            kernel.sizes.configurations.iter().map(|it| (it["width"], it["squared"])).collect();
        assert_eq!(rows, [(Int(4), Int(0)), (Int(4), Int(1)), (Int(8), Int(0))]);
        assert_eq!(outline(&kernel), "sums:f64[N // width]! x:f64[N] N:i64 squared:i64 width:i64");
        assert_eq!(kernel.symbol.as_str(), "blocks_fp64");
        assert_eq!(kernel.precisions, vec![Precision::Fp64]);
        assert!(matches!(kernel.sizes.presets["fuzzed"]["N"], Draw::Formula { .. }));
    }
}

#[test]
fn a_matrix_object_is_passed_to_native_code_as_buffers() {
    for kernel in in_both_versions("damped_walk[csr]") {
        let buffers = "A_data:f64[nnz] A_indices:i64[nnz] A_indptr:i64[N + 1]";
        assert_eq!(outline(&kernel), format!("{buffers} x:f64[N]! N:i64 nnz:i64 steps:i64"));
        assert_eq!(kernel.symbol, "damped_walk_csr_fp64");
        assert_eq!(kernel.python.matrices[0].buffers["indptr"], "A_indptr");
    }
}

#[test]
fn a_returned_output_is_an_argument_and_a_vendored_baseline_is_used() {
    let kernel = load(VERSIONS[0], "row_energy");
    assert_eq!(outline(&kernel), "energy:f64[M]! field:f64[M,N] M:i64 N:i64");
    assert_eq!(signature_mismatch(&kernel, kernel.baseline.as_ref().unwrap()), None);
    let module =
        "hpcagent_bench.benchmarks.scientific_computing.map_reduce.row_energy.row_energy_numpy";
    assert_eq!(kernel.reference.module.unwrap(), module);
}

#[test]
fn the_hash_covers_imported_modules() {
    let home = Home::new();
    home.copy_folder(&fixture(VERSIONS[0]), "copy");
    let folder =
        "copy/hpcagent_bench/benchmarks/scientific_computing/sparse_linear_algebra/damped_walk";
    let before = home.load(folder).unwrap().hash;
    home.write("copy/hpcagent_bench/support/graphs.py", "");
    assert_ne!(home.load(folder).unwrap().hash, before);
}

#[test]
fn a_manifest_cannot_name_files_outside_the_checkout() {
    let home = Home::new();
    let manifest = fs::read_to_string(fixture(VERSIONS[0]).join(BLOCK_SUMS)).unwrap();
    home.write(BLOCK_SUMS, format!("relative_path: ../../..\n{manifest}"));
    let message = home.load(BLOCK_SUMS).unwrap_err().to_string();
    assert!(message.contains("block_sums.yaml:1: `relative_path` leads out"), "{message}");
}

proptest! {
    #![proptest_config(crate::seeded(128))]

    #[test]
    fn no_damage_to_a_manifest_panics(at in 0..999_usize, length in 0..9_usize, patch in r"[-0-9N:\[\]{},é \n]{0,3}") {
        let (home, original) = (Home::new(), fixture(VERSIONS[0]).join(BLOCK_SUMS));
        home.write(BLOCK_SUMS, spliced(&fs::read_to_string(original).unwrap(), at, length, &patch));
        home.write(&BLOCK_SUMS.replace(".yaml", "_numpy.py"), "def f(x, sums, width): pass");
        let _ = home.load(BLOCK_SUMS);
    }
}
