//! What a test is, and what it is given.

use anyhow::{Result, bail, ensure};
use cranecl_binding::{Buffer, Code, Context, Device, Element, Kernel, NdRange, Partition, Program, Queue, Version};
use std::fmt::Debug;
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::AsFd;

type Body = Box<dyn Fn(&Rig) -> Result<()>>;

pub struct Test {
    pub name: String,
    pub run: Body,
}

impl Test {
    pub fn new(name: impl Into<String>, run: impl Fn(&Rig) -> Result<()> + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }
}

/// A test for each function, in a group.
macro_rules! tests {
    ($group:literal: $($function:ident)*) => {
        vec![$($crate::harness::Test::new(concat!($group, "/", stringify!($function)), $function)),*]
    };
}

pub(crate) use tests;

/// The error that skips a test.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Skip(pub String);

/// Skips the test unless the device has what it needs.
pub fn needs(has: bool, what: impl std::fmt::Display) -> Result<()> {
    if has { Ok(()) } else { Err(Skip(format!("needs {what}")).into()) }
}

/// The device under test, with a context and a queue of the test's own.
pub struct Rig {
    pub device: Device,
    pub context: Context,
    pub queue: Queue,
    pub version: Version,
}

/// Extensions that a program must enable before it uses them.
const PRAGMAS: [&str; 5] = [
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_byte_addressable_store",
    "cl_khr_int64_base_atomics",
    "cl_khr_3d_image_writes",
];

impl Rig {
    pub fn new(device: &Device, context: Context) -> Result<Self> {
        Ok(Self { device: device.clone(), queue: context.queue()?, context, version: device.version()? })
    }

    pub fn has_version(&self, major: u32, minor: u32) -> bool {
        self.version >= Version::new(major, minor)
    }

    pub fn needs_version(&self, major: u32, minor: u32) -> Result<()> {
        needs(self.has_version(major, minor), format_args!("OpenCL {major}.{minor}"))
    }

    /// A version such as `1.2`, an extension, or a feature of OpenCL C.
    pub fn needs(&self, name: &str) -> Result<()> {
        if let Some((major, minor)) = name.split_once('.') {
            return self.needs_version(major.parse()?, minor.parse()?);
        }
        let has_feature = || self.device.opencl_c_features().is_ok_and(|all| all.iter().any(|it| it.name == name));
        needs(self.device.has_extension(name)? || has_feature(), name)
    }

    pub fn needs_images(&self) -> Result<()> {
        needs(self.device.image_support()?, "images")
    }

    pub fn needs_group(&self, kernel: &Kernel, size: [usize; 3]) -> Result<()> {
        let fits = size.iter().zip(self.device.max_work_item_sizes()?).all(|(&size, most)| size <= most);
        let total: usize = size.iter().product();
        needs(fits && total <= kernel.work_group_size(&self.device)?, format_args!("work-groups of {size:?}"))
    }

    /// Two devices of the platform, or else two parts of this one.
    pub fn two_devices(&self) -> Result<Vec<Device>> {
        let mut devices = self.device.platform().devices()?;
        if devices.len() < 2 && self.has_version(1, 2) && self.device.partition_max_sub_devices()? >= 2 {
            devices = self.device.partition(Partition::Equally(1))?;
        }
        needs(devices.len() >= 2, "two devices, or one that can be split")?;
        devices.truncate(2);
        Ok(devices)
    }

    /// Builds with the device's common extensions enabled.
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let enable = |name| format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n");
        let prelude = PRAGMAS.map(enable).concat() + "#line 1\n";
        Ok(Program::with_sources(&self.context, &[&prelude, source])?.builder().option(options).build()?)
    }

    /// The kernel `k` of a source.
    pub fn kernel(&self, source: &str) -> Result<Kernel> {
        Ok(self.build(source, "")?.kernel("k")?)
    }

    /// The same in OpenCL C 3.0.
    pub fn kernel_3(&self, source: &str) -> Result<Kernel> {
        self.needs_version(3, 0)?;
        Ok(self.build(source, "-cl-std=CL3.0")?.kernel("k")?)
    }

    pub fn buffer<T: Element>(&self, elements: &[T]) -> Result<Buffer<T>> {
        Ok(Buffer::from_slice(&self.context, elements)?)
    }

    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::zeroed(&self.context, len)?)
    }

    pub fn launch<const N: usize>(&self, kernel: &Kernel, range: impl Into<NdRange<N>>) -> cranecl_binding::Result<()> {
        launch(&self.queue, kernel, range)
    }

    pub fn read<T: Element>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        Ok(self.queue.read_to_vec(buffer)?)
    }

    /// Checks a buffer's contents.
    pub fn holds<T: Element + PartialEq + Debug>(&self, buffer: &Buffer<T>, expected: &[T]) -> Result<()> {
        same(&self.read(buffer)?, expected)
    }

    /// What the queue's commands print. The runner has made the standard output a file.
    pub fn printed(&self, work: impl FnOnce() -> Result<()>) -> Result<String> {
        let mut file = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
        let start = file.metadata()?.len();
        work()?;
        self.queue.finish()?;
        // SAFETY: a null stream stands for all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        let mut text = String::new();
        file.seek(SeekFrom::Start(start))?;
        file.read_to_string(&mut text)?;
        Ok(text)
    }
}

pub fn launch<M: cranecl_binding::Mode, const N: usize>(
    queue: &Queue<M>,
    kernel: &Kernel,
    range: impl Into<NdRange<N>>,
) -> cranecl_binding::Result<M::Event> {
    // SAFETY: the suite's kernels stay inside their buffers, and no test maps one on another thread.
    unsafe { queue.launch(kernel, range) }
}

/// Compares two lists, and names the first difference.
pub fn same<T: PartialEq + Debug>(got: &[T], expected: &[T]) -> Result<()> {
    ensure!(got.len() == expected.len(), "there are {} elements instead of {}", got.len(), expected.len());
    match got.iter().zip(expected).position(|(got, expected)| got != expected) {
        Some(at) => bail!("element {at} is {:?} instead of {:?}", got[at], expected[at]),
        None => Ok(()),
    }
}

/// Compares two values, and names the expression.
macro_rules! equal {
    ($got:expr, $expected:expr) => {
        match (&$got, &$expected) {
            (got, expected) => {
                anyhow::ensure!(got == expected, "{} is {got:?} instead of {expected:?}", stringify!($got))
            }
        }
    };
}

pub(crate) use equal;

/// Checks that a call failed with one of these codes.
pub fn refused<T>(outcome: cranecl_binding::Result<T>, codes: &[Code]) -> Result<()> {
    match outcome {
        Err(error) if error.code().is_some_and(|code| codes.contains(&code)) => Ok(()),
        Err(error) => bail!("expected {codes:?}, but {error}"),
        Ok(_) => bail!("expected {codes:?}, but the call succeeded"),
    }
}

/// Waits for a driver's callback to send something.
pub fn received<T>(receiver: &std::sync::mpsc::Receiver<T>, what: &str) -> Result<T> {
    receiver.recv_timeout(std::time::Duration::from_secs(10)).map_err(|_| anyhow::anyhow!("{what} was not called"))
}
