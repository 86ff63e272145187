//! The detection job that a sweep times.

use std::path::{Path, PathBuf};
use std::time::Instant;

use isogrove_detect::{Detection, Files, ScoreTable, Settings};
use isogrove_scheduler::Pool;
use isogrove_table::{Format, Output, ReadOptions, TableWriter};

use crate::{Data, Failure, Outcome, Workload};

/// How a sweep's tables are read and ranked.
pub trait Job {
    /// Reads a table into memory.
    fn read(&self, input: &Path, pool: &Pool) -> Result<Data, Failure>;

    /// The whole job, from opening `input` to closing a new `output`.
    fn file_to_file(&self, input: &Path, output: &Path) -> Box<dyn Workload>;
}

/// Reads a table, ranks its rows with a detector, and writes the score table as CSV.
#[derive(Clone, Debug)]
pub struct RankingJob {
    /// How the table is read.
    pub options: ReadOptions,
    /// What is fitted.
    pub settings: Settings,
}

impl Job for RankingJob {
    fn read(&self, input: &Path, pool: &Pool) -> Result<Data, Failure> {
        Ok(Data::new(Files::new([input], self.options.clone()).read(pool)?, self.settings.clone()))
    }

    fn file_to_file(&self, input: &Path, output: &Path) -> Box<dyn Workload> {
        Box::new(FileToFile { job: self.clone(), input: input.into(), output: output.into() })
    }
}

struct FileToFile {
    job: RankingJob,
    input: PathBuf,
    output: PathBuf,
}

impl Workload for FileToFile {
    fn run(&self, _: usize, pool: &Pool) -> Result<Outcome, Failure> {
        let start = Instant::now();
        let Data { table, detector, .. } = self.job.read(&self.input, pool)?;
        let read = start.elapsed();
        let Detection { model, scored, ranking, fit_time: fit, score_time: score, .. } =
            detector.keep_sample(false).detect(&table, pool)?;
        let mut results = ScoreTable::new(&model, &table, scored);
        results.show_only(ranking);
        let ranked = start.elapsed();
        let mut writer = TableWriter::new(Output::create(&self.output)?, Format::Csv);
        results.write(&mut writer, pool)?;
        writer.commit()?;
        let (rank, write) = (ranked - read - fit - score, start.elapsed() - ranked);
        let phases =
            vec![("read", read), ("fit", fit), ("score", score), ("rank", rank), ("write", write)];
        Ok(Outcome { scores: results.into_scored().scores, phases })
    }

    fn conclude(&self, _: &mut Vec<f64>) -> Result<(), Failure> {
        Ok(std::fs::remove_file(&self.output)?)
    }
}
