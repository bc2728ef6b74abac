//! One launch as a C program with its files.

use crate::layout::{Description, Layout, Parameter};
use crate::recipe::{Recipe, lay_out};
use anyhow::{Context, Result, bail, ensure};
use cranecl_recording::{Allocations, Argument, Entry, Launch, Outcome, Recording};
use std::path::Path;

/// Ends inside `main`.
const START: &str = include_str!("reproducer.c");

/// Writes the launch of this number, counted from 1, to a new or empty folder.
pub fn extract(recording: &Recording, number: usize, folder: &Path) -> Result<()> {
    let count = recording.launch_count();
    ensure!((1..=count).contains(&number), "there is no launch {number}: the recording has {count}, numbered from 1");
    let (launch, outcome) = match recording.entry(number - 1)? {
        Entry::Recorded(launch, outcome) => (launch, outcome),
        Entry::Skipped { reason, .. } => bail!("launch {number} was not recorded: {reason}"),
    };
    if let Some(first) = recording.history(number - 1).first() {
        bail!("launch {number} cannot run alone: its program's variables come from launches since {}", first + 1);
    }
    let cannot_make = || format!("cannot make {}", folder.display());
    let is_empty =
        std::fs::create_dir_all(folder).and_then(|()| folder.read_dir()).with_context(cannot_make)?.next().is_none();
    ensure!(is_empty, "{} is not empty", folder.display());
    let mut reproducer = Reproducer { recording, folder, lines: Vec::new() };
    reproducer.program(&launch)?;
    reproducer.launch(&launch, outcome)?;
    let body: String = reproducer.lines.iter().map(|line| format!("    {line}\n")).collect();
    reproducer.write("main.c", format!("{START}{body}    return differs;\n}}\n").as_bytes()).map(drop)
}

/// A C string.
fn literal(text: &str) -> String {
    let byte = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(byte).collect::<String>())
}

/// A C array, or null.
fn array(ty: &str, items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "NULL".into() } else { format!("({ty}[]){{{}}}", items.join(", ")) }
}

struct Reproducer<'a> {
    recording: &'a Recording,
    folder: &'a Path,
    lines: Vec<String>,
}

