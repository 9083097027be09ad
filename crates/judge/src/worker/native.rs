//! The worker for compiled code: a small C program, written for each signature.

use std::fs;

use fairlap_sandbox::{Command, Scratch};
use fairlap_task::{Abi, Api, Kernel, Role};

use super::arena::Layout;
use crate::stop::{Result, Stop};
use crate::toolchain::Native;

const FOR_CUDA: &str = "#define GPU(name) cuda##name\ntypedef cudaDeviceProp GpuFacts;\n";
const FOR_HIP: &str = "#include <hip/hip_runtime.h>\n#define GPU(name) hip##name\n\
                       typedef hipDeviceProp_t GpuFacts;\n";
const MASK: &str = include_str!("../device/mask.h");

/// `kernel` has the ABI of the program that it will call.
pub(crate) fn native_source(kernel: &Kernel) -> String {
    let part = match kernel.abi {
        Abi::Plain => String::new(),
        Abi::Mpi => include_str!("../ranks/rank.c").to_owned(),
        Abi::Device { api, is_resident } => format!(
            "#define IS_RESIDENT {}\n#define ROLES {{{}2}}\n{}{}",
            u8::from(is_resident),
            String::from_iter(kernel.args.iter().map(|it| format!("{}, ", role_bits(it)))),
            device_functions(api),
            include_str!("../device/device.c")
        ),
    };
    format!(
        "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n#define ARGUMENTS {}\n{}{part}\
         #ifndef ARRAY\n#define ARRAY(index) (arena + at[index])\n#endif\n{}{}",
        kernel.args.len(),
        include_str!("prelude.c"),
        call(kernel),
        include_str!("worker.c")
    )
}

fn role_bits(arg: &fairlap_task::Arg) -> u8 {
    match arg.role {
        _ if arg.shape.is_none() => 0,
        Role::In => 1,
        Role::Out => 2,
        Role::InOut => 3,
    }
}

/// The functions that mask and digest on a GPU.
pub(crate) fn gpu_masks(api: Api) -> String {
    let names = if api == Api::Hip { FOR_HIP } else { FOR_CUDA };
    let words = "#define ON_DEVICE static __device__\n#define GLOBAL\n";
    format!("{names}{words}{MASK}{}", include_str!("../device/mask.cu"))
}

fn device_functions(api: Api) -> String {
    if api != Api::OpenCl {
        return gpu_masks(api) + include_str!("../device/gpu.cu");
    }
    let words = "#define ON_DEVICE static\n#define GLOBAL global\n";
    let source = format!("{words}{MASK}{}", include_str!("../device/mask.cl"));
    format!("#define MASK_SOURCE {source:?}\n{}", include_str!("../device/opencl.c"))
}

fn call(kernel: &Kernel) -> String {
    let mut passed = Vec::new();
    let mut result = ("void", String::new());
    for (index, arg) in kernel.args.iter().enumerate() {
        let name = arg.dtype.c_name();
        let value = format!("*({name} *)(arena + at[{index}])");
        if kernel.returns == Some(index) {
            result = (name, format!("{value} = "));
        } else if arg.shape.is_some() {
            passed.push(("void *", format!("ARRAY({index})")));
        } else {
            passed.push((name, value));
        }
    }
    passed.extend((kernel.abi == Abi::Mpi).then(|| ("MPI_Fint", "communicator".to_owned())));
    if kernel.workspace {
        passed.push(("void *", "at[ARGUMENTS + 1] ? ARRAY(ARGUMENTS) : 0".to_owned()));
        passed.push(("int64_t", "at[ARGUMENTS + 1]".to_owned()));
    }
    passed.extend(kernel.abi.has_queue().then(|| ("void *", "queue".to_owned())));
    let (types, values): (Vec<_>, Vec<_>) = passed.into_iter().unzip();
    let ((returned, store), types, values) = (result, types.join(", "), values.join(", "));
    format!(
        "static void call(void *kernel, char *arena, const int64_t *at) {{\n\
         {store}(({returned} (*)({types}))kernel)({values});\n}}\n"
    )
}

/// The library is copied, so that where its pages lie is no lasting difference between sides.
pub(super) fn command(native: &Native, folder: &Scratch) -> Result<Command<'static>> {
    let library = folder.path().join("kernel.so");
    fs::copy(&native.library, &library).map_err(Stop::io("write", &library))?;
    Ok(Command {
        readable: [&native.needed[..], &[native.worker.clone(), library.clone()]].concat(),
        arguments: vec![native.worker.clone().into(), library.into(), native.entry.clone().into()],
        ..Command::default()
    })
}

pub(super) fn request(layout: &Layout, workspace_bytes: usize) -> Vec<u8> {
    let numbers = layout.offsets.iter().chain([&layout.workspace.start, &workspace_bytes]);
    numbers.flat_map(|&number| (number as i64).to_ne_bytes()).collect()
}
