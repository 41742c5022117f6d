use std::collections::BTreeSet;

use tiphys_addons::{Contender, ProfileId, arbitrate};
use tiphys_model::ObjectKey;

#[test]
fn profiles_come_to_rest_with_one_holder_of_the_lowest_tier() {
    let mut random = fastrand::Rng::with_seed(10);
    let keys: Vec<_> = (0..5).map(|at| ObjectKey::new("", "ConfigMap", "default", &at.to_string())).collect();
    let ids = ["a", "b", "c", "d"].map(|name| ProfileId { namespace: String::new(), name: name.into() });
    for _ in 0..300 {
        let tiers: [i64; 4] = std::array::from_fn(|_| random.i64(1..4));
        let continues = random.bool();
        let wants: [BTreeSet<_>; 4] = std::array::from_fn(|_| keys.iter().filter(|_| random.bool()).cloned().collect());
        let mut holds: [BTreeSet<ObjectKey>; 4] = Default::default();
        let mut changes = 0;
        for round in 0..10 {
            let mut order = [0, 1, 2, 3];
            random.shuffle(&mut order);
            for at in order {
                let mut all: Vec<_> =
                    (0..4).map(|it| Contender { profile: &ids[it], tier: tiers[it], holds: &holds[it] }).collect();
                let granted = arbitrate(all.remove(at), &wants[at], continues, &all).granted;
                changes += usize::from(round > 7 && granted != holds[at]);
                holds[at] = granted;
            }
        }
        assert_eq!(changes, 0);
        for key in &keys {
            let tiers_in = |sets: &[BTreeSet<ObjectKey>]| {
                (0..4).filter(|at| sets[*at].contains(key)).map(|at| tiers[at]).collect::<Vec<_>>()
            };
            let (held, lowest) = (tiers_in(&holds), tiers_in(&wants).into_iter().min());
            assert!(held.len() <= 1 && (!continues || held.first().copied() == lowest));
        }
    }
}
