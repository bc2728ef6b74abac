//! Kernels that check themselves. A file holds many, each a program of its own, after a line `//! test NAME`.
//!
//! | Line | Meaning |
//! |---|---|
//! | `//! needs A B` | Versions, extensions or features, without which it is skipped. |
//! | `//! options TEXT` | Build options. |
//! | `//! group N` | The size of the work-groups; otherwise the driver chooses. |
//! | `//! rejected` | The build must fail. |
//!
//! What comes before a file's first test belongs to each of them.
//!
//! `TEST { ... }` is the kernel, which runs as 96 work-items. In it `id` is the work-item's number, `zero` is a 0 that
//! the compiler cannot see, and `scratch` is 4,096 zeroed `int`s of global memory. `CHECK(condition)` must hold, and
//! every work-item must reach one.

use crate::harness::{Rig, Test, refused};
use anyhow::{Result, bail, ensure};
use cranecl_binding::{Code, NdRange};

const ITEMS: usize = 96;

const PRELUDE: &str = "
#define TEST kernel void test(global int *verdicts, global int *scratch, int zero)
#define id ((int)get_global_id(0))
#define CHECK(condition) (verdicts[id] = verdicts[id] > 0 ? verdicts[id] : (condition) ? -1 : __LINE__)
";

pub fn tests(group: &'static str, text: &'static str) -> impl Iterator<Item = Test> {
    let mut sections = text.split("//! test ");
    let shared = sections.next().unwrap_or_default();
    sections.map(move |section| {
        let (name, source) = section.split_once('\n').unwrap_or_default();
        Test::new(format!("{group}/{name}"), move |rig| run(rig, shared, source))
    })
}

fn run(rig: &Rig, shared: &str, source: &str) -> Result<()> {
    let settings = |key: &'static str| {
        shared
            .lines()
            .chain(source.lines())
            .filter_map(move |line| Some(line.strip_prefix("//! ")?.strip_prefix(key)?.trim()))
    };
    let setting = |key| settings(key).next_back();
    settings("needs").flat_map(str::split_whitespace).try_for_each(|name| rig.needs(name))?;
    let (text, options) = (format!("{PRELUDE}{shared}#line 1\n{source}"), setting("options").unwrap_or_default());
    if setting("rejected").is_some() {
        let program = cranecl_binding::Program::with_source(&rig.context, text)?;
        return refused(program.builder().option(options).build(), &[Code::BUILD_PROGRAM_FAILURE]);
    }
    let mut kernel = rig.build(&text, options)?.kernel("test")?;
    let mut range = NdRange::new([ITEMS]);
    if let Some(size) = setting("group").map(str::parse).transpose()? {
        rig.needs_group(&kernel, [size, 1, 1])?;
        range = range.groups_of([size]);
    }
    let verdicts = rig.zeroed::<i32>(ITEMS)?;
    kernel.set_args((&verdicts, &rig.zeroed::<i32>(4096)?, 0))?;
    rig.launch(&kernel, range)?;
    for (item, verdict) in rig.read(&verdicts)?.into_iter().enumerate() {
        ensure!(verdict != 0, "work-item {item} reached no CHECK");
        if verdict != -1 {
            let line = usize::try_from(verdict - 1).ok().and_then(|index| source.lines().nth(index));
            bail!("work-item {item} fails line {verdict}: {}", line.unwrap_or_default().trim());
        }
    }
    Ok(())
}
