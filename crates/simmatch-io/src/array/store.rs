//! Bytes that can be read at any position: in memory while small, otherwise in a file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Write};

/// Larger arrays go to a temporary file.
const MOST_IN_MEMORY: u64 = 64 << 20;

pub(crate) enum Store {
    Memory(Vec<u8>),
    File(File),
}

impl Store {
    /// Room for `length` bytes, to be filled by [`write_at`](Self::write_at).
    pub fn with_length(length: u64) -> io::Result<Self> {
        if length <= MOST_IN_MEMORY {
            return Ok(Self::Memory(vec![0; length as usize]));
        }
        tempfile::tempfile().map(Self::File).map_err(no_room)
    }

    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Memory(_) => into.copy_from_slice(&self.slice(offset, into.len())?),
            Self::File(file) => positioned::read(file, into, offset)?,
        }
        Ok(())
    }

    pub fn slice(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        if let Self::Memory(bytes) = self {
            let part = bytes.get(offset as usize..offset as usize + length);
            return Ok(part.ok_or(ErrorKind::UnexpectedEof)?.into());
        }
        let mut bytes = vec![0; length];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes.into())
    }

    pub fn write_at(&mut self, offset: u64, part: &[u8]) -> io::Result<()> {
        match self {
            Self::Memory(bytes) => bytes[offset as usize..][..part.len()].copy_from_slice(part),
            Self::File(file) => positioned::write(file, part, offset).map_err(no_room)?,
        }
        Ok(())
    }
}

/// A [`Store`] that grows as data really arrive, so that no header decides an allocation.
pub(crate) struct Spool {
    pub store: Store,
    length: u64,
}

impl Spool {
    pub fn new() -> Self {
        Self { store: Store::Memory(Vec::new()), length: 0 }
    }
}

impl Write for Spool {
    fn write(&mut self, part: &[u8]) -> io::Result<usize> {
        let length = self.length + part.len() as u64;
        match &mut self.store {
            Store::Memory(bytes) if length <= MOST_IN_MEMORY => bytes.extend_from_slice(part),
            Store::Memory(bytes) => {
                let mut larger = Store::with_length(length)?;
                larger.write_at(0, bytes)?;
                larger.write_at(self.length, part)?;
                self.store = larger;
            }
            file => file.write_at(self.length, part)?,
        }
        self.length = length;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn no_room(cause: io::Error) -> io::Error {
    io::Error::other(format!(
        "cannot keep a temporary copy in {}: {cause}; set TMPDIR to a folder with room",
        std::env::temp_dir().display()
    ))
}

#[cfg(unix)]
mod positioned {
    use std::os::unix::fs::FileExt;

    use super::{File, io};

    pub fn read(file: &File, into: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(into, offset)
    }

    pub fn write(file: &mut File, part: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(part, offset)
    }
}

#[cfg(not(unix))]
mod positioned {
    use std::io::{Read, Seek, SeekFrom};
    use std::sync::{Mutex, PoisonError};

    use super::{File, Write, io};

    pub fn read(mut file: &File, into: &mut [u8], offset: u64) -> io::Result<()> {
        // Threads share a file's cursor.
        static CURSOR: Mutex<()> = Mutex::new(());
        let _held = CURSOR.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(into)
    }

    pub fn write(file: &mut File, part: &[u8], offset: u64) -> io::Result<()> {
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(part)
    }
}
