//! Appending to a recording. Several processes may do so at once, since each write is of whole frames.

use crate::frame::{CHUNK, CHUNK_BYTES, EVENT, Header, LARGEST_PAYLOAD, LIST, MAGIC, VERSION};
use crate::{Event, Key, Recording};
use rustc_hash::FxHashSet;
use std::fs::File;
use std::io::{Error, Result, Write};
use std::path::Path;

const BATCH_BYTES: usize = 256 << 10;

pub struct Writer {
    file: File,
    written: FxHashSet<Key>,
    batch: Vec<u8>,
    compressed: Vec<u8>,
}

impl Writer {
    pub fn create(path: &Path, command: Vec<String>) -> Result<Self> {
        std::fs::write(path, [&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let mut writer = Self::append(path)?;
        writer.event(&Event::Start { command })?;
        Ok(writer)
    }

    pub fn append(path: &Path) -> Result<Self> {
        let file = File::options().append(true).open(path)?;
        Ok(Self { file, written: FxHashSet::default(), batch: Vec::new(), compressed: Vec::new() })
    }

    /// Ends the recording of a command that has exited, perhaps in the middle of a frame. Gives what it holds.
    pub fn finish(mut self, path: &Path, exit_code: u8) -> crate::Result<Recording> {
        let mut recording = Recording::open(path)?;
        let ended = self.file.set_len(recording.length).and_then(|()| self.event(&Event::End { exit_code }));
        ended.map_err(|error| crate::Error::new(path, format!("cannot write it: {error}")))?;
        recording.exit_code = Some(exit_code);
        Ok(recording)
    }

    /// Writes it at once, with all the data before it.
    pub fn event(&mut self, event: &Event) -> Result<()> {
        self.frame(EVENT, Key::default(), &serde_json::to_vec(event)?)?;
        self.flush()
    }

    pub fn data(&mut self, bytes: &[u8]) -> Result<Key> {
        let mut list = Vec::new();
        self.part(bytes, &mut list)?;
        self.whole(&list)
    }

    /// Stores the next part of some data. All parts but the last must be a whole number of chunks.
    pub(crate) fn part(&mut self, bytes: &[u8], list: &mut Vec<Key>) -> Result<()> {
        bytes.chunks(CHUNK_BYTES).try_for_each(|chunk| self.once(CHUNK, chunk).map(|key| list.push(key)))
    }

    pub(crate) fn whole(&mut self, list: &[Key]) -> Result<Key> {
        match list {
            [] => self.once(CHUNK, &[]),
            [key] => Ok(*key),
            _ => self.once(LIST, &list.iter().flat_map(|key| key.0.to_le_bytes()).collect::<Vec<_>>()),
        }
    }

    fn once(&mut self, kind: u32, payload: &[u8]) -> Result<Key> {
        let key = Key::of_frame(kind, payload);
        if self.written.insert(key) {
            self.frame(kind, key, payload)?;
        }
        Ok(key)
    }

    fn frame(&mut self, kind: u32, key: Key, payload: &[u8]) -> Result<()> {
        if payload.len() > LARGEST_PAYLOAD {
            return Err(Error::other(format!("a frame is over the limit of {LARGEST_PAYLOAD} bytes")));
        }
        let room = lz4_flex::block::get_maximum_output_size(payload.len());
        self.compressed.resize(room.max(self.compressed.len()), 0);
        let size = lz4_flex::compress_into(payload, &mut self.compressed).map_err(Error::other)?;
        let stored = if size < payload.len() { &self.compressed[..size] } else { payload };
        let checksum = crc32fast::hash(stored);
        let header = Header { kind, stored: stored.len() as u32, length: payload.len() as u32, checksum, key };
        self.batch.extend(header.encode());
        self.batch.extend_from_slice(stored);
        if self.batch.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write_all(&self.batch)?;
        self.batch.clear();
        Ok(())
    }
}
