//! Charts in one house style. Each is laid out once, as a [`Picture`], which gives SVG and PNG.
//!
//! ```
//! use isogrove_plot::{Axis, Line, LineChart, Look, Point};
//!
//! let points = vec![Point::at(1.0, 1.0), Point::at(2.0, 1.9).within(1.8, 2.0)];
//! let chart = LineChart {
//!     title: "Speedup".into(),
//!     subtitle: "Medians with 95% intervals".into(),
//!     x: Axis::linear("Workers"),
//!     y: Axis::from_zero("Speedup (×)"),
//!     lines: vec![Line { name: "stealing".into(), look: Look::SERIES[0], points }],
//!     shade: None,
//! };
//! let picture = chart.draw();
//! assert!(picture.svg()?.contains("stealing"));
//! assert!(picture.png()?.starts_with(b"\x89PNG"));
//! # Ok::<(), isogrove_plot::Error>(())
//! ```

mod axis;
mod bars;
mod bins;
mod contour;
mod dots;
mod font;
mod legend;
mod lines;
mod map;
mod panels;
mod picture;
mod ramp;
mod render;
mod scatter;
mod style;
mod timeline;

pub use axis::Axis;
pub use bars::{Bar, BarChart};
pub use bins::{Bins, Unit};
pub use dots::{Dot, DotChart, DotGroup};
pub use lines::{Line, LineChart, Point, Shade};
pub use map::{Map, Paint};
pub use panels::{Layer, Marks, Pane, Panels};
pub use picture::Picture;
pub use render::Error;
pub use style::{Colour, Look, Marker};
pub use timeline::{Panel, Span, Stretch, Timeline};
