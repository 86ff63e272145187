//! Pages, workbooks and the other output formats, and accuracy against labels.

mod common;

use std::fs;

use common::{Folder, cells};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.run("generate -rows 3000 -features 3 -shape mixed -output data.csv");
    folder.run("fit -input data.csv -label label -model m.iso");
    folder
}

fn headline(page: &str) -> &str {
    page.split_once("<h1>").unwrap().1.split_once("</h1>").unwrap().0
}

#[test]
fn every_detector_gives_a_page_and_leaves_its_table_as_it_was() {
    let folder = folder();
    for detector in ["auto", "iforest", "extended", "ensemble", "hbos", "copula -features 0,1"] {
        let line = format!("-input data.csv -label label -detector {detector} -summary s.json");
        folder.run(&line);
        folder.run(&format!("{line} -output beside.csv -report r.html"));
        assert!(folder.read("results.csv") == folder.read("beside.csv"), "{detector}");
        let (page, flagged) = (folder.read("r.html"), &folder.json("s.json")["flagged"]);
        assert_eq!(headline(&page), format!("{flagged} of 3,000 rows look unusual"));
        let odd_cells = page.matches("class=\"odd\"").count() as u64;
        assert_eq!(odd_cells, flagged.as_u64().unwrap().min(500), "{detector}");
    }
    folder.run("generate -shape fusionrp -rows 3000 -output counts.csv");
    folder.run("-input counts.csv -detector fusionrp -report r.html");
    assert!(folder.read("r.html").contains("<span>Observed "));
}

#[test]
fn a_page_and_a_workbook_are_the_same_in_every_mode() {
    let folder = folder();
    let written = |mode: &str| {
        folder.run(&format!("-input data.csv -mode {mode} -output r.xlsx -report r.html"));
        ["r.xlsx", "r.html"].map(|name| fs::read(folder.path(name)).unwrap())
    };
    let first = written("sequential");
    assert!(
        ["bsp -workers 3", "workstealing -workers 2"].iter().all(|mode| written(mode) == first)
    );
}

#[test]
fn a_page_counts_the_rows_of_all_files_and_not_only_the_top_ones() {
    let folder = folder();
    let swapped = folder.table("data.csv").into_iter().map(|mut row| {
        row.swap(0, 2);
        row.join(",") + "\n"
    });
    folder.write("swapped.csv", String::from_iter(swapped));
    folder.run(
        "score -input data.csv swapped.csv -model m.iso -top 1 -summary s.json -report r.html",
    );
    let (page, flagged) = (folder.read("r.html"), &folder.json("s.json")["flagged"]);
    assert_eq!(headline(&page), format!("{flagged} of 6,000 rows look unusual"));
    let rows = Vec::from_iter(page.lines().filter(|line| line.starts_with("<tr class=\"cells\"")));
    let own = |file| Vec::from_iter(rows.iter().filter_map(|row| row.split_once(file)));
    assert!(!rows.is_empty() && own("data.csv") == own("swapped.csv"));
}

#[test]
fn a_page_says_so_when_nothing_is_flagged() {
    let folder = folder();
    folder.run("score -input data.csv -model m.iso -threshold 2 -report r.html");
    let page = folder.read("r.html");
    assert_eq!(headline(&page), "Nothing stands out in 3,000 rows");
    assert_eq!(page.matches("<tbody").count(), 10);
    folder.write("none.csv", folder.read("data.csv").lines().next().unwrap());
    folder.run("check -input none.csv -model m.iso -report r.html");
    assert_eq!(headline(&folder.read("r.html")), "This batch passes");
}

#[test]
fn an_ending_gets_its_format_or_a_message() {
    let folder = folder();
    let score = "score -input data.csv data.csv -model m.iso -keep all";
    let csv = folder.run(score).stdout;
    assert!(cells(&csv)[0].ends_with(&folder.table("data.csv")[0]));
    for name in ["r", "r.txt", "r.dat", "r.out", "r.2024", "r.CSV"] {
        folder.run(&format!("{score} -output {name}"));
        assert!(folder.read(name) == csv, "{name}");
    }
    for name in ["r.tsv", "r.json", "r.jsonl"] {
        folder.run(&format!("{score} -output {name}"));
    }
    let tabs = folder.read("r.tsv");
    assert!(
        Vec::from_iter(tabs.lines().map(|line| Vec::from_iter(line.split('\t')))) == cells(&csv)
    );
    let lines = folder.read("r.jsonl");
    let objects = lines.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    assert!(folder.json("r.json") == serde_json::Value::from_iter(objects));
    folder.run(&format!("{score} -threshold 2 -only-anomalies -output r.json"));
    assert_eq!(folder.read("r.json"), "[]\n");

    folder.fails("-input data.csv -output r.html", 2, &[".html", "--report"]);
    folder.fails(&format!("{score} -output r.XLS"), 2, &[".xls;", ".xlsx"]);
    folder.fails("evaluate -input data.csv -output r.pdf", 2, &[".pdf"]);
    folder.fails("generate -output r.xlsx", 2, &["CSV"]);
    folder.fails("-input data.csv -report r.pdf", 2, &[".html"]);
    folder.fails("-input data.csv -output same -report same", 2, &["two outputs"]);
    folder.run("-input data.csv -output r.html -format <p>%s</p>");
}

#[test]
fn more_rows_than_a_workbook_holds_are_refused() {
    let folder = Folder::new();
    folder.write("few.csv", "x\n".to_owned() + &"1\n2\n4\n".repeat(50));
    folder.write("many.csv", "x\n".to_owned() + &"1\n2\n".repeat(1 << 19));
    folder.run("fit -input few.csv -model m.iso");
    for command in ["detect", "score -model m.iso"] {
        let line = format!("{command} -input many.csv -output r.xlsx");
        folder.fails(&line, 1, &["1048575 rows", "--only-anomalies"]);
        assert!(!folder.path("r.xlsx").exists());
    }
}

#[test]
fn score_judges_labels_as_detect_does() {
    let folder = folder();
    let options = "-input data.csv -label label -threshold 0.55";
    folder.run(&format!("fit {options} -detector iforest -model m.iso"));
    folder.run(&format!("detect {options} -detector iforest -summary detect.json"));
    let run =
        folder.run(&format!("score {options} -model m.iso -output r.csv -summary score.json"));
    assert!(run.stdout.contains("ROC-AUC") && run.stdout.contains("in use"));
    let accuracy = &folder.json("score.json")["accuracy"];
    assert_eq!(*accuracy, folder.json("detect.json")["accuracy"]);

    let points = accuracy["thresholds"].as_array().unwrap();
    assert!(points.len() > 4);
    for point in points {
        let line = format!(
            "score {options} -model m.iso -only-anomalies -threshold {}",
            point["threshold"]
        );
        let rows = cells(&folder.run(&line).stdout).split_off(1);
        let hits = rows.iter().filter(|row| row[3] == "1").count() as f64;
        assert_eq!(point["flagged"], rows.len());
        assert_eq!(point["precision"], hits / rows.len() as f64);
        assert_eq!(point["recall"], hits / 30.0);
    }
}

#[test]
fn labels_that_tell_no_anomalies_are_only_copied() {
    let folder = folder();
    folder.write("named.csv", folder.read("data.csv").replace(",0\n", ",plain\n"));
    let run = folder.run("score -input named.csv -label label -model m.iso");
    assert!(run.stderr.contains("accuracy is left out") && run.stderr.contains("--anomaly-label"));
    assert_eq!(cells(&run.stdout).len(), 3001);
}
