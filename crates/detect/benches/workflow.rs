//! What is done with a saved model, on one thread.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::data::{Block, Column, Schema, TextColumn};
use isogrove_detect::{Model, Settings, rank};
use isogrove_scheduler::Pool;
use isogrove_table::{Recipe, Shape};

const ROWS: usize = 1 << 15;
const NAMES: [&[u8]; 7] = [b"a", b"b", b"c", b"d", b"e", b"f", b"g"];

fn workflow(criterion: &mut Criterion) {
    let pool = &Pool::sequential();
    let recipe = Recipe { rows: ROWS, features: 10, shape: Shape::Clusters, ..Recipe::default() };
    let matrix = recipe.generate(pool).unwrap().matrix;
    let names = TextColumn::from_iter(NAMES.iter().cycle().take(ROWS));
    let schema = Schema::new(Schema::unnamed(10).features, Some(Column::new(10, None)));
    let plain = Block::new(matrix.view());
    let named = (&schema, plain.clone().with_categories(Some(&names)));

    for detector in ["iforest", "extended"] {
        let mut group = criterion.benchmark_group(format!("workflow/{detector}"));
        let settings = Settings::named(detector, Default::default()).unwrap();
        let (one, seven) = (settings.fit(&matrix).unwrap(), settings.fit(&named).unwrap());
        let (saved, few) = (one.to_bytes(pool).unwrap(), plain.clone().first_rows(10));
        group.bench_function("load", |b| b.iter(|| Model::from_reader(&saved[..])));
        group.bench_function("explain 10 rows", |b| b.iter(|| one.explain(&few, None, pool)));

        group.sample_size(20).throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("score", |b| b.iter(|| one.assess(&plain, None, pool)));
        group
            .bench_function("score by category", |b| b.iter(|| seven.assess(&named.1, None, pool)));
        group.bench_function("categorize among 7", |b| {
            b.iter(|| seven.categorize(&plain, None, pool))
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
