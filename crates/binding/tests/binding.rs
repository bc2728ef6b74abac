//! What the binding adds to OpenCL. The conformance suite covers the calls that it only passes on.

use cranecl_binding::*;
use std::sync::mpsc::channel;
use std::time::Duration;

fn device() -> Device {
    Filter::new().among(Library::embedded().unwrap().platforms()).fastest().unwrap()
}

fn setup() -> (Context, Queue) {
    let context = Context::new(&[device()]).unwrap();
    let queue = context.queue().unwrap();
    (context, queue)
}

fn message<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().to_string()
}

fn launch(queue: &Queue, kernel: &Kernel, items: usize) -> Result<()> {
    // SAFETY: the embedded driver catches stray accesses, and no other thread maps.
    unsafe { queue.launch(kernel, items) }
}

const ADD: &str = "kernel void add(global int *v, int n) { v[get_global_id(0)] += n; }";

#[test]
fn objects_cross_threads() {
    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<(Platform, Device, Context, Queue, Buffer<f32>, Image, Sampler, Program, Event, UserEvent, Error)>();
    shared::<(Transfer<u8>, Mapping<u8>, MappingMut<u8>, Pending<()>, QueuePool<Kernel>)>();
    shared::<(Svm<f32>, CommandBuffer, GlContext)>();
    sent::<Kernel>();

    let (context, queue) = setup();
    let (buffer, mut add) =
        (Buffer::<i32>::zeroed(&context, 8).unwrap(), context.build(ADD).unwrap().kernel("add").unwrap());
    add.set_args((&buffer, 2)).unwrap();
    std::thread::spawn(move || drop(context)).join().unwrap();
    let other = queue.clone();
    std::thread::spawn(move || launch(&other, &add, 8)).join().unwrap().unwrap();
    assert_eq!(queue.read_to_vec(&buffer).unwrap(), [2; 8]);
}

#[test]
fn a_library_that_is_not_a_driver_is_an_error() {
    // SAFETY: the C library is loaded already.
    assert_eq!(message(unsafe { Library::open("libc.so.6") }), "cannot load libc.so.6: it is not an OpenCL library");
}

#[test]
fn wrong_arguments_name_the_parameter() {
    let (context, queue) = setup();
    let source = "typedef struct { int a, b; } Pair; typedef float real;
        kernel void k(global float3 *points, local int *tile, uint count, Pair pair, global real *any) {}";
    let mut kernel = context.build(source).unwrap().kernel("k").unwrap();
    let (floats, ints) = (Buffer::<f32>::zeroed(&context, 12).unwrap(), Buffer::<i32>::zeroed(&context, 4).unwrap());
    let refusal = |outcome: Result<()>| message(outcome).strip_prefix("kernel `k`: ").unwrap().to_owned();

    assert!(
        refusal(kernel.set_args((1u32,))).starts_with("it has 5 parameters (global float3* points, local int* tile,")
    );
    assert_eq!(
        refusal(kernel.set_arg(0, &ints)),
        "argument 0 is a buffer of int, but the parameter is `global float3* points`"
    );
    assert!(refusal(kernel.set_arg(0, &floats.cast::<[f32; 3]>().unwrap())).contains("a buffer of float3"));
    assert!(refusal(kernel.set_arg(0, 1u64)).contains("a value of ulong"));
    assert!(refusal(kernel.set_arg(1, &ints)).ends_with("`local int* tile`"));
    assert!(refusal(kernel.set_named("count", 1i32)).ends_with("`uint count`"));
    assert_eq!(refusal(kernel.set_named("size", 1u32)), "no parameter is known to be named `size`");
    assert_eq!(refusal(launch(&queue, &kernel, 1)), "argument 0 (`global float3* points`) is not set");
    assert!(
        message(kernel.set_arg(3, 1u16))
            .starts_with("clSetKernelArg(`k`, argument 3 (`Pair pair`), 2 bytes) failed with CL_INVALID_ARG_SIZE")
    );

    kernel.set_args((&floats, Local::<i32>::new(4), 1u32, [1, 2], &floats)).unwrap();
    kernel.set_arg(0, &floats.cast::<[f32; 4]>().unwrap()).unwrap();
    kernel.set_arg(0, Untyped(&ints)).unwrap();
    launch(&queue, &kernel, 1).unwrap();
}

