//! The binary form: words, instructions, and the values of specialisation constants.

use super::support::MINOR_VERSIONS;
use super::{Id, Read};
use crate::{headroom, limits};
use rustc_hash::FxHashMap;
use spirv::{Decoration, MAGIC_NUMBER, Op};

const HEADER_WORDS: usize = 5;

/// A module with a known version, whose words divide into known instructions. `compile` checks the rest.
#[derive(Clone)]
pub struct Module {
    words: Vec<u32>,
    /// For each `SpecId`, where the instructions of its constants start, and their sizes in bytes.
    constants: FxHashMap<u32, Vec<(usize, usize)>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecialisationError {
    #[error("the module has no constant with the SpecId {0}")]
    UnknownId(u32),
    #[error("constant {id} takes {size} bytes, not {given}")]
    WrongSize { id: u32, size: usize, given: usize },
}

/// An instruction, and those of its operands that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub op: Op,
    /// Counted from 1.
    pub number: u32,
    pub rest: &'m [u32],
}

impl Instruction<'_> {
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.rest.split_off_first().copied()
    }

    pub fn word(&mut self) -> Read<u32> {
        self.optional().ok_or_else(|| "an operand is missing".into())
    }

    /// A number of this many bytes.
    pub fn literal(&mut self, size: u64) -> Read<u64> {
        let low = u64::from(self.word()?);
        Ok(if size > 4 { low | u64::from(self.word()?) << 32 } else { low & ((1 << (8 * size)) - 1) })
    }

    pub fn enumerant<T>(&mut self, decode: fn(u32) -> Option<T>) -> Read<T> {
        let (word, path) = (self.word()?, std::any::type_name::<T>());
        decode(word).ok_or_else(|| format!("{word} is no known {}", path.trim_start_matches("spirv::")))
    }

    pub fn string(&mut self) -> Read<String> {
        let bytes: Vec<u8> = self.rest.iter().flat_map(|word| word.to_le_bytes()).take_while(|&it| it != 0).collect();
        ensure!(self.rest.split_off(..=bytes.len() / 4).is_some(), "a string has no end");
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}

/// Each instruction, with where it starts.
fn split(words: &[u32]) -> impl Iterator<Item = Read<(usize, Instruction<'_>)>> {
    let (mut start, mut number) = (HEADER_WORDS, 0);
    std::iter::from_fn(move || {
        let first = *words.get(start)?;
        let (at, length, opcode) = (start, (first >> 16) as usize, first & 0xffff);
        (start, number) = (start + length, number + 1);
        Some(match (Op::from_u32(opcode), words.get(at + 1..at + length)) {
            (None, _) => Err(format!("instruction {number} has the unknown opcode {opcode}")),
            (Some(op), None) => Err(format!("instruction {number}, Op{op:?}, cannot be {length} words long")),
            (Some(op), Some(rest)) => Ok((at, Instruction { op, number, rest })),
        })
    })
}

impl Module {
    /// The error says why these bytes are not a module.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        ensure!(bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()), "it does not start with SPIR-V's magic number");
        ensure!(bytes.len() <= limits::SOURCE_BYTES, "it exceeds {} MiB", limits::SOURCE_BYTES >> 20);
        let (words, rest) = bytes.as_chunks();
        ensure!(rest.is_empty(), "its length, {}, is not a multiple of 4", bytes.len());
        ensure!(words.len() > HEADER_WORDS, "it has no instructions");
        let (minor, major) = (words[1][1], words[1][2]);
        ensure!(
            major == 1 && MINOR_VERSIONS.contains(&minor),
            "it has version {major}.{minor}, and the newest supported is 1.{}",
            MINOR_VERSIONS.end()
        );
        headroom::before_taking(2 * bytes.len());
        let words: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
        Ok(Self { constants: find_constants(&words)?, words })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Replaces the default value of a specialisation constant. A `bool` takes one byte.
    pub fn specialise(&mut self, id: u32, value: &[u8]) -> Result<(), SpecialisationError> {
        let constants = self.constants.get(&id).ok_or(SpecialisationError::UnknownId(id))?;
        if let Some(&(_, size)) = constants.iter().find(|&&(_, size)| size != value.len()) {
            return Err(SpecialisationError::WrongSize { id, size, given: value.len() });
        }
        let bits = value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        for &(at, size) in constants {
            let first = &mut self.words[at];
            if *first & 0xffff == Op::SpecConstant as u32 {
                let words = size.div_ceil(4);
                self.words[at + 3..][..words].copy_from_slice(&[bits as u32, (bits >> 32) as u32][..words]);
            } else {
                *first = *first & !0xffff | if bits == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue } as u32;
            }
        }
        Ok(())
    }

    pub(super) fn word_count(&self) -> usize {
        self.words.len()
    }

    pub(super) fn instructions(&self) -> Vec<Instruction<'_>> {
        headroom::before_taking(self.words.len() * size_of::<Instruction>());
        split(&self.words).map_while(Result::ok).map(|(_, instruction)| instruction).collect()
    }
}

fn find_constants(words: &[u32]) -> Read<FxHashMap<u32, Vec<(usize, usize)>>> {
    let (mut spec_ids, mut sizes) = (FxHashMap::<Id, u32>::default(), FxHashMap::<Id, usize>::default());
    let mut constants = FxHashMap::<_, Vec<_>>::default();
    for next in split(words) {
        let (at, instruction) = next?;
        let (id, size) = match (instruction.op, instruction.rest) {
            (Op::Decorate, &[target, kind, spec_id]) if kind == Decoration::SpecId as u32 => {
                spec_ids.insert(target, spec_id);
                continue;
            }
            (Op::GroupDecorate, [group, targets @ ..]) if spec_ids.contains_key(group) => {
                let spec_id = spec_ids[group];
                spec_ids.extend(targets.iter().map(|&target| (target, spec_id)));
                continue;
            }
            (Op::TypeInt | Op::TypeFloat, &[id, bits @ (8 | 16 | 32 | 64), ..]) => {
                sizes.insert(id, bits as usize / 8);
                continue;
            }
            (Op::SpecConstantTrue | Op::SpecConstantFalse, &[_, id]) => (id, Some(1)),
            (Op::SpecConstant, [ty, id, literal @ ..]) => {
                (*id, sizes.get(ty).copied().filter(|size| size.div_ceil(4) == literal.len()))
            }
            _ => continue,
        };
        if let Some((&spec_id, size)) = spec_ids.get(&id).zip(size) {
            constants.entry(spec_id).or_default().push((at, size));
        }
    }
    Ok(constants)
}
