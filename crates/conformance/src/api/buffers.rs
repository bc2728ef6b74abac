//! Buffers.

use super::{ADD, counting};
use crate::harness::{Rig, Test, equal, received, refused, same, tests};
use anyhow::{Result, ensure};
use cranecl_binding::{BufferBuilder, Code, Element, Layout, MemoryFlags, MemoryType};

pub fn tests() -> Vec<Test> {
    tests!("buffer": queries read_and_write_parts non_blocking_transfers copy overlapping_copy_is_refused fill rectangles
        host_pointer allocated_on_host map sub_buffer misaligned_sub_buffer_is_refused destructor_callbacks
        nested_sub_buffer_is_refused bad_sizes_are_refused host_access_flags migrate)
}

fn queries(rig: &Rig) -> Result<()> {
    let buffer = BufferBuilder::new(&rig.context).flags(MemoryFlags::READ_ONLY).copy_of(&[0u16; 50])?;
    equal!((buffer.kind()?, buffer.size()?, buffer.map_count()?), (MemoryType::BUFFER, 100, 0));
    equal!(buffer.flags()?, MemoryFlags::READ_ONLY | MemoryFlags::COPY_HOST_PTR);
    Ok(())
}

fn read_and_write_parts(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer(&[9u8; 11])?;
    rig.queue.write(&buffer, 3, &[1, 2, 3])?;
    let mut part = [0; 4];
    rig.queue.read(&buffer, 4, &mut part)?;
    same(&part, &[2, 3, 9, 9])?;
    rig.holds(&buffer, &[9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9])
}

fn non_blocking_transfers(rig: &Rig) -> Result<()> {
    const LEN: usize = 1 << 20;
    let buffer = rig.zeroed(LEN)?;
    let mut readings = Vec::new();
    for round in 0..3 {
        rig.queue.write_async(&buffer, 0, counting(LEN, round))?;
        readings.push((round, rig.queue.read_async(&buffer, 0, vec![0; LEN])?));
    }
    readings.into_iter().try_for_each(|(round, reading)| same(&reading.wait()?, &counting(LEN, round)))
}

fn copy(rig: &Rig) -> Result<()> {
    let (from, to) = (rig.buffer(&counting(8, 1))?, rig.zeroed(8)?);
    rig.queue.copy(&from, 1..4, &to, 4)?;
    rig.queue.copy(&to, 5..7, &to, 0)?;
    rig.holds(&to, &[3, 4, 0, 0, 2, 3, 4, 0])
}

fn overlapping_copy_is_refused(rig: &Rig) -> Result<()> {
    let buffer = rig.zeroed::<i32>(8)?;
    refused(rig.queue.copy(&buffer, 0..4, &buffer, 3), &[Code::MEM_COPY_OVERLAP])
}

fn fill(rig: &Rig) -> Result<()> {
    fn with<T: Element + PartialEq + std::fmt::Debug>(rig: &Rig, value: T) -> Result<()> {
        let (buffer, mut expected) = (rig.zeroed(1000)?, vec![T::zeroed(); 1000]);
        rig.queue.fill(&buffer, 3..990, value)?;
        expected[3..990].fill(value);
        rig.holds(&buffer, &expected)
    }

    rig.needs_version(1, 2)?;
    with(rig, 7u8)?;
    with(rig, 0x0102u16)?;
    with(rig, [1.5f32, -2.0, 3.0, 4.0])?;
    with::<[u64; 16]>(rig, std::array::from_fn(|lane| lane as u64 + 1))?;
    refused(rig.queue.fill(&rig.zeroed(4)?, .., [1u8; 3]), &[Code::INVALID_VALUE])
}

fn rectangles(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let (size, packed) = ([2, 2, 2], Layout { origin: [0; 3], row_pitch: 2, slice_pitch: 4 });
    let wide = Layout { origin: [1, 1, 1], row_pitch: 4, slice_pitch: 12 };
    let (source, target, mut host) = (rig.buffer(&counting(36, 0))?, rig.zeroed(8)?, [0; 8]);
    let inside = [17, 18, 21, 22, 29, 30, 33, 34];
    rig.queue.read_rect((&source, wide), (&mut host, packed), size)?;
    same(&host, &inside)?;
    rig.queue.copy_rect((&source, wide), (&target, packed), size)?;
    rig.holds(&target, &inside)?;
    rig.queue.write_rect((&[-1; 8], packed), (&source, wide), size)?;
    rig.holds(&source, &(0..36).map(|at| if inside.contains(&at) { -1 } else { at }).collect::<Vec<_>>())
}

fn host_pointer(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let elements = counting(4096, 0);
    let address = elements.as_ptr();
    let (buffer, mut add) = (BufferBuilder::new(&rig.context).adopt(elements)?, rig.kernel(ADD)?);
    add.set_args((&buffer, 2))?;
    rig.launch(&add, 4096)?;
    let mapped = rig.queue.map(&buffer, 16..)?;
    ensure!(mapped.as_ptr() == address.wrapping_add(16), "the mapping is not in the host's memory");
    same(&mapped, &counting(4080, 18))
}

