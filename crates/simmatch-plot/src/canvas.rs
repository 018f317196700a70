//! Units, colours and text. Lengths are in printer's points.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// plotters rounds to whole units, so there are eight of them to a point.
const UNITS_PER_POINT: f64 = 8.0;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const FONT_SIZE: f64 = 7.0;

/// Okabe and Ito's palette and three of Tol's colours, both made for colour-blind readers.
pub const PALETTE: [RGBColor; 10] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
    RGBColor(51, 34, 136),
    RGBColor(136, 34, 85),
    RGBColor(153, 153, 51),
];

pub fn points(length: f64) -> i32 {
    (length * UNITS_PER_POINT).round() as i32
}

pub fn position((x, y): (f64, f64)) -> (i32, i32) {
    (points(x), points(y))
}

pub fn size(area: &Area<'_>) -> (f64, f64) {
    let (width, height) = area.dim_in_pixel();
    (f64::from(width) / UNITS_PER_POINT, f64::from(height) / UNITS_PER_POINT)
}

pub fn pen(colour: RGBColor, width: f64) -> ShapeStyle {
    colour.stroke_width(points(width) as u32)
}

/// What tells a series from the others: its place in the order of colours, or none for black.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Look(pub Option<usize>);

impl Look {
    pub fn colour(self) -> RGBColor {
        self.0.map_or(BLACK, |place| PALETTE[place % PALETTE.len()])
    }

    /// A curve. References are dashed, and so are series whose colour is being used again.
    pub fn line(self, area: &Area<'_>, path: Vec<(i32, i32)>, width: f64) -> Drawn {
        let (dash, gap, width) = match self.0.map(|place| place / PALETTE.len()) {
            Some(0) => return area.draw(&PathElement::new(path, pen(self.colour(), width))),
            Some(round) => (4.0 / round as f64, 1.0, width),
            None => (3.0, 2.0, 0.7),
        };
        area.draw(&DashedPathElement::new(
            path,
            points(dash).max(4),
            points(gap),
            pen(self.colour(), width),
        ))
    }

    /// A dot, or an open square or diamond around where a dot would be, so that none hides another.
    pub fn marker(self, area: &Area<'_>, (x, y): (i32, i32)) -> Drawn {
        let (side, tip) = (points(2.0), points(3.2));
        let corners = match self.0.unwrap_or(0) % 3 {
            0 => return area.draw(&Circle::new((x, y), points(1.6), self.colour().filled())),
            1 => [(-side, -side), (side, -side), (side, side), (-side, side)],
            _ => [(0, -tip), (tip, 0), (0, tip), (-tip, 0)],
        };
        let outline: Vec<_> =
            corners.iter().cycle().take(6).map(|(dx, dy)| (x + dx, y + dy)).collect();
        area.draw(&PathElement::new(outline, pen(self.colour(), 0.7)))
    }
}

/// plotters' SVG backend divides every font size by 1.24.
fn font_of(size: f64) -> FontDesc<'static> {
    (FONT, 1.24 * size * UNITS_PER_POINT).into_font()
}

pub fn font() -> FontDesc<'static> {
    font_of(FONT_SIZE)
}

/// An estimate that needs no font file.
pub fn text_width(text: &str) -> f64 {
    let width = |letter: char| match letter {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | '(' | ')' | '-' => 0.37,
        'm' | 'w' | 'M' | 'W' | '=' | '×' | '−' => 0.9,
        _ => 0.64,
    };
    FONT_SIZE * text.chars().map(width).sum::<f64>()
}

/// Control characters are not allowed in SVG, even escaped.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Left,
    Centre,
    /// Centred and read from the bottom up.
    Upright,
}

pub fn write(area: &Area<'_>, text: &str, at: (f64, f64), anchor: Anchor) -> Drawn {
    let (font, horizontal) = match anchor {
        Anchor::Left => (font(), HPos::Left),
        Anchor::Centre => (font(), HPos::Center),
        Anchor::Upright => (font().transform(FontTransform::Rotate270), HPos::Center),
    };
    area.draw_text(
        &printable(text),
        &font.color(&BLACK).pos(Pos::new(horizontal, VPos::Center)),
        position(at),
    )
}

pub fn write_bold(area: &Area<'_>, text: &str, at: (f64, f64)) -> Drawn {
    let style =
        font_of(9.0).style(FontStyle::Bold).color(&BLACK).pos(Pos::new(HPos::Left, VPos::Center));
    area.draw_text(text, &style, position(at))
}
