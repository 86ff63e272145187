//! Properties that need a say in where chunks are cut, or in the instruction set.

use std::io::Write;
use std::sync::LazyLock;

use fearless_simd::{Level, dispatch};
use isogrove_scheduler::Mode;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

static POOL: LazyLock<Pool> = LazyLock::new(|| Pool::new(Mode::WorkStealing, 3).unwrap());

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

/// Everything that a caller can see of a file.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    bits: Vec<u64>,
    unusable: Vec<u64>,
    texts: Vec<Vec<Vec<u8>>>,
    notices: Vec<Notice>,
}

/// With `cuts`, reads in batches and chunks of those sizes, and as a stream that starves.
fn see(text: &[u8], options: &ReadOptions, cuts: Option<(u64, u64)>) -> Result<Seen, ReadFault> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    let fault = |error| match error {
        Error::Read { fault, .. } => fault,
        other => panic!("{other}"),
    };
    let mut reader = Reader::open(file.path(), options).map_err(fault)?;
    if let Some((batch_bytes, chunk_bytes)) = cuts {
        let Input::Delimited(input) = &mut reader.input else { panic!("the file is text") };
        (input.batch_bytes, input.chunk_bytes) = (batch_bytes, chunk_bytes);
        if batch_bytes % 2 == 0 && matches!(input.source, Source::File { skip: 0, .. }) {
            let (head, rest) = text.split_at(input.cursor.offset as usize);
            let feed = source::Feed::Decoder(Box::new(std::io::Cursor::new(rest.to_vec())));
            input.source = Source::Stream { feed: Some(feed.into()), held: head.to_vec(), base: 0 };
        }
    }
    let mut seen = Seen::default();
    while let Some(batch) = reader.next_batch(&POOL).map_err(fault)? {
        for ((row, feature), &value) in batch.matrix().indexed_iter() {
            // Each batch numbers its own levels.
            if batch.layout.features[feature].kind == crate::Kind::Category && !value.is_nan() {
                seen.bits.extend(
                    batch.levels[feature].bytes(value as usize).iter().map(|&byte| u64::from(byte)),
                );
            } else {
                seen.bits.push(value.to_bits());
            }
            let position = batch.layout.features[feature].position;
            assert!(value.is_nan() || !batch.cells(row)[position].is_empty());
        }
        seen.unusable.extend(batch.incomplete().iter().map(|&row| batch.first_row() + row as u64));
        let texts = |row| batch.kept().iter().map(|column| column.bytes(row).to_vec()).collect();
        seen.texts.extend((0..batch.rows()).map(texts));
    }
    seen.notices = reader.row_notices();
    Ok(seen)
}

/// A plain number, or one with commas between its thousands.
fn number(cell: &str) -> Option<f64> {
    let mut groups = cell.split('.').next()?.split(',').map(str::len);
    let is_grouped = (1..=3).contains(&groups.next()?) && groups.all(|len| len == 3);
    let has_plain_fraction =
        !cell.ends_with('.') && cell.rfind(',') <= cell.find('.').or(Some(cell.len()));
    let ungrouped =
        || cell.replace(',', "").parse().ok().filter(|_| is_grouped && has_plain_fraction);
    cell.parse().ok().or_else(ungrouped)
}

/// The rows by the csv crate and the standard library, or `None` if a quote is left open.
fn serial_reading(body: &str) -> Option<Seen> {
    let text = format!("{body}\nend");
    let mut csv = csv::ReaderBuilder::new();
    let reader = csv.has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut records: Vec<_> = reader.into_records().map(Result::unwrap).collect();
    (records.pop()? == vec!["end"]).then_some(())?;

    let is_empty = |record: &csv::StringRecord| record.iter().all(str::is_empty);
    while records.pop_if(|record| is_empty(record)).is_some() {}

    let mut seen = Seen::default();
    for record in &records {
        let mut cells: Vec<_> = record.iter().map(str::trim).collect();
        if cells == [""] {
            continue;
        }
        let is_too_long = cells.iter().skip(3).any(|cell| !cell.is_empty());
        cells.resize(3, "");
        let is_gap = is_too_long || ["", "."].contains(&cells[0]);
        let value =
            if is_gap { f64::NAN } else { number(cells[0]).unwrap_or(isogrove_data::INVALID) };
        seen.unusable.extend(value.is_nan().then_some(seen.bits.len() as u64));
        seen.bits.push(value.to_bits());
        seen.texts.push(cells.iter().map(|cell| cell.as_bytes().to_vec()).collect());
    }
    Some(seen)
}

