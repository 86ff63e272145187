//! Categories, booleans, dates and gaps, and the columns that are no features.

use isogrove_data::{CellText, is_invalid};
use isogrove_table::{DateOrder, Features, Kind, Reader};

use super::*;

/// 2024-03-25, by `date -u -d 2024-03-25 +%s`.
const MARCH_25: f64 = 1_711_324_800.0;

fn rows(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

fn scrambled(index: usize) -> usize {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize
}

pub fn kinds(table: &Table) -> Vec<Kind> {
    table.layout().features.iter().map(|column| column.kind).collect()
}

pub fn levels(table: &Table, feature: usize) -> Vec<String> {
    let levels = table.block().levels(feature).unwrap();
    (0..levels.len()).map(|level| levels.text(level).into()).collect()
}

fn saved(training: &Table) -> ReadOptions {
    ReadOptions {
        features: Features::Saved(training.layout().features.clone()),
        ..ReadOptions::default()
    }
}

#[test]
fn each_kind_has_its_values_gaps_and_invalid_cells() {
    let good = "1.5, Ayr ,Yes,2024-03-25,13:30\n2,\"None\",no,2024-03-26,1:15 AM\n".repeat(5);
    let table =
        table(format!("x,town,ok,day,at\n{good}-inf,NA,,null,\nten,ayr,ture,2024-02-30,25:00\n"));
    assert_eq!(
        kinds(&table),
        [Kind::Number, Kind::Category, Kind::Boolean, Kind::Date, Kind::Number]
    );
    assert_eq!(
        values(&table)[..10],
        [1.5, 0.0, 1.0, MARCH_25, 13.5, 2.0, 1.0, 0.0, MARCH_25 + 86_400.0, 1.25]
    );
    assert_eq!(levels(&table, 1), ["Ayr", "None", "ayr"]);
    assert_eq!(format!("{:?}", &values(&table)[50..55]), "[-inf, NaN, NaN, NaN, NaN]");
    assert_eq!(
        Vec::from_iter(table.matrix().row(11).iter().map(|&value| is_invalid(value))),
        [true, false, true, true, true]
    );
    let problems = table.problems();
    assert_eq!(
        (table.incomplete(), &*problems.gaps, &*problems.invalid),
        (&[10, 11][..], &[1; 5][..], &[1, 0, 1, 1, 1][..])
    );
    assert_eq!(
        problems.first_invalid.as_ref().unwrap().to_string(),
        "line 13, column \"x\": \"ten\" is not a number"
    );
}

#[test]
fn dates_are_read_in_the_spellings_that_people_use() {
    let afternoon = 13.5 * 3600.0;
    let spellings = [
        (
            0.0,
            "2024/3/25|2024.03.25|25/03/2024|3/25/24|25.03.24|25-Mar-24|March 25th, 2024|Mon, 25 mar 2024|25. März 2024|25MAR2024|2024年3月25日|20240325|45376",
        ),
        (
            afternoon,
            "2024-03-25 13:30|2024-03-25T13:30:00Z|2024-03-25T13:30:00.000-05:00|2024-03-25 13:30:00 UTC|3/25/2024 1:30 PM|25/03/2024, 01:30:00 p.m.|Mon Mar 25 13:30:00 CET 2024|25/Mar/2024:13:30:00 +0100|20240325T133000Z|1711373400",
        ),
        (0.25, "2024-03-25 00:00:00.25|25 March 2024 at 12:00:00.250 am"),
        (-24.0 * 86_400.0, "2024-03|03/2024|Mar 2024|Mar-24|2024 March"),
        (-84.0 * 86_400.0, "2024Q1|Q1 2024"),
    ];
    for (seconds, cells) in spellings {
        for cell in cells.split('|') {
            let table = table(format!("date;x\n{cell};1\n{cell};2\n"));
            assert_eq!(
                (kinds(&table)[0], values(&table)[0]),
                (Kind::Date, MARCH_25 + seconds),
                "{cell}"
            );
        }
    }
    for cell in ["1.2.10", "10.0.0.1", "may", "12-34-56", "555-1234", "3 of 4", "A-2024"] {
        assert_eq!(
            kinds(&table(format!("v,x\n{cell},1\n{cell},2\n")))[0],
            Kind::Category,
            "{cell}"
        );
    }
}

#[test]
fn day_or_month_first_is_shown_by_cells_given_or_remembered() {
    let (ambiguous, april_3) = ("d,x\n03/04/2024,1\n", MARCH_25 + 9.0 * 86_400.0);
    assert_refused(ambiguous, &ReadOptions::default(), "\"03/04/2024\" in column \"d\"");
    let given = ReadOptions { date_order: Some(DateOrder::MonthFirst), ..ReadOptions::default() };
    assert_eq!(values(&read_with(ambiguous, &given).unwrap())[0], MARCH_25 - 21.0 * 86_400.0);
    assert_eq!(values(&table("d,e,x\n03/04/2024,25/03/2024,1\n"))[0], april_3);

    let late = table(rows("d,x", 30_000, |row| {
        format!("{}/04/2024,1", if row == 20_011 { 25 } else { 3 })
    }));
    assert_eq!(values(&late)[0], april_3);
    assert_eq!(values(&read_with(ambiguous, &saved(&late)).unwrap())[0], april_3);
    assert_refused(ambiguous, &saved(&table("d,x\n2024-04-03,1\n")), "the day or the month");
}

#[test]
fn the_first_rows_and_a_few_strays_decide_no_kind() {
    let text = rows("late,rare,code,steps,answer,void", 40_000, |row| {
        let late = if row < 39_000 { "" } else { "2024-03-25" };
        let rare = if row % 9001 == 9000 { "2.5" } else { "NA" };
        let code = if row < 3000 { "7".into() } else { format!("k{}", row % 20) };
        let steps = ["0", "1", "2", "3+"][row % 4];
        format!(
            "{late},{rare},{code},{steps},{},",
            if row == 0 { "maybe" } else { ["Y", "n"][row % 2] }
        )
    });
    let table = table(text);
    assert_eq!(
        kinds(&table),
        [Kind::Date, Kind::Number, Kind::Category, Kind::Category, Kind::Boolean]
    );
    assert_eq!(shown(&table.layout().left_out), ["void (empty)"]);
}

#[test]
fn counters_ids_text_and_labels_are_left_out_and_measurements_are_not() {
    type Cell = fn(usize) -> String;
    let cases: [(&str, Cell, &str); 17] = [
        ("a", |row| (row + 1).to_string(), "a row counter"),
        ("a", |row| (row * 7 % 600).to_string(), "a row counter"),
        ("a", |row| (4 * row + scrambled(row) % 4).to_string(), "a row counter"),
        ("loanID", |row| (scrambled(row) % 900).to_string(), "an ID"),
        ("a", |row| (10_000_000 + scrambled(row) % 90_000_000).to_string(), "an ID"),
        ("a", |row| format!("{:08x}-k", scrambled(row)), "an ID"),
        ("a", |row| format!("rang back at {row} about the bill"), "free text"),
        ("is_fraud", |row| u8::from(row == 5).to_string(), "looks like the label"),
        ("Class", |row| ["good", "bad"][row % 2].into(), "looks like the label"),
        ("class", |row| (row % 3).to_string(), ""),
        ("salary", |row| (100_000 + scrambled(row) % 900_000).to_string(), ""),
        ("a", |row| scrambled(row).to_string(), ""),
        ("a", |row| (row * row).to_string(), ""),
        ("a", |row| (1500 + row).to_string(), ""),
        ("store_id", |row| (row % 5).to_string(), ""),
        ("city", |row| format!("New {}", scrambled(row) % 400), ""),
        ("a", |_| "same".into(), ""),
    ];
    for (name, cell, reason) in cases {
        let text = rows(&format!("{name},z"), 600, |row| format!("{},0.5", cell(row)));
        let expected = Vec::from_iter((!reason.is_empty()).then(|| format!("{name} ({reason})")));
        assert_eq!(shown(&table(&text).layout().left_out), expected, "{name}: {}", cell(9));
        let listed =
            ReadOptions { features: Features::Listed(vec!["0".into()]), ..ReadOptions::default() };
        assert_eq!(shown(&read_with(text, &listed).unwrap().layout().features), [name]);
    }
    assert_eq!(shown(&table(rows("a", 50, |row| row.to_string())).layout().features), ["a"]);
}

#[test]
fn a_model_reads_each_column_as_it_was_trained() {
    let options =
        ReadOptions { missing_values: vec!["-200".into(), "tbd".into()], ..ReadOptions::default() };
    let training =
        read_with("code,region,x\nA7,EU,1.5\nB2,NA,-200.0\nTBD,EU,tbd\n", &options).unwrap();
    assert_eq!(
        (&*training.problems().gaps, &*training.problems().invalid),
        (&[1, 0, 2][..], &[0; 3][..])
    );
    let scored = read_with("code,region,x\n007,NA,-200\n7,NA,12:30\n", &saved(&training)).unwrap();
    assert_eq!([levels(&scored, 0), levels(&scored, 1)], [vec!["007", "7"], vec!["NA"]]);
    assert_eq!(
        (&*scored.problems().gaps, &*scored.problems().invalid),
        (&[0, 0, 1][..], &[0, 0, 1][..])
    );
}

#[test]
fn tables_without_numbers_have_their_delimiter_and_header_found() {
    let body = "Ayr,Flat 1 High St\nEly,Flat 2 Low St\n".repeat(3);
    for (text, names) in [
        (format!("town,street\n{body}"), &["town", "street"][..]),
        (format!("town,street\n{body}").replace(',', ";"), &["town", "street"]),
        (format!("Our shops\nMade,today\n\ntown,street\n{body}"), &["town", "street"]),
        (format!("town,street\n{}", body.replacen('\n', "\n\n", 1)), &["town", "street"]),
        (body.clone(), &["column 0", "column 1"]),
        (format!("town\n{}", "New York\nSan Jose\nEly\n".repeat(2)), &["town"]),
        (rows("day", 6, |row| format!("{} March 2024", row + 1)), &["day"]),
    ] {
        let table = table(&text);
        assert_eq!(shown(&table.layout().features), names, "{text}");
        assert_eq!(table.rows(), 6, "{text}");
    }
}

#[test]
fn levels_are_in_order_of_appearance_on_every_pool_and_start_anew_in_each_batch() {
    let town = |row| format!("{}{}", "long ".repeat(row % 2 * 7), scrambled(row) % 3000);
    let input = file(rows("town", 400_000, |row| format!("t{}", town(row))));
    let options = saved(&table("town\na\na\nb\n"));
    for pool in pools() {
        let mut reader = Reader::open(&input, &options).unwrap();
        let mut batches = 0;
        while let Some(batch) = reader.next_batch(&pool).unwrap() {
            let (levels, mut seen) = (levels(batch, 0), 0);
            for (row, &place) in (batch.first_row() as usize..).zip(batch.matrix()) {
                assert!(place as usize <= seen && levels[place as usize][1..] == town(row));
                seen += usize::from(place as usize == seen);
            }
            assert_eq!(seen, levels.len());
            batches += 1;
        }
        assert!(batches > 1);
    }
}

#[test]
fn cells_are_quoted_as_typed_from_a_file_and_from_a_pipe() {
    let text = rows("x,note,day", 90_000, |row| match row {
        70_001 => " \r\n\"+ £2,400.00\",\"a\nb\",25/03/2024".into(),
        70_002 => "1048.40,a,soon".into(),
        _ => format!("2.5,a,{:100}\r", ""),
    });
    let options = ReadOptions {
        keep: vec!["all".into()],
        date_order: Some(DateOrder::DayFirst),
        ..ReadOptions::default()
    };
    let piped = Reader::from_stream(std::io::Cursor::new(text.clone()), "-", &options).unwrap();
    for table in
        [piped.read_to_end(&Pool::sequential()).unwrap(), read_with(&text, &options).unwrap()]
    {
        assert_eq!((values(&table)[3 * 70_001], table.kept().len()), (2400.0, 3));
        assert_eq!(table.cells(70_001), ["+ £2,400.00", "a\nb", "25/03/2024"]);
        let quoted = |row| [0, 1, 2].map(|feature| table.cell_text(row, feature));
        assert_eq!(quoted(70_002), [Some("1048.40".into()), None, Some("soon".into())]);
        assert_eq!(quoted(89_999), [None, None, None]);
    }
}
