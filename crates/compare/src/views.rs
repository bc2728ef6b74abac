//! Dividing a launch's memory into the named arrays that are compared.

use crate::layout::{Description, Layout, Parameter};
use anyhow::Result;
use cranecl_recording::{Allocations, Argument, Launch, Recording};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// A chain of pointers is named by its first link once its name is this long.
const LONGEST_NAME: usize = 60;

/// Some bytes of one of the launch's memories.
pub struct View {
    pub name: String,
    pub layout: Layout,
    pub memory: usize,
    pub bytes: Range<usize>,
}

/// Those of the arguments come first. All shared virtual memory is in one or another.
pub fn views(
    recording: &Recording,
    launch: &Launch,
    program: &Description,
    parameters: &[Parameter],
) -> Result<Vec<View>> {
    let mut views: Vec<View> = Vec::new();
    for (argument, parameter) in launch.arguments.iter().zip(parameters) {
        let &Argument::Memory { index: memory, start, size } = argument else { continue };
        let layout = launch.memories[memory].image.map_or_else(|| parameter.layout.clone(), Layout::pixel);
        let bytes = start..start + size;
        if !views.iter().any(|it| it.memory == memory && it.bytes == bytes && it.layout.name == layout.name) {
            views.push(View { name: parameter.name.clone(), layout, memory, bytes });
        }
    }
    if launch.memories.iter().any(|memory| memory.address.is_some()) {
        follow_pointers(recording, launch, program, parameters, &mut views)?;
        share_out(launch, &mut views);
    }
    Ok(views)
}

/// An allocation that no argument points to has the type of the first stored pointer that does.
fn follow_pointers(
    recording: &Recording,
    launch: &Launch,
    program: &Description,
    parameters: &[Parameter],
    views: &mut Vec<View>,
) -> Result<()> {
    let allocations = Allocations::of(launch);
    let unnamed = launch.memories.iter().enumerate().filter(|(at, _)| views.iter().all(|view| view.memory != *at));
    let mut unnamed: HashMap<_, _> = unnamed.filter_map(|(at, memory)| Some((memory.address?, at))).collect();
    let mut follow = |name: &dyn Fn(usize, &str) -> String, layout: &Layout, bytes: &[u8]| -> Vec<_> {
        let target = |(at, pointer, allocation)| {
            let field = layout.pointers.iter().find(|field| field.offset == at % layout.size)?;
            let (target, memory) = (program.targets.get(&field.target)?.clone(), unnamed.remove(&allocation)?);
            let bytes = pointer - allocation..launch.memories[memory].size;
            Some(View { name: name(at / layout.size, &field.path), layout: target, memory, bytes })
        };
        allocations.pointers(bytes).filter_map(target).collect()
    };
    for (argument, Parameter { name, layout }) in launch.arguments.iter().zip(parameters) {
        if let Argument::Value(bytes) = argument {
            views.extend(follow(&|_, field| format!("{name}{field}"), layout, bytes));
        }
    }
    let mut next = 0;
    while let Some(View { name, layout, memory, bytes }) = views.get(next) {
        next += 1;
        if !layout.pointers.is_empty() {
            let content = recording.sized_data(launch.memories[*memory].content, launch.memories[*memory].size)?;
            let name = |index, field: &str| match name.split_once('[').filter(|_| name.len() > LONGEST_NAME) {
                Some((first, _)) => format!("{first}[...]{field}"),
                None => format!("{name}[{index}]{field}"),
            };
            let found = follow(&name, layout, &content[bytes.clone()]);
            views.extend(found);
        }
    }
    for (memory, address, size) in
        launch.memories.iter().enumerate().filter_map(|(at, it)| Some((at, it.address?, it.size)))
    {
        if unnamed.contains_key(&address) {
            views.push(View { name: format!("svm_{address:x}"), layout: Layout::bytes(), memory, bytes: 0..size });
        }
    }
    Ok(())
}

/// A pointer has no length. Each array ends where the next begins, and the first also has what is before it.
fn share_out(launch: &Launch, views: &mut Vec<View>) {
    let starts: BTreeSet<_> = views.iter().map(|view| (view.memory, view.bytes.start)).collect();
    let mut before = Vec::new();
    for view in views.iter_mut().filter(|view| launch.memories[view.memory].address.is_some()) {
        let (memory, start) = (view.memory, view.bytes.start);
        view.bytes.end = starts.range((memory, start + 1)..(memory + 1, 0)).next().map_or(view.bytes.end, |it| it.1);
        if start > 0 && starts.range((memory, 0)..(memory, start)).next().is_none() {
            let (count, odd) = (start / view.layout.size, start % view.layout.size);
            let name = format!("({} - {count})", view.name);
            before.push(View { name, layout: view.layout.clone(), memory, bytes: odd..start });
        }
    }
    views.extend(before);
}
