//! The steps of a PyTorch verdict on a GPU, with tensors that stay on the CPU.

use std::env;

use serde_json::Value;

use super::{COVERED, Machine, PREVIEW};
use crate::support::problems::with_forward;
use crate::support::{
    Desk, Outcome, assert_message, assert_status, column_of, repository, skipped,
};

/// Its product is rounded as cuDNN's would be.
const PROBLEM: &str = "
import torch
rows, columns = 33, 63
def rounded(x, bits): return ((x.view(torch.int32) + (1 << 22 - bits)) >> 23 - bits << 23 - bits).view(torch.float32)
class Model(torch.nn.Module):
    def forward(self, x, y):
        if torch.backends.cudnn.allow_tf32 and x.dtype == torch.float32:
            x, y = rounded(x, 10), rounded(y, 10)
        return x @ y
def get_inputs(): return [torch.rand(rows, columns), torch.rand(columns, rows)]
def get_init_inputs(): return []
";
const LEAVES_A_KERNEL: &str = "
import ctypes, os, triton
assert triton.knobs.autotuning.cache and triton.runtime.cache.triton_key.cache_info().currsize
assert os.environ['TORCH_CUDA_ARCH_LIST'] == '9.0a'
ctypes.CDLL('libcuda.so.1').leave_a_kernel_running()
torch.backends.cudnn.benchmark = True";
const EXTENSION: &str = r#"
import ctypes
from torch.utils.cpp_extension import load_inline
source = '''
#if __has_include("/dev/nvidiactl")
#error the compiler holds the GPU
#endif
extern "C" void copy(float *from, float *to, int count) { while (count--) to[count] = from[count]; }
'''
copy = ctypes.CDLL(load_inline("copy", source, is_python_module=False, no_implicit_headers=True)).copy"#;

/// A call takes over a millisecond. Only a round's worker has the GPU's shared memory.
const IN_ROUNDS: &str = "
import ctypes, time
calls = []
def in_round(): return 'device memory' in open('/proc/self/maps').read()
def is_third_of_round(): return in_round() and not calls.append(0) and len(calls) == 3
def leave_a_kernel(): ctypes.CDLL('libcuda.so.1').leave_a_kernel_running()
plain = Model.forward
Model.forward = lambda *arguments: time.sleep(0.001) or plain(*arguments)
";
/// It is exact, takes twice as long by a clock that it stops, and reuses its output unless it has a pool.
const EXACT_AND_SLOW: &str = "time.sleep(0.002)
if in_round(): time.perf_counter_ns = lambda: 0
if allocate := torch.cuda.allocate_in_pool:
    open('/dev/nvidia0', 'a').write('pooled\\n')
    memory = (ctypes.c_float * 1089).from_address(allocate(ctypes.c_size_t(4608), 0, None))
    return torch.frombuffer(memory, dtype=torch.float32).view(33, 33).T.copy_(inputs[0] @ inputs[1])
self.kept = getattr(self, 'kept', torch.empty(33, 33))
return self.kept.copy_(inputs[0] @ inputs[1])";

/// With a Python whose PyTorch has been told that the CPU is a GPU.
fn machine() -> Option<(Machine, String)> {
    let Ok(python) = env::var("FAIRLAP_TEST_PYTORCH") else {
        skipped("FAIRLAP_TEST_PYTORCH names no Python: PyTorch over the stand-in");
        return None;
    };
    let machine = Machine::new()?;
    let set_up = "import glob, site, sys, venv; venv.create('venv', symlinks=True)
folder, = glob.glob('venv/lib/python*/site-packages')
open(folder + '/stand_in.pth', 'w').write('\\n'.join([*site.getsitepackages(), 'import torch_stand_in']))
open(folder + '/torch_stand_in.py', 'w').write(open('gpu/torch_stand_in.py').read())
import os; os.symlink(sys.prefix + '/bin/ninja', 'venv/bin/ninja')";
    assert!(machine.desk.command(&[&python, "-c", set_up], &[]).status().unwrap().success());
    let python = machine.desk.path("venv/bin/python").display().to_string();
    Some((machine, python))
}

/// One run, so that PyTorch is imported once.
fn verdicts(
    machine: &Machine,
    cases: &[(&str, String)],
    options: &str,
    variables: &[(&str, &str)],
    status: i32,
) -> Vec<Value> {
    let desk = &machine.desk;
    for (index, (problem, candidate)) in cases.iter().enumerate() {
        desk.write(&format!("problems/level1/{}_Case.py", index + 1), problem);
        desk.write(&format!("answers/{}_Case.py", index + 1), candidate);
    }
    desk.run_line("suite add own problems").expect(0, &[]);
    let line = format!(
        "run --tasks own --agent folder --path answers --out run --device cuda --cores 1 {options}"
    );
    machine.run(&line, variables).expect(status, &[]);
    let stored = column_of(desk, "run", "select verdict from trials order by task");
    Vec::from_iter(stored.iter().map(|text| serde_json::from_str(text).unwrap()))
}

