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
        assert_eq!(kernel.precisions, vec![Precision::Fp64]);
        assert!(matches!(kernel.sizes.presets["fuzzed"]["N"], Draw::Formula { .. }));
    }
}

#[test]
fn a_label_for_figures_names_no_symbol() {
    assert_eq!(
        in_both_versions("block_sums").map(|it| it.symbol),
        ["blocks_fp64", "block_sums_fp64"]
    );
}

fn declaration(name: &str) -> String {
    let declared = fairlap_task::signature(&load("checkout-current", name), &fairlap_task::C);
    let words = Vec::from_iter(declared.split_whitespace()).join(" ");
    words.replace(", uint8_t *workspace, int64_t workspace_size);", "").replace("int64_t", "long")
}

#[test]
fn a_current_manifest_gives_the_suites_own_signature() {
    let signatures = [
        (
            "pick_above",
            "void pick_above_fp64(long *count, const int32_t *order, long *picked, const double *x, long N, double gain",
        ),
        (
            "dense_layer",
            "void linear_with_bias_fp64(const uint16_t *bias, uint16_t *out, const uint16_t *weight, const uint16_t *x, long batch, long inputs, long outputs",
        ),
        (
            "band_product[csr]",
            "void band_product_csr_fp64(const double *A_data, const long *A_indices, const long *A_indptr, const double *x, double *y, long N, long nnz, double shift",
        ),
        (
            "band_product[coo]",
            "void band_product_coo_fp64(const long *A_col, const double *A_data, const long *A_row, const double *x, double *y, long N, long nnz, double shift",
        ),
        (
            "band_product[dia]",
            "void band_product_dia_fp64(const double *A_data, const long *A_offsets, const double *x, double *y, long A_ndiag, long N, double shift",
        ),
    ];
    for (name, expected) in signatures {
        assert_eq!(declaration(name), expected);
    }
}

#[test]
fn a_networks_weights_and_sizes_are_drawn_as_the_suite_draws_them() {
    let kernel = load("checkout-current", "dense_layer");
    let sizes = [("inputs".to_owned(), Int(16)), ("outputs".to_owned(), Int(8))].into();
    let bounds = kernel.args.iter().filter_map(|arg| match &arg.values {
        Values::Range(low, high) => Some([low, high].map(|end| end.eval(&sizes).unwrap().as_f64())),
        _ => None,
    });
    let [bias, out, weight, x] = [1.0, 8_f64.powf(-0.5), 0.5, 1.0].map(|end| [-end, end]);
    assert_eq!(Vec::from_iter(bounds), [bias, out, weight, x]);
    assert_eq!(kernel.precisions, [Precision::Bf16, Precision::Fp64, Precision::Fp32]);
    assert_eq!(kernel.sizes.presets["fuzzed"]["inputs"], Draw::Fixed(Int(96)));
    let smooth = load("checkout-current", "pick_above").sizes.presets["fuzzed"]["N"].clone();
    assert_eq!(smooth, Draw::OneOf([64, 72, 81, 96].map(Int).into()));
}

#[test]
fn a_long_symbol_is_shortened_and_an_unknown_entry_blames_fairlaps_age() {
    let home = Home::new();
    home.copy_folder(&fixture("checkout-current"), "suite");
    let folder = "suite/hpcagent_bench/benchmarks/loop_level_reasoning/new";
    let name = "a".repeat(60);
    home.write(&format!("{folder}/{name}_numpy.py"), "def kernel(x):\n    x += 1\n");
    let load = |entry: &str| {
        let text = format!("parameters: {{S: {{N: 8}}}}\nargs:\n  x: {{shape: N, {entry}}}\n");
        home.load(self::text(&home.write(&format!("{folder}/{name}.yaml"), text)))
    };
    let symbol = load("out: true").unwrap().function().unwrap().symbol.clone();
    assert_eq!(symbol, format!("{}_13c30b85", &name[..54]));
    for entry in ["out: true, stride: 2", "out: true, dtype: fp8_e4m3", "dist: normal"] {
        let message = load(entry).unwrap_err().to_string();
        assert!(
            message.contains("newer than this fairlap") && !message.contains("git"),
            "{message}"
        );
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
