//! One table, saved in many ways.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use isogrove_scheduler::Pool;
use isogrove_table::{
    DecimalMark, Delimiter, MAX_COLUMNS, MAX_LINE_BYTES, Notice, ReadOptions, Reader,
};

use crate::{assert_refused, file, read_with, shown, table, values};

const CLEAN: &str = "x,y\n1.5,-2\n1234.25,4\n5,0.5\n";
const VALUES: [f64; 6] = [1.5, -2.0, 1234.25, 4.0, 5.0, 0.5];

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_form_gives_the_clean_table_from_a_file_and_from_a_pipe() {
    let texts = [
        CLEAN.to_owned(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', " \t  ").replace('\n', " \n  "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " ").replace('.', ","),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n  \n") + ",\n,\n",
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("Sales, by region, in 2024\n\n{CLEAN}"),
        format!("Report,\nAuthor,Ann\nRows,3\n\n{CLEAN}"),
        format!("# made by a logger\n# rate, 5\n{CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        format!("Inputs,Inputs\n{CLEAN}"),
        format!("# {CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        "\"x\",\"y\"\n\"1.5\",\"-2\"\n\"1,234.25\",\"4\"\n\"5\",\".5\"\n".into(),
        "x,y\n\"1,5\",-2\n\"1234,25\",4\n5,\"0,5\"\n".into(),
        "x;y\n1,5;\u{2212}2\n1.234,25;4\n5;0,5\n".into(),
        "x;y\n1,5;(2)\n1\u{a0}234,25;+4\n5;5,0E-1\n".into(),
        "x,y\n15e-1,-2.0E+00\n1.23425e+03,4.\n5e0,5.000000000000000000e-01\n".into(),
        ",x,y\n0,1.5,-2\n1,1234.25,4\n2,5,0.5\n".into(),
        "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 1234.25 4\n\"3\" 5 0.5\n".into(),
        "x,id,y\n1.5,\"a,\"\"b\"\"\n7,8,9\",-2\n1234.25,5\" pipe,4\n5,,0.5\n".into(),
    ];
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect()
    };
    let (start, rest) = CLEAN.as_bytes().split_at(9);
    let encoded = [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip(&utf16(u16::to_le_bytes)),
        [gzip(start), gzip(rest)].concat(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let form = String::from_utf8_lossy(&bytes).into_owned();
        let piped = Reader::from_stream(Cursor::new(bytes.clone()), "-", &ReadOptions::default());
        let piped = piped.and_then(|reader| reader.read_to_end(&Pool::sequential()));
        for table in [piped.expect(&form), table(bytes)] {
            assert_eq!(values(&table), VALUES, "{form}");
            assert_eq!(shown(&table.layout().features), ["x", "y"], "{form}");
        }
    }
}

#[test]
fn legacy_text_keeps_its_bytes() {
    let options = ReadOptions { keep: vec!["town".into()], ..ReadOptions::default() };
    let table = read_with(b"x,town\n1,Orl\xe9ans\n2,S\xe8te\n", &options).unwrap();
    assert_eq!(table.kept()[0].bytes(0), b"Orl\xe9ans");
    assert_eq!(table.kept()[0].text(1), "S\u{fffd}te");
    assert!(table.notices().contains(&Notice::NotUtf8));
}

#[test]
fn a_named_encoding_gives_names_signs_and_text() {
    let text = b"Gr\xf6\xdfe;town\n2811,03 \x80;K\xf6ln\n1\xa0204,5 \x80;Bonn\n";
    let mut options =
        ReadOptions { keep: vec!["town".into(), "größe".into()], ..ReadOptions::default() };
    assert_refused(text, &options, "not UTF-8");
    options.encoding = isogrove_table::Encoding::for_label(b"cp1252");
    let table = read_with(text, &options).unwrap();
    assert_eq!(values(&table), [2811.03, 0.0, 1204.5, 1.0]);
    assert_eq!(table.kept()[0].text(0), "Köln");
    assert!(!table.notices().contains(&Notice::NotUtf8));
}

#[test]
fn a_gap_between_spaces_does_not_shift_a_row() {
    assert_eq!(table("a b label\n1 2 0\n3  0\n5 6 1\n").incomplete(), [1]);
    assert_eq!(values(&table("a b note\n1 2 ok\n3 4\n5 6 ok\n"))[3..5], [3.0, 4.0]);
}

#[test]
fn points_among_whole_numbers_may_group_thousands() {
    let text = "a\tb\n".to_owned() + &"835\t1\n1.307\t2\n".repeat(4);
    assert_refused(&text, &ReadOptions::default(), "decimal mark");
    assert_eq!(values(&table(text.replace("835", "8.350")))[2], 1.307);
}

#[test]
fn no_level_of_an_index_is_a_feature() {
    for text in [",,a,b\n0,0,5,6\n0,1,7,8\n", "...1,a,b\n1,5,6\n2,7,8\n"] {
        assert_eq!(values(&table(text)), [5.0, 6.0, 7.0, 8.0], "{text}");
    }
}

#[test]
fn headers_are_told_from_rows() {
    for (text, has_header, rows) in [
        ("0,1,2\n5,3,4\n7,1,1\n", true, 2),
        ("0,1\n0.5,3.5\n0.25,1\n", true, 2),
        ("0,1,label\n0.5,3.5,0\n0.25,1,1\n", true, 2),
        ("town,2019,2020,2021\nAyr,5,3,4\n", true, 1),
        ("town,2000,2010,2020\nAyr,5,3,4\nElgin,1,3,4\nOban,5,9,4\n", true, 3),
        ("4.5,5,5.5,6,6.5,7\n1,0,3,1,1,2\n2,2,1,0,1,1\n0,4,1,2,3,1\n", true, 3),
        ("1,2,3,4,5,6\n2,3,4,5,6,7\n3,4,5,6,7,8\n4,5,6,7,8,9\n", false, 4),
        ("x\n1\n2\n", true, 2),
        ("x,y\nERR,ERR\n1,2\n3,4\n", true, 3),
        ("0,1\n5,3\n7,1\n", false, 3),
        ("NA,2\n3,4\n5,6\n", false, 3),
        ("NA,NA\n3,4\n5,6\n", false, 3),
        ("#N/A,2\n3,4\n5,6\n", false, 3),
        ("1.5,oops,2.5\n3,4,5\n5,6,7\n", false, 3),
        ("north,1\nsouth,2\n", false, 2),
        ("Readings\n3.5,4.5\n2.5,6.5\n", false, 2),
        ("Readings,\n,\n3.5,4.5\n2.5,6.5\n", false, 2),
        (",x\n0,4.5\n1,6.5\n", true, 2),
        ("1,2\n", false, 1),
    ] {
        let table = table(text);
        assert_eq!((table.layout().has_header, table.rows()), (has_header, rows), "{text}");
        assert_eq!(table.notices().contains(&Notice::NoHeader), !has_header, "{text}");
    }
    let given = |header| ReadOptions { header: Some(header), ..ReadOptions::default() };
    assert_eq!(read_with("0,1,2\n5,3,4\n", &given(false)).unwrap().rows(), 2);
    assert_eq!(values(&read_with("7.5,8\n5,3\n", &given(true)).unwrap()), [5.0, 3.0]);
}

#[test]
fn a_header_that_lacks_its_last_name_keeps_its_places() {
    let table = table("x,y\n2.5,1,7\n1.5,3,8\n");
    assert_eq!(shown(&table.layout().features), ["x", "y", "column 2"]);
}

#[test]
fn ambiguous_numbers_need_the_decimal_mark() {
    let given = |mark| ReadOptions { decimal: Some(mark), ..ReadOptions::default() };
    for (text, with_point, with_comma) in [
        ("x,y\n\"1,234\",5\n", 1234.0, 1.234),
        ("x\ty\n1,234\t5\n", 1234.0, 1.234),
        ("x;y\n1.234;5\n", 1.234, 1234.0),
    ] {
        assert_refused(text, &ReadOptions::default(), "decimal mark");
        assert_eq!(values(&read_with(text, &given(DecimalMark::Point)).unwrap())[0], with_point);
        assert_eq!(values(&read_with(text, &given(DecimalMark::Comma)).unwrap())[0], with_comma);
    }
    let late = format!("x\ty\n{}1,234\t5\n", "1\t2\n".repeat(5000));
    assert_refused(late, &ReadOptions::default(), "\"1,234\" in column \"x\"");

    let one_or_two = "x\n1,5\n2,25\n";
    assert_refused(one_or_two, &ReadOptions::default(), "one name stands above");
    assert_eq!(values(&read_with(one_or_two, &given(DecimalMark::Comma)).unwrap()), [1.5, 2.25]);
}

#[test]
fn a_given_delimiter_is_used() {
    let delimiter = Some(":".parse::<Delimiter>().unwrap());
    let options = ReadOptions { delimiter, ..ReadOptions::default() };
    assert_eq!(values(&read_with(CLEAN.replace(',', ":"), &options).unwrap()), VALUES);
}

#[test]
fn what_is_no_table_is_refused_with_its_cause() {
    let refused = |bytes: &[u8], words| assert_refused(bytes, &ReadOptions::default(), words);
    refused(b"", "is empty");
    refused(b"\n \n", "is empty");
    refused(b"x,y\n", "no data rows");
    refused(b"PK\x03\x04\x14\0\x06\0", "zip file cannot be read");
    refused(b"id,b\nc,\n", "no column is left");
    refused(b"\"x,y\n1,2\n", "line 1 opens a quote");
    refused(b"x,y\n1,2\n3,\"4\n5,6\n", "line 3 opens a quote");
    refused("1,".repeat(MAX_COLUMNS + 2).as_bytes(), "250000 columns");
    let long = "7".repeat(MAX_LINE_BYTES + 1);
    refused(long.as_bytes(), "line 1 is longer");
    refused(format!("{}{long}\n1,2\n", "1,2\n".repeat(99)).as_bytes(), "line 100 is longer");

    let whole = gzip(CLEAN.as_bytes());
    assert!(read_with(&whole[..whole.len() - 12], &ReadOptions::default()).is_err());

    let gone = file("").path().to_owned();
    let error = Reader::open(&gone, &ReadOptions::default()).err().unwrap();
    assert!(error.to_string().starts_with(gone.to_str().unwrap()));
}
