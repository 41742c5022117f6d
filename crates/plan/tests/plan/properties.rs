//! Seeded random fleets.

use fastrand::Rng;
use serde_json::Value;
use tiphys_model::names::annotation::TRACKING_ID;
use tiphys_model::{ObjectExt, ObjectKey, Phase};
use tiphys_plan::cascade::{self, Cascade};
use tiphys_plan::{Desired, Plan, Request, Results, SyncOptions};

use crate::world::{APP, World, desire, object, request};

const SEEDS: u64 = 600;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn objects(rng: &mut Rng) -> Vec<Value> {
    let one = |rng: &mut Rng| {
        let kind = pick(
            rng,
            &[
                "ConfigMap",
                "Secret",
                "Deployment",
                "Job",
                "Namespace",
                "CustomResourceDefinition",
                "PersistentVolumeClaim",
            ],
        );
        let extra = pick(
            rng,
            &[
                "v=0",
                "v=0",
                "v=0",
                "sync-wave=-2",
                "sync-wave=3",
                "hook=PreSync",
                "hook=PostSync",
                "sync-options=Prune=false",
                "sync-options=Replace=true",
                "sync-options=PruneLast=true",
            ],
        );
        object(&format!("{kind}/{} {extra} v={}", pick(rng, &["a", "b", "c"]), rng.u8(..2)))
    };
    (0..rng.usize(..12)).map(|_| one(rng)).collect()
}

/// Objects of ours, of a rival, of nobody, and copies of ours under another name.
fn world(rng: &mut Rng) -> World {
    let mut world = World::default();
    world.add(&desire(APP, &objects(rng)).unwrap());
    for (key, mut copy) in world.objects.clone().into_iter().filter(|_| rng.u8(..4) == 0) {
        copy["metadata"]["name"] = "copy".into();
        world.objects.insert(ObjectKey::new(key.group(), key.kind(), key.namespace(), "copy"), copy);
    }
    world.add(&desire("rival", &objects(rng)).unwrap());
    for live in world.objects.values_mut().filter(|_| rng.u8(..5) == 0) {
        live["metadata"]["annotations"].take();
    }
    world.rivals = world.objects.keys().filter(|_| rng.u8(..6) == 0).cloned().collect();
    world
}

/// Judged from the mark's text, apart from the code under test.
fn may_go(world: &World, key: &ObjectKey) -> bool {
    let mark = format!("{APP}:{}/{}:web/{}", key.group(), key.kind(), key.name());
    world.objects[key].annotation(TRACKING_ID) == Some(&mark) && !key.is_crd() && !world.rivals.contains(key)
}

#[test]
fn a_sync_converges_and_deletes_only_its_own() {
    let (mut succeeded, mut deleted) = (0, 0);
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (before, desired) = (world(rng), desire(APP, &objects(rng)).unwrap());
        let options =
            SyncOptions::parse(pick(rng, &["", "PruneLast=true", "Force=true,Replace=true", "Force=true"]).split(','))
                .0;
        let request = Request { options, automatic: rng.bool(), prune: rng.u8(..4) > 0, ..request() };
        let mut after = before.clone();
        let (phase, message) = after.run(&desired, &request, &mut Results::default());

        for key in before.objects.keys().filter(|key| !after.objects.contains_key(key)) {
            assert!(
                request.prune && may_go(&before, key) && desired.get(key).is_none(),
                "seed {seed}: {key} was deleted"
            );
            deleted += 1;
        }
        if phase == Phase::Failed {
            assert!(after.log.is_empty() && message.contains("belongs to Application rival"), "seed {seed}: {message}");
            continue;
        }
        assert_eq!(phase, Phase::Succeeded, "seed {seed}: {message}");
        succeeded += 1;
        let again = Plan::sync(&after.compare(&desired), &Request { hooks: false, ..request });
        let left: Vec<_> = again.steps.iter().filter(|step| step.changes_something()).map(|step| &step.key).collect();
        assert!(left.is_empty(), "seed {seed}: {left:?} is still to do");
    }
    assert!(succeeded > SEEDS / 2 && deleted > SEEDS / 2, "too few cases tested anything");
}

#[test]
fn a_cascade_deletes_all_of_its_own_and_nothing_else() {
    for seed in 0..SEEDS {
        let before = world(&mut Rng::with_seed(seed));
        let mut after = before.clone();
        while let Cascade::Delete(doomed) =
            cascade::next(&after.compare(&Desired::default()), SyncOptions::default(), None, false)
        {
            after.objects.retain(|key, _| doomed.iter().all(|entry| entry.key != *key));
        }
        for key in before.objects.keys() {
            assert_eq!(after.objects.contains_key(key), !may_go(&before, key), "seed {seed}: {key}");
        }
    }
}
