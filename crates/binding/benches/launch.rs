//! What a launch through the binding costs, beside the same C calls. It takes a driver's path, or uses the embedded one.

use cranecl_binding::{Buffer, Context, Filter, Library, Result};
use std::ptr::{null, null_mut};
use std::time::Instant;

const ITEMS: usize = 1024;
const LAUNCHES: u32 = 500;

fn main() -> Result<()> {
    let library = match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        // SAFETY: the user names a driver.
        Some(path) => unsafe { Library::open(path)? },
        None => Library::embedded()?,
    };
    let context = Context::new(&[Filter::new().among(library.platforms()).first()?])?;
    let (queue, buffer) = (context.queue()?, Buffer::<u32>::zeroed(&context, ITEMS)?);
    let mut kernel =
        context.build("kernel void add(global uint *a, uint b) { a[get_global_id(0)] += b; }")?.kernel("add")?;
    kernel.set_args((&buffer, 0u32))?;
    let (api, raw_queue, raw_kernel) = (queue.api(), queue.raw(), kernel.raw());
    let (set, enqueue, finish) =
        (api.clSetKernelArg.unwrap(), api.clEnqueueNDRangeKernel.unwrap(), api.clFinish.unwrap());

    for (name, waits) in [("queued launch", false), ("launch and finish", true)] {
        // SAFETY: the handles are alive, and there is one work-item for each element.
        let mut raw = |step: u32| unsafe {
            assert_eq!(set(raw_kernel, 1, size_of::<u32>(), (&raw const step).cast()), 0);
            assert_eq!(enqueue(raw_queue, raw_kernel, 1, null(), &ITEMS, null(), 0, null(), null_mut()), 0);
            assert!(!waits || finish(raw_queue) == 0);
            Ok(())
        };
        let mut wrapped = |step: u32| {
            kernel.set_arg(1, step)?;
            // SAFETY: as above.
            unsafe { queue.launch(&kernel, ITEMS)? };
            if waits { queue.finish() } else { Ok(()) }
        };
        let nanoseconds = |launch: &mut dyn FnMut(u32) -> Result<()>| {
            let start = Instant::now();
            (0..LAUNCHES).try_for_each(launch).and_then(|()| queue.finish())?;
            Result::Ok(start.elapsed().as_nanos() as f64 / f64::from(LAUNCHES))
        };
        // Taking turns gives both the same share of any noise.
        let mut pairs =
            (0..201).map(|_| Ok((nanoseconds(&mut raw)?, nanoseconds(&mut wrapped)?))).collect::<Result<Vec<_>>>()?;
        pairs.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
        let (raw, wrapped) = pairs[pairs.len() / 2];
        println!("{name}: raw {raw:.0} ns, binding {wrapped:.0} ns, {:+.1}%", (wrapped / raw - 1.0) * 100.0);
    }
    Ok(())
}
