//! Saves a call on which a model fails, with a driver that repeats it outside the sandbox.

use std::rc::Rc;

use fairlap_engine::Result;
use serde_json::json;

use super::context::Context;
use super::inputs::Inputs;
use super::tensor::{Element, Tensor};
use super::worker::Setup;
use crate::arrays::npy;
use crate::failure_folder::FailureFolder;

pub(super) struct Failure {
    pub(super) inputs: Rc<Inputs>,
    pub(super) expected: Vec<Tensor>,
    /// Empty where the call did not return.
    pub(super) actual: Vec<Tensor>,
}

impl Failure {
    /// `setup` is the candidate's.
    pub(super) fn save(
        &self,
        context: &Context,
        setup: &Setup,
        folder: &FailureFolder,
    ) -> Result<()> {
        let Inputs { arguments, tensors, call_seed, .. } = &*self.inputs;
        let inputs = Vec::from_iter(tensors.iter().cloned().filter_map(Tensor::in_row_major_order));
        for (part, tensors) in
            [("inputs", &inputs), ("expected", &self.expected), ("actual", &self.actual)]
        {
            // A tensor that was too large to read has no contents.
            for (index, tensor) in
                tensors.iter().enumerate().filter(|(_, it)| it.bytes.len() == it.form.bytes())
            {
                folder.write(&format!("{part}/{index}.npy"), as_npy(tensor))?;
            }
        }
        let forms = Vec::from_iter(tensors.iter().map(|it| &it.form));
        let request = json!({ "arguments": arguments, "tensors": forms, "seed": call_seed });
        folder.write("request.json", request.to_string())?;
        folder.write("setup.json", setup.described(context).to_string())?;
        folder.write("problem.py", &setup.problem)?;
        folder.write("candidate.py", setup.candidate.clone().unwrap_or_default())?;
        folder.write_python_driver("pytorch.repeat")
    }
}

fn as_npy(Tensor { form, bytes }: &Tensor) -> Vec<u8> {
    if form.dtype == Element::Bfloat16 {
        // NumPy has no such type. It is the upper half of a single.
        let singles = bytes.as_chunks().0.iter().flat_map(|&[low, high]| [0, 0, low, high]);
        return npy('f', size_of::<f32>(), &form.shape, &Vec::from_iter(singles));
    }
    let kind = form.dtype.to_string().chars().next().expect("a type has a name");
    npy(kind, form.dtype.bytes(), &form.shape, bytes)
}
