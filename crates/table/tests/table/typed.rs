//! NumPy and Parquet. `data/make.py` writes the files with those formats' own libraries.

use std::path::{Path, PathBuf};

use isogrove_table::{Features, Reader};

use super::*;

const X: [f64; 12] = [1., 20., 3., 4., 50., 6., 7., 80., 9., 0., 110., 2.];

fn files(prefix: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> = paths
        .filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(prefix))
        .collect();
    assert!(!found.is_empty());
    found
}

fn bytes(prefix: &str) -> Vec<u8> {
    std::fs::read(&files(prefix)[0]).unwrap()
}

#[test]
fn arrays_of_every_type_and_order_give_the_same_matrix() {
    for path in files("array-") {
        let table = table(std::fs::read(&path).unwrap());
        assert_eq!(values(&table), X, "{path:?}");
        assert_eq!(shown(&table.layout().features), ["f0", "f1", "f2"]);
    }
}

#[test]
fn y_is_the_column_named_label_in_a_file_or_a_pipe() {
    let options = ReadOptions { label: Some("label".into()), ..ReadOptions::default() };
    let pool = Pool::sequential();
    for path in files("labelled-") {
        let piped = Reader::from_stream(std::fs::File::open(&path).unwrap(), "pipe", &options);
        for reader in [piped, Reader::open(&path, &options)] {
            let table = reader.unwrap().read_to_end(&pool).unwrap();
            assert_eq!(values(&table), X, "{path:?}");
            assert_eq!(table.anomalies(&pool).unwrap().unwrap(), [false, false, true, false]);
        }
        assert_eq!(values(&read(&path, &ReadOptions::default(), &pool).unwrap()), X);
    }
}

#[test]
fn long_arrays_come_in_batches_with_their_gaps_located() {
    let rows = 400_000;
    let cell = |row: usize, column: usize| {
        if (row, column) == (300_000, 1) { f64::INFINITY } else { (2 * row + column) as f64 }
    };
    for order in ["False", "True"] {
        let header =
            format!("{{'descr': '<f8', 'fortran_order': {order}, 'shape': ({rows}, 2), }}");
        let mut array =
            [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{header:117}\n").as_bytes()].concat();
        array.extend((0..2 * rows).flat_map(|at| match order {
            "True" => cell(at % rows, at / rows).to_le_bytes(),
            _ => cell(at / 2, at % 2).to_le_bytes(),
        }));
        let array = file(array);
        for pool in pools() {
            let mut reader = Reader::open(&array, &ReadOptions::default()).unwrap();
            let (mut seen, mut unusable) = (Vec::new(), Vec::new());
            while let Some(batch) = reader.next_batch(&pool).unwrap() {
                assert!(batch.rows() < rows);
                seen.extend(values(batch));
                unusable
                    .extend(batch.incomplete().iter().map(|&row| batch.first_row() + row as u64));
            }
            assert_eq!(unusable, [300_000]);
            assert!(std::mem::replace(&mut seen[600_001], 600_001.0).is_infinite());
            assert!(seen.into_iter().eq((0..2 * rows).map(|at| at as f64)));
            assert_eq!(
                shown(&reader.row_notices())[0],
                r#"PointID 300000, column "f1": "inf" is not a number"#
            );
        }
    }
}

#[test]
fn arrays_that_are_no_table_are_refused_with_the_cause() {
    let options = ReadOptions::default();
    assert_refused(bytes("wrong-label"), &options, "one value for each row");
    assert_refused(bytes("wrong-names"), &options, "none is named X");
    assert_refused(bytes("wrong-cube"), &options, "dimensions, not 3");
    assert_refused(bytes("wrong-objects"), &options, "Python objects");
    assert_refused(&bytes("array-f8.npy")[..200], &options, "cut short");
    assert_refused(&bytes("mixed-zstd")[..900], &options, "Parquet file cannot be read");
}

#[test]
fn parquet_columns_get_the_roles_and_values_that_they_would_as_text() {
    let options = ReadOptions {
        label: Some("bad".into()),
        keep: vec!["site,day,seen,price,depth".into()],
        ..ReadOptions::default()
    };
    for path in files("mixed-") {
        let table = read(&path, &options, &Pool::sequential()).unwrap();
        assert_eq!(
            shown(&table.layout().features),
            ["site", "depth", "count", "price", "typed", "day", "seen"],
            "{path:?}"
        );
        assert_eq!(
            format!("{:?}", values(&table)),
            "[0.0, 1.5, 1.0, 0.05, 1000.0, -86400.0, 1709211909.0, \
             NaN, NaN, 2.0, -12.3, 5.0, 1709164800.0, 1709211909.0, \
             1.0, -2.25, 4000000000.0, 7.0, 7.5, NaN, 1709211909.0]"
        );
        assert_eq!(table.incomplete(), [1, 2]);
        let row =
            |row| table.kept().iter().map(|column| column.text(row)).collect::<Vec<_>>().join("|");
        assert_eq!(row(0), "north|1969-12-31|2024-02-29T13:05:09Z|0.05|1.5");
        assert_eq!(row(1), "|2024-02-29|2024-02-29T13:05:09Z|-12.30|");
        assert_eq!(table.anomalies(&Pool::sequential()).unwrap().unwrap(), [false, false, true]);
    }
}

#[test]
fn the_first_rows_of_a_parquet_column_do_not_decide_its_role() {
    assert_eq!(kinds::kinds(&table(bytes("gaps"))), [isogrove_table::Kind::Number; 2]);
    let table = numeric(bytes("gaps"));
    assert_eq!(shown(&table.layout().left_out), ["early (mostly empty)"]);
    assert!(values(&table)[400..].iter().copied().eq((400..2000).map(|row| f64::from(row % 7))));

    let options = ReadOptions {
        features: Features::Saved(table.layout().features.clone()),
        ..ReadOptions::default()
    };
    assert_eq!(read_with(bytes("gaps"), &options).unwrap().incomplete().len(), 400);
}

#[test]
fn a_text_column_named_like_the_parquet_mark_is_text() {
    assert_eq!(values(&table("PAR1,PAR2\n1,2\n")), [1.0, 2.0]);
}
