//! The size-then-value protocol of the `clGet*Info` functions, and the types that they return.

use crate::{Error, Result};
use std::ffi::c_void;
use std::fmt;

/// A version of OpenCL, of OpenCL C or of an extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// The first word that is a version, as in "OpenCL C 1.2 beta".
    fn find(text: &str) -> Option<Self> {
        text.split_whitespace().find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self::new(numbers.next()??, numbers.next()??))
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// An extension, a feature or a language, with its version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameVersion {
    pub name: String,
    pub version: Version,
}

/// The answer to a query.
pub(crate) trait Info: Sized {
    fn decode(bytes: &[u8]) -> Option<Self>;
}

/// An answer as `describe` prints it.
pub(crate) trait Show {
    fn show(&self) -> String;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl Info for $type {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytemuck::try_pod_read_unaligned(bytes).ok()
            }
        }

        impl Info for Vec<$type> {
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.chunks(size_of::<$type>()).map(<$type>::decode).collect()
            }
        }
    )*};
}
numbers!(u8 i32 u32 u64 usize isize [u32; 2] [usize; 3]);

macro_rules! displayed {
    ($($type:ty)*) => {$(
        impl Show for $type {
            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
displayed!(bool u32 u64 usize isize String Version);

impl Show for NameVersion {
    fn show(&self) -> String {
        format!("{} {}", self.name, self.version)
    }
}

impl<T: Show> Show for Vec<T> {
    fn show(&self) -> String {
        self.iter().map(T::show).collect::<Vec<_>>().join(", ")
    }
}

impl Info for bool {
    fn decode(bytes: &[u8]) -> Option<Self> {
        u32::decode(bytes).map(|value| value != 0)
    }
}

impl Info for *mut c_void {
    fn decode(bytes: &[u8]) -> Option<Self> {
        usize::decode(bytes).map(std::ptr::with_exposed_provenance_mut)
    }
}

impl Info for Vec<*mut c_void> {
    fn decode(bytes: &[u8]) -> Option<Self> {
        bytes.chunks(size_of::<usize>()).map(Info::decode).collect()
    }
}

impl Info for String {
    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// Names with spaces or semicolons between them.
impl Info for Vec<String> {
    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(String::decode(bytes)?.split([' ', ';']).filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }
}

impl Info for Version {
    fn decode(bytes: &[u8]) -> Option<Self> {
        Self::find(&String::decode(bytes)?)
    }
}

impl Info for Vec<NameVersion> {
    fn decode(bytes: &[u8]) -> Option<Self> {
        let decode = |entry: &[u8]| {
            let (packed, name) = entry.split_at_checked(size_of::<u32>())?;
            let packed = u32::decode(packed)?;
            Some(NameVersion { name: String::decode(name)?, version: Version::new(packed >> 22, packed >> 12 & 0x3ff) })
        };
        bytes.chunks(size_of::<opencl_sys::cl_name_version>()).map(decode).collect()
    }
}

/// Runs a query, given as a function of the room, the place for the value and the place for its size.
pub(crate) fn fetch<T: Info>(name: &str, ask: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<T> {
    let mut size = 0;
    ask(0, std::ptr::null_mut(), &mut size)?;
    // Drivers store whole words, so the room is aligned for them.
    let mut room = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        ask(size, room.as_mut_ptr().cast(), std::ptr::null_mut())?;
    }
    T::decode(&bytemuck::cast_slice(&room)[..size])
        .ok_or_else(|| Error::refused(format!("the driver's answer to {name} is malformed ({size} bytes)")))
}

/// Asks `$function`, whose arguments before the query's name are live handles, for `$name`.
macro_rules! query {
    ($api:expr, $function:ident($($handle:expr),*), $name:ident) => {
        $crate::info::fetch(stringify!($name), |room, value, size| {
            // SAFETY: the handles are alive, and `value` is null or has `room` bytes.
            unsafe {
                $crate::api::call!(
                    $api, $function($($handle,)* opencl_sys::$name, room, value, size), "{}", stringify!($name)
                )
            }
        })
    };
}

/// Defines a method for each query of an object that has `api` and `raw`.
macro_rules! queries {
    ($function:ident; $($method:ident: $type:ty = $name:ident,)*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub fn $method(&self) -> $crate::Result<$type> {
            $crate::info::query!(self.api(), $function(self.raw()), $name)
        }
    )*};
}

/// Like `queries`, for those that are about one device.
macro_rules! device_queries {
    ($function:ident; $($method:ident: $type:ty = $name:ident,)*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub fn $method(&self, device: &$crate::Device) -> $crate::Result<$type> {
            let device = device.0.raw_for(self.api())?;
            $crate::info::query!(self.api(), $function(self.raw(), device), $name)
        }
    )*};
}

/// Like `queries`, and lists them all in `describe`.
macro_rules! described_queries {
    ($function:ident; $($method:ident: $type:ty = $name:ident,)*) => {
        $crate::info::queries!($function; $($method: $type = $name,)*);

        /// The name and the answer, as text, of every query that the driver answers.
        pub fn describe(&self) -> Vec<(&'static str, String)> {
            let answers = [$((stringify!($method), self.$method().map(|answer| $crate::info::Show::show(&answer)))),*];
            answers.into_iter().filter_map(|(name, answer)| Some((name, answer.ok()?))).collect()
        }
    };
}

pub(crate) use {described_queries, device_queries, queries, query};

/// Runs a function of the room, the place for the entries and the place for their number.
pub(crate) fn enumerate<T: Clone>(empty: T, ask: impl Fn(u32, *mut T, *mut u32) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    ask(0, std::ptr::null_mut(), &mut count)?;
    let mut entries = vec![empty; count as usize];
    if count > 0 {
        ask(count, entries.as_mut_ptr(), std::ptr::null_mut())?;
    }
    Ok(entries)
}
