use clap_complete::Shell;

use crate::failure::Result;
use crate::output;

pub(crate) fn run(shell: Shell, mut command: clap::Command) -> Result {
    // The generator panics where it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "fairlap", &mut script);
    output::finish(&String::from_utf8_lossy(&script))
}
