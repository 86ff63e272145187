//! What is done with a saved model, on one thread.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::{Categories, Detector, Explainer, Model, Rows, Schema, Settings, rank};
use isogrove_scheduler::Pool;
use isogrove_table::{Recipe, Shape};
use ndarray::s;

const ROWS: usize = 1 << 15;
const NAMES: [&[u8]; 7] = [b"a", b"b", b"c", b"d", b"e", b"f", b"g"];

fn workflow(criterion: &mut Criterion) {
    let pool = &Pool::sequential();
    let recipe = Recipe { rows: ROWS, features: 10, shape: Shape::Clusters, ..Recipe::default() };
    let matrix = recipe.generate(pool).unwrap().matrix;
    let (view, rows) = (matrix.view(), Rows::scan(matrix.view(), pool).unwrap());
    let categories = Categories::new(ROWS, |row| NAMES[row % NAMES.len()], pool).unwrap();

    let forests = Detector::all()
        .into_iter()
        .filter(|detector| ["iforest", "extended"].contains(&detector.name()));
    for detector in forests {
        let mut group = criterion.benchmark_group(format!("workflow/{}", detector.name()));
        let settings = Settings { detector, ..Settings::default() };
        let fit = |categories| {
            Model::fit(settings.clone(), Schema::unnamed(10), &rows, categories, pool).unwrap()
        };
        let (one, seven) = (fit(None), fit(Some(&categories)));
        let (saved, explainer) = (one.to_bytes(), Explainer::new(&one));
        group.bench_function("load", |b| b.iter(|| Model::from_reader(&saved[..])));
        group.bench_function("explain 10 rows", |b| {
            b.iter(|| explainer.explain(view.slice(s![..10, ..]), None, pool))
        });

        group.sample_size(20).throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("score", |b| b.iter(|| one.judge().score(view, None, pool)));
        group.bench_function("score by category", |b| {
            b.iter(|| seven.judge().score(view, Some(&categories), pool))
        });
        group.bench_function("categorize among 7", |b| {
            b.iter(|| seven.judge().categorize(view, None, pool))
        });
    }
    let scores = matrix.as_slice().unwrap();
    criterion
        .benchmark_group("workflow")
        .throughput(Throughput::Elements(scores.len() as u64))
        .bench_function("rank", |b| b.iter(|| rank(scores, pool)));
}

criterion_group!(benches, workflow);
criterion_main!(benches);
