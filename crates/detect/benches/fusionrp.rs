//! Fitting and scoring FusionRP on one thread.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use isogrove_detect::FusionRp;
use isogrove_scheduler::Pool;
use isogrove_table::CountRecipe;
use ndarray::Array2;

fn fusionrp(criterion: &mut Criterion) {
    let (detector, pool) = (FusionRp::new(), &Pool::sequential());
    for dimensions in [3, 10] {
        let recipe =
            CountRecipe { entities: 1_000_000, s: 0.1, alpha: vec![1.0; dimensions], seed: 1 };
        let cells = recipe.generate(pool).unwrap();
        let values = cells
            .iter()
            .flat_map(|(cell, &count)| cell.iter().map(|&x| x.into()).chain([count as f64]));
        let matrix =
            Array2::from_shape_vec((cells.len(), dimensions + 1), values.collect()).unwrap();
        let fitted = detector.fit_on(&matrix, pool).unwrap();
        let mut group = criterion.benchmark_group(format!("fusionrp/{dimensions}-D"));
        group.throughput(Throughput::Elements(cells.len() as u64));
        group.bench_function("fit", |b| b.iter(|| detector.fit_on(&matrix, pool)));
        group.bench_function("score", |b| b.iter(|| fitted.score_on(&matrix, pool)));
    }
}

criterion_group!(benches, fusionrp);
criterion_main!(benches);
