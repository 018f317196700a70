//! An SVG figure as PNG, as SVG with outlined text and as PDF, all from one bundled font.

use resvg::{tiny_skia, usvg};
use simmatch::{Error, Result};
use simmatch_plot::WIDTH_MM;

const DOTS_PER_INCH: f64 = 300.0;

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("the figure could not be rendered: {cause}"))
}

fn raster(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let width = (WIDTH_MM / 25.4 * DOTS_PER_INCH).round() as u32;
    let zoom = width as f32 / tree.size().width();
    let height = (zoom * tree.size().height()).floor() as u32;
    let mut pixels =
        tiny_skia::Pixmap::new(width, height).ok_or_else(|| failed("it has no size"))?;
    pixels.fill(tiny_skia::Color::WHITE);
    resvg::render(tree, tiny_skia::Transform::from_scale(zoom, zoom), &mut pixels.as_mut());
    let opaque: Vec<u8> =
        pixels.data().chunks_exact(4).flat_map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect();
    let (mut file, per_metre) = (Vec::new(), (DOTS_PER_INCH / 0.0254).round() as u32);
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&opaque))
        .map_err(failed)?;
    Ok(file)
}

/// svg2pdf lists a page's resources in an order that changes from run to run. Sorting those
/// lines moves no object, so the file's offsets stay right.
fn with_sorted_resources(pdf: &[u8]) -> Vec<u8> {
    let is_resource = |line: &[u8]| line.starts_with(b"      /") && line.ends_with(b" 0 R\n");
    let mut lines: Vec<&[u8]> = pdf.split_inclusive(|byte| *byte == b'\n').collect();
    lines.chunk_by_mut(|a, b| is_resource(a) && is_resource(b)).for_each(<[_]>::sort_unstable);
    lines.concat()
}

/// Each format's file extension and contents.
pub fn formats(svg: &str) -> Result<[(&'static str, Vec<u8>); 3]> {
    let mut options = usvg::Options::default();
    for font in [dejavu::sans::regular(), dejavu::sans::bold()] {
        options.fontdb_mut().load_font_data(font.to_vec());
    }
    let tree = usvg::Tree::from_str(svg, &options).map_err(failed)?;
    let outlined = tree.to_string(&usvg::WriteOptions {
        coordinates_precision: 1,
        indent: usvg::Indent::None,
        ..Default::default()
    });
    let shapes = usvg::Tree::from_str(&outlined, &options).map_err(failed)?;
    let pdf =
        svg2pdf::to_pdf(&shapes, Default::default(), svg2pdf::PageOptions { dpi: options.dpi })
            .map_err(failed)?;
    Ok([
        ("png", raster(&tree)?),
        ("svg", outlined.into_bytes()),
        ("pdf", with_sorted_resources(&pdf)),
    ])
}
