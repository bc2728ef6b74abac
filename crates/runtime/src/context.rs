//! Contexts: some devices, and where their messages go.

use crate::memory::SharedMemory;
use crate::sync::Destructors;
use crate::{Device, Result, require, settings};
use std::sync::Arc;

/// Hears of refused calls and of faults in kernels, on any thread.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    devices: Vec<Arc<Device>>,
    pub(crate) shared: SharedMemory,
    listener: Option<Listener>,
    destructors: Destructors,
}

/// Writes why a call was refused on standard error, if `CRANECL_LOG` asks for that.
pub fn log(message: &str) {
    if settings::log() {
        settings::warn(message);
    }
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, listener: Option<Listener>) -> Result<Arc<Self>> {
        require!(!devices.is_empty(), InvalidValue, "a context needs a device");
        // Checking begins with the first context.
        settings::checks();
        Ok(Arc::new(Self { devices, shared: SharedMemory::default(), listener, destructors: Destructors::default() }))
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// Calls `destructor` once nothing uses the context any more.
    pub fn on_drop(&self, destructor: impl FnOnce() + Send + 'static) {
        self.destructors.push(destructor);
    }

    /// Passes a message to the listener.
    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    /// Tells of a fault in a command, on standard error and to the listener.
    pub(crate) fn report(&self, message: &str) {
        settings::warn(message);
        self.notify(message);
    }

    /// Checks that the device, or one that it is a part of, is in this context.
    pub fn check_device(&self, device: &Device) -> Result<()> {
        let is_member = device.position_in(&self.devices).is_some();
        require!(is_member, InvalidDevice, "the device '{}' is not in the context", device.name());
        Ok(())
    }

    /// Checks that an object, described by `what`, belongs to this context.
    pub fn check_owns(&self, owner: &Context, what: &str) -> Result<()> {
        require!(std::ptr::eq(self, owner), InvalidContext, "{what} belongs to another context");
        Ok(())
    }

    /// Checks that some device has images, and so samplers.
    pub fn check_image_support(&self) -> Result<()> {
        let has_images = self.devices.iter().any(|device| device.profile().image_support);
        require!(has_images, InvalidOperation, "no device in the context supports images");
        Ok(())
    }
}
