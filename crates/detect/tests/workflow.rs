//! Thresholds, model files, updates, categories and explanations, for every detector.

use std::borrow::Cow;
use std::cell::Cell;

use isogrove_detect::data::{Block, BoxError, Column, InMemory, Schema, TextColumn, Visit};
use isogrove_detect::*;
use isogrove_scheduler::{Mode, Pool};
use isogrove_table::{Recipe, Shape};
use ndarray::{Array2, ArrayView2, Axis, array, concatenate, s};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

fn cloud(rows: usize, features: usize, seed: u64) -> Array2<f64> {
    let recipe = Recipe { rows, features, seed, anomaly_ratio: 0.0, shape: Shape::Gaussian };
    recipe.generate(&Pool::sequential()).unwrap().matrix
}

fn named(name: &str) -> Settings {
    Settings::named(name, Default::default()).unwrap()
}

/// The detectors that take any real numbers.
fn general_settings() -> impl Iterator<Item = Settings> {
    ["iforest", "auto", "extended", "hbos", "ensemble"].into_iter().map(named)
}

/// Those, and the detectors that take any two columns.
fn pair_settings() -> impl Iterator<Item = Settings> {
    general_settings().chain([named("copula")])
}

fn small_forest() -> Settings {
    Settings::new(IsolationForest::new().trees(4).sample(16).seed(1))
}

fn categories(names: &[&str]) -> TextColumn {
    names.iter().collect()
}

/// A matrix, and the category of each row if they have any.
struct Rows<'a>(ArrayView2<'a, f64>, Option<&'a TextColumn>);

impl InMemory for Rows<'_> {
    fn block(&self) -> Block<'_> {
        Block::new(self.0.view()).with_categories(self.1)
    }

    fn columns(&self) -> Cow<'_, Schema> {
        let category = self.1.map(|_| Column::new(self.0.ncols(), None));
        Cow::Owned(Schema::new(Schema::unnamed(self.0.ncols()).features, category))
    }
}

fn fit(settings: Settings, matrix: ArrayView2<f64>, categories: Option<&TextColumn>) -> Model {
    settings.exact_thresholds(true).fit(&Rows(matrix.view(), categories)).unwrap()
}

fn score(model: &Model, matrix: ArrayView2<f64>, categories: Option<&TextColumn>) -> Scored {
    model.flag(&Rows(matrix.view(), categories)).unwrap()
}

fn bytes(model: &Model) -> Vec<u8> {
    model.to_bytes(&Pool::sequential()).unwrap()
}

fn figures(scored: &Scored) -> Summary {
    let mut tally = SummaryBuilder::default();
    tally.add(scored, &Pool::sequential()).unwrap();
    tally.summary()
}

#[test]
fn a_loaded_model_scores_as_the_fresh_one_and_as_detect() {
    let matrix = cloud(3000, 3, 1) * 1e-7;
    for settings in general_settings() {
        let saved = bytes(&fit(settings.clone(), matrix.view(), None));
        let loaded = Model::from_reader(&saved[..]).unwrap();
        let pool = Pool::new(Mode::Bsp, 3).unwrap();
        let found = settings.detect(&matrix, &pool).unwrap();
        let scored = score(&loaded, matrix.view(), None);
        assert!(scored.scores == found.scored.scores && scored.details == found.scored.details);
        // The automatic cutoff for new rows is not that for the training rows.
        if loaded.threshold() != Threshold::Auto {
            assert_eq!(figures(&scored), figures(&found.scored));
        }
        assert!(bytes(&loaded) == saved);
    }
}

#[test]
fn any_percentile_can_be_applied_later() {
    let matrix = cloud(30_001, 2, 2);
    let fine = Threshold::Percentile(12.3456);
    let mut model = fit(named("iforest").threshold(fine), matrix.view(), None);
    let mut sorted = score(&model, matrix.view(), None).scores;
    sorted.sort_by(f64::total_cmp);
    for (percent, place) in [
        (12.3456, 3703),
        (0.0, 0),
        (50.0, 15_000),
        (90.0, 27_000),
        (99.995, 29_998),
        (100.0, 30_000),
    ] {
        model.adjust(|saved| saved.threshold(Threshold::Percentile(percent))).unwrap();
        let found = figures(&score(&model, matrix.view(), None));
        assert_eq!(found.threshold, Some(sorted[place]));
        assert_eq!(
            found.flagged,
            sorted.iter().filter(|&&score| score > sorted[place]).count() as u64
        );
        assert!((found.expected_flagged - found.flagged as f64).abs() <= 3.0);
    }
}