fn levels() -> Vec<Level> {
    let mut levels = vec![Level::baseline(), Level::new()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    levels
}

fn convert(level: Level, cells: &[String]) -> Vec<f64> {
    let mut text = format!("{},", "9".repeat(decimals::LOOKBEHIND));
    let mut bounds = vec![text.len() as u32 - 1];
    for cell in cells {
        text += cell;
        bounds.push(text.len() as u32);
        text.push(',');
    }
    text.push('\0');
    let mut values = vec![0.0; cells.len()];
    dispatch!(level, simd => decimals::convert(simd, text.as_bytes(), &bounds, b'.', &mut values));
    values
}

/// Integers at and beside the midpoints of adjacent floats, where rounding is hardest.
fn near_ties() -> impl Strategy<Value = String> {
    (1_u128 << 52..1 << 53, 0..8_u32, 0..3_u128).prop_map(|(mantissa, places, nudge)| {
        let digits = ((2 * mantissa + 1) * 5_u128.pow(places) + nudge - 1).to_string();
        let (whole, fraction) = digits.split_at(digits.len() - places as usize);
        format!("{whole}.{fraction}")
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_cuts_give_the_csv_crates_reading(
        // No piece starts with a space: unlike the csv crate, we unquote a cell that is padded.
        body in text_of(
            &["1", "25", ".", "x", "x ", ",", ",", ",", "\"", "\"\"", "\n", "\n", "\r\n", "\r"],
            150,
        ),
        cuts in (1..200_u64, 1..40_u64),
    ) {
        let body = "1,2,3\n".repeat(40) + &body;
        let options = ReadOptions {
            features: Features::Saved(vec![crate::Column::new(0, Some("a".into()))]),
            keep: vec!["0-2".into()],
            decimal: Some(DecimalMark::Point),
            ..ReadOptions::default()
        };
        let seen = see(format!("a,b,c\n{body}").as_bytes(), &options, Some(cuts));
        match serial_reading(&body) {
            Some(expected) => prop_assert_eq!(Seen { notices: Vec::new(), ..seen.unwrap() }, expected),
            None => prop_assert!(matches!(seen, Err(ReadFault::UnclosedQuote { .. })), "{seen:?}"),
        }
    }

    #[test]
    fn cuts_change_no_result_or_message_of_any_text(
        start in select(&["", "a,b\n1,2\n", "a b\n1 2\n", "a;b\n1,5;2\n", "\u{feff}1\t2\n"][..]),
        body in text_of(&[
            "0", "1", "234", "1.5", "1,234", "e-05", "-", ".", "NA", "x", "total", "#", "é", "\0", ",", ",",
            ";", "|", " ", " ", "\t", "\"", "\n", "\n", "\n", "\r\n", "\r",
        ], 120),
        keep in text_of(&["0", "1", "-", ",", "a", " "], 3),
        header in any::<Option<bool>>(),
        cuts in (1..200_u64, 1..40_u64),
    ) {
        let text = format!("{start}{body}");
        let options = ReadOptions { keep: vec![keep], header, ..ReadOptions::default() };
        let see = |cuts| see(text.as_bytes(), &options, cuts).map_err(|fault| fault.to_string());
        prop_assert_eq!(see(Some(cuts)), see(None));
    }

    #[test]
    fn vector_conversion_is_exact_or_declines(cells in prop_oneof![
        prop::collection::vec("[-+]?[0-9]{0,4}[.:/e-]?[0-9.]{0,3}", 1..70),
        prop::collection::vec("-?[0-9]{0,8}\\.?[0-9]{0,8}", 1..70),
        prop::collection::vec("-?[0-9]{0,13}[.-]?[0-9]{0,22}\\.?([eE][-+][012:][0-9])?", 1..70),
        prop::collection::vec(near_ties(), 1..70),
        prop::collection::vec("[ \"]{0,2}-?[0-9.]{0,3}(e-01)?[ \"]?", 1..70),
    ]) {
        for level in levels() {
            for (cell, value) in cells.iter().zip(convert(level, &cells)) {
                let quoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
                let expected = quoted.unwrap_or(cell.trim()).parse().map(f64::to_bits);
                prop_assert!(value.is_nan() || expected == Ok(value.to_bits()), "{cell} gave {value}");
            }
        }
    }
}

#[test]
fn usual_numbers_take_the_vector_path() {
    for cell in [
        "7",
        "-0",
        " -2.5",
        "\"-2.5e-01\"",
        "-1.234567",
        "123456.789012",
        "-0.012345678901234567",
        "-1.234567890123456789e-02",
    ] {
        for level in levels() {
            let value = convert(level, &[cell.to_owned()])[0];
            assert_eq!(
                Ok(value.to_bits()),
                cell.trim_matches([' ', '"']).parse().map(f64::to_bits),
                "{cell}"
            );
        }
    }
}
