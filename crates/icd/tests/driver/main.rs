//! The driver as a C program sees it.

/// Calls an entry point through the dispatch table, and gives what it returns.
macro_rules! cl {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: the tests pass pointers that are null or valid. Only handles are ever wrong, which the driver checks.
        unsafe { cranecl::DISPATCH.$name.unwrap()($($argument),*) }
    };
}

/// Calls an entry point that must succeed.
macro_rules! ok {
    ($($call:tt)*) => {
        assert_eq!(cl!($($call)*), CL_SUCCESS)
    };
}

/// Calls a constructor without its `errcode_ret`, and gives a `Result`.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut code = 1;
        let handle = cl!($name($($argument,)* &mut code));
        if code == CL_SUCCESS { Ok(handle) } else { Err(code) }
    }};
}

/// Calls a query without its last three arguments, and gives a value of the type that is expected.
macro_rules! query {
    ($name:ident($($argument:expr),*) -> $type:ty) => {{
        let (mut value, mut size) = (<$type>::default(), 0);
        ok!($name($($argument,)* size_of::<$type>(), (&raw mut value).cast(), &mut size));
        assert_eq!(size, size_of::<$type>());
        value
    }};
}

mod api;
mod checks;
mod faults;
mod guest;
mod shared;

use opencl_sys::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

const ITEMS: usize = 1024;
const CANARY: i32 = 0x5a5a_5a5a;

/// A context on the first device, with a queue and what the context's callback has heard.
struct Session {
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    messages: &'static Mutex<Vec<String>>,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Sync for Session {}
// SAFETY: as above.
unsafe impl Send for Session {}

extern "C" fn listen(message: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
    // SAFETY: the driver gives a string, and back the pointer that `Session::new` leaked.
    let (message, messages) = unsafe { (CStr::from_ptr(message), &*messages.cast::<Mutex<Vec<String>>>()) };
    messages.lock().unwrap().push(message.to_string_lossy().into_owned());
}

impl Session {
    fn new() -> Self {
        let (mut platform, mut device) = (null_mut(), null_mut());
        ok!(clGetPlatformIDs(1, &mut platform, null_mut()));
        ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        let messages: &Mutex<_> = Box::leak(Box::default());
        let data = std::ptr::from_ref(messages).cast_mut().cast();
        let context = create!(clCreateContext(null(), 1, &device, Some(listen), data)).unwrap();
        Self { device, context, queue: null_mut(), messages }.with_new_queue()
    }

    fn with_new_queue(&self) -> Self {
        Self { queue: create!(clCreateCommandQueue(self.context, self.device, 0)).unwrap(), ..*self }
    }

    fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap())
    }

    fn build(&self, source: &str, options: &str) -> (cl_program, cl_int) {
        let options = CString::new(options).unwrap();
        let program =
            create!(clCreateProgramWithSource(self.context, 1, &mut source.as_ptr().cast(), &source.len())).unwrap();
        (program, cl!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut())))
    }

    fn kernel_with(&self, body: &str, options: &str) -> cl_kernel {
        let (program, code) = self.build(&kernel_source(body), options);
        assert_eq!(code, CL_SUCCESS, "{:?}", self.take_messages());
        let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
        ok!(clReleaseProgram(program));
        kernel
    }

    fn kernel(&self, body: &str) -> cl_kernel {
        self.kernel_with(body, "")
    }

    /// `count` canaries.
    fn buffer(&self, count: usize) -> cl_mem {
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, 4 * count, vec![CANARY; count].as_mut_ptr().cast()))
            .unwrap()
    }

    fn read(&self, buffer: cl_mem, count: usize) -> Result<Vec<i32>, cl_int> {
        let mut values = vec![0; count];
        let target = values.as_mut_ptr().cast();
        match cl!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, 4 * count, target, 0, null(), null_mut())) {
            CL_SUCCESS => Ok(values),
            code => Err(code),
        }
    }

    fn enqueue(&self, kernel: cl_kernel, out: cl_mem, n: i64, items: usize, event: *mut cl_event) -> cl_int {
        ok!(clSetKernelArg(kernel, 0, 8, (&raw const out).cast()));
        ok!(clSetKernelArg(kernel, 1, 8, (&raw const n).cast()));
        cl!(clEnqueueNDRangeKernel(self.queue, kernel, 1, null(), &items, &items.min(64), 0, null(), event))
    }

    /// The error of the enqueue, or else the final status.
    fn launch(&self, kernel: cl_kernel, out: cl_mem, n: i64, items: usize) -> cl_int {
        let mut event = null_mut();
        let code = self.enqueue(kernel, out, n, items, &mut event);
        if code != CL_SUCCESS {
            return code;
        }
        cl!(clWaitForEvents(1, &event));
        let status = query!(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS) -> cl_int);
        ok!(clReleaseEvent(event));
        status
    }

    /// Runs a body over canaries, and gives the results.
    fn results(&self, body: &str, n: i64) -> Vec<i32> {
        let (kernel, out) = (self.kernel(body), self.buffer(ITEMS));
        assert_eq!(self.launch(kernel, out, n, ITEMS), CL_COMPLETE);
        let values = self.read(out, ITEMS).unwrap();
        ok!(clReleaseKernel(kernel));
        ok!(clReleaseMemObject(out));
        values
    }

    /// Builds, runs, checks and releases a right program, which differs for each seed.
    fn assert_works(&self, seed: i32) {
        let values = self.results(&format!("out[i] = i * n + {seed};"), 3);
        assert!(values.into_iter().eq((0..ITEMS as i32).map(|i| i * 3 + seed)));
    }
}

fn kernel_source(body: &str) -> String {
    format!("kernel void k(global int *out, long n) {{\n size_t i = get_global_id(0);\n {body}\n}}\n")
}

/// Runs the calling test again in a process of its own, where it does `body`, and gives what that wrote on standard
/// output and standard error.
fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> [String; 2] {
    const MARK: &str = "CRANECL_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        body();
        std::process::exit(0);
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && texts[0].contains("running 1 test"), "{}: {texts:?}", output.status);
    texts
}
