//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use simmatch::{Error, Registry, Result};

use crate::definition::Experiment;
use crate::output::{self, Outcome};
use crate::runner::{self, Share};
use crate::{figures, study, verify};

/// The folder of cited results, and the git-ignored one for everything else.
const CITED: &str = "results";
const SCRATCH: &str = "scratch";

const COMMANDS: &str = "\
Commands:
  <id>                run one experiment
  all                 run every experiment
  list                list the experiments
  verify [id]         rerun, and compare with the stored results
  run <study.toml>    run a study of your own
  collect <study.toml>  join the shards of a study
  draw <file.toml>    redraw a figure from its data.csv";

/// Regenerates and verifies the figures of simmatch, and runs your own studies.
#[derive(Parser)]
#[command(name = "simmatch-experiments", version, after_help = COMMANDS)]
struct Arguments {
    /// An experiment's id, or one of the commands below
    command: String,
    /// The id or file that the command works on
    subject: Option<String>,
    /// Write to DIR/<id>/ [default: results, or scratch if any setting is changed]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The seed from which each repeat's seed is derived
    #[arg(long)]
    seed: Option<u64>,
    /// Change a setting; dots reach into tables, as in methods.sm.gain=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Add a registered method to the experiment's comparison
    #[arg(long, value_name = "METHOD")]
    with: Vec<String>,
    /// A small, fast run
    #[arg(long)]
    quick: bool,
    /// Threads to use [default: all cores]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Do only the I-th of N shares of a study's jobs, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Share>,
    /// The stored results that `verify` checks
    #[arg(long, value_name = "DIR", default_value = CITED)]
    results: PathBuf,
}

fn shard(text: &str) -> Result<Share, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    let share = numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .map(|(index, count)| Share::Shard { index, count });
    share.ok_or("write it as I/N with I from 1 to N, such as 2/8")
}

fn from_file(path: Option<&str>) -> Result<Experiment> {
    let path =
        Path::new(path.ok_or_else(|| {
            Error::Data("name the study's file, as in `run my-study.toml`".into())
        })?);
    let text = std::fs::read_to_string(path)
        .map_err(|cause| Error::Data(format!("{}: {cause}", path.display())))?;
    let id = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(Experiment {
        folder: path.parent().unwrap_or(path).to_owned(),
        ..Experiment::parse(&id, &text, study::run)?
    })
}

impl Arguments {
    fn changed(&self, mut experiment: Experiment) -> Result<Experiment> {
        if self.quick {
            experiment.make_quick();
        }
        if !self.with.is_empty() && !experiment.settings.contains_key("methods") {
            let comparing =
                figures::all()?.into_iter().filter(|one| one.settings.contains_key("methods"));
            let ids: Vec<String> = comparing.map(|one| one.id).collect();
            return Err(Error::Data(format!(
                "`{}` compares no methods; --with goes with {}",
                experiment.id,
                ids.join(", ")
            )));
        }
        let seed = self.seed.map(|seed| format!("seed={seed}"));
        let added = self.with.iter().map(|method| format!("methods.{method}={{}}"));
        for assignment in seed.into_iter().chain(added).chain(self.set.iter().cloned()) {
            experiment.set(&assignment)?;
        }
        Ok(experiment)
    }

    fn root(&self, experiment: &Experiment) -> Result<PathBuf> {
        let Some(out) = &self.out else {
            return Ok(if experiment.cited { CITED } else { SCRATCH }.into());
        };
        if !experiment.cited
            && simmatch_io::same_file(out, Path::new(CITED))
            && output::holds_cited(&out.join(&experiment.id))
        {
            return Err(Error::Data(format!(
                "{CITED}/{} holds cited results, and these settings differ; choose another --out",
                experiment.id
            )));
        }
        Ok(out.clone())
    }

