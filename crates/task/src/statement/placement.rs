//! What a statement says of ranks and devices.

use itertools::Itertools;

use crate::{Abi, Api, Arg, Kernel, Language, PYTHON, listed};

/// Paragraphs. `kernel` has its candidate's ABI.
pub(super) fn placement_notes(kernel: &Kernel, language: &Language, ranks: usize) -> Vec<String> {
    match kernel.abi {
        Abi::Plain => Vec::new(),
        Abi::Mpi => on_ranks(kernel, language, ranks),
        Abi::Device { api, is_resident } => {
            let arrays = match is_resident {
                true => "The arrays are in the device's memory, and stay there.",
                false => {
                    "The arrays are in the host's memory. Your copies to and from the device are timed."
                }
            };
            let queue = match api {
                Api::OpenCl => {
                    "`queue` is an in-order queue, which leads to the context and the device. "
                }
                Api::Cuda | Api::Hip => "",
            };
            vec![format!(
                "{arrays} {queue}The clock runs until the whole device is idle, and a launch that \
                 fails counts as a crash. The first call is not timed, so keep what you set up."
            )]
        }
    }
}

fn on_ranks(kernel: &Kernel, language: &Language, ranks: usize) -> Vec<String> {
    let (comm, mark) = match language {
        it if *it == PYTHON => ("an mpi4py `Cartcomm`", "#"),
        it if *it == crate::FORTRAN => ("a Cartesian communicator, for `use mpi`", "!"),
        _ => ("a Cartesian communicator, for `MPI_Comm_f2c`", "//"),
    };
    let mut notes = vec![format!(
        "It is called on {ranks} MPI ranks at once, and timed until the last is done. MPI is \
         initialized, and `comm` is {comm}; it is not periodic. Each rank gets its own elements, \
         densely packed and never none, with no halo. Of an output that all have, rank 0's counts."
    )];
    if let Some(distribution) = kernel.distribution(ranks) {
        let (arrays, scalars): (Vec<_>, Vec<_>) =
            kernel.args.iter().filter(|arg| kernel.passes(arg)).partition(|it| it.shape.is_some());
        let line = |it: &&Arg| format!("- `{}`: {}.", it.name, distribution.describe(&it.name));
        let names = scalars.iter().map(|it| &it.name);
        let local = listed(names.filter(|it| distribution.is_local(kernel, it)));
        notes.push(format!("The grid of ranks is {:?}.", distribution.grid));
        notes.push(arrays.iter().map(line).join("\n"));
        notes.push(format!("Sizes that are the rank's own extent: {local}. All others are whole."));
    }
    notes.push(format!(
        "To choose the layout, write a comment on one line, such as `{mark} distribution = \
         {{\"grid\": [{ranks}], \"arrays\": {{\"NAME\": {{\"axes\": [{{\"grid_dim\": 0, \"scheme\": \
         \"block_cyclic\", \"block_size\": 64}}]}}}}}}`. The other schemes are `block` and `cyclic`."
    ));
    notes
}