#[test]
fn a_percentile_among_ties_flags_only_what_is_above_it() {
    let mut matrix = Array2::zeros((100, 1));
    matrix[[7, 0]] = 5.0;
    let settings = named("iforest").threshold(Threshold::Percentile(50.0));
    let found = figures(&score(&fit(settings, matrix.view(), None), matrix.view(), None));
    assert_eq!((found.flagged, found.expected_flagged), (1, 1.0));
}

#[test]
fn fresh_rows_are_flagged_about_as_often_as_expected() {
    for settings in pair_settings() {
        let settings = settings.threshold(Threshold::Percentile(90.0));
        let model = fit(settings, cloud(2000, 2, 3).view(), None);
        let found = figures(&score(&model, cloud(10_000, 2, 4).view(), None));
        assert!((800..=1200).contains(&found.flagged), "{found:?}");
    }
}

#[test]
fn a_tally_does_not_depend_on_the_batches() {
    let mut matrix = cloud(5000, 2, 5);
    let model = fit(named("iforest").missing(Missing::Skip), matrix.view(), None);
    matrix[[9, 1]] = f64::NAN;
    let whole = score(&model, matrix.view(), None);
    let mut tally = SummaryBuilder::default();
    for batch in matrix.axis_chunks_iter(Axis(0), 777) {
        tally.add(&score(&model, batch, None), &Pool::sequential()).unwrap();
    }
    assert_eq!(tally.summary(), figures(&whole));
    let mean = whole.scores.iter().filter(|score| !score.is_nan()).sum::<f64>() / 4999.0;
    assert!((tally.summary().mean_score.unwrap() - mean).abs() < 1e-10);
    assert_eq!((tally.summary().rows, tally.summary().unscored), (5000, 1));
}

#[test]
fn every_cut_and_every_changed_byte_is_an_error() {
    let saved = bytes(&fit(small_forest(), cloud(30, 2, 6).view(), None));
    for at in 0..saved.len() {
        assert!(Model::from_reader(&saved[..at]).is_err());
        let mut altered = saved.clone();
        altered[at] ^= 0x41;
        assert!(Model::from_reader(&altered[..]).is_err());
    }
    let error = |bytes: &[u8]| Model::from_reader(bytes).unwrap_err();
    assert!(matches!(error(b"PointID,AnomalyScore\n"), Error::NotAModel));
    assert!(matches!(error(&[&saved[..], b"\n"].concat()), Error::Damaged(_)));
    assert!(matches!(error(&[&saved[..8], &[9], &saved[9..]].concat()), Error::NewerFormat(9)));
}

#[test]
fn a_forged_checksum_does_not_lead_to_a_panic() {
    let (matrix, pool) = (cloud(600, 2, 7), Pool::sequential());
    let rng = &mut Pcg64::seed_from_u64(1);
    for settings in pair_settings().skip(1).chain([small_forest()]) {
        let saved = bytes(&fit(settings, matrix.slice(s![..12, ..]), None));
        let mut loaded = 0;
        for _ in 0..1500 {
            let mut forged = saved[..saved.len() - 4].to_vec();
            for _ in 0..rng.random_range(1..3) {
                // Settings and sizes come first, and deserve most of the blows.
                let within = [400, forged.len()][rng.random_range(0..2)];
                forged[rng.random_range(20..within)] =
                    [0, 1, 0x7f, 0xcf, 0xdd, 0xff, rng.random()][rng.random_range(0..7)];
            }
            forged.extend(crc32fast::hash(&forged).to_le_bytes());
            if let Ok(model) = Model::from_reader(&forged[..]) {
                loaded += 1;
                let _ = model.flag(&matrix).map(|scored| figures(&scored));
                let _ = model.explain(&matrix.slice(s![..2, ..]).block(), None, &pool);
            }
        }
        assert!((1..1500).contains(&loaded));
    }
}

#[test]
fn an_update_that_fits_the_reservoir_equals_one_fit_on_all_rows() {
    let matrix = cloud(900, 2, 8);
    for settings in pair_settings() {
        let mut model = fit(settings.clone(), matrix.slice(s![..600, ..]), None);
        model.update(&matrix.slice(s![600.., ..])).unwrap();
        assert!(bytes(&model) == bytes(&fit(settings, matrix.view(), None)));
    }
}

