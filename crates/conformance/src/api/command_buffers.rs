//! Commands that are recorded once and enqueued many times.

use super::{ADD, counting};
use crate::harness::{Rig, Skip, Test, equal, tests};
use anyhow::Result;
use cranecl_binding::{CommandType, ErrorKind, Kernel, Recorder, UserEvent};

pub fn tests() -> Vec<Test> {
    tests!("command_buffer": commands_run_in_order_at_each_replay arguments_are_those_of_the_recording
        waits_for_events runs_on_another_queue may_be_empty)
}

impl Rig {
    fn recorder(&self) -> Result<Recorder> {
        self.needs("cl_khr_command_buffer")?;
        self.queue.record().map_err(|error| match error.kind() {
            ErrorKind::Missing(what) => Skip(format!("needs {what}")).into(),
            _ => error.into(),
        })
    }
}

fn record_launch(recorder: &mut Recorder, kernel: &Kernel, items: usize) -> Result<()> {
    // SAFETY: the suite's kernels stay inside their buffers.
    unsafe { recorder.launch(kernel, items) }.map_err(Into::into)
}

fn commands_run_in_order_at_each_replay(rig: &Rig) -> Result<()> {
    let (mut recorder, mut add) = (rig.recorder()?, rig.kernel(ADD)?);
    let (counts, copies) = (rig.buffer(&counting(4, 0))?, rig.zeroed::<i32>(4)?);
    add.set_args((&counts, 10))?;
    recorder.fill(&copies, .., -1)?;
    record_launch(&mut recorder, &add, 4)?;
    recorder.copy(&counts, 2.., &copies, 1)?;
    let commands = recorder.finish()?;
    rig.holds(&counts, &counting(4, 0))?;
    (1..4).try_for_each(|round| {
        rig.queue.replay(&commands)?;
        rig.holds(&copies, &[-1, 10 * round + 2, 10 * round + 3, -1])
    })
}

fn arguments_are_those_of_the_recording(rig: &Rig) -> Result<()> {
    let (mut recorder, mut add) = (rig.recorder()?, rig.kernel(ADD)?);
    let (first, second) = (rig.zeroed::<i32>(2)?, rig.zeroed::<i32>(2)?);
    for (buffer, amount) in [(&first, 3), (&second, 40)] {
        add.set_args((buffer, amount))?;
        record_launch(&mut recorder, &add, 2)?;
    }
    let commands = recorder.finish()?;
    add.set_args((&first, 500))?;
    drop(add);
    rig.queue.replay(&commands)?;
    rig.holds(&first, &[3; 2])?;
    rig.holds(&second, &[40; 2])
}

fn waits_for_events(rig: &Rig) -> Result<()> {
    let (mut recorder, buffer) = (rig.recorder()?, rig.zeroed::<i32>(2)?);
    recorder.fill(&buffer, .., 7)?;
    let (commands, gate) = (recorder.finish()?, UserEvent::new(&rig.context)?);
    let replay = rig.queue.after(&[&gate]).replay(&commands)?;
    rig.queue.flush()?;
    equal!((replay.command_type()?, replay.status()?.has_ended()), (CommandType::COMMAND_BUFFER_KHR, false));
    gate.complete()?;
    replay.wait()?;
    rig.holds(&buffer, &[7; 2])
}

fn runs_on_another_queue(rig: &Rig) -> Result<()> {
    let (mut recorder, buffer, other) = (rig.recorder()?, rig.zeroed::<i32>(2)?, rig.context.queue()?);
    recorder.fill(&buffer, 1.., 7)?;
    other.tracked().replay(&recorder.finish()?)?.wait()?;
    rig.holds(&buffer, &[0, 7])
}

fn may_be_empty(rig: &Rig) -> Result<()> {
    let commands = rig.recorder()?.finish()?;
    let replay = rig.queue.tracked().replay(&commands)?;
    replay.wait()?;
    equal!(replay.status()?, cranecl_binding::Status::Complete);
    Ok(())
}
