//! Platforms.

use crate::api::{Api, call};
use crate::info::{described_queries, enumerate};
use crate::{Code, Device, Library, NameVersion, Result, Version};
use opencl_sys::{CL_DEVICE_TYPE_ALL, cl_platform_id};
use std::fmt;

/// One driver.
#[derive(Clone, Copy)]
pub struct Platform(pub(crate) &'static Api);

impl Platform {
    /// The platforms of the system's loader. With the `embedded` feature cranecl's comes first, and the loader may be
    /// missing.
    pub fn all() -> Result<Vec<Self>> {
        let system = Library::system().map(|library| library.platforms().to_vec());
        #[cfg(feature = "embedded")]
        let system = Library::embedded().map(|own| [own.platforms(), &system.unwrap_or_default()].concat());
        system
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let ids = enumerate(std::ptr::null_mut(), |room, ids, count| {
            // SAFETY: `ids` is null or has `room` entries.
            unsafe { call!(self.0, clGetDeviceIDs(self.raw(), CL_DEVICE_TYPE_ALL, room, ids, count)) }
        });
        match ids {
            Err(error) if error.code() == Some(Code::DEVICE_NOT_FOUND) => Ok(Vec::new()),
            ids => Ok(ids?.into_iter().map(|id| Device::named(self.0, id)).collect()),
        }
    }

    /// The newest version of the API that it implements. Its devices may be older.
    pub fn version(&self) -> Version {
        self.0.version
    }

    pub fn api(&self) -> &'static Api {
        self.0
    }

    pub fn raw(&self) -> cl_platform_id {
        self.0.platform
    }

    /// The same platform with its calls going through another table, as a loader's layer would have them.
    ///
    /// # Safety
    /// The functions behave as those of [`api`](Self::api) do.
    pub unsafe fn through(&self, functions: opencl_sys::cl_icd::cl_icd_dispatch) -> Self {
        Self(Box::leak(Box::new(Api { platform: self.0.platform, version: self.0.version, functions })))
    }

    described_queries! { clGetPlatformInfo;
        name: String = CL_PLATFORM_NAME,
        vendor: String = CL_PLATFORM_VENDOR,
        version_text: String = CL_PLATFORM_VERSION,
        profile: String = CL_PLATFORM_PROFILE,
        extensions: Vec<String> = CL_PLATFORM_EXTENSIONS,
        extensions_with_version: Vec<NameVersion> = CL_PLATFORM_EXTENSIONS_WITH_VERSION,
        host_timer_resolution: u64 = CL_PLATFORM_HOST_TIMER_RESOLUTION,
        icd_suffix: String = CL_PLATFORM_ICD_SUFFIX_KHR,
    }
}

impl PartialEq for Platform {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Platform {}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.name().unwrap_or_default()).finish()
    }
}
