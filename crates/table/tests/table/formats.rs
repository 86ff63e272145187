//! Workbooks, JSON Lines, ARFF, archives and folders, and what is refused by its name.

use std::io::Cursor;
use std::path::PathBuf;

use isogrove_table::{Features, Kind, Reader};
use zip::write::SimpleFileOptions;

use super::*;

const MARCH: f64 = 1_709_251_200.0;

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/data", name].iter().collect()
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

/// The features and their values, where a gap equals a gap.
fn seen(table: &Table) -> (Vec<(Option<String>, Kind)>, String) {
    let features = table.layout().features.iter().map(|it| (it.name.clone(), it.kind));
    (features.collect(), format!("{:?}", values(table)))
}

#[track_caller]
fn assert_same(input: impl AsRef<[u8]>, csv: &str) {
    assert_eq!(seen(&table(&input)), seen(&table(csv)));
    let piped = Reader::from_stream(Cursor::new(input.as_ref().to_vec()), "-", &Default::default());
    assert_eq!(seen(&piped.unwrap().read_to_end(&Pool::sequential()).unwrap()), seen(&table(csv)));
}

#[track_caller]
fn refused(input: impl AsRef<[u8]>, words: &str) {
    assert_refused(input, &ReadOptions::default(), words);
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_gives_its_first_table_or_the_sheet_that_is_named() {
    let row = |n: u32| {
        let site = ["north", "\"a, \"\"b\"\"\""][n as usize % 2];
        let gap = if n == 4 { ",,,\n" } else { "" };
        format!(
            "{gap}2024-03-0{} 0{}:00,{site},{}.25,{}\n",
            n + 1,
            n % 2 * 6,
            n + 1,
            n.is_multiple_of(3)
        )
    };
    let csv = format!("day,site,depth,wet\n{}", String::from_iter((0..8).map(row)));
    assert_same(bytes("book.xlsx"), &csv);
    assert_same(bytes("book.xls"), &csv);
    assert_same(zipped(&[("book.xlsx", &bytes("book.xlsx"))]), &csv);
    assert_eq!(table(bytes("book.xlsx")).notices()[0].to_string(), "read the sheet \"Readings\"");

    let sheet = |name: &str| ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() };
    for name in ["other", "2"] {
        assert_eq!(values(&read_with(bytes("book.xlsx"), &sheet(name)).unwrap()), [1.0, 5.0, 2.5]);
    }
    assert_refused(bytes("book.xlsx"), &sheet("May"), "the sheets are Cover, Readings, Other");
    assert_refused(bytes("book.xlsx"), &sheet("Stray"), "limit of 100000000 cells");
}

#[test]
fn json_lines_have_the_keys_of_every_line() {
    let json = concat!(
        "\u{feff}{\"a\": 1.5, \"in\": {\"b\": 2e1}, \"s\": \"#x,\\\"\\u00e9\", \"l\": [1]}\r\n\n",
        "{\"s\": \"NaN y\", \"a\": NaN, \"in\": {\"b\": -3.5}}\n",
        "{\"a\": null, \"late\": true}\n{\"late\": false}\n{}",
    );
    let csv = "a,in.b,s,late\n1.5,20,\"#x,\"\"é\",\n,-3.5,NaN y,\n,,,true\n,,,false\nNA,,,\n";
    assert_same(json, csv);
    assert_eq!(shown(&table(json).layout().left_out), ["l (lists)"]);
    refused("{\"a\": 1}\n\n{\"a\": 2", "line 3: it ends while parsing");
    assert_eq!(
        shown(&table("{\"a\":1.5}\n{\"a\":2.5}\n\n{\"a\":\"x\"}").notices())[0],
        "line 4, column \"a\": \"x\" is not a number"
    );
}

#[test]
fn arff_rows_may_be_quoted_sparse_or_weighted() {
    let arff = "% a, b, c\n@RELATION r\n@attribute 'air temp' REAL\n@attribute\tstate{ok,'no, it\\'s bad'}\n\
        @attribute n integer\n\n@DATA\n1.5, ok, 7\n% 1,2,3\n?,'no, it\\'s bad',7,{2}\n{2 9}\n2.5\tok\t7 % why\n%\n";
    assert_same(arff, "air temp,state,n\n1.5,ok,7\n,\"no, it's bad\",7\n0,ok,9\n2.5,ok,7\n");
    refused(
        "@relation r\n@attribute a real\n@data\n1\n2,3\n",
        "line 5: expected 1 values, found 2",
    );
}

