//! NumPy's .npz: a zip archive of .npy files.

use std::fs::File;
use std::io::{self, BufReader};

use zip::ZipArchive;

use super::npy::Header;
use crate::Variable;
use crate::array::{Array, spool_values};
use crate::fault::{Attempt, refuse};
use crate::variable::Container;

pub(super) struct Npz(ZipArchive<BufReader<File>>);

impl Npz {
    pub fn new(file: File) -> Attempt<Self> {
        match ZipArchive::new(BufReader::new(file)) {
            Ok(archive) => Ok(Self(archive)),
            Err(cause) => refuse!("the archive is truncated or damaged ({cause}); copy it again"),
        }
    }
}

impl Container for Npz {
    fn variables(&mut self) -> Attempt<Vec<Variable>> {
        let members = self.0.file_names().map(|name| name.map(String::from));
        let mut variables = Vec::new();
        for member in members.collect::<Result<Vec<_>, _>>()? {
            if let Some(name) = member.strip_suffix(".npy") {
                variables.push(Header::read(&mut self.0.by_name(&member)?)?.variable(name));
            }
        }
        if variables.is_empty() {
            refuse!("this zip archive holds no .npy arrays; unpack it, or save a workbook as CSV");
        }
        // The parts of a SciPy sparse matrix are vectors that could be mistaken for the data.
        let has = |part: &str| variables.iter().any(|variable| variable.name == part);
        if has("format") && has("shape") && has("data") && (has("indptr") || has("row")) {
            refuse!("this is a SciPy sparse matrix; save it with scipy.io.savemat instead");
        }
        Ok(variables)
    }

    fn load(&mut self, variable: &Variable) -> Attempt<Array> {
        let mut member = self.0.by_name(&format!("{}.npy", variable.name))?;
        let header = Header::read(&mut member)?;
        let (element, length) = header.promise(member.size())?;
        let values = spool_values(&mut member, length, element)?;
        // The archive's checksum is compared at the member's end.
        io::copy(&mut member, &mut io::sink())?;
        Ok(header.array(values))
    }
}
