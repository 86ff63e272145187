//! Bad rows, large files and streams.

use std::fmt::Write as _;
use std::io::Write;

use isogrove_scheduler::Pool;
use isogrove_table::{Features, Notice, ReadOptions, Reader, read};

use crate::{file, numeric, pools, shown, table, values};

#[test]
fn bad_cells_are_reported_and_move_no_row() {
    let good = "1,2,a\n".repeat(9);
    let table = numeric(format!(
        "x,y,note\r\ninf,1,\"two\nlines\"\n\n2,NaN,a\r,3,a\n4\n5,\x1b[31m,a\n6,7,a,b\n1e999,NA,a\n8,9\n{good}"
    ));
    assert_eq!(table.incomplete(), Vec::from_iter(0..7));
    for (row, values) in table.matrix().outer_iter().enumerate() {
        assert_eq!(values.iter().any(|value| !value.is_finite()), row < 7);
    }
    assert_eq!(table.matrix().row(7).to_vec(), [8.0, 9.0]);
    let expected = [
        "line 2, column \"x\": \"inf\" is not a number",
        "line 5, column \"y\": \"NaN\" is not a number",
        "line 6, column \"x\": the cell is empty",
        "line 7: expected 3 cells, found 1",
        "line 8, column \"y\": \"\\u{1b}[31m\" is not a number",
        "7 of 17 rows cannot be used; cells without a number: 5 in y, 4 in x",
    ];
    assert_eq!(shown(&table.notices()), expected);
}

#[test]
fn extreme_and_adjacent_values_survive() {
    let expected = [-1e308, 5e-324, 1.0, 1.0_f64.next_up(), 9007199254740991.0, 1e15 + 0.125];
    let text: String = expected.iter().map(|value| format!("{value:?}\n")).collect();
    assert_eq!(values(&table(text)), expected);
}

#[test]
fn a_last_row_of_totals_is_skipped_and_a_firm_of_that_name_is_not() {
    for footer in ["Total,3", "SUM:,", "```", "(2 rows)"] {
        let table = table(format!("town,x\nAyr,1\nEly,2\n{footer}\n"));
        assert_eq!(
            (values(&table), table.notices()),
            (vec![0.0, 1.0, 1.0, 2.0], vec![Notice::Footer(4)])
        );
    }
    let firms = table("firm,x\nBP,1\nShell,2\nTotal,7\n");
    assert_eq!((firms.rows(), firms.notices()), (3, vec![Notice::TotalsRow(4)]));

    let long = format!("town,x\n{}Total,3000000\n", "Ayr,2\n".repeat(1_500_000));
    let mut reader = isogrove_table::Reader::from_stream(
        std::io::Cursor::new(long),
        "pipe",
        &ReadOptions::default(),
    )
    .unwrap();
    let mut rows = 0;
    while let Some(batch) = reader.next_batch(&Pool::sequential()).unwrap() {
        rows += batch.rows();
    }
    assert_eq!(rows, 1_500_000);
    assert_eq!(table("firm,x\nTotal,1\nShell,2\n").notices(), []);
}

#[test]
fn a_large_file_is_the_same_on_every_pool_whole_or_in_batches() {
    // Long rows fill most of the file, so the short ones outgrow the estimate of the matrix.
    let mut text = String::from("x,note\n");
    for row in 0..60_000 {
        let note = if row < 2000 { "1,2\n".repeat(250) } else { String::new() };
        writeln!(text, "{row},\"{note}{row}\"").unwrap();
    }
    let input = file(text + "NA,60000\n");
    let options = ReadOptions {
        features: Features::Listed(vec!["x".into()]),
        keep: vec!["note".into()],
        ..ReadOptions::default()
    };
    for pool in pools() {
        let whole = read(&input, &options, &pool).unwrap();
        assert!(values(&whole)[..60_000].iter().copied().eq((0..60_000).map(f64::from)));
        assert!((0..=60_000).all(|row| whole.kept()[0].text(row).ends_with(&row.to_string())));
        assert_eq!(
            whole.problems().first[0].place,
            isogrove_table::Place::Line(2 + 60_000 + 2000 * 250)
        );

        let mut reader = Reader::open(&input, &options).unwrap();
        let mut rows = 0;
        while let Some(batch) = reader.next_batch(&pool).unwrap() {
            assert_eq!((batch.first_row(), batch.matrix()[[0, 0]]), (rows, rows as f64));
            rows += batch.rows() as u64;
        }
        assert_eq!((rows, reader.row_notices()), (60_001, whole.notices()));
    }
}

#[test]
fn a_slow_pipe_hands_over_what_has_arrived() {
    let features = Features::Saved(table("a,b\n1,2\n").layout().features.clone());
    let options = ReadOptions { features, ..ReadOptions::default() };
    let (stream, mut feed) = std::io::pipe().unwrap();
    feed.write_all(b"b,a\n2,1\n4,").unwrap();
    let mut reader = Reader::from_stream(stream, "-", &options).unwrap();
    let mut next = || reader.next_batch(&Pool::sequential()).unwrap().map(values);
    assert_eq!(next().unwrap(), [1.0, 2.0]);
    feed.write_all(b"3\n6,5").unwrap();
    assert_eq!(next().unwrap(), [3.0, 4.0]);
    drop(feed);
    assert_eq!(next().unwrap(), [5.0, 6.0]);
    assert_eq!(next(), None);
}
