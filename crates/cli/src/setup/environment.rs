//! The variables with which a program sees one driver alone.

use super::{ICD_FILE, LOADER, driver, naming, put};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

/// A name, and its value unless it is to be unset.
pub type Variable = (&'static str, Option<OsString>);

const STAND_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libOpenCL.so.1"));

/// The variables that make `library` the only driver. They point to files that this puts in `folder`.
pub fn only(library: &Path, folder: &Path) -> Result<Vec<Variable>> {
    // ocl-icd would take the library's path, but Khronos's loader wants a folder, and adds OCL_ICD_FILENAMES to it.
    put(&folder.join(ICD_FILE), &naming(library))?;
    let mut variables = vec![vendors(folder), ("OCL_ICD_FILENAMES", None)];
    if let Some(path) = loader_path(library, folder)? {
        variables.push(("LD_LIBRARY_PATH", Some(path)));
    }
    Ok(variables)
}

pub fn vendors(folder: &Path) -> Variable {
    // The slash is for older Khronos loaders, which join a file's name straight on.
    ("OCL_ICD_VENDORS", Some(folder.join("").into()))
}

/// If the machine has no loader, puts a stand-in in `folder`, and gives the search path that leads to it.
fn loader_path(library: &Path, folder: &Path) -> Result<Option<OsString>> {
    // An outer `cranecl run` has a stand-in too, which leads to its own driver.
    let inherited = std::env::var_os("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
    let (stand_ins, others): (Vec<_>, Vec<_>) =
        inherited.iter().flat_map(std::env::split_paths).partition(|place| is_stand_in(&place.join(LOADER)));
    if stand_ins.is_empty() && find_loader().is_ok() {
        return Ok(None);
    }
    put(&folder.join(LOADER), STAND_IN)?;
    for (name, target) in [("libOpenCL.so", Path::new(LOADER)), (driver::FILE, library)] {
        match std::os::unix::fs::symlink(target, folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked.with_context(|| format!("cannot make a link in {}", folder.display()))?,
        }
    }
    Ok(Some(std::env::join_paths([folder.to_owned()].into_iter().chain(others))?))
}

pub fn is_stand_in(loader: &Path) -> bool {
    loader.is_file() && loader.with_file_name(ICD_FILE).exists()
}

/// The file that programs get as their loader. Loading one does not yet load its drivers.
pub fn find_loader() -> Result<std::path::PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the system's library of this name is an OpenCL loader. It stays loaded while its name is copied.
    unsafe {
        let loader = libloading::Library::new(LOADER)?;
        let function = *loader.get::<*const libc::c_void>("clGetPlatformIDs")?;
        let mut found: libc::Dl_info = std::mem::zeroed();
        anyhow::ensure!(libc::dladdr(function, &mut found) != 0, "cannot tell where {LOADER} is");
        let file = Path::new(std::ffi::OsStr::from_bytes(std::ffi::CStr::from_ptr(found.dli_fname).to_bytes()));
        // The stand-in's functions are the driver's, in the same folder.
        Ok(file.with_file_name(LOADER))
    }
}
