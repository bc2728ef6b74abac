//! Times of the host API: small launches and large transfers.

use super::worker::{Clock, Figures};
use anyhow::{Result, ensure};
use cranecl_binding::{Buffer, BufferBuilder, Context, Device};

const SMALL: usize = 1024;
const LARGE: usize = 16 << 20;
const QUEUED: u32 = 1000;

pub fn time(device: &Device, clock: Clock) -> Result<Figures> {
    let context = Context::new(std::slice::from_ref(device))?;
    let mut figures = Figures::new();
    let mut record = |kind: &str, rows: Vec<(&str, f64)>| {
        figures.extend(rows.into_iter().map(|(row, seconds)| (kind.into(), Some(row.into()), seconds)));
    };
    record("small", small(&context, clock)?);
    record("bulk", bulk(&context, clock)?);
    Ok(figures)
}

fn small(context: &Context, clock: Clock) -> Result<Vec<(&'static str, f64)>> {
    let queue = context.queue()?;
    let mut add =
        context.build("kernel void add(global uint *a, uint b) { a[get_global_id(0)] += b; }")?.kernel("add")?;
    let buffer = Buffer::<u32>::zeroed(context, SMALL)?;
    add.set_args((&buffer, 1u32))?;
    // SAFETY: there is one work-item for each element.
    let launch = |kernel: &_| unsafe { queue.launch(kernel, SMALL) };

    let alone = clock.steady(|| Ok(launch(&add).and_then(|()| queue.finish())?))?;
    let mut many = || {
        (0..QUEUED).try_for_each(|step| add.set_arg(1, step).and_then(|()| launch(&add)))?;
        Ok(queue.finish()?)
    };
    let queued = clock.steady(&mut many)? / f64::from(QUEUED);
    queue.write(&buffer, 0, &[0; SMALL])?;
    many()?;
    ensure!(queue.read_to_vec(&buffer)? == [(0..QUEUED).sum::<u32>(); SMALL], "wrong result of queued launches");

    let (mut input, mut output) = (vec![5; SMALL], vec![0; SMALL]);
    let round_trip = clock.steady(|| {
        let writing = queue.write_async(&buffer, 0, std::mem::take(&mut input))?;
        launch(&add)?;
        queue.read(&buffer, 0, &mut output)?;
        input = writing.wait()?;
        Ok(())
    })?;
    ensure!(output == [5 + QUEUED - 1; SMALL], "wrong result of a launch between transfers");
    Ok(vec![("launch_and_finish", alone), ("queued_launch", queued), ("write_launch_read", round_trip)])
}

fn bulk(context: &Context, clock: Clock) -> Result<Vec<(&'static str, f64)>> {
    let queue = context.queue()?;
    let host: Vec<_> = (0..LARGE as u32).collect();
    let (first, second) =
        (BufferBuilder::new(context).unspecified(LARGE)?, BufferBuilder::new(context).unspecified(LARGE)?);
    let finish = |enqueued: cranecl_binding::Result<()>| Ok(enqueued.and_then(|()| queue.finish())?);
    let rows = vec![
        ("create_64k", clock.steady(|| Ok(Buffer::from_slice(context, &host[..16 << 10]).map(drop)?))?),
        ("write_64m", clock.steady(|| Ok(queue.write(&first, 0, &host)?))?),
        ("copy_64m", clock.steady(|| finish(queue.copy(&first, .., &second, 0)))?),
        ("fill_64m", clock.steady(|| finish(queue.fill(&first, .., 0x0102_0304)))?),
    ];
    ensure!(queue.read_to_vec(&second)? == host, "wrong result of a copy");
    ensure!(queue.read_to_vec(&first)?.iter().all(|&word| word == 0x0102_0304), "wrong result of a fill");
    Ok(rows)
}
