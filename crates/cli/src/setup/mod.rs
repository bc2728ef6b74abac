//! Making the driver known to other programs: where its library is, and what a loader needs to find it.

pub mod driver;
pub mod environment;

use anyhow::{Context, Result};
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const LOADER: &str = "libOpenCL.so.1";
pub const ICD_FILE: &str = "cranecl.icd";
pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// The contents of a `.icd` file.
pub fn naming(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_bytes(), b"\n"].concat()
}

/// Makes a file that anyone can read. It replaces an old one in a single step, since programs may have that mapped.
pub fn put(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        std::fs::create_dir_all(folder)?;
        missing.iter().try_for_each(|folder| std::fs::set_permissions(folder, Permissions::from_mode(0o755)))?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(Permissions::from_mode(0o644))?;
        file.persist(path)?;
        std::io::Result::Ok(())
    };
    if std::fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The files in a folder that a loader would read, in order.
pub fn icd_files(folder: &Path) -> std::io::Result<Vec<std::path::PathBuf>> {
    let mut files = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "icd"));
    files.sort();
    Ok(files)
}
