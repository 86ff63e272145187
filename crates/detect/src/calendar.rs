//! The parts of a date, which is seconds from the start of 1970.

use isogrove_data::{Column, Kind};
use serde::{Deserialize, Serialize};

pub(crate) const DAY: f64 = 86_400.0;

/// What is taken from a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// The value itself.
    Whole,
    /// 0 is Monday.
    Weekday,
    Hour,
    /// The hour, and 24 more at a weekend.
    HourAndWeekend,
}

impl Part {
    /// A gap stays a gap.
    #[inline(always)]
    pub(crate) fn of(self, value: f64) -> f64 {
        let hours = (value / 3600.0).floor() as i64;
        let (weekday, hour) = ((hours.div_euclid(24) + 3).rem_euclid(7), hours.rem_euclid(24));
        match self {
            _ if !value.is_finite() => value,
            Self::Whole => value,
            Self::Weekday => weekday as f64,
            Self::Hour => hour as f64,
            Self::HourAndWeekend => (hour + 24 * i64::from(weekday >= 5)) as f64,
        }
    }

    /// The parts that ascending `dates` have gone through often enough to show what is usual.
    pub(crate) fn shown_by(dates: &[f64]) -> Vec<Self> {
        let days = dates.chunk_by(|a, b| (a / DAY).floor() == (b / DAY).floor()).count();
        let has_weeks = days >= 14;
        let has_hours = days >= 3 && dates.iter().any(|date| date % DAY != 0.0);
        let shown = [has_weeks, has_hours, has_weeks && has_hours];
        let parts = [Self::Weekday, Self::Hour, Self::HourAndWeekend].into_iter().zip(shown);
        parts.filter_map(|(part, is_shown)| is_shown.then_some(part)).collect()
    }
}

/// Whether later rows have new values as a matter of course: a date, or a number such as a year.
pub(crate) fn is_time(column: &Column) -> bool {
    const UNITS: [&str; 7] = ["year", "yr", "quarter", "month", "week", "day", "period"];
    let name = column.name.as_deref().unwrap_or_default().to_lowercase();
    let is_unit = name.rsplit([' ', '_', '.']).next().is_some_and(|word| UNITS.contains(&word));
    column.kind == Kind::Date || (column.kind == Kind::Number && is_unit && !name.contains("per"))
}
