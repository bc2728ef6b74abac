//! The process that runs launches on one platform.
//!
//! Its standard input is a socket. It first sends the device's description, and then answers each request. A message is
//! a line of JSON. A reply is followed by the bytes of each output that the recording does not hold.

use crate::recipe::{Recipe, lay_out};
use crate::shared::Shared;
use anyhow::{Context as _, Result, bail, ensure};
use cranecl_binding::{
    AddressSpace, Addressing, Buffer, Bytes, ChannelOrder, ChannelType, Context, Device, FilterMode,
};
use cranecl_binding::{Image, ImageFormat, Kernel, Local, MemoryFlags, MemoryType, NdRange, Null, Program, Queue};
use cranecl_binding::{Sampler, Shape, Svm, Untyped};
use cranecl_recording::{self as recording, Argument, Entry, Key, Launch, Memory, Recording};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Instant;

const MOST_PROGRAMS: usize = 256;
/// Buffers are kept for later launches that start from the same bytes, up to this many besides the last launch's.
const KEPT_BYTES: usize = 256 << 20;
const SMALLEST_KEPT: usize = 64 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Its index in the recording.
    pub entry: usize,
    pub launch: Launch,
    /// The recorded outputs, if there are any.
    pub expected: Vec<Key>,
    pub without_fusing: bool,
}

impl Request {
    pub fn is_recorded(&self, memory: usize, key: Key) -> bool {
        self.launch.memories[memory].content == key || self.expected.get(memory) == Some(&key)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    /// With the name and the type of each parameter, if the driver gives them.
    Ran { contents: Vec<Key>, nanoseconds: u64, parameters: Vec<(String, String)> },
    /// The launch could not be started.
    Refused(String),
    /// The kernel ended with an error.
    Failed(String),
}

pub(crate) fn send(mut socket: &UnixStream, message: &impl Serialize) -> std::io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

/// Answers requests until the socket closes. Included files are written under `folder`.
pub fn serve(recording: &Path, folder: &Path, device: Result<Device>) -> Result<()> {
    let mut socket = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let worker = device.and_then(|device| Worker::new(recording, folder, device));
    send(&socket, &worker.as_ref().map(|worker| &worker.description).map_err(|error| format!("{error:#}")))?;
    let Ok(mut worker) = worker else { return Ok(()) };
    for line in BufReader::new(socket.try_clone()?).lines() {
        let mut outputs = Vec::new();
        let reply = worker.run(&serde_json::from_str(&line?)?, &mut outputs);
        let reply = reply.unwrap_or_else(|error| Reply::Refused(format!("{error:#}")));
        send(&socket, &reply)?;
        if matches!(reply, Reply::Ran { .. }) {
            outputs.iter().try_for_each(|bytes| socket.write_all(bytes))?;
        }
    }
    Ok(())
}

struct Worker {
    recording: Recording,
    description: recording::Device,
    device: Device,
    context: Context,
    queue: Queue,
    programs: HashMap<(Key, bool), Result<Program, String>>,
    /// For each copy of a program's variables: builds, each with how many launches it has run. A launch that is
    /// repeated takes one that is further back.
    copies: HashMap<(u64, bool), Vec<(Program, usize)>>,
    kept: HashMap<Key, Buffer<u8>>,
    /// What the driver has told the context since the launch began.
    messages: std::sync::mpsc::Receiver<String>,
}

enum Object {
    Buffer(Buffer<u8>),
    Image(Image),
    Shared(Svm<u8>),
}

impl Worker {
    fn new(recording: &Path, folder: &Path, device: Device) -> Result<Self> {
        let recording = Recording::open(recording)?;
        std::env::set_current_dir(folder)?;
        let context = Context::new(std::slice::from_ref(&device))?;
        let (sender, messages) = std::sync::mpsc::sync_channel(4);
        context.on_message(move |message| drop(sender.try_send(message.to_owned())));
        let (platform, driver) = (device.platform().name()?, device.driver_version()?);
        let description = recording::Device { platform, device: device.name()?, driver };
        let (queue, (programs, copies, kept)) = (context.queue()?, Default::default());
        Ok(Self { recording, description, device, context, queue, programs, copies, kept, messages })
    }

    fn run(&mut self, request: &Request, outputs: &mut Vec<Vec<u8>>) -> Result<Reply> {
        let Request { entry, ref launch, without_fusing, .. } = *request;
        let Some(variables) = launch.variables else {
            let program = self.program(launch.program, without_fusing)?;
            return self.launch(&program, request, outputs);
        };
        // No call reads or writes a program's variables, so only the earlier launches can set them.
        let history = self.recording.history(entry).len();
        let mut builds = self.copies.remove(&(variables, without_fusing)).unwrap_or_default();
        let (program, done) = match builds.iter().rposition(|(_, done)| *done <= history) {
            Some(index) => builds.remove(index),
            None => (self.build(launch.program, without_fusing)?, 0),
        };
        for step in done..history {
            let entry = self.recording.history(entry)[step];
            if let Entry::Recorded(launch, _) = self.recording.entry(entry)? {
                // One that fails here has failed, and been reported, before.
                self.launch(
                    &program,
                    &Request { entry, launch, expected: Vec::new(), without_fusing },
                    &mut Vec::new(),
                )?;
            }
        }
        if self.copies.len() >= MOST_PROGRAMS {
            self.copies.clear();
        }
        let reply = self.launch(&program, request, outputs)?;
        builds.push((program, history + 1));
        self.copies.insert((variables, without_fusing), builds);
        Ok(reply)
    }

