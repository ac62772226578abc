//! The real desk, reconciler, janitor and jobs, over a store and a queue that fail as a seed dictates.
//!
//! `TROMMEL_SEEDS=0..10000 cargo test --release --test simulation` runs other seeds.

mod client;
mod link;
mod workload;
mod world;

use std::{collections::BTreeMap, env, ops::Range};

use client::Client;
use trommel_transport::ObjectStore;
use world::World;

/// What happened, and how often.
type Tally = BTreeMap<&'static str, u64>;

fn simulate(seed: u64) -> Tally {
    fastrand::seed(seed);
    let world = World::new((0..fastrand::usize(1..=2)).map(Client::new).collect());
    (0..fastrand::usize(100..1500)).for_each(|_| world.step());
    world.calm_down();
    let mut steps = 0..200_000;
    while !world.is_settled() {
        assert!(steps.next().is_some(), "the loads never end");
        world.step();
    }
    world.patrol_days_later();
    world.audit();
    let state = world.memory.list(&world::at("state"), usize::MAX).unwrap();
    let kept = [world::at("state/loads"), world::at("state/feeds")];
    let litter = state.iter().find(|object| kept.iter().all(|folder| object.location.below(folder).is_none()));
    assert_eq!(litter, None);
    world.tally()
}

fn seeds() -> Range<u64> {
    let Ok(seeds) = env::var("TROMMEL_SEEDS") else { return 0..200 };
    let (first, end) = seeds.split_once("..").expect("TROMMEL_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_load_is_exact_or_clearly_fails() {
    let mut sum = Tally::new();
    for seed in seeds() {
        let tally = std::panic::catch_unwind(|| simulate(seed)).unwrap_or_else(|_| panic!("seed {seed} failed"));
        tally.into_iter().for_each(|(event, count)| *sum.entry(event).or_default() += count);
    }
    println!("{sum:#?}");
    if seeds().count() >= 200 {
        let faults =
            ["death", "freeze", "refusal", "lost reply", "cut body", "lost message", "repeat", "delay", "wipe"];
        let outcomes = ["exact", "repaired", "cancelled", "cancelled too late", "retried", "given up"];
        faults.iter().chain(&outcomes).for_each(|event| assert!(sum.contains_key(event), "no seed had: {event}"));
    }
}

#[test]
fn a_seed_repeats() {
    (0..5).for_each(|seed| assert_eq!(simulate(seed), simulate(seed)));
}
