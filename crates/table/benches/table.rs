//! Reading and writing, on one worker and on all. Inputs are in the page cache.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{
    Field, Format, Output, ReadOptions, Reader, Recipe, RowOrder, Synthetic, TableWriter,
    TextColumn, read,
};

const ROWS: usize = 1_000_000;

type Notation = fn(f64) -> String;

fn pools() -> Vec<Pool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let parallel = (cores > 1).then(|| Pool::new(Mode::WorkStealing, cores).unwrap());
    [Pool::sequential()].into_iter().chain(parallel).collect()
}

fn gaussian(rows: usize) -> Synthetic {
    Recipe { rows, ..Recipe::default() }.generate(&Pool::sequential()).unwrap()
}

fn save(path: &Path, rows: usize, notation: Notation) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    for row in gaussian(rows).matrix.outer_iter() {
        let cells: Vec<_> = row.iter().copied().map(notation).collect();
        writeln!(file, "{}", cells.join(",")).unwrap();
    }
    file.flush().unwrap();
}

fn reading(criterion: &mut Criterion) {
    let cases: [(&str, usize, Notation); 5] = [
        ("integers", ROWS, |value| format!("{:.0}", value.abs() * 100.0)),
        ("6 decimals", ROWS, |value| format!("{value:.6}")),
        ("17 digits", ROWS, |value| format!("{}", value / 3.0)),
        ("quoted", ROWS, |value| format!("\"{value:.6}\"")),
        ("small", 1000, |value| format!("{value:.6}")),
    ];
    let (folder, options) = (tempfile::tempdir().unwrap(), ReadOptions::default());
    let mut group = criterion.benchmark_group("read");
    for (name, rows, notation) in cases {
        // Saved on first use, so that a filtered run does not pay for the other cases.
        let path = std::cell::LazyCell::new(|| {
            let path = folder.path().join(name);
            save(&path, rows, notation);
            path
        });
        group.throughput(Throughput::Elements(rows as u64));
        for pool in pools() {
            group.bench_function(BenchmarkId::new(name, pool.workers()), |bencher| {
                let path = &*path;
                bencher.iter(|| read(path, &options, &pool).unwrap());
            });
            group.bench_function(
                BenchmarkId::new(format!("{name} in batches"), pool.workers()),
                |bencher| {
                    let path = &*path;
                    bencher.iter(|| {
                        let mut reader = Reader::open(path, &options).unwrap();
                        while black_box(reader.next_batch(&pool).unwrap()).is_some() {}
                    });
                },
            );
        }
    }
}

fn writing(criterion: &mut Criterion) {
    let Synthetic { matrix, labels } = gaussian(ROWS);
    let scores = matrix.column(0).mapv(|value| 0.4 + value.abs() / 20.0).to_vec();
    let depths: Vec<_> = scores.iter().map(|score| -10.0 * score.log2()).collect();
    let labels: TextColumn = labels.iter().map(|&label| if label { "1" } else { "0" }).collect();
    let mut order: Vec<_> = (0..ROWS as u32).collect();
    order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
    let fields = [
        Field::RowId { offset: 0 },
        Field::Number { values: &scores, decimals: 6 },
        Field::Number { values: &depths, decimals: 4 },
        Field::Text(&labels),
    ];

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ranked.csv");
    let mut group = criterion.benchmark_group("write");
    group.throughput(Throughput::Elements(ROWS as u64));
    for pool in pools() {
        let write = |()| {
            let header = ["PointID", "AnomalyScore", "AvgPathLength", "Label"];
            let mut writer = TableWriter::new(Output::create(&path).unwrap(), Format::Csv);
            let columns = Vec::from_iter(header.into_iter().zip(fields));
            writer.write(&columns, RowOrder::Listed(&order), &pool).unwrap();
            writer.commit().unwrap();
        };
        group.bench_function(BenchmarkId::new("new file", pool.workers()), |bencher| {
            bencher.iter_batched(
                || _ = std::fs::remove_file(&path),
                write,
                BatchSize::PerIteration,
            );
        });
        group.bench_function(BenchmarkId::new("over an earlier file", pool.workers()), |bencher| {
            bencher.iter(|| write(()));
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = reading, writing
}
criterion_main!(benches);
