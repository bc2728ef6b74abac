//! What a recording says. These types are its JSON, so a change must keep old files readable.

use crate::Key;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Start {
        command: Vec<String>,
    },
    Device(Device),
    /// The application fetched this binary of this program.
    Binary {
        binary: Key,
        program: Key,
    },
    /// A launch waits for the application. Its `Launch` follows if it ever runs.
    Waiting {
        id: u64,
        kernel: String,
    },
    Launch {
        id: u64,
        launch: Launch,
    },
    Outcome {
        id: u64,
        outcome: Outcome,
    },
    /// A launch that ran, but could not be recorded.
    Skipped {
        kernel: String,
        reason: String,
    },
    /// Something that may keep launches out of the recording.
    Note {
        text: String,
    },
    /// As a shell gives it: 128 and the number of a signal.
    End {
        exit_code: u8,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub device: String,
    pub driver: String,
}

/// All that one launch depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// Of the JSON of a [`Program`].
    pub program: Key,
    pub kernel: String,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
    pub arguments: Vec<Argument>,
    pub memories: Vec<Memory>,
    /// If its program has variables in global memory, a number that all the launches on that copy of them share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variables: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    Value(Vec<u8>),
    /// A size without a value: local memory, or a null pointer.
    Size(usize),
    /// Some bytes of one of the launch's memories. Arguments that overlap share one.
    Memory {
        index: usize,
        start: usize,
        size: usize,
    },
    Sampler {
        normalized: bool,
        addressing: u32,
        filter: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub size: usize,
    /// What it holds before the launch.
    pub content: Key,
    pub image: Option<Image>,
    /// The kernel only reads it, so it was not read back.
    pub constant: bool,
    /// Where it was, if it is shared virtual memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<usize>,
}

/// The numbers are OpenCL's. The pixels are stored without gaps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub kind: u32,
    pub order: u32,
    pub channel: u32,
    /// `CL_MEM_READ_WRITE`, `CL_MEM_WRITE_ONLY` or `CL_MEM_READ_ONLY`.
    pub access: u64,
    /// The region of the whole image.
    pub extent: [usize; 3],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// With what each memory holds afterwards. A launch that had to wait has no time.
    Done {
        contents: Vec<Key>,
        nanoseconds: Option<u64>,
    },
    /// The driver did not accept the launch.
    Refused {
        code: i32,
    },
    Failed {
        code: i32,
    },
}

impl Outcome {
    pub(crate) fn of(contents: Result<Vec<Key>, i32>, nanoseconds: Option<u64>) -> Self {
        contents.map_or_else(|code| Self::Failed { code }, |contents| Self::Done { contents, nanoseconds })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Built(Unit),
    Compiled(Unit),
    Linked { inputs: Vec<Key>, options: String },
    Binary { binary: Key, options: String },
}

/// One source, with the files that it may include.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub source: Key,
    pub options: String,
    /// The working directory.
    pub folder: String,
    /// Those of `clCompileProgram`, by name.
    pub headers: Vec<(String, Key)>,
    /// By absolute path.
    pub files: Vec<(String, Key)>,
    /// If the source is a SPIR-V module, the ids and values of the specialisation constants that were set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub constants: Option<Vec<(u32, Vec<u8>)>>,
}
