//! What `--on` and `--device` choose.

pub use crate::setup::driver::path as driver_library;
use anyhow::{Context, Result, bail};
use cranecl_binding::{Device, Library, Platform};
use cranecl_runtime::Profile;
use std::env::consts::DLL_PREFIX;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The name of the built-in platform.
pub const OWN: &str = "cranecl";

#[derive(clap::Args)]
pub struct On {
    /// Part of a platform's name, or a library's path
    #[arg(long, value_name = "PLATFORM", default_value = OWN)]
    pub on: String,
}

impl On {
    pub fn device(&self) -> Result<Device> {
        first_device(find(&self.on)?)
    }
}

pub fn first_device(platform: Platform) -> Result<Device> {
    platform.devices()?.into_iter().next().with_context(|| format!("{platform:?} has no device"))
}

/// Makes cranecl offer these profiles, here and in child processes. No other thread may be running.
pub fn offer(profiles: &[String]) -> Result<()> {
    let checked = |profile: &String| {
        Profile::load(profile)?;
        // A child may change its working directory.
        let is_built_in = Profile::BUILT_IN.iter().any(|name| name.eq_ignore_ascii_case(profile));
        anyhow::Ok(if is_built_in { profile.into() } else { std::path::absolute(profile)?.into_os_string() })
    };
    let profiles = profiles.iter().map(checked).collect::<Result<Vec<OsString>>>()?;
    if !profiles.is_empty() {
        // SAFETY: `main` calls this before anything starts a thread.
        unsafe { std::env::set_var("CRANECL_DEVICES", profiles.join(",".as_ref())) };
    }
    Ok(())
}

fn own() -> Result<Platform> {
    Library::embedded()?.platforms().first().copied().context("the built-in driver has no platform")
}

/// The built-in platform, and then the system's if it has a loader.
pub fn all() -> Result<Vec<Platform>> {
    Ok(Platform::all()?)
}

fn is_path(wanted: &str) -> bool {
    wanted.contains('/') || Path::new(wanted).is_file()
}

/// The platform that `--on` names.
pub fn find(wanted: &str) -> Result<Platform> {
    if wanted.eq_ignore_ascii_case(OWN) {
        return own();
    }
    if is_path(wanted) {
        // SAFETY: the user asks for this library to be run.
        let library = unsafe { Library::open(std::path::absolute(wanted)?)? };
        return library.platforms().first().copied().with_context(|| format!("{wanted} offers no platform"));
    }
    let (platforms, part) = (all()?, wanted.to_lowercase());
    let mentions = |text: cranecl_binding::Result<String>| text.is_ok_and(|text| text.to_lowercase().contains(&part));
    // The suffix is the short name by which some are known, such as POCL.
    let found = platforms.iter().find(|platform| mentions(platform.name()) || mentions(platform.icd_suffix()));
    match found {
        Some(platform) => Ok(*platform),
        None => {
            let names: Vec<_> = platforms.iter().filter_map(|platform| platform.name().ok()).collect();
            bail!("no platform's name contains \"{wanted}\"; there are: {}", names.join(", "))
        }
    }
}

/// A short heading for each choice of `--on`: a library's name if that tells them apart.
pub fn labels(choices: &[String]) -> Vec<String> {
    let short = |choice: &String| {
        let Some((_, file)) = choice.rsplit_once('/') else { return choice.clone() };
        file.trim_start_matches(DLL_PREFIX).split('.').next().unwrap_or(file).to_owned()
    };
    let shorts: Vec<_> = choices.iter().map(short).collect();
    let label = |(index, name): (usize, &String)| {
        let is_shared = shorts.iter().filter(|other| *other == name).count() > 1;
        if is_shared { format!("{name} #{}", index + 1) } else { name.clone() }
    };
    shorts.iter().enumerate().map(label).collect()
}

/// The file of the driver that `--on` names.
pub fn library(wanted: &str) -> Result<PathBuf> {
    let platform = find(wanted)?;
    if wanted.eq_ignore_ascii_case(OWN) || platform == own()? {
        return driver_library();
    }
    if is_path(wanted) {
        return Ok(std::path::absolute(wanted)?);
    }
    // SAFETY: the handle of an installable driver starts with the address of its table, and the name that `dladdr`
    // gives lasts while the library is loaded.
    unsafe {
        let table = *platform.raw().cast::<*const cranecl_binding::sys::cl_icd::cl_icd_dispatch>();
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = (*table).clGetPlatformInfo.is_some_and(|function| libc::dladdr(function as _, &mut found) != 0);
        anyhow::ensure!(is_found, "cannot tell which library {wanted} is: give its path");
        Ok(std::path::absolute(OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()))?)
    }
}
