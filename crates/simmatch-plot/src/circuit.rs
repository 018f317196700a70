//! The network as a diagram: Hebbian feedforward synapses and anti-Hebbian lateral ones.

use plotters::prelude::*;

use crate::canvas::{Anchor, Area, Drawn, PALETTE, pen, points, position, size, write};

const RADIUS: f64 = 7.5;

pub(crate) fn draw(area: &Area<'_>) -> Drawn {
    let (width, height) = size(area);
    let column = |x: f64, count: usize, spread: f64| -> Vec<(f64, f64)> {
        let y = |at: usize| {
            0.5 * (height - 22.0)
                + spread * (height - 40.0) * (at as f64 / (count - 1) as f64 - 0.5)
        };
        (0..count).map(|at| (x, y(at))).collect()
    };
    let (inputs, outputs) = (column(0.16 * width, 4, 1.0), column(0.62 * width, 3, 0.85));
    let synapse = |at: (f64, f64), colour: RGBColor| {
        area.draw(&Circle::new(position(at), points(1.4), colour.filled()))
    };
    for (from, to) in inputs.iter().flat_map(|from| outputs.iter().map(move |to| (*from, *to))) {
        let short = (RADIUS + 2.0) / (to.0 - from.0).hypot(to.1 - from.1);
        let end = (to.0 - short * (to.0 - from.0), to.1 - short * (to.1 - from.1));
        area.draw(&PathElement::new([position(from), position(end)], pen(PALETTE[0], 0.6)))?;
        synapse(end, PALETTE[0])?;
    }
    for (upper, lower, tilt, bulge) in [(0, 1, 0.7, 0.09), (1, 2, 0.7, 0.09), (0, 2, 0.0, 0.2_f64)]
    {
        let (x, lift) =
            (outputs[0].0 + (RADIUS + 2.0) * f64::cos(tilt), (RADIUS + 2.0) * f64::sin(tilt));
        let (top, bottom) = (outputs[upper].1 + lift, outputs[lower].1 - lift);
        let arc = |step: i32| {
            let angle = std::f64::consts::PI * f64::from(step) / 30.0;
            position((
                x + bulge * width * angle.sin(),
                top + (bottom - top) * (1.0 - angle.cos()) / 2.0,
            ))
        };
        area.draw(&PathElement::new((0..=30).map(arc).collect::<Vec<_>>(), pen(PALETTE[1], 0.8)))?;
        synapse((x, top), PALETTE[1])?;
        synapse((x, bottom), PALETTE[1])?;
    }
    for (letter, neurons) in [('x', &inputs), ('y', &outputs)] {
        for (at, subscript) in neurons.iter().zip("₁₂₃₄".chars()) {
            area.draw(&Circle::new(position(*at), points(RADIUS), WHITE.filled()))?;
            area.draw(&Circle::new(position(*at), points(RADIUS), pen(BLACK, 0.6)))?;
            write(area, &format!("{letter}{subscript}"), *at, Anchor::Centre)?;
        }
    }
    for (x, lines) in [(0.35, ["feedforward", "Hebbian"]), (0.76, ["lateral", "anti-Hebbian"])] {
        write(area, lines[0], (x * width, height - 15.0), Anchor::Centre)?;
        write(area, lines[1], (x * width, height - 6.0), Anchor::Centre)?;
    }
    Ok(())
}
