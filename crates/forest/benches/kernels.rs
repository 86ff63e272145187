//! Growing, compiling, each scoring kernel and Shapley values, on one thread.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_forest::{Forest, InstructionSet, Kernel, Members, Params, Population, Sparse};
use isogrove_scheduler::Pool;
use ndarray::{Array2, s};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

fn normal(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Pcg64::seed_from_u64(1);
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

fn grow_on(rows: &Array2<f64>, params: Params) -> Forest {
    Forest::grow(Population::all(rows.view()), params, &Pool::sequential()).unwrap()
}

fn grow(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("grow");
    for (rows, columns, sample) in
        [(1000, 10, 256), (1_000_000, 10, 256), (100_000, 100, 256), (100_000, 10, 4096)]
    {
        let table = normal(rows, columns);
        let mut params = Params { sample, ..Params::default() };
        group.bench_function(format!("{rows}x{columns}/sample {sample}"), |bencher| {
            bencher.iter(|| {
                // With one seed, the same rows would be drawn every time and stay in the cache.
                params.seed += 1;
                grow_on(&table, params)
            });
        });
    }
}

fn compile(criterion: &mut Criterion) {
    let (table, pool) = (normal(1000, 10), Pool::sequential());
    let forest = grow_on(&table, Params::default());
    let kernel = Kernel::BitSliced(InstructionSet::best());
    criterion.bench_function("compile", |bencher| {
        bencher.iter_batched_ref(
            || forest.clone(),
            |fresh| fresh.score_into(table.slice(s![..0, ..]), &mut [], kernel, &pool),
            BatchSize::LargeInput,
        );
    });
}

fn kernels(criterion: &mut Criterion) {
    let pool = Pool::sequential();
    let mut group = criterion.benchmark_group("kernel");
    for (rows, columns, sample) in
        [(1, 10, 256), (65_536, 10, 256), (65_536, 100, 256), (65_536, 10, 4096)]
    {
        let table = normal(65_536, columns);
        let forest = grow_on(&table, Params { sample, ..Params::default() });
        let (batch, mut scores) = (table.slice(s![..rows, ..]), vec![0.0; rows]);
        group.throughput(Throughput::Elements(rows as u64));
        for kernel in Kernel::available() {
            let id =
                BenchmarkId::new(kernel.to_string(), format!("{rows}x{columns}/sample {sample}"));
            group.bench_function(id, |bencher| {
                bencher.iter(|| forest.score_into(batch, &mut scores, kernel, &pool));
            });
        }
    }
}

fn mostly_zeros(criterion: &mut Criterion) {
    let (pool, params, mut rng) = (Pool::sequential(), Params::default(), Pcg64::seed_from_u64(1));
    let mut group = criterion.benchmark_group("mostly zeros");
    let one_hot = Array2::from_shape_simple_fn((2000, 1500), || f64::from(rng.random_bool(0.008)));
    group.bench_function("grow dense", |bencher| bencher.iter(|| grow_on(&one_hot, params)));

    // One entry in each thousand columns.
    let (rows, entries) = (100_000, 50);
    let offsets = Vec::from_iter((0..=rows).map(|row| row * entries));
    let indices = Vec::from_iter(
        (0..rows * entries).map(|at| at % entries * 1000 + rng.random_range(0..1000)),
    );
    let values: Vec<f64> = indices.iter().map(|_| rng.random()).collect();
    let sparse = Sparse::from_csr((100_000, 50_000), &offsets, &indices, &values).unwrap();
    let grow =
        || Forest::grow_sparse(&sparse, Members::all(sparse.nrows()), params, &pool).unwrap();
    group.bench_function("grow sparse", |bencher| bencher.iter(grow));
    let forest = grow();
    group.bench_function("score sparse", |bencher| {
        bencher.iter(|| forest.score_sparse(&sparse, &pool))
    });
}

fn shapley(criterion: &mut Criterion) {
    let pool = Pool::sequential();
    let mut group = criterion.benchmark_group("shapley");
    for (rows, columns, sample) in
        [(1, 10, 256), (4096, 10, 256), (4096, 1000, 256), (512, 10, 4096)]
    {
        let table = normal(4096, columns);
        let forest = grow_on(&table, Params { sample, ..Params::default() });
        let (batch, shape) =
            (table.slice(s![..rows, ..]), format!("{rows}x{columns}/sample {sample}"));
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function(BenchmarkId::new("first call", &shape), |bencher| {
            let explain = |fresh: &mut Forest| fresh.shapley_values(batch, &pool);
            bencher.iter_batched_ref(|| forest.clone(), explain, BatchSize::PerIteration);
        });
        for set in InstructionSet::available() {
            group.bench_function(BenchmarkId::new(set.name(), &shape), |bencher| {
                bencher.iter(|| forest.shapley_values_with(batch, set, &pool));
            });
        }
    }
}

criterion_group!(benches, grow, compile, kernels, mostly_zeros, shapley);
criterion_main!(benches);
