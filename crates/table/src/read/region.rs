//! A stretch of a file with a position of its own, so that tasks can read one file side by side.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use super::source::read_file_at;

#[derive(Clone)]
pub(super) struct Region {
    file: Arc<File>,
    start: u64,
    len: u64,
    at: u64,
}

impl Region {
    pub fn whole(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        Ok(Self { file: Arc::new(file), start: 0, len, at: 0 })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn part(&self, start: u64, len: u64) -> io::Result<Self> {
        if start.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it is cut short"));
        }
        Ok(Self { file: Arc::clone(&self.file), start: self.start + start, len, at: 0 })
    }
}

impl Read for Region {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.len.saturating_sub(self.at).min(buffer.len() as u64);
        read_file_at(&self.file, self.start + self.at.min(self.len), &mut buffer[..len as usize])?;
        self.at += len;
        Ok(len as usize)
    }
}

impl Seek for Region {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