#[test]
fn a_value_that_might_be_taken_for_a_handle_reaches_the_driver_only_at_the_launch() {
    let (context, queue) = setup();
    let source = "typedef long Step; typedef sampler_t How;
        kernel void add(global int *v, Step n, How how) { v[get_global_id(0)] += n; }";
    let mut add = context.build(source).unwrap().kernel("add").unwrap();
    let buffer = Buffer::<i32>::zeroed(&context, 2).unwrap();
    let sampler = Sampler::new(&context, false, Addressing::NONE, FilterMode::NEAREST).unwrap();
    add.set_args((&buffer, 100i64, 0u64)).unwrap();
    assert_eq!(launch(&queue, &add, 2).unwrap_err().code(), Some(Code::INVALID_SAMPLER));
    add.set_arg(2, &sampler).unwrap();
    for step in [3i64, 40] {
        add.set_arg(1, step).unwrap();
        launch(&queue, &add, 2).unwrap();
    }
    assert_eq!(queue.read_to_vec(&buffer).unwrap(), [43; 2]);
}

#[test]
fn a_kernel_keeps_its_arguments_alive() {
    let (context, _) = setup();
    let (mut add, buffer) =
        (context.build(ADD).unwrap().kernel("add").unwrap(), Buffer::<i32>::zeroed(&context, 2).unwrap());
    let (sender, destroyed) = channel();
    buffer.on_destruction(move || sender.send(()).unwrap()).unwrap();
    add.set_args((&buffer, 1)).unwrap();
    drop(buffer);
    assert!(destroyed.try_recv().is_err());
    drop(add);
    destroyed.recv().unwrap();
}

#[test]
fn a_refused_call_has_its_values_and_the_drivers_explanation() {
    let (context, queue) = setup();
    let (sender, messages) = channel();
    context.on_message(move |text| sender.send(text.to_owned()).unwrap());
    let kernel = context.build("kernel void k() {}").unwrap().kernel("k").unwrap();
    // SAFETY: the kernel does nothing.
    let error = unsafe { queue.launch(&kernel, NdRange::new([10]).groups_of([4])) }.unwrap_err();
    assert_eq!(error.code(), Some(Code::INVALID_WORK_GROUP_SIZE));
    let message = messages.try_recv().unwrap();
    let (_, explanation) = message.split_once("CL_INVALID_WORK_GROUP_SIZE: ").unwrap();
    let call = "clEnqueueNDRangeKernel(`k`, global [10], local [4])";
    assert_eq!(error.to_string(), format!("{call} failed with CL_INVALID_WORK_GROUP_SIZE: {explanation}"));
}

#[test]
fn transfers_stay_inside_both_memories() {
    let (context, queue) = setup();
    let buffer = Buffer::<u32>::zeroed(&context, 8).unwrap();
    assert_eq!(message(queue.write(&buffer, 6, &[0; 3])), "elements 6..9 are not inside a buffer of 8");
    assert!(queue.read(&buffer, usize::MAX, &mut [0; 2]).is_err());
    assert!(queue.map(&buffer, ..=usize::MAX).is_err());
    assert!(BufferBuilder::new(&context).unspecified::<u64>(usize::MAX / 4).is_err());
    assert!(BufferBuilder::new(&context).flags(MemoryFlags::USE_HOST_PTR).copy_of(&[1]).is_err());

    let layout = Layout { origin: [0; 3], row_pitch: 4, slice_pitch: 8 };
    queue.read_rect((&buffer, layout), (&mut [0; 6], layout), [2, 2, 1]).unwrap();
    assert!(
        message(queue.read_rect((&buffer, layout), (&mut [0; 5], layout), [2, 2, 1]))
            .ends_with("does not fit 5 elements")
    );
    // To OpenCL a pitch of zero means the packed one.
    let packed = Layout { row_pitch: 0, slice_pitch: 0, ..layout };
    assert!(queue.read_rect((&buffer, layout), (&mut [0; 2], packed), [2, 2, 1]).is_err());

    let (format, shape) = (ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT), Shape::D2(2, 2));
    let short = Image::from_slice(&context, MemoryFlags::empty(), format, shape, &[0f32; 15]);
    assert_eq!(message(short), "the pixels take 64 bytes, not 60");
    let image = Image::unspecified(&context, MemoryFlags::empty(), format, shape).unwrap();
    assert!(queue.read_image(&image, image.whole(), &mut [0u8; 63]).is_err());
}

