//! What applications do. Each test runs itself under `cranecl record`, and there plays the loader's part too.

use super::{Place, open};
use cranecl_binding::sys::cl_icd::cl_icd_dispatch;
use cranecl_binding::*;
use std::os::unix::ffi::OsStrExt;

pub const ADD: &str =
    "kernel void add(global const int *from, global int *to) { to[get_global_id(0)] += from[get_global_id(0)] + 1; }";

/// A context whose calls go through the layer that `record` names.
fn layered() -> Context {
    type Init = unsafe extern "C" fn(u32, &cl_icd_dispatch, &mut u32, &mut Option<&cl_icd_dispatch>, *const u64) -> i32;
    let path = std::env::var_os("OPENCL_LAYERS").unwrap();
    // SAFETY: the library is our own, stays loaded, and has a function of this type.
    let platform = unsafe {
        let platform = Library::open(&path).unwrap().platforms()[0];
        let (library, mut table) = (libloading::Library::new(&path).unwrap(), None);
        let init = library.get::<Init>("clInitLayerWithProperties").unwrap();
        assert_eq!(init((size_of::<cl_icd_dispatch>() / 8) as u32, platform.api(), &mut 0, &mut table, &0), 0);
        platform.through(*table.unwrap())
    };
    Context::new(&platform.devices().unwrap()).unwrap()
}

/// Records `application` as `a.rec`, and expects this exit code of it.
pub fn recorded(code: i32, application: impl FnOnce(&Context, &Queue) -> Result<()>) -> Place {
    if std::env::var_os(cranecl_recording::layer::VARIABLE).is_some() {
        let context = layered();
        application(&context, &context.queue().unwrap()).unwrap();
        std::process::exit(0);
    }
    let (place, program, thread) = (Place::new(), std::env::current_exe().unwrap(), std::thread::current());
    let program = str::from_utf8(program.as_os_str().as_bytes()).unwrap();
    place.expect(
        &["record", "-o", "a.rec", "--", program, "--nocapture", "--exact", thread.name().unwrap()],
        code,
        &[],
    );
    place
}

pub fn replays(place: &Place, count: usize) {
    place.expect(&["replay", "a.rec", "--ulp=0"], 0, &[&format!(", {count} the same")]);
}

pub fn launch<M: Mode>(
    queue: &Queue<M>,
    kernel: &mut Kernel,
    arguments: impl Arguments,
    items: usize,
) -> Result<M::Event> {
    kernel.set_args(arguments)?;
    // SAFETY: every kernel here stays inside its memory.
    unsafe { queue.launch(kernel, items) }
}

pub fn counting(context: &Context, count: i32) -> Result<Buffer<i32>> {
    Buffer::from_slice(context, &(0..count).collect::<Vec<_>>())
}

#[test]
fn every_kind_of_memory() {
    let place = recorded(0, |context, queue| {
        let (mut add, whole) = (context.build(ADD)?.kernel("add")?, counting(context, 4096)?);
        let part = |range| whole.sub_buffer(range, MemoryFlags::empty());
        launch(queue, &mut add, (&part(1024..2048)?, &part(2048..3072)?), 1024)?;
        launch(queue, &mut add, (&part(1024..4096)?, &whole), 1024)?;
        launch(queue, &mut add, (&whole, &whole), 4096)?;
        let hidden = BufferBuilder::new(context).flags(MemoryFlags::HOST_NO_ACCESS).copy_of(&[3; 16])?;
        let hosted = BufferBuilder::new(context).adopt(vec![5; 16])?;
        queue.map_mut(&hosted, ..)?[2] = 9;
        launch(queue, &mut add, (&hosted, &hidden), 16)?;
        let source = "kernel void k(read_only image2d_t from, sampler_t how, write_only image2d_t to, local float4 *kept,
            global int *absent, float2 at) { *kept = read_imagef(from, how, at); write_imagef(to, 1, *kept + !absent); }";
        let image = |flags| {
            let format = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);
            Image::from_slice(context, flags, format, Shape::D2(3, 2), &(0..24).map(|it| it as f32).collect::<Vec<_>>())
        };
        let (from, to) = (image(MemoryFlags::READ_ONLY)?, image(MemoryFlags::WRITE_ONLY)?);
        let sampler = Sampler::new(context, true, Addressing::REPEAT, FilterMode::LINEAR)?;
        let arguments = (&from, &sampler, &to, Local::<f32>::new(4), Null, [1.3f32, 0.4]);
        launch(queue, &mut context.build(source)?.kernel("k")?, arguments, 1)
    });
    replays(&place, 5);
}

