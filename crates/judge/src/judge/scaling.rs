//! Judges one candidate on more and more ranks.

use fairlap_engine::{Error, Progress};
use fairlap_task::{Bindings, Number, Task};
use fairlap_verdict::{
    Candidate, Extent, Interval, Options, SizeChoice, Speed, Status, Verdict, words,
};
use serde::Serialize;

use super::Judge;

words! {
    /// Whether the size stays, or the work grows with the ranks.
    Growth { Strong, Weak }
}

#[derive(Clone, Debug, Serialize)]
pub struct ScalingPoint {
    pub growth: Growth,
    pub ranks: usize,
    /// Its speedup for each rank, over that of one rank. `None` unless it was timed.
    pub efficiency: Option<Interval>,
    pub verdict: Verdict,
}

/// Powers of two, and `most`.
fn rank_counts(most: usize) -> Vec<usize> {
    (0..).map(|it| 1 << it).take_while(|it| *it < most).chain([most]).collect()
}

/// Each is paired with the baseline, so a drift between the two verdicts cancels.
fn efficiency(one: &Speed, many: &Speed, ranks: usize) -> Interval {
    let over = |many: Option<f64>, one: Option<f64>| Some(many? / one? / ranks as f64);
    let value = many.speedup / one.speedup / ranks as f64;
    match ranks {
        1 => Interval { value, low: None, high: None },
        _ => Interval { value, low: over(many.low, one.high), high: over(many.high, one.low) },
    }
}

impl Judge {
    /// Up to the `ranks` of its options. It ends early with a verdict that has no speed.
    pub fn scale(
        &self,
        task: &Task,
        candidate: &Candidate,
        progress: &dyn Fn(usize, Progress),
    ) -> Result<Vec<ScalingPoint>, Error> {
        let Some(split) = task.function().and_then(|it| it.decomposition.as_ref()) else {
            let remedy = "give it an [mpi] table, as docs/guides/cluster.md shows";
            return Err(Error::Usage(format!("this task does not say how it is split; {remedy}")));
        };
        if self.options.check_only {
            return Err(Error::Usage("scaling needs timing; leave out `check-only`".to_owned()));
        }
        let most = self.options.ranks.unwrap_or(self.cores());
        let judge = |ranks, changed: &Options| -> Result<Verdict, Error> {
            let threads_per_rank = Some((self.cores() / most).max(1));
            let options = Options { ranks: Some(ranks), threads_per_rank, ..changed.clone() };
            let judge = self.with_options(options)?;
            Ok(judge.judge(task, candidate, &|it| progress(ranks, it))?.verdict)
        };
        let point = |growth, ranks, verdict: Verdict, one: Option<&Speed>| {
            let efficiency =
                one.zip(verdict.speed.as_ref()).map(|it| efficiency(it.0, it.1, ranks));
            ScalingPoint { growth, ranks, efficiency, verdict }
        };

        // A check shows which size and baseline the task has.
        let first = judge(1, &Options { check_only: true, ..self.options.clone() })?;
        let (Status::Correct, Some(baseline)) = (first.status, &first.baseline) else {
            return Ok(vec![point(Growth::Strong, 1, first, None)]);
        };
        let sized = |factor: f64| {
            let fix = |(name, extent): (&String, &Extent)| {
                let (Extent::Fixed(size) | Extent::Range([_, size])) = *extent;
                let is_split = split.dimensions.iter().flatten().any(|it| it == name);
                let grown = Number::Int((size.as_f64() * factor).round() as i64);
                (name.clone(), if is_split { grown } else { size })
            };
            let size = Some(SizeChoice::Values(first.size.iter().map(fix).collect::<Bindings>()));
            Options { size, baseline: Some(baseline.name.clone()), ..self.options.clone() }
        };
        let one = judge(1, &sized(1.0))?;
        let mut points = Vec::new();
        for growth in [Growth::Strong, Growth::Weak] {
            for ranks in rank_counts(most) {
                let verdict = match growth {
                    _ if ranks == 1 => one.clone(),
                    Growth::Strong => judge(ranks, &sized(1.0))?,
                    Growth::Weak => {
                        judge(ranks, &sized((ranks as f64).powf(split.work_exponent.recip())))?
                    }
                };
                let is_timed = verdict.speed.is_some();
                points.push(point(growth, ranks, verdict, one.speed.as_ref()));
                if !is_timed {
                    return Ok(points);
                }
            }
        }
        Ok(points)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OTHER_FIELDS: &str = r#"{"finding": "faster", "speedup": 1, "rounds": 7, "baseline": "c",
        "baseline_ns": 1, "candidate_ns": 1, "total_ratio": 1}"#;

    #[test]
    fn efficiency_is_the_gain_over_one_rank_for_each_rank() {
        let speed = |speedup: f64| Speed {
            speedup,
            low: Some(speedup / 2.0),
            high: Some(speedup * 2.0),
            ..serde_json::from_str(OTHER_FIELDS).unwrap()
        };
        let Interval { value, low, high } = efficiency(&speed(2.0), &speed(6.0), 4);
        assert_eq!((value, low, high), (0.75, Some(0.1875), Some(3.0)));
        assert_eq!([1, 4, 6].map(rank_counts), [vec![1], vec![1, 2, 4], vec![1, 2, 4, 6]]);
    }
}
