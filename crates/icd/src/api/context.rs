//! Contexts.

use super::device::devices_of_type;
use super::gl;
use super::platform::Platform;
use super::prelude::*;
use std::ffi::CString;

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);
pub type Destructor = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// Calls a function of the program's with a handle and its user data.
pub fn bind(callback: Destructor, handle: *mut c_void, data: UserData) -> impl FnOnce() + Send + 'static {
    let handle = UserData::new(handle);
    // SAFETY: the program has given the function for this call.
    move || unsafe { callback(handle.get(), data.get()) }
}

pub fn checked_properties(properties: In<cl_context_properties>) -> Result<Vec<cl_context_properties>> {
    let properties = properties.properties()?;
    for (name, value) in pairs(&properties) {
        match name {
            CL_CONTEXT_PLATFORM => {
                require!(
                    value as usize == Platform::handle().addr(),
                    InvalidPlatform,
                    "the platform {value:#x} is not ours"
                );
            }
            CL_CONTEXT_INTEROP_USER_SYNC => {
                require!(
                    matches!(value, 0 | 1),
                    InvalidProperty,
                    "CL_CONTEXT_INTEROP_USER_SYNC is {value}, not a cl_bool"
                );
            }
            _ if gl::PROPERTIES.contains(&name) => {}
            _ => refuse!(InvalidProperty, "{name:#x} is not a property of contexts"),
        }
    }
    Ok(properties)
}

fn create(
    properties: Vec<cl_context_properties>,
    listed: Vec<Ref<Device>>,
    notify: Option<Notify>,
    data: UserData,
) -> Result<Ref<Context>> {
    let mut devices = Vec::new();
    for device in listed {
        if !devices.contains(&device) {
            devices.push(device);
        }
    }
    let listener = notify.map(|notify| -> runtime::Listener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the program has given the function for this call.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, data.get()) }
        })
    });
    let gl = gl::share_group(&properties, &devices)?;
    Ref::new(Context { inner: runtime::Context::new(runtime_devices(&devices), listener)?, gl, devices, properties })
}

constructors!(
    fn clCreateContext(
        properties: In<cl_context_properties>,
        count: u32,
        devices: In<cl_device_id>,
        pfn_notify: Callback<Notify>,
        data: UserData,
    ) -> Result<Ref<Context>> {
        let (properties, notify) = (checked_properties(properties)?, pfn_notify.optional(data)?);
        create(properties, objects(devices.nonempty_list(count)?)?, notify, data)
    }

    fn clCreateContextFromType(
        properties: In<cl_context_properties>,
        types: u64,
        pfn_notify: Callback<Notify>,
        data: UserData,
    ) -> Result<Ref<Context>> {
        let (properties, notify) = (checked_properties(properties)?, pfn_notify.optional(data)?);
        create(properties, devices_of_type(types)?, notify, data)
    }
);

counted!(Context, clRetainContext, clReleaseContext);

calls!(
    fn clSetContextDestructorCallback(
        context: Ref<Context>,
        pfn_notify: Callback<Destructor>,
        data: UserData,
    ) -> Result<()> {
        context.inner.on_drop(bind(pfn_notify.required()?, context.handle(), data));
        Ok(())
    }
);

queries!(
    fn clGetContextInfo(context: Ref<Context>, query: u32) -> Result<Answer> {
        Ok(match query {
            CL_CONTEXT_REFERENCE_COUNT => uint(context.reference_count()),
            CL_CONTEXT_NUM_DEVICES => uint(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => handles(&context.devices),
            CL_CONTEXT_PROPERTIES => list(&context.properties),
            _ => return Err(unknown(query)),
        })
    }
);
