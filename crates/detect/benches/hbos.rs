//! Fitting and scoring HBOS on one thread.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::Hbos;
use isogrove_scheduler::Pool;
use isogrove_table::Recipe;

fn hbos(criterion: &mut Criterion) {
    let (detector, pool) = (Hbos::new(), &Pool::sequential());
    for (rows, features) in [(1_000_000, 2), (1_000_000, 10), (100_000, 100)] {
        let recipe = Recipe { rows, features, ..Recipe::default() };
        let matrix = recipe.generate(pool).unwrap().matrix;
        let fitted = detector.fit_on(&matrix, pool).unwrap();
        let mut group = criterion.benchmark_group(format!("hbos/{rows}x{features}"));
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function("fit", |b| b.iter(|| detector.fit_on(&matrix, pool)));
        group.bench_function("score", |b| b.iter(|| fitted.score_on(&matrix, pool)));
    }
}

criterion_group!(benches, hbos);
criterion_main!(benches);
