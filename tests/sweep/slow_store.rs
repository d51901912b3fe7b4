//! A server whose store does not answer.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fifteen_ledger::{Clock, Inventory, Keep, Ledger, Settings, StoreThread};
use fifteen_machine::{Resources, UnitSolver, Watch};
use fifteen_server::{Access, Config, Server};
use fifteen_shared::exchange::{Report, Solved};
use fifteen_shared::{Engine, Job, Metric, Puzzle};
use fifteen_sweep::{SweepPlan, Sweeper};
use fifteen_worker::remote::{Client, Connection, Locator, Remote};
use fifteen_worker::{Answer, Ending, Source, Stop};

#[test]
fn leases_and_status_do_not_wait_for_the_store() {
    let job = Job::new(Puzzle::standard("4x3".parse().unwrap()), Metric::Mtm, Some(3), None, Engine::Sweep).unwrap();
    let sweeper = Arc::new(Sweeper::prepare(&job, &Resources::in_memory(1 << 30)).unwrap());
    let (gate, (arriving, arrived)) = (Arc::new(Mutex::new(())), mpsc::channel());
    let (shut, store, own_gate) = (gate.lock().unwrap(), sweeper.store().clone(), gate.clone());
    let store_thread = StoreThread::start(move |request| {
        arriving.send(()).unwrap();
        drop(own_gate.lock());
        store.execute(request)
    });
    let clock = Clock::start();
    let mut ledger = Ledger::in_memory(sweeper.plan().clone(), Settings::default(), clock.now());
    ledger.keep_store(Inventory { room: 1 << 30, ..Inventory::default() }, Keep::Nothing).unwrap();
    let (listen, build) = ("127.0.0.1:0".parse().unwrap(), String::new());
    let server =
        Server::bind(Config { listen, access: Access::default(), tls: None, build, exit_when_done: false }).unwrap();
    let (address, stopper) = (server.address().to_string(), server.stopper());
    let serving =
        thread::spawn(move || server.with_store_thread(store_thread.unwrap()).run(&mut ledger, clock, |_| {}));
    let client =
        || Client::new(Connection { locator: Locator::Url(address.parse().unwrap()), token: None, authority: None });
    let join = || {
        let mut remote = Remote::new(client().unwrap(), Duration::from_secs(120), Stop::default());
        remote.job("test", |job| Arc::new(SweepPlan::new(job))).unwrap();
        remote.join(fifteen_worker::identify("worker", "host", "test", 1, &*sweeper)).unwrap();
        remote
    };

    // With the store stuck in its first call, a whole round is leased, and all of it counts but the two units of the goal's classes.
    arrived.recv().unwrap();
    let (mut remote, mut report, mut leased) = (join(), Report { wants_work: true, ..Report::default() }, 0);
    while leased < 12 {
        report.sequence += 1;
        let Ok(Answer::Reply(reply)) = remote.exchange(&report) else { panic!("no answer") };
        let lease = reply.lease.unwrap();
        let outcomes = lease.tasks.iter().map(|task| sweeper.solve(task, &Watch::default()).unwrap());
        report.solved =
            outcomes.map(|outcome| Solved { lease: lease.id, outcome, took: Duration::from_secs(1) }).collect();
        leased += lease.tasks.len();
    }
    remote.exchange(&Report { sequence: 99, leaving: true, ..report }).unwrap();
    let status =
        std::iter::repeat_with(|| client().unwrap().status("test").unwrap()).find(|it| it.progress == 1.0).unwrap();
    assert_eq!((status.round, status.units_solved, arrived.try_iter().count()), (0, 10, 0));

    drop(shut);
    assert_eq!(fifteen_worker::work(&mut join(), sweeper.clone(), &Stop::default()).unwrap(), Ending::Complete);
    stopper.stop();
    serving.join().unwrap().unwrap();
}