    fn launch(&mut self, program: &Program, request: &Request, outputs: &mut Vec<Vec<u8>>) -> Result<Reply> {
        let launch = &request.launch;
        let (mut kernel, shared) = (program.kernel(&launch.kernel)?, Shared::new(&self.context, launch)?);
        let objects = launch.memories.iter().map(|memory| self.object(memory, &shared)).collect::<Result<Vec<_>>>()?;
        for (index, argument) in launch.arguments.iter().enumerate() {
            self.set(&mut kernel, index, argument, &objects, &shared)?;
        }
        if !shared.arrays.is_empty() {
            kernel.set_indirect(&shared.all())?;
        }
        self.queue.finish()?;
        self.messages.try_iter().for_each(drop);
        let start = Instant::now();
        let event = match launch.global.len() {
            1 => self.enqueue::<1>(&kernel, launch),
            2 => self.enqueue::<2>(&kernel, launch),
            _ => self.enqueue::<3>(&kernel, launch),
        }?;
        if let Err(error) = event.wait() {
            return Ok(Reply::Failed(self.messages.try_iter().fold(error.to_string(), |all, it| all + ": " + &it)));
        }
        let (nanoseconds, mut contents) = (start.elapsed().as_nanos() as u64, Vec::new());
        if self.kept.values().map(Buffer::len).sum::<usize>() > KEPT_BYTES {
            self.kept.clear();
        }
        for (index, (memory, object)) in launch.memories.iter().zip(objects).enumerate() {
            let bytes = match &object {
                _ if memory.constant => None,
                Object::Buffer(buffer) => Some(shared.outwards.apply(self.queue.read_to_vec(buffer)?)),
                Object::Shared(array) => Some(shared.outwards.apply(self.queue.map(array, ..memory.size)?.to_vec())),
                Object::Image(image) => Some(self.queue.read_image_to_vec::<u8>(image)?),
            };
            let key = bytes.as_deref().map_or(memory.content, Key::of);
            outputs.extend(bytes.filter(|_| !request.is_recorded(index, key)));
            contents.push(key);
            if let (Object::Buffer(buffer), SMALLEST_KEPT.., true) = (object, memory.size, shared.arrays.is_empty()) {
                self.kept.insert(key, buffer);
            }
        }
        let parameters = kernel.parameters().unwrap_or_default().iter();
        let parameters = parameters.map(|it| (it.name.clone(), it.type_name.clone())).collect();
        Ok(Reply::Ran { contents, nanoseconds, parameters })
    }

    fn enqueue<const N: usize>(&self, kernel: &Kernel, launch: &Launch) -> Result<cranecl_binding::Event> {
        let mut range = NdRange::<N>::new(launch.global[..].try_into()?);
        if let Some(local) = &launch.local {
            range = range.groups_of(local[..].try_into()?);
        }
        if let Some(offset) = &launch.offset {
            range = range.offset(offset[..].try_into()?);
        }
        // SAFETY: the user asks for this kernel to be run, and this process holds nothing else.
        Ok(unsafe { self.queue.tracked().launch(kernel, range) }?)
    }

    fn set(
        &self,
        kernel: &mut Kernel,
        index: usize,
        argument: &Argument,
        objects: &[Object],
        shared: &Shared,
    ) -> Result<()> {
        let space = kernel.parameters().and_then(|all| all.get(index)).map(|parameter| parameter.space);
        let is_pointer = matches!(space, Some(AddressSpace::GLOBAL | AddressSpace::CONSTANT));
        Ok(match *argument {
            Argument::Value(ref bytes) if is_pointer && bytes.iter().all(|&byte| byte == 0) => {
                kernel.set_arg(index, Null)
            }
            Argument::Value(ref bytes) => kernel.set_arg(index, Bytes(&shared.inwards.apply(bytes.clone()))),
            Argument::Size(_) if is_pointer => kernel.set_arg(index, Null),
            Argument::Size(size) => kernel.set_arg(index, Untyped(Local::<u8>::new(size))),
            Argument::Memory { index: memory, start, size } => match &objects[memory] {
                Object::Shared(array) => kernel.set_arg(index, Untyped(array.pointer_to(start)?)),
                Object::Image(image) => kernel.set_arg(index, image),
                Object::Buffer(buffer) if size == buffer.len() => kernel.set_arg(index, Untyped(buffer)),
                Object::Buffer(buffer) => {
                    kernel.set_arg(index, Untyped(&buffer.sub_buffer(start..start + size, MemoryFlags::empty())?))
                }
            },
            Argument::Sampler { normalized, addressing, filter } => kernel
                .set_arg(index, &Sampler::new(&self.context, normalized, Addressing(addressing), FilterMode(filter))?),
        }?)
    }

