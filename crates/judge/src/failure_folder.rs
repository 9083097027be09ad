//! The folder that `--save-failure` fills.

use std::fs;
use std::path::Path;

use fairlap_engine::{Result, Stop};

use crate::toolchain::PACKAGE_FILES;

pub(crate) struct FailureFolder<'a>(pub(crate) &'a Path);

impl FailureFolder<'_> {
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let file = self.0.join(name);
        let written = fs::create_dir_all(file.parent().unwrap_or(self.0))
            .and_then(|()| fs::write(&file, contents));
        written.map_err(Stop::io("save the failure in", &file))
    }

    /// `driver.py`, which runs `main` of one of the workers' modules, and a copy of those.
    pub(crate) fn write_python_driver(&self, module: &str) -> Result<()> {
        PACKAGE_FILES.iter().try_for_each(|(name, text)| self.write(name, text))?;
        let purpose = "Repeats the failing call of candidate.py, outside the sandbox. Try: python -m pdb driver.py";
        let driver = format!(
            "\"\"\"{purpose}\"\"\"\n\nfrom pathlib import Path\n\nfrom fairlap_worker.{module} import main\n\nmain(Path(__file__).resolve().parent)\n"
        );
        self.write("driver.py", driver)
    }
}
