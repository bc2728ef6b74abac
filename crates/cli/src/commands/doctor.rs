//! `cranecl doctor` retraces the steps of a loader, and says where they go wrong.

use crate::platforms::OWN;
use crate::setup::environment::{find_loader, is_stand_in};
use crate::setup::{LOADER, SYSTEM_VENDORS, icd_files};
use anyhow::{Result, bail, ensure};
use cranecl_binding::Library;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        println!("Loader");
        let loader = find_loader();
        match &loader {
            Ok(file) if is_stand_in(file) => println!("  {} is cranecl's stand-in", file.display()),
            Ok(file) => println!("  {}", file.display()),
            Err(error) => problem(&format!("{error:#}")),
        }
        println!("Variables");
        let is_relevant = |name: &str| {
            ["OCL_ICD_", "OPENCL_", "CRANECL_", "LD_LIBRARY_PATH"].iter().any(|start| name.starts_with(start))
        };
        let mut variables: Vec<_> =
            std::env::vars_os().filter(|(name, _)| is_relevant(&name.to_string_lossy())).collect();
        variables.sort();
        variables.iter().for_each(|(name, value)| println!("  {}={}", name.display(), value.display()));
        if variables.is_empty() {
            println!("  none is set");
        }
        println!("Drivers");
        let is_registered = drivers().iter().any(|platform| is_own(platform));
        println!("What programs see");
        let seen = if loader.is_ok() { probe("through the loader", LOADER.as_ref()) } else { Vec::new() };
        let is_usable = seen.iter().any(|platform| is_own(platform) && !platform.ends_with(NO_DEVICE));
        println!(
            "{}",
            match () {
                () if is_usable => "cranecl is ready.",
                () if loader.is_err() =>
                    "There is no loader. Install one (Debian's is ocl-icd-libopencl1), or use `cranecl run`, which needs none.",
                () if seen.iter().any(|platform| is_own(platform)) => "cranecl has no device. Check CRANECL_DEVICES.",
                () if is_registered =>
                    "cranecl works, but this loader does not list it. Use `cranecl run` or `cranecl env`, which suit any loader.",
                () =>
                    "No working entry names cranecl. Mend any problem above, or use `cranecl install`, `env` or `run`.",
            }
        );
        Ok(super::exit_code(is_usable))
    }
}

const NO_DEVICE: &str = "no device";

fn is_own(platform: &str) -> bool {
    platform.split_once(':').is_some_and(|(name, _)| name == OWN)
}

fn problem(text: &str) {
    println!("  problem: {}", text.trim().replace('\n', "\n    "));
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Tries each driver that a loader would, and gives their platforms.
fn drivers() -> Vec<String> {
    let mut platforms = Vec::new();
    for library in variable("OCL_ICD_FILENAMES").iter().flat_map(std::env::split_paths) {
        platforms.extend(probe("OCL_ICD_FILENAMES (which ocl-icd 2.3.1 ignores)", &library));
    }
    let folder = variable("OPENCL_VENDOR_PATH").unwrap_or(SYSTEM_VENDORS.into());
    let chosen = variable("OCL_ICD_VENDORS").unwrap_or(folder.clone());
    if chosen != Path::new(SYSTEM_VENDORS) {
        println!("  the variables hide {SYSTEM_VENDORS}");
    }
    if chosen.is_dir() || chosen == folder {
        match icd_files(&chosen) {
            Ok(files) if files.is_empty() => problem(&format!("no file in {} ends in .icd", chosen.display())),
            Ok(files) => platforms.extend(files.iter().flat_map(|file| entry(file))),
            Err(error) => problem(&format!("cannot read {}: {error}", chosen.display())),
        }
    } else {
        println!("  OCL_ICD_VENDORS is not a folder, which only ocl-icd accepts");
        platforms.extend(match folder.join(&chosen) {
            _ if chosen.extension().is_none_or(|extension| extension != "icd") => probe("OCL_ICD_VENDORS", &chosen),
            file if file.exists() => entry(&file),
            _ => entry(&chosen),
        });
    }
    platforms
}

fn entry(file: &Path) -> Vec<String> {
    let library = || {
        let text = std::fs::read(file)?;
        let name = text.strip_suffix(b"\n").unwrap_or(&text);
        ensure!(!name.is_empty(), "it is empty");
        if name != name.trim_ascii() || name.contains(&b'\n') || name.starts_with("\u{feff}".as_bytes()) {
            bail!("loaders take all of \"{}\" as the library's name", name.escape_ascii());
        }
        Ok(PathBuf::from(OsStr::from_bytes(name)))
    };
    let library = library().inspect_err(|error| problem(&format!("{}: {error}", file.display())));
    library.map_or(Vec::new(), |library| probe(&file.display().to_string(), &library))
}

/// Lists a library's platforms from another process, which a broken driver can crash.
fn probe(source: &str, library: &Path) -> Vec<String> {
    println!("  {source}: {}", library.display());
    let ask = || Command::new(std::env::current_exe()?).args(["doctor-worker", "--"]).arg(library).output();
    let output = match ask() {
        Ok(output) => output,
        Err(error) => {
            problem(&format!("cannot start a process: {error}"));
            return Vec::new();
        }
    };
    let platforms: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    platforms.iter().for_each(|platform| println!("    {platform}"));
    match String::from_utf8_lossy(&output.stderr).trim() {
        said if output.status.code().is_none() => problem(&format!("it crashed with {}\n{said}", output.status)),
        "" => {}
        said => problem(said.trim_start_matches("error: ")),
    }
    platforms
}

#[derive(clap::Args)]
pub struct Worker {
    library: PathBuf,
}

impl Worker {
    pub fn run(self) -> Result<ExitCode> {
        // SAFETY: this is the loader, or a library that it would run.
        let library = unsafe { Library::open(&self.library)? };
        ensure!(!library.platforms().is_empty(), "it offers no platform");
        for platform in library.platforms() {
            let names = platform.devices()?.iter().map(|device| device.name()).collect::<Result<Vec<_>, _>>()?;
            println!("{}: {}", platform.name()?, if names.is_empty() { NO_DEVICE.into() } else { names.join(", ") });
        }
        Ok(ExitCode::SUCCESS)
    }
}
