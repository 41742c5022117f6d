//! Which replica should hold which cluster. Every replica works this out alike, and carries out its own part.

use std::cmp::Reverse;

/// `holders` has each cluster's replica, counted from 0, or `None` for a vacant one. The result is as even as can be,
/// and moves as few as that allows. There must be a replica.
pub(super) fn allot(replicas: usize, holders: &[Option<usize>]) -> Vec<usize> {
    let mut by_load: Vec<usize> = (0..replicas).collect();
    by_load.sort_by_cached_key(|replica| Reverse(holders.iter().filter(|holder| **holder == Some(*replica)).count()));
    let mut room = vec![holders.len() / replicas; replicas];
    by_load.iter().take(holders.len() % replicas).for_each(|replica| room[*replica] += 1);

    let mut stays = |replica: &usize| room[*replica].checked_sub(1).map(|left| room[*replica] = left).is_some();
    let kept: Vec<Option<usize>> = holders.iter().map(|holder| holder.filter(&mut stays)).collect();
    let mut places = room.into_iter().enumerate().flat_map(|(replica, room)| std::iter::repeat_n(replica, room));
    kept.into_iter().filter_map(|holder| holder.or_else(|| places.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_gets_its_part_and_the_rest_stay() {
        assert_eq!(allot(2, &[Some(0); 5]), [0, 0, 0, 1, 1]);
        assert_eq!(allot(3, &[Some(2), None, Some(1), Some(2)]), [2, 0, 1, 2]);
        assert_eq!(allot(3, &[Some(2)]), [2]);
    }

    /// Replicas act one Lease at a time, in any order, and look again after each.
    #[test]
    fn any_order_of_steps_ends_even_and_moves_no_cluster_twice() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..500 {
            let replicas = random.usize(1..6);
            let mut holders: Vec<_> =
                (0..random.usize(0..30)).map(|_| random.bool().then(|| random.usize(..replicas))).collect();
            let mut takings = vec![0; holders.len()];
            loop {
                let plan = allot(replicas, &holders);
                let unsettled: Vec<_> = (0..holders.len()).filter(|at| holders[*at] != Some(plan[*at])).collect();
                let Some(at) = random.choice(unsettled) else { break };
                holders[at] = holders[at].is_none().then_some(plan[at]);
                takings[at] += usize::from(holders[at].is_some());
                assert!(takings[at] <= 1);
            }
            let loads = (0..replicas).map(|replica| holders.iter().filter(|it| **it == Some(replica)).count());
            assert!(loads.clone().max().unwrap() - loads.min().unwrap() <= 1);
        }
    }
}
