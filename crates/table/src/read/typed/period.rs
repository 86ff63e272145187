//! The periods of pandas and NumPy, which are stored as counts from 1970.

use chrono::DateTime;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Period {
    Year,
    Quarter,
    Month,
    /// With the day, counted from 1970, on which week 0 starts.
    Week(i64),
    Weekday,
    Day,
    /// With its length.
    Nanos(i64),
}

impl Period {
    /// From a frequency of pandas, such as `M` or `Q-DEC`.
    pub fn named(frequency: &str) -> Option<Self> {
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, last) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
        Some(match unit {
            "Y" | "A" | "YE" => Self::Year,
            "Q" | "QE" => Self::Quarter,
            "M" | "ME" => Self::Month,
            "W" => {
                let days = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
                Self::Week(days.iter().position(|day| *day == last)? as i64 - 10)
            }
            "B" => Self::Weekday,
            "D" => Self::Day,
            "h" | "H" => Self::Nanos(3_600_000_000_000),
            "min" | "T" => Self::Nanos(60_000_000_000),
            "s" | "S" => Self::Nanos(1_000_000_000),
            "ms" | "L" => Self::Nanos(1_000_000),
            "us" | "U" => Self::Nanos(1000),
            "ns" | "N" => Self::Nanos(1),
            _ => return None,
        })
    }

    /// As pandas writes it to a text file, but a week as its first day.
    pub fn spell(self, count: i64) -> String {
        let count = i128::from(count);
        let instant = |nanos: i128| {
            let seconds = nanos.div_euclid(1_000_000_000).try_into().ok()?;
            Some(
                DateTime::from_timestamp(seconds, nanos.rem_euclid(1_000_000_000) as u32)?
                    .naive_utc(),
            )
        };
        let day = |days: i128| instant(days * 86_400_000_000_000).map(|at| at.date().to_string());
        let text = match self {
            _ if count == i64::MIN.into() => None,
            Self::Year => Some((1970 + count).to_string()),
            Self::Quarter => {
                Some(format!("{}Q{}", 1970 + count.div_euclid(4), count.rem_euclid(4) + 1))
            }
            Self::Month => {
                Some(format!("{}-{:02}", 1970 + count.div_euclid(12), count.rem_euclid(12) + 1))
            }
            Self::Week(first) => day(7 * count + i128::from(first)),
            // 1970 began on a Thursday.
            Self::Weekday => day((count + 3).div_euclid(5) * 7 + (count + 3).rem_euclid(5) - 3),
            Self::Day => day(count),
            Self::Nanos(len) => instant(count * i128::from(len)).map(|at| at.to_string()),
        };
        text.unwrap_or_default()
    }
}
