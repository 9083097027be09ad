//! How often each interval holds the truth, in simulated studies. `--nocapture` prints the shares.

use fairlap_stats::*;

use crate::Dice;

const STUDIES: usize = 2000;
const LEAST_COVERAGE: f64 = 0.93;

#[derive(Clone, Copy, Debug)]
struct Design {
    families: usize,
    /// A family has from one task to this many.
    largest: usize,
    repeats: usize,
}

const DESIGNS: [Design; 6] = [
    Design { families: 12, largest: 1, repeats: 1 },
    Design { families: 12, largest: 1, repeats: 5 },
    Design { families: 40, largest: 1, repeats: 1 },
    Design { families: 10, largest: 16, repeats: 1 },
    Design { families: 30, largest: 8, repeats: 3 },
    Design { families: 100, largest: 16, repeats: 1 },
];

impl Design {
    /// `family` draws what a family's tasks share, and `task` a task's `N` values from that.
    fn draw<Shared, const N: usize>(
        self,
        dice: &mut Dice,
        family: impl Fn(&mut Dice) -> Shared,
        task: impl Fn(&mut Dice, &Shared) -> [f64; N],
    ) -> [Vec<Cluster>; N] {
        let mut all = [const { Vec::new() }; N];
        for _ in 0..self.families {
            let (shared, weight) =
                (family(dice), dice.between(1.0, self.largest as f64 + 1.0).floor());
            let tasks: Vec<_> = (0..weight as usize).map(|_| task(dice, &shared)).collect();
            for (index, clusters) in all.iter_mut().enumerate() {
                clusters.push(Cluster { sum: tasks.iter().map(|it| it[index]).sum(), weight });
            }
        }
        all
    }

    fn solved(self, dice: &mut Dice, chance: f64) -> f64 {
        (0..self.repeats).map(|_| dice.hit(chance)).sum::<f64>() / self.repeats as f64
    }
}

/// A chance whose mean is `mean`. With `tie` at 1, it is always 0 or 1.
fn chance(dice: &mut Dice, mean: f64, tie: f64) -> f64 {
    tie * dice.hit(mean) + (1.0 - tie) * mean
}

/// `study` gives an estimate and the truth. One without an interval claims nothing, and is left out.
fn check(name: &str, study: impl Fn(&mut Dice, Design) -> (Option<Estimate>, f64)) {
    let shares = DESIGNS.map(|design| {
        let mut dice = Dice::new(1);
        let holds = |_| {
            let (estimate, truth) = study(&mut dice, design);
            estimate?.interval.map(|(low, high)| (low..=high).contains(&truth))
        };
        let outcomes: Vec<_> = (0..STUDIES).filter_map(holds).collect();
        assert!(outcomes.len() > STUDIES * 9 / 10, "{name} gave too few intervals for {design:?}");
        outcomes.iter().filter(|it| **it).count() as f64 / outcomes.len() as f64
    });
    println!("{name}: {shares:.3?}");
    assert!(shares.iter().all(|it| *it >= LEAST_COVERAGE), "{name}: {shares:?}");
}

#[test]
fn of_shares() {
    for (low, high) in [(0.0, 0.1), (0.1, 0.9), (0.9, 1.0)] {
        for tie in [0.0, 0.7, 1.0] {
            check(&format!("shares from {low} to {high}, tied by {tie}"), |dice, design| {
                let truth = dice.between(low, high);
                let [clusters] = design.draw(
                    dice,
                    |it| chance(it, truth, tie),
                    |it, &own| [design.solved(it, own)],
                );
                (clustered_share(&clusters), truth)
            });
        }
    }
}

#[test]
fn of_mean_logarithms() {
    let draw = |dice: &mut Dice, design: Design| {
        design.draw(dice, Dice::normal, |it, shared| [0.3 + shared + 0.5 * it.normal()])
    };
    check("geometric means", |dice, design| (clustered_mean(&draw(dice, design)[0]), 0.3));
    check("paired ratios", |dice, design| (sign_flip_mean(&draw(dice, design)[0]), 0.3));
}

#[test]
fn of_costs_with_a_long_tail() {
    check("costs", |dice, design| {
        let [costs] = design
            .draw(dice, Dice::normal, |it, shared| [(0.8 * shared + 0.6 * it.normal()).exp()]);
        (positive_mean(&costs), 0.5_f64.exp())
    });
}

