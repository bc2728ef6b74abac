//! Saying why a launch may differ.

use crate::layout::{Description, Layout, Parameter};
use crate::number::Number;
use crate::recipe::RELAXING;
use crate::remote::{Failure, Remote};
use crate::report::{Check, Difference};
use crate::worker::Request;
use cranecl_binding::{Addressing, FilterMode};
use cranecl_recording::{Argument, Launch};
use cranecl_runtime::Finding;

/// Those that concern the kernel alone. A replay has no mappings, and its buffers have no flags.
const CHECKS: &str = "bounds,races,barriers,uninitialised,alignment,division";

/// Runs the launch on cranecl with its checks on.
pub fn check(mut checker: Remote, request: &Request) -> Check {
    let log = checker.folder.path().join("findings.jsonl");
    checker.set_variable("CRANECL_CHECK", CHECKS.into());
    checker.set_variable("CRANECL_CHECK_LOG", log.to_string_lossy().into_owned());
    let unfinished = match checker.run(request) {
        Err(Failure::Refused(why) | Failure::Died(why)) => Some(why),
        Ok(_) | Err(Failure::Failed(_)) => None,
    };
    let log = std::fs::read_to_string(log).unwrap_or_default();
    Check { findings: log.lines().filter_map(|line| serde_json::from_str::<Finding>(line).ok()).collect(), unfinished }
}

pub fn fusing([a, b]: [&str; 2]) -> String {
    format!(
        "{a} and {b} agree when the kernel is built without fused multiply-add or relaxed maths, so both results are \
         legal: the kernel magnifies rounding (`#pragma OPENCL FP_CONTRACT OFF` stops the fusing)"
    )
}

pub fn unrepeatable(label: &str) -> String {
    format!("{label} gave another result when the launch was run again")
}

pub fn history(launches: usize) -> Option<String> {
    (launches > 0).then(|| {
        format!(
            "each platform has its own program-scope variables, as {launches} earlier launch{} left them: a difference \
             may come from there, and a pointer that is kept in one does not survive a replay",
            if launches == 1 { "" } else { "es" }
        )
    })
}

/// What the specification leaves to each platform, of the things that the program uses.
pub fn freedoms(launch: &Launch, program: &Description, differences: &[Difference]) -> Vec<String> {
    let calls = |prefixes: &[&str]| {
        let names = program.builtins.iter().filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        Some(names.map(String::as_str).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    };
    let is_linear = |it: &Argument| matches!(it, Argument::Sampler { filter, .. } if *filter == FilterMode::LINEAR.0);
    let filters = launch.arguments.iter().any(is_linear) || program.source.contains("CLK_FILTER_LINEAR");
    let relaxing = RELAXING[1..].iter().find(|option| program.options.contains(**option));
    let grouped = calls(&["get_local_", "get_group_id", "get_num_groups"]).filter(|_| launch.local.is_none());
    let freedoms = [
        calls(&["native_", "half_"]).map(|it| format!("the program calls {it}, whose accuracy is low or undefined")),
        relaxing.map(|option| format!("{option} lets each platform give up accuracy")),
        filters.then(|| "the program filters an image linearly, whose accuracy is undefined".into()),
        calls(&["atom"]).map(|it| format!("the program calls {it}, and the order of atomic operations is undefined")),
        calls(&["sub_group_", "get_sub_group_"])
            .map(|it| format!("the program calls {it}, and sub-groups vary in size")),
        grouped.map(|it| format!("the program calls {it}, and the launch lets each platform choose the group size")),
    ];
    freedoms.into_iter().flatten().filter(|_| !differences.is_empty()).collect()
}

/// A line for each.
pub fn arguments(launch: &Launch, parameters: &[Parameter]) -> Vec<String> {
    let describe = |(argument, Parameter { name, layout }): (&Argument, &Parameter)| match *argument {
        Argument::Value(ref bytes) => {
            let fields = layout.fields.iter().filter(|_| bytes.len() == layout.size);
            let values: Vec<_> =
                fields.take(16).map(|it| Number::read(it.scalar, &bytes[it.offset..]).text()).collect();
            format!(
                "{name}: {} = {}",
                layout.name,
                if values.is_empty() { format!("{bytes:?}") } else { values.join(", ") }
            )
        }
        Argument::Size(size) => format!("{name}: {size} bytes without a value (local memory or a null pointer)"),
        Argument::Memory { index, size, .. } => match launch.memories[index].image {
            Some(image) => format!("{name}: image of {:?}, {}", image.extent, Layout::pixel(image).name),
            None => format!("{name}: {}[{}]", layout.name, size / layout.size),
        },
        Argument::Sampler { normalized, addressing, filter } => {
            format!("{name}: sampler, {}, {}, normalized {normalized}", Addressing(addressing), FilterMode(filter))
        }
    };
    launch.arguments.iter().zip(parameters).map(describe).collect()
}