#[test]
fn every_row_so_far_is_equally_likely_to_be_kept() {
    let numbered = Array2::from_shape_fn((40_000, 1), |(row, _)| row as f64);
    let mut counts = [0u32; 10];
    for seed in 0..20 {
        let forest = Settings::new(IsolationForest::new().trees(4).seed(seed)).updatable(true);
        let mut model = forest.fit(&numbered.slice(s![..20_000, ..])).unwrap();
        for batch in numbered.slice(s![20_000.., ..]).axis_chunks_iter(Axis(0), 1700) {
            let mut saved = Model::from_reader(&bytes(&model)[..]).unwrap();
            saved.update(&batch).unwrap();
            model = saved;
        }
        let kept = model.groups()[0].sample().unwrap();
        assert_eq!((model.groups()[0].rows_seen(), kept.nrows()), (40_000, 1024));
        assert!(kept.iter().is_sorted_by(|a, b| a < b));
        kept.iter().for_each(|&row| counts[row as usize / 4000] += 1);
    }
    // Each count has mean 2048 and deviation 43.
    assert!(counts.iter().all(|count| count.abs_diff(2048) < 170), "{counts:?}");
}

#[test]
fn a_failed_update_changes_nothing() {
    let mut model = fit(small_forest().missing(Missing::Skip), cloud(50, 2, 9).view(), None);
    let before = bytes(&model);
    for wrong in [array![[1.0, f64::NAN]], array![[1.0, 2.0, 3.0]]] {
        assert!(model.update(&wrong.view()).is_err());
    }
    assert!(bytes(&model) == before);
}

/// Clouds at 0 and at 20, and 10 rows of a third category at 40, all interleaved.
fn three_categories() -> (Array2<f64>, Vec<&'static str>) {
    let names: Vec<_> =
        (0..800).map(|row| if row < 10 { "tiny" } else { ["low", " high"][row % 2] }).collect();
    let mut matrix = cloud(800, 2, 10);
    for (mut row, name) in matrix.rows_mut().into_iter().zip(&names) {
        row += match *name {
            "low" => 0.0,
            "tiny" => 40.0,
            _ => 20.0,
        };
    }
    (matrix, names)
}

#[test]
fn each_category_is_scored_as_by_a_model_of_its_own() {
    let (matrix, names) = three_categories();
    for settings in general_settings() {
        let model = fit(settings.clone(), matrix.view(), Some(&categories(&names)));
        let scored = score(&model, matrix.view(), Some(&categories(&names)));
        for first in [10, 11] {
            let own = matrix.slice(s![first..;2, ..]);
            let expected = score(&fit(settings.clone(), own, None), own, None).scores;
            assert!(scored.scores[first..].iter().step_by(2).eq(&expected));
        }
        assert!(scored.scores[..10].iter().all(|score| score.is_nan()));

        let probes = Array2::from_elem((4, 2), 20.0);
        let scored = score(&model, probes.view(), Some(&categories(&["high", "low", "new", ""])));
        assert_eq!([0, 1, 2, 3].map(|row| scored.is_flagged(row)), [false, true, false, false]);
        assert_eq!(scored.unknown_categories, [(vec![], 1), (b"new".to_vec(), 1)]);
    }
}

#[test]
fn a_small_category_joins_in_once_updates_make_it_large_enough() {
    let (matrix, names) = three_categories();
    let mut model = fit(named("iforest"), matrix.view(), Some(&categories(&names)));
    let more = concatenate![Axis(0), cloud(14, 2, 11) + 40.0, cloud(30, 2, 12) - 20.0];
    let names = [vec!["tiny"; 14], vec!["added"; 30]].concat();
    model.update(&Rows(more.view(), Some(&categories(&names)))).unwrap();
    let groups = model.groups().iter().map(|group| (group.name(), group.rows_seen()));
    assert!(groups.eq([(&b"added"[..], 30), (b"high", 395), (b"low", 395), (b"tiny", 24)]));
    assert!(model.small_groups().is_empty());
}