#[test]
fn a_zip_holds_one_table_and_its_checksum_counts() {
    let csv = "a,b\n1.5,2.5\n3.5,4.5\n";
    let beside =
        [("README.txt", &b"1,2"[..]), ("__MACOSX/._t.csv", b"x"), ("d/t.csv", csv.as_bytes())];
    assert_same(zipped(&beside), csv);
    refused(zipped(&[("a.csv", b"1"), ("b.csv", b"2")]), "several tables (\"a.csv\", \"b.csv\")");
    refused(zipped(&[("t.csv", &b"1,2\n".repeat(9 << 20))]), "limit of 200 times its size");
    for mut archive in [zipped(&beside), bytes("book.xlsx")] {
        let last_entry = archive.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
        archive[last_entry + 16] ^= 1;
        refused(archive, "checksum");
    }
    refused(bytes("stored-crc.npz"), "checksum");
    refused(bytes("page-crc.parquet"), "checksum");
}

#[test]
fn gzip_may_be_padded() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"1.5\n2.5\n").unwrap();
    let member = gzip.finish().unwrap();
    assert_same([&member[..], &member, &[0; 700]].concat(), "1.5\n2.5\n1.5\n2.5\n");
}

#[test]
fn other_formats_are_refused_by_name() {
    refused(
        [&b"t.csv"[..], &[0; 252], b"ustar\0", &[0; 249], b"a,b\n1,2\n"].concat(),
        "a tar archive",
    );
    refused(zipped(&[("META-INF/manifest.xml", b"")]), "OpenDocument");
    for (text, name) in [
        ("[{\"a\":1,\"b\":2},{\"a\":3,\"b\":4}]", "JSON document"),
        ("[\n  {\n    \"a\": 1,\n", "JSON document"),
        ("[[1,2],\n[3,4]]", "JSON document"),
        ("{\"a\":{\"0\":1,\"1\":2}}", "JSON document"),
        ("{\"count\":2,\"data\":[{\"a\":1},{\"a\":2}]}", "JSON document"),
        ("<rows>\n<r a=\"1\"/>\n</rows>", "XML"),
        ("<table>\n<tr><td>1</td></tr>", "HTML"),
        ("+1 1:0.5 3:2\n-1 2:1 3:4\n", "LIBSVM"),
        ("SQLite format 3\0", "SQLite"),
    ] {
        refused(text, name);
    }
    assert_eq!(values(&table("<OPEN>,<HIGH>\n1.5,2.5\n")), [1.5, 2.5]);
    assert_eq!(table("1 08:30 17:45\n2 09:00 17:00\n3 09:15 18:00\n").rows(), 3);
    assert_eq!(values(&table("[mm],[kg]\n1.5,2.5\n")), [1.5, 2.5]);
}

#[test]
fn a_folder_of_parts_is_one_table() {
    let read_folder = |name| read(path(name), &ReadOptions::default(), &Pool::sequential());
    let csv = "x,y,site\n1.5,-1.5,a/2023\n2.5,-2.5,a/2023\n3.5,-3.5,a/2023\n4.5,-4.5,a/2024\n";
    let parts = read_folder("parts").unwrap();
    assert_eq!(seen(&parts), seen(&table(csv)));
    assert_eq!(parts.cells(3), ["4.5", "-4.5", "a/2024"]);
    assert!(
        read_folder("").unwrap_err().to_string().contains("read as Parquet parts, but aligned.npy")
    );
}

#[test]
fn parquet_means_what_pandas_meant() {
    let csv = String::from_utf8(bytes("pandas-index-period.csv")).unwrap();
    assert_same(bytes("pandas-index-period.parquet"), &csv);
    assert_same(
        bytes("annotated-brotli.parquet"),
        "paris,fixed,took,week,workday,quarter,wide\n\
         2024-01-15 12:00,2024-01-15 12:00,1.5,2024-01-15,2024-01-15,2024Q1,-1.25\n\
         2024-07-15 12:00,2024-07-15 12:00,90,2024-07-15,2024-07-15,2024Q3,-123456789012345678901234567890123456789012345.5\n",
    );
}

#[test]
fn long_cells_make_short_batches() {
    let options = ReadOptions { keep_all: true, ..ReadOptions::default() };
    let mut reader = Reader::open(path("long-cells.parquet"), &options).unwrap();
    let mut halves = Vec::<f64>::new();
    while let Some(batch) = reader.next_batch(&Pool::sequential()).unwrap() {
        assert!(batch.rows() < 340 && batch.kept()[1].iter().all(|cell| cell.len() == 100_000));
        halves.extend(batch.matrix().column(0));
    }
    assert!(halves.into_iter().eq((0..1000).map(|row| f64::from(row % 7) / 2.0)));
}

