//! `isogrove evaluate`, as a user runs it.

mod common;

use std::fs;

use common::{Folder, cells};
use serde_json::Value;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// 96 equal rows and 4 far ones, so every detector gives two levels of score. Three of the far rows
/// and the first two of the others are anomalies.
fn two_levels() -> String {
    let line = |row| match row {
        0 | 1 => "1,2,3,1\n",
        96 => "50,60,70,0\n",
        97.. => "50,60,70,1\n",
        _ => "1,2,3,0\n",
    };
    "a,b,c,label\n".to_owned() + &String::from_iter((0..100).map(line))
}

fn two_sets() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("sets")).unwrap();
    folder.write("sets/levels.csv", two_levels());
    folder.run("generate --shape ring --rows 400 --anomaly-ratio 0.1 --output sets/ring.csv");
    folder.write("sets/LICENSE", "Not a table.");
    folder.write("sets/notes.csv", "x,y\n1,2\n");
    folder
}

#[test]
fn tied_scores_give_the_figures_worked_by_hand() {
    let folder = two_sets();
    let run =
        folder.run("evaluate --input sets/levels.csv --detector iforest --seeds 1 --output -");
    let table = cells(&run.stdout);
    let cell = |name: &str| &table[1][table[0].iter().position(|it| it == name).unwrap()];
    assert_eq!(table[1][..5], ["levels", "iforest", "100", "3", "5"]);
    for (name, expected) in [
        ("roc_auc", (3.0 * 94.5 + 2.0 * 47.0) / (5.0 * 95.0)),
        ("average_precision", 0.6 * 0.75 + 0.4 * 0.05),
        ("precision_at_n", (3.0 + 2.0 / 96.0) / 5.0),
    ] {
        assert_eq!(*cell(name), format!("{expected:.6}"), "{name}");
    }
    assert_eq!(cell("roc_auc_sd"), "");
}

#[test]
fn each_seed_gives_what_detect_gives_and_the_standings_follow() {
    let folder = two_sets();
    let run = folder.run(
        "evaluate --input sets --detector iforest,ensemble,copula --seeds 2 --seed 7 --summary s.json",
    );
    assert!(run.stderr.contains("notes.csv: passed over"));
    assert!(run.stdout.contains("copula does not apply to levels: "));

    let summary = folder.json("s.json");
    let ring = &summary["sets"][1]["results"];
    let alone = [7, 8].map(|seed| {
        folder.run(&format!("--input sets/ring.csv --label label --seed {seed} --summary d.json"));
        number(&folder.json("d.json")["accuracy"]["roc_auc"])
    });
    assert_eq!(ring[0]["roc_auc"]["by_seed"], serde_json::json!(alone));
    let sd = (alone[0] - alone[1]).abs() / 2f64.sqrt();
    assert!(sd > 0.0 && (number(&ring[0]["roc_auc"]["sd"]) - sd).abs() < 1e-12);

    // The two tie on the levels, and the ensemble sees the hole in the ring.
    let standings = summary["detectors"].as_array().unwrap();
    let record = |it: &Value| format!("{} {} {}", it["detector"], it["sets"], it["wins"]);
    assert_eq!(
        Vec::from_iter(standings.iter().map(record)),
        [r#""ensemble" 2 2"#, r#""iforest" 2 1"#, r#""copula" 1 0"#]
    );
    assert_eq!(standings[0]["mean_rank"], 1.25);
    let area = |set: usize| number(&summary["sets"][set]["results"][1]["roc_auc"]["mean"]);
    assert!((number(&standings[0]["roc_auc"]["mean"]) - area(0).midpoint(area(1))).abs() < 1e-12);
}

#[test]
fn names_stay_text_and_sets_that_share_one_stay_apart() {
    let folder = Folder::new();
    for name in ["=1<b>.csv", "a.csv", "a.txt"] {
        folder.write(name, two_levels());
    }
    folder
        .run("evaluate --input . a.csv --detector ensemble --seeds 1 --output out --plot pictures");
    let table = folder.table("out");
    let names = Vec::from_iter(table[1..].iter().map(|line| &line[0]));
    assert_eq!(names, ["'=1<b>", "./a.csv", "./a.txt"]);
    assert_eq!(fs::read_dir(folder.path("pictures")).unwrap().count(), 14);
    assert!(folder.read("pictures/roc-_1_b_.svg").contains("=1&lt;b"));
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let folder = two_sets();
    folder.write("normal.csv", "x,label\n1,0\n2,0\n");
    folder.write("words.csv", "x,label\n1,ok\n2,ok\n9,bad\n");
    folder.run("evaluate --input words.csv --anomaly-label bad --detector iforest");
    for (options, status, words) in [
        ("normal.csv", 1, &["normal.csv", "0 of the 2"][..]),
        ("words.csv", 1, &["words.csv", "--anomaly-label"]),
        ("sets/notes.csv", 1, &["notes.csv", "--label"]),
        ("sets --label class", 1, &["--label"]),
        ("sets/levels.csv --detector copula", 1, &["copula"]),
        ("sets --seeds 0", 2, &["--seeds"]),
        ("sets --category a", 2, &["--category"]),
        ("sets --output sets/ring.csv", 2, &["ring.csv"]),
    ] {
        folder.fails(&format!("evaluate --input {options}"), status, words);
    }
}
