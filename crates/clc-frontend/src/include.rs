//! Where `#include` finds its files.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

/// Supplies the files that a program includes.
pub trait Resolver {
    /// The contents of the file at `path`, if there is one. For each `#include` the preprocessor tries, in order: the
    /// including file's folder, the working directory (the path as written), and each `-I` folder.
    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

/// Finds no files.
pub struct NoIncludes;

impl Resolver for NoIncludes {
    fn read(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }
}

/// Finds embedded headers, and then files on disk.
#[derive(Default)]
pub struct Files<'a> {
    /// The names and contents of `clCompileProgram`'s headers. The first of a name wins.
    pub embedded: &'a [(&'a str, &'a [u8])],
}

impl Resolver for Files<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let wanted = normalise(path);
        if let Some((_, contents)) = self.embedded.iter().find(|(name, _)| normalise(Path::new(name)) == wanted) {
            return Some(contents.to_vec());
        }
        // A device or a pipe could block for ever.
        if !path.is_file() {
            return None;
        }
        let mut contents = Vec::new();
        let file = std::fs::File::open(path).ok()?;
        file.take(crate::limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut contents).ok()?;
        Some(contents)
    }
}

/// Removes `.` and `folder/..` from a path, without looking at the disk.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
