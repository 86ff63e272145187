//! What a model file holds. Version 2 may lack the rows that version 1 always has, and adds what is
//! known of each column in their place.

use std::borrow::Cow;

use isogrove_data::{Kind, Schema, Values, memory};
use isogrove_scheduler::Pool;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::built_in::StoredScorer;
use crate::detectors::FittedAuto;
use crate::encoder::{Encoder, Form, is_numeric};
use crate::profile::{COMMON_ROWS, ColumnProfile};
use crate::{Error, FittedGroup, Group, Missing, Model, ScoreQuantiles, Settings, Threshold};

#[derive(Serialize, Deserialize)]
pub(super) struct Body<'a> {
    settings: StoredSettings,
    schema: Cow<'a, Schema>,
    groups: Vec<StoredGroup<'a>>,
    /// For each group or for none: row after row of little-endian `f64`.
    reservoirs: Vec<serde_bytes::ByteBuf>,
}

#[derive(Serialize, Deserialize)]
struct StoredSettings {
    /// Its name, mapped to its options.
    detector: Map<String, Value>,
    threshold: Option<Threshold>,
    cluster_size: f64,
    missing: Option<Missing>,
    /// What version 1 has for that.
    #[serde(default, skip_serializing)]
    fill_missing: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredGroup<'a> {
    #[serde(with = "serde_bytes")]
    name: Vec<u8>,
    rows_seen: u64,
    #[serde(alias = "expert")]
    fit: Option<StoredFit<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFit<'a> {
    fitted: StoredScorer<'a>,
    #[serde(alias = "scale")]
    quantiles: Cow<'a, ScoreQuantiles>,
    /// `auto` holds its own.
    columns: Option<(Cow<'a, [ColumnProfile]>, Cow<'a, Encoder>)>,
    /// What version 1 has for the encoder.
    #[serde(default, skip_serializing)]
    medians: Option<Vec<f64>>,
}

pub(super) fn damaged(how: impl ToString) -> Error {
    Error::Damaged(how.to_string())
}

impl<'a> Body<'a> {
    pub(super) fn of(model: &'a Model, pool: &Pool) -> Result<Self, Error> {
        let detector = model.detector().name();
        let stored = |group: &'a Group, fit| {
            let is_rare = group.rows_seen < COMMON_ROWS as u64 && model.has_categories();
            let is_masked = group.name.len() == Group::masked(&[]).len() && group.name[0] == b'#';
            let name =
                if is_rare && !is_masked { Group::masked(&group.name) } else { group.name.clone() };
            (StoredGroup { name, rows_seen: group.rows_seen, fit }, group.kept())
        };
        let mut groups = Vec::from_iter(model.small_groups.iter().map(|group| stored(group, None)));
        for (group, quantiles) in model.groups.iter().zip(model.quantiles(pool)?) {
            let why = "model files hold only the built-in detectors";
            let fitted = StoredScorer::of(group.scorer()).ok_or(Error::Unsupported {
                job: "save",
                detector,
                why,
            })?;
            let (profiles, encoder) = model.columns(group, pool)?;
            let columns =
                (!model.policy.takes_cells).then_some((profiles.into(), Cow::Borrowed(encoder)));
            let quantiles = Cow::Borrowed(quantiles);
            groups
                .push(stored(group, Some(StoredFit { fitted, quantiles, columns, medians: None })));
        }
        groups.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (groups, samples): (_, Vec<_>) = groups.into_iter().unzip();
        let mut reservoirs = Vec::new();
        for sample in samples.into_iter().filter(|_| model.saves_rows()) {
            let sample = sample?;
            let sample = sample.dense()?;
            memory::ensure(8 * sample.len() as u64, "the model's rows")?;
            reservoirs
                .push(Vec::from_iter(sample.iter().flat_map(|value| value.to_le_bytes())).into());
        }
        let Settings { threshold, cluster_size, missing, .. } = model.settings;
        let detector = Map::from_iter([(detector.to_owned(), model.detector().options())]);
        let settings = StoredSettings {
            detector,
            threshold,
            cluster_size,
            missing: Some(missing),
            fill_missing: false,
        };
        Ok(Self { settings, schema: Cow::Borrowed(&model.schema), groups, reservoirs })
    }

    /// A checksum only shows that a file is as it was written, by whatever program.
    pub(super) fn into_model(self) -> Result<Model, Error> {
        let (stored, schema) = (self.settings, self.schema.into_owned());
        let Some((detector, Value::Object(options))) = stored.detector.into_iter().next() else {
            return Err(damaged("it has no detector"));
        };
        let settings = Settings {
            threshold: stored.threshold,
            cluster_size: stored.cluster_size,
            missing: stored.missing.unwrap_or(if stored.fill_missing {
                Missing::Median
            } else {
                Missing::Skip
            }),
            updatable: !self.reservoirs.is_empty(),
            ..Settings::named(&detector, options).map_err(damaged)?
        };
        let features = schema.features.len();
        let policy = settings.policy(features).map_err(damaged)?;
        let mut model = Model { settings, policy, schema, groups: vec![], small_groups: vec![] };

        let mut is_sound = [0, self.groups.len()].contains(&self.reservoirs.len())
            && self.groups.is_sorted_by(|a, b| a.name < b.name)
            && self.groups.iter().all(|group| group.name.is_empty() != model.has_categories());
        let mut reservoirs = self.reservoirs.into_iter();
        for StoredGroup { name, rows_seen, fit } in self.groups {
            let sample = reservoirs
                .next()
                .map(|bytes| sample_of(&bytes, features, rows_seen).map(Values::from))
                .transpose()?;
            let group = Group { name, rows_seen, sample };
            match fit {
                Some(fit) => match restore(&model, group, fit)? {
                    Some(group) => model.groups.push(group),
                    None => is_sound = false,
                },
                None => model.small_groups.push(group),
            }
        }
        is_sound &= !model.groups.is_empty();
        is_sound.then_some(model).ok_or_else(|| damaged("its parts do not fit together"))
    }
}

