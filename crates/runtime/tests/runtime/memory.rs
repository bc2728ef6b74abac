use super::*;
use std::sync::mpsc;

fn noise(size: usize, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = vec![0; size];
    random.fill(&mut bytes);
    bytes
}

/// A box of this extent at a random place with random gaps, and the offsets of its bytes.
fn random_box(extent: [usize; 3], random: &mut fastrand::Rng) -> ([usize; 3], Pitches, Vec<usize>) {
    let row = extent[0] + random.usize(..3);
    let pitches = Pitches { row, slice: row * (extent[1] + random.usize(..2)) };
    let origin = [random.usize(..2 * row), random.usize(..3), random.usize(..2)];
    let mut offsets = Vec::new();
    for (z, y) in (0..extent[2]).flat_map(|z| (0..extent[1]).map(move |y| (z, y))) {
        let start = origin[0] + (origin[1] + y) * pitches.row + (origin[2] + z) * pitches.slice;
        offsets.extend(start..start + extent[0]);
    }
    (origin, pitches, offsets)
}

#[test]
fn rectangles_are_copied_exactly_unless_they_overlap() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(2));
    let mut overlaps = 0;
    for round in 0..400 {
        // Some are large enough to be shared between threads.
        let extent =
            if round % 50 == 0 { [1001, 97, 5] } else { [random.usize(1..5), random.usize(1..4), random.usize(1..3)] };
        let (from, from_pitches, read) = random_box(extent, &mut random);
        let (to, to_pitches, written) = random_box(extent, &mut random);
        let mut expected = noise(read.last().max(written.last()).unwrap() + 1, &mut random);
        let (source, is_one_buffer) = (rig.buffer(&expected), round % 2 == 1);
        let target = if is_one_buffer { source.clone() } else { rig.buffer(&expected) };
        let (from, to) = (source.rectangle(from, extent, from_pitches), target.rectangle(to, extent, to_pitches));
        let outcome = rig.run(Command::copy(&rig.queue, from.unwrap(), to.unwrap()));
        if is_one_buffer && read.iter().any(|offset| written.contains(offset)) {
            assert_refused(outcome, Code::MemCopyOverlap, "overlap");
            overlaps += 1;
        } else {
            outcome.unwrap();
            let original = expected.clone();
            read.iter().zip(&written).for_each(|(&from, &to)| expected[to] = original[from]);
        }
        assert!(rig.read(&target) == expected, "round {round}");
    }
    assert!((20..180).contains(&overlaps));
}

#[test]
fn fills_and_copies_of_every_size_keep_to_their_range() {
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(3));
    // The last is large enough to be stored round the cache.
    for (size, pattern_size) in [(1, 1), (384, 128), (130, 2), (100_000, 16), (3 << 20, 8), ((33 << 20) + 4, 4)] {
        let (pattern, offset) = (noise(pattern_size, &mut random), 3 * pattern_size);
        let [filled, copied] = [(); 2].map(|()| rig.empty_buffer(size + 2 * offset).unwrap());
        rig.run(Command::fill(&rig.queue, filled.range(offset, size).unwrap(), &pattern)).unwrap();
        let mut expected = [vec![0; offset], pattern.repeat(size / pattern_size), vec![0; offset]].concat();
        assert!(rig.read(&filled) == expected, "fill of {size}");
        rig.run(Command::copy(
            &rig.queue,
            filled.range(offset, size).unwrap(),
            copied.range(offset + 1, size).unwrap(),
        ))
        .unwrap();
        expected.rotate_right(1);
        assert!(rig.read(&copied) == expected, "copy of {size}");
    }
}

#[test]
fn ranges_that_leave_their_buffer_are_refused_even_if_they_wrap_round() {
    let buffer = Rig::new().empty_buffer(64).unwrap();
    assert_refused(buffer.range(60, 8), Code::InvalidValue, "8 bytes at offset 60 exceed the 64");
    assert_refused(buffer.range(usize::MAX, 2), Code::InvalidValue, "exceed");
    let huge = Pitches { row: 1 << 62, slice: 0 };
    assert_refused(buffer.rectangle([0, 4, 0], [1, 1, 1], huge), Code::InvalidValue, "exceeds 64 bytes");
    assert_refused(buffer.sub_buffer(MemoryFlags::empty(), 4, 4), Code::MisalignedSubBufferOffset, "128");
}

#[test]
fn new_buffers_do_not_show_what_old_ones_held() {
    let rig = Rig::new();
    drop(rig.buffer(&[0xaa; 5000]));
    assert_eq!(rig.read(&rig.empty_buffer(5000).unwrap()), [0; 5000]);
}

#[test]
fn large_buffers_start_in_different_cache_sets() {
    let rig = Rig::new();
    let buffers = [(); 8].map(|()| rig.empty_buffer(4 << 20).unwrap());
    let sets: std::collections::HashSet<_> = buffers.iter().map(|buffer| buffer.address() % 4096).collect();
    assert!(sets.len() > 2 && sets.iter().all(|offset| offset % 128 == 0), "{sets:?}");
}

#[test]
fn destructors_wait_for_views_and_commands_and_run_newest_first() {
    let (rig, gate, (sender, called)) = (Rig::new(), UserEvent::default(), mpsc::channel());
    let buffer = rig.empty_buffer(256).unwrap();
    for number in 0..2 {
        let sender = sender.clone();
        buffer.on_drop(move || sender.send(number).unwrap());
    }
    let view = buffer.sub_buffer(MemoryFlags::empty(), 128, 128).unwrap();
    let fill = Command::fill(&rig.queue, view.range(0, 128).unwrap(), &[1]).unwrap();
    let event = rig.queue.enqueue(fill, [&**gate.event()].into_iter());
    drop((buffer, view));
    assert!(called.try_recv().is_err());
    gate.set(Status::COMPLETE).unwrap();
    event.wait();
    assert_eq!(called.try_iter().collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn the_layers_of_a_1d_array_lie_a_slice_pitch_apart() {
    let (rig, pixels) = (Rig::new(), Vec::from_iter(0..24));
    let pitches = Pitches { row: 4, slice: 8 };
    let shape = ImageShape { kind: ImageKind::Image1dArray, width: 3, height: 0, depth: 0, layers: 3, pitches };
    for flags in [MemoryFlags::COPY_HOST_PTR, MemoryFlags::USE_HOST_PTR] {
        // SAFETY: the pixels outlive the image, which is only read.
        let host = unsafe { HostPointer::new(pixels.as_ptr()) };
        let one_byte = Format::from_codes(0x10B0, 0x10DA).unwrap();
        let image = Memory::new_image(rig.context.clone(), flags, one_byte, &shape, host).unwrap();
        let (window, buffer) = (image.region([1, 1, 0], [2, 2, 1]).unwrap(), rig.empty_buffer(4).unwrap());
        rig.run(Command::copy(&rig.queue, window.clone(), window.packed_in(&buffer, 0).unwrap())).unwrap();
        assert_eq!(rig.read(&buffer), [9, 10, 17, 18]);
        assert_refused(image.region([0, 0, 1], [1, 1, 1]), Code::InvalidValue, "leaves an image");
    }
}

#[test]
fn a_new_buffer_is_zero_even_in_the_pages_of_a_freed_one() {
    let rig = Rig::new();
    for size in [1 << 20, (3 << 20) + 5, 3 << 20, (3 << 20) - 70_000].repeat(5) {
        assert!(rig.read(&rig.buffer(&vec![7; size])).iter().all(|&byte| byte == 7));
        assert!(rig.read(&rig.empty_buffer(size).unwrap()).iter().all(|&byte| byte == 0));
    }
}
