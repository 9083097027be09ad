//! Every warm call at the timed size, and the speedup that holds in their total.
//!
//! A median overlooks a candidate that is very slow now and then, and a total cannot tell that from
//! a disturbance of the machine. So a slow sample is played again, and only a few that turn out
//! quicker the second time are excused.

use fairlap_stats::{FEWEST_ROUNDS, MARGIN, ratio_of_totals};
use fairlap_verdict::{Clock, DistributionSpeed, Finding, Speed, rounded};

use crate::clock::{Round, Settled};
use crate::rounds::{Pair, finding, median_speed};

/// A sample is slow if the median speedup is this many times its own.
const SLOW: f64 = 1.25;
/// A candidate is clearly slower if it takes this many times the baseline's time: the first where
/// the rounds agree, and up to the second where they are noisy.
pub(crate) const CLEARLY_SLOWER: (f64, f64) = (1.2, 1.5);
const PLAYS_TO_BE_SURE: usize = 3;
/// Once this many samples are slow in every play, the others count as they were.
const ENOUGH_CONFIRMED: usize = 2;
const MOST_REPLAYED: usize = 24;
/// Of the timed rounds, one is excused, and one more for this many.
const ROUNDS_PER_EXCUSE: usize = 16;
/// A machine that disturbs the baseline disturbs the candidate too.
const EXCUSES_PER_SLOW_BASELINE: usize = 2;

/// Threads that have slept often wake on one core, and wait there for a few of the scheduler's
/// ticks. A running program's would not have slept, so any number of such delays are excused, as
/// are those outside the call.
const LONGEST_WAIT_FOR_A_CORE: f64 = 0.016;

/// What it takes to draw a sample's inputs again.
pub(crate) enum Origin {
    Round {
        number: usize,
        /// The number of the round whose sizes it has.
        leader: usize,
        /// The place of that round among the timed ones, if it is one.
        turn: Option<usize>,
    },
    /// The seeds' keys of the checks that one worker met at the timed size, up to this one.
    Checks(Vec<[usize; 3]>),
}

/// A round, or a check that met a warm worker.
pub(crate) struct Sample {
    pub(crate) origin: Origin,
    pub(crate) distribution: usize,
    input: String,
    /// The first, and then its replays.
    plays: Vec<Round>,
}

pub(crate) struct Samples {
    clock: Clock,
    /// The number of benchmarks whose intervals are to hold together.
    tests: usize,
    baseline: String,
    distributions: Vec<String>,
    /// The timed rounds come first.
    all: Vec<Sample>,
    rounds: usize,
}

/// What the calls so far come to.
pub(crate) struct Summary {
    pub(crate) speed: Speed,
    /// Where the low end would come to with more rounds.
    pub(crate) provable: f64,
    pub(crate) settled: Settled,
    /// Where the candidate is slow, if that has cost it a gain.
    pub(crate) message: String,
    /// A sample to play again.
    pub(crate) doubtful: Option<usize>,
    /// Whether there are too few rounds to tell a disturbance from a candidate that is slow by chance.
    pub(crate) is_disturbed: bool,
}

/// A sample, in the times that count.
struct Entry<'a> {
    sample: &'a Sample,
    plays: Vec<Pair>,
    /// Its part in the totals.
    counted: Pair,
    weight: f64,
}

impl Sample {
    pub(crate) fn new(origin: Origin, distribution: usize, input: String, round: Round) -> Self {
        Self { origin, distribution, input, plays: vec![round] }
    }

    pub(crate) fn first(&self) -> Round {
        self.plays[0]
    }
}

impl Samples {
    pub(crate) fn new(
        clock: Clock,
        tests: usize,
        baseline: &str,
        distributions: &[String],
    ) -> Self {
        let (baseline, distributions) = (baseline.to_owned(), distributions.to_vec());
        Self { clock, tests, baseline, distributions, all: Vec::new(), rounds: 0 }
    }

    pub(crate) fn extend(&mut self, samples: impl IntoIterator<Item = Sample>) {
        for sample in samples {
            if sample.distribution == 0 && matches!(sample.origin, Origin::Round { .. }) {
                self.all.insert(self.rounds, sample);
                self.rounds += 1;
            } else {
                self.all.push(sample);
            }
        }
    }

    pub(crate) fn get(&self, index: usize) -> &Sample {
        &self.all[index]
    }