#[test]
fn includes_links_and_binaries_travel() {
    let place = recorded(0, |context, queue| {
        let folder = std::env::current_dir().unwrap().join("my headers");
        std::fs::create_dir_all(folder.join("deep")).unwrap();
        let files = [
            ("deep/a.h", "#include \"../b.h\"\n"),
            ("b.h", "#define B 2\n"),
            ("c.h", "#define C 3\n"),
            ("d.h", "#define D 4\n"),
        ];
        files.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
        let source = format!(
            "#include <deep/a.h>\n#include COMPUTED\n#include \"{}/d.h\"\nkernel void k(global int *out) {{ *out += B * C * D; }}",
            folder.display()
        );
        let builder = Program::with_source(context, source)?.builder().include_dir(&folder);
        let (built, out) = (builder.define("COMPUTED", "\"c.h\"").build()?, counting(context, 1)?);
        std::fs::remove_dir_all(folder).unwrap();
        let header = Program::with_source(context, "int five(void);")?;
        let compile = |text| Program::with_source(context, text)?.builder().compile(&[("five.h", &header)]);
        let library = Program::link(&[&compile("int five(void) { return 5; }")?], "-create-library")?;
        let user = compile("#include \"five.h\"\nkernel void k(global int *out) { *out += five(); }")?;
        let linked = Program::link(&[&user, &library], "")?;
        // SAFETY: the driver has just made them.
        let loaded = unsafe { Program::with_binaries(context, &built.binaries()?) }?.builder().build()?;
        [built, linked, loaded].iter().try_for_each(|program| launch(queue, &mut program.kernel("k")?, (&out,), 1))
    });
    replays(&place, 3);
    place.expect(&["extract", "a.rec", "--launch", "3", "-o", "r"], 0, &[]);
    assert!(place.read("r/kernel.cl").contains("#include \"kernel-files/"));
}

#[test]
fn a_binary_from_before_the_recording_replays_on_its_own_platform() {
    let place = recorded(0, |context, queue| {
        let unseen = Context::new(&Library::embedded()?.platforms()[0].devices()?)?.build(ADD)?.binaries()?.remove(0).1;
        // SAFETY: the same driver has just made it.
        let program = unsafe { Program::with_binaries(context, &[(queue.device()?, unseen)]) }?.builder().build()?;
        launch(queue, &mut program.kernel("add")?, (&counting(context, 4)?, &counting(context, 4)?), 4)
    });
    replays(&place, 1);
}

#[test]
fn user_events_callbacks_and_threads_do_not_deadlock() {
    let place = recorded(0, |context, queue| {
        let (program, from, to) = (context.build(ADD)?, counting(context, 64)?, counting(context, 64)?);
        let gate = UserEvent::new(context)?;
        let gated = launch(&queue.after(&[&gate]), &mut program.kernel("add")?, (&from, &to), 64)?;
        let (sender, receiver) = std::sync::mpsc::channel();
        let (mut add, later, both) = (program.kernel("add")?, queue.clone(), (from.clone(), to.clone()));
        gated.on(Status::Complete, move |_| sender.send(launch(&later, &mut add, (&both.0, &both.1), 64)).unwrap())?;
        gate.complete()?;
        queue.flush()?;
        receiver.recv().unwrap()?;
        assert_eq!(queue.read_to_vec(&to)?[10], 32);
        let job = || {
            let (queue, mut add, to) = (context.queue()?, program.kernel("add")?, counting(context, 64)?);
            (0..5).try_for_each(|_| launch(&queue, &mut add, (&from, &to), 64))
        };
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(job)).into_iter().try_for_each(|it| it.join().unwrap()))
    });
    replays(&place, 22);
}

#[test]
fn a_large_input_is_stored_once_and_each_change_to_it_is_seen() {
    const COUNT: i32 = 1 << 19;
    let place = recorded(0, |context, queue| {
        let program = Program::with_source(context, ADD)?.builder().without_argument_info().build()?;
        let (mut add, from, to) = (program.kernel("add")?, counting(context, COUNT)?, counting(context, 8)?);
        let mut again = || launch(queue, &mut add, (&from, &to), 8);
        (0..200).try_for_each(|_| again())?;
        queue.write(&from, 1, &[-7]).and_then(|()| again())?;
        queue.map_mut(&from, ..)?[2] = -8;
        again()?;
        queue.write(&from.sub_buffer(..4, MemoryFlags::empty())?, 3, &[-9]).and_then(|()| again())?;
        launch(queue, &mut context.build(ADD)?.kernel("add")?, (&to, &from), 8).and_then(|()| again())
    });
    replays(&place, 205);
    let entry = open(&place.path("a.rec")).entry(199).unwrap();
    assert!(matches!(entry, cranecl_recording::Entry::Recorded(launch, _) if launch.memories[0].constant));
    assert!(place.path("a.rec").metadata().unwrap().len() < 5 * COUNT as u64);
}

#[test]
fn a_second_loader_is_recorded_too() {
    let place = recorded(0, |first, _| {
        [first, &layered()].into_iter().try_for_each(|context| {
            let (mut add, both) = (context.build(ADD)?.kernel("add")?, counting(context, 4)?);
            launch(&context.queue()?, &mut add, (&both, &both), 4)
        })
    });
    replays(&place, 2);
}

#[test]
fn what_came_before_a_crash_replays() {
    let place = recorded(128 + libc::SIGKILL, |context, queue| {
        launch(queue, &mut context.build(ADD)?.kernel("add")?, (&counting(context, 4)?, &counting(context, 4)?), 4)?;
        // SAFETY: it touches no memory.
        unsafe { libc::raise(libc::SIGKILL) };
        Ok(())
    });
    assert_eq!(open(&place.path("a.rec")).launch_count(), 1);
    place.expect(&["replay", "a.rec"], 0, &["1 the same", "the recorded command exited with 137"]);
}
