use super::*;

/// Each series as `name: depth=count ...`, then each sum.
fn read(text: &str) -> Vec<String> {
    let table = TypedTable::read(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"));
    let counts =
        |series: &Series| series.counts.iter().map(|(depth, count)| format!(" {depth}={count}")).collect::<String>();
    let mut found: Vec<_> = table.series.iter().map(|series| format!("{}:{}", series.name(), counts(series))).collect();
    found.extend(table.sums.iter().map(|sum| format!("sum of {}: {}", table.series[sum.series].name(), sum.sum)));
    found.sort();
    found
}

fn error(text: &str) -> String {
    TypedTable::read(text).unwrap_err().to_string()
}

const POSITIONS: &str = "positions: 5=486 6=1457 7=4334";
const REDUCED: &str = "reduced: 5=253 6=752 7=2213";

#[test]
fn every_spelling_of_one_column_reads_the_same() {
    for text in [
        "# A389728\n5 486\n6 1457\n7 4334\n",
        "5 486\r6 1457\r7 4334",
        "depth,positions\r\n5,486\r\n\r\n6,\"1,457\"\r\n7,\"4,334\"\r\n,\r\n",
        "15 puzzle, 5 July 2014\nTiefe;Stellungen\n5;486\n6;1.457\n7;4.334\n",
        "5\t486\n6\t1 457\n7\t4\u{202f}334\n",
        "5      486\n6    1 457\n7    4 334\n",
        "5: 486\n6: 1'457\n7: 4'334\nPosted by someone on 5 July 2014",
        "5, 486\n6, 1,457\n7, 4,334\n",
        "| Moves | Count |\n|--:|--:|\n| 7 | **4,334** |\n| 6 | 1,457 |\n| 5 | 486 |\n",
        "> [code]486 5\n> 1457 6\n> 4334 7[/code]\n",
        ",DEPTH,POSITIONS,ratio\n0,5.0,486.0,3\n1,6.0,1457.0,2.998\n2,7.0,4334.0,2.97\n",
        "Number of moves,Number of positions\n5,486\n6,1457\n7,4334\n",
        "Number solved in these moves\tMove count\n486\t5\n1457\t6\n4334\t7\n",
        "Number of steps;Number\n5;486\n6;1457\n7;4334\n",
        "depth blank positions\n5 0 400\n5 1 86\n6 0 0\n6 1 1457\n6 1 1457\n7 1 34\n7 0 4300\n",
        "depth blank positions\n5 15 486\n6 15 1457\n7 15 4334\n",
        "5 486\n6\t1457\n7   4334\n7 4334\n",
        "Level: 5; found: 486 took: 0:01 (3%)\nLevel: 6; found: 1,457\nLevel: 7; found: 4334\nDone in 7 s",
        "12:00 INFO depth 5: 486 positions; 1 MiB\n12:01 INFO depth 6: 1,457 positions\nINFO depth 7: 4,334 positions",
        "486 states at distance 5\n1457 states at distance 6\n4334 states at distance 7.",
        "[\n{\"depth\": 5, \"count\": 486},\n{\"depth\": 6, \"count\": 1457},\n{\"depth\": 7, \"count\": 4334}\n]",
    ] {
        assert_eq!(read(text), [POSITIONS], "{text}");
    }
}

#[test]
fn columns_are_told_apart_in_any_order_with_or_without_a_header() {
    let cumulative = "cumulative positions: 5=727 6=2184 7=6518";
    for text in [
        "Depth Reduced Positions Total\n5 253 486 727\n6 752 1,457 2,184\n7 2,213 4,334 6,518\n",
        "727 486 5 253\n2184 1457 6 752\n6518 4334 7 2213\n",
        "depth;cumulative;total;mod mirror\n5;727;486;253\n6;2184;1457;752\n7;6518;4334;2213\n",
    ] {
        assert_eq!(read(text), [cumulative, POSITIONS, REDUCED], "{text}");
    }
    assert_eq!(read("# Cumulative\n5 727\n6 2184\n7 6518\n"), [cumulative]);
    assert_eq!(read("depth reduced\n5 253\n6 752\n7 2213\n"), [REDUCED]);
}

#[test]
fn a_sum_row_is_read_with_or_without_its_label() {
    for last in ["Sum 3,218 6,277", "Grand total: 3218 6277", "-----\n  3218 6277"] {
        let text = format!("5 253 486\n6 752 1457\n7 2213 4334\n{last}\n");
        assert_eq!(read(&text), [POSITIONS, REDUCED, "sum of positions: 6277", "sum of reduced: 3218"], "{text}");
    }
    assert_eq!(read("5,486\n6,1457\n7,4334\n,6277\n"), [POSITIONS, "sum of positions: 6277"]);
}

#[test]
fn counts_alone_start_at_depth_zero() {
    for text in [
        "1, 6, 18, 54, 162, 486",
        "1\n6\n18\n54\n162\n486\n",
        "1, 6,\n18, 54, 162,\n486",
        "%I A1\n%S A1 1,6,18,\n%T A1 54,162,486\n%O A1 0,2\n",
        "int counts[] = {1, 6, 18, 54, 162, 486};",
        "[\n  1,\n  6,\n  18,\n  54,\n  162,\n  486\n]",
        "depth states depth states\n0 1 4 162\n1 6 5 486\n2 18\n3 54\n",
        "0,1,1,6,2,18\n3,54,4,162,5,486\n",
    ] {
        assert_eq!(read(text), ["positions: 0=1 1=6 2=18 3=54 4=162 5=486"], "{text}");
    }
    assert_eq!(read("[1, 6, null, 54, 162, 486, 1457]"), ["positions: 0=1 1=6 3=54 4=162 5=486 6=1457"]);
}

#[test]
fn whatever_is_not_read_is_named() {
    let table =
        TypedTable::read("A title\n# remark\ndepth count time\n5 486 1.5\n---\n6 1457 2.5\nSee page 7").unwrap();
    assert_eq!((table.unread_lines, table.unread_columns), (vec![1, 7], vec!["\"time\"".to_owned()]));
    assert_eq!(TypedTable::read("depth 0: 1 state\ndepth 1: 6 states, 2 s").unwrap().unread_columns, ["\"s\""]);
}

#[test]
fn a_row_that_cannot_be_read_is_named_and_never_dropped() {
    for (text, expected) in [
        ("5 486\n6 14S7\n7 4334\n", "line 2: \"14S7\""),
        ("5 486\n6 1457\n7 43e4x\n", "line 3: \"43e4x\""),
        ("5 48b\n6 1457\n7 4334\n", "line 1: \"48b\""),
        ("5 486\nsix 1457\n7 4334\n", "line 2: \"six\""),
        ("5 486\n6 -1457\n7 4334\n", "line 2: \"-1457\""),
        ("5 486\n6 14,57\n7 4334\n", "line 2: \"14,57\""),
        ("5 486\n6 1457\n7\n", "line 3: it has 1 cells"),
        ("4,162\n5,486\n6,1,457\n", "line 3: it has 3 cells"),
        ("5,486\n6,1457\n23,1.898E+10\n", "line 3: \"1.898E+10\" is rounded"),
        ("5 486\n6 1457\n6 1458\n", "line 3: depth 6 is given twice"),
        ("depth blank count\n5 0 400\n5 1 86\n5 1 87\n", "line 4: depth 5 is given twice"),
        ("depth blank count\n5 15 486\n5 14 487\n", "line 3: depth 5 is given twice"),
        ("Mine:\n```\n{\"job\": 1,\n\"counts\": []}\n```", "at line 3"),
        ("depth count\n5 486\n600 1457\n", "line 3: depth 600 is past the limit"),
        ("5 486\n6 1457\n7 99999999999999999999999\n", "line 3"),
        ("depth,count\n,162\n5,486\n6,1457\n", "line 2: it has no depth"),
        ("1, 6, 18, 54, 162, 486,\n14S7, 4334", "line 2: \"14S7\""),
        ("depth 5: 486 states\ndepth 6: 14S7 states", "line 2: \"14S7\""),
        ("1\n6\n1B\n54\n", "line 3"),
        ("5 9 486 300\n6 70 1457 800\n", "cannot tell what each column holds"),
        (&"0 1\n".repeat(10_001), "at most 10000 lines"),
        ("", "no depth table"),
        ("depth positions\n", "no depth table"),
    ] {
        assert!(error(text).contains(expected), "{text}: {}", error(text));
    }
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(15), failure_persistence: None, cases: 500, ..Default::default()
    })]

    #[test]
    fn whatever_is_read_has_counts_at_possible_depths(text in "([0-9]{1,4}|[0-3]|sum|depth|total|states|%S|[ \t,;|.\"#é=:(){}\\[\\]-]|\n){0,40}") {
        if let Ok(table) = TypedTable::read(&text) {
            let depths: Vec<_> = table.series.iter().flat_map(|series| series.counts.keys()).collect();
            assert!(!depths.is_empty() && depths.iter().all(|&&depth| depth <= MAX_DEPTH));
        }
    }
}
