//! The heaviest one-to-one matching of rows to columns, by shortest augmenting paths
//! (Jonker & Volgenant 1987). Only listed pairs are stored, so sparse tables stay small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The column matched to each row, if any. `edges[row]` lists (column, weight) pairs.
pub(crate) fn heaviest_matching(edges: &[Vec<(usize, f64)>], columns: usize) -> Vec<Option<usize>> {
    // Column `columns + row` is private to its row, weighs nothing and stands for "unmatched".
    let all = columns + edges.len();
    let (mut price, mut profit) = (vec![0.0; all], vec![0.0; edges.len()]);
    let (mut owner, mut owned) = (vec![None::<usize>; all], vec![usize::MAX; edges.len()]);
    let (mut distance, mut reached_from) = (vec![f64::INFINITY; all], vec![0; all]);
    let (mut queue, mut seen) = (BinaryHeap::new(), Vec::new());
    for start in 0..edges.len() {
        let options = |row: usize| edges[row].iter().copied().chain([(columns + row, 0.0)]);
        let gains = options(start).map(|(column, weight)| weight - price[column]);
        profit[start] = gains.fold(0.0, f64::max);
        let (mut row, mut length) = (start, 0.0);
        let mut end = loop {
            for (column, weight) in options(row) {
                let through = length + (profit[row] + price[column] - weight).max(0.0);
                if through < distance[column] {
                    (distance[column], reached_from[column]) = (through, row);
                    seen.push(column);
                    // Nonnegative floats order as their bits do. Free columns win ties.
                    queue.push(Reverse((through.to_bits(), owner[column].is_some(), column)));
                }
            }
            let nearest = std::iter::from_fn(|| queue.pop())
                .find(|Reverse((bits, _, column))| *bits == distance[*column].to_bits());
            let Reverse((_, _, column)) = nearest.expect("the start's private column is free");
            length = distance[column];
            match owner[column] {
                Some(next) => row = next,
                None => break column,
            }
        };
        profit[start] -= length;
        for column in seen.drain(..) {
            let rise = length - std::mem::replace(&mut distance[column], f64::INFINITY);
            if let Some(row) = owner[column].filter(|_| rise > 0.0) {
                price[column] += rise;
                profit[row] -= rise;
            }
        }
        queue.clear();
        while end != usize::MAX {
            let row = reached_from[end];
            owner[end] = Some(row);
            end = std::mem::replace(&mut owned[row], end);
        }
    }
    owned.into_iter().map(|column| (column < columns).then_some(column)).collect()
}
