//! An anytime-valid sign test on paired rounds: it may be read after every round.

use crate::{Estimate, median};

/// Differences within this share count as none: code alignment alone can cause them.
pub const MARGIN: f64 = 0.02;
/// Fewer rounds give no interval, however lopsided they are.
pub const FEWEST_ROUNDS: usize = 7;
pub const MOST_ROUNDS: usize = 64;

const ALPHA: f64 = 0.05;
/// The chances of winning a round that the test bets on.
const BETS: [f64; 5] = [0.6, 0.7, 0.8, 0.9, 0.99];
/// A difference that shows in this share of all rounds is given up on at most this often.
const GAIN_WORTH_WAITING_FOR: (f64, f64) = (0.8, 0.02);
/// A small loss earns as little as no difference does.
const LOSS_WORTH_WAITING_FOR: (f64, f64) = (0.9, 0.02);
/// By then one round may lie beyond the margin on each side.
const ROUNDS_FOR_SAME: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Faster,
    Slower,
    Same,
    Inconclusive,
}

impl Finding {
    /// What an interval of the speedup shows.
    pub fn of(interval: Option<(f64, f64)>) -> Self {
        let (floor, ceiling) = (1.0 / (1.0 + MARGIN), 1.0 + MARGIN);
        match interval {
            Some((low, _)) if low > ceiling => Self::Faster,
            Some((_, high)) if high < floor => Self::Slower,
            Some((low, high)) if low >= floor && high <= ceiling => Self::Same,
            _ => Self::Inconclusive,
        }
    }
}

#[derive(Clone, Debug)]
pub struct SignTest {
    sorted_log_ratios: Vec<f64>,
    /// The chance that its interval ever misses the median.
    risk: f64,
}

impl Default for SignTest {
    fn default() -> Self {
        Self::one_of(1)
    }
}

impl SignTest {
    /// The intervals of `count` such tests hold all at once as often as a single test's does.
    pub fn one_of(count: usize) -> Self {
        Self { sorted_log_ratios: Vec::new(), risk: ALPHA / count as f64 }
    }

    /// Adds a round: the baseline's time over the candidate's.
    pub fn push(&mut self, ratio: f64) {
        let log = ratio.ln();
        let place = self.sorted_log_ratios.partition_point(|&other| other < log);
        self.sorted_log_ratios.insert(place, log);
    }

    pub fn rounds(&self) -> usize {
        self.sorted_log_ratios.len()
    }

    /// The median ratio, and the medians that the rounds so far do not rule out.
    pub fn speedup(&self) -> Option<Estimate> {
        Some(median_at_risk(self.sorted_log_ratios.clone(), self.risk)?.map(f64::exp))
    }

    pub fn finding(&self) -> Finding {
        Finding::of(self.interval())
    }

    /// Whether more rounds could well give the finding `Faster`.
    pub fn may_turn_faster(&self) -> bool {
        self.may_show(GAIN_WORTH_WAITING_FOR, |log| log > MARGIN.ln_1p())
    }

    pub fn may_turn_slower(&self) -> bool {
        self.may_show(LOSS_WORTH_WAITING_FOR, |log| log < -MARGIN.ln_1p())
    }

    /// Whether a few more rounds could give the finding `Same`.
    pub fn may_turn_same(&self) -> bool {
        let beyond = |sign: f64| {
            self.sorted_log_ratios.iter().filter(|log| sign * **log > MARGIN.ln_1p()).count()
        };
        let needed = wins_needed(ROUNDS_FOR_SAME, self.risk);
        let allowed = ROUNDS_FOR_SAME - needed.unwrap_or(ROUNDS_FOR_SAME);
        self.rounds() < ROUNDS_FOR_SAME && beyond(1.0).max(beyond(-1.0)) <= allowed
    }

    /// Wald's test of a coin against a difference that is worth waiting for.
    fn may_show(&self, (share, risk): (f64, f64), is_win: impl Fn(f64) -> bool) -> bool {
        let odds = |&log: &f64| 2.0 * if is_win(log) { share } else { 1.0 - share };
        self.sorted_log_ratios.iter().map(odds).product::<f64>() > risk
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.speedup()?.interval
    }
}

/// The median of one value from each round, with an interval that holds whenever the rounds stop.
pub fn running_median(values: Vec<f64>) -> Option<Estimate> {
    median_at_risk(values, ALPHA)
}

