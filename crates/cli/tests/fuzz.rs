//! Our parsers take any input without a panic. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.

mod common;
#[allow(dead_code, reason = "only the parser is under test")]
#[path = "../src/template.rs"]
mod template;

use std::sync::LazyLock;

use isogrove_detect::Model;
use isogrove_scheduler::Pool;
use isogrove_table::{Features, ReadOptions, Reader};
use ndarray::Array2;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    let mut config =
        ProptestConfig { failure_persistence: None, max_shrink_time: 3000, ..Default::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(7);
    }
    config
}

/// Text made of the `pieces`, which have `~` between them.
fn text_of(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(select(Vec::from_iter(pieces.split('~'))), 0..most).prop_map(|pieces| pieces.concat())
}

fn edits() -> impl Strategy<Value = Vec<(Index, u8)>> {
    vec((any::<Index>(), prop_oneof![any::<u8>(), 0..4_u8]), 0..4)
}

fn edited(bytes: &[u8], edits: &[(Index, u8)]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (at, byte) in edits.iter().filter(|_| !bytes.is_empty()).collect::<Vec<_>>() {
        *at.get_mut(&mut bytes) = *byte;
    }
    bytes
}

/// Whatever is read keeps the reader's promises, and whatever is said is safe to print.
fn read(bytes: Vec<u8>, options: &ReadOptions) {
    let reader = Reader::from_stream(std::io::Cursor::new(bytes), "fuzz", options);
    let said = match reader.and_then(|reader| reader.read_to_end(&Pool::sequential())) {
        Ok(table) => {
            for (index, row) in table.matrix().rows().into_iter().enumerate() {
                assert_eq!(
                    row.iter().all(|value| value.is_finite()),
                    !table.incomplete().contains(&index)
                );
            }
            assert!(table.kept().iter().all(|cells| cells.len() == table.rows()));
            table.notices().iter().map(ToString::to_string).collect()
        }
        Err(error) => error.to_string(),
    };
    assert!(!said.contains(char::is_control), "{said:?}");
}

static MODELS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let folder = common::Folder::new();
    folder.run("generate --rows 40 --features 2 --output in.csv");
    let fit = |options| {
        folder.run(&format!("fit --input in.csv --model m.iso {options}"));
        std::fs::read(folder.path("m.iso")).unwrap()
    };
    ["--trees 3 --sample 16", "--trees 3 --sample 16 --detector extended", "--detector copula"]
        .map(fit)
        .into()
});

const CELLS: &str = "1~23~0~456~.~,~,~,~;~\t~|~ ~\n~\n~\n~\r~\"~-~e~a~b~NA~#~$~%~(~)~€~１~Total~kg~\u{feff}~\x1b~1,2\n~x,y\n";
const TYPED: [&[u8]; 5] = [
    include_bytes!("../../table/tests/data/array-i2.npy"),
    include_bytes!("../../table/tests/data/labelled-stored.npz"),
    include_bytes!("../../table/tests/data/labelled-fortran.npz"),
    include_bytes!("../../table/tests/data/mixed-lz4.parquet"),
    include_bytes!("../../table/tests/data/gaps.parquet"),
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn text_tables(text in text_of(CELLS, 60), edits in edits(), header: Option<bool>) {
        let options = ReadOptions { header, keep_all: true, ..ReadOptions::default() };
        read(edited(text.as_bytes(), &edits), &options);
    }

    #[test]
    fn typed_tables(file in 0..TYPED.len(), edits in edits()) {
        read(edited(TYPED[file], &edits), &ReadOptions { keep_all: true, ..ReadOptions::default() });
    }

    #[test]
    fn column_lists(lists in vec(text_of("0~1~3~18446744073709551615~-~,~ ~a~A~é~b,c~\x1b", 4), 4)) {
        let options = ReadOptions {
            features: Features::Listed(vec![lists[0].clone()]),
            ignore: vec![lists[1].clone()],
            keep: vec![lists[2].clone()],
            label: Some(lists[3].clone()).filter(|label| !label.is_empty()),
            ..ReadOptions::default()
        };
        read("a,A,É,\"b,c\"\n1,2,3,4\n".into(), &options);
    }

    #[test]
    fn templates(source in text_of("%~%s~%%~\\~n~\"~{~<~>~é~\x1b~ ", 12)) {
        match template::Template::parse(&source, &[('s', ())]) {
            Ok(parsed) => {
                let mut text = Vec::new();
                parsed.render(&mut text, |text, ()| text.push(b'@'));
                let directives = source.replace("%%", "").matches("%s").count();
                prop_assert_eq!(String::from_utf8(text).unwrap().matches('@').count(), directives);
            }
            Err(message) => prop_assert!(!message.contains(char::is_control)),
        }
    }

    /// The checksum is made good, so that the damage reaches the decoder and the scorer.
    #[test]
    fn model_files(model in 0..3_usize, edits in edits()) {
        let mut bytes = edited(&MODELS[model][..MODELS[model].len() - 4], &edits);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if let Ok(model) = Model::from_reader(&bytes[..]) {
            let rows = Array2::from_shape_fn((70, model.schema().features.len()), |(row, _)| row as f64 / 9.0);
            let _ = model.flag(&rows);
        }
    }
}
