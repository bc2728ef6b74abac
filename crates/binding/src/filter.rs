//! Choosing platforms and devices.

use crate::{Device, DeviceType, ErrorKind, Platform, Result, Version};

type Test = Box<dyn Fn(&Device) -> Result<bool> + Send + Sync>;

/// Conditions that a device must meet.
///
/// ```
/// use cranecl_binding::{Filter, Version};
///
/// let device = Filter::new().platform("cranecl").version(Version::new(1, 2)).extension("cl_khr_fp64").fastest()?;
/// assert!(device.max_compute_units()? >= 1);
/// let error = Filter::new().extension("cl_no_such_thing").first().unwrap_err();
/// assert_eq!(error.to_string(), "found no OpenCL device with cl_no_such_thing");
/// # Ok::<(), cranecl_binding::Error>(())
/// ```
#[derive(Default)]
pub struct Filter {
    among: Option<Vec<Platform>>,
    tests: Vec<(String, Test)>,
}

fn mentions(name: &str, part: &str) -> bool {
    name.to_lowercase().contains(&part.to_lowercase())
}

impl Filter {
    /// Accepts every available device of [`Platform::all`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Looks only at these platforms.
    pub fn among(self, platforms: &[Platform]) -> Self {
        Self { among: Some(platforms.to_vec()), ..self }
    }

    /// The platform's name contains `part`, in any letter case.
    pub fn platform(self, part: &str) -> Self {
        let part = part.to_owned();
        self.with(format!("on a platform named \"{part}\""), move |it| Ok(mentions(&it.platform().name()?, &part)))
    }

    /// The device's name contains `part`, in any letter case.
    pub fn name(self, part: &str) -> Self {
        let part = part.to_owned();
        self.with(format!("named \"{part}\""), move |device| Ok(mentions(&device.name()?, &part)))
    }

    /// The device is of any of these kinds.
    pub fn kind(self, kinds: DeviceType) -> Self {
        self.with(format!("of type {kinds}"), move |device| Ok(device.kind()?.intersects(kinds)))
    }

    /// The device implements this version or a later one.
    pub fn version(self, least: Version) -> Self {
        self.with(format!("with OpenCL {least}"), move |device| Ok(device.version()? >= least))
    }

    pub fn extension(self, name: &str) -> Self {
        let name = name.to_owned();
        self.with(format!("with {name}"), move |device| device.has_extension(&name))
    }

    /// Any other condition. `description` follows "found no OpenCL device" in the error.
    pub fn with(
        mut self,
        description: impl Into<String>,
        test: impl Fn(&Device) -> Result<bool> + Send + Sync + 'static,
    ) -> Self {
        self.tests.push((description.into(), Box::new(test)));
        self
    }

    /// Every device that meets the conditions. A device or a platform whose driver fails to answer does not.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let platforms = self.among.clone().map_or_else(Platform::all, Ok)?;
        let devices = platforms.iter().flat_map(|platform| platform.devices().unwrap_or_default());
        let passes = |device: &Device| self.tests.iter().all(|(_, test)| test(device).unwrap_or(false));
        Ok(devices.filter(|device| device.available().unwrap_or(false) && passes(device)).collect())
    }

    /// The platforms that have such a device.
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        let mut platforms: Vec<_> = self.devices()?.iter().map(Device::platform).collect();
        platforms.dedup();
        Ok(platforms)
    }

    pub fn first(&self) -> Result<Device> {
        self.found(self.devices()?.into_iter().next())
    }

    /// The first of those with the highest product of compute units, clock and lanes. OpenCL does not say how many lanes
    /// a GPU's unit has: it counts as 64.
    pub fn fastest(&self) -> Result<Device> {
        let speed = |device: &Device| -> Result<u64> {
            let is_gpu = device.kind()?.contains(DeviceType::GPU);
            let lanes = if is_gpu { 64 } else { device.native_vector_width_float().unwrap_or(1) };
            let factors = [device.max_compute_units()?, device.max_clock_frequency()?, lanes];
            Ok(factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor.max(1).into())))
        };
        self.found(self.devices()?.into_iter().rev().max_by_key(|device| speed(device).unwrap_or(0)))
    }

    fn found(&self, device: Option<Device>) -> Result<Device> {
        let wanted = || self.tests.iter().map(|(description, _)| description.as_str()).collect::<Vec<_>>().join(", ");
        device.ok_or_else(|| ErrorKind::NoDevice(wanted()).into())
    }
}