    /// A replay that did not come about confirms the sample.
    pub(crate) fn add_replay(&mut self, index: usize, round: Option<Round>) {
        let sample = &mut self.all[index];
        sample.plays.push(round.unwrap_or(sample.first()));
    }

    pub(crate) fn timed_rounds(&self) -> Vec<Round> {
        self.all[..self.rounds].iter().map(Sample::first).collect()
    }

    pub(crate) fn summary(&self) -> Summary {
        let settled = Settled::new(self.clock, &self.timed_rounds(), self.tests);
        let mut speed = median_speed(&self.baseline, &settled.pairs, self.tests);
        if self.rounds == 0 {
            return Summary {
                provable: 0.0,
                speed,
                settled,
                message: String::new(),
                doubtful: None,
                is_disturbed: false,
            };
        }
        let median = speed.speedup;
        let slower_than = |low: f64| (CLEARLY_SLOWER.0 * median / low).min(CLEARLY_SLOWER.1);
        let slower_below = speed.low.map_or(0.0, |low| 1.0 / slower_than(low));
        let has_lost = speed.finding == Finding::Slower;
        let provable = settled.hold_to_proof(&mut speed);

        let mut entries = self.entries(&settled);
        let lucky = settled.pairs.iter().filter(|pair| pair.ratio() > SLOW * median).count();
        let earned = self.rounds / ROUNDS_PER_EXCUSE + EXCUSES_PER_SLOW_BASELINE * lucky;
        let (rounds, others) = entries.split_at_mut(self.rounds);
        let disturbed = excuse_disturbances(rounds, 1 + earned);
        // A candidate that is slow by chance is so in the timed rounds too.
        excuse_disturbances(others, usize::MAX);
        let before_totals = speed.speedup;
        hold_to_totals(&mut speed, &entries);
        // Only another distribution can be slower by itself. The timed one has its total.
        let may_be_slower = |entry: &Entry| {
            entry.sample.distribution > 0 && entry.plays.iter().all(|it| it.ratio() < slower_below)
        };
        let is_slower =
            |entry: &Entry| may_be_slower(entry) && entry.plays.len() >= PLAYS_TO_BE_SURE;
        for (index, name) in self.distributions.iter().enumerate() {
            let own = Vec::from_iter(entries.iter().filter(|it| it.sample.distribution == index));
            if !own.is_empty() {
                let speedup =
                    ratio_of_totals(&Vec::from_iter(own.iter().map(|it| it.seconds()))).value;
                let slower = own.into_iter().any(is_slower);
                speed.distributions.push(DistributionSpeed { name: name.clone(), speedup, slower });
            }
        }

        let mut message = String::new();
        if let Some(entry) = slowest(entries.iter().filter(|entry| is_slower(entry))) {
            let (ratio, input) = (entry.counted.ratio(), &entry.sample.input);
            speed.low = speed.low.map(|low| low.min(ratio));
            message = format!("It takes {:.1} times as long as the baseline {input}.", 1.0 / ratio);
        } else if let Some(entry) = slowest(entries.iter())
            && speed.speedup * SLOW < before_totals
        {
            let (ratio, input) = (entry.counted.ratio(), &entry.sample.input);
            let [median, total, worst] = [median, speed.speedup, ratio].map(rounded);
            message = format!(
                "Most rounds show a speedup of {median}, but all calls together only {total}, \
                 which is what counts. It is {worst} {input}."
            );
        }
        speed.finding = finding(speed.low.zip(speed.high));

        let unsure = entries.iter().position(|entry| may_be_slower(entry) && !is_slower(entry));
        let doubtful = unsure.or_else(|| slow_and_unconfirmed(&entries, median));
        Summary {
            // Without an interval, or with a loss, there is no gain to be sure of.
            doubtful: doubtful.filter(|_| speed.low.is_some() && !has_lost),
            provable: provable.min(speed.speedup),
            is_disturbed: disturbed > earned,
            speed,
            settled,
            message,
        }
    }

    fn entries(&self, settled: &Settled) -> Vec<Entry<'_>> {
        // More rounds must not drown the other distributions, which have one each.
        let round_weight = (FEWEST_ROUNDS as f64 / self.rounds as f64).min(1.0);
        let mut entries = Vec::new();
        for (index, sample) in self.all.iter().enumerate() {
            let plays = Vec::from_iter(sample.plays.iter().map(|round| settled.pair(round)));
            let weight = if index < self.rounds { round_weight } else { 1.0 };
            entries.push(Entry { sample, counted: plays[0], plays, weight });
        }
        entries
    }
}

