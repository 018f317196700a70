//! Bytes into lines, and lines into cells.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memchr3};

use crate::fault::{Attempt, refuse};

/// The longest line, in bytes.
const LONGEST_LINE: usize = 1 << 28;
const BUFFER: usize = 1 << 18;
/// Stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    /// Counting from 1, as editors do.
    pub number: usize,
    pub text: Vec<u8>,
}

pub(super) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    number: usize,
    /// The last line ended in a carriage return, so a line feed that follows belongs to it.
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(reader: impl Read + 'a) -> Attempt<Self> {
        let mut raw = BufReader::with_capacity(BUFFER, reader);
        let unpacked: Box<dyn Read + 'a> = if raw.fill_buf()?.starts_with(b"\x1f") {
            Box::new(MultiGzDecoder::new(raw))
        } else {
            Box::new(raw)
        };
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
        Ok(Self {
            reader: BufReader::with_capacity(BUFFER, Box::new(decoded)),
            number: 0,
            after_return: false,
        })
    }

    /// Whether a whole line has already arrived, so that [`read`](Self::read) will not wait.
    pub fn is_ready(&self) -> bool {
        let buffer = self.reader.buffer().trim_ascii_start();
        memchr::memchr2(b'\n', b'\r', buffer).is_some()
    }

    /// Reads the next line, in which a quoted cell may hold line breaks. False at the end.
    pub fn read(&mut self, line: &mut Line) -> Attempt<bool> {
        line.text.clear();
        line.number = self.number + 1;
        let mut quoted = false;
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() && quoted {
                refuse!(
                    "line {}: a quotation mark is never closed; close or remove it",
                    line.number
                );
            } else if buffer.is_empty() {
                return Ok(!line.text.is_empty());
            } else if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            } else if line.text.len() > LONGEST_LINE {
                refuse!("line {} is longer than the limit of {LONGEST_LINE} bytes", line.number);
            }
            let end = memchr3(b'\n', b'\r', b'"', buffer).unwrap_or(buffer.len());
            let mark = buffer.get(end).copied();
            line.text.extend_from_slice(&buffer[..end]);
            self.reader.consume(end + usize::from(mark.is_some()));
            match mark {
                None => {}
                Some(b'"') => {
                    // Only a mark at the start of a cell opens a quotation; 5" is five inches.
                    quoted =
                        !quoted && line.text.last().is_none_or(|last| b",;\t| \"".contains(last));
                    line.text.push(b'"');
                }
                Some(ending) => {
                    (self.number, self.after_return) = (self.number + 1, ending == b'\r');
                    if !quoted {
                        return Ok(true);
                    }
                    line.text.push(b' ');
                }
            }
        }
    }
}

impl Line {
    /// Spreadsheets write an empty row as a run of separators.
    pub fn is_blank(&self) -> bool {
        self.text.iter().all(|byte| b",;\t| \"\x1a".contains(byte))
    }

    /// Whether it has cells, all empty, as pandas writes a row of missing values.
    pub fn is_empty_row(&self) -> bool {
        self.is_blank() && !self.text.trim_ascii().is_empty()
    }

    /// What follows `#` or `%`, if the line is a comment. `#N/A` and `#,x,y` are not.
    pub fn comment(&self) -> Option<&[u8]> {
        let (first, rest) = self.text.trim_ascii_start().split_first()?;
        let is_cell = [&b"N/A"[..], b"DIV", b"NUM", b"REF", b"VALUE", b"NAME", b",", b";", b"\t"]
            .iter()
            .any(|start| rest.starts_with(start));
        (b"#%".contains(first) && !is_cell).then_some(rest)
    }
}

/// The cells of a line, trimmed and without their quotation marks.
pub(super) fn cells(text: &[u8], separator: u8) -> Vec<Cow<'_, [u8]>> {
    let blanks = separator == BLANKS;
    let (mut cells, mut rest) = (Vec::new(), if blanks { text.trim_ascii() } else { text });
    loop {
        let padding =
            rest.iter().take_while(|byte| **byte == b' ' || (blanks && **byte == b'\t')).count();
        rest = &rest[padding..];
        let mut unquoted = None;
        if rest.first() == Some(&b'"') {
            let mut inside = Vec::new();
            while let Some(quoted) = rest.strip_prefix(b"\"") {
                let close = memchr(b'"', quoted).unwrap_or(quoted.len());
                inside.extend_from_slice(&quoted[..close]);
                rest = quoted.get(close + 1..).unwrap_or_default();
                inside.extend(rest.first().filter(|next| **next == b'"'));
            }
            unquoted = Some(inside);
        }
        let end = rest.iter().position(|byte| *byte == separator || (blanks && *byte == b'\t'));
        let (plain, later) = rest.split_at(end.unwrap_or(rest.len()));
        cells.push(unquoted.map_or(plain.trim_ascii().into(), |inside| {
            [&inside, plain].concat().trim_ascii().to_vec().into()
        }));
        match later.split_first() {
            Some((_, later)) => rest = later,
            None => return cells,
        }
    }
}

pub(super) fn text_of(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).into_owned()
}
