//! The main job, as a user runs it.

mod common;

use std::io::Read;
use std::process::Stdio;

use common::{Folder, cells};

fn with_data(rows: usize) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("generate -rows {rows} -features 4 -anomaly-ratio 0.02 -output data.csv"));
    folder
}

/// Forty ordinary rows with an ID and `normal` for a label, then one far away with `odd`.
fn labelled(normal: &str, odd: &str) -> String {
    let rows = (0..40).map(|i| format!("r{i},{},{},{normal}\n", i % 7, i % 5));
    format!("name,x,y,truth\n{}far,90,-80,{odd}\n", rows.collect::<String>())
}

#[test]
fn ranks_every_row_and_finds_the_planted_ones() {
    let folder = with_data(3000);
    let run = folder.run("-input data.csv -detector iforest -label 4 -top 5 -summary summary.json");
    let (table, summary) = (folder.table("results.csv"), folder.json("summary.json"));
    assert_eq!(table[0], ["PointID", "AnomalyScore", "AvgPathLength", "Label"]);

    let input = folder.table("data.csv");
    let mut ids = Vec::new();
    let mut scores = Vec::new();
    for row in &table[1..] {
        let (id, score, path): (usize, f64, f64) =
            (row[0].parse().unwrap(), row[1].parse().unwrap(), row[2].parse().unwrap());
        assert_eq!((format!("{score:.6}"), format!("{path:.4}")), (row[1].clone(), row[2].clone()));
        assert!((score - (-path / 10.244_770_92).exp2()).abs() < 4e-6);
        assert_eq!(row[3], input[id + 1][4]);
        ids.push(id);
        scores.push(score);
    }
    assert!(scores.is_sorted_by(|a, b| a >= b));
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..3000));

    assert_eq!(
        (&summary["rows"], &summary["unscored"], &summary["threshold"]),
        (&3000.into(), &0.into(), &0.6.into())
    );
    assert_eq!(summary["flagged"], scores.iter().filter(|&&score| score > 0.6).count());
    assert!(
        (summary["mean_score"].as_f64().unwrap() - scores.iter().sum::<f64>() / 3000.0).abs()
            < 1e-6
    );
    assert!(summary["accuracy"]["roc_auc"].as_f64().unwrap() > 0.95);
    for phase in ["read", "fit", "score", "write"] {
        assert!(summary["seconds"][phase].as_f64().unwrap() > 0.0);
    }
    for words in
        [&table[1][1], "probable", "Precision at 5", "Recall at 5", "ROC-AUC", "Average precision"]
    {
        assert!(run.stdout.contains(words), "{words} is not in {}", run.stdout);
    }
    assert!(run.stderr.contains("f0, f1, f2, f3") && run.stderr.contains("Left out: label"));
}

#[test]
fn every_mode_and_worker_count_writes_the_same_bytes() {
    let folder = with_data(40_000);
    let run =
        |options: &str| folder.run(&format!("-input data.csv -label label -output - {options}"));
    let expected = run("-mode sequential");
    for mode in [
        "sequential",
        "parallel",
        "channel",
        "bsp",
        "rayon",
        "workstealing",
        "workstealing -placement even",
    ] {
        for workers in [1, 2, 3, 16] {
            let found = run(&format!("-mode {mode} -workers {workers}"));
            assert!(
                found.stdout == expected.stdout && found.stderr == expected.stderr,
                "{mode} on {workers}"
            );
        }
    }
    assert!(run("-seed 43").stdout != expected.stdout);
}

#[test]
fn options_take_one_dash_or_two_and_a_space_or_an_equals_sign() {
    let folder = with_data(300);
    let expected = folder.run("detect --input data.csv --features 0-3 --trees 7 --output -").stdout;
    for line in [
        "-input=data.csv -features=0,1,2,3 -trees=7 -output=- -header=true -label=-1 -verbose=false",
        "-header -input data.csv -label -1 --trees=7 -sample 256 -seed 42 -benchmark=false -output -",
        "detect -input data.csv -header true -features f0,f1 -features 2-3 -trees 9 -trees 7 -output -",
    ] {
        assert_eq!(folder.run(line).stdout, expected, "{line}");
    }
    assert!(folder.run("-help").stdout.contains("--sample"));
}

#[test]
fn standard_input_gives_what_a_file_gives() {
    let folder = with_data(300);
    let piped = folder.finish(folder.command("-input - -output -"), 0, &folder.read("data.csv"));
    assert_eq!(piped.stdout, folder.run("-input data.csv -output -").stdout);
    assert_eq!(cells(&piped.stdout).len(), 301);
}

#[test]
fn ties_keep_input_order_and_identical_rows_are_not_flagged() {
    let folder = Folder::new();
    for rows in [1, 50] {
        folder.write("same.csv", format!("a,b\n{}", "1.5,2\n".repeat(rows)));
        folder.run("-input same.csv -summary summary.json");
        for (id, row) in folder.table("results.csv")[1..].iter().enumerate() {
            assert_eq!(row[..2], [id.to_string(), "0.500000".into()]);
        }
        assert_eq!(folder.json("summary.json")["flagged"], 0);
    }
}