#[test]
fn mapped_memory_is_out_of_reach_of_commands() {
    let (context, queue) = setup();
    let step = device().mem_base_addr_align().unwrap() as usize / 32;
    let whole = Buffer::<i32>::zeroed(&context, 2 * step).unwrap();
    let (front, back) = (
        whole.sub_buffer(..step, MemoryFlags::empty()).unwrap(),
        whole.sub_buffer(step.., MemoryFlags::empty()).unwrap(),
    );
    let mut add = context.build(ADD).unwrap().kernel("add").unwrap();
    add.set_args((&whole, 1)).unwrap();
    launch(&queue, &add, 1).unwrap();

    let reading = queue.map(&front, ..2).unwrap();
    assert_eq!(*queue.map(&whole, ..2).unwrap(), [1, 0]);
    assert_eq!(message(queue.map_mut(&whole, 1..)), "bytes 0..8 of the memory object are mapped");
    assert!(queue.write(&whole.cast::<u8>().unwrap(), 7, &[1]).is_err());
    queue.write(&back, 0, &[5]).unwrap();
    assert!(
        message(launch(&queue, &add, 1)).ends_with("(`global int* v`): bytes 0..8 of the memory object are mapped")
    );
    drop(reading);
    launch(&queue, &add, 1).unwrap();
    assert_eq!(queue.map(&whole, ..1).unwrap()[0], 2);
}

#[test]
fn a_mapping_waits_for_a_queue_that_has_been_dropped() {
    let (context, queue) = setup();
    let (buffer, gate) = (Buffer::<i32>::zeroed(&context, 4).unwrap(), UserEvent::new(&context).unwrap());
    context.queue().unwrap().after(&[&gate]).write_async(&buffer, 0, vec![7; 4]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(20));
            gate.complete().unwrap();
        });
        assert_eq!(*queue.map(&buffer, ..).unwrap(), [7; 4]);
    });
}

#[test]
fn events_transfers_and_builds_are_futures() {
    let (context, queue) = setup();
    let (buffer, gate) = (Buffer::<i32>::zeroed(&context, 2).unwrap(), UserEvent::new(&context).unwrap());
    let work = async {
        let mut add = Program::with_source(&context, ADD)?.builder().build_async().await?.kernel("add")?;
        add.set_args((&buffer, 10))?;
        let filled = queue.after(&[&gate]).fill(&buffer, .., 1)?.into_future();
        launch(&queue, &add, 2)?;
        let reading = queue.read_async(&buffer, 0, vec![0; 2])?.into_future();
        std::thread::spawn(|| gate.complete());
        filled.await?;
        reading.await
    };
    assert_eq!(pollster::block_on(work).unwrap(), [11, 11]);
}

#[test]
fn a_dropped_user_event_fails_what_waits_for_it() {
    let (context, queue) = setup();
    let (buffer, gate) = (Buffer::<i32>::zeroed(&context, 2).unwrap(), UserEvent::new(&context).unwrap());
    let reading = queue.after(&[&gate]).read_async(&buffer, 0, vec![0; 2]).unwrap().into_future();
    drop(gate);
    assert!(matches!(reading.wait().unwrap_err().kind(), ErrorKind::Command(_)));
}

