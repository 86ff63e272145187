//! One part of a sweep: a workload, with its data and settings.

use std::path::PathBuf;

use isogrove_table::Recipe;

use crate::{Error, Kind};

/// Where a table comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A file: its name in the results, and its path.
    File(String, PathBuf),
    /// It is generated for the part, and removed afterwards.
    Generated(Recipe),
    /// The same, with rows that suit the number of workers.
    Scaled(Recipe),
}

impl Source {
    /// From `100000x50`, `clusters:100000x50` or `autox50`.
    pub fn generated(text: &str) -> Result<Self, Error> {
        let wrong = |fault: &str| Error::Plan(format!("cannot generate {text:?}: {fault}"));
        let (shape, size) = text.trim().split_once(':').unwrap_or(("gaussian", text.trim()));
        let count = |text: &str| text.parse().ok().filter(|&count| count > 0);
        let sized = size.split_once('x').and_then(|(rows, features)| match rows {
            "auto" => Some((None, count(features)?)),
            _ => Some((Some(count(rows)?), count(features)?)),
        });
        let (rows, features) =
            sized.ok_or_else(|| wrong("give rows and features, as in 100000x10"))?;
        let shape = shape.parse().map_err(|fault: String| wrong(&fault))?;
        let recipe = Recipe { features, shape, ..Recipe::default() };
        Ok(match rows {
            Some(rows) => Self::Generated(Recipe { rows, ..recipe }),
            None => Self::Scaled(recipe),
        })
    }

    /// What to generate for a study on up to `workers`, unless it is a file.
    pub fn recipe(&self, workers: usize) -> Option<Recipe> {
        match self {
            Self::File(..) => None,
            Self::Generated(recipe) => Some(recipe.clone()),
            // A million rows for every twenty workers keep each busy for milliseconds.
            Self::Scaled(recipe) => {
                Some(Recipe { rows: workers.div_ceil(20) * 1_000_000, ..recipe.clone() })
            }
        }
    }
}

/// The settings that a sweep varies. Those that are absent stay as the [`Job`](crate::Job) has them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    /// The detector's name.
    pub detector: Option<String>,
    /// The number of trees.
    pub trees: Option<usize>,
    /// The rows drawn for each tree.
    pub sample: Option<usize>,
}

/// One entry of a [`Plan`](crate::Plan).
#[derive(Clone, Debug)]
pub struct Part {
    /// What is timed.
    pub kind: Kind,
    /// None if the workload takes no data.
    pub source: Option<Source>,
    /// Its settings.
    pub variant: Variant,
}

impl Part {
    /// The trees that a forest gets where the user has chosen no number. The usual hundred grow in a
    /// millisecond, which is too little for `build` to share among `workers`.
    pub fn default_trees(&self, workers: usize) -> Option<usize> {
        (self.kind == Kind::Build).then(|| (256 * workers).max(4096))
    }
}