#[test]
fn numpy_has_fields_and_text() {
    let csv = "site,day,on,at.0,at.1\nsüd,1970-01-03,1,1.5,2\nnord,,0,3,4.5\n";
    assert_same(bytes("aligned.npy"), csv);
    assert_eq!(table(bytes("aligned.npy")).cells(0)[0], "süd");
    let options = ReadOptions { label: Some("label".into()), ..ReadOptions::default() };
    let labelled = read_with(bytes("text-labels.npz"), &options).unwrap();
    assert_eq!(labelled.anomalies(&Pool::sequential()).unwrap(), Some(vec![false, true]));
}

#[test]
fn empty_cells_make_a_row_unless_they_end_the_table() {
    let text = "a,b\n1.5,2.5\n,\n\n3.5,4.5\n,\n\"\",\n,\n,\n";
    assert_eq!((table(text).rows(), table(text).incomplete()), (3, &[1][..]));
    let counting = ReadOptions { count_empty_end: true, ..ReadOptions::default() };
    assert_eq!(read_with(text, &counting).unwrap().rows(), 7);
    assert_eq!(read_with("a,b\n1.5,2.5\n3.5,4.5\n,\n", &counting).unwrap().rows(), 2);
}

#[test]
fn comments_are_neither_header_nor_rows() {
    let csv = "a,b\n1.5,2.5\n3.5,4.5\n";
    assert_same(
        "% Sites: north, south\na,b\n# x,y\n1.5,2.5\n#9,9\n// later\n3.5,4.5\n# end\n# 2",
        csv,
    );
    assert_same("#path\tconn\n#fields\ta\tb\n#types\tx\n1.5\t2.5\n3.5\t4.5\n#close\t2024\n", csv);
    assert_same("# Sites: north, south\n1.5,2.5\n3.5,4.5\n", "1.5,2.5\n3.5,4.5\n");
    for first in ["#1001", "#ff0000", "#N/A", "% of all"] {
        let text = format!("name,x\n{}", format!("{first},1.5\n").repeat(3));
        assert_eq!(values(&numeric(text)), [1.5; 3], "{first}");
    }
}

#[test]
fn a_run_of_nuls_is_refused_wherever_it_is() {
    for (rows, nuls, after) in
        [(3, 16, 3), (50_000, 4096, 0), (50_000, 20, 50_000), (9000, 9 << 20, 1)]
    {
        let text =
            format!("{}{}{}", "1,2\n".repeat(rows), "\0".repeat(nuls), "1,2\n".repeat(after));
        refused(text, &format!("line {} has a run of NUL", rows + 1));
    }
}

#[test]
fn amounts_have_their_sign_and_currency_in_any_order() {
    let amounts = [
        "+ £2,400.00",
        "- $ 2,400",
        "$-2,400",
        "($2,400.00)",
        "$ (2,400)",
        "2,400.00- €",
        "−EUR 2400",
        "2400 kr",
        "₹1,23,456.50",
        "--5",
        "$5€",
    ];
    let text = String::from_iter(amounts.map(|amount| format!("{amount}\t1.5\n")));
    let table = numeric(format!("a\tb\n{text}"));
    let expected =
        [2400.0, -2400.0, -2400.0, -2400.0, -2400.0, -2400.0, -2400.0, 2400.0, 123_456.5];
    assert_eq!(table.matrix().column(0).to_vec()[..9], expected);
    assert_eq!(table.incomplete(), [9, 10]);
}

#[test]
fn the_sequence_of_dates_may_settle_their_order() {
    let dates = |dates: &str| format!("day,x\n{}", dates.replace(' ', "/2024,1.5\n"));
    let options =
        ReadOptions { features: Features::Listed(vec!["day".into()]), ..Default::default() };
    for (text, days) in [
        ("02/03 01/03 05/03 03/03 ", &[1, 0, 4, 2][..]),
        ("03/02 03/01 03/05 03/03 ", &[1, 0, 4, 2]),
        ("10/03 11/03 02/04 05/04 01/05 ", &[9, 10, 32, 35, 61]),
    ] {
        let table = read_with(dates(text), &options).unwrap();
        assert_eq!(
            values(&table),
            Vec::from_iter(days.iter().map(|day| MARCH + f64::from(day * 86_400)))
        );
        assert!(table.notices()[0].to_string().contains("to come first"));
    }
    for text in ["01/01 02/01 03/01 04/01 05/01 ", "01/03 02/03 ", "05/03 02/07 09/01 04/11 03/02 "]
    {
        assert_refused(dates(text), &options, "may have the day or the month first");
    }
}

#[test]
fn a_stamp_tells_a_file_from_its_replacement() {
    let (first, second) = (file("1\n2\n"), file("3\n4\n"));
    let stamp = isogrove_table::Stamp::of(first.path());
    stamp.check().unwrap();
    second.persist(first.path()).unwrap();
    assert!(stamp.check().unwrap_err().to_string().contains("changed while it was read"));
}