fn allocated_on_host(rig: &Rig) -> Result<()> {
    let buffer = BufferBuilder::new(&rig.context).flags(MemoryFlags::ALLOC_HOST_PTR).copy_of(&counting(300, 0))?;
    let mut add = rig.kernel(ADD)?;
    add.set_args((&buffer, -4))?;
    rig.launch(&add, 300)?;
    same(&rig.queue.map(&buffer, ..)?, &counting(300, -4))
}

fn map(rig: &Rig) -> Result<()> {
    let (buffer, mut add) = (rig.zeroed(100)?, rig.kernel(ADD)?);
    let (mut front, mut back) = (rig.queue.map_mut(&buffer, ..40)?, rig.queue.map_mut(&buffer, 40..)?);
    equal!(buffer.map_count()?, 2);
    front.copy_from_slice(&counting(40, 0));
    back.copy_from_slice(&counting(60, 40));
    drop(front);
    back.unmap()?.wait()?;
    equal!(buffer.map_count()?, 0);
    add.set_args((&buffer, 1))?;
    rig.launch(&add, 100)?;
    same(&rig.queue.map(&buffer, 10..90)?, &counting(80, 11))
}

fn sub_buffer(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let step = rig.device.mem_base_addr_align()? as usize / 32;
    let (whole, mut add) = (rig.buffer(&counting(3 * step, 0))?, rig.kernel(ADD)?);
    let middle = whole.sub_buffer(step..2 * step, MemoryFlags::empty())?;
    equal!((middle.offset()?, middle.size()?), (4 * step, 4 * step));
    add.set_args((&middle, 1000))?;
    rig.launch(&add, step)?;
    let start = step as i32;
    rig.holds(&whole, &[counting(step, 0), counting(step, start + 1000), counting(step, 2 * start)].concat())?;
    rig.queue.write(&whole, step, &counting(step, 7))?;
    drop(whole);
    rig.holds(&middle, &counting(step, 7))
}

fn nested_sub_buffer_is_refused(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let part = rig.zeroed::<u8>(64)?.sub_buffer(..32, MemoryFlags::empty())?;
    refused(part.sub_buffer(..1, MemoryFlags::empty()), &[Code::INVALID_MEM_OBJECT])
}

fn misaligned_sub_buffer_is_refused(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    refused(rig.zeroed::<u8>(4096)?.sub_buffer(1..9, MemoryFlags::empty()), &[Code::MISALIGNED_SUB_BUFFER_OFFSET])
}

fn destructor_callbacks(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 1)?;
    let ((sender, calls), buffer) = (std::sync::mpsc::channel(), rig.zeroed::<i32>(16)?);
    for number in 0..2 {
        let sender = sender.clone();
        buffer.on_destruction(move || _ = sender.send(number))?;
    }
    ensure!(calls.try_recv().is_err(), "a callback came while the buffer was alive");
    drop(buffer);
    equal!([received(&calls, "a destructor callback")?, received(&calls, "a destructor callback")?], [1, 0]);
    Ok(())
}

fn bad_sizes_are_refused(rig: &Rig) -> Result<()> {
    let builder = BufferBuilder::new(&rig.context);
    refused(builder.unspecified::<u8>(0), &[Code::INVALID_BUFFER_SIZE])?;
    refused(builder.unspecified::<u8>(rig.device.max_mem_alloc_size()? as usize + 1), &[Code::INVALID_BUFFER_SIZE])?;
    refused(
        builder.flags(MemoryFlags::READ_ONLY | MemoryFlags::WRITE_ONLY).unspecified::<u8>(8),
        &[Code::INVALID_VALUE],
    )
}

fn host_access_flags(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    let with = |flags| BufferBuilder::new(&rig.context).flags(flags).copy_of(&[5, 6]);
    let (readable, hidden) = (with(MemoryFlags::HOST_READ_ONLY)?, with(MemoryFlags::HOST_NO_ACCESS)?);
    refused(rig.queue.write(&readable, 0, &[1]), &[Code::INVALID_OPERATION])?;
    refused(rig.queue.read_to_vec(&hidden), &[Code::INVALID_OPERATION])?;
    refused(rig.queue.map(&with(MemoryFlags::HOST_WRITE_ONLY)?, ..), &[Code::INVALID_OPERATION])?;
    rig.queue.copy(&hidden, 1.., &readable, 0)?;
    rig.holds(&readable, &[6, 6])
}

fn migrate(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    let buffer = rig.buffer(&counting(500, 0))?;
    rig.queue.migrate(&buffer, false)?;
    rig.queue.tracked().migrate(&buffer, true)?.wait()?;
    rig.holds(&buffer, &counting(500, 0))
}