#[test]
fn categorize_picks_the_lowest_scaled_score_within_the_limit() {
    let (matrix, names) = three_categories();
    let probes = array![[0.1, 0.0], [20.0, 19.9], [-90.0, 300.0], [f64::NAN, 0.0]];
    for settings in general_settings() {
        let model = fit(settings, matrix.view(), Some(&categories(&names)));
        let best = |limit| model.categorize(&probes.block(), limit, &Pool::sequential()).unwrap();
        assert!(best(None).groups[2].is_some());
        for limit in [Threshold::Scaled(0.5), Threshold::Percentile(90.0)] {
            assert_eq!(best(Some(limit)).groups, [Some(1), Some(0), None, None]);
        }
        let [floor, ceiling] = model.cutoffs(&Pool::sequential()).unwrap()[1].range;
        let raw = score(&model, probes.view(), Some(&categories(&["low"; 4]))).scores[0];
        assert_eq!(best(None).scaled_scores[0], ((raw - floor) / (ceiling - floor)).max(0.0));
    }
}

#[test]
fn a_row_that_is_odd_in_one_column_is_explained_by_it_whatever_the_units() {
    let units = array![1e6, 1.0, 1e-4, 30.0];
    let matrix = concatenate![Axis(0), cloud(700, 4, 13), cloud(700, 4, 14) + 12.0] * &units;
    let mut odd = cloud(8, 4, 15) * 0.5;
    (0..8).for_each(|row| odd[[row, row % 4]] = [-9.0, 25.0][row / 4]);
    let odd = odd * &units;
    for settings in general_settings() {
        let model = fit(settings, matrix.view(), None);
        let found = model.explain(&odd.view().block(), None, &Pool::sequential()).unwrap();
        for row in 0..8 {
            assert_eq!((found.leading(row), found.ranked(row)[0]), (Some(row % 4), row % 4));
        }
    }
}

#[test]
fn an_explanation_does_not_depend_on_the_batch() {
    let (mut matrix, pool) = (cloud(3000, 3, 16), Pool::sequential());
    let model = fit(named("iforest").missing(Missing::Skip), matrix.view(), None);
    matrix[[2999, 0]] = f64::INFINITY;
    let many = model.explain(&matrix.view().block(), None, &pool).unwrap();
    let few = model.explain(&matrix.slice(s![..200, ..]).block(), None, &pool).unwrap();
    assert!(many.scores.iter().map(|scores| &scores[..200]).eq(&few.scores));
    assert!(many.leading(2999).is_none());
}

#[test]
fn a_grid_spans_the_rows_and_the_margin() {
    let matrix = array![[0.0, 5.0, 10.0], [1.0, 7.0, 30.0], [4.0, 100.0, 20.0]];
    let model = fit(named("iforest"), matrix.view(), None);
    let grid = Grid::over(&model, &[0], [2, 0], 1.0, 3, &Pool::sequential()).unwrap();
    assert_eq!(grid.axes, [[0.0, 20.0, 40.0], [-2.0, 2.0, 6.0]]);
    let diagonal = grid.scores(&model, 0, &Pool::sequential()).unwrap().into_iter().step_by(4);
    assert!(
        diagonal.eq(model.score(&[[-2.0, 7.0, 0.0], [2.0, 7.0, 20.0], [6.0, 7.0, 40.0]]).unwrap())
    );
}

#[test]
fn thinning_picks_the_promised_number_and_its_weights_undo_the_bias() {
    let mut thinning = Thinning::new(10_000, 1);
    let picked = thinning.pick(500_000);
    assert!(picked[..10_000].iter().copied().eq(0..10_000));
    assert!(picked.len().abs_diff(49_120) < 700);
    let late: f64 =
        picked.iter().filter(|&&row| row >= 400_000).map(|&row| thinning.weight(row.into())).sum();
    assert!((late / 100_000.0 - 1.0).abs() < 0.07);
}

/// A matrix and its category names, `batch` rows at a time.
struct Batches<'a> {
    matrix: ArrayView2<'a, f64>,
    names: Option<&'a [&'a str]>,
    batch: usize,
}

impl Dataset for Batches<'_> {
    fn schema(&self) -> Cow<'_, Schema> {
        Cow::Owned(
            Rows(self.matrix.view(), self.names.map(categories).as_ref()).columns().into_owned(),
        )
    }

    fn for_each_block(&self, _: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
        for (index, batch) in self.matrix.axis_chunks_iter(Axis(0), self.batch).enumerate() {
            let names =
                self.names.map(|names| categories(&names[index * self.batch..][..batch.nrows()]));
            visit(&Rows(batch, names.as_ref()).block())?;
        }
        Ok(())
    }
}

