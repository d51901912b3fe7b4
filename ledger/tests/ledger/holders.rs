//! Levels that the workers hold. The cluster's tests have the real engine and the network.

use std::time::Duration;

use fifteen_ledger::{Ledger, Settings};
use fifteen_shared::holding::{Holding, Peer};

use crate::toy::{Player, START, Toy, at};

#[test]
fn silence_is_held_against_a_worker_only_while_another_is_heard() {
    let mut ledger = Ledger::in_memory(Toy::new(1, 10), Settings::default(), START);
    ledger.hold_levels(Vec::new(), Duration::from_secs(20), None, START).unwrap();
    let [mut first, _] = [1, 2].map(|id| {
        let mut worker = Player::join(&mut ledger, "a", 1);
        worker.report.holding =
            Some(Holding { id, inventory: Some((Peer::default(), Vec::new())), ..Holding::default() });
        worker.tell(&mut ledger, START);
        worker
    });
    // The server hears nobody for far longer than its patience, and then only the first.
    let mut holders_at = |second| {
        ledger.tick(at(second));
        first.tell(&mut ledger, at(second));
        ledger.progress(at(second)).workers.iter().filter(|worker| worker.held_bytes.is_some()).count()
    };
    assert!((100..=120).all(|second| holders_at(second) == 2));
    assert_eq!([121, 122].map(holders_at)[1], 1);
}
