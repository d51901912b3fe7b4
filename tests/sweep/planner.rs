//! `count --estimate`, with `--nodes` or `--machine`.

use serde_json::Value;

use crate::common::Sandbox;

fn plan(cluster: &str) -> Value {
    let run = Sandbox::new().run(&format!("count --estimate --board 4x3 --format json {cluster}")).succeeded();
    assert_eq!(run.stderr, "");
    run.stdout.parse().unwrap()
}

#[test]
fn a_plan_names_what_limits_it_on_nodes_larger_than_this_machine() {
    let nodes = "--threads 512 --memory 9TB --scratch-limit 1GB";
    let on_link = plan(&format!("--nodes 3 {nodes} --disk-speed 1GB/s --network 80kbit"));
    let on_disk = plan(&format!("--nodes 3 {nodes} --disk-speed 10kB/s --network 10Gbit"));
    let alone = plan("--nodes 1 --threads 1 --memory 1GiB --network 80kbit");
    assert_eq!([&on_link, &on_disk, &alone].map(|plan| &plan["limited_by"]), ["network", "disk", "cpu"]);
    assert!(alone["network_bytes"] == 0 && alone["disk_bytes"] == 0 && on_link["threads"] == 512);
    assert!(on_link["fits"] == true && on_link["method"].as_str().unwrap().starts_with("A projection"));

    // The busiest of three links carries from a third of the bytes to all of them.
    let figure = |plan: &Value, key: &str| plan[key].as_f64().unwrap();
    let carried = figure(&on_link, "seconds") * 1e4 / figure(&on_link, "network_bytes");
    assert!((0.33..1.0).contains(&carried), "{on_link}");
    assert!(figure(&on_link, "node_bytes") > figure(&alone, "node_bytes") / 3.0);
}

#[test]
fn each_change_that_a_plan_advises_makes_it_fit() {
    for (cluster, advised) in [("--nodes 2 --memory 160MiB", 4), ("--nodes 2 --scratch-limit 8MB --memory 1GiB", 3)] {
        let short = plan(&format!("--threads 1 {cluster}"));
        assert_eq!(short["fits"], false, "{short}");
        let advice = short["method"].as_str().unwrap().split_once("would with ").unwrap().1;
        let changes: Vec<_> = advice.trim_end_matches('.').split(", or ").collect();
        assert_eq!(changes.len(), advised, "{advice}");
        for change in changes {
            let flag = change.split(' ').next().unwrap();
            let words: Vec<_> = cluster.split(' ').collect();
            let kept: Vec<_> = words.chunks(2).filter(|pair| pair[0] != flag).map(|pair| pair.join(" ")).collect();
            assert_eq!(plan(&format!("--threads 1 {} {change}", kept.join(" ")))["fits"], true, "{change}");
        }
    }
}

#[test]
fn unequal_machines_share_the_work_by_their_threads_as_far_as_their_room_allows() {
    let pair = |plan: &Value, key: &str| [0, 1].map(|machine| plan[key][machine].as_f64().unwrap());
    let two = |room: &str| {
        plan(&format!(
            "--memory 8GiB --scratch-limit 1GB --machine threads=6,scratch-limit={room} --machine nodes=2,threads=1"
        ))
    };
    let (roomy, cramped) = (two("1GB"), two("10MB"));
    assert!(roomy["fits"] == true && cramped["fits"] == true && pair(&roomy, "nodes") == [1.0, 2.0]);
    let [fast, slow] = pair(&roomy, "work_percent");
    assert!((65.0..85.0).contains(&fast) && (fast + 2.0 * slow - 100.0).abs() < 0.1, "{roomy}");
    assert!(pair(&cramped, "work_percent")[0] < fast - 10.0 && pair(&cramped, "node_bytes")[0] <= 1e7, "{cramped}");

    let short = plan("--memory 8GiB --machine scratch-limit=5MB --machine scratch-limit=1MB");
    let advice = short["method"].as_str().unwrap().split_once("would with ").unwrap().1;
    let more = advice.split_once(" more room").unwrap().0;
    let mended = plan(&format!(
        "--memory 8GiB --machine scratch-limit=5MB --machine scratch-limit=1MB --machine scratch-limit={more} --machine scratch-limit=10MB"
    ));
    assert!(short["fits"] == false && mended["fits"] == true, "{short}\n{mended}");
}

#[test]
fn a_cluster_that_makes_no_sense_is_refused() {
    for (arguments, phrase) in [
        ("--nodes 3", "--estimate"),
        ("--estimate --nodes 0", "--nodes"),
        ("--estimate --network 1Gbit", "--nodes"),
        ("--estimate --nodes 3 --network 10G", "10Gbit"),
        ("--estimate --nodes 3 --disk-speed 1GB/s", "--scratch-limit"),
        ("--machine threads=2", "--estimate"),
        ("--estimate --nodes 2 --machine threads=2", "--machine"),
        ("--estimate --machine cores=2", "nodes, threads, memory"),
        ("--estimate --machine threads=0", "threads"),
        ("--estimate --machine nodes=9000 --machine nodes=9000", "at most 10000"),
        ("--estimate --nodes 3 --store here", "--store"),
        ("--estimate --nodes 3 --engine scatter", "plans a sweep"),
    ] {
        Sandbox::new().run(&format!("count --board 3x3 {arguments}")).failed(2, &[phrase]);
    }
}