#[test]
fn fitting_in_batches_gives_what_detect_gives_beyond_the_rows_that_a_forest_needs() {
    let (mut matrix, pool) = (cloud(420_000, 2, 17), Pool::new(Mode::WorkStealing, 2).unwrap());
    (0..420_000).step_by(97).for_each(|row| matrix[[row, row % 2]] = f64::NAN);
    let names = Vec::from_iter((0..420_000).map(|row| ["many", "many", "few"][row % 3]));
    for (names, fill_missing) in [(None, false), (None, true), (Some(&names[..]), true)] {
        let missing = if fill_missing { Missing::Median } else { Missing::Skip };
        let settings = small_forest().missing(missing).threshold(Threshold::Percentile(97.123));
        let source = Batches { matrix: matrix.view(), names, batch: 33_333 };
        let model = settings.clone().exact_thresholds(true).fit_on(&source, &pool).unwrap();
        let names = names.map(categories);
        assert!(bytes(&model) == bytes(&fit(settings.clone(), matrix.view(), names.as_ref())));

        let found = settings.detect(&Rows(matrix.view(), names.as_ref()), &pool).unwrap().scored;
        let scored = score(&model, matrix.view(), names.as_ref());
        assert!(
            scored.scores.iter().map(|s| s.to_bits()).eq(found.scores.iter().map(|s| s.to_bits()))
        );
        assert_eq!(figures(&scored), figures(&found));
        assert_eq!(figures(&scored).unscored, if fill_missing { 0 } else { 4330 });
    }
}

#[test]
fn a_source_that_changes_between_passes_is_an_error() {
    struct Growing(Array2<f64>, Cell<usize>);
    impl Dataset for Growing {
        fn schema(&self) -> Cow<'_, Schema> {
            self.0.columns()
        }

        fn for_each_block(&self, _: &Pool, visit: &mut Visit) -> Result<(), BoxError> {
            visit(&self.0.block().first_rows(self.1.replace(self.1.get() + 10)))
        }
    }
    let fitted = small_forest().fit(&Growing(cloud(99, 2, 1), 20.into()));
    assert!(matches!(fitted, Err(Error::SourceChanged)));
}

#[test]
fn missing_values_are_scored_as_the_training_medians() {
    let nan = f64::NAN;
    let gappy = array![[1.0, nan], [2.0, 40.0], [nan, 10.0], [9.0, 20.0], [4.0, f64::INFINITY]];
    let by_hand = array![[1.0, 20.0], [2.0, 40.0], [3.0, 10.0], [9.0, 20.0], [4.0, 20.0]];
    // An infinity is a gap in training, and the farthest number when it is scored.
    let mut farthest = by_hand.clone();
    farthest[[4, 1]] = f64::MAX;
    let expected =
        score(&fit(named("iforest"), by_hand.view(), None), farthest.view(), None).scores;
    let filling = fit(named("iforest").missing(Missing::Median), gappy.view(), None);
    assert_eq!(score(&filling, gappy.view(), None).scores, expected);
    let explained = filling.explain(&gappy.view().block(), None, &Pool::sequential()).unwrap();
    assert!(explained.leading(0).is_some());

    let mut plain = fit(named("iforest").missing(Missing::Skip), by_hand.view(), None);
    assert!(score(&plain, gappy.view(), None).scores[0].is_nan());
    plain.adjust(|saved| saved.missing(Missing::Median)).unwrap();
    assert_eq!(score(&plain, gappy.view(), None).scores, expected);
}

#[test]
fn work_that_cannot_fit_in_memory_is_refused_and_so_is_a_matrix_without_columns() {
    let row = array![[1.0]];
    let endless = row.broadcast((1 << 40, 1)).unwrap();
    let vast = IsolationForest::new().trees(1_000_000).sample(100_000_000);
    let known = (&Schema::unnamed(1), Block::new(endless).with_incomplete(&[]));
    assert!(matches!(
        Settings::new(vast).keep_sample(false).fit(&known),
        Err(Error::OutOfMemory(_))
    ));
    for settings in general_settings() {
        assert!(matches!(settings.fit(&Array2::<f64>::zeros((5, 0))), Err(Error::NoRows)));
        assert!(matches!(settings.fit(&row).unwrap().score(&endless), Err(Error::OutOfMemory(_))));
    }
}