    fn perform(
        &self,
        experiment: Experiment,
        registry: &Registry,
        share: Share,
        journalled: bool,
    ) -> Result<()> {
        let (started, experiment) = (Instant::now(), self.changed(experiment)?);
        let root = self.root(&experiment)?;
        if journalled {
            study::check_presentation(&experiment)?;
        }
        let folder = root.join(&experiment.id);
        let journal =
            journalled.then(|| runner::journal(&experiment, registry, &folder)).transpose()?;
        let jobs = runner::run(&experiment, registry, share, journal.as_deref())?;
        if let Share::Shard { .. } = share {
            eprintln!(
                "{}: finished {} job(s); when every shard is done, use `collect`",
                experiment.id,
                jobs.len()
            );
            return Ok(());
        }
        let outcome = Outcome::new(&experiment, &jobs)?;
        outcome.write(&experiment, &folder)?;
        if let Some(journal) = journal.filter(|_| share == Share::All) {
            // Whatever is left only saves work on a rerun, so a failure here loses nothing.
            let _ = std::fs::remove_dir_all(journal)
                .and_then(|()| std::fs::remove_dir(folder.join("jobs")));
        }
        if experiment.cited {
            simmatch_io::write_file(root.join("README.md"), output::gallery(&root)?)?;
        }
        let reason = if self.out.is_none() && !experiment.cited {
            " (not results/, which is for the cited settings)"
        } else {
            ""
        };
        eprintln!(
            "{}: wrote {}{reason} in {:.1} s",
            experiment.id,
            folder.display(),
            started.elapsed().as_secs_f64()
        );
        outcome.unstable.iter().for_each(|(name, cause)| eprintln!("  {name}, {cause}"));
        for verdict in outcome.verdicts.iter().filter(|verdict| !verdict.held) {
            let ([median, _, requirement, _], text) = (verdict.cells(), &verdict.claim.text);
            match verdict.measured {
                Some(_) => {
                    eprintln!("  did not hold: {text} Measured {median}, required {requirement}.")
                }
                None => eprintln!("  not measured: {text}"),
            }
        }
        // A built-in claim may rightly lose its subject when settings change; a study's may not.
        match outcome.verdicts.iter().find(|verdict| journalled && verdict.measured.is_none()) {
            Some(verdict) => Err(Error::Data(format!(
                "the claim's measure \"{}\" matches no line of {}; correct its method, metric or position",
                verdict.claim.measure,
                folder.join("data.csv").display()
            ))),
            None => Ok(()),
        }
    }

    /// Redraws from the numbers in the folder that `--out` names, or else from the cited ones.
    fn draw(&self, experiment: &Experiment) -> Result<()> {
        let to = self.out.as_deref().unwrap_or(Path::new(SCRATCH)).join(&experiment.id);
        let cited = Path::new(CITED).join(&experiment.id);
        let from = if self.out.is_none() && output::holds_cited(&cited) { &cited } else { &to };
        output::redraw(experiment, from, &to)?;
        eprintln!(
            "{}: drew {} into {}",
            experiment.id,
            from.join("data.csv").display(),
            to.display()
        );
        Ok(())
    }

    fn execute(&self, registry: &Registry) -> Result<()> {
        let (command, subject) = (self.command.as_str(), self.subject.as_deref());
        let misuse = |text: &str| Err(Error::Data(text.to_owned()));
        if self.shard.is_some() && command != "run" {
            return misuse("--shard goes with `run <study.toml>`");
        }
        let changes = self.quick
            || self.seed.is_some()
            || self.out.is_some()
            || self.set.len() + self.with.len() > 0;
        match (command, subject) {
            ("verify", _) if changes => misuse(
                "`verify` reruns the cited settings; its only options are --results and --threads",
            ),
            ("verify", Some(id)) => {
                verify::run(&[figures::built_in(id)?], registry, &self.results, false)
            }
            ("verify", None) => verify::run(&figures::all()?, registry, &self.results, true),
            ("run", _) => {
                self.perform(from_file(subject)?, registry, self.shard.unwrap_or(Share::All), true)
            }
            ("collect", _) => self.perform(from_file(subject)?, registry, Share::Collect, true),
            ("draw", _) => self.draw(&from_file(subject)?),
            (_, Some(extra)) => {
                misuse(&format!("`{command}` takes no argument, but was given `{extra}`"))
            }
            ("list", None) => figures::all().map(|all| {
                all.iter().for_each(|one| println!("{:18} {}", one.id, one.description.title))
            }),
            ("all", None) => figures::all()?
                .into_iter()
                .try_for_each(|one| self.perform(one, registry, Share::All, false)),
            (id, None) => self.perform(figures::built_in(id)?, registry, Share::All, false),
        }
    }

    fn execute_in_pool(&self, registry: &Registry) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .build();
        pool.map_err(|cause| {
            Error::Data(format!("threads could not be started: {cause}; lower --threads"))
        })?
        .install(|| self.execute(registry))
    }
}

/// Runs the command line of this process, with the methods of `registry`.
pub fn main(registry: Registry) -> ExitCode {
    match Arguments::parse().execute_in_pool(&registry) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Runs one command, given as it would be typed after the program's name.
pub fn run(
    registry: &Registry,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<()> {
    let line =
        std::iter::once("simmatch-experiments".into()).chain(arguments.into_iter().map(Into::into));
    Arguments::try_parse_from(line)
        .map_err(|cause| Error::Data(cause.to_string()))?
        .execute_in_pool(registry)
}
