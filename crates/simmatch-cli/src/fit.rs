//! `simmatch fit`.

use std::path::Path;

use serde::Serialize;
use simmatch::{
    ClusterScores, Error, Matrix, Model, Paired, Pairing, Recording, Registry, Result, Spec,
    Summary, encode_labels, interrupt, offered_settings, parse_setting, spread_sample,
};
use simmatch_io::ArrayWriter;

use crate::arguments::Fit;
use crate::folder::{self, Folder};
use crate::input::{self, in_file};
use crate::report::{self, Subject};
use crate::watch::{PROBE_ROWS, Watch, on_interrupt};

/// The contents of `summary.json`.
#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    #[serde(flatten)]
    scores: Option<ClusterScores>,
    /// Rows of a stream that had gone by before the ones summed up here.
    first_summarised_row: usize,
    findings: &'a [String],
    seed: u64,
    settings: simmatch::Settings,
    version: &'static str,
}

/// What there is to say about a finished fit.
pub struct Finished<'a> {
    pub model: &'a Model,
    pub recording: &'a dyn Recording,
    pub labels: Option<&'a [String]>,
    pub sample_shape: &'a [usize],
    /// For a stream, the number of rows before the last ones, which are all that is kept.
    pub stream_offset: Option<usize>,
}

impl Fit {
    fn spec(&self, base: Spec) -> Result<Spec> {
        let mut spec = Spec {
            method: self.method.as_ref().map_or(base.method, |name| name.to_ascii_lowercase()),
            outputs: self.k.unwrap_or(base.outputs),
            seed: self.seed.unwrap_or(base.seed),
            ..base
        };
        spec.settings.extend(
            self.forget.map(|forget| parse_setting(&format!("forget={forget}"))).transpose()?,
        );
        for assignment in &self.set {
            spec.settings.extend([parse_setting(assignment)?]);
        }
        Ok(spec)
    }

    /// The model to resume, or else the spec of a new one. Mistakes surface before any reading.
    fn start(&self, registry: &Registry) -> Result<(Option<Model>, Spec)> {
        let resumed =
            self.resume.as_ref().map(|path| input::load_model(path, registry)).transpose()?;
        let spec = self.spec(
            resumed.as_ref().map_or_else(|| Spec::new("pca", 0), |model| model.spec().clone()),
        )?;
        if let Some(stored) = resumed.as_ref().map(Model::spec).filter(|stored| **stored != spec) {
            return Err(Error::Data(format!(
                "the resumed model is `{}` with k = {}, seed {} and settings {}; those cannot change, so leave out the flags that differ",
                stored.method,
                stored.outputs,
                stored.seed,
                serde_json::Value::from(stored.settings.clone())
            )));
        }
        let method = registry.get(&spec.method)?;
        let (view, background, split) = (
            self.reading.view.is_some(),
            self.background.is_some(),
            spec.settings.contains_key("split"),
        );
        let mistake = match method.preparation.pairing {
            Pairing::Views if !view && !split => {
                "needs a second view: --view FILE, or --set split=N if the first N columns are the first view"
            }
            Pairing::Background if !background => "needs background samples: --background FILE",
            Pairing::Single | Pairing::Background if view => "takes no --view; that is for `cca`",
            Pairing::Single | Pairing::Views if background => {
                "takes no --background; that is for `contrastive`"
            }
            _ if self.emit && method.name == "pca" => {
                "works on blocks of rows, so it cannot --emit; use --method sm"
            }
            _ => return Ok((resumed, spec)),
        };
        Err(Error::Data(format!("`{}` {mistake}", method.name)))
    }

    /// The resumed model or a new one, for samples with these columns.
    pub fn model(
        &self,
        (resumed, spec): (Option<Model>, Spec),
        registry: &Registry,
        columns: usize,
        names: Option<&[String]>,
    ) -> Result<Model> {
        let mut model = match resumed {
            Some(model) => model.check_names(0, names).map(|()| model)?,
            None => {
                let mut model = Model::new(registry, spec, columns)?;
                model.set_feature_names(names.map(<[String]>::to_vec))?;
                model
            }
        };
        if self.passes.is_some() {
            model.set_passes(self.passes)?;
        }
        if let Some([height, width]) = self.image {
            Error::check_size(
                "values in a sample, as --image says",
                height.saturating_mul(width),
                columns,
            )?;
        }
        Ok(model)
    }

