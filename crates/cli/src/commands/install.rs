//! `cranecl install` and `cranecl uninstall`

use super::env::Format;
use crate::setup::{ICD_FILE, LOADER, SYSTEM_VENDORS, driver, environment, icd_files, naming, put};
use anyhow::{Context, Result, ensure};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Starts the names of a user's copies of the system's `.icd` files.
const COPY: &str = "system-";

#[derive(clap::Args)]
struct Scope {
    /// For this user, who must set one variable. The default, except for root
    #[arg(long, conflicts_with_all = ["system", "root"])]
    user: bool,
    /// For every user. The default for root
    #[arg(long)]
    system: bool,
    /// For every user of the system that is mounted at this folder
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
}

struct Places {
    is_user: bool,
    library: PathBuf,
    vendors: PathBuf,
    /// What our `.icd` file holds.
    entry: Vec<u8>,
}

impl Scope {
    fn places(&self) -> Result<Places> {
        // SAFETY: it only returns a number.
        let is_root = unsafe { libc::geteuid() } == 0;
        if self.user || !(self.system || self.root.is_some() || is_root) {
            let data = dirs::data_dir().context("there is no data folder: set HOME or XDG_DATA_HOME")?;
            let home = std::path::absolute(data)?.join("cranecl");
            let library = home.join(driver::FILE);
            return Ok(Places { is_user: true, entry: naming(&library), library, vendors: home.join("vendors") });
        }
        let root = std::path::absolute(self.root.as_deref().unwrap_or("/".as_ref()))?;
        let library = Path::new("usr/local/lib/cranecl").join(driver::FILE);
        let entry = naming(&Path::new("/").join(&library));
        Ok(Places { is_user: false, library: root.join(library), vendors: root.join(&SYSTEM_VENDORS[1..]), entry })
    }
}

impl Places {
    /// What the `.icd` file of our name holds, if a package or a person made it.
    fn foreign_entry(&self) -> Option<String> {
        let entry = std::fs::read(self.vendors.join(ICD_FILE)).ok().filter(|entry| *entry != self.entry)?;
        Some(String::from_utf8_lossy(&entry).trim().to_owned())
    }

    fn copies(&self) -> Vec<PathBuf> {
        let is_copy = |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(COPY));
        icd_files(&self.vendors).into_iter().flatten().filter(|file| self.is_user && is_copy(file)).collect()
    }

    /// The user's folder replaces the system's, and must not hide its drivers.
    fn copy_system_entries(&self) -> Result<()> {
        self.copies().iter().try_for_each(std::fs::remove_file)?;
        for file in icd_files(SYSTEM_VENDORS.as_ref()).into_iter().flatten().filter(|file| !file.ends_with(ICD_FILE)) {
            let (Some(name), Ok(entry)) = (file.file_name(), std::fs::read(&file)) else { continue };
            put(&self.vendors.join(format!("{COPY}{}", name.display())), &entry)?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    scope: Scope,
}

impl Install {
    pub fn run(self) -> Result<ExitCode> {
        let places = self.scope.places()?;
        let file = places.vendors.join(ICD_FILE);
        let foreign = places.foreign_entry();
        ensure!(
            foreign.is_none(),
            "{} already names {}; remove that first",
            file.display(),
            foreign.unwrap_or_default()
        );
        for (path, bytes) in [(&places.library, &driver::bytes()?), (&file, &places.entry)] {
            put(path, bytes)?;
            println!("installed {}", path.display());
        }
        if places.is_user {
            places.copy_system_entries()?;
            let line = Format::Sh.line(&environment::vendors(&places.vendors))?;
            print!("Loaders look in no user's folder by themselves. Add this to your shell's profile:\n{line}");
        }
        if self.scope.root.is_none() && environment::find_loader().is_err() {
            eprintln!(
                "warning: there is no {LOADER}: install one (Debian's is ocl-icd-libopencl1), or use `cranecl run`"
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    scope: Scope,
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let places = self.scope.places()?;
        let (mut files, file) = (places.copies(), places.vendors.join(ICD_FILE));
        match places.foreign_entry() {
            Some(other) => println!("kept {}, which names {other}", file.display()),
            None => files.push(file),
        }
        files.push(places.library.clone());
        files.retain(|file| !file.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound));
        for file in &files {
            std::fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
            println!("removed {}", file.display());
        }
        // A folder that still holds something stays.
        let folders = places.is_user.then_some(&*places.vendors).into_iter().chain(places.library.parent());
        folders.for_each(|folder| _ = std::fs::remove_dir(folder));
        match (files.is_empty(), places.is_user) {
            (true, _) => println!("nothing was installed at {}", places.library.display()),
            (false, true) => {
                println!("Remove OCL_ICD_VENDORS from your shell's profile, or it will hide every driver.")
            }
            (false, false) => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}
