//! Fitting and scoring in each mode, on all usable CPUs.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::{IsolationForest, Settings, data::Block, data::Schema};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::Recipe;

fn modes(criterion: &mut Criterion) {
    let detector = Settings::new(IsolationForest::new()).keep_sample(false);
    for rows in [10_000, 1_000_000] {
        let recipe = Recipe { rows, ..Recipe::default() };
        let matrix = recipe.generate(&Pool::sequential()).unwrap().matrix;
        let training =
            (&Schema::unnamed(matrix.ncols()), Block::new(matrix.view()).with_incomplete(&[]));
        let fitted = detector.fit_on(&training, &Pool::sequential()).unwrap();
        let pools = Mode::ALL.map(|mode| Pool::builder(mode).build().unwrap());
        let id = |pool: &Pool| BenchmarkId::new(pool.mode().name(), rows);

        let mut group = criterion.benchmark_group("fit");
        for pool in &pools {
            group.bench_function(id(pool), |bencher| {
                bencher.iter(|| detector.fit_on(&training, pool).unwrap())
            });
        }
        group.finish();

        let mut group = criterion.benchmark_group("score");
        group.throughput(Throughput::Elements(rows as u64));
        for pool in &pools {
            group.bench_function(id(pool), |bencher| {
                bencher.iter(|| fitted.score_on(&matrix, pool).unwrap())
            });
        }
    }
}

criterion_group!(benches, modes);
criterion_main!(benches);
