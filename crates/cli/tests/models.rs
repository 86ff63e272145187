//! Saved models, as a user works with them.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use common::{Folder, cells};

const DETECTORS: [&str; 3] = ["auto", "iforest", "extended"];

/// `old.csv`, `new.csv` drawn alike, and `m.iso` fitted on the first with `options`.
fn with_model(options: &str) -> Folder {
    let folder = Folder::new();
    folder.run("generate -rows 2000 -shape blobs -anomaly-ratio 0 -seed 1 -output old.csv");
    folder.run("generate -rows 300 -shape blobs -anomaly-ratio 0.1 -seed 2 -output new.csv");
    folder.run(&format!("fit -input old.csv -model m.iso {options}"));
    folder
}

/// Runs `line` with further arguments that may hold spaces.
fn run_with(folder: &Folder, line: &str, more: &[&str], status: i32) -> common::Run {
    let mut command = folder.command(line);
    command.args(more);
    folder.finish(command, status, "")
}

fn by_point_id(mut table: Vec<Vec<String>>) -> Vec<Vec<String>> {
    table[1..].sort_by_key(|row| row[0].parse::<u32>().unwrap());
    table
}

#[test]
fn fit_then_score_gives_what_detect_gives_in_every_mode() {
    for detector in DETECTORS {
        let options = format!("-detector {detector} -threshold 90% -trees 30");
        let folder = with_model(&options);
        folder.run(&format!("-input old.csv -label label -summary detect.json -explain {options}"));
        let expected = by_point_id(folder.table("results.csv"));
        for mode in ["sequential", "parallel", "bsp", "rayon", "workstealing"] {
            folder.run(&format!(
                "fit -input old.csv -model again.iso -mode {mode} -workers 3 {options}"
            ));
            assert!(
                std::fs::read(folder.path("again.iso")).unwrap()
                    == std::fs::read(folder.path("m.iso")).unwrap()
            );
            let line = format!(
                "score -input old.csv -model m.iso -label label -summary score.json -explain -mode {mode}"
            );
            assert!(cells(&folder.run(&line).stdout) == expected, "{detector} in {mode}");
        }
        let (detect, score) = (folder.json("detect.json"), folder.json("score.json"));
        for figure in ["rows", "flagged", "threshold", "mean_score", "expected_flagged", "model"] {
            assert_eq!(detect[figure], score[figure]);
        }
        assert_eq!((&score["flagged"], &score["expected_flagged"]), (&200.into(), &200.0.into()));
    }
}

#[test]
fn the_saved_threshold_can_be_overridden_and_filters_rows() {
    let folder = with_model("-detector iforest -threshold 99%");
    let all = cells(&folder.run("score -input old.csv -model m.iso").stdout);
    for (option, flagged) in [("", 20), ("-threshold 75%", 500), ("-threshold 1", 0)] {
        let kept = cells(
            &folder
                .run(&format!(
                    "score -input old.csv -model m.iso -only-anomalies -summary s.json {option}"
                ))
                .stdout,
        );
        let cutoff = folder.json("s.json")["threshold"].as_f64().unwrap();
        assert_eq!(kept.len(), flagged + 1);
        assert!(
            kept[1..]
                .iter()
                .all(|row| all.contains(row) && row[1].parse::<f64>().unwrap() > cutoff - 1e-6)
        );
        assert_eq!(kept, by_point_id(kept.clone()));
    }
}

#[test]
fn columns_match_by_name_or_without_a_header_by_position() {
    let folder = with_model("");
    let score = |content: &str, options: &str| {
        folder.write("other.csv", content);
        folder.run(&format!("score -input other.csv -model m.iso {options}")).stdout
    };
    let expected = score("f0,f1\n1,20\n-3,4\n", "");
    assert_eq!(score("note,F1,f0\na,20,1\nb,4,-3\n", ""), expected);
    assert_eq!(score("1,20\n-3,4\n", ""), expected);
    assert_eq!(score("y,x\n20,1\n4,-3\n", "-features x,y"), expected);
    folder.write("other.csv", "f0,y\n1,20\n");
    folder.fails("score -input other.csv -model m.iso", 1, &["f1", "missing"]);
    folder.fails("score -input other.csv -model m.iso -features y", 1, &["2 features"]);
}

