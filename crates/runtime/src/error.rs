//! Refusals: OpenCL's error code, and the reason in words.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error code, with OpenCL's name and value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    DeviceNotFound = -1,
    MemObjectAllocationFailure = -4,
    OutOfResources = -5,
    OutOfHostMemory = -6,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    ExecStatusErrorForEventsInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    DevicePartitionFailed = -18,
    KernelArgInfoNotAvailable = -19,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernelDefinition = -47,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidGlObject = -60,
    InvalidBufferSize = -61,
    InvalidMipLevel = -62,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidDevicePartitionCount = -68,
    InvalidSpecId = -71,
    InvalidGlSharegroupReferenceKhr = -1000,
    InvalidCommandBufferKhr = -1138,
    InvalidSyncPointWaitListKhr = -1139,
}

/// The name of the C constant, such as `CL_INVALID_VALUE`.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CL")?;
        format!("{self:?}").chars().try_for_each(|letter| {
            write!(f, "{}{}", if letter.is_uppercase() { "_" } else { "" }, letter.to_ascii_uppercase())
        })
    }
}

/// Why a call was refused. It is boxed so that results stay in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<(Code, String)>);

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(code: Code, reason: fmt::Arguments<'_>) -> Self {
        Self(Box::new((code, reason.to_string())))
    }

    /// The error for a panic that was caught.
    pub fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        if payload.is::<cranecl_clc_frontend::headroom::OutOfMemory>() {
            return crate::error!(OutOfHostMemory, "there is not enough memory to compile the program");
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        crate::error!(OutOfResources, "internal error: {text}")
    }

    pub fn code(&self) -> Code {
        self.0.0
    }

    pub fn reason(&self) -> &str {
        &self.0.1
    }

    /// The same reason under another code.
    pub fn with_code(mut self, code: Code) -> Self {
        self.0.0 = code;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.reason())
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from the name of a [`Code`] and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::Error::new($crate::Code::$code, format_args!($($reason)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! refuse {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless a condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::refuse!($($error)+);
        }
    };
}
