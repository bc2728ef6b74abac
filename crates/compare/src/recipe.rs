//! How to build a recorded program on another machine.

use anyhow::{Context, Result, bail, ensure};
use cranecl_recording::includes::{directives, include_folder, normalise, words};
use cranecl_recording::{Key, Program, Recording, Unit};
use std::path::{Component, Path, PathBuf};

const MOST_STEPS: usize = 4096;

/// Options that let a compiler round as it likes.
pub const RELAXING: [&str; 3] = ["-cl-mad-enable", "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"];
const WITHOUT_FUSING: &str =
    "#pragma OPENCL FP_CONTRACT OFF\n#undef mad\n#define mad(a, b, c) ((a) * (b) + (c))\n#line 1\n";

pub enum Recipe {
    /// There is one unit unless they are linked, with these options.
    Sources { units: Vec<Unit>, link: Option<String> },
    /// One whose source the recorder never saw.
    Binary { binary: Key, options: String },
}

impl Recipe {
    pub fn of(recording: &Recording, program: Key) -> Result<Self> {
        let (mut units, mut link, mut pending) = (Vec::new(), None, vec![program]);
        for _ in 0..MOST_STEPS {
            let Some(next) = pending.pop() else {
                ensure!(!units.is_empty(), "its program is linked from nothing");
                return Ok(Self::Sources { units, link });
            };
            match recording.program(next)? {
                Program::Built(unit) => units.push(unit),
                Program::Compiled(unit) => {
                    link.get_or_insert_default();
                    units.push(unit);
                }
                // Libraries are taken apart, and only the last link is done.
                Program::Linked { inputs, options } => {
                    link.get_or_insert(if options.contains("-create-library") { String::new() } else { options });
                    pending.extend(inputs.iter().rev());
                }
                Program::Binary { binary, options } => match recording.origin(binary) {
                    Some(origin) => pending.push(origin),
                    None if next == program => return Ok(Self::Binary { binary, options }),
                    None => bail!("its program is linked from a binary that was made before the recording"),
                },
            }
        }
        bail!("its program is made in more than {MOST_STEPS} steps")
    }
}

/// A unit whose included files are on this disk.
pub struct Laid {
    pub source: Vec<u8>,
    /// Its paths are relative to the folder that it was laid in.
    pub options: Vec<String>,
    pub headers: Vec<(String, Vec<u8>)>,
}

/// Where a path of the recording machine goes. It cannot leave `root`.
fn mirrored(root: &Path, unit: &Unit, path: &Path) -> PathBuf {
    let absolute = normalise(&Path::new(&unit.folder).join(path));
    root.join(absolute.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
}

/// Writes the included files under `folder/root`, and points the options and any absolute `#include` there.
pub fn lay_out(recording: &Recording, unit: &Unit, folder: &Path, root: &Path) -> Result<Laid> {
    if unit.constants.is_some() {
        return Ok(Laid { source: recording.data(unit.source)?, options: words(&unit.options), headers: Vec::new() });
    }
    let text = |key| -> Result<Vec<u8>> {
        let mut text = recording.data(key)?;
        let absolute: Vec<_> = directives(&text).flatten().filter(|name| text[name.start] == b'/').collect();
        for name in absolute.into_iter().rev() {
            let path = mirrored(root, unit, String::from_utf8_lossy(&text[name.clone()]).as_ref().as_ref());
            text.splice(name, path.to_string_lossy().bytes());
        }
        Ok(text)
    };
    let make = |path: &Path| std::fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()));
    for (path, key) in &unit.files {
        let path = folder.join(mirrored(root, unit, path.as_ref()));
        make(path.parent().unwrap_or(folder))?;
        std::fs::write(&path, text(*key)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (mut options, mut searched) = (Vec::new(), vec![PathBuf::new()]);
    for word in words(&unit.options) {
        match include_folder(&word) {
            Some(path) => searched.push(path),
            None => options.push(with_mirrored_macro(word, unit, root)),
        }
    }
    if !unit.files.is_empty() {
        options.push("-I .".into());
        for path in searched.iter().map(|path| mirrored(root, unit, path)) {
            // Even an empty one may be on the way to a file, as in `../common.h`.
            make(&folder.join(&path))?;
            let path = path.to_string_lossy();
            options.push(if path.contains([' ', '\'']) { format!("-I {path:?}") } else { format!("-I {path}") });
        }
    }
    let headers = unit.headers.iter().map(|(name, key)| Ok((name.clone(), text(*key)?)));
    Ok(Laid { source: text(unit.source)?, options, headers: headers.collect::<Result<_>>()? })
}

/// A macro whose value is the absolute path of an included file or its folder is there for a computed `#include`.
fn with_mirrored_macro(word: String, unit: &Unit, root: &Path) -> String {
    let Some(start) = word.find('/').filter(|_| word.starts_with("-D")) else { return word };
    let (name, value) = word.split_at(start);
    let path = Path::new(value.trim_end_matches(['"', '\'', '\\', '>']));
    let is_value = name.trim_end_matches(['"', '\'', '\\', '<']).ends_with('=');
    if is_value && unit.files.iter().any(|(file, _)| Path::new(file).starts_with(path)) {
        return format!("{name}{}{value}", root.display());
    }
    word
}

impl Laid {
    /// Makes it round after every operation that the source spells out. A module only loses its options.
    pub fn without_fusing(mut self, unit: &Unit) -> Self {
        self.options.retain(|word| !RELAXING.contains(&word.as_str()));
        if unit.constants.is_some() {
            return self;
        }
        let source = self.source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.source);
        Self { source: [WITHOUT_FUSING.as_bytes(), source].concat(), ..self }
    }

    /// Without the options that belong to another vendor.
    pub fn options_for(&self, platform: &str) -> String {
        let is_foreign = |word: &str| {
            let vendors = [("-cl-nv-", "NVIDIA"), ("-cl-intel-", "Intel")];
            vendors.iter().any(|(prefix, vendor)| word.starts_with(prefix) && !platform.contains(vendor))
        };
        self.options.iter().map(String::as_str).filter(|word| !is_foreign(word)).collect::<Vec<_>>().join(" ")
    }
}
