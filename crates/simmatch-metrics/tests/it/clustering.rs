use proptest::prelude::*;
use simmatch_metrics::*;

use crate::{assert_close, quick};

fn scores(truth: &[usize], found: &[usize]) -> [f64; 3] {
    [matched_accuracy, adjusted_rand_index, normalized_mutual_information]
        .map(|score| score(truth, found).unwrap())
}

/// The most samples matched by giving the true labels from `label` on a `free` name each.
fn most_matched(pairs: &[(usize, usize)], label: usize, free: u8) -> usize {
    let with = |name: usize| {
        let count = pairs.iter().filter(|pair| **pair == (label, name)).count();
        count + most_matched(pairs, label + 1, free & !(1 << name))
    };
    (0..6).filter(|name| free >> name & 1 == 1).map(with).max().unwrap_or(0)
}

#[test]
fn scores_of_a_worked_example() {
    let found = scores(&[0, 0, 0, 1, 1, 1, 2, 2, 2, 2], &[1, 1, 0, 0, 0, 0, 2, 2, 2, 1]);
    for (found, expected) in found.into_iter().zip([0.8, 0.431818, 0.618066]) {
        assert_close(found, expected, 1e-6);
    }
}

#[test]
fn equal_partitions_score_one_whatever_their_labels() {
    let each: Vec<usize> = (0..50_000).collect();
    let renamed: Vec<usize> = each.iter().map(|label| usize::MAX - 7 * label).collect();
    for found in [scores(&each, &renamed), scores(&[4, 4], &[9, 9]), scores(&[1], &[0])] {
        found.into_iter().for_each(|score| assert_close(score, 1.0, 1e-12));
    }
    assert_eq!(scores(&[0, 0, 0, 0], &[0, 1, 2, 3]), [0.25, 0.0, 0.0]);
    assert!(matched_accuracy(&[], &[]).is_err() && adjusted_rand_index(&[1], &[1, 2]).is_err());
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn accuracy_equals_the_best_of_all_renamings(
        pairs in prop::collection::vec((0..6_usize, 0..6_usize), 1..80),
    ) {
        let (truth, found): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let expected = most_matched(&pairs, 0, 0b11_1111) as f64 / pairs.len() as f64;
        prop_assert_eq!(matched_accuracy(&truth, &found)?, expected);
        prop_assert_eq!(matched_accuracy(&found, &truth)?, expected);
    }
}
