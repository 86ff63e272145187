//! Growing extended forests, and scoring on each instruction set, on one thread.
#![allow(missing_docs, reason = "criterion's macros define public items")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_forest::extended::{ExtendedForest, Params, Scoring};
use isogrove_forest::{InstructionSet, Population};
use isogrove_scheduler::Pool;
use isogrove_table::Recipe;
use ndarray::{Array2, s};

fn table(rows: usize, features: usize) -> Array2<f64> {
    let recipe = Recipe { rows, features, ..Recipe::default() };
    recipe.generate(&Pool::sequential()).unwrap().matrix
}

fn grow_on(rows: &Array2<f64>, seed: u64) -> ExtendedForest {
    let params = Params { seed, ..Params::default() };
    ExtendedForest::grow(Population::all(rows.view()), params, &Pool::sequential()).unwrap()
}

fn grow(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("extended grow");
    for (rows, columns) in [(1000, 10), (1_000_000, 10), (100_000, 100)] {
        let (table, mut seed) = (table(rows, columns), 0);
        group.bench_function(format!("{rows}x{columns}"), |bencher| {
            bencher.iter(|| {
                // With one seed, the same rows would be drawn every time and stay in the cache.
                seed += 1;
                grow_on(&table, seed)
            });
        });
    }
}

fn score(criterion: &mut Criterion) {
    let pool = Pool::sequential();
    let mut group = criterion.benchmark_group("extended score");
    for (rows, columns) in [(1, 10), (50, 10), (8192, 2), (8192, 10), (8192, 100)] {
        let table = table(65_536, columns);
        let forest = grow_on(&table, 1);
        let (batch, mut scores) = (table.slice(s![..rows, ..]), vec![0.0; rows]);
        group.throughput(Throughput::Elements(rows as u64));
        for instructions in InstructionSet::available() {
            for nearest in [false, true] {
                let name = format!("{} nearest={nearest}", instructions.name());
                let scoring = Scoring { nearest, instructions };
                group.bench_function(
                    BenchmarkId::new(name, format!("{rows}x{columns}")),
                    |bencher| {
                        bencher.iter(|| forest.score_into(batch, &mut scores, scoring, &pool));
                    },
                );
            }
        }
    }
}

criterion_group!(benches, grow, score);
criterion_main!(benches);
