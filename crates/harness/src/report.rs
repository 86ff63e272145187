//! Results as tables and graphs.

mod breakdowns;
mod charts;
mod chrome;
mod document;
mod findings;
mod sections;
mod sheets;
mod subject;
mod tables;
mod words;

use std::fs;
use std::path::PathBuf;

use self::document::Block;
use self::sections::Sections;
use self::subject::Subject;
use crate::{Direction, Error, Folder, Results, compare};

/// All that some results show. It displays as plain text, without the graphs.
pub struct Report<'a> {
    runs: &'a [Results],
    subjects: Vec<Subject<'a>>,
    blocks: Vec<Block>,
}

impl<'a> Report<'a> {
    /// `notes` are warnings for the top.
    pub fn new(runs: &'a [Results], notes: &[String]) -> Self {
        let subjects = Subject::all(runs);
        Self { runs, blocks: Sections::full(runs, &subjects, notes).blocks, subjects }
    }

    /// Adds a comparison with earlier results. Returns how many configurations are more than
    /// `percent` slower.
    pub fn compare(&mut self, before: &Results, percent: f64) -> Result<usize, Error> {
        let each = self.runs.iter().map(|after| compare(before, after, percent / 100.0));
        let changes = each.collect::<Result<Vec<_>, _>>()?.concat();
        self.blocks.extend(tables::changes(&changes, percent));
        Ok(changes.iter().filter(|change| change.direction == Direction::Regressed).count())
    }

    /// Only the machine and each study's tables of speedup, as plain text.
    pub fn brief(&self) -> String {
        document::plain(&Sections::brief(self.runs, &self.subjects).blocks)
    }

    /// Writes the page, the graphs, the tables and the samples, and removes the graphs and traces
    /// of an earlier report there. Returns the page's path.
    pub fn write(&self, folder: &Folder) -> Result<PathBuf, Error> {
        let earlier = fs::read_to_string(folder.path.join("report.md")).unwrap_or_default();
        folder.write("samples.csv", sheets::samples(&self.subjects))?;
        folder.write("summary.csv", sheets::summary(&self.subjects))?;
        folder.write("bounds.csv", sheets::bounds(&self.subjects))?;
        for block in document::unfolded(&self.blocks) {
            match block {
                Block::Figure(stem, picture) => {
                    folder.write(&format!("{stem}.svg"), picture.svg()?)?;
                    folder.write(&format!("{stem}.png"), picture.png()?)?;
                }
                Block::Trace(stem, json) => folder.write(&format!("{stem}.json"), json)?,
                _ => {}
            }
        }
        let markdown = document::markdown(&self.blocks);
        let current = document::linked_files(&markdown);
        for stale in document::linked_files(&earlier).iter().filter(|name| !current.contains(name))
        {
            folder.remove(stale)?;
        }
        folder.write("report.md", markdown)?;
        folder.write("report.html", document::html(&self.blocks)?)?;
        Ok(folder.path.join("report.html"))
    }
}

impl std::fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&document::plain(&self.blocks))
    }
}