#[test]
fn definitions_keep_their_spaces_and_quotes() {
    let (context, queue) = setup();
    let program =
        Program::with_source(&context, "kernel void k(global int *v) { v[0] = SUM * 2; v[1] = sizeof TEXT; }").unwrap();
    let mut kernel =
        program.builder().define("SUM", "1 + 2").define("TEXT", r#""a \"b'""#).build().unwrap().kernel("k").unwrap();
    let buffer = Buffer::<i32>::zeroed(&context, 2).unwrap();
    kernel.set_args((&buffer,)).unwrap();
    launch(&queue, &kernel, 1).unwrap();
    assert_eq!(queue.read_to_vec(&buffer).unwrap(), [5, 6]);
}

#[test]
fn a_pool_uses_every_queue_and_survives_a_panic() {
    let mut numbers = 0..;
    let pool = QueuePool::on_devices(&[device(), device()], |_, _| Ok(numbers.next())).unwrap();
    let panicked = pool.submit(|_, _| -> Result<()> { panic!("on purpose") });
    assert_eq!(message(panicked.wait()), "the task panicked, or could not be started");
    let meeting = std::sync::Barrier::new(2);
    let meet = move |_: &Queue, number: &mut Option<i32>, _| {
        meeting.wait();
        Ok(*number)
    };
    let mut seen = pool.map(0..2, meet).unwrap();
    seen.sort();
    assert_eq!(seen, [Some(0), Some(1)]);
}

#[test]
fn a_half_takes_f16_or_its_bits() {
    let (context, queue) = setup();
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half *v, half by, ushort unused) { v[get_global_id(0)] *= by; }";
    let mut kernel = context.build(source).unwrap().kernel("k").unwrap();
    let (halves, two) = (Buffer::from_slice(&context, &[f16::from_f32(1.5)]).unwrap(), f16::from_f32(2.0));
    kernel.set_args((&halves, two, 0u16)).unwrap();
    launch(&queue, &kernel, 1).unwrap();
    kernel.set_args((&halves.cast::<u16>().unwrap(), two.to_bits(), 0u16)).unwrap();
    launch(&queue, &kernel, 1).unwrap();
    assert_eq!(queue.read_to_vec(&halves).unwrap(), [f16::from_f32(6.0)]);
    assert!(message(kernel.set_arg(2, two)).ends_with("a value of half, but the parameter is `ushort unused`"));
    assert!(message(kernel.set_arg(1, 2f32)).ends_with("a value of float, but the parameter is `half by`"));
}

#[test]
fn shared_virtual_memory_outlives_its_handles_while_a_command_waits() {
    let (context, queue) = setup();
    let (gate, out) = (UserEvent::new(&context).unwrap(), Buffer::<i32>::zeroed(&context, 1).unwrap());
    let value = Svm::from_slice(&context, Grain::Coarse, &[0, 41]).unwrap();
    let source = "kernel void k(global int *out, ulong address) { *out = *(global int *)address + 1; }";
    let mut kernel = context.build(source).unwrap().kernel("k").unwrap();
    kernel.set_args((&out, value.address(1))).unwrap();
    kernel.set_indirect(&[&value]).unwrap();
    queue.after(&[&gate]).barrier().unwrap();
    launch(&queue, &kernel, 1).unwrap();
    drop((kernel, value));
    gate.complete().unwrap();
    assert_eq!(queue.read_to_vec(&out).unwrap(), [42]);
}

#[test]
fn shared_virtual_memory_is_not_mapped_and_atomic_at_once() {
    let (context, queue) = setup();
    let coarse = Svm::from_slice(&context, Grain::Coarse, &[1, 2]).unwrap();
    assert_eq!(message(coarse.pointer_to(2)), "elements 2..3 are not inside a buffer of 2");
    // SAFETY: no command uses either array.
    let atomics_of = |svm| unsafe { queue.atomics(svm) };
    assert_eq!(message(atomics_of(&coarse).map(drop)), "atomics need Grain::FineWithAtomics, not Coarse");
    assert!(message(Svm::<u64>::unspecified(&context, Grain::Fine, usize::MAX)).starts_with("clSVMAlloc("));

    let fine = Svm::from_slice(&context, Grain::FineWithAtomics, &[1, 2]).unwrap();
    let atomics = atomics_of(&fine).unwrap();
    assert!(queue.map(&fine, ..).is_err());
    drop(atomics);
    let _mapped = queue.map(&fine, ..).unwrap();
    assert!(atomics_of(&fine).is_err());
}

#[test]
fn a_command_buffer_keeps_its_memory_and_respects_mappings() {
    let (context, queue) = setup();
    let (from, to) = (Buffer::from_slice(&context, &[1, 2]).unwrap(), Buffer::<i32>::zeroed(&context, 2).unwrap());
    let mut recorder = queue.record().unwrap();
    assert_eq!(message(recorder.copy(&from, .., &to, 1)), "elements 1..3 are not inside a buffer of 2");
    recorder.copy(&from, .., &to, 0).unwrap();
    let commands = recorder.finish().unwrap();
    drop(from);
    let mapped = queue.map(&to, ..).unwrap();
    assert_eq!(message(queue.replay(&commands)), "bytes 0..8 of the memory object are mapped");
    drop(mapped);
    queue.replay(&commands).unwrap();
    assert_eq!(queue.read_to_vec(&to).unwrap(), [1, 2]);
}
