//! Loading the system's loader, or one driver.

use crate::api::{Api, Source, checked};
use crate::info::enumerate;
use crate::{Code, Error, ErrorKind, Platform, Result, Version, lock};
use opencl_sys::cl_platform_id;
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::sync::Mutex;

type ListPlatforms = unsafe extern "C" fn(u32, *mut cl_platform_id, *mut u32) -> i32;
type FindExtension = unsafe extern "C" fn(*const c_char) -> Option<ListPlatforms>;

const LOADER: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

/// An OpenCL library and its platforms. It stays loaded for ever, since drivers leave threads running.
#[derive(Clone, Debug)]
pub struct Library {
    platforms: Vec<Platform>,
}

impl Library {
    /// The system's loader, with every installed driver.
    pub fn system() -> Result<Self> {
        // SAFETY: the system's library of this name is an OpenCL loader.
        unsafe { Self::open(LOADER) }
    }

    /// A loader, or one installable driver with no loader in between. Several may be open side by side.
    ///
    /// ```
    /// // SAFETY: there is no such file.
    /// let missing = unsafe { cranecl_binding::Library::open("./no-such-driver.so") };
    /// assert!(missing.unwrap_err().to_string().starts_with("cannot load ./no-such-driver.so"));
    /// ```
    ///
    /// # Safety
    /// Loading a library runs its code. If it has OpenCL's functions, they must behave as specified.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failure = |reason| Error::from(ErrorKind::Load { library: path.display().to_string(), reason });
        let explain = |error: libloading::Error| match std::error::Error::source(&error) {
            Some(cause) => failure(cause.to_string()),
            None => failure(error.to_string()),
        };
        // SAFETY: the caller vouches for the library, and each symbol has the type that the headers give it.
        unsafe {
            let library = std::mem::ManuallyDrop::new(libloading::Library::new(path).map_err(explain)?);
            let find = library.get::<FindExtension>("clGetExtensionFunctionAddress").ok();
            if let Some(list) = find.and_then(|find| find(c"clIcdGetPlatformIDsKHR".as_ptr())) {
                return Self::new(list, Source::Table);
            }
            let list = library.get::<ListPlatforms>("clGetPlatformIDs");
            Self::new(*list.map_err(|_| failure("it is not an OpenCL library".into()))?, Source::Symbols(&library))
        }
    }

    /// cranecl's own driver, linked into this program.
    #[cfg(feature = "embedded")]
    pub fn embedded() -> Result<Self> {
        // SAFETY: this is an installable driver.
        unsafe { Self::new(cranecl::clIcdGetPlatformIDsKHR, Source::Table) }
    }

    pub fn platforms(&self) -> &[Platform] {
        &self.platforms
    }

    /// # Safety
    /// `list` gives the platforms of `source`, which is never unloaded.
    unsafe fn new(list: ListPlatforms, source: Source) -> Result<Self> {
        /// One `Api` for each pair of a library and a platform, so that its address identifies the platform.
        static KNOWN: Mutex<Vec<(usize, &'static Api)>> = Mutex::new(Vec::new());

        // Held throughout, because the first call of some loaders and drivers is not thread-safe.
        let mut known = lock(&KNOWN);
        let listed = enumerate(std::ptr::null_mut::<c_void>(), |room, ids, count| {
            // SAFETY: `ids` is null or has `room` entries.
            checked("clGetPlatformIDs", Some(list), |list| unsafe { list(room, ids, count) }, String::new)
        });
        let ids = match listed {
            Err(error) if error.code() == Some(Code::PLATFORM_NOT_FOUND_KHR) => Vec::new(),
            listed => listed?,
        };
        let mut platform = |id| {
            if let Some((_, api)) = known.iter().find(|(library, api)| (*library, api.platform) == (list as usize, id))
            {
                return Ok(Platform(api));
            }
            // SAFETY: every platform implements 1.0, and the version that it reports.
            let api = unsafe {
                let oldest = Api::new(source, id, Version::new(1, 0));
                Api::new(source, id, version_of(&oldest)?)
            };
            let api = &*Box::leak(Box::new(api));
            known.push((list as usize, api));
            Ok(Platform(api))
        };
        Ok(Self { platforms: ids.into_iter().map(&mut platform).collect::<Result<_>>()? })
    }
}

fn version_of(api: &Api) -> Result<Version> {
    crate::info::query!(api, clGetPlatformInfo(api.platform), CL_PLATFORM_VERSION)
}
