//! `check`, as a pipeline runs it.

mod common;

use common::Folder;

/// With `old.csv` and `clean.csv` from one distribution, and an HBOS model of the first.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.run("generate --rows 3000 --features 2 --anomaly-ratio 0 --seed 1 --output old.csv");
    folder.run("generate --rows 2000 --features 2 --anomaly-ratio 0 --seed 2 --output clean.csv");
    folder.run("fit --input old.csv --model m.iso --detector hbos");
    folder
}

/// 100 rows at the centre of the training rows, but for `count` that are `odd`.
fn batch(count: usize, odd: &str) -> String {
    format!("f0,f1\n{}{}", "0,0\n".repeat(100 - count), odd.repeat(count))
}

#[test]
fn a_clean_batch_passes_and_a_changed_one_fails_whatever_the_detector_and_threshold() {
    let folder = folder();
    folder.run("generate --rows 2000 --features 2 --anomaly-ratio 0.4 --seed 3 --output bad.csv");
    for detector in ["iforest", "extended", "hbos", "copula"] {
        folder.run(&format!(
            "fit --input old.csv --model m.iso --detector {detector} --threshold 50%"
        ));
        let run = folder.run("check --input clean.csv --model m.iso --summary s.json");
        let summary = folder.json("s.json");
        assert_eq!(run.stdout, format!("pass: {}\n", summary["sentence"].as_str().unwrap()));
        let figure = |name: &str| summary[name].as_f64().unwrap();
        assert!((figure("flagged") - figure("expected_flagged")).abs() < 15.0, "{summary}");
        assert_eq!(figure("fraction"), figure("flagged") / 2000.0);

        folder.finish(
            folder.command("check --input bad.csv --model m.iso --summary s.json"),
            3,
            "",
        );
        assert_eq!(folder.json("s.json")["verdict"], "fail");
    }
}

#[test]
fn the_limits_are_inclusive_and_unscorable_rows_count_against_a_batch() {
    let folder = folder();
    for (count, limits, verdict, status) in [
        (4, "", "pass", 0),
        (5, "", "warn", 0),
        (9, "", "warn", 0),
        (10, "", "fail", 3),
        (100, "", "fail", 3),
        (7, "--warn 7%", "warn", 0),
        (3, "--fail 0.03", "fail", 3),
        (19, "--warn 20% --fail 50%", "pass", 0),
    ] {
        for odd in ["90,90\n", "NaN,1\n", "broken,1\n"] {
            let command = folder.command(&format!("check --input - --model m.iso {limits}"));
            let run = folder.finish(command, status, &batch(count, odd));
            assert!(run.stdout.starts_with(verdict), "{count} of {odd}: {}", run.stdout);
        }
    }
}

#[test]
fn an_empty_batch_passes() {
    let folder = folder();
    for empty in ["f0,f1\n", ""] {
        let run = folder.finish(folder.command("check --input - --model m.iso"), 0, empty);
        assert_eq!(run.stdout, "pass: The batch has no rows.\n");
    }
}

#[test]
fn an_empty_file_does_not_hide_the_files_after_it() {
    let folder = folder();
    folder.write("empty.csv", "f0,f1\n");
    folder.write("bad.csv", batch(50, "90,90\n"));
    folder.finish(folder.command("check --input empty.csv --input bad.csv --model m.iso"), 3, "");
}

#[test]
fn a_failed_batch_fails_though_nobody_reads_the_report() {
    let folder = folder();
    folder.write("bad.csv", batch(50, "90,90\n"));
    let (_, closed) = std::io::pipe().unwrap();
    let mut command = folder.command("check --input bad.csv --model m.iso");
    assert_eq!(command.stdout(closed).output().unwrap().status.code(), Some(3));
}

#[test]
fn wrong_calls_and_useless_models_are_refused() {
    let folder = folder();
    let check = "check --input clean.csv --model m.iso";
    folder.fails(&format!("{check} --warn 5"), 2, &["--warn", "5%"]);
    folder.fails(&format!("{check} --warn 0.3"), 2, &["--warn", "--fail"]);
    folder.fails("--input old.csv --detector hbos --bins 0", 2, &["--bins"]);
    folder.fails("--input old.csv --bins sqrt", 2, &["--bins", "auto"]);

    folder.write("few.csv", "f0,f1\n1,2\n2,7\n5,3\n9,5\n");
    folder.run("fit --input few.csv --model m.iso --detector hbos");
    folder.fails(check, 1, &["m.iso", "too few training rows"]);
}

#[test]
fn a_column_in_the_wrong_unit_fails_by_any_detector() {
    let folder = Folder::new();
    folder.run("generate --rows 100 --features 8 --anomaly-ratio 0 --output old.csv");
    folder.run("generate --rows 400 --features 8 --anomaly-ratio 0 --seed 1 --output new.csv");
    folder.write(
        "new.csv",
        folder.read("new.csv").replace("\n-", "\n").replace('\n', "\n10").trim_end_matches("10"),
    );
    for detector in ["hbos --bins 8", "iforest"] {
        folder.run(&format!("fit --input old.csv --model m.iso --detector {detector}"));
        folder.finish(
            folder.command("check --input new.csv --model m.iso --summary s.json"),
            3,
            "",
        );
        let columns = &folder.json("s.json")["columns"];
        assert_eq!(
            (&columns[0]["verdict"], &columns[1]["verdict"]),
            (&"fail".into(), &"pass".into())
        );
    }
}