#[test]
fn of_ratios_of_shares_and_kappa() {
    for tie in [0.0, 0.6, 0.95] {
        // Both set-ups find the same families easy, and the second solves a part of what the first does.
        let draw = |dice: &mut Dice, design: Design| {
            let (first, ratio) = (dice.between(0.2, 0.9), dice.between(0.5, 1.0));
            let clusters = design.draw(
                dice,
                |it| chance(it, first, tie),
                |it, &own| {
                    let (a, b) = (design.solved(it, own), design.solved(it, ratio * own));
                    [a, b, a * b]
                },
            );
            (clusters, first, ratio)
        };
        check(&format!("ratios of shares, tied by {tie}"), |dice, design| {
            let ([before, after, _], _, ratio) = draw(dice, design);
            (share_ratio(&before, &after), ratio)
        });
        check(&format!("kappa, tied by {tie}"), |dice, design| {
            let ([first, second, both], a, ratio) = draw(dice, design);
            let table = |index: usize| Outcomes {
                tasks: first[index].weight,
                first: first[index].sum,
                second: second[index].sum,
                both: both[index].sum,
            };
            let (b, covariance) = (a * ratio, ratio * tie * tie * a * (1.0 - a));
            (
                kappa(&Vec::from_iter((0..first.len()).map(table))),
                2.0 * covariance / (a + b - 2.0 * a * b),
            )
        });
    }
}

#[test]
fn of_rank_correlations() {
    check("rank correlations", |dice, design| {
        let r = dice.between(0.0, 0.95);
        let pair = |it: &mut Dice| {
            let x = it.normal();
            (x, r * x + (1.0 - r * r).sqrt() * it.normal())
        };
        let [xs, ys] = design.draw(dice, pair, |_, &(x, y)| [x, y]);
        let copies = |(x, y): (&Cluster, &Cluster)| {
            vec![(x.sum / x.weight, y.sum / y.weight); x.weight as usize]
        };
        let pairs: Vec<_> = xs.iter().zip(&ys).flat_map(copies).collect();
        (
            rank_correlation(&pairs, effective_count(&xs)),
            6.0 / std::f64::consts::PI * (r / 2.0).asin(),
        )
    });
}

#[test]
fn an_effect_of_the_detectable_size_is_found_about_four_times_in_five() {
    let mut dice = Dice::new(2);
    let mut noise = || Vec::from_iter((0..14).map(|_| dice.normal()));
    let size =
        median((0..200).filter_map(|_| detectable_mean(&crate::singles(&noise()), 1))).unwrap();
    let is_found =
        |_: &_| is_above_zero(&crate::singles(&Vec::from_iter(noise().iter().map(|it| it + size))));
    let found = (0..500).filter(is_found).count();
    assert!((365..=435).contains(&found), "{found} of 500");
}

/// Each study is planned from a pilot of its own, and has the very effect that this promised to find.
#[test]
fn a_planned_effect_is_found_four_times_in_five() {
    const PLANS: usize = 1000;
    let mut dice = Dice::new(3);
    for (pilot, tasks, tests) in [(3, 6, 1), (4, 9, 10), (3, 30, 1), (6, 60, 5), (20, 200, 1)] {
        let is_found = |values: Vec<f64>| {
            let differences = crate::singles(&values);
            let is_strong = || sign_flip_p(&differences) <= LEVEL / tests as f64;
            is_above_zero(&differences) && (tests == 1 || is_strong())
        };
        let (mut means, mut shares) = (0, 0);
        for _ in 0..PLANS {
            let mut noise =
                |size, shift: f64| Vec::from_iter((0..size).map(|_| dice.normal() + shift));
            let effect = planned_mean(&crate::singles(&noise(pilot, 0.0)), tasks, tests).unwrap();
            means += usize::from(is_found(noise(tasks, effect)));

            // A tenth of the tasks are gained by chance, and a tenth are lost.
            let mut changes = |size, effect: f64| {
                let change = |lot: f64| {
                    f64::from(lot < 0.1 + effect) - f64::from(lot >= (0.1 + effect).max(0.9))
                };
                Vec::from_iter((0..size).map(|_| change(dice.between(0.0, 1.0))))
            };
            let effect =
                planned_share(&crate::singles(&changes(pilot, 0.0)), tasks, tests).unwrap();
            shares += usize::from(is_found(changes(tasks, effect)));
        }
        let [means, shares] = [means, shares].map(|it| it as f64 / PLANS as f64);
        println!("{tasks} tasks from {pilot}, one of {tests}: means {means}, shares {shares}");
        assert!((0.75..0.87).contains(&means) && shares >= 0.75, "{tasks}: {means}, {shares}");
    }
    assert_eq!((fewest_clusters(1), planned_share(&[], 6, 2)), (FEWEST_CLUSTERS, None));
}
