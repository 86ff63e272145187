//! FusionRP from the command line.

mod common;

use common::Folder;

#[test]
fn contours_are_drawn_for_two_columns_only() {
    let folder = Folder::new();
    folder.run("generate --shape fusionrp --s 0.1 --alpha 1.1,0.9 --rows 20000 --output two.csv");
    folder.run("--input two.csv --detector fusionrp --plot two");
    let picture = folder.read("two/contours.svg");
    assert!(["Observed", "Fitted"].iter().all(|heading| picture.contains(heading)));
    assert!(picture.matches("<polyline").count() > 100);

    folder.run("generate --shape fusionrp --s 0.3 --alpha 1,0.5,2 --rows 5000 --output three.csv");
    let run = folder.run("--input three.csv --detector fusionrp --plot three");
    assert!(
        run.stderr.contains("exactly two columns") && !folder.path("three/contours.svg").exists()
    );
}

#[test]
fn generated_counts_are_fitted_whether_commas_or_spaces_separate_them() {
    let folder = Folder::new();
    folder.run("generate --shape fusionrp --s 0.3 --alpha 1,0.5,2 --rows 50000 --output c.csv");
    folder.run("--input c.csv --detector fusionrp --summary s.json");
    let (model, table) = (&folder.json("s.json")["model"], folder.table("results.csv"));
    assert!((model["s"].as_f64().unwrap() - 0.3).abs() < 0.005);
    assert!((model["alpha"][2].as_f64().unwrap() - 2.0).abs() < 0.15);
    assert_eq!(table[0][2..8], ["Observed", "Expected", "Lower", "Upper", "Surprise", "Direction"]);

    folder.write("c.txt", folder.read("c.csv").split_once('\n').unwrap().1.replace(',', " "));
    folder.run("--input c.txt --detector fusionrp");
    assert!(folder.table("results.csv") == table);
}

#[test]
fn what_cannot_apply_is_refused_in_a_line() {
    let folder = Folder::new();
    folder.run("generate --shape fusionrp --rows 2000 --output c.csv");
    folder.run("fit --input c.csv --detector fusionrp --model m.iso");
    assert!(folder.run("check --input c.csv --model m.iso").stdout.contains("of 2000 entities"));
    folder.fails("update --input c.csv --model m.iso", 1, &["update", "fusionrp", "fit again"]);
    folder.fails("--input c.csv --detector fusionrp --explain", 1, &["--explain", "fusionrp"]);

    folder.fails("map --model m.iso --output m.png", 1, &["map", "fusionrp"]);

    folder.write("bad.csv", "f0,f1,count\n1,2,3\n4,-5,6\n");
    for command in [
        "--detector fusionrp",
        "score --model m.iso",
        "check --model m.iso",
        "fit --detector fusionrp --model n.iso",
    ] {
        folder.fails(&format!("{command} --input bad.csv"), 1, &["f1", "negative"]);
    }
    for (options, word) in [("--s 1", "--s"), ("--alpha 1,0", "--alpha"), ("--alpha 1", "--alpha")]
    {
        folder.fails(&format!("generate --shape fusionrp --output x.csv {options}"), 2, &[word]);
    }
}
