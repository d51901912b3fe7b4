//! A board above 16 cells.

use serde_json::json;

use crate::common::Sandbox;
use crate::kit::{Server, query, worker};

#[test]
fn workers_with_unequal_tables_audit_one_another() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--board 5x5 --metric stm --depth 17 --audit all");
    let status = server.status_when("a snapshot", |_| true);
    assert_eq!((&status["coset_size"], &status["engine"]), (&json!("562000363888803840000"), &json!("sift")));
    let text = sandbox.run("status --address-file address").succeeded().stdout;
    assert!(text.contains("13,800 cosets of size 562,000,363,888,803,840,000"), "{text}");

    let settings = [("a", "--radius 10 --kernel plain"), ("b", "--radius 14")];
    let workers = settings.map(|(name, own)| worker(&sandbox, name, &format!("--address-file address {own}")));
    workers.into_iter().for_each(|worker| _ = worker.finish().succeeded());
    let status = server.status_when("the end", |status| status["complete"] == true);
    assert!(status["verdict"].as_str().unwrap().contains("0 to 17: agrees"), "{status}");
    assert_eq!((&status["units_recomputed"], &status["units_disputed"]), (&status["units_total"], &json!(0)));
    assert_eq!(status["cosets_solved"], 13_800);
    assert_eq!(status["units_total"], query(&sandbox, "SELECT count(*) FROM counted"));
}