impl Entry<'_> {
    fn seconds(&self) -> (f64, f64) {
        (self.counted.baseline.as_secs_f64(), self.counted.candidate.as_secs_f64())
    }

    fn weighted_seconds(&self) -> (f64, f64) {
        (self.weight * self.seconds().0, self.weight * self.seconds().1)
    }

    /// What the candidate takes beyond the time that this speedup would give it.
    fn excess(&self, speedup: f64) -> f64 {
        let (baseline, candidate) = self.weighted_seconds();
        candidate - baseline / speedup
    }

    fn is_slow_beside(&self, speedup: f64) -> bool {
        self.best_play().ratio() * SLOW < speedup
    }

    fn is_confirmed_below(&self, speedup: f64) -> bool {
        self.plays.len() >= PLAYS_TO_BE_SURE && self.is_slow_beside(speedup)
    }

    fn best_play(&self) -> Pair {
        let best = self.plays.iter().max_by(|one, other| one.ratio().total_cmp(&other.ratio()));
        *best.expect("a sample has been played")
    }
}

fn slowest<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> Option<&'a Entry<'a>> {
    entries.min_by(|one, other| one.counted.ratio().total_cmp(&other.counted.ratio()))
}

/// Counts the best replay in place of the samples that lose most by their first play. Gives how
/// many needed one of the `most` excuses, whether or not they got it.
fn excuse_disturbances(entries: &mut [Entry], most: usize) -> usize {
    let mut disturbed = Vec::new();
    for entry in entries {
        let (best, (baseline, candidate)) = (entry.best_play(), entry.seconds());
        let loss = candidate - baseline / best.ratio();
        let first = entry.sample.first();
        let was_outside_the_call = first.candidate.own().as_secs_f64() < candidate - loss / 2.0;
        if entry.counted.ratio() * SLOW.sqrt() >= best.ratio() {
            continue;
        } else if (first.is_threaded || was_outside_the_call) && loss <= LONGEST_WAIT_FOR_A_CORE {
            entry.counted = best;
        } else {
            disturbed.push((loss, entry));
        }
    }
    disturbed.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, entry) in disturbed.iter_mut().take(most) {
        entry.counted = entry.best_play();
    }
    disturbed.len()
}

/// No figure may be above the total of the timed distribution, or of all.
fn hold_to_totals(speed: &mut Speed, entries: &[Entry]) {
    let timed = entries.iter().filter(|entry| entry.sample.distribution == 0);
    let timed = ratio_of_totals(&Vec::from_iter(timed.map(Entry::seconds)));
    if let Some((low, high)) = timed.interval.filter(|&(_, high)| Some(high) < speed.low) {
        (speed.low, speed.high) = (Some(low), Some(high));
    }
    speed.speedup = speed.speedup.min(timed.value);

    let all = Vec::from_iter(entries.iter().map(Entry::weighted_seconds));
    speed.total_ratio = ratio_of_totals(&all).value;
    // A smaller step could be noise, which must not make a candidate `slower`.
    let step = speed.total_ratio / speed.speedup;
    if step * SLOW < 1.0 && entries.iter().any(|entry| entry.is_confirmed_below(speed.speedup)) {
        speed.low = speed.low.map(|low| low * step);
        speed.high = speed.high.map(|high| high * step);
    }
    speed.speedup = speed.speedup.min(speed.total_ratio);
    speed.low = speed.low.map(|low| low.min(speed.speedup));
}

/// The sample that costs the total most, if that matters and it may have been disturbed.
fn slow_and_unconfirmed(entries: &[Entry], median: f64) -> Option<usize> {
    let confirmed = entries.iter().filter(|entry| entry.is_confirmed_below(median)).count();
    let replayed = entries.iter().filter(|entry| entry.plays.len() > 1).count();
    if confirmed >= ENOUGH_CONFIRMED || replayed >= MOST_REPLAYED {
        return None;
    }
    let total: f64 = entries.iter().map(|entry| entry.weighted_seconds().1).sum();
    let matters = |entry: &Entry| {
        entry.plays.len() < PLAYS_TO_BE_SURE
            && entry.is_slow_beside(median)
            && entry.excess(median) > MARGIN * total
    };
    let slow = (0..entries.len()).filter(|&index| matters(&entries[index]));
    slow.max_by(|&one, &other| {
        entries[one].excess(median).total_cmp(&entries[other].excess(median))
    })
}
