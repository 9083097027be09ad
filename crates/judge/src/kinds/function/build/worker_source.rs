//! The worker for compiled code: a small C program, written for each signature.

use fairlap_task::{Abi, Kernel, Role};

use crate::toolchain::SETTINGS_IN_C;
use crate::transports::device::device_functions;

/// `kernel` has the ABI of the program that it will call.
pub(crate) fn worker_source(kernel: &Kernel) -> String {
    let part = match kernel.abi {
        Abi::Plain => String::new(),
        Abi::Mpi => include_str!("../../../transports/ranks/rank.c").to_owned(),
        Abi::Device { api, is_resident } => format!(
            "#define IS_RESIDENT {}\n#define ROLES {{{}2}}\n{}{}",
            u8::from(is_resident),
            String::from_iter(kernel.args.iter().map(|it| format!("{}, ", role_bits(it)))),
            device_functions(api),
            include_str!("../../../transports/device/device.c")
        ),
    };
    format!(
        "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n#define ARGUMENTS {}\n{}{SETTINGS_IN_C}{part}\
         #ifndef ARRAY\n#define ARRAY(index) (arena + at[index])\n#endif\n{}{}",
        kernel.args.len(),
        include_str!("prelude.c"),
        call_in_c(kernel),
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

/// The function `call`, which passes the arguments that lie `at` these offsets.
pub(crate) fn call_in_c(kernel: &Kernel) -> String {
    let mut passed = Vec::new();
    let mut result = ("void", String::new());
    for (index, arg) in kernel.args.iter().enumerate() {
        let name = arg.dtype.c_name();
        let value = format!("*({name} *)(arena + at[{index}])");
        if kernel.returns == Some(index) {
            result = (name, format!("{value} = "));
        } else if !kernel.passes(arg) {
            continue;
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
