//! The ranges and medians of columns.

use fearless_simd::{Level, dispatch};
use ndarray::{ArrayView2, Axis};

use crate::matrix::rows_holding;

/// The range of no values, which any value widens.
pub const EMPTY_RANGE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];

/// The least and the greatest value of each column, NaN aside.
pub fn column_ranges(rows: ArrayView2<f64>) -> Vec<[f64; 2]> {
    // Each place in a run of whole rows has its own range, so any width vectorises.
    let run = (rows_holding(128, rows).next_power_of_two() * rows.ncols()).min(rows.len()).max(1);
    let [mut lows, mut highs] = EMPTY_RANGE.map(|end| vec![end; run]);
    for rows in rows.axis_chunks_iter(Axis(0), 1024) {
        let rows = rows.as_standard_layout();
        let values = rows.as_slice().expect("the layout is standard");
        dispatch!(Level::new(), _ => {
            for values in values.chunks(run) {
                for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(values) {
                    [*low, *high] = cover([*low, *high], [value; 2]);
                }
            }
        });
    }
    let range = |column| {
        let places = (column..run).step_by(rows.ncols());
        places.map(|place| [lows[place], highs[place]]).fold(EMPTY_RANGE, cover)
    };
    (0..rows.ncols()).map(range).collect()
}

/// The range of each of `columns` columns over several parts of a table, given those of each part.
pub fn merge_ranges(
    columns: usize,
    parts: impl IntoIterator<Item = Vec<[f64; 2]>>,
) -> Vec<[f64; 2]> {
    let mut ranges = vec![EMPTY_RANGE; columns];
    for part in parts {
        ranges.iter_mut().zip(part).for_each(|(range, other)| *range = cover(*range, other));
    }
    ranges
}

/// The range that covers both. Each end takes one instruction, unlike `min` and `max`.
#[inline(always)]
pub fn cover([low, high]: [f64; 2], other: [f64; 2]) -> [f64; 2] {
    [if other[0] < low { other[0] } else { low }, if other[1] > high { other[1] } else { high }]
}

/// The middle value, halfway between the middle two, or zero if there are none. Reorders `values`.
pub fn median(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return 0.0;
    }
    let upper = order_statistic(values, count / 2);
    let lower = values[..count / 2].iter().copied().max_by(f64::total_cmp);
    lower.filter(|_| count.is_multiple_of(2)).map_or(upper, |lower| lower.midpoint(upper))
}

/// The value that sorting would put at index `rank`. Moves the lower ones in front of it.
pub fn order_statistic(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn ranges_pass_over_gaps_in_any_layout() {
        let mut rows = Array2::from_shape_fn((3000, 3), |(row, column)| (row * column) as f64);
        rows.row_mut(2999).fill(f64::NAN);
        assert_eq!(column_ranges(rows.view()), [[0.0, 0.0], [0.0, 2998.0], [0.0, 5996.0]]);
        assert_eq!(column_ranges(rows.t())[2998..], [[0.0, 5996.0], EMPTY_RANGE]);
    }

    #[test]
    fn an_even_count_has_its_median_halfway() {
        assert_eq!((median(&mut [4.0, 9.0, 1.0, 2.0]), median(&mut [9.0, 1.0, 2.0])), (3.0, 2.0));
    }
}
