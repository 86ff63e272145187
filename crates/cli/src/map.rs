//! `map`: draws a model's scores or categories over two features, or writes that grid.

use std::path::PathBuf;

use anyhow::Result;
use isogrove_detect::{Cutoff, Files, Grid, Model, Settings, Threshold};
use isogrove_plot::{Colour, Map, Paint};
use isogrove_scheduler::Pool;
use isogrove_table::{Field, Format, Output, ReadOptions, RowOrder, TableWriter, TextColumn};

use ndarray::ArrayView1;

use crate::args::PoolArgs;
use crate::console::Console;
use crate::failure::UsageError;
use crate::outputs::{Outputs, is_stream, wrote};
use crate::{model_file, show};

#[derive(clap::Args, Debug)]
pub struct Args {
    /// The saved model
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// A picture (.png or .svg), or the grid with its scores and colours (.csv or -)
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// The two features to draw, across and up, by name or by index in the training table; the
    /// others are held at their medians [default: the only two]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    features: Vec<String>,
    /// A table whose rows to draw as points [default: the rows that the model keeps, if any]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Draw this category's scores, instead of where each category fits best
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    category: Option<String>,
    /// Where to draw the contour; on a map of categories, beyond what to leave the plane white
    #[arg(long, allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// How much wider than the training rows the map is: 1 doubles their range
    #[arg(long, value_name = "SHARE", default_value_t = 0.5, allow_negative_numbers = true)]
    margin: f64,
    /// The points on each side of the grid
    #[arg(long, value_name = "N", default_value_t = 256, allow_negative_numbers = true)]
    resolution: usize,
    #[command(flatten)]
    pool: PoolArgs,
}

/// What is found at the points of a grid.
enum Found {
    Scores(Cutoff, Vec<f64>),
    /// The best category of each point, and its scaled score there.
    Categories(Vec<Option<u32>>, Vec<f64>),
}

pub fn run(args: &Args) -> Result<()> {
    let ending = args.output.extension().unwrap_or_default().to_ascii_lowercase();
    let ending = if is_stream(&args.output) { "csv" } else { ending.to_str().unwrap_or_default() };
    if !["png", "svg", "csv"].contains(&ending) {
        return Err(UsageError("--output must end in .png, .svg or .csv".into()).into());
    }
    let mut outputs = Outputs::apart_from(args.input.iter().chain([&args.model]));
    let mut output = outputs.create(&args.output)?;
    let (mut model, pool) = (model_file::load(&args.model)?, &args.pool.pool()?);
    model.adjust(|saved| args.threshold.into_iter().fold(saved, Settings::threshold))?;

    let chosen = match &args.category {
        Some(name) => Some(model.find_group(name.as_bytes()).ok_or_else(|| {
            let name = show::name(name.as_bytes());
            UsageError(format!("--category: the model has no detector for \"{name}\"; `isogrove inspect` lists its categories"))
        })?),
        None => model.find_group(&[]),
    };
    let groups = chosen.map_or_else(|| (0..model.groups().len()).collect(), |group| vec![group]);
    Grid::suits(&model)?;
    let grid = Grid::over(
        &model,
        &groups,
        two_features(&model, &args.features)?,
        args.margin,
        args.resolution,
        pool,
    );
    let grid = grid.map_err(UsageError::from_error)?;

    Console::during(pool, |_| -> Result<()> {
        let found = match chosen {
            Some(group) => {
                Found::Scores(model.cutoffs(pool)?[group], grid.scores(&model, group, pool)?)
            }
            None => {
                let best = grid.categorize(&model, args.threshold, pool)?;
                Found::Categories(best.groups, best.scaled_scores)
            }
        };
        if ending == "csv" {
            return write_grid(&model, &grid, &found, output, pool);
        }
        let picture =
            picture(&model, &grid, &groups, found, dots(args, &model, &grid, &groups, pool)?)
                .draw();
        let bytes = if ending == "png" { picture.png()? } else { picture.svg()?.into_bytes() };
        output.write_bytes(&bytes)?;
        Ok(output.commit()?)
    })?;
    outputs.finish(wrote(&args.output).trim_start())
}

fn feature_name(model: &Model, feature: usize) -> String {
    model.schema().features[feature].to_string()
}

fn two_features(model: &Model, given: &[String]) -> Result<[usize; 2], UsageError> {
    let features = &model.schema().features;
    let find = |wanted: &str| {
        let is_named = |column: &isogrove_table::Column| {
            column.name.as_ref().is_some_and(|name| name.to_lowercase() == wanted.to_lowercase())
        };
        let by_index = features.iter().position(|column| wanted.parse() == Ok(column.position));
        by_index.or_else(|| features.iter().position(is_named))
    };
    let given = match given {
        [range] if find(range).is_none() => range.split('-').map(str::trim).collect(),
        given => Vec::from_iter(given.iter().map(|name| name.trim())),
    };
    match given[..] {
        [] if features.len() == 2 => Some([0, 1]),
        [across, up] => find(across).zip(find(up)).filter(|(a, b)| a != b).map(Into::into),
        _ => None,
    }
    .ok_or_else(|| {
        let names = Vec::from_iter((0..features.len()).map(|feature| feature_name(model, feature)));
        UsageError(format!(
            "a map needs two of the model's features; give them with --features, from {}",
            show::listed(&names)
        ))
    })
}

