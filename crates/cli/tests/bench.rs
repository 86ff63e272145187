//! `--benchmark`, `bench` and `report`, as a user runs them. No test depends on a measured time.

mod common;

use std::collections::HashMap;
use std::fs;

use common::Folder;

const VERSION_1: &str = include_str!("../../harness/tests/results-v1.json");
const BRIEFLY: &str = "--seconds 0 --min-runs 1 --modes workstealing --workers 2";

/// The lines of a summary that are about whole runs, by column name.
fn totals(folder: &Folder, name: &str) -> Vec<HashMap<String, String>> {
    let table = folder.table(name);
    let lines = table[1..]
        .iter()
        .map(|line| HashMap::from_iter(table[0].iter().cloned().zip(line.iter().cloned())));
    lines.filter(|line| line["phase"] == "total").collect()
}

fn with_data() -> Folder {
    let folder = Folder::new();
    folder.run("generate --rows 300 --features 3 --output data.csv");
    folder
}

#[test]
fn benchmark_runs_every_mode_at_every_count_and_draws() {
    let folder = with_data();
    let command = folder.command("-input - -benchmark -workers 12 -trees 5");
    let printed = folder.finish(command, 0, &folder.read("data.csv")).stdout;
    assert_eq!(printed.matches("Karp-Flatt").count(), 1, "{printed}");

    let lines = totals(&folder, "speedup/summary.csv");
    for mode in ["parallel", "bsp", "rayon", "workstealing"] {
        for workers in ["1", "2", "4", "6", "8", "12"] {
            assert!(lines.iter().any(|line| line["mode"] == mode && line["workers"] == workers));
        }
    }
    assert_eq!((&*lines[0]["mode"], &*lines[0]["detector"]), ("sequential", "iforest"));
    assert!(lines[0]["settings"].contains("trees 5"));
    for chart in [
        "speedup",
        "efficiency",
        "phases",
        "workers",
        "timeline",
        "speedup-build-phase",
        "speedup-score-phase",
    ] {
        let stem = format!("speedup/{chart}-fit-score-_-300x3");
        assert!(folder.read(&format!("{stem}.svg")).starts_with("<svg"));
        assert!(fs::read(folder.path(&format!("{stem}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
    assert!(!folder.path("results.csv").exists());
}

#[test]
fn a_sweep_covers_every_workload() {
    let folder = Folder::new();
    folder.run(&format!("bench --generate clusters:400x3 {BRIEFLY}"));
    let results = folder.json("scaling/results.json");
    let studies = results["studies"].as_array().unwrap();
    let mut kinds =
        Vec::from_iter(studies.iter().map(|study| study["case"]["workload"].as_str().unwrap()));
    kinds.dedup();
    assert_eq!(
        kinds.join(" "),
        "fit-score build file-to-file weak mixed-trees sorted-trees slow-worker task-size"
    );
    assert_eq!(studies[0]["digest"], studies[2]["digest"], "the job scores as the library does");
    assert_eq!(studies[2]["series"][0]["phases"][0][0], "read");
    assert!(studies[1]["case"]["settings"].as_str().unwrap().contains("trees 4096"));
    for graph in ["speedup-build", "bound-build", "speedup-write-phase-file-to-file"] {
        assert!(folder.path(&format!("scaling/{graph}-clusters-400x3.svg")).exists(), "{graph}");
    }
    let bounds = folder.table("scaling/bounds.csv");
    assert_eq!(
        (bounds[0].join(","), bounds.len()),
        ("workload,data,workers,bound".into(), 1 + 3 * 8)
    );
    assert_eq!(bounds[6][..3], ["fit-score", "clusters-400x3", "64"]);
    assert!(folder.path("scaling/speedup-task-size.svg").exists());
    assert!(folder.read("scaling/report.md").contains("Intervals need 6 runs"));
}

#[test]
fn every_detector_can_be_timed() {
    let folder = with_data();
    let names = isogrove_detect::Settings::DETECTORS.to_vec();
    folder.run("generate --shape fusionrp --rows 2000 --output counts.csv");
    let (of_counts, of_points): (Vec<_>, _) =
        names.into_iter().partition(|&name| name == "fusionrp");
    for (names, input, features) in [(of_points, "data", "0-1"), (of_counts, "counts", "0-2")] {
        let detectors = names.join(",");
        folder.run(&format!("bench --input {input}.csv --output {input} --workloads fit-score --detector {detectors} {BRIEFLY} -- --features {features}"));
        let lines = totals(&folder, &format!("{input}/summary.csv"));
        assert_eq!(Vec::from_iter(lines.iter().step_by(2).map(|line| &line["detector"])), names);
    }
}

#[test]
fn a_plan_is_read_from_its_own_folder_and_options_win() {
    let folder = with_data();
    fs::create_dir(folder.path("plans")).unwrap();
    folder.write(
        "plans/p.toml",
        "\u{feff}input = ['../data.csv']\r\nworkloads = ['fit-score', 'slow-worker']\r\ntrees = [3, 4]\r\nsample = [99]\r\n\
         workers = [1, 2, 3]\r\nseconds = 0\r\nmin-runs = 2\r\noptions = ['--features', '0-1']\r\n",
    );
    let call = "bench --plan plans/p.toml --sample 16 --max-workers 2";
    assert_eq!(
        folder.run(&format!("{call} --list")).stdout,
        "0\tfit-score ../data.csv --trees=3 --sample=16\n1\tfit-score ../data.csv --trees=4 --sample=16\n2\tslow-worker\n"
    );
    folder.run(&format!("{call} --part 1"));
    let lines = totals(&folder, "scaling/summary.csv");
    assert_eq!(lines.len(), 1 + 6 * 2);
    assert_eq!((&*lines[0]["features"], &*lines[0]["runs"]), ("2", "2"));
    assert!(lines[0]["settings"].contains("sample 16, seed 42, trees 4"));
}

#[test]
fn resuming_keeps_finished_studies_and_refuses_other_data_or_machines() {
    let folder = with_data();
    let call = format!("bench --input data.csv --workloads fit-score --resume {BRIEFLY} --trees");
    folder.run(&format!("{call} 3"));
    let first = folder.json("scaling/results.json")["studies"][0].clone();
    folder.run(&format!("{call} 3,4"));
    let both = folder.read("scaling/results.json");
    let studies = folder.json("scaling/results.json")["studies"].clone();
    assert_eq!((studies.as_array().unwrap().len(), &studies[0]), (2, &first));

    folder.run("generate --rows 300 --features 3 --seed 1 --output data.csv");
    folder.fails(&format!("{call} 3"), 1, &["data.csv", "afresh"]);
    assert_eq!(folder.read("scaling/results.json"), both);
    folder.write("scaling/results.json", VERSION_1);
    folder.fails(&format!("{call} 3"), 1, &["another machine", "Example CPU"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_sweep_keeps_its_work_and_leaves_no_scratch() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let folder = Folder::new();
    fs::create_dir(folder.path("tmp")).unwrap();
    let call = "bench --generate 300x3 --workloads fit-score,file-to-file --modes bsp --workers 2 --seconds 0 --min-runs 100 --trees 3";
    let mut child = folder
        .command(call)
        .env("TMPDIR", folder.path("tmp"))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    progress.find(|line| line.starts_with("Timing File to file")).unwrap();
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert!(progress.last().unwrap().contains("--resume"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
    assert!(folder.run("report scaling").stdout.contains("did not reach its end"));

    let kept = folder.json("scaling/results.json")["studies"][0].clone();
    folder.run(&format!("{call} --resume"));
    let results = folder.json("scaling/results.json");
    assert_eq!((&results["studies"][0], &results["complete"]), (&kept, &true.into()));
    assert_eq!(results["studies"][1]["series"][1]["wall"].as_array().unwrap().len(), 100);
}

#[test]
fn a_report_gives_the_figures_in_their_units() {
    let folder = Folder::new();
    folder.write("a.json", VERSION_1);
    let printed = folder.run("report a.json").stdout;
    assert!(printed.contains(
        "workstealing is faster than bsp, sequential, and cannot be told apart from rayon"
    ));
    let tables = folder.read("report/report.md");
    let line = tables.lines().find(|line| line.starts_with("| workstealing | 2 |")).unwrap();
    assert!(
        line.contains("| 6.25 (")
            && line.contains("| 1.60 (")
            && line.ends_with("| 80.0% | 25.0% | 8.00 | 12.0 |")
    );
    assert!(
        tables.contains(r"| no-stealing | \*4 |")
            && tables.contains("20.0% of its time outside tasks")
    );
    let stealing = &totals(&folder, "report/summary.csv")[3];
    assert_eq!((&*stealing["seconds"], &*stealing["speedup"]), ("0.00625", "1.6"));
    assert_eq!(folder.table("report/samples.csv").len(), 1 + 5 * 7 * 2);

    let page = folder.read("report/report.html");
    assert!(
        !page.contains("src=") && page.matches("href=").count() == page.matches("href=\"#").count()
    );
    let order = ["rayon tie at 1.60×", "<svg", "50 · 25 · 25", "Contents", "Karp-Flatt"];
    assert!(order.map(|text| page.find(text).expect(text)).is_sorted());
    assert!(
        line.contains(") =")
            && !tables.lines().any(|line| line.starts_with("| bsp") && line.contains('='))
    );

    let trace = folder.json("report/trace-fit-score-example-50000x10.json");
    let events = trace["traceEvents"].as_array().unwrap();
    let stolen = events.iter().find(|event| event["args"]["stolen"] == true).unwrap();
    assert_eq!([&stolen["ts"], &stolen["dur"]], [2000.0, 3000.0]);
    assert_eq!(events.iter().filter(|event| event["ph"] == "X").count(), 3 * (4 + 1));
}

#[test]
fn swept_settings_name_the_graphs_and_a_new_report_removes_the_old_ones() {
    let folder = with_data();
    let call = format!("bench --input data.csv --workloads build {BRIEFLY} --trees");
    let has = |name: &str| folder.path(&format!("scaling/{name}")).exists();
    folder.run(&format!("{call} 3,4"));
    let old = [
        "speedup-build-data-300x3-trees3.png",
        "speedup-build-data-300x3-compared.svg",
        "trace-build-data-300x3-trees4.json",
    ];
    assert_eq!(old.map(has), [true; 3]);
    assert!(folder.read(&format!("scaling/{}", old[1])).contains("trees 4"));

    folder.write("scaling/speedup-of-mine.svg", "");
    folder.run(&format!("{call} 3"));
    assert_eq!(old.map(has), [false; 3]);
    assert!(has("speedup-build-data-300x3.svg") && has("speedup-of-mine.svg"));
}

#[test]
#[cfg(target_os = "linux")]
fn pinned_studies_stand_apart_from_others() {
    let folder = with_data();
    let call = format!("bench --input data.csv --workloads fit-score --resume {BRIEFLY}");
    folder.run(&call);
    assert!(folder.run(&format!("{call} --pin")).stdout.contains("with pinned workers"));
    assert_eq!(totals(&folder, "scaling/summary.csv").len(), 4);
    assert!(folder.path("scaling/speedup-fit-score-data-300x3-pinned.svg").exists());
}

#[test]
fn machines_stand_side_by_side() {
    let folder = Folder::new();
    folder.write("a.json", VERSION_1);
    folder.write("b.json", VERSION_1.replace("node1", "node2").replace("6250000", "6240000"));
    assert!(folder.run("report a.json b.json a.json --note lost").stdout.contains("not pooled"));
    let lines = totals(&folder, "report/summary.csv");
    assert_eq!(lines.len(), 10);
    assert!(lines.iter().all(|line| line["runs"] == "7"));
    let tables = folder.read("report/report.md");
    assert!(
        ["| node1 | 2 | 10.0 |", "| node2 | 2 | 10.0 |", "**Warning:** lost"]
            .iter()
            .all(|text| tables.contains(text))
    );
    assert!(folder.read("report/speedup-fit-score-example-50000x10-2.svg").contains("node2"));
}

#[test]
fn a_regression_fails_the_report() {
    let folder = Folder::new();
    folder.write("old.json", VERSION_1);
    let slower = VERSION_1.replace(
        "8000000, 8100000, 7900000, 8000000, 8050000, 7950000, 8000000",
        &["9000000"; 7].join(","),
    );
    folder.write("new.json", &slower);
    folder.fails("report new.json --baseline old.json", 1, &["5% slower", ": 1"]);
    assert!(folder.read("report/report.md").contains("| bsp × 2 | REGRESSED | 8.00 | 9.00 |"));
    folder.run("report new.json --baseline old.json --tolerance 20");
    assert!(folder.run("report old.json --baseline new.json").stdout.contains("improved"));
    folder.write("new.json", slower.replace("Example CPU", "Other CPU"));
    folder.fails("report new.json --baseline old.json", 1, &["different machines", "Other CPU"]);
}

#[test]
fn a_name_full_of_markup_stays_text_everywhere() {
    let folder = Folder::new();
    folder.write(
        "a.json",
        VERSION_1.replace("example.csv", r"=1+<img onerror=x>|[a](b)\n\u001b[2J/../.."),
    );
    let printed = folder.run("report a.json").stdout;
    assert!(!printed.contains('\u{1b}') && printed.contains(r"\u{1b}[2J"));
    let page = folder.read("report/report.html");
    assert!(!page.contains("<img") && !page.contains('\u{1b}') && page.contains("&lt;img"));
    assert!(folder.read("report/report.md").contains(r"=1+\<img onerror=x\>\|\[a\](b)"));
    assert!(totals(&folder, "report/summary.csv")[0]["data"].starts_with("'=1+"));
    assert_eq!(fs::read_dir(folder.path(".")).unwrap().count(), 2);
}

#[test]
fn wrong_calls_and_files_are_named_before_any_work() {
    let folder = with_data();
    folder.write("typo.toml", "seconds = 1\nworker = [1]\n");
    for (line, status, word) in [
        ("bench --workers 0", 2, "worker count"),
        ("bench --workers 4 --max-workers 2", 2, "--max-workers"),
        ("bench --modes fast", 2, "no-stealing"),
        ("bench --workloads fit", 2, "fit-score"),
        ("bench --generate 100", 2, "100000x10"),
        ("bench --generate cube:100x2", 2, "gaussian"),
        ("bench --detector magic", 2, "iforest"),
        ("bench --trees 10,0", 2, "trees"),
        ("bench --seconds NaN", 2, "--seconds"),
        ("bench --part 8", 2, "0 to 7"),
        ("bench -- --colours", 2, "--colours"),
        ("bench --plan typo.toml", 2, "line 2: unknown field `worker`"),
        ("bench --input -", 2, "ordinary file"),
        ("bench --input data.csv --input gone.csv", 1, "gone.csv"),
        ("report data.csv", 1, "not a benchmark result file"),
    ] {
        folder.fails(line, status, &[word]);
    }
    assert!(!folder.path("scaling").exists() && !folder.path("report").exists());

    let data = folder.read("data.csv");
    folder.write("samples.csv", &data);
    folder.fails("--input samples.csv --benchmark --plot .", 2, &["samples.csv"]);
    assert_eq!(folder.read("samples.csv"), data);
}
