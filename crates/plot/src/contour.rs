//! Lines of equal value, by marching squares.

use crate::axis::Scale;
use crate::picture::Picture;
use crate::style::Colour;

/// Draws where `values`, which run across first and from the bottom up, cross `level`. Each scale
/// comes with the grid's values along it, of which every `stride`th is looked at.
pub(crate) fn draw(
    picture: &mut Picture,
    [(x, across), (y, up)]: [(&Scale, &[f64]); 2],
    values: &[f64],
    level: f64,
    stride: usize,
    colour: Colour,
) {
    let starts = |points: &[f64]| (0..points.len().saturating_sub(stride)).step_by(stride);
    for (column, row) in starts(up).flat_map(|row| starts(across).map(move |column| (column, row)))
    {
        let corners = [(0, 0), (stride, 0), (stride, stride), (0, stride), (0, 0)]
            .map(|(right, above)| (column + right, row + above));
        let crossings = corners.windows(2).filter_map(|edge| {
            let edge = [edge[0], edge[1]];
            let [from, to] = edge.map(|(column, row)| values[row * across.len() + column]);
            let between =
                |[start, end]: [f64; 2]| start + (level - from) / (to - from) * (end - start);
            ((from > level) != (to > level)).then(|| {
                (
                    between(edge.map(|at| x.place(across[at.0]))),
                    between(edge.map(|at| y.place(up[at.1]))),
                )
            })
        });
        for &ends in Vec::from_iter(crossings).as_chunks::<2>().0 {
            picture.path(ends, 2.0, colour);
        }
    }
}
