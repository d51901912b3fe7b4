//! A pattern across processes.

use rustix::process::Signal;

use crate::common::Sandbox;
use crate::held::{holder, with_scratch};
use crate::kit::{Server, worker};

const JOB: &str = "--board 4x3 --tiles 1-6 --locked 9";
const PICTURE: &str = "1 2 3 4/5 6 * */@ * * *";

#[test]
fn workers_that_hold_or_share_the_levels_give_the_table_and_antipodes_of_one_machine() {
    for (metric, store) in [("mtm", ""), ("stm", "--store store")] {
        let sandbox = Sandbox::new();
        let alone =
            sandbox.run(&format!("count {JOB} --metric {metric} --format tsv --antipodes alone.txt")).succeeded();
        let server =
            Server::start(&sandbox, &format!("{JOB} --metric {metric} --audit 20% --antipodes last.txt {store}"));
        assert_eq!(server.status_when("a status", |_| true)["goal"], PICTURE);
        let workers = match store {
            "" => [holder(&sandbox, "a", ""), with_scratch(&sandbox, "b")],
            _ => ["a", "b"].map(|name| worker(&sandbox, name, "--address-file address --store store")),
        };
        workers.into_iter().for_each(|worker| drop(worker.finish().succeeded()));
        let status = server.status_when("the end of the count", |status| status["complete"] == true);
        assert!(status["job_units_recomputed"].as_u64() > Some(0) && status["published"][0].is_null(), "{status}");
        let shown = sandbox.run(&format!("status --server {}", server.address)).succeeded();
        assert!(shown.stdout.starts_with(&format!("Pattern {PICTURE}; {metric}")), "{shown:?}");
        server.process.signal(Signal::TERM);
        assert_eq!(server.process.finish().succeeded().data(), alone.data());
        let [alone, served] = ["alone.txt", "last.txt"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
        assert!(!alone.is_empty() && alone == served);
    }
}
