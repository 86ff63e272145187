//! Fitting the ensemble, and scoring on each instruction set, on one thread.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_data::Population;
use isogrove_data::simd::InstructionSet;
use isogrove_detect::detectors::{Ensemble, NeighbourEnsemble};
use isogrove_scheduler::Pool;
use isogrove_table::Recipe;
use ndarray::s;

fn ensemble(criterion: &mut Criterion) {
    let pool = Pool::sequential();
    let mut group = criterion.benchmark_group("ensemble");
    for features in [2, 10, 100] {
        let recipe = Recipe { rows: 100_000, features, ..Recipe::default() };
        let table = recipe.generate(&pool).unwrap().matrix;
        let fit =
            || NeighbourEnsemble::fit(Population::all(table.view()), Ensemble::default(), &pool);
        group.throughput(Throughput::Elements(1));
        group.bench_function(BenchmarkId::new("fit", features), |bencher| bencher.iter(fit));

        let ensemble = fit().unwrap();
        for rows in [1, 4096] {
            let batch = table.slice(s![..rows, ..]);
            group.throughput(Throughput::Elements(rows as u64));
            for set in InstructionSet::available() {
                let id = BenchmarkId::new(set.name(), format!("{rows}x{features}"));
                group.bench_function(id, |bencher| {
                    bencher.iter(|| ensemble.score_with(batch, set, &pool));
                });
            }
        }
    }
}

criterion_group!(benches, ensemble);
criterion_main!(benches);
