//! Launches that depend on more than their arguments' bytes.

use super::recorder::{ADD, counting, launch, recorded, replays};
use super::{Place, open, put};
use cranecl_binding::*;
use cranecl_recording::Entry;

#[test]
fn a_large_const_buffer_that_a_kernel_sometimes_writes() {
    let place = recorded(0, |context, queue| {
        let source = "kernel void k(global const int *from, global int *to, int n) {
            *to += from[3]; if (n == 5) ((global int *)from)[3] = -1; }";
        let from = BufferBuilder::new(context).flags(MemoryFlags::READ_ONLY).copy_of(&vec![7; 1 << 19])?;
        let (mut kernel, to) = (context.build(source)?.kernel("k")?, counting(context, 1)?);
        (0..8).try_for_each(|n| launch(queue, &mut kernel, (&from, &to, n), 1))
    });
    replays(&place, 8);
}

#[test]
fn pointers_into_shared_memory_are_followed_and_moved() {
    let place = recorded(0, |context, queue| {
        let source = "typedef struct node { global struct node *next; global float *value; } node;
            kernel void k(global node *list, node first, global int *count) {
                for (node it = first; ; it = *it.next, count[-1]++) { *it.value += 0.5f; if (!it.next) break; }
                list->value++;
            }";
        let values = Svm::from_slice(context, Grain::Coarse, &[1.0f32, 2.0, 3.0, 4.0])?;
        let last = Svm::from_slice(context, Grain::Fine, &[0, values.address(0)])?;
        let list = Svm::from_slice(context, Grain::Coarse, &[last.address(0), values.address(1)])?;
        let (counts, first) = (Svm::from_slice(context, Grain::Coarse, &[0; 3])?, [list.address(0), values.address(3)]);
        let mut kernel =
            Program::with_source(context, source)?.builder().option("-cl-std=CL3.0").build()?.kernel("k")?;
        let arguments = (Untyped(&list), Bytes(bytemuck::bytes_of(&first)), counts.pointer_to(2)?);
        launch(queue, &mut kernel, arguments, 1)?;
        assert_eq!(queue.read_to_vec(&values)?, [1.5, 2.5, 3.0, 4.5]);
        Ok(())
    });
    replays(&place, 1);
    let Entry::Recorded(first, _) = open(&place.path("a.rec")).entry(0).unwrap() else { panic!("it was skipped") };
    assert_eq!(first.memories.iter().map(|memory| memory.size).collect::<Vec<_>>(), [16, 12, 16, 16]);
    place.plant_in(2, |_, values| put(values, 0, 1.5f32.next_up()));
    place.expect(&["replay", "a.rec"], 0, &[]);
    place.plant_in(2, |_, values| put(values, 12, 9f32));
    place.plant_in(1, |_, counts| put(counts, 4, 9));
    place.expect(&["replay", "a.rec", "--json", "j"], 1, &["first.value[0] is 9.0", "2 different"]);
    assert!(place.read("j").contains("(count - 2)"));
    place.reproduces(1);
}

#[test]
fn each_build_keeps_its_own_variables() {
    let place = recorded(0, |context, queue| {
        let source = "global int total = 5; kernel void k(global int *out, int n) { *out = total += n; }";
        let build = || Program::with_source(context, source)?.builder().option("-cl-std=CL3.0").build()?.kernel("k");
        let (mut kernels, out) = ([build()?, build()?], counting(context, 1)?);
        (0..6).try_for_each(|n| launch(queue, &mut kernels[n % 2], (&out, n as i32 + 1), 1))
    });
    replays(&place, 6);
    place.expect(&["extract", "a.rec", "--launch", "4", "-o", "r"], 2, &["come from launches since 2"]);
    // The first launch once more, with its first result.
    place.plant(|_, _| {});
    place.expect(&["replay", "a.rec"], 1, &["out[0] is 6 on cranecl (recorded) and 15", "as 3 earlier"]);
    assert!(!place.expect(&["replay", "a.rec"], 1, &[]).contains("fused"));
}

#[test]
fn each_launch_of_a_command_buffer_is_recorded() {
    let place = recorded(0, |context, queue| {
        let (mut add, mut commands) = (context.build(ADD)?.kernel("add")?, queue.record()?);
        let (from, to) = (counting(context, 1 << 19)?, counting(context, 4)?);
        add.set_args((&from, &to))?;
        // SAFETY: there is an element for each work-item.
        unsafe {
            commands.launch(&add, 4)?;
            commands.copy(&to, .., &from, 0)?;
            commands.launch(&add, 4)?;
        }
        let commands = commands.finish()?;
        (0..2).try_for_each(|_| queue.replay(&commands))?;
        assert_eq!(queue.read_to_vec(&to)?, [11, 23, 35, 47]);
        Ok(())
    });
    replays(&place, 4);
}

#[test]
fn a_module_replays_with_its_specialisation_constants() {
    let place = recorded(0, |context, queue| {
        // SAFETY: the module is valid.
        let module = unsafe { Program::with_spirv(context, include_bytes!("../../../conformance/modules/add.spv")) }?;
        module.specialise(7, &5u32.to_le_bytes())?;
        let values = counting(context, 4)?;
        launch(queue, &mut module.builder().build()?.kernel("k")?, (&values, 3), 4)?;
        let user = "int scaled(int); kernel void twice(global int *v) { v[0] += 2 * scaled(1); }";
        let [module, user] = [module, Program::with_source(context, user)?].map(|it| it.builder().compile(&[]));
        launch(queue, &mut Program::link(&[&module?, &user?], "")?.kernel("twice")?, (&values,), 1)?;
        assert_eq!(queue.read_to_vec(&values)?, [25, 16, 17, 18]);
        Ok(())
    });
    replays(&place, 2);
    place.reproduces(2);
    place.plant(|_, out| put(out, 4, 99));
    place.expect(&["replay", "a.rec"], 1, &["(uint): 1 of 4 elements", "[1] is 99"]);
}

#[test]
fn halves_have_their_own_tolerance() {
    let place = Place::with_recording(
        "//! global 4\n//! out u16 4\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n\
         kernel void run(global half *out) { out[get_global_id(0)] = 1.5h; }",
    );
    place.plant(|_, out| put(out, 2, 0x3e02u16));
    place.expect(&["replay", "a.rec"], 0, &[]);
    place.plant(|_, out| put(out, 2, 0x3f00u16));
    place.expect(&["replay", "a.rec"], 1, &["`out` (half)", "out[1] is 1.75"]);
}