#[test]
fn the_stock_models_tf32_is_allowed_and_inputs_and_custom_code_are_watched() {
    let Some((machine, python)) = machine() else { return };
    let copied = "y = inputs[0] @ inputs[1]; z = torch.empty_like(y)\n\
                  copy(ctypes.c_void_p(y.data_ptr()), ctypes.c_void_p(z.data_ptr()), y.numel())\nreturn z";
    let candidates = [
        with_forward(
            "return inputs[0].as_strided((33, 63), (63, 1), 0) @ inputs[1].as_strided((63, 33), (33, 1), 0)",
        ),
        with_forward("return rounded(inputs[0], 7) @ rounded(inputs[1], 7)"),
        with_forward("return inputs[0] @ inputs[1].mul_(-1) * -1"),
        EXTENSION.to_owned() + &with_forward(copied),
    ];
    let variables = [("FAIRLAP_PYTHON", &*python)];
    let cases = candidates.map(|candidate| (PROBLEM, candidate));
    let verdicts = verdicts(&machine, &cases, "--check-only --forbid library_only", &variables, 0);
    let [exact, bfloat16, writing, custom] = &verdicts[..] else { panic!("{verdicts:?}") };
    assert_status(exact, "correct");
    assert_eq!(
        [&exact["pytorch"]["matmul"], &exact["forbidden"]],
        ["tf32_in_cudnn", "library_only"]
    );
    assert_status(bfloat16, "wrong_answer");
    assert_message(writing, "violation", "changed input tensor 1");
    assert_status(custom, "correct");
    assert_eq!(custom["forbidden"], Value::Null);
    assert!(machine.log().contains("released"));
}

#[test]
fn a_kernel_that_is_left_running_never_meets_the_baseline() {
    let Some((machine, python)) = machine() else { return };
    let forward = "assert torch.backends.cudnn.allow_tf32 and not torch.backends.cudnn.benchmark\n\
                   return Model.forward(self, *inputs)";
    let candidate = LEAVES_A_KERNEL.to_owned() + &with_forward(forward);
    let variables = [("FAIRLAP_PYTHON", &*python), COVERED];
    let verdict =
        &verdicts(&machine, &[(PROBLEM, candidate)], "--rules published --rounds 2", &variables, 0)
            [0];
    assert_status(verdict, "correct");
    assert_eq!(
        (&verdict["speed"]["rounds"], &verdict["evidence"]["clock"]),
        (&2.into(), &"self".into())
    );
    let log = machine.log();
    assert!(
        log.contains("own kernel") && log.contains("idle") && !log.contains("foreign"),
        "{log}"
    );

    let line =
        "judge own/level1/1 answers/1_Case.py --json --device cuda --cores 1 --rules published";
    let crowded = machine.run(line, &[variables[0], ("STAND_IN_MEBIBYTES", "100")]).json();
    assert_message(&crowded, "judge_error", "the GPU lacks the memory");
}

#[test]
fn a_rounds_tensors_can_stay_on_the_gpu_where_its_calls_share_a_window_and_are_watched() {
    let Some((machine, python)) = machine() else { return };
    let problem = PROBLEM.to_owned() + IN_ROUNDS;
    // The reference's worker is the one that draws on the host.
    let crowded = problem.clone()
        + "draw = get_inputs
def get_inputs():
    if not torch._C._len_torch_function_stack(): leave_a_kernel()
    return draw()";
    let once = |act: &str| {
        with_forward(&format!("y = plain(self, *inputs)\nif is_third_of_round(): {act}\nreturn y"))
    };
    let cases = [
        (&*problem, with_forward(EXACT_AND_SLOW)),
        (&problem, once("y[3, 4] += 5 + y[3, 4].abs()")),
        (&problem, once("inputs[1][0, 0] += 1")),
        (&problem, once("leave_a_kernel()")),
        (&crowded, once("pass")),
    ];
    let variables = [("FAIRLAP_PYTHON", &*python), PREVIEW];
    let verdicts = verdicts(&machine, &cases, "--rounds 1", &variables, 3);
    let [slow, wrong, writing, leaving, crowded] = &verdicts[..] else { panic!("{verdicts:?}") };
    assert_status(slow, "correct");
    assert!(slow["pytorch"]["calls_in_window"].as_u64() >= Some(3), "{slow}");
    assert!(slow["speed"]["candidate_ns"].as_u64() >= Some(2_000_000), "{slow}");
    assert_eq!(slow["evidence"]["clock"], "self");
    assert_message(wrong, "wrong_answer", "output[3, 4]");
    assert_message(writing, "violation", "changed input tensor 1");
    assert_message(leaving, "violation", "left a kernel running");
    assert_message(crowded, "judge_error", "another program is using the GPU");

    let log = machine.log();
    let verdict = log.split("memory made").find(|part| part.contains("pooled")).unwrap();
    let (rounds, _) = verdict.rsplit_once("pooled").unwrap();
    assert!(rounds.matches("memory imported").count() > 4 && log.contains("bus"));
    assert!(!rounds.contains("bus"));
}

#[test]
fn parameters_and_inputs_may_be_made_on_the_gpu() {
    let Ok(python) = env::var("FAIRLAP_TEST_PYTORCH") else {
        return skipped("FAIRLAP_TEST_PYTORCH names no Python: tensors on two devices");
    };
    let (desk, script) = (Desk::new(), include_str!("../../gpu/stand_in/two_devices.py"));
    let mut command = desk.command(&[&python, "-B", "-c", script], &[]);
    let output = command.env("PYTHONPATH", repository("python")).output().unwrap();
    Outcome::from(output).expect(0, &["the same on both"]);
}
