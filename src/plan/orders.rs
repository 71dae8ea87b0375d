//! Which load orders to try.

use std::collections::BTreeSet;

use itertools::Itertools;

const EXHAUSTIVE_UP_TO: usize = 4;
const CANDIDATES_PER_ORDER: usize = 30;

/// Orders of `0..count`, the configured one first. Every one of them up to four plugins; beyond that, a set in
/// which every three plugins stand in every order.
pub fn orders(count: usize) -> Vec<Vec<usize>> {
    if count <= EXHAUSTIVE_UP_TO {
        return (0..count).permutations(count).collect();
    }
    let mut uncovered: BTreeSet<(usize, usize, usize)> =
        (0..count).permutations(3).map(|it| (it[0], it[1], it[2])).collect();
    let (mut chosen, mut next) = (Vec::new(), (0..count).collect_vec());
    loop {
        // An order and its reverse never cover the same triple.
        for order in [next.clone(), next.into_iter().rev().collect()] {
            triples(&order).for_each(|triple| _ = uncovered.remove(&triple));
            chosen.push(order);
        }
        let Some(&(a, b, c)) = uncovered.first() else { return chosen };
        let candidates =
            (0..CANDIDATES_PER_ORDER).map(|seed| with_triple(shuffled(count, (chosen.len(), seed)), [a, b, c]));
        next = candidates
            .max_by_key(|order| triples(order).filter(|it| uncovered.contains(it)).count())
            .expect("there are candidates");
    }
}

fn triples(order: &[usize]) -> impl Iterator<Item = (usize, usize, usize)> {
    order.iter().copied().tuple_combinations()
}

/// The same on every machine, so that shards and reruns agree.
fn shuffled(count: usize, seed: (usize, usize)) -> Vec<usize> {
    (0..count).sorted_by_cached_key(|item| crate::digest::of_value(&(seed, item))).collect()
}

/// Puts those three in that order, so that every round covers something new.
fn with_triple(mut order: Vec<usize>, triple: [usize; 3]) -> Vec<usize> {
    order.iter_mut().filter(|it| triple.contains(it)).zip(triple).for_each(|(place, item)| *place = item);
    order
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn four_plugins_get_every_order() {
        assert_eq!(orders(4).into_iter().unique().count(), 24);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 8, ..Default::default() })]

        #[test]
        fn every_three_plugins_stand_in_every_order(count in 5..21usize) {
            let all = orders(count);
            prop_assert_eq!(&all[0], &(0..count).collect_vec());
            prop_assert!(all.len() <= 36 && all.iter().all(|order| order.iter().copied().sorted().eq(0..count)));
            prop_assert_eq!(all.iter().flat_map(|order| triples(order)).unique().count(), count * (count - 1) * (count - 2));
        }
    }
}