#[test]
fn bad_cells_leave_their_rows_unscored_and_move_nothing_else() {
    let folder = Folder::new();
    let clean = labelled("0", "1");
    folder.write("clean.csv", &clean);
    let bad = ["inf", "NaN", "NA", "", "oops"].map(|cell| format!("bad,{cell},1,0\n")).concat();
    folder.write("dirty.csv", clean.replacen("r0,", &format!("{bad}r0,"), 1));

    let expected = cells(&folder.run("-input clean.csv -label truth -output -").stdout);
    let run = folder.run("-input dirty.csv -missing skip -label truth -summary summary.json");
    let table = folder.table("results.csv");
    for (found, expected) in table[1..].iter().zip(&expected[1..]) {
        assert_eq!(found[0].parse(), Ok(expected[0].parse::<usize>().unwrap() + 5));
        assert_eq!(found[1..], expected[1..]);
    }
    let unscored: Vec<_> = table[42..].iter().map(|row| row.join(",")).collect();
    assert_eq!(unscored, [0, 1, 2, 3, 4].map(|row| format!("{row},,,0,0,,")));
    assert_eq!(folder.json("summary.json")["unscored"], 5);
    assert!(run.stderr.contains("line 2, column \"x\""), "{}", run.stderr);
}

#[test]
fn usual_labels_are_understood_and_others_asked_about() {
    let folder = Folder::new();
    let roc_auc = |options: &str| {
        folder.run(&format!("-input data.csv -label truth -summary summary.json {options}"));
        folder.json("summary.json")["accuracy"]["roc_auc"].clone()
    };
    for (normal, odd) in [("0", "1"), ("0.0", "1.0"), ("False", "TRUE"), ("Normal", "anomaly")] {
        folder.write("data.csv", labelled(normal, odd));
        assert_eq!(roc_auc(""), 1.0);
    }
    folder.write("data.csv", labelled("1", "-1"));
    folder.fails("-input data.csv -label truth", 1, &["--anomaly-label"]);
    assert_eq!(roc_auc("-anomaly-label -1"), 1.0);
    assert_eq!(roc_auc("-anomaly-label 1"), 0.0);
}

#[test]
fn kept_columns_come_last_and_stay_text() {
    let folder = Folder::new();
    let name = "\"=a,\"\"b\"\"\n\u{1b}[2J\"";
    folder.write("data.csv", labelled("0", "1").replace("far", name));
    let plain =
        cells(&folder.run("-input data.csv -detector iforest -ignore truth -output -").stdout);
    let run = folder.run("-input data.csv -detector iforest -ignore truth -keep name,x");
    let table = folder.table("results.csv");
    assert_eq!(table[0][4..], ["name", "x"]);
    assert_eq!(table[1][3..], ["", "'=a,\"b\"\n\u{1b}[2J", "90"]);
    assert!(table.iter().map(|row| &row[..4]).eq(&plain));
    assert!(!run.stdout.contains('\u{1b}'));
}

#[test]
fn a_header_is_told_from_data() {
    let folder = Folder::new();
    let rows = |first_row: &str, options: &str| {
        folder.write("data.csv", format!("{first_row}\n0.5,1.5,2\n3,4.5,5\n6,7,8.5\n"));
        folder.run(&format!("-input data.csv {options}"));
        folder.table("results.csv").len() - 1
    };
    assert_eq!([rows("a,b,c", ""), rows("0,1,2", ""), rows("9,8,7", "-header")], [3; 3]);
    assert_eq!([rows("NA,1,2", ""), rows("9,8,7", ""), rows("0,1,2", "-header=false")], [4; 3]);
}

#[test]
fn thresholds_decide_what_is_flagged() {
    let folder = with_data(2000);
    let flagged = |threshold: &str| {
        folder.run(&format!("-input data.csv -threshold {threshold} -summary summary.json"));
        folder.json("summary.json")["flagged"].as_u64().unwrap()
    };
    assert_eq!(["90%", "100%", "0", "0s", "1s"].map(flagged), [200, 0, 2000, 1999, 0]);
}

#[test]
fn verbose_shows_phases_kernel_and_workers() {
    let run = with_data(5000).run("-input data.csv -verbose -workers 3");
    for words in ["Phases: read", "Kernel: bit-sliced", "Steals", "workers: 3"] {
        assert!(run.stdout.contains(words), "{words} is not in {}", run.stdout);
    }
}

#[test]
fn each_mistake_gets_one_message_and_loses_nothing() {
    let folder = with_data(50);
    let data = folder.read("data.csv");
    folder.write("results.csv", "earlier");
    folder.write("empty.csv", "");
    folder.write("holes.csv", "a,b\n1,\n,2\n");
    let mistakes: [(&str, i32, &[&str]); 14] = [
        ("-input missing.csv", 1, &["missing.csv"]),
        ("-input empty.csv", 1, &["empty.csv", "is empty"]),
        ("-input holes.csv -missing skip", 1, &["no usable rows"]),
        ("-input data.csv -features f0,price", 1, &["price", "f3"]),
        ("-input data.csv -label 9", 1, &["--label", "9"]),
        ("-input data.csv -label 4 -features 0-4", 2, &["label", "--features"]),
        ("-input data.csv -workers 0", 2, &["--workers"]),
        ("-input data.csv -trees 0", 2, &["trees"]),
        ("-input data.csv -sample 1", 2, &["sample"]),
        ("-input data.csv -mode fast", 2, &["--mode", "bsp"]),
        ("-input data.csv -threshold 120%", 2, &["--threshold"]),
        ("-input data.csv -output ./data.csv", 2, &["data.csv"]),
        ("-input data.csv -output new.csv -summary ./new.csv", 2, &["new.csv"]),
        ("-input data.csv -output nowhere/out.csv", 1, &["nowhere"]),
    ];
    for (line, status, words) in mistakes {
        folder.fails(line, status, words);
    }
    assert_eq!((folder.read("results.csv"), folder.read("data.csv")), ("earlier".into(), data));
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let folder = with_data(50_000);
    let mut command = folder.command("-input data.csv -output -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[test]
fn the_committed_example_is_what_the_generator_writes() {
    let folder = Folder::new();
    folder.run("generate -rows 10000 -features 10 -shape gaussian -output small.csv");
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/small_gaussian.csv");
    assert!(folder.read("small.csv") == std::fs::read_to_string(committed).unwrap());
}
