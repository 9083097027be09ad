//! What must hold for any sample.

use fairlap_stats::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::singles;

/// Two shares for each of some clusters of unequal size.
fn paired_shares() -> impl Strategy<Value = (Vec<Cluster>, Vec<Cluster>)> {
    let cluster = (1..6_u8).prop_flat_map(|size| (0..=size, 0..=size, Just(size)));
    let of = |hits: u8, size: u8| Cluster { sum: hits.into(), weight: size.into() };
    prop::collection::vec(cluster, 1..12)
        .prop_map(move |all| all.into_iter().map(|(a, b, size)| (of(a, size), of(b, size))).unzip())
}

fn is_ordered(estimate: Option<Estimate>) -> bool {
    estimate
        .is_none_or(|it| it.interval.is_none_or(|(low, high)| low <= it.value && it.value <= high))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8), cases: 500, failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_interval_holds_its_estimate((first, second) in paired_shares()) {
        let table = |(a, b): (&Cluster, &Cluster)| {
            Outcomes { tasks: a.weight, first: a.sum, second: b.sum, both: a.sum.min(b.sum) }
        };
        let pairs: Vec<_> = first.iter().zip(&second).map(|(a, b)| (a.sum, b.sum)).collect();
        let all = [
            clustered_share(&first),
            clustered_mean(&first),
            positive_mean(&first),
            sign_flip_mean(&first),
            share_ratio(&first, &second),
            kappa(&Vec::from_iter(first.iter().zip(&second).map(table))),
            rank_correlation(&pairs, effective_count(&first)),
        ];
        prop_assert!(all.into_iter().all(is_ordered), "{all:?}");
    }

    #[test]
    fn copies_of_a_task_add_no_certainty((clusters, _) in paired_shares()) {
        let copied: Vec<_> =
            clusters.iter().map(|it| Cluster { sum: 16.0 * it.sum, weight: 16.0 * it.weight }).collect();
        prop_assert_eq!(clustered_share(&clusters), clustered_share(&copied));
    }

    #[test]
    fn the_test_and_its_interval_agree(differences in prop::collection::vec(-1.0..2.0, 1..40)) {
        let clusters = singles(&differences);
        let (low, high) = sign_flip_mean(&clusters).unwrap().interval.unwrap_or((-1.0, 1.0));
        prop_assert_eq!(sign_flip_p(&clusters) <= LEVEL, low > 0.0 || high < 0.0);
        prop_assert_eq!(is_above_zero(&clusters), low > 0.0);
    }
}
