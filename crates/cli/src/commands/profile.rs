//! `cranecl profile`

use crate::platforms;
use anyhow::{Context as _, Result};
use cranecl_binding::{
    Context, Device, DeviceType, ExecCapabilities, LocalMemoryType, MemoryFlags, MemoryType, QueueProperties,
};
use std::path::PathBuf;
use std::process::ExitCode;
use toml::{Table, Value};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the names of the built-in profiles
    List,
    /// Write the profile of a real device, for --device
    Capture {
        /// Part of a platform's name, or a library's path
        #[arg(long, value_name = "PLATFORM")]
        on: String,
        /// Which of the platform's devices, counted from 0
        #[arg(long, default_value_t = 0)]
        index: usize,
        /// Write it here instead of printing it
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        match self.action {
            Action::List => cranecl_runtime::Profile::BUILT_IN.iter().for_each(|name| println!("{name}")),
            Action::Capture { on, index, output } => {
                let devices = platforms::find(&on)?.devices()?;
                let device =
                    devices.get(index).with_context(|| format!("there is no device {index} among {devices:?}"))?;
                let text = toml::to_string_pretty(&capture(device)?)?;
                match output {
                    Some(path) => {
                        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?
                    }
                    None => print!("{text}"),
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// All that the device says, under every key of `Profile`. Loading a profile drops the features that cranecl lacks.
fn capture(device: &Device) -> Result<Table> {
    let mut table = Table::new();
    macro_rules! set {
        ($($key:ident = $value:expr),* $(,)?) => { $(table.insert(stringify!($key).into(), Value::try_from($value)?);)* };
    }
    // A query that an old device does not know leaves its key at the default.
    macro_rules! copy {
        ($($query:ident)*) => { $(if let Ok(answer) = device.$query() { set!($query = answer); })* };
    }

    let kind = match device.kind()? {
        kind if kind.contains(DeviceType::GPU) => "gpu",
        kind if kind.contains(DeviceType::CPU) => "cpu",
        _ => "accelerator",
    };
    let name = device.name()?.to_lowercase();
    let words: Vec<_> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && *word != platforms::OWN)
        .collect();
    set!(format = 1, name = words.join("-"), type = kind, version = device.version()?.to_string());
    copy!(max_compute_units max_clock_frequency max_work_group_size preferred_work_group_size_multiple global_mem_size
        max_mem_alloc_size global_mem_cache_size global_mem_cacheline_size local_mem_size max_constant_buffer_size
        max_constant_args max_parameter_size mem_base_addr_align printf_buffer_size partition_max_sub_devices
        host_unified_memory error_correction_support extensions image_support);
    set! {
        max_work_item_sizes = device.max_work_item_sizes()?.into_iter().take(3).collect::<Vec<_>>(),
        local_mem_type = if device.local_mem_type()? == LocalMemoryType::LOCAL { "local" } else { "global" },
        out_of_order_queues = device.queue_properties()?.contains(QueueProperties::OUT_OF_ORDER),
        native_kernels = device.execution_capabilities()?.contains(ExecCapabilities::NATIVE_KERNEL),
        svm_capabilities = device.svm_capabilities().unwrap_or_default().bits(),
        non_uniform_work_group_support = device.non_uniform_work_group_support().unwrap_or(false),
        opencl_c_features = device.opencl_c_features().unwrap_or_default().into_iter().map(|it| it.name).collect::<Vec<_>>(),
        preferred_vector_widths = [
            device.preferred_vector_width_char()?,
            device.preferred_vector_width_short()?,
            device.preferred_vector_width_int()?,
            device.preferred_vector_width_long()?,
            device.preferred_vector_width_float()?,
            device.preferred_vector_width_double()?,
        ],
    }
    if device.image_support()? {
        copy!(image2d_max_width image2d_max_height image3d_max_width image3d_max_height image3d_max_depth
            image_max_buffer_size image_max_array_size max_read_image_args max_write_image_args max_samplers);
        let formats =
            Context::new(std::slice::from_ref(device))?.image_formats(MemoryFlags::READ_ONLY, MemoryType::IMAGE2D)?;
        set!(image_formats = formats.iter().map(|format| format.to_string().replace("CL_", "")).collect::<Vec<_>>());
    }
    Ok(table)
}
