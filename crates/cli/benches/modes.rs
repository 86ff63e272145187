//! Fitting and scoring in each mode, on all usable CPUs.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::{Detector, Rows};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::Recipe;

fn modes(criterion: &mut Criterion) {
    let detector = Detector::default();
    for rows in [10_000, 1_000_000] {
        let recipe = Recipe { rows, ..Recipe::default() };
        let matrix = recipe.generate(&Pool::sequential()).unwrap().matrix;
        let training = Rows::with_unusable(matrix.view(), &[]);
        let fitted = detector.fit(&training, &Pool::sequential()).unwrap();
        let pools = Mode::ALL.map(|mode| Pool::builder(mode).build().unwrap());
        let id = |pool: &Pool| BenchmarkId::new(pool.mode().name(), rows);

        let mut group = criterion.benchmark_group("fit");
        for pool in &pools {
            group.bench_function(id(pool), |bencher| {
                bencher.iter(|| detector.fit(&training, pool).unwrap())
            });
        }
        group.finish();

        let mut group = criterion.benchmark_group("score");
        group.throughput(Throughput::Elements(rows as u64));
        for pool in &pools {
            group.bench_function(id(pool), |bencher| {
                bencher.iter(|| fitted.score(matrix.view(), pool).unwrap())
            });
        }
    }
}

criterion_group!(benches, modes);
criterion_main!(benches);
