//! Reading a recording. Only the places of its frames stay in memory.

use crate::frame::{CHUNK, EVENT, Header, LIST, MAGIC, START, VERSION};
use crate::{Argument, Device, Event, Key, Launch, Outcome, Program};
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    path: PathBuf,
    problem: String,
}

impl Error {
    pub(crate) fn new(path: &Path, problem: impl Display) -> Self {
        Self { path: path.to_owned(), problem: problem.to_string() }
    }
}

/// One launch that the application made.
pub enum Entry {
    /// There is no outcome if the application ended during the launch.
    Recorded(Launch, Option<Outcome>),
    Skipped {
        kernel: String,
        reason: String,
    },
}

/// The frames of an entry.
struct Places {
    first: u64,
    outcome: Option<u64>,
    is_refused: bool,
    variables: Option<u64>,
}

pub struct Recording {
    path: PathBuf,
    file: File,
    /// Up to the end of the last whole frame.
    pub(crate) length: u64,
    data: FxHashMap<Key, u64>,
    entries: Vec<Places>,
    /// The entries that use each copy of a program's variables.
    histories: FxHashMap<u64, Vec<usize>>,
    origins: FxHashMap<Key, Key>,
    pub command: Vec<String>,
    /// That of the first launch.
    pub device: Option<Device>,
    pub notes: Vec<String>,
    /// `None` if the file is cut short.
    pub exit_code: Option<u8>,
}

