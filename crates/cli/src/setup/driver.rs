//! The driver's library: beside the program, or inside it.

use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

pub const FILE: &str = "libcranecl.so";

#[cfg(feature = "carry")]
const CARRIED: &[u8] = cranecl_carry::shared_library!(cranecl);
#[cfg(not(feature = "carry"))]
const CARRIED: &[u8] = &[];

fn beside() -> Result<Option<PathBuf>> {
    let program = std::env::current_exe().context("cannot tell where this program is")?;
    let folder = program.parent().unwrap_or(&program);
    // Cargo builds it in `deps`, and `cargo run` does not copy it up.
    let found = ["deps", ".", "../lib"].iter().find_map(|place| folder.join(place).join(FILE).canonicalize().ok());
    ensure!(found.is_some() || !CARRIED.is_empty(), "cannot find {FILE} in {} or in ../lib", folder.display());
    Ok(found)
}

pub fn bytes() -> Result<Vec<u8>> {
    let Some(path) = beside()? else { return Ok(CARRIED.to_vec()) };
    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

/// A file for other processes to load.
pub fn path() -> Result<PathBuf> {
    if let Some(path) = beside()? {
        return Ok(path);
    }
    let path = cache(CARRIED)?.join(FILE);
    super::put(&path, CARRIED).map(|()| path)
}

/// A folder in the user's cache, for files that depend only on `key`.
pub fn cache(key: &[u8]) -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache folder: set HOME or XDG_CACHE_HOME")?;
    Ok(std::path::absolute(cache)?.join(format!("cranecl/{:08x}", crc32fast::hash(key))))
}