impl Reproducer<'_> {
    /// Gives the name as a C string.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.folder.join(name);
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(literal(name))
    }

    fn build(&mut self, options: &str) {
        self.lines
            .push(format!("built(program, clBuildProgram(program, 1, &device, {}, NULL, NULL));", literal(options)));
    }

    fn program(&mut self, launch: &Launch) -> Result<()> {
        let (units, link) = match Recipe::of(self.recording, launch.program)? {
            Recipe::Sources { units, link } => (units, link),
            Recipe::Binary { binary, options } => {
                let file = self.write("program.bin", &self.recording.data(binary)?)?;
                self.lines.push(format!("cl_program program = binary({file});"));
                self.build(&options);
                return Ok(());
            }
        };
        for (index, unit) in units.iter().enumerate() {
            let name = if link.is_some() { format!("unit{index}") } else { "kernel".into() };
            let laid = lay_out(self.recording, unit, self.folder, format!("{name}-files").as_ref())?;
            let (create, ending) = if unit.constants.is_some() { ("module", "spv") } else { ("source", "cl") };
            let (file, options) = (self.write(&format!("{name}.{ending}"), &laid.source)?, laid.options_for(""));
            let name = if link.is_some() { name } else { "program".into() };
            self.lines.push(format!("cl_program {name} = {create}({file});"));
            for (id, value) in unit.constants.iter().flatten() {
                let (size, value) = (value.len(), array("unsigned char", value));
                self.lines.push(format!("CHECK(clSetProgramSpecializationConstant({name}, {id}, {size}, ({value})));"));
            }
            if link.is_none() {
                self.build(&options);
                return Ok(());
            }
            let header = |(at, (_, text)): (usize, &(_, Vec<u8>))| {
                Ok(format!("source({})", self.write(&format!("{name}-header{at}.h"), text)?))
            };
            let headers = array("cl_program", laid.headers.iter().enumerate().map(header).collect::<Result<Vec<_>>>()?);
            let (count, names) =
                (laid.headers.len(), array("const char *", laid.headers.iter().map(|it| literal(&it.0))));
            let options = literal(&options);
            self.lines.push(format!(
                "built({name}, clCompileProgram({name}, 1, &device, {options}, {count}, {headers}, {names}, NULL, NULL));"
            ));
        }
        let (count, options) = (units.len(), literal(&link.unwrap_or_default()));
        let inputs = array("cl_program", (0..count).map(|index| format!("unit{index}")));
        self.lines.extend([
            format!("cl_program program = clLinkProgram(context, 1, &device, {options}, {count}, {inputs}, NULL, NULL, &code);"),
            "built(program, code);".into(),
        ]);
        Ok(())
    }

    fn launch(&mut self, launch: &Launch, outcome: Option<Outcome>) -> Result<()> {
        let description = Description::of(self.recording, launch.program);
        let parameters = description.parameters(&launch.kernel, launch.arguments.len(), &[]);
        let kernel = literal(&launch.kernel);
        self.lines.push(format!("cl_kernel kernel = clCreateKernel(program, {kernel}, &code);"));
        self.lines.push("check(code, \"clCreateKernel\");".into());
        let (mut checks, mut shared) = (Vec::new(), Vec::new());
        for (index, memory) in launch.memories.iter().enumerate() {
            if let Some(address) = memory.address {
                self.lines.push(format!("char *shared{index} = allocate({address:#x}, {});", memory.size));
                shared.push(format!("shared{index}"));
            }
        }
        if !shared.is_empty() {
            let (size, all) = (format!("{} * sizeof(void *)", shared.len()), array("void *", shared));
            self.lines
                .push(format!("CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, {size}, ({all})));"));
        }
        for (index, memory) in launch.memories.iter().enumerate() {
            let user =
                launch.arguments.iter().position(|it| matches!(it, Argument::Memory { index: at, .. } if *at == index));
            let indirect = Parameter { name: format!("indirect-{index}"), layout: Layout::bytes() };
            let parameter = user.map_or(&indirect, |user| &parameters[user]);
            let (name, extent) = (&parameter.name, array("size_t", memory.image.iter().flat_map(|image| image.extent)));
            let file =
                self.write(&format!("{name}.input"), &self.recording.sized_data(memory.content, memory.size)?)?;
            self.lines.push(match memory.image {
                Some(it) => format!(
                    "cl_mem memory{index} = image({file}, {}, (cl_image_format){{{:#x}, {:#x}}}, {:#x}, {extent});",
                    it.access, it.order, it.channel, it.kind
                ),
                None if memory.address.is_some() => format!("cl_mem memory{index} = buffer({file}, shared{index});"),
                None => format!("cl_mem memory{index} = buffer({file}, NULL);"),
            });
            if let Some(Outcome::Done { contents, .. }) = &outcome
                && !memory.constant
            {
                self.write(&format!("{name}.expected"), &self.recording.sized_data(contents[index], memory.size)?)?;
                let element = memory.image.map_or(parameter.layout.size, |image| Layout::pixel(image).size);
                checks.push(format!("verify(memory{index}, {extent}, {}, {element});", literal(name)));
            }
        }
        for (at, (argument, parameter)) in launch.arguments.iter().zip(&parameters).enumerate() {
            let handle = |ty: &str, value: String| format!("sizeof({ty}), &({ty}){{{value}}}");
            let value = match *argument {
                Argument::Memory { index, start, .. } if launch.memories[index].address.is_some() => {
                    let call = format!("clSetKernelArgSVMPointer(kernel, {at}, shared{index} + {start})");
                    self.lines.push(format!("CHECK({call}); // {}", parameter.name));
                    continue;
                }
                Argument::Value(ref bytes) if Allocations::of(launch).pointers(bytes).next().is_some() => {
                    format!("{0}, moved(({1}), {0}, RECORDED)", bytes.len(), array("unsigned char", bytes))
                }
                Argument::Value(ref bytes) => format!("{}, ({})", bytes.len(), array("unsigned char", bytes)),
                Argument::Size(size) => format!("{size}, NULL"),
                Argument::Memory { index, size, .. } if size == launch.memories[index].size => {
                    format!("sizeof(cl_mem), &memory{index}")
                }
                Argument::Memory { index, start, size } => {
                    handle("cl_mem", format!("part(memory{index}, {start}, {size})"))
                }
                Argument::Sampler { normalized, addressing, filter } => {
                    let normalized = u8::from(normalized);
                    handle(
                        "cl_sampler",
                        format!("clCreateSampler(context, {normalized}, {addressing:#x}, {filter:#x}, NULL)"),
                    )
                }
            };
            self.lines.push(format!("CHECK(clSetKernelArg(kernel, {at}, {value})); // {}", parameter.name));
        }
        let [offset, global, local] = [launch.offset.as_ref(), Some(&launch.global), launch.local.as_ref()]
            .map(|sizes| array("size_t", sizes.into_iter().flatten()));
        let axes = launch.global.len();
        self.lines.extend([
            "cl_event event;".into(),
            format!(
                "CHECK(clEnqueueNDRangeKernel(queue, kernel, {axes}, {offset}, {global}, {local}, 0, NULL, &event));"
            ),
            "CHECK(clWaitForEvents(1, &event));".into(),
        ]);
        self.lines.extend(checks);
        Ok(())
    }
}
