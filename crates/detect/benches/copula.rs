//! The copula detector: fitting all four families, and scoring with each.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::detectors::{Copula, Family};
use isogrove_scheduler::Pool;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const ROWS: usize = 100_000;

fn copula(criterion: &mut Criterion) {
    let (pool, mut rng) = (Pool::sequential(), Pcg64::seed_from_u64(1));
    let pairs = (0..ROWS).map(|_| {
        let [shared, x, y]: [f64; 3] = rng.random();
        [shared + 0.7 * x, shared + 0.7 * y]
    });
    let matrix = Array2::from(Vec::from_iter(pairs));
    let fit = |copula: Copula| copula.fit_on(&matrix, &pool).unwrap();

    let mut group = criterion.benchmark_group("copula");
    group.throughput(Throughput::Elements(ROWS as u64));
    group.sample_size(20);
    group.bench_function("fit", |bencher| bencher.iter(|| fit(Copula::new())));
    for family in Family::ALL {
        let fitted = fit(Copula::new().family(family));
        group.bench_function(format!("score/{}", family.name()), |bencher| {
            bencher.iter(|| fitted.score_on(&matrix, &pool))
        });
    }
}

criterion_group!(benches, copula);
criterion_main!(benches);