impl Recording {
    /// Checks and indexes all but the data, which is checked when it is read.
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::new(path, format!("cannot read it: {error}"));
        let metadata = std::fs::metadata(path).map_err(unreadable)?;
        if !metadata.is_file() {
            return Err(Error::new(path, "a recording must be a regular file"));
        }
        let file = File::open(path).map_err(unreadable)?;
        let mut start = [0; START as usize];
        if file.read_exact_at(&mut start, 0).is_err() || !start.starts_with(MAGIC) {
            return Err(Error::new(path, "this is not a cranecl recording"));
        }
        let version = u32::from_le_bytes(start.as_chunks().0[3]);
        if !(1..=VERSION).contains(&version) {
            return Err(Error::new(
                path,
                format!("the recording has format {version}, and this release reads up to {VERSION}"),
            ));
        }
        let mut recording = Self {
            path: path.to_owned(),
            file,
            length: START,
            data: FxHashMap::default(),
            entries: Vec::new(),
            histories: FxHashMap::default(),
            origins: FxHashMap::default(),
            command: Vec::new(),
            device: None,
            notes: Vec::new(),
            exit_code: None,
        };
        recording.index(metadata.len())?;
        Ok(recording)
    }

    fn index(&mut self, size: u64) -> Result<()> {
        let mut unfinished = FxHashMap::default();
        while self.length + Header::BYTES as u64 <= size {
            let (place, header) = (self.length, self.header(self.length)?);
            let next = place + Header::BYTES as u64 + u64::from(header.stored);
            if next > size {
                break;
            }
            match header.kind {
                CHUNK | LIST => drop(self.data.insert(header.key, place)),
                EVENT => self.note(self.event(place)?, place, &mut unfinished),
                _ => return Err(self.damaged(place, "is of an unknown kind")),
            }
            self.length = next;
        }
        self.entries.retain(|entry| !entry.is_refused);
        for (index, variables) in self.entries.iter().enumerate().filter_map(|(at, it)| Some((at, it.variables?))) {
            self.histories.entry(variables).or_default().push(index);
        }
        Ok(())
    }

    fn note(&mut self, event: Event, place: u64, unfinished: &mut FxHashMap<u64, (usize, bool)>) {
        let variables = if let Event::Launch { launch, .. } = &event { launch.variables } else { None };
        let (new, count) = (Places { first: place, outcome: None, is_refused: false, variables }, self.entries.len());
        match event {
            Event::Start { command } => self.command = command,
            Event::Device(device) => drop(self.device.get_or_insert(device)),
            Event::Binary { binary, program } => drop(self.origins.entry(binary).or_insert(program)),
            Event::Waiting { id, .. } => {
                unfinished.insert(id, (count, true));
                self.entries.push(new);
            }
            Event::Launch { id, .. } => match unfinished.get(&id) {
                Some(&(index, true)) => self.entries[index] = new,
                _ => {
                    unfinished.insert(id, (count, false));
                    self.entries.push(new);
                }
            },
            Event::Outcome { id, outcome } => {
                if let Some((index, _)) = unfinished.remove(&id) {
                    self.entries[index].outcome = Some(place);
                    self.entries[index].is_refused = matches!(outcome, Outcome::Refused { .. });
                }
            }
            Event::Skipped { .. } => self.entries.push(new),
            Event::Note { text } if !self.notes.contains(&text) => self.notes.push(text),
            Event::Note { .. } => {}
            Event::End { exit_code } => self.exit_code = Some(exit_code),
        }
    }

    /// Checks every frame.
    pub fn verify(&self) -> Result<()> {
        let mut place = START;
        while place < self.length {
            place += (Header::BYTES + self.stored(place)?.1.len()) as u64;
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn launch_count(&self) -> usize {
        self.entries.len()
    }

    /// # Panics
    /// Unless `index` is below [`Self::launch_count`].
    pub fn entry(&self, index: usize) -> Result<Entry> {
        let Places { first, outcome, .. } = self.entries[index];
        let outcome = match outcome.map(|place| self.event(place)).transpose()? {
            Some(Event::Outcome { outcome, .. }) => Some(outcome),
            _ => None,
        };
        match self.event(first)? {
            Event::Launch { launch, .. } if is_consistent(&launch, outcome.as_ref()) => {
                Ok(Entry::Recorded(launch, outcome))
            }
            Event::Skipped { kernel, reason } => Ok(Entry::Skipped { kernel, reason }),
            Event::Waiting { kernel, .. } => {
                Ok(Entry::Skipped { kernel, reason: "it waited for a user event, and was not seen to finish".into() })
            }
            _ => Err(self.damaged(first, "contradicts itself")),
        }
    }

    /// The earlier entries that have made the variables of this entry's program what they are.
    pub fn history(&self, index: usize) -> &[usize] {
        let all = self.entries[index].variables.map_or(&[][..], |variables| &self.histories[&variables]);
        &all[..all.partition_point(|&earlier| earlier < index)]
    }

    pub fn program(&self, key: Key) -> Result<Program> {
        serde_json::from_slice(&self.data(key)?).map_err(|error| self.error(format!("a program is damaged: {error}")))
    }

    /// The program that a binary was fetched from, if that happened during the recording.
    pub fn origin(&self, binary: Key) -> Option<Key> {
        self.origins.get(&binary).copied()
    }

    pub fn data(&self, key: Key) -> Result<Vec<u8>> {
        let (kind, payload) = self.payload(self.place(key)?)?;
        if kind == CHUNK {
            return Ok(payload);
        }
        let mut bytes = Vec::new();
        for key in payload.as_chunks().0 {
            bytes.extend_from_slice(&self.payload(self.place(Key(u128::from_le_bytes(*key)))?)?.1);
        }
        Ok(bytes)
    }

    /// Data that must be of this size.
    pub fn sized_data(&self, key: Key, size: usize) -> Result<Vec<u8>> {
        let bytes = Some(self.data(key)?).filter(|bytes| bytes.len() == size);
        bytes.ok_or_else(|| self.error(format!("the recording is damaged: the data {key} is not of {size} bytes")))
    }

    fn place(&self, key: Key) -> Result<u64> {
        self.data.get(&key).copied().ok_or_else(|| self.error(format!("the recording is damaged: it lacks data {key}")))
    }

    fn event(&self, place: u64) -> Result<Event> {
        serde_json::from_slice(&self.payload(place)?.1).map_err(|_| self.damaged(place, "holds no known event"))
    }

    fn payload(&self, place: u64) -> Result<(u32, Vec<u8>)> {
        let (header, stored) = self.stored(place)?;
        if header.stored == header.length {
            return Ok((header.kind, stored));
        }
        let payload = lz4_flex::decompress(&stored, header.length as usize);
        Ok((header.kind, payload.map_err(|_| self.damaged(place, "cannot be decompressed"))?))
    }

    fn stored(&self, place: u64) -> Result<(Header, Vec<u8>)> {
        let header = self.header(place)?;
        let mut stored = vec![0; header.stored as usize];
        self.read(&mut stored, place + Header::BYTES as u64)?;
        if crc32fast::hash(&stored) != header.checksum {
            return Err(self.damaged(place, "fails its checksum"));
        }
        Ok((header, stored))
    }

    fn header(&self, place: u64) -> Result<Header> {
        let mut bytes = [0; Header::BYTES];
        self.read(&mut bytes, place)?;
        Header::decode(&bytes).ok_or_else(|| self.damaged(place, "has a header that fails its checksum"))
    }

    fn read(&self, into: &mut [u8], place: u64) -> Result<()> {
        self.file.read_exact_at(into, place).map_err(|error| self.error(format!("cannot read it: {error}")))
    }

    fn damaged(&self, place: u64, problem: &str) -> Error {
        self.error(format!("the recording is damaged: the frame at byte {place} {problem}"))
    }

    fn error(&self, problem: String) -> Error {
        Error::new(&self.path, problem)
    }
}

/// Whether its indices and lengths can be relied on.
fn is_consistent(launch: &Launch, outcome: Option<&Outcome>) -> bool {
    let is_inside = |argument: &Argument| match *argument {
        Argument::Memory { index, start, size } => {
            launch.memories.get(index).is_some_and(|memory| start.saturating_add(size) <= memory.size)
        }
        _ => true,
    };
    (1..=3).contains(&launch.global.len())
        && launch.memories.iter().all(|memory| memory.address.is_none() || memory.image.is_none())
        && [&launch.local, &launch.offset].into_iter().flatten().all(|sizes| sizes.len() == launch.global.len())
        && launch.arguments.iter().all(is_inside)
        && !matches!(outcome, Some(Outcome::Done { contents, .. }) if contents.len() != launch.memories.len())
}
