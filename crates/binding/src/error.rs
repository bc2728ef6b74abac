//! What can go wrong.

use crate::Code;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Any failure. `Debug` prints the message too, so that `unwrap` and `main` show a readable build log.
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<ErrorKind>);

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    #[error("cannot load {library}: {reason}")]
    Load { library: String, reason: String },
    /// The driver refused a call. `explanation` is what it told the context's callback.
    #[error("{function}({values}) failed with {code}{}", Suffix(": ", explanation))]
    Call { function: &'static str, values: String, code: Code, explanation: String },
    #[error("the build failed with {code}{}", Suffix(":\n", log))]
    Build { code: Code, log: String },
    /// A command started, or waited to, and then ended with an error.
    #[error("the command failed with {0}")]
    Command(Code),
    /// The arguments do not suit the kernel's parameters.
    #[error("kernel `{kernel}`: {problem}")]
    Argument { kernel: String, problem: String },
    #[error("this platform does not have {0}")]
    Missing(&'static str),
    #[error("found no OpenCL device{}", Suffix(" ", .0))]
    NoDevice(String),
    /// The binding refused a call before it reached the driver.
    #[error("{0}")]
    Refused(String),
}

/// Some text after a separator, or nothing if there is no text.
struct Suffix<'a>(&'a str, &'a str);

impl fmt::Display for Suffix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1.is_empty() { Ok(()) } else { write!(f, "{}{}", self.0, self.1.trim_end()) }
    }
}

impl Error {
    pub fn kind(&self) -> &ErrorKind {
        &self.0
    }

    /// OpenCL's error code, if the error came from the driver.
    pub fn code(&self) -> Option<Code> {
        match *self.0 {
            ErrorKind::Call { code, .. } | ErrorKind::Build { code, .. } | ErrorKind::Command(code) => Some(code),
            _ => None,
        }
    }

    #[cold]
    pub(crate) fn call(function: &'static str, code: i32, values: String) -> Self {
        let (code, message) = (Code(code), crate::context::take_explanation());
        // A driver's message may start with what ours says already.
        let explanation = message.trim_start_matches(&format!("{function}: {code}: ")).to_owned();
        ErrorKind::Call { function, values, code, explanation }.into()
    }

    #[cold]
    pub(crate) fn missing(function: &'static str) -> Self {
        ErrorKind::Missing(function).into()
    }

    #[cold]
    pub(crate) fn refused(why: impl Into<String>) -> Self {
        ErrorKind::Refused(why.into()).into()
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(kind))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