/// A point, and its group.
type Dot = ([f64; 2], Option<u32>);

/// The rows to draw of `groups`, and what to call them. Of a long input, that is an even sample.
fn dots(
    args: &Args,
    model: &Model,
    grid: &Grid,
    groups: &[usize],
    pool: &Pool,
) -> Result<(Vec<Dot>, &'static str)> {
    const MOST: usize = 25_600;
    let (mut dots, mut step, mut seen) = (Vec::new(), 1, 0usize);
    let mut add = |row: ArrayView1<f64>, group: usize| {
        let point = grid.features.map(|feature| row[feature]);
        if groups.binary_search(&group).is_ok() && point.iter().all(|value| value.is_finite()) {
            dots.extend(seen.is_multiple_of(step).then_some((point, Some(group as u32))));
            seen += 1;
            if dots.len() > 2 * MOST && args.input.is_some() {
                (dots, step) = (dots.iter().copied().step_by(2).collect(), 2 * step);
            }
        }
    };
    let Some(path) = &args.input else {
        for (place, group) in model.groups().iter().enumerate() {
            group.sample().iter().flat_map(|rows| rows.rows()).for_each(|row| add(row, place));
        }
        return Ok((dots, "training rows"));
    };
    Files::new([path], ReadOptions::default()).for_model(model).stream(pool, |_, table| {
        for (row, values) in table.matrix().rows().into_iter().enumerate() {
            let name = table.category().map_or(&[][..], |names| names.bytes(row).trim_ascii());
            model.find_group(name).into_iter().for_each(|group| add(values, group));
        }
        anyhow::Ok(())
    })?;
    Ok((dots, "input rows"))
}

fn picture(
    model: &Model,
    grid: &Grid,
    groups: &[usize],
    found: Found,
    (mut dots, dots_name): (Vec<Dot>, &str),
) -> Map {
    let category = |group: usize| show::name(model.groups()[group].name());
    let (title, paint) = match found {
        Found::Scores(cutoff, values) => {
            let title = if model.has_categories() {
                format!("Anomaly scores in category {}", category(groups[0]))
            } else {
                "Anomaly scores".into()
            };
            let paint = Paint::Values {
                values,
                range: cutoff.range[0]..cutoff.range[1],
                label: "Anomaly score".into(),
                contour: Some((cutoff.score, format!("threshold {:.4}", cutoff.score))),
            };
            (title, paint)
        }
        Found::Categories(places, _) => {
            let names = (0..model.groups().len()).map(category).collect();
            ("The category that fits best".into(), Paint::Regions { places, names })
        }
    };
    let mut subtitle = format!("Detector: {}.", model.detector().name());
    if !grid.held().is_empty() {
        subtitle += &format!(" Held at their medians: {}.", show::listed(grid.held()));
    }
    if !matches!(paint, Paint::Regions { .. }) {
        dots.iter_mut().for_each(|dot| dot.1 = None);
    }
    let axes =
        [0, 1].map(|axis| (feature_name(model, grid.features[axis]), grid.axes[axis].clone()));
    Map { title, subtitle, axes, paint, dots, dots_name: dots_name.into() }
}

fn write_grid(
    model: &Model,
    grid: &Grid,
    found: &Found,
    output: Output,
    pool: &Pool,
) -> Result<()> {
    // As text, with every digit: a fixed number of decimals would not suit all units.
    let [across, up] = grid
        .axes
        .each_ref()
        .map(|axis| Vec::from_iter(axis.iter().map(|value| format!("{value:?}"))));
    let xs: TextColumn = up.iter().flat_map(|_| &across).collect();
    let ys: TextColumn = up.iter().flat_map(|y| std::iter::repeat_n(y, across.len())).collect();
    let (scores, colours, categories): (_, TextColumn, Option<TextColumn>) = match found {
        Found::Scores(cutoff, scores) => {
            let colour =
                |&score: &f64| format!("#{}", Colour::of_share(cutoff.scaled(score)).hex());
            (scores, scores.iter().map(colour).collect(), None)
        }
        Found::Categories(groups, scores) => {
            let colour = |group: &Option<u32>| {
                format!(
                    "#{}",
                    group.map_or(Colour::WHITE, |g| Colour::of_category(g as usize)).hex()
                )
            };
            let name = |group: &Option<u32>| {
                group.map_or(&[][..], |group| model.groups()[group as usize].name())
            };
            (scores, groups.iter().map(colour).collect(), Some(groups.iter().map(name).collect()))
        }
    };
    let [x_name, y_name] = grid.features.map(|feature| feature_name(model, feature));
    let mut columns = vec![
        (&x_name[..], Field::Text(&xs)),
        (&y_name[..], Field::Text(&ys)),
        ("AnomalyScore", Field::Number { values: scores, decimals: 6 }),
        ("Colour", Field::Text(&colours)),
    ];
    columns.extend(categories.as_ref().map(|names| ("Category", Field::Text(names))));
    let mut writer = TableWriter::new(output, Format::Csv);
    writer.write(&columns, RowOrder::First(scores.len()), pool)?;
    Ok(writer.commit()?)
}
