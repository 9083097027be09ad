//! One window on the GPU. The checker writes the inputs before it and reads the outputs after it,
//! while the worker is frozen, and watches for its kernels all the while.

use std::time::Duration;

use fairlap_engine::{Result, Stop};
use fairlap_verdict::Status;
use serde::Deserialize;
use serde_json::json;

use super::batch::{Batch, BatchAnswer};
use super::checker::DeviceChecker;
use crate::kinds::module::tensor::Described;
use crate::kinds::module::worker::{FORGERY, Worker};

const LEFT_RUNNING: &str = "it left a kernel running on the GPU";
const SHARED: &str = "another program is using the GPU, so no time on it can be trusted; \
    `nvidia-smi` lists it, and --gpus chooses another GPU";

/// An output's place in the arena, and its length.
type Span = (u64, u64);

#[derive(Deserialize)]
struct Watched {
    /// For which another process had the GPU.
    lost_nanoseconds: u64,
    goes_on: bool,
    #[serde(default)]
    changed_inputs: Vec<Vec<usize>>,
}

impl DeviceChecker<'_> {
    /// Also gives the time of one call, by the judge's clock alone.
    pub(in crate::kinds::module) fn call(
        &mut self,
        worker: &mut Worker,
        batch: &Batch,
        limit: Duration,
    ) -> Result<(BatchAnswer, Duration)> {
        let count = batch.calls.len();
        let calls = batch.calls.iter();
        let calls = calls.map(|it| json!({ "arguments": it.arguments, "tensors": it.tensors }));
        let request = json!({ "calls": Vec::from_iter(calls), "seed": batch.call_seed });
        worker.ask_on_device::<()>("stage", request, limit)?;
        let before = self.ask("fill", json!({ "inputs": batch.kept.id }))?;
        let lost_before = self.lost(worker, &before)?;

        let spans: Vec<Vec<Span>> = worker.ask_on_device("launch", json!({}), limit)?;
        let window = worker.last_time;
        self.check_spans(worker, &spans, count)?;
        let kept = self.keep();
        let after = json!({ "id": kept.id, "inputs": batch.kept.id, "spans": spans });
        let after = self.ask("collect", after)?;
        worker.check_frozen()?;
        // A short kernel outside the window cannot be told from a hiccup, so it is only charged.
        let time = window + lost_before + self.lost(worker, &after)?;
        worker.context.count_call(time);

        let outputs = described(worker.ask_on_device("describe", json!({}), limit)?, &spans);
        let outputs = outputs.ok_or_else(|| worker.fault(Status::Violation, FORGERY))?;
        let answer = BatchAnswer { kept, outputs, changed_inputs: after.changed_inputs };
        Ok((answer, time / count as u32))
    }

    /// A kernel that goes on is the worker's only if it ends with the worker.
    fn lost(&mut self, worker: &mut Worker, watched: &Watched) -> Result<Duration> {
        if !watched.goes_on {
            return Ok(Duration::from_nanos(watched.lost_nanoseconds));
        }
        worker.end();
        match self.ask("is_disturbed", json!({}))? {
            true => Err(Stop::JudgeError(SHARED.to_owned())),
            false => Err(worker.fault(Status::Violation, LEFT_RUNNING)),
        }
    }

    fn check_spans(&self, worker: &mut Worker, spans: &[Vec<Span>], calls: usize) -> Result<()> {
        let is_inside = |&(place, length): &Span| {
            place.checked_add(length).is_some_and(|end| end <= self.layout.bytes())
        };
        if spans.len() != calls || !spans.iter().flatten().all(is_inside) {
            return Err(worker.fault(Status::Violation, FORGERY));
        }
        if spans.iter().flatten().map(|(_, length)| length).sum::<u64>() > self.layout.copies {
            let what = "its outputs are far larger than the reference's";
            return Err(worker.fault(Status::WrongAnswer, what));
        }
        Ok(())
    }
}

/// `None` unless each form covers just the bytes that were collected for it.
fn described(forms: Vec<Vec<Described>>, spans: &[Vec<Span>]) -> Option<Vec<Vec<Described>>> {
    let of_call = |(forms, spans): (Vec<Described>, &Vec<Span>)| {
        let fitting = |(form, &(_, length)): (Described, &Span)| {
            (form.bytes() as u64 == length).then(|| form.if_dense())?
        };
        (forms.len() == spans.len()).then(|| forms.into_iter().zip(spans).map(fitting).collect())?
    };
    (forms.len() == spans.len()).then(|| forms.into_iter().zip(spans).map(of_call).collect())?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::module::tensor::Element;

    #[test]
    fn a_form_that_would_reach_beyond_its_bytes_never_gets_to_the_checker() {
        let strides = |shape: &[usize], strides: &[usize]| {
            let (dtype, shape, strides) = (Element::Float32, shape.to_vec(), strides.to_vec());
            let forms = vec![vec![Described { dtype, shape, strides, place: 0 }]];
            described(forms, &[vec![(0, 24)]]).map(|mut it| it.remove(0).remove(0).strides)
        };
        assert_eq!(strides(&[2, 1, 3], &[1, usize::MAX, 2]), Some(vec![1, 1, 2]));
        assert_eq!([strides(&[2, 4], &[4, 1]), strides(&[2, 3], &[4, 1])], [None, None]);
        assert_eq!(strides(&[2, 3], &[1]), None);
        assert!(described(vec![vec![]], &[vec![(0, 24)]]).is_none());
    }
}
