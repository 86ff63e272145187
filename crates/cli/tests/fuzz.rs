//! Our parsers take any input without a panic. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.

mod common;
#[allow(dead_code, reason = "only the escaping is under test")]
#[path = "../src/escape.rs"]
mod escape;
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
const TYPED: [&[u8]; 9] = [
    include_bytes!("../../table/tests/data/aligned.npy"),
    include_bytes!("../../table/tests/data/annotated-brotli.parquet"),
    include_bytes!("../../table/tests/data/book.xls"),
    include_bytes!("../../table/tests/data/book.xlsx"),
    include_bytes!("../../table/tests/data/array-i2.npy"),
    include_bytes!("../../table/tests/data/labelled-stored.npz"),
    include_bytes!("../../table/tests/data/labelled-fortran.npz"),
    include_bytes!("../../table/tests/data/mixed-lz4.parquet"),
    include_bytes!("../../table/tests/data/gaps.parquet"),
];

const JSON: &str = "{\"a\":~{\"a\":1}\n~{\"b\":{\"c\":\"x\"}}\n~,\"b\":~}\n~}~[~]~1~-2.5e9~null~NaN~\"~\"\\u0000\"~\"\\n\"~\\~\r~é~ ";
const ARFF: &str = "1,x\n~1~x~?~,~,~\n~\n~{~}~0 ~1 ~'~\"~\\~%~\t~\r~é";
const TEXTS: &str = "a~1~,~;~|~:~ ~\t~\n~\r~\"~'~\\~<~&~]]>~é~\u{85}";

/// A workbook whose XML is damaged and whose checksums are right, so that the parser gets to see it.
fn damaged_workbook(part: Index, edits: &[(Index, u8)]) -> Vec<u8> {
    use std::io::{Cursor, Read, Write};
    let mut book = zip::ZipArchive::new(Cursor::new(TYPED[3])).unwrap();
    let mut copy = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let damaged = part.index(book.len());
    for index in 0..book.len() {
        let (mut entry, mut bytes) = (book.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        copy.start_file(String::from_utf8_lossy(entry.name_raw()), stored).unwrap();
        copy.write_all(&edited(&bytes, if index == damaged { edits } else { &[] })).unwrap();
    }
    copy.finish().unwrap().into_inner()
}

fn rendered(source: &str, cell: &str) -> Vec<u8> {
    let template = template::Template::parse(source, &[('c', ())]).unwrap();
    let (mut text, syntax) = (Vec::new(), escape::Syntax::of(&template.outline(|()| "\0")));
    escape::Line::write(&mut text, syntax, |line| {
        template.render(line, |line, ()| line.push_text(cell.as_bytes()))
    });
    text
}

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
    fn json_lines(text in text_of(JSON, 12), edits in edits()) {
        let text = format!("{{\"a\":1.5}}\n{text}");
        read(edited(text.as_bytes(), &edits), &ReadOptions { keep_all: true, ..ReadOptions::default() });
    }

    #[test]
    fn arff(rows in text_of(ARFF, 12), edits in edits()) {
        let text = format!("@relation r\n@attribute a real\n@attribute 'b' {{x,y}}\n@data\n{rows}");
        read(edited(text.as_bytes(), &edits), &ReadOptions { keep_all: true, ..ReadOptions::default() });
    }

    #[test]
    fn workbooks(part: Index, edits in edits()) {
        read(damaged_workbook(part, &edits), &ReadOptions { keep_all: true, ..ReadOptions::default() });
    }

    #[test]
    fn text_in_a_template_parses_back(cell in text_of(TEXTS, 6)) {
        for source in [r#"["%c"]"#, r#"[ "\\\"", "%c" ]"#, "[0,%c]"] {
            let json: Vec<serde_json::Value> = serde_json::from_slice(&rendered(source, &cell)).unwrap();
            let last = json.last().unwrap();
            prop_assert_eq!(last.as_str().map_or(last.to_string(), String::from), cell.clone());
        }
        for (source, mark, prefix) in [
            ("%c,%c", b',', ""), (r#""%c","%c""#, b',', ""), ("%c|%c", b'|', ""), ("%c:%c", b':', ""),
            ("%c %c", b' ', ""), (r#"g=%c;"g=%c""#, b';', "g="),
        ] {
            let text = rendered(source, &cell);
            let csv = csv::ReaderBuilder::new().has_headers(false).delimiter(mark).from_reader(&text[..]);
            let rows = Vec::from_iter(csv.into_records().map(Result::unwrap));
            prop_assert_eq!(rows, [vec![format!("{prefix}{cell}"); 2]], "{}", source);
        }
        let xml = String::from_utf8(rendered(r#"<r a="%c" b='%c'>%c<![CDATA[%c]]><!--%c--></r>"#, &cell)).unwrap();
        let xml = roxmltree::Document::parse(&xml).unwrap();
        let root = xml.root_element();
        prop_assert_eq!([root.attribute("a"), root.attribute("b")], [Some(&*cell); 2]);
        prop_assert_eq!(root.text().unwrap_or_default(), cell.repeat(2));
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
                escape::Line::write(&mut text, escape::Syntax::Prose, |line| parsed.render(line, |line, ()| line.text.push(b'@')));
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
