//! The bytes of written tables.

use std::fmt::Write;

use isogrove_scheduler::Pool;
use isogrove_table::{Field, Format, Output, RowOrder, TableWriter, TextColumn, Words};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{file, pools};

fn written(header: &[&str], fields: &[Field], batches: &[RowOrder], pool: &Pool) -> String {
    let file = file("");
    let mut writer = TableWriter::new(Output::create(&file).unwrap(), Format::Csv);
    let columns = Vec::from_iter(header.iter().zip(fields.iter().copied()));
    batches.iter().for_each(|&order| writer.write(&columns, order, pool).unwrap());
    writer.commit().unwrap();
    std::fs::read_to_string(&file).unwrap()
}

fn numbers() -> impl Strategy<Value = f64> {
    // Ties in binary, and the floats nearest to ties in decimal.
    let binary = (-99_999..99_999, 0..12).prop_map(|(n, bits)| f64::from(n) / f64::from(1 << bits));
    let decimal =
        (0..999_999_999, 1..10).prop_map(|(n, places)| format!("{n}5e-{places}").parse().unwrap());
    let edges =
        prop::sample::select(&[-0.0, -1e-9, 99.9999996, 9.9999995, f64::NAN, f64::INFINITY][..]);
    prop_oneof![any::<f64>(), -1.0..1.0, -200.0..200.0, -1e12..1e12, binary, decimal, edges]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbers_match_the_standard_library(
        values in prop::collection::vec(numbers(), 1..200),
        decimals in prop_oneof![0..9_u8, 0..25_u8],
        offset in prop_oneof![0..20_u64, 99_999_900..100_000_000_u64, 0..u64::MAX / 2],
    ) {
        let mut expected = String::from("id,value\n");
        for (id, value) in (offset..).zip(&values) {
            let cell = format!("{value:.*}", decimals.into()).replace("NaN", "");
            writeln!(expected, "{id},{cell}").unwrap();
        }
        let fields = [Field::RowId { offset }, Field::Number { values: &values, decimals }];
        let text = written(&["id", "value"], &fields, &[RowOrder::First(values.len())], &Pool::sequential());
        prop_assert_eq!(text, expected);
    }
}

#[test]
fn text_stays_text() {
    let cases = [
        ("plain", "plain"),
        ("", ""),
        ("-1", "-1"),
        ("+2.5e3", "+2.5e3"),
        ("-", "-"),
        ("=1+1", "'=1+1"),
        ("-1+1", "'-1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("a;=1", "\"a;=1\""),
        ("a,\"b\"\nc", "\"a,\"\"b\"\"\nc\""),
        ("fourteen bytes", "fourteen bytes"),
        ("one byte longer", "one byte longer"),
    ];
    let column: TextColumn = cases.iter().map(|(cell, _)| cell).collect();
    let text = written(
        &["=name"],
        &[Field::Text(&column)],
        &[RowOrder::First(cases.len())],
        &Pool::sequential(),
    );
    let expected: String = cases.iter().map(|(_, cell)| format!("{cell}\n")).collect();
    assert_eq!(text, format!("'=name\n{expected}"));
}

#[test]
fn ranked_batches_are_the_same_on_every_pool() {
    const ROWS: u32 = 50_000;
    let values: Vec<_> = (0..ROWS).map(|row| f64::from(row) / 7.0).collect();
    let labels: TextColumn = (0..ROWS).map(|row| (row % 12).to_string()).collect();
    let order: Vec<_> = (0..ROWS).map(|place| place * 7919 % ROWS).collect();
    let mut expected = String::from("id,value,label\n");
    for &row in &order {
        writeln!(expected, "{},{:.4},{}", row + 5, values[row as usize], row % 12).unwrap();
    }
    let fields = [
        Field::RowId { offset: 5 },
        Field::Number { values: &values, decimals: 4 },
        Field::Text(&labels),
    ];
    let batches = Vec::from_iter(order.chunks(45_000).map(RowOrder::Listed));
    for pool in pools() {
        let text = written(&["id", "value", "label"], &fields, &batches, &pool);
        assert!(text == expected, "{:?}", pool.mode());
    }
}

#[test]
fn words_are_looked_up_by_place() {
    let words = Words {
        places: &[1.0, f64::NAN, 0.0, 2.0, -1.0],
        list: &["low", "high, and by a long way"],
    };
    let fields = [Field::RowId { offset: 0 }, Field::Word(words)];
    let text = written(&["id", "side"], &fields, &[RowOrder::First(5)], &Pool::sequential());
    assert_eq!(text, "id,side\n0,\"high, and by a long way\"\n1,\n2,low\n3,\n4,\n");
}
