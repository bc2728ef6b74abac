//! The one platform, and what loaders need to find it.

use super::prelude::*;
use super::recording;
use crate::dispatch::{DISPATCH, extension_function};
use crate::parameter::Parameter;
use opencl_sys::cl_icd::cl_icd_dispatch;
use runtime::Version;
use std::sync::OnceLock;

pub const NAME: &str = "cranecl";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// Those that are the platform's own, whatever its devices have.
const EXTENSIONS: [&str; 1] = ["cl_khr_icd"];

static PLATFORM: &cl_icd_dispatch = &DISPATCH;

/// A parameter that names our platform. So does null, as there is no other to choose.
pub struct Platform;

impl Platform {
    pub fn handle() -> cl_platform_id {
        (&raw const PLATFORM).cast_mut().cast()
    }

    pub fn devices() -> &'static [Ref<Device>] {
        static DEVICES: OnceLock<Vec<Ref<Device>>> = OnceLock::new();
        let with_handle = |inner| Ref::new(Device { inner, parent: None, partition: Vec::new() }).ok();
        DEVICES.get_or_init(|| runtime::Device::from_environment().into_iter().filter_map(with_handle).collect())
    }

    /// The entry points of 3.0 are there for any device.
    fn version() -> Version {
        Self::devices().iter().map(|device| device.inner.profile().version).fold(Version::V3_0, Ord::max)
    }

    /// Its own, and those that all its devices have.
    fn extensions() -> Vec<&'static str> {
        let devices = Self::devices();
        let first = devices.first().map_or(&[][..], |device| device.inner.extensions()).iter().copied();
        let shared =
            first.filter(|name| !EXTENSIONS.contains(name) && devices.iter().all(|device| device.inner.has(name)));
        EXTENSIONS.into_iter().chain(shared).collect()
    }
}

impl Parameter for Platform {
    type Raw = cl_platform_id;

    unsafe fn from_raw(raw: cl_platform_id, _: &'static str) -> Result<Self> {
        require!(raw.is_null() || raw == Self::handle(), InvalidPlatform, "the platform {raw:?} is not ours");
        Ok(Self)
    }
}

pub fn numeric(version: Version) -> cl_version {
    make_version(version as u32 / 100, version as u32 / 10 % 10, 0)
}

/// Such as `OpenCL 3.1 cranecl 0.1.0`.
pub fn version_text(of: &str, version: Version) -> Answer {
    let number = numeric(version);
    text(format!("{of} {}.{} {NAME} {RELEASE}", version_major(number), version_minor(number)))
}

pub fn extension_versions(extensions: &[&str]) -> Answer {
    let version = |name| match name {
        recording::EXTENSION => recording::EXTENSION_VERSION,
        "cl_khr_integer_dot_product" => make_version(2, 0, 0),
        _ => make_version(1, 0, 0),
    };
    named_versions(extensions.iter().map(|&name| (name, version(name))))
}

fn list_platforms(room: u32, platforms: Out<cl_platform_id>, count: Out<u32>) -> Result<()> {
    require!(
        !platforms.is_null() || !count.is_null(),
        InvalidValue,
        "neither the platforms nor their number is asked for"
    );
    platforms.set_list(room, count, [Platform::handle()].into_iter())
}

calls!(
    /// Lists the driver's one platform.
    fn clIcdGetPlatformIDsKHR(room: u32, platforms: Out<cl_platform_id>, count: Out<u32>) -> Result<()> {
        list_platforms(room, platforms, count)
    }

    fn clGetPlatformIDs(room: u32, platforms: Out<cl_platform_id>, count: Out<u32>) -> Result<()> {
        list_platforms(room, platforms, count)
    }

    fn clUnloadCompiler() -> Result<()> {
        Ok(())
    }

    fn clUnloadPlatformCompiler(platform: cl_platform_id) -> Result<()> {
        require!(platform == Platform::handle(), InvalidPlatform, "the platform {platform:?} is not ours");
        Ok(())
    }
);

queries!(
    fn clGetPlatformInfo(_platform: Platform, query: u32) -> Result<Answer> {
        Ok(match query {
            CL_PLATFORM_PROFILE => text("FULL_PROFILE"),
            CL_PLATFORM_VERSION => version_text("OpenCL", Platform::version()),
            CL_PLATFORM_NUMERIC_VERSION => uint(numeric(Platform::version())),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => text(NAME),
            CL_PLATFORM_EXTENSIONS => text(Platform::extensions().join(" ")),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(&Platform::extensions()),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => ulong(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => text("CRANECL"),
            _ => return Err(unknown(query)),
        })
    }
);

c_function! {
    fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
        // SAFETY: the caller has promised that it is null or a string.
        let name = unsafe { In::from_raw(name, "func_name") }.and_then(|name| name.text());
        name.ok().and_then(|name| extension_function(&name)).unwrap_or_default()
    }
}

c_function! {
    fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: *const c_char) -> *mut c_void {
        // SAFETY: the caller's promise is passed on.
        let function = unsafe { clGetExtensionFunctionAddress(name) };
        if platform == Platform::handle() { function } else { std::ptr::null_mut() }
    }
}