#[test]
fn rows_from_a_slow_pipe_come_out_as_they_arrive() {
    let folder = with_model("");
    let mut command = folder.command("score -input - -model m.iso");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    input.write_all(b"f0,f1\n1,2\n").unwrap();
    assert!(lines.next().unwrap().starts_with("PointID,"));
    for row in 0..3 {
        assert!(lines.next().unwrap().starts_with(&format!("{row},0.")));
        input.write_all(b"3,4\n").unwrap();
    }
    drop(input);
    assert_eq!(lines.count(), 1);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_update_teaches_the_model_and_a_failed_one_leaves_it_whole() {
    let folder = with_model("-detector extended");
    let blob: String = (0..300)
        .map(|i| format!("{},{}\n", 60.0 + f64::from(i % 17) / 9.0, f64::from(i % 19) / 9.0 - 40.0))
        .collect();
    folder.write("blob.csv", format!("f0,f1\n{blob}"));
    let flagged = || {
        cells(&folder.run("score -input blob.csv -model m.iso -only-anomalies").stdout).len() - 1
    };
    assert_eq!(flagged(), 300);

    let before = std::fs::read(folder.path("m.iso")).unwrap();
    folder.write("broken.csv", "f0,f1\n1,2\n\"3,4\n");
    folder.fails("update -input broken.csv -model m.iso", 1, &["quote"]);
    assert!(std::fs::read(folder.path("m.iso")).unwrap() == before);

    folder.run("update -input blob.csv -model m.iso");
    assert_eq!(flagged(), 0);
    let shown = folder.run("inspect -model m.iso -summary m.json").stdout;
    assert!(["extended", "f0, f1", "2300"].iter().all(|words| shown.contains(words)), "{shown}");
    assert_eq!(folder.json("m.json")["groups"][0]["rows_seen"], 2300);
}

#[test]
fn wrong_models_and_paths_get_one_message_and_lose_nothing() {
    let folder = with_model("");
    let (model, data) = (std::fs::read(folder.path("m.iso")).unwrap(), folder.read("new.csv"));
    folder.write("cut.iso", &model[..model.len() / 2]);
    folder.write("newer.iso", [&model[..8], &[9], &model[9..]].concat());
    let mistakes: [(&str, i32, &[&str]); 11] = [
        ("score -input new.csv -model none.iso", 1, &["none.iso"]),
        ("score -input new.csv -model old.csv", 1, &["old.csv", "not an isogrove model"]),
        ("inspect -model cut.iso", 1, &["cut.iso", "cut short"]),
        ("update -input new.csv -model newer.iso", 1, &["version 9", "upgrade"]),
        ("fit -input old.csv -model new.csv", 2, &["new.csv", "not a model"]),
        ("fit -input new.csv -model new.csv", 2, &["new.csv"]),
        ("score -input new.csv -model m.iso -output m.iso", 2, &["m.iso"]),
        ("update -input new.csv -model m.iso -summary m.iso", 2, &["m.iso"]),
        ("score -input - -model -", 2, &["standard input"]),
        ("categorize -input new.csv -model m.iso", 1, &["--category"]),
        ("fit -input new.csv -model x.iso -nearest=false", 2, &["--nearest", "auto"]),
    ];
    for (line, status, words) in mistakes {
        folder.fails(line, status, words);
    }
    assert!(
        std::fs::read(folder.path("m.iso")).unwrap() == model && folder.read("new.csv") == data
    );
}

fn with_categories() -> Folder {
    let folder = Folder::new();
    let row = |i: u32| {
        let (name, shift) =
            if i < 5 { ("rare", 99) } else { [("=west", 0), ("<east>", 40)][i as usize % 2] };
        format!("{name},{},{}\r\n", shift + i % 11, shift + i % 13)
    };
    folder.write("old.csv", format!("site,x,y\r\n{}", (0..400).map(row).collect::<String>()));
    folder.write("new.csv", "y,x,SITE\n5,5,=west\n5,5,<east>\n45,45,moon\n99,99,rare\n900,-900,\n");
    folder.run("fit -input old.csv -model m.iso -category site -detector extended");
    folder
}

#[test]
fn score_uses_each_rows_category_and_reports_the_others() {
    let folder = with_categories();
    let run = folder.run("score -input new.csv -model m.iso -summary s.json");
    let table = cells(&run.stdout);
    assert_eq!(table[0][4], "Category");
    assert!(table[1][1] < table[2][1] && table[3..].iter().all(|row| row[1].is_empty()));
    for words in ["\"moon\" is unknown", "\"rare\" is too small", "cell is empty"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    let summary = folder.json("s.json");
    assert_eq!((&summary["flagged"], &summary["unscored"]), (&1.into(), &3.into()));
    assert_eq!(
        (&summary["categories"][0]["category"], &summary["categories"][0]["flagged"]),
        (&"<east>".into(), &1.into())
    );
}

#[test]
fn categorize_names_the_best_fit_unless_the_threshold_is_exceeded() {
    let folder = with_categories();
    let named = |option: &str| {
        let table =
            cells(&folder.run(&format!("categorize -input new.csv -model m.iso {option}")).stdout);
        assert_eq!(table[0], ["PointID", "Category", "AnomalyScore"]);
        Vec::from_iter(table[1..].iter().map(|row| row[1].clone()))
    };
    assert_eq!(named("-threshold 0.5s"), ["'=west", "'=west", "<east>", "", ""]);
    assert_eq!(named("-threshold 99%"), ["'=west", "'=west", "<east>", "", ""]);
    assert!(named("").iter().all(|name| !name.is_empty()));
}

#[test]
fn text_stays_text_in_every_kind_of_template() {
    let folder = with_categories();
    let lines = |template: &str| {
        let run = run_with(
            &folder,
            "categorize -input new.csv -model m.iso -category site -format",
            &[template],
            0,
        );
        Vec::from_iter(run.stdout.lines().map(String::from))
    };
    assert_eq!(lines("%c %C %v")[1], "<east> '=west 5,5,<east>");
    assert_eq!(lines("<row given=\"%c\"/>")[1], "<row given=\"&lt;east&gt;\"/>");
    assert_eq!(
        lines("{\"best\": \"%C\", \"at\": [%d]}")[0],
        r#"{"best": "=west", "at": [5.000000,5.000000]}"#
    );
}

#[test]
fn templates_give_xml_and_a_one_line_summary() {
    let folder = with_model("-detector extended -threshold 90%");
    folder.write("odd.csv", "f0,f1\n1e-7,500\n");
    let table = cells(&folder.run("score -input odd.csv -model m.iso -explain").stdout);
    assert_eq!(table[0][4..], ["Flagged", "LeadingColumn", "Reason", "Score_f0", "Score_f1"]);
    assert_eq!(table[1][4..6], ["1", "f1"]);
    let templates = [
        "-format",
        r"<outlier score=%s row=%n>\n%m</outlier>",
        "-dimension-format",
        r" <attr idx=%i>%d %e</attr>\n",
    ];
    let (score, first, second) = (&table[1][1], &table[1][7], &table[1][8]);
    assert_eq!(
        run_with(&folder, "score -input odd.csv -model m.iso", &templates, 0).stdout,
        format!(
            "<outlier score={score} row=1>\n <attr idx=1>1e-7 {first}</attr>\n <attr idx=2>500.000000 {second}</attr>\n</outlier>\n"
        )
    );

    let run = run_with(
        &folder,
        "score -input old.csv -model m.iso -summary s.json -format= -summary-format",
        &["%r %h %s %S 5%%"],
        0,
    );
    let figure = |name: &str| folder.json("s.json")[name].as_f64().unwrap();
    assert_eq!(
        run.stdout,
        format!("2000 200 {:.6} {:.6} 5%\n", figure("threshold"), figure("mean_score"))
    );

    for options in
        ["-format %q", "-format %s%", "-summary-format %d", "-format %m -dimension-format %s"]
    {
        folder.fails(
            &format!("score -input odd.csv -model m.iso {options}"),
            2,
            &["unknown directive"],
        );
    }
}

#[test]
fn json_lines_hold_what_the_table_holds() {
    let folder = with_model("");
    folder.write("other.csv", "f0,f1,note\n1,2,\"a \"\"b\"\"\"\nNA,2,\n");
    let table = cells(&folder.run("score -input other.csv -model m.iso").stdout);
    folder.run("score -input other.csv -model m.iso -keep note -output out.jsonl");
    let rows: Vec<serde_json::Value> =
        folder.read("out.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(rows[0]["AnomalyScore"], table[1][1].parse::<f64>().unwrap());
    assert_eq!((&rows[0]["note"], &rows[1]["PointID"]), (&"a \"b\"".into(), &1.into()));
    assert!(rows[1]["Label"].is_null());
    assert_eq!((&rows[1]["Flagged"], &rows[1]["LeadingColumn"]), (&1.into(), &"f0".into()));
}

#[test]
fn the_top_rows_show_their_leading_columns_with_values() {
    let folder = with_model("");
    folder.write("odd.csv", folder.read("old.csv") + "0.5,777.25,1\n");
    let run = folder.run("-input odd.csv -explain -top 1 -detector extended");
    assert!(run.stdout.contains("  f1 777.25 is far above the usual "), "{}", run.stdout);
}

#[test]
fn a_sampled_summary_is_not_biased_toward_early_rows() {
    let folder = with_model("-threshold 99%");
    // The last half, of which few rows are picked, is all anomalies.
    let (old, odd) = (folder.read("old.csv"), "90,-90,1\n".repeat(40_000));
    folder.write("long.csv", old.clone() + &old.split_once('\n').unwrap().1.repeat(19) + &odd);
    let all = cells(&folder.run("score -input long.csv -model m.iso -summary all.json").stdout);
    let some = cells(
        &folder
            .run("score -input long.csv -model m.iso -summary some.json -analyze-sampling 2000")
            .stdout,
    );
    assert!(some.len().abs_diff(9378) < 300);
    assert!(some[1..].iter().all(|row| *row == all[row[0].parse::<usize>().unwrap() + 1]));

    let (all, sampled) = (folder.json("all.json"), folder.json("some.json"));
    assert_eq!((&sampled["rows"], &sampled["sampled"]), (&80_000.into(), &(some.len() - 1).into()));
    for figure in ["flagged", "mean_score"] {
        assert!(
            (sampled[figure].as_f64().unwrap() / all[figure].as_f64().unwrap() - 1.0).abs() < 0.05
        );
    }
}

#[test]
fn several_files_and_a_pipe_train_the_model_that_one_file_does() {
    let folder = with_model("-threshold 95%");
    let table = folder.table("old.csv");
    let lines = |rows: &[Vec<String>], order: [usize; 3]| {
        String::from_iter(rows.iter().map(|row| order.map(|c| &row[c][..]).join(",") + "\n"))
    };
    folder.write("a.csv", lines(&table[..700], [0, 1, 2]));
    folder.write("b.csv", lines(&table[..1], [2, 1, 0]) + &lines(&table[700..], [2, 1, 0]));
    folder.run("fit -input a.csv b.csv -model files.iso -threshold 95%");
    folder.finish(
        folder.command("fit -input - -model pipe.iso -threshold 95%"),
        0,
        &folder.read("old.csv"),
    );
    let bytes = |name| std::fs::read(folder.path(name)).unwrap();
    assert!(bytes("files.iso") == bytes("m.iso") && bytes("pipe.iso") == bytes("m.iso"));

    let whole = cells(&folder.run("score -input old.csv -model m.iso").stdout);
    let mut parts = cells(&folder.run("score -input a.csv -input b.csv -model m.iso").stdout);
    assert!(parts.iter().map(|row| &row[1]).eq(whole.iter().map(|row| &row[1])));
    assert_eq!(
        [&parts[0][7], &parts[699][7], &parts[700][7], &parts[700][0]],
        ["File", "a.csv", "b.csv", "0"]
    );

    parts[1..].sort_by(|a, b| b[1].cmp(&a[1]));
    let top = folder.run("score -input a.csv b.csv -model m.iso -top 1500");
    assert!(cells(&top.stdout) == parts[..=1500]);
    folder.fails("-input a.csv b.csv", 2, &["one file"]);
}

#[test]
fn missing_values_are_skipped_filled_or_refused() {
    let folder = Folder::new();
    folder.write("gappy.csv", "a,b\n1,\n2,40\nNA,10\n9,20\n4,25\n5,2\n");
    folder.write("filled.csv", "a,b\n1,20\n2,40\n4,10\n9,20\n4,25\n5,2\n");
    let expected = folder.run("-input filled.csv -output -").stdout;
    let run = folder.run("-input gappy.csv -output - -missing median");
    assert!(run.stdout == expected && run.stderr.contains("2 of 6 rows have gaps"));

    folder.run("fit -input gappy.csv -model m.iso -missing median");
    let score = |option| {
        cells(&folder.run(&format!("score -input gappy.csv -model m.iso {option}")).stdout)
    };
    assert_eq!(score(""), by_point_id(cells(&expected)));
    assert_eq!(score("-missing skip").iter().filter(|row| row[1].is_empty()).count(), 2);
    for command in ["", "fit -model other.iso", "score -model m.iso"] {
        folder.fails(
            &format!("{command} -input gappy.csv -missing error"),
            1,
            &["gappy.csv", "line 2", "\"b\""],
        );
    }
}

#[test]
fn a_map_is_a_picture_or_the_scores_of_its_grid() {
    let folder = with_model("-detector extended");
    folder.run("map -model m.iso -output grid.csv -resolution 5 -margin 0");
    let (grid, scored) =
        (folder.table("grid.csv"), cells(&folder.run("score -input grid.csv -model m.iso").stdout));
    assert_eq!(
        (grid.len(), &grid[0][..]),
        (26, &["f0", "f1", "AnomalyScore", "Colour"].map(String::from)[..])
    );
    assert!(grid.iter().map(|row| &row[2]).eq(scored.iter().map(|row| &row[1])));
    let highest = |table: &[Vec<String>]| {
        table[1..].iter().map(|row| row[1].parse().unwrap()).fold(f64::MIN, f64::max)
    };
    assert!((highest(&grid) - highest(&folder.table("old.csv"))).abs() < 1e-9);

    folder.run("map -model m.iso -output map.png -resolution 40");
    assert!(std::fs::read(folder.path("map.png")).unwrap().starts_with(b"\x89PNG"));
    folder.fails("map -model m.iso -output map.gif", 2, &[".png"]);
    folder.fails("map -model m.iso -output map.png -resolution 99999", 2, &["--resolution"]);

    folder.run("generate -rows 100 -features 3 -output wide.csv");
    folder.run("fit -input wide.csv -model wide.iso");
    folder.fails("map -model wide.iso -output map.svg", 2, &["--features", "f0, f1, f2"]);
    folder.run("map -model wide.iso -output map.svg -features f2,0 -resolution 20");
    assert!(folder.read("map.svg").contains("Held at their medians: f1 ="));
}

#[test]
fn a_map_of_categories_names_them_as_text() {
    let folder = with_categories();
    folder.run("map -model m.iso -output map.svg -resolution 20");
    assert!(folder.read("map.svg").contains("&lt;east&gt;"));
    let grid = cells(
        &folder.run("map -model m.iso -output - -resolution 11 -margin 0 -threshold 0.5s").stdout,
    );
    assert_eq!([13, 11, 109].map(|row| &grid[row][4]), ["'=west", "", "<east>"]);
    assert_eq!(grid[11][3], "#FFFFFF");
}

#[test]
fn a_map_of_huge_and_tiny_values_names_its_units() {
    let folder = Folder::new();
    folder.write("in.csv", "a,b\n-1e308,1e-300\n1e308,2e-300\n0,5e-300\n5,3e-300\n");
    folder.run("fit -input in.csv -model m.iso");
    folder.run("map -model m.iso -resolution 8 -output map.svg");
    let picture = folder.read("map.svg");
    assert!(picture.contains("a, in units of 1e308") && picture.contains("b, in units of 1e-300"));
}
