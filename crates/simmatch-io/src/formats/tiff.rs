//! Multi-page TIFF: each page is a sample.

use std::fs::File;
use std::io::{BufReader, Seek, Write};

use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffError};

use crate::Variable;
use crate::array::{Array, Content, Element, Family, MOST_COLUMNS, NATIVE_IS_BIG};
use crate::array::{Spool, Store, Values, byte_length, check_held, check_packed, shape_text};
use crate::fault::{Attempt, Fault, TRUNCATED, refuse};
use crate::picture::grey;
use crate::variable::Container;

type Pages<'a> = Decoder<BufReader<&'a File>>;

/// What all pages must share.
#[derive(Clone, Copy, PartialEq)]
struct Frame {
    shape: [usize; 2],
    element: Element,
    channels: usize,
}

impl Frame {
    fn of(pages: &mut Pages<'_>, big_endian: bool) -> Attempt<Self> {
        let (width, height) = pages.dimensions()?;
        let shape = [height as usize, width as usize];
        if byte_length(&shape, 1)? > MOST_COLUMNS as u64 {
            refuse!("a page has {} pixels and the limit is {MOST_COLUMNS}", shape_text(&shape));
        }
        let family = match pages.find_tag_unsigned_vec(Tag::SampleFormat)?.as_deref() {
            None | Some([1_u16, ..]) => Some(Family::Unsigned),
            Some([2, ..]) => Some(Family::Signed),
            Some([3, ..]) => Some(Family::Float),
            _ => None,
        };
        let (bits, channels) = match pages.colortype()? {
            ColorType::Gray(bits) => (bits, 1),
            ColorType::RGB(bits) => (bits, 3),
            ColorType::RGBA(bits) => (bits, 4),
            other => refuse!("pages of type {other:?} cannot be read; save them as greyscale"),
        };
        let element = family
            .filter(|_| bits % 8 == 0)
            .and_then(|family| Element::new(family, usize::from(bits / 8), big_endian))
            .ok_or("the pixels are complex or packed; save real ones of 8, 16, 32 or 64 bits")?;
        Ok(Self { shape, element, channels })
    }

    fn length(self) -> u64 {
        (self.shape[0] * self.shape[1] * self.channels * self.element.size()) as u64
    }

    fn stack_shape(self, count: usize) -> Vec<usize> {
        vec![count, self.shape[0], self.shape[1]]
    }

    fn grey_pixels(self, bytes: &[u8], in_planes: bool) -> Vec<f64> {
        let (values, pixels) = (self.element.values(bytes), self.shape[0] * self.shape[1]);
        let (to_pixel, to_channel) = if in_planes { (1, pixels) } else { (self.channels, 1) };
        let colour = |at| [0, 1, 2].map(|channel| values[at * to_pixel + channel * to_channel]);
        (0..pixels).map(|at| grey(colour(at))).collect()
    }
}

pub(super) struct Tiff {
    file: File,
}

impl Tiff {
    pub fn new(file: File) -> Self {
        Self { file }
    }

