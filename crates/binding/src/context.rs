//! Contexts, and the messages that drivers send them.

use crate::api::{call, create};
use crate::handle::{Handle, kind, raw_access};
use crate::info::{enumerate, queries, query};
use crate::{ChannelOrder, ChannelType, Device, Error, ImageFormat, MemoryFlags, MemoryType};
use crate::{Program, Queue, QueueProperties, Result, in_callback, lock};
use opencl_sys::{CL_CONTEXT_PLATFORM, cl_device_id, cl_image_format};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

/// Some devices of one platform that share memory objects, programs and events.
#[derive(Clone, Debug)]
pub struct Context {
    pub(crate) handle: Handle<kind::Context>,
    pub(crate) listener: Arc<Listener>,
}

impl Context {
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::with_properties(devices, &[])
    }

    pub(crate) fn with_properties(devices: &[Device], more: &[isize]) -> Result<Self> {
        let api = devices.first().ok_or_else(|| Error::refused("a context needs a device"))?.api();
        let ids = Device::raw_list(devices, api)?;
        let properties = properties(api, more);
        let listener = Arc::new(Listener::new());
        let key = std::ptr::without_provenance_mut(listener.0);
        // SAFETY: the lists are well formed, and the callback takes a key that it never reads through.
        let handle = unsafe {
            let raw = create!(
                api,
                clCreateContext(properties.as_ptr(), ids.len() as u32, ids.as_ptr(), Some(notify), key),
                "{devices:?}"
            )?;
            Handle::adopt(api, raw)
        };
        Ok(Self { handle, listener })
    }

    /// Passes the driver's messages to `callback`, on any thread, while this context or a queue of it lives.
    pub fn on_message(&self, callback: impl Fn(&str) + Send + Sync + 'static) {
        lock(&CALLBACKS).entry(self.listener.0).or_default().push(Arc::new(callback));
    }

    /// An in-order queue on the first device.
    pub fn queue(&self) -> Result<Queue> {
        Queue::new(self, &self.devices()?[0], QueueProperties::empty())
    }

    /// Builds a program for every device, with no options. [`Program::builder`] offers more.
    pub fn build(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        Program::with_source(self, source)?.builder().build()
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let ids: Vec<cl_device_id> = query!(self.api(), clGetContextInfo(self.raw()), CL_CONTEXT_DEVICES)?;
        Ok(ids.into_iter().map(|id| Device::named(self.api(), id)).collect())
    }

    pub fn image_formats(&self, flags: MemoryFlags, kind: MemoryType) -> Result<Vec<ImageFormat>> {
        let empty = cl_image_format { image_channel_order: 0, image_channel_data_type: 0 };
        let formats = enumerate(empty, |room, formats, count| {
            // SAFETY: `formats` is null or has `room` entries.
            unsafe {
                call!(
                    self.api(),
                    clGetSupportedImageFormats(self.raw(), flags.bits(), kind.0, room, formats, count),
                    "{flags}, {kind}"
                )
            }
        })?;
        let convert = |raw: cl_image_format| {
            ImageFormat::new(ChannelOrder(raw.image_channel_order), ChannelType(raw.image_channel_data_type))
        };
        Ok(formats.into_iter().map(convert).collect())
    }

    raw_access!(cl_context, handle);

    queries! { clGetContextInfo;
        reference_count: u32 = CL_CONTEXT_REFERENCE_COUNT,
        properties: Vec<isize> = CL_CONTEXT_PROPERTIES,
    }
}

/// The whole list of a context's properties.
pub(crate) fn properties(api: &crate::Api, more: &[isize]) -> Vec<isize> {
    [&[CL_CONTEXT_PLATFORM, api.platform as isize], more, &[0]].concat()
}

type Callback = Arc<dyn Fn(&str) + Send + Sync>;

/// By key rather than by pointer, because a driver may call after the last of our handles has gone.
static CALLBACKS: Mutex<BTreeMap<usize, Vec<Callback>>> = Mutex::new(BTreeMap::new());

/// A key of `CALLBACKS`.
#[derive(Debug)]
pub(crate) struct Listener(usize);

impl Listener {
    fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // The callbacks may own contexts, so they are dropped after the lock is.
        let callbacks = lock(&CALLBACKS).remove(&self.0);
        drop(callbacks);
    }
}

thread_local! {
    /// Whether `EXPLANATION` arrived during this thread's latest call. It is apart so that clearing it costs one store.
    static EXPLAINED: Cell<bool> = const { Cell::new(false) };
    static EXPLANATION: RefCell<String> = const { RefCell::new(String::new()) };
}

#[inline]
pub(crate) fn forget_explanation() {
    EXPLAINED.set(false);
}

pub(crate) fn take_explanation() -> String {
    if EXPLAINED.replace(false) { EXPLANATION.try_with(RefCell::take).unwrap_or_default() } else { String::new() }
}

unsafe extern "C" fn notify(message: *const c_char, _: *const c_void, _: usize, key: *mut c_void) {
    if message.is_null() {
        return;
    }
    // SAFETY: the driver passes a C string.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    let callbacks = lock(&CALLBACKS).get(&key.addr()).cloned().unwrap_or_default();
    in_callback(|| callbacks.into_iter().for_each(|callback| callback(&message)));
    EXPLAINED.set(EXPLANATION.try_with(|explanation| explanation.replace(message.into_owned())).is_ok());
}
