//! Colours, markers and type.

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub u8, pub u8, pub u8);

impl Colour {
    /// Text and marks.
    pub const INK: Self = Self(0x22, 0x22, 0x22);
    /// Lesser text, axes and reference lines.
    pub const MUTED: Self = Self(0x66, 0x66, 0x66);
    /// Grid lines and idle time.
    pub const FAINT: Self = Self(0xe0, 0xe0, 0xe0);
    /// Shaded regions.
    pub const WASH: Self = Self(0xf3, 0xf1, 0xea);
    /// For the parts of a whole. They differ in lightness, and none is a [`Look::SERIES`] colour.
    pub const PARTS: [Self; 6] = [
        Self(0x33, 0x22, 0x88),
        Self(0xdd, 0xcc, 0x77),
        Self(0x88, 0x22, 0x55),
        Self(0x99, 0xdd, 0xcc),
        Self(0x66, 0x66, 0x22),
        Self(0xbb, 0xbb, 0xbb),
    ];

    /// Mixed with white.
    pub fn paler(self) -> Self {
        let mix = |channel: u8| channel + (255 - channel) / 3;
        Self(mix(self.0), mix(self.1), mix(self.2))
    }
}

/// The shape that marks a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the shapes")]
pub enum Marker {
    Circle,
    Square,
    Diamond,
    Up,
    Down,
    Left,
    Right,
}

impl Marker {
    /// The corners about the centre, for a radius of one. A circle has none.
    pub(crate) fn corners(self) -> &'static [(f64, f64)] {
        match self {
            Self::Circle => &[],
            Self::Square => &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
            Self::Diamond => &[(0.0, -1.3), (1.3, 0.0), (0.0, 1.3), (-1.3, 0.0)],
            Self::Up => &[(0.0, -1.3), (1.2, 0.9), (-1.2, 0.9)],
            Self::Down => &[(0.0, 1.3), (1.2, -0.9), (-1.2, -0.9)],
            Self::Left => &[(-1.3, 0.0), (0.9, 1.2), (0.9, -1.2)],
            Self::Right => &[(1.3, 0.0), (-0.9, 1.2), (-0.9, -1.2)],
        }
    }
}

/// How a line is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Look {
    /// Of the line, its markers and its intervals.
    pub colour: Colour,
    /// At each point.
    pub marker: Option<Marker>,
    /// The length of a dash and of a gap in pixels, or none for a solid line.
    pub dashes: Option<(f64, f64)>,
}

impl Look {
    /// Okabe and Ito's colours, which colour-blind readers can tell apart, each with its own marker.
    pub const SERIES: [Self; 7] = [
        Self::solid(Colour(0x00, 0x72, 0xb2), Marker::Circle),
        Self::solid(Colour(0xe6, 0x9f, 0x00), Marker::Square),
        Self::solid(Colour(0x00, 0x9e, 0x73), Marker::Up),
        Self::solid(Colour(0xcc, 0x79, 0xa7), Marker::Diamond),
        Self::solid(Colour(0x56, 0xb4, 0xe9), Marker::Down),
        Self::solid(Colour(0xd5, 0x5e, 0x00), Marker::Left),
        Self::solid(Colour(0x44, 0x44, 0x44), Marker::Right),
    ];
    /// Dashed and dotted, for bounds and other lines that were not measured.
    pub const REFERENCES: [Self; 2] = [Self::broken(7.0, 5.0), Self::broken(2.0, 4.0)];

    const fn solid(colour: Colour, marker: Marker) -> Self {
        Self { colour, marker: Some(marker), dashes: None }
    }

    const fn broken(dash: f64, gap: f64) -> Self {
        Self { colour: Colour::MUTED, marker: None, dashes: Some((dash, gap)) }
    }
}

/// How text is set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Type {
    /// The em, in pixels.
    pub size: f64,
    pub colour: Colour,
}

impl Type {
    pub const TITLE: Self = Self { size: 18.0, colour: Colour::INK };
    pub const LABEL: Self = Self { size: 13.0, colour: Colour::INK };
    pub const NOTE: Self = Self { size: 12.0, colour: Colour::MUTED };

    pub fn line_height(self) -> f64 {
        1.45 * self.size
    }
}