    fn object(&mut self, memory: &Memory, shared: &Shared) -> Result<Object> {
        if let (None, Some(buffer), true) = (memory.image, self.kept.remove(&memory.content), shared.arrays.is_empty())
        {
            return Ok(Object::Buffer(buffer));
        }
        let bytes = self.recording.sized_data(memory.content, memory.size)?;
        if let Some(array) = memory.address.map(|address| &shared.arrays[&address]) {
            self.queue.map_mut(array, ..memory.size)?.copy_from_slice(&shared.inwards.apply(bytes));
            return Ok(Object::Shared(array.clone()));
        }
        let Some(image) = memory.image else {
            return Ok(Object::Buffer(Buffer::from_slice(&self.context, &shared.inwards.apply(bytes))?));
        };
        let (format, [x, y, z]) =
            (ImageFormat::new(ChannelOrder(image.order), ChannelType(image.channel)), image.extent);
        let shape = match MemoryType(image.kind) {
            MemoryType::IMAGE1D_BUFFER => {
                let buffer = Buffer::from_slice(&self.context, &bytes)?;
                return Ok(Object::Image(Image::over_buffer(&self.context, format, &buffer)?));
            }
            MemoryType::IMAGE1D => Shape::D1(x),
            MemoryType::IMAGE1D_ARRAY => Shape::D1Array(x, y),
            MemoryType::IMAGE2D => Shape::D2(x, y),
            MemoryType::IMAGE2D_ARRAY => Shape::D2Array(x, y, z),
            MemoryType::IMAGE3D => Shape::D3(x, y, z),
            other => bail!("an image is of the unknown kind {other}"),
        };
        Ok(Object::Image(Image::from_slice(
            &self.context,
            MemoryFlags::from_bits_retain(image.access),
            format,
            shape,
            &bytes,
        )?))
    }

    fn program(&mut self, key: Key, without_fusing: bool) -> Result<Program> {
        if !self.programs.contains_key(&(key, without_fusing)) {
            if self.programs.len() >= MOST_PROGRAMS {
                self.programs.clear();
            }
            let built = self.build(key, without_fusing).map_err(|error| format!("{error:#}"));
            self.programs.insert((key, without_fusing), built);
        }
        self.programs[&(key, without_fusing)].clone().map_err(anyhow::Error::msg)
    }

    fn build(&self, key: Key, without_fusing: bool) -> Result<Program> {
        let platform = &self.description.platform;
        let (units, link) = match Recipe::of(&self.recording, key)? {
            Recipe::Sources { units, link } => (units, link),
            Recipe::Binary { binary, options } => {
                ensure!(
                    !without_fusing && self.recording.device.as_ref().is_some_and(|it| it.platform == *platform),
                    "its program is another platform's binary, made before the recording: turn off or empty the \
                     application's cache, and record again"
                );
                let binaries = [(self.device.clone(), self.recording.data(binary)?)];
                // SAFETY: the user asks for the recording to be run, and this process holds nothing else.
                return Ok(unsafe { Program::with_binaries(&self.context, &binaries) }?
                    .builder()
                    .option(options)
                    .build()?);
            }
        };
        let mut objects = Vec::new();
        for unit in &units {
            // The same path each time lets a driver's cache work, and messages stay short.
            let root = Path::new("files");
            if root.exists() {
                std::fs::remove_dir_all(root).context("cannot remove the last program's files")?;
            }
            let laid = lay_out(&self.recording, unit, Path::new(""), root)?;
            let laid = if without_fusing { laid.without_fusing(unit) } else { laid };
            let program = match unit.constants {
                // SAFETY: the user asks for the recording to be run, and this process holds nothing else.
                Some(_) => unsafe { Program::with_spirv(&self.context, &laid.source) }
                    .context("its program is SPIR-V, which this platform refuses")?,
                None => Program::with_source(&self.context, &laid.source)?,
            };
            unit.constants.iter().flatten().try_for_each(|(id, value)| program.specialise(*id, value))?;
            let builder = program.builder().option(laid.options_for(platform));
            if link.is_none() {
                return Ok(builder.build()?);
            }
            let headers = laid.headers.iter().map(|(_, text)| Program::with_source(&self.context, text));
            let headers = headers.collect::<Result<Vec<_>, _>>()?;
            let named: Vec<_> = laid.headers.iter().map(|(name, _)| name.as_str()).zip(&headers).collect();
            objects.push(builder.compile(&named)?);
        }
        Ok(Program::link(&objects.iter().collect::<Vec<_>>(), &link.unwrap_or_default())?)
    }
}