/// `None` if `fit` does not suit the model.
fn restore(model: &Model, group: Group, fit: StoredFit) -> Result<Option<FittedGroup>, Error> {
    let ((name, width, scorer), features) = (fit.fitted.restore(), &model.schema.features);
    let rows = group.rows_seen as usize;
    let mut group = FittedGroup {
        quantiles: fit.quantiles.into_owned().into(),
        ..FittedGroup::new(group, scorer, rows)
    };
    let auto = group.scorer_as::<FittedAuto>();
    let is_sound = name == model.detector().name()
        && group.quantiles.get().is_some_and(ScoreQuantiles::is_sound)
        && auto.is_none_or(|own| own.is_sound(&model.schema));
    if let Some((profiles, encoder)) = fit.columns {
        group.columns = (profiles.into_owned(), encoder.into_owned()).into();
    } else if !model.policy.takes_cells {
        let is_whole =
            is_numeric(&model.schema) && group.sample().is_some() && width == features.len();
        let Some(medians) = fit.medians.filter(|_| is_whole) else {
            return Ok((is_sound && is_whole).then_some(group));
        };
        let (mut profiles, mut encoder) =
            model.learn_columns(&group.kept()?, &Default::default(), &Pool::sequential())?;
        encoder
            .columns
            .iter_mut()
            .zip(medians)
            .for_each(|(column, median)| column.typical = median);
        // Its rows were kept with their gaps filled, so how many they had is not known.
        profiles.iter_mut().for_each(|profile| profile.cells = [0; 3]);
        group.columns = (profiles, encoder).into();
    }
    let Ok((profiles, encoder)) = model.columns(&group, &Pool::sequential()) else {
        return Ok(None);
    };
    let is_plain = |(place, own): (usize, &crate::encoder::Encoding)| {
        own.feature == place && matches!(own.form, Form::Number)
    };
    let kinds = features.iter().map(|column| column.kind);
    let fits = profiles.len() == features.len()
        && profiles.iter().zip(kinds).all(|(own, kind): (_, Kind)| own.is_sound(kind))
        && encoder.is_sound(features.len())
        && (model.policy.takes_cells || width == encoder.columns.len())
        && (!is_numeric(&model.schema)
            || (encoder.columns.len() == features.len()
                && encoder.columns.iter().enumerate().all(is_plain)));
    Ok((is_sound && fits).then_some(group))
}

fn sample_of(bytes: &[u8], features: usize, rows_seen: u64) -> Result<Array2<f64>, Error> {
    let (values, rest) = bytes.as_chunks();
    let rows = values.len().checked_div(features).unwrap_or(0);
    let is_sound = rest.is_empty() && (1..=rows_seen).contains(&(rows as u64));
    let values = values.iter().map(|&value| f64::from_le_bytes(value)).collect();
    let sample = Array2::from_shape_vec((rows, features), values).ok().filter(|_| is_sound);
    sample.ok_or_else(|| damaged("its training rows are malformed"))
}
