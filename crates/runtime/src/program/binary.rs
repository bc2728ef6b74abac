//! The container that program binaries are stored in. `docs/binaries.md` defines it.

use crate::{Result, error, refuse, require};

const MAGIC: &[u8; 8] = b"CRANECL\0";
const FORMAT: u32 = 1;
/// The kinds of unit.
const PREPROCESSED: u32 = 1;
const SPIRV: u32 = 2;

#[derive(Clone, Copy)]
pub enum StoredUnit<'a> {
    Preprocessed(&'a str),
    /// The module has its specialisation constants put in.
    Spirv {
        options: &'a str,
        module: &'a [u8],
    },
}

/// With the values of `cl_program_binary_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryType {
    Object = 1,
    Library = 2,
    Executable = 4,
}

pub fn encode(binary_type: BinaryType, units: &[StoredUnit]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    bytes.extend([FORMAT, binary_type as u32, units.len() as u32].map(u32::to_le_bytes).as_flattened());
    for unit in units {
        let (kind, parts) = match *unit {
            StoredUnit::Preprocessed(text) => (PREPROCESSED, vec![text.as_bytes()]),
            StoredUnit::Spirv { options, module } => (SPIRV, vec![options.as_bytes(), module]),
        };
        bytes.extend(kind.to_le_bytes());
        for part in parts {
            bytes.extend((part.len() as u64).to_le_bytes());
            bytes.extend(part);
        }
    }
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn decode(bytes: &[u8]) -> Result<(BinaryType, Vec<StoredUnit<'_>>)> {
    require!(bytes.starts_with(MAGIC), InvalidBinary, "this is not a cranecl program binary");
    let (body, checksum) = bytes.split_at(bytes.len() - 4);
    require!(crc32fast::hash(body).to_le_bytes() == checksum, InvalidBinary, "the binary is damaged or cut short");
    let mut reader = Reader(body);
    reader.bytes(MAGIC.len() as u64)?;
    let format = reader.number(4)?;
    require!(
        format == u64::from(FORMAT),
        InvalidBinary,
        "the binary has format {format}, and this release reads {FORMAT}"
    );
    let binary_type = match reader.number(4)? {
        1 => BinaryType::Object,
        2 => BinaryType::Library,
        4 => BinaryType::Executable,
        other => refuse!(InvalidBinary, "the binary has the unknown type {other}"),
    };
    let units = (0..reader.number(4)?).map(|_| reader.unit()).collect::<Result<_>>()?;
    require!(reader.0.is_empty(), InvalidBinary, "the binary has {} bytes after its last unit", reader.0.len());
    Ok((binary_type, units))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: u64) -> Result<&'a [u8]> {
        self.0.split_off(..count as usize).ok_or_else(|| error!(InvalidBinary, "the binary ends too soon"))
    }

    fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.bytes(size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A length, and that many bytes.
    fn part(&mut self) -> Result<&'a [u8]> {
        let length = self.number(8)?;
        self.bytes(length)
    }

    fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.part()?).map_err(|_| error!(InvalidBinary, "the binary has a unit that is not UTF-8"))
    }

    fn unit(&mut self) -> Result<StoredUnit<'a>> {
        Ok(match self.number(4)? as u32 {
            PREPROCESSED => StoredUnit::Preprocessed(self.text()?),
            SPIRV => StoredUnit::Spirv { options: self.text()?, module: self.part()? },
            kind => refuse!(InvalidBinary, "the binary has a unit of the unknown kind {kind}"),
        })
    }
}
