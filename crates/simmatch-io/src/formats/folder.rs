//! A folder of PNG or JPEG pictures, as one sample each or cut into patches.

use std::io::Write;
use std::path::{Path, PathBuf};

use image::ImageReader;

use crate::array::{Array, Element, Spool, shape_text};
use crate::fault::{Attempt, listing, refuse};
use crate::{Dataset, Options, Patches, Picture, Variable};

/// Patches are cut from pictures held in memory: at most 4 GiB of them.
const MOST_PATCHED_PIXELS: usize = 1 << 29;

pub(crate) struct Folder {
    pictures: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

impl Folder {
    pub fn list(folder: &Path) -> Attempt<Self> {
        let mut paths = Vec::new();
        for entry in folder.read_dir()? {
            paths.push(entry?.path());
        }
        // Hidden files include the `._picture.png` companions that macOS leaves.
        paths.retain(|path| !file_name(path).starts_with('.'));
        paths.sort_by(|a, b| natural_order(&file_name(a), &file_name(b)));
        let (pictures, others): (Vec<_>, _) = paths.into_iter().partition(|path| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            path.is_file() && matches!(extension.to_str(), Some("png" | "jpg" | "jpeg"))
        });
        if pictures.is_empty() {
            refuse!(
                "the folder holds no PNG or JPEG pictures; to read a file in it, name the file"
            );
        }
        Ok(Self { pictures, others })
    }

    pub fn of_one(picture: &Path) -> Self {
        Self { pictures: vec![picture.to_owned()], others: Vec::new() }
    }

    pub fn variables(&self) -> Vec<Variable> {
        let size = |path| -> Attempt<_> {
            Ok(ImageReader::open(path)?.with_guessed_format()?.into_dimensions()?)
        };
        let describe = |path| match size(path) {
            Ok((width, height)) => ([height as usize, width as usize], Ok("picture".to_owned())),
            Err(cause) => ([0, 0], Err(format!("unreadable: {cause}"))),
        };
        let variables = self.pictures.iter().map(|path| {
            let (shape, kind) = describe(path);
            Variable::new(&file_name(path), &shape, kind)
        });
        variables.collect()
    }

    pub fn read(&self, name: &str, options: &Options) -> Attempt<Dataset> {
        if options.transpose {
            refuse!("each picture or patch is a sample; leave out --transpose");
        }
        let mut dataset = match options.patch {
            Some(size) => self.patches(size, options)?,
            None => self.stack()?.into_dataset(name, false)?,
        };
        if !self.others.is_empty() {
            let others = listing(self.others.iter().map(|path| file_name(path)));
            dataset.notes.push(format!("skipped what is not a PNG or JPEG picture: {others}"));
        }
        Ok(dataset)
    }

    fn decoded(&self) -> impl Iterator<Item = Attempt<Picture>> {
        self.pictures.iter().map(|path| {
            let name = file_name(path);
            let bytes = std::fs::read(path).map_err(|cause| format!("{name}: {cause}"))?;
            Ok(Picture::decode(&name, &bytes)?)
        })
    }

    fn patches(&self, size: usize, options: &Options) -> Attempt<Dataset> {
        let (mut pictures, mut pixels) = (Vec::new(), 0);
        for picture in self.decoded() {
            let picture = picture?;
            pixels += picture.pixels.values().len();
            if pixels > MOST_PATCHED_PIXELS {
                refuse!(
                    "patches are cut from at most {MOST_PATCHED_PIXELS} pixels; use fewer pictures"
                );
            }
            pictures.push(picture);
        }
        Ok(Dataset::new(
            Patches::new(pictures, size, options.patches, options.seed)?,
            vec![size; 2],
        ))
    }

    fn stack(&self) -> Attempt<Array> {
        let (mut spool, mut first_shape) = (Spool::new(), None);
        for picture in self.decoded() {
            let Picture { name, pixels } = picture?;
            let shape = [pixels.rows(), pixels.columns()];
            let first = *first_shape.get_or_insert(shape);
            if shape != first {
                refuse!(
                    "{name} has {} pixels but {} has {}; resize them, or cut patches with --patch",
                    shape_text(&shape),
                    file_name(&self.pictures[0]),
                    shape_text(&first)
                );
            }
            spool.write_all(bytemuck::cast_slice(pixels.values()))?;
        }
        let [height, width] = first_shape.unwrap_or_default();
        Ok(Array::spooled(vec![self.pictures.len(), height, width], Element::NATIVE_F64, spool))
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `frame2` comes before `Frame10`. Ties are broken so that no file system decides the order.
fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    natord::compare_ignore_case(a, b).then_with(|| a.cmp(b))
}
