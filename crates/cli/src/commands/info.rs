//! `cranecl info`

use crate::platforms;
use anyhow::Result;
use cranecl_binding::{Device, Platform};
use indicatif::HumanBytes;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this platform: part of its name, or a library's path
    #[arg(long, value_name = "PLATFORM")]
    on: Vec<String>,
    /// Print the answer to every query
    #[arg(long)]
    all: bool,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let chosen = if self.on.is_empty() {
            platforms::all()?
        } else {
            self.on.iter().map(|wanted| platforms::find(wanted)).collect::<Result<_>>()?
        };
        // One broken driver should not hide the others.
        let errors: Vec<_> =
            chosen.iter().filter_map(|platform| Some((platform, self.print(platform).err()?))).collect();
        for (platform, error) in &errors {
            eprintln!("error: {platform:?}: {error:#}");
        }
        Ok(super::exit_code(errors.is_empty()))
    }

    fn print(&self, platform: &Platform) -> Result<()> {
        println!("{} ({})", platform.name()?, platform.version_text()?.trim());
        if self.all {
            print_rows(2, platform.describe());
        }
        for device in platform.devices()? {
            println!("  {}", device.name()?);
            print_rows(4, if self.all { device.describe() } else { summary(&device)? });
        }
        Ok(())
    }
}

fn summary(device: &Device) -> Result<Vec<(&'static str, String)>> {
    let (global, largest) = (HumanBytes(device.global_mem_size()?), HumanBytes(device.max_mem_alloc_size()?));
    let images = if device.image_support()? {
        format!("2D up to {} x {}", device.image2d_max_width()?, device.image2d_max_height()?)
    } else {
        "no".into()
    };
    Ok(vec![
        ("type", device.kind()?.to_string()),
        ("version", format!("OpenCL {}, driver {}", device.version()?, device.driver_version()?)),
        ("compute units", device.max_compute_units()?.to_string()),
        (
            "work-group",
            format!("{} work-items, within {:?}", device.max_work_group_size()?, device.max_work_item_sizes()?),
        ),
        ("global memory", format!("{global}, at most {largest} in one object")),
        ("local memory", HumanBytes(device.local_mem_size()?).to_string()),
        ("images", images),
        ("doubles", if device.has_extension("cl_khr_fp64")? { "yes" } else { "no" }.into()),
    ])
}

fn print_rows(indent: usize, rows: Vec<(&str, String)>) {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (name, value) in rows {
        println!("{}", format!("{:indent$}{name:width$}  {value}", "").trim_end());
    }
}