fn median_at_risk(mut values: Vec<f64>, risk: f64) -> Option<Estimate> {
    values.sort_by(f64::total_cmp);
    let interval =
        wins_needed(values.len(), risk).map(|wins| (values[values.len() - wins], values[wins - 1]));
    Some(Estimate { value: median(values)?, interval })
}

/// Ville's inequality: under the null, the bets' mean wealth ever reaches 2/α with chance ≤ α/2.
fn wins_needed(rounds: usize, risk: f64) -> Option<usize> {
    (rounds / 2 + 1..=rounds).find(|&wins| {
        let losses = (rounds - wins) as f64;
        let wealth = |p: f64| (wins as f64 * (2.0 * p).ln() + losses * (2.0 - 2.0 * p).ln()).exp();
        BETS.map(wealth).iter().sum::<f64>() / BETS.len() as f64 >= 2.0 / risk
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn run(mut ratio: impl FnMut() -> f64) -> SignTest {
        let mut test = SignTest::default();
        while test.rounds() < MOST_ROUNDS && test.finding() == Finding::Inconclusive {
            test.push(ratio());
        }
        test
    }

    fn noisy(truth: f64) -> impl FnMut() -> f64 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        move || truth * rng.random_range(-0.1..0.1_f64).exp()
    }

    #[test]
    fn thresholds_match_exact_binomial_arithmetic() {
        assert_eq!(wins_needed(FEWEST_ROUNDS - 1, ALPHA), None);
        assert_eq!([7, 16, 32, 64].map(|it| wins_needed(it, ALPHA)), [7, 14, 25, 45].map(Some));
    }

    #[test]
    fn equal_code_is_soon_given_up_on_and_a_gain_hardly_ever() {
        let rounds_until_given_up = |ratio: &mut dyn FnMut() -> f64| {
            let mut test = SignTest::default();
            (1..=MOST_ROUNDS).find(|_| {
                test.push(ratio());
                !test.may_turn_faster() && !test.may_turn_slower()
            })
        };
        let mut equal = noisy(1.0);
        let rounds = (0..500).map(|_| rounds_until_given_up(&mut equal).unwrap_or(MOST_ROUNDS));
        assert!(median(rounds.map(|it| it as f64)).unwrap() <= 20.0);
        // Four rounds in five show the gain, and nine in ten the loss.
        for mut differing in [1.083, 1.0 / 1.106].map(noisy) {
            let given_up = (0..500).filter_map(|_| rounds_until_given_up(&mut differing));
            assert!(given_up.count() <= 10);
        }
    }

    #[test]
    fn sameness_is_waited_for_past_one_disturbed_round_on_each_side() {
        let may_be_same = |ratios: &[f64]| {
            let mut test = SignTest::default();
            ratios.iter().for_each(|&ratio| test.push(ratio));
            test.may_turn_same()
        };
        assert!(may_be_same(&[1.0, 0.9, 1.1, 1.01]) && !may_be_same(&[1.0, 0.9, 0.9]));
        assert!(!may_be_same(&[1.0; ROUNDS_FOR_SAME]));
    }

    #[test]
    fn a_clear_result_takes_the_fewest_rounds() {
        for (ratio, finding) in
            [(1.5, Finding::Faster), (0.5, Finding::Slower), (1.01, Finding::Same)]
        {
            let test = run(|| ratio);
            assert_eq!((test.finding(), test.rounds()), (finding, FEWEST_ROUNDS));
        }
    }

    #[test]
    fn peeking_after_every_round_keeps_the_error_rate() {
        let mut on_the_margin = noisy(1.0 + MARGIN);
        let verdicts = (0..1000).map(|_| run(&mut on_the_margin).finding());
        assert!(verdicts.filter(|&finding| finding == Finding::Faster).count() <= 25);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn swapping_the_sides_inverts_the_interval(
            ratios in prop::collection::vec(0.1..10.0_f64, 7..64)
        ) {
            let (mut forward, mut backward) = (SignTest::default(), SignTest::default());
            for ratio in ratios {
                forward.push(ratio);
                backward.push(1.0 / ratio);
            }
            let (low, high) = forward.interval().unwrap();
            prop_assert!((low..=high).contains(&forward.speedup().unwrap().value));
            prop_assert!((low * backward.interval().unwrap().1 - 1.0).abs() < 1e-12);
        }
    }
}
