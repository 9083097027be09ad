//! Holds the comparison in PyTorch against the judge's own.

use std::io::{self, Write};
use std::process::Command;
use std::{env, fs};

use fairlap_engine::Rng;
use fairlap_task::Precision;
use half::{bf16, f16};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::kinds::module::tensor::{Described, Element, Tensor};
use crate::kinds::module::tolerance::{Terms, Traits};

const CASES: usize = 600;
/// The actual outputs are stored column by column.
const SCRIPT: &str = "
import json, pathlib, sys, torch
from fairlap_worker.pytorch import comparing
comparing.PIECE = 1000
def read(name, dtype):
    file = pathlib.Path(name)
    return torch.frombuffer(bytearray(file.read_bytes()), dtype=getattr(torch, dtype)).view(2, -1) if file.exists() else None
def agrees(index, dtype, terms, is_random):
    actual = read(f'{index}.actual', dtype).T.contiguous().T
    return comparing.agrees(read(f'{index}.expected', dtype), actual, terms, read(f'{index}.response', 'float32'), is_random)
print(json.dumps([agrees(*case) for case in json.load(open('cases'))]))";

fn tensor(dtype: Element, numbers: &[f64]) -> Tensor {
    let bytes = numbers.iter().flat_map(|&number| match dtype {
        Element::Float16 => f16::from_f64(number).to_ne_bytes().to_vec(),
        Element::Bfloat16 => bf16::from_f64(number).to_ne_bytes().to_vec(),
        Element::Float64 => number.to_ne_bytes().to_vec(),
        Element::Int64 => (number as i64).to_ne_bytes().to_vec(),
        _ => (number as f32).to_ne_bytes().to_vec(),
    });
    let form = Described { dtype, shape: Vec::new(), strides: Vec::new(), place: 0 };
    Tensor { form, bytes: bytes.collect() }
}

#[test]
fn the_comparison_for_a_gpu_accepts_just_what_the_judge_does() {
    let Ok(python) = env::var("FAIRLAP_TEST_PYTORCH") else {
        let line = b"SKIPPED, since FAIRLAP_TEST_PYTORCH names no Python: the GPU's comparison\n";
        return io::stderr().write_all(line).unwrap();
    };
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::seed_from_u64(1));
    let (mut cases, mut accepted) = (Vec::new(), Vec::new());
    let odd = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let types = {
        use Element::{Bfloat16, Complex64, Float16, Float32, Float64, Int64};
        [Float16, Bfloat16, Float32, Float64, Complex64, Int64]
    };
    for (index, dtype) in types.into_iter().cycle().take(CASES).enumerate() {
        // The longest are sampled, and compared in pieces.
        let length = if index % 25 == 0 { 8000 } else { 4 * rng.random_range(1..20) };
        let scale = 10_f64.powi(rng.random_range(-3..3));
        let number = |rng: &mut Rng| match rng.random_bool(0.1) {
            true => *odd.choose(rng).unwrap(),
            false => scale * rng.random_range(-2.0_f64..2.0).powi(5),
        };
        let mut numbers = Vec::from_iter((0..length).map(|_| number(&mut rng)));
        let expected = tensor(dtype, &numbers);
        let moves = (0..length).map(|_| scale * 1e-3 * rng.random::<f64>().powi(8));
        let response = Some(tensor(Element::Float32, &Vec::from_iter(moves)));
        let (response, is_random) = (response.filter(|_| rng.random()), rng.random_bool(0.3));
        let traits =
            Traits { typical: rng.random_range(0.001..2.0), terms: rng.random_range(1.0..1e5) };
        let noise = *[0.0, 1e-5].choose(&mut rng).unwrap();
        let terms = Terms::new(dtype, traits, Precision::Fp32).with_noise(noise);
        let bound = terms.bound(&expected).given(&expected, response.as_ref(), is_random);
        let mismatch =
            |numbers: &[f64]| bound.mismatch(&expected, &tensor(dtype, numbers), response.as_ref());

        // One number moves by about as much as it may, or becomes an odd one.
        let place = rng.random_range(0..length);
        numbers[place] = f64::MAX;
        let allowed = mismatch(&numbers).map_or(0.0, |it| it.allowed);
        numbers[place] = match rng.random_bool(0.15) {
            true => *odd.choose(&mut rng).unwrap(),
            false => {
                expected.number(place)
                    + allowed * [0.99, -0.99, 1.01, -1.01].choose(&mut rng).unwrap()
            }
        };
        accepted.push(mismatch(&numbers).is_none());
        cases.push(json!([index, dtype, terms, is_random]));
        let actual = tensor(dtype, &numbers);
        for (name, tensor) in [
            ("expected", Some(&expected)),
            ("actual", Some(&actual)),
            ("response", response.as_ref()),
        ] {
            let file = folder.path().join(format!("{index}.{name}"));
            tensor.inspect(|it| fs::write(file, &it.bytes).unwrap());
        }
    }
    fs::write(folder.path().join("cases"), json!(cases).to_string()).unwrap();
    let mut command = Command::new(python);
    command.args(["-B", "-c", SCRIPT]).current_dir(&folder).env("OMP_NUM_THREADS", "1");
    let output = command
        .env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/../../python"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs: Vec<bool> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(theirs.len(), CASES);
    let differing =
        Vec::from_iter((0..CASES).filter(|&at| theirs[at] != accepted[at]).map(|at| &cases[at]));
    assert!(differing.is_empty(), "{differing:?}");
    let passing = accepted.iter().filter(|&&it| it).count();
    assert!((CASES / 4..3 * CASES / 4).contains(&passing), "{passing}");
}
