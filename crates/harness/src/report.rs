//! Results as tables and graphs.

mod charts;
mod document;
mod sections;
mod sheets;
mod subject;
mod words;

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
        self.blocks.extend(sections::changes(&changes, percent));
        Ok(changes.iter().filter(|change| change.direction == Direction::Regressed).count())
    }

    /// Only the machine and each study's main table, as plain text.
    pub fn brief(&self) -> String {
        let mut brief = Sections::default();
        brief.machines(self.runs);
        self.subjects.iter().for_each(|subject| brief.comparison(subject));
        document::plain(&brief.blocks)
    }

    /// Writes the page, the graphs, the tables and the samples. Returns the page's path.
    pub fn write(&self, folder: &Folder) -> Result<PathBuf, Error> {
        folder.write("samples.csv", sheets::samples(&self.subjects))?;
        folder.write("summary.csv", sheets::summary(&self.subjects))?;
        for block in &self.blocks {
            if let Block::Figure(stem, picture) = block {
                folder.write(&format!("{stem}.svg"), picture.svg()?)?;
                folder.write(&format!("{stem}.png"), picture.png()?)?;
            }
        }
        folder.write("report.md", document::markdown(&self.blocks))?;
        folder.write("report.html", document::html(&self.blocks)?)?;
        Ok(folder.path.join("report.html"))
    }
}

impl std::fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&document::plain(&self.blocks))
    }
}
