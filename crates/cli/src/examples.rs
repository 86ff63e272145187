//! The examples that end each command's help. `tests/manual.rs` runs them, in this order.

pub const DETECT: &str = "\
Examples:
  isogrove --input data.csv                          # Rank the rows into results.csv, with reasons
  isogrove --input data.csv --explain --top 20       # Also score each column
  isogrove --input data.csv --label label            # Judge the ranking against known labels
  isogrove fit --input old.csv --model m.iso         # Train once...
  isogrove score --input new.csv --model m.iso       # ...and score new rows later
  isogrove --input data.csv --benchmark --workers 8  # Compare the five modes
  isogrove generate --rows 100000 --output demo.csv  # Make data to try it on

Long options take one dash or two. A file named - is standard input or output.";

pub const FIT: &str = "\
Examples:
  isogrove fit --input january.csv february.csv --model m.iso --updatable
  isogrove fit --input plants.csv --category species --detector extended --model plants.iso";

pub const SCORE: &str = "\
Examples:
  isogrove score --input new.csv --model m.iso --output scores.csv
  isogrove score --input new.csv --model m.iso --top 20 --explain
  cat new.csv | isogrove score --input - --model m.iso --only-anomalies";

pub const CHECK: &str = "\
Examples:
  isogrove check --input new.csv --model m.iso --fail 20% --summary check.json

Each column is compared with training. A row is unusual if `score` flags it, and it is above a cutoff that
about 1% of clean rows exceed.";

pub const UPDATE: &str = "\
Examples:
  isogrove update --input new.csv --model m.iso

The model must have been fitted with --updatable.";

pub const CATEGORIZE: &str = "\
Examples:
  isogrove categorize --input plants.csv --model plants.iso --threshold 0.5s";

pub const MAP: &str = "\
Examples:
  isogrove map --model m.iso --features 0,1 --output map.png";

pub const INSPECT: &str = "\
Examples:
  isogrove inspect --model m.iso";

pub const EXPORT: &str = "\
Examples:
  isogrove fit --input old.csv --detector iforest --model forest.iso
  isogrove export --model forest.iso --output forest.onnx
  isogrove export --model forest.iso --output forest.sql --table shop.orders --keep id";

pub const EVALUATE: &str = "\
Examples:
  isogrove evaluate --input labelled.csv more/ --detector iforest,ensemble --plot pictures";

pub const GENERATE: &str = "\
Examples:
  isogrove generate --rows 100000 --features 20 --shape mixed --output demo.csv";

pub const BENCH: &str = "\
Examples:
  isogrove bench --input data.csv --workloads fit-score --output before
  isogrove bench --input data.csv --workloads fit-score,file-to-file --trees 100,500 --output after";

pub const REPORT: &str = "\
Examples:
  isogrove report before --output pages";

pub const COMPLETIONS: &str = "\
Examples:
  source <(isogrove completions bash)";
