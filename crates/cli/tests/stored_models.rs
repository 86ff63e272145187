//! Models that earlier releases wrote still open whole, and score as they did then.
//!
//! Never regenerate a fixture. A new format version, or a new detector, adds its own.

mod common;

use std::fs;
use std::path::Path;

use common::Folder;
use isogrove_detect::Settings;

#[test]
fn every_stored_model_scores_as_it_did() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/models");
    let folder = Folder::new();
    folder.write("rows.csv", fs::read(fixtures.join("rows.csv")).unwrap());
    for detector in Settings::DETECTORS {
        assert!(fixtures.join(format!("v2-{detector}.iso")).exists());
    }
    let files = fs::read_dir(&fixtures).unwrap().map(|entry| entry.unwrap().path());
    for model in files.filter(|path| path.extension().unwrap() == "iso") {
        folder.write("m.iso", fs::read(&model).unwrap());
        let table = folder.run("score -input rows.csv -model m.iso").stdout;
        let flagged =
            folder.run("score -input rows.csv -model m.iso -format= -summary-format %h,%s").stdout;
        let expected = fs::read_to_string(model.with_extension("txt")).unwrap();
        assert_eq!(table + &flagged, expected, "{model:?}");
    }
}
