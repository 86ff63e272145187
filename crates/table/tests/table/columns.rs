//! Which columns become what.

use isogrove_scheduler::Pool;
use isogrove_table::{Features, Notice, ReadOptions};

use crate::{assert_refused, numeric, read_with, shown, table, values};

const PLAIN: &str = "a,b,c,\"d,e\",2019\n1,2,3,4,5\n";

fn listing(features: &str) -> ReadOptions {
    ReadOptions { features: Features::Listed(vec![features.into()]), ..ReadOptions::default() }
}

#[test]
fn numeric_features_leave_out_all_other_columns() {
    let table = numeric(
        ",ID,x,day,sparse,void,y,Label\n0,7,1,2024-01-01,5,,2,0\n1,8,3,2024-01-02,,,4,1\n2,9,5,2024-01-03,,,6,0\n",
    );
    assert_eq!(values(&table), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let expected = [
        "column 0 (an unnamed index)",
        "ID (by its name)",
        "day (text such as \"2024-01-01\")",
        "sparse (mostly empty)",
        "void (empty)",
        "Label (by its name)",
    ];
    assert_eq!(shown(&table.layout().left_out), expected);
}

#[test]
fn bad_cells_at_the_start_do_not_cost_a_column() {
    let table = table(format!("x,y\n{}{}", "warming up,1\n".repeat(500), "2.5,1\n".repeat(20_000)));
    assert_eq!(shown(&table.layout().features), ["x", "y"]);
    assert_eq!(table.incomplete(), Vec::from_iter(0..500));
}

#[test]
fn a_listed_column_that_costs_most_rows_is_named() {
    let table = read_with("x,y\n1,2\n3,\n4,\n", &listing("x,y")).unwrap();
    assert!(table.notices().contains(&Notice::CostlyColumn(table.layout().features[1].clone())));
}

#[test]
fn columns_go_by_index_range_or_name() {
    for (list, expected) in [
        ("2,0", &[3.0, 1.0][..]),
        ("1-3", &[2.0, 3.0, 4.0]),
        ("C, a, 0", &[3.0, 1.0]),
        ("d,e", &[4.0]),
        ("2019", &[5.0]),
    ] {
        assert_eq!(values(&read_with(PLAIN, &listing(list)).unwrap()), expected, "{list}");
    }
}

#[test]
fn keeping_a_column_leaves_it_a_feature() {
    let options = ReadOptions {
        ignore: vec!["3-4".into()],
        keep: vec!["a".into(), "4".into()],
        label: Some("-1".into()),
        category: Some("b".into()),
        ..ReadOptions::default()
    };
    let table = read_with(PLAIN, &options).unwrap();
    assert_eq!(values(&table), [1.0, 3.0]);
    assert!(table.label().is_none());
    assert_eq!(table.category().unwrap().text(0), "2");
    assert_eq!([table.kept()[0].text(0), table.kept()[1].text(0)], ["1", "5"]);
}

#[test]
fn wrong_columns_are_named() {
    assert_refused(
        PLAIN,
        &listing("z"),
        "features: there is no column \"z\"; columns 0 to 4 are a, b",
    );
    assert_refused(PLAIN, &listing("0-99999999999"), "no column \"0-99999999999\"");
    assert_refused("a,a\n1,2\n", &listing("a"), "several columns are named \"a\"");
    let labelled = |label: &str| ReadOptions { label: Some(label.into()), ..listing("0-2") };
    assert_refused(PLAIN, &labelled("b"), "column \"b\" is the label");
    assert_refused(PLAIN, &labelled("3-4"), "label takes one column");
}

#[test]
fn a_models_columns_match_by_name_or_else_by_position() {
    let saved = |training| ReadOptions {
        features: Features::Saved(table(training).layout().features.clone()),
        ..ReadOptions::default()
    };
    for (training, scored) in [
        ("a,b\n8,9\n", "B,extra,A\n2,7,1\n"),
        ("id,a,b\n7,8,9\n", "7,1,2\n"),
        ("id,a,b\n7,8,9\n", "1,2\n"),
        ("8,9\n", "p,q,r\n1,2,3\n"),
    ] {
        assert_eq!(values(&read_with(scored, &saved(training)).unwrap()), [1.0, 2.0], "{scored}");
    }
    assert_refused("a,c\n1,2\n", &saved("a,b\n8,9\n"), "the model needs column \"b\"");
    assert_refused("1,2\n", &saved("7,8,9\n"), "the model needs column 2");
}

#[test]
fn labels_are_understood_or_asked_about() {
    let anomalies = |normal: &str, anomaly: &str, given: Option<&str>| {
        let options = ReadOptions {
            label: Some("y".into()),
            anomaly_label: given.map(Into::into),
            ..ReadOptions::default()
        };
        let table = read_with(format!("x,y\n5,{normal}\n6,{anomaly}\nNA,\n"), &options).unwrap();
        table.anomalies(&Pool::sequential()).map(Option::unwrap)
    };
    for (normal, anomaly, given) in [
        ("0", "1", None),
        ("0.0", "1.0", None),
        ("FALSE", "True", None),
        ("Normal", "ANOMALY", None),
        ("1", "-1.0", Some("-1")),
        ("bon", "DÉFAUT", Some("défaut")),
    ] {
        assert_eq!(anomalies(normal, anomaly, given).unwrap(), [false, true, false]);
    }
    let message = anomalies("1", "-1", None).unwrap_err().to_string();
    assert!(message.contains("\"-1\"") && message.contains("marks an anomaly"), "{message}");
}
