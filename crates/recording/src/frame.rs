//! The frames that a recording is made of, and the keys by which they refer to data.

use serde::{Deserialize, Serialize};
use std::fmt;
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub const MAGIC: &[u8; 12] = b"CRANECL-REC\0";
/// A file of an earlier format is also a valid one of this.
pub const VERSION: u32 = 2;
/// Where the first frame is.
pub const START: u64 = 16;

/// Data is deduplicated in pieces of this size.
pub const CHUNK_BYTES: usize = 64 << 10;
pub const LARGEST_PAYLOAD: usize = 64 << 20;

pub const CHUNK: u32 = 1;
pub const LIST: u32 = 2;
pub const EVENT: u32 = 3;

/// Names some bytes by their hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Key(pub(crate) u128);

impl Key {
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.len() <= CHUNK_BYTES {
            return Self::of_frame(CHUNK, bytes);
        }
        let list: Vec<u8> = bytes.chunks(CHUNK_BYTES).flat_map(|chunk| Self::of(chunk).0.to_le_bytes()).collect();
        Self::of_frame(LIST, &list)
    }

    pub(crate) fn of_frame(kind: u32, payload: &[u8]) -> Self {
        Self(xxh3_128_with_seed(payload, kind.into()))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        key.to_string()
    }
}

impl TryFrom<String> for Key {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

pub struct Header {
    pub kind: u32,
    /// The payload is compressed if this is less than `length`.
    pub stored: u32,
    pub length: u32,
    pub checksum: u32,
    pub key: Key,
}

impl Header {
    pub const BYTES: usize = 36;

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let mut bytes = [0; Self::BYTES];
        let words = [self.kind, self.stored, self.length, self.checksum].map(u32::to_le_bytes);
        bytes[..16].copy_from_slice(words.as_flattened());
        bytes[16..32].copy_from_slice(&self.key.0.to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..32]);
        bytes[32..].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let key = Key(u128::from_le_bytes(bytes.as_chunks().0[1]));
        let header = Self { kind: word(0), stored: word(1), length: word(2), checksum: word(3), key };
        let is_sane = header.stored <= header.length && header.length as usize <= LARGEST_PAYLOAD;
        (is_sane && crc32fast::hash(&bytes[..32]) == word(8)).then_some(header)
    }
}
