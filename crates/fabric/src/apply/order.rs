//! The order in which switches change.

/// Groups switches, each given with whether it must change alone. The first wave is one switch, a leaf if possible.
pub(super) fn waves(pending: &[(usize, bool)], batch: usize) -> Vec<Vec<usize>> {
    let of_kind = |alone: bool| pending.iter().filter(move |(_, is_alone)| *is_alone == alone).map(|(index, _)| *index);
    let together: Vec<_> = of_kind(false).collect();
    let (canary, rest) = together.split_at(together.len().min(1));
    let batches = canary.chunks(1).chain(rest.chunks(batch.max(1))).map(<[usize]>::to_vec);
    batches.chain(of_kind(true).map(|index| vec![index])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_leaf_goes_first_and_spines_go_alone() {
        let pending = [(0, true), (1, false), (2, false), (3, true), (4, false), (5, false)];
        assert_eq!(waves(&pending, 2), [vec![1], vec![2, 4], vec![5], vec![0], vec![3]]);
        assert_eq!(waves(&[(0, true), (1, true)], 8), [[0], [1]]);
        assert!(waves(&[], 8).is_empty());
    }
}
