//! Synthetic tables.

use isogrove_scheduler::Pool;
use isogrove_table::{Output, ReadOptions, Recipe, Shape, read};

use crate::{file, pools};

fn recipe(shape: Shape) -> Recipe {
    let features = if shape.is_planar() { 2 } else { 7 };
    Recipe { rows: 20_000, features, anomaly_ratio: 0.03, shape, seed: 1 }
}

#[test]
fn the_file_on_any_pool_equals_the_matrix() {
    let pools: Vec<_> = pools().collect();
    for (shape, pool) in Shape::ALL.into_iter().zip(pools.iter().cycle()) {
        let expected = recipe(shape).generate(&Pool::sequential()).unwrap();
        assert_eq!(expected.labels.iter().filter(|&&label| label).count(), 600);
        assert_ne!(Recipe { seed: 2, ..recipe(shape) }.generate(pool).unwrap(), expected);

        let file = file("");
        recipe(shape).write_csv(Output::create(&file).unwrap(), pool).unwrap();
        let options = ReadOptions { label: Some("label".into()), ..ReadOptions::default() };
        let table = read(&file, &options, pool).unwrap();
        assert_eq!(table.matrix(), expected.matrix, "{shape}");
        assert_eq!(table.anomalies(pool).unwrap().unwrap(), expected.labels, "{shape}");
    }
}

#[test]
fn gaussian_rows_are_standard_normal() {
    let recipe = Recipe { anomaly_ratio: 0.0, ..recipe(Shape::Gaussian) };
    let matrix = recipe.generate(&Pool::sequential()).unwrap().matrix;
    let within_one = matrix.iter().filter(|value| value.abs() < 1.0).count() as f64;
    assert!(matrix.mean().unwrap().abs() < 0.01);
    assert!((matrix.std(0.0) - 1.0).abs() < 0.01);
    assert!((within_one / matrix.len() as f64 - 0.6827).abs() < 0.005);
}

#[test]
fn normal_rows_lie_on_the_rings_and_anomalies_off_them() {
    let rings = recipe("nested-rings".parse().unwrap()).generate(&Pool::sequential()).unwrap();
    for (row, is_anomaly) in rings.matrix.outer_iter().zip(rings.labels) {
        let radius = row[0].hypot(row[1]);
        assert_eq!((radius - 3.0).abs().min((radius - 8.0).abs()) > 1.249, is_anomaly);
    }
}

#[test]
fn impossible_recipes_name_their_option() {
    for (recipe, option) in [
        (Recipe { rows: 0, ..Recipe::default() }, "rows"),
        (Recipe { features: 0, ..Recipe::default() }, "features"),
        (Recipe { shape: Shape::Ring, ..Recipe::default() }, "features"),
        (Recipe { anomaly_ratio: f64::NAN, ..Recipe::default() }, "anomaly-ratio"),
    ] {
        assert!(recipe.generate(&Pool::sequential()).unwrap_err().to_string().starts_with(option));
    }
}