    fn pages(&self) -> Attempt<Pages<'_>> {
        (&self.file).rewind()?;
        Ok(Decoder::new(BufReader::new(&self.file))?)
    }

    /// Calls `visit` on each page that is not a thumbnail, and counts them.
    fn each_page(
        &self,
        mut visit: impl FnMut(&mut Pages<'_>, Frame) -> Attempt<()>,
    ) -> Attempt<(Frame, usize)> {
        let mut pages = self.pages()?;
        let (mut first, mut count) = (None, 0);
        loop {
            if pages.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0) & 1 == 0 {
                let frame = Frame::of(&mut pages, NATIVE_IS_BIG)?;
                if *first.get_or_insert(frame) != frame {
                    refuse!(
                        "page {count} (counting from 0) differs from the first in size or type"
                    );
                }
                count += 1;
                check_packed(frame.length() * count as u64, self.file.metadata()?.len())?;
                visit(&mut pages, frame)?;
            }
            if !pages.more_images() {
                return Ok((first.ok_or("the file holds only thumbnails")?, count));
            }
            pages.next_image()?;
        }
    }

    fn description(&self) -> Attempt<String> {
        Ok(self.pages()?.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default())
    }

    fn describe(&self) -> Attempt<Variable> {
        let (frame, pages) = self.each_page(|_, _| Ok(()))?;
        let count = declared_frames(&self.description()?, frame).unwrap_or(pages).max(pages);
        if pages > 1 && count > pages {
            refuse!("there are {pages} of {count} pages: {TRUNCATED}");
        }
        Ok(Variable::new("stack", &frame.stack_shape(count), Ok(frame.element.to_string())))
    }

    /// ImageJ describes only the first frame of a large stack; the others follow it directly.
    fn in_place(&self, count: usize) -> Attempt<Array> {
        let mut pages = self.pages()?;
        let big_endian = pages.byte_order() == ByteOrder::BigEndian;
        let frame = Frame::of(&mut pages, big_endian)?;
        if frame.channels > 1 || pages.find_tag_unsigned(Tag::Compression)?.unwrap_or(1_u16) != 1 {
            refuse!("only the first of {count} frames is described; save the stack as greyscale");
        }
        let offset = *pages.get_tag_u64_vec(Tag::StripOffsets)?.first().ok_or(TRUNCATED)?;
        let (shape, element) = (frame.stack_shape(count), frame.element);
        let held = self.file.metadata()?.len().saturating_sub(offset);
        check_held(byte_length(&shape, element.size())?, held)?;
        let store = Store::File(self.file.try_clone()?);
        Ok(Array::new(shape, Content::RowMajor(Values { store, offset, element })))
    }

    fn decoded(&self) -> Attempt<Array> {
        let (mut spool, mut page) = (Spool::new(), DecodingResult::U8(Vec::new()));
        let (frame, count) = self.each_page(|pages, frame| {
            let in_planes = pages.read_image_to_buffer(&mut page)?.planes > 1;
            let page = page.as_buffer(0);
            let bytes = page.as_bytes();
            if bytes.len() as u64 != frame.length() {
                refuse!("a page has extra channels or is too large; save it as greyscale");
            }
            Ok(match frame.channels {
                1 => spool.write_all(bytes),
                _ => spool.write_all(bytemuck::cast_slice(&frame.grey_pixels(bytes, in_planes))),
            }?)
        })?;
        let element = if frame.channels == 1 { frame.element } else { Element::NATIVE_F64 };
        let mut array = Array::spooled(frame.stack_shape(count), element, spool);
        if frame.channels > 1 {
            array.notes.push("the pages are in colour and were converted to grey".into());
        }
        Ok(array)
    }

    fn stack(&self, count: usize) -> Attempt<Array> {
        let has_one_directory = !self.pages()?.more_images();
        let mut array =
            if count > 1 && has_one_directory { self.in_place(count) } else { self.decoded() }?;
        if let Some(channels @ 2..) = imagej_number(&self.description()?, "channels=") {
            array.notes.push(format!("each of the {channels} channels is a sample of its own"));
        }
        Ok(array)
    }
}

fn imagej_number(description: &str, key: &str) -> Option<usize> {
    description
        .strip_prefix("ImageJ")?
        .lines()
        .find_map(|line| line.strip_prefix(key)?.parse().ok())
}

/// The number of frames according to ImageJ, or to tifffile when it writes a single directory.
fn declared_frames(description: &str, frame: Frame) -> Option<usize> {
    imagej_number(description, "images=").or_else(|| {
        let fields: serde_json::Value = serde_json::from_str(description).ok()?;
        fields.get("truncated")?;
        let shape: Vec<usize> = serde_json::from_value(fields.get("shape")?.clone()).ok()?;
        let length = byte_length(&shape, frame.element.size()).ok()?;
        Some(length.checked_div(frame.length())? as usize)
    })
}

/// Unwraps a failed read, so that a truncated file is named as one.
fn plain(fault: Fault) -> Fault {
    match fault.downcast::<TiffError>().map(|error| *error) {
        Ok(TiffError::IoError(cause)) => cause.into(),
        Ok(cause) => {
            format!("the TIFF is damaged or of a kind that cannot be read: {cause}").into()
        }
        Err(other) => other,
    }
}

impl Container for Tiff {
    fn variables(&mut self) -> Attempt<Vec<Variable>> {
        Ok(vec![self.describe().map_err(plain)?])
    }

    fn load(&mut self, variable: &Variable) -> Attempt<Array> {
        self.stack(variable.shape[0]).map_err(plain)
    }
}
