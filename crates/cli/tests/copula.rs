//! The copula detector and `--plot`, as a user runs them.

mod common;

use common::Folder;

const PAIRS: &str = include_str!("../../detect/tests/fixtures/copula_gaussian.csv");
const DETECT: &str = "--input pairs.csv --detector copula";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("pairs.csv", PAIRS);
    folder
}

fn files(folder: &Folder, name: &str) -> Vec<String> {
    let entries = folder.path(name).read_dir().unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_run_reports_the_fit_and_the_flags_beside_those_of_clean_data() {
    let folder = folder();
    let printed = folder.run(&format!("{DETECT} --summary s.json")).stdout;
    for part in [
        "Pearson 0.634976, Spearman 0.660203, Kendall's tau-b 0.476241",
        "125.297",
        "112.713",
        "90.206",
        "115.048",
        "Flagged 23 of 400",
        "13 low, 10 high",
        "Expected on clean data: 20;",
    ] {
        assert!(printed.contains(part), "{part} is not in {printed}");
    }
    let summary = folder.json("s.json");
    assert_eq!([&summary["low"], &summary["high"]], [13, 10]);
    assert_eq!(summary["model"]["family"], "gaussian");
    assert!((summary["model"]["theta"].as_f64().unwrap() - 0.688680).abs() < 1e-5);

    let table = folder.table("results.csv");
    let direction = table[0].iter().position(|name| name == "Direction").unwrap();
    let words = Vec::from_iter(table[1..].iter().map(|row| &row[direction][..]));
    assert!(words[..23].iter().all(|word| ["low", "high"].contains(word)));
    assert!(words[23..].iter().all(|word| word.is_empty()));
}

#[test]
fn a_saved_model_keeps_its_family_and_level() {
    let (folder, options) = (folder(), "--family Frank --level 0.01");
    folder.run(&format!("{DETECT} {options} --output ranked.jsonl"));
    folder.run(&format!("fit {DETECT} {options} --model m.iso"));
    folder.run("score --input pairs.csv --model m.iso --output scored.jsonl --summary s.json");
    let [ranked, scored] = ["ranked.jsonl", "scored.jsonl"].map(|name| folder.read(name));
    assert!(ranked.lines().all(|line| scored.contains(line)));
    assert!(scored.contains(r#""Direction":"low""#) && scored.contains(r#""Direction":null"#));
    let summary = folder.json("s.json");
    assert_eq!(summary["model"]["family"], "frank");
    assert_eq!(summary["expected_flagged"], 4.0);
}

#[test]
fn bad_input_gets_its_cause() {
    let folder = folder();
    let row = |row: usize| format!("{row},7,{},{}\n", row * (row % 2), ["even", "odd"][row % 2]);
    let rows: String = (0..60).map(row).collect();
    folder.write("wide.csv", format!("a,flat,b,kind\n{rows}"));
    for (options, words) in [
        ("", ["exactly two", "not 3"]),
        ("--features a", ["exactly two", "not 1"]),
        ("--features a,flat", ["flat", "constant"]),
        ("--features a,b --category kind", ["constant", "even"]),
    ] {
        folder.fails(&format!("--input wide.csv --detector copula {options}"), 1, &words);
    }
    folder.fails(&format!("{DETECT} --level 0.95"), 2, &["--level", "0.5"]);
    folder.fails(&format!("{DETECT} --family joe"), 2, &["gumbel"]);
    folder.fails("--input pairs.csv --family frank", 2, &["does not apply"]);
    folder.fails(&format!("{DETECT} --plot pairs.csv"), 1, &["folder"]);
    folder.fails(
        &format!("{DETECT} --plot . --output copula.svg --format csv"),
        2,
        &["two outputs"],
    );
}

#[test]
fn every_detector_has_a_picture_of_its_scores() {
    let folder = folder();
    folder.run("fit --input pairs.csv --model m.iso --plot deep/down");
    assert_eq!(files(&folder, "deep/down"), ["scores.png", "scores.svg"]);
    assert!(folder.read("deep/down/scores.svg").contains("Threshold, 0.6000"));
}

#[test]
fn the_pictures_of_a_copula_show_its_flags_and_keep_names_as_text() {
    let folder = folder();
    folder.write("pairs.csv", PAIRS.replacen("x,y", "<b>x</b>,y", 1));
    folder.run(&format!("{DETECT} --plot out"));
    let stems = ["copula", "histograms", "quantiles", "scatter", "scores"];
    let names = stems.map(|stem| [format!("{stem}.png"), format!("{stem}.svg")]);
    assert_eq!(files(&folder, "out"), names.concat());
    let svg = folder.read("out/copula.svg");
    for part in ["Low (13)", "High (10)", "5% and 95%", "&lt;b&gt;x"] {
        assert!(svg.contains(part), "{part}");
    }
}