    /// Sums up, and writes every file of the fit.
    pub fn finish(
        &self,
        finished: &Finished<'_>,
        folder: &Folder,
        watch: &Watch<'_>,
    ) -> Result<()> {
        let &Finished { model, recording, labels, stream_offset, .. } = finished;
        watch.clear();
        folder.checkpoint(model)?;
        let (staging, spec) = (folder.staging()?, model.spec());
        let outputs = stream_offset.is_none().then(|| {
            ArrayWriter::create(
                staging.path().join(folder::OUTPUTS),
                recording.rows(),
                spec.outputs,
                "y",
            )
        });
        let clusters = model.finds_clusters() && stream_offset.is_none();
        let (mut outputs, mut found) = (outputs.transpose()?, Vec::new());
        let mut summary = Summary::new(model, recording, &mut |y| {
            found.extend(if clusters || labels.is_some() { Model::labels(y) } else { Vec::new() });
            outputs
                .as_mut()
                .map_or(Ok(()), |outputs| interrupt::check().and_then(|()| outputs.push(y)))
        })?;
        outputs.map_or(Ok(()), ArrayWriter::finish)?;
        if clusters {
            let lines: String = found.iter().map(|label| format!("{label}\n")).collect();
            simmatch_io::write_file(
                staging.path().join(folder::LABELS),
                format!("cluster\n{lines}"),
            )?;
        }
        let first_summarised_row = stream_offset.unwrap_or(0);
        summary.samples += first_summarised_row;
        summary.outlier_rows.iter_mut().for_each(|row| *row += first_summarised_row);
        let scores =
            labels.map(|labels| ClusterScores::new(&encode_labels(labels), &found)).transpose()?;
        let (findings, mut settings) = (summary.findings(), offered_settings(model.method()));
        settings.extend(spec.settings.clone());
        if !self.no_report {
            let name = self
                .input
                .file_name()
                .filter(|_| stream_offset.is_none())
                .map_or("standard input".into(), |name| name.to_string_lossy());
            let image_width = self.image.map(|sides| sides[1]).or(finished
                .sample_shape
                .get(1)
                .copied()
                .filter(|_| finished.sample_shape.len() == 2));
            let subject = Subject {
                name: &name,
                finished,
                summary: &summary,
                scores,
                settings: &settings,
                image_width,
                curve: watch.curve.distances(model)?,
            };
            simmatch_io::write_file(staging.path().join(folder::REPORT), report::page(&subject)?)?;
        }
        let passes = if summary.passes > 1 {
            format!(" in {} passes", summary.passes)
        } else {
            String::new()
        };
        let agreement = scores.map_or_else(String::new, |scores| {
            format!("; against the labels, ARI {:.3}", scores.ari)
        });
        eprintln!(
            "{} with k = {}{passes} explains {:.1} % of the variance{agreement}",
            spec.method,
            spec.outputs,
            100.0 * summary.spectrum.captured_share
        );
        findings.iter().for_each(|finding| eprintln!("  {finding}"));
        let version = env!("CARGO_PKG_VERSION");
        folder.publish(
            &staging,
            model,
            &Written {
                summary: &summary,
                scores,
                first_summarised_row,
                findings: &findings,
                seed: spec.seed,
                settings,
                version,
            },
        )
    }

    fn file(
        &self,
        (resumed, mut spec): (Option<Model>, Spec),
        registry: &Registry,
        folder: &Folder,
    ) -> Result<()> {
        let (options, seed) = (self.reading.options(spec.seed), spec.seed);
        let dataset = match &resumed {
            Some(model) => input::open_for(model, &self.input, options)?,
            None => input::open(&self.input, &options)?,
        };
        let open_second = |path: &Option<_>| {
            path.as_deref()
                .map(|path: &Path| input::open(path, &self.reading.second_options(seed)))
                .transpose()
        };
        let (view, background): (_, _) =
            (open_second(&self.reading.view)?, open_second(&self.background)?);
        let views = view.as_ref().map(|view| input::views(&dataset, view)).transpose()?;
        let contrasted = background
            .as_ref()
            .map(|background| Paired::background(&dataset, background))
            .transpose()?;
        let samples = views.as_ref().map_or(&dataset as &dyn Recording, |views| views);
        let training = contrasted.as_ref().map_or(samples, |contrasted| contrasted);
        if views.is_some() {
            spec = spec.with("split", dataset.columns());
        }
        let names = match &view {
            Some(view) => input::names_of_views([&dataset, view]),
            None => dataset.column_names().map(<[String]>::to_vec),
        };
        let mut model =
            self.model((resumed, spec), registry, samples.columns(), names.as_deref())?;
        if let Some(background) = self.background.as_deref().zip(background.as_ref()) {
            input::check_names(&model, 0, background)?;
        }
        Error::check_size("values in each sample", model.shape().inputs, samples.columns())?;

        let mut watch = Watch::new(folder, self.checkpoint);
        watch.curve.probe =
            if self.no_report { Matrix::default() } else { spread_sample(samples, PROBE_ROWS)?.0 };
        // The request stands until the program ends.
        on_interrupt(|| std::mem::forget(interrupt::Request::make()));
        let fitted = if self.emit {
            crate::stream::emit_recording(&mut model, training)
        } else {
            model.fit_watched(training, &mut |model, at| watch.observe(model, at))
        };
        let sample_shape = if views.is_some() { &[] } else { dataset.sample_shape() };
        let finished = Finished {
            model: &model,
            recording: samples,
            labels: dataset.labels(),
            sample_shape,
            stream_offset: None,
        };
        let outcome = fitted.and_then(|()| self.finish(&finished, folder, &watch));
        watch.clear();
        if outcome == Err(Error::Interrupted) && model.answers_at_once() {
            eprintln!(
                "interrupted; to carry on, repeat the command with --resume {}",
                folder.checkpoint(&model)?.display()
            );
        }
        outcome
    }
}

pub fn run(fit: &Fit, registry: &Registry) -> Result<()> {
    let start = fit.start(registry)?;
    let folder = Folder::claim(&fit.destination, fit.resume.as_deref())?;
    [&fit.input]
        .into_iter()
        .chain(&fit.reading.view)
        .chain(&fit.background)
        .try_for_each(|input| folder.spare(input))?;
    let outcome = match input::is_standard_input(&fit.input) {
        true => crate::stream::fit(fit, start, registry, &folder),
        false => fit.file(start, registry, &folder),
    };
    outcome.map_err(|error| in_file(&fit.input, error))
}
