//! Kernels with their inputs and results in a comment, in the format of piglit's `cl-program-tester`.

use crate::builtins::Number;
use crate::harness::{Rig, Test, same};
use anyhow::{Context, Result, bail};
use cranecl_binding::{Bytes, NdRange, Untyped};

pub fn test(name: &str, text: &'static str) -> Test {
    let group = if text.contains("barrier(") { "barrier" } else { "language" };
    Test::new(format!("{group}/{}", name.replace('-', "_")), move |rig| run(rig, text))
}

/// The keys and values of a `[section]`.
type Section<'a> = Vec<(&'a str, &'a str)>;

fn get<'a>(section: &Section<'a>, key: &str) -> Option<&'a str> {
    section.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
}

fn run(rig: &Rig, text: &str) -> Result<()> {
    let header = text.split_once("!*/").context("there is no header")?.0.replace("\\\n", "");
    let mut sections =
        header.split("\n[").skip(1).map(|lines| lines.lines().filter_map(|line| line.split_once(": ")).collect());
    let config: Section = sections.next().context("there is no [config]")?;
    let version: u32 = get(&config, "clc_version_min").unwrap_or("10").parse()?;
    rig.needs_version(version / 10, version % 10)?;
    get(&config, "require_device_extensions").into_iter().try_for_each(|name| rig.needs(name))?;
    let program = rig.build(text, get(&config, "build_options").unwrap_or_default())?;
    for own in sections {
        let settings = [own, config.clone()].concat();
        let mut kernel = program.kernel(get(&settings, "kernel_name").context("there is no kernel_name")?)?;
        launch(rig, &mut kernel, &settings).with_context(|| get(&settings, "name").unwrap_or_default().to_owned())?;
    }
    Ok(())
}

fn launch(rig: &Rig, kernel: &mut cranecl_binding::Kernel, settings: &Section) -> Result<()> {
    let size =
        |key| anyhow::Ok(get(settings, key).and_then(|sizes| sizes.split(' ').next()).context(key)?.parse::<usize>()?);
    let (global, local) = (size("global_size")?, size("local_size")?);
    rig.needs_group(kernel, [local, 1, 1])?;
    let arguments = |key| {
        settings
            .iter()
            .filter(|(name, _)| *name == key)
            .map(|(_, text)| Argument::parse(text))
            .collect::<Result<Vec<_>>>()
    };
    let (inputs, outputs) = (arguments("arg_in")?, arguments("arg_out")?);
    let mut buffers = std::collections::BTreeMap::new();
    for output in &outputs {
        buffers.insert(output.index, rig.zeroed::<u8>(output.bytes().len())?);
    }
    for input in &inputs {
        if input.is_buffer {
            buffers.insert(input.index, rig.buffer(&input.bytes())?);
        } else {
            kernel.set_arg(input.index, Bytes(&input.bytes()))?;
        }
    }
    buffers.iter().try_for_each(|(&index, buffer)| kernel.set_arg(index, Untyped(buffer)))?;
    rig.launch(kernel, NdRange::new([global]).groups_of([local]))?;
    for Argument { index, number, values, .. } in &outputs {
        let shown = |values: &[u64]| values.iter().map(|&bits| number.show(bits)).collect::<Vec<_>>();
        let got = number.unpack(&rig.read(&buffers[index])?);
        same(&shown(&got), &shown(values)).with_context(|| format!("argument {index}"))?;
    }
    Ok(())
}

/// `INDEX TYPE VALUES` or `INDEX buffer TYPE[COUNT] [repeat] VALUES`.
struct Argument {
    index: usize,
    is_buffer: bool,
    number: Number,
    values: Vec<u64>,
}

impl Argument {
    fn parse(text: &str) -> Result<Self> {
        let words: Vec<_> = text.split_whitespace().filter(|word| *word != "repeat").collect();
        let (index, is_buffer, ty, values) = match &words[..] {
            [index, "buffer", ty, values @ ..] => (index, true, *ty, values),
            [index, ty, values @ ..] => (index, false, *ty, values),
            _ => bail!("cannot read the argument '{text}'"),
        };
        let (name, count) = ty.split_at(ty.find(|c: char| !c.is_alphabetic()).unwrap_or(ty.len()));
        let count = count.trim_matches(['[', ']']).parse().unwrap_or(1);
        let number =
            Number::ALL.into_iter().find(|number| number.name == name).with_context(|| format!("no type {name}"))?;
        let bits = |word: &&str| {
            anyhow::Ok(if number.is_float() { number.of_float(word.parse()?) } else { number.wrap(word.parse()?) })
        };
        let values = values.iter().cycle().take(count).map(bits).collect::<Result<_>>()?;
        Ok(Self { index: index.parse()?, is_buffer, number, values })
    }

    fn bytes(&self) -> Vec<u8> {
        self.number.pack(&self.values)
    }
}
