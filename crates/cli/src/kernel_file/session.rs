//! Running a kernel file.

use super::{Argument, KernelFile, Tolerance, Type};
use anyhow::{Context as _, Result, ensure};
use cranecl_binding::{Buffer, Bytes, ChannelOrder, ChannelType, Context, Image, ImageFormat, Kernel, Local};
use cranecl_binding::{MemoryFlags, NdRange, Queue, Shape, Untyped};

/// The memory objects of a kernel file, before its build.
pub struct Inputs<'a> {
    file: &'a KernelFile,
    context: Context,
    queue: Queue,
    /// One for each argument.
    objects: Vec<Object>,
}

enum Object {
    None,
    Buffer(Buffer<u8>),
    Image(Image),
}

/// The same numbers on every platform and in every release: Knuth's 64-bit linear congruential generator.
struct Random(u64);

impl Random {
    fn elements(&mut self, ty: Type, count: usize, low: f64, high: f64) -> Vec<u8> {
        ty.encode(count, || {
            self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            low + (high - low) * ((self.0 >> 11) as f64 / (1u64 << 53) as f64)
        })
    }
}

impl Argument {
    fn element_type(&self) -> Option<Type> {
        match *self {
            Self::In { ty, .. } | Self::Out { ty, .. } | Self::Value { ty, .. } => Some(ty),
            Self::Counter { .. } => Some(Type::I32),
            _ => None,
        }
    }

    fn global_bytes(&self) -> u64 {
        match *self {
            Self::In { ty, count, .. } | Self::Out { ty, count } => count.saturating_mul(ty.size()) as u64,
            Self::Image { width, height } => width.saturating_mul(height).saturating_mul(4) as u64,
            _ => 0,
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn new(file: &'a KernelFile, context: &Context, queue: Queue) -> Result<Self> {
        let device = queue.device()?;
        let (largest, memory, mut total) = (device.max_mem_alloc_size()?, device.global_mem_size()?, 0);
        for (line, argument) in &file.launch.arguments {
            let (place, bytes) = (file.place(*line), argument.global_bytes());
            ensure!(bytes <= largest, "{place}: {bytes} bytes are more than the device's largest object, {largest}");
            total += bytes;
            ensure!(total <= memory, "{place}: {total} bytes so far are more than the device's memory, {memory}");
        }
        let mut random = Random(1);
        let mut object = |argument: &Argument| -> cranecl_binding::Result<Object> {
            Ok(match *argument {
                Argument::In { ty, count, low, high } => {
                    Object::Buffer(Buffer::from_slice(context, &random.elements(ty, count, low, high))?)
                }
                Argument::Out { ty, count } => Object::Buffer(Buffer::zeroed(context, count * ty.size())?),
                Argument::Image { width, height } => {
                    let pixels = random.elements(Type::U8, width * height * 4, 0.0, 256.0);
                    let (format, shape) =
                        (ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8), Shape::D2(width, height));
                    Object::Image(Image::from_slice(context, MemoryFlags::READ_ONLY, format, shape, &pixels)?)
                }
                _ => Object::None,
            })
        };
        let objects = file.launch.arguments.iter().map(|(line, it)| object(it).with_context(|| file.place(*line)));
        Ok(Self { file, context: context.clone(), queue, objects: objects.collect::<Result<_>>()? })
    }

    /// Builds the kernel, and sets its arguments.
    pub fn build(self) -> Result<Session<'a>> {
        let (path, launch) = (self.file.source.path.display(), &self.file.launch);
        let program = self.file.source.build(&self.context)?;
        let mut kernel = program.kernel(&launch.kernel).with_context(|| {
            format!("{path}: cannot make the kernel `{}` (a line `//! kernel NAME` chooses another)", launch.kernel)
        })?;
        let (wanted, given) = (kernel.parameter_count(), launch.arguments.len());
        ensure!(
            wanted == given,
            "{path}: `{}` has {wanted} parameters, and the `//!` lines give {given}",
            launch.kernel
        );
        for (index, ((line, argument), object)) in launch.arguments.iter().zip(&self.objects).enumerate() {
            let set = match (argument, object) {
                (_, Object::Buffer(buffer)) => kernel.set_arg(index, Untyped(buffer)),
                (_, Object::Image(image)) => kernel.set_arg(index, image),
                (Argument::Value { bytes, .. }, _) => kernel.set_arg(index, Bytes(bytes)),
                (Argument::Local { bytes }, _) => kernel.set_arg(index, Untyped(Local::<u8>::new(*bytes))),
                _ => kernel.set_arg(index, Untyped(0i32)),
            };
            set.with_context(|| self.file.place(*line))?;
            if let (Some(ty), Some(parameters)) = (argument.element_type(), kernel.parameters()) {
                let (place, parameter) = (self.file.place(*line), &parameters[index]);
                // What a pointer in SPIR-V points to may be its compiler's guess.
                let is_guess = self.file.source.module.is_some() && !matches!(argument, Argument::Value { .. });
                let suits = is_guess || ty.suits(&parameter.type_name);
                ensure!(suits, "{place}: {ty} does not suit the parameter `{parameter}`");
            }
        }
        Ok(Session { inputs: self, kernel, launches: 0 })
    }
}

impl KernelFile {
    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.source.path.display())
    }
}

/// A kernel file that is ready to run.
pub struct Session<'a> {
    inputs: Inputs<'a>,
    kernel: Kernel,
    launches: i64,
}

impl Session<'_> {
    /// Runs the whole range, and waits for it.
    pub fn launch(&mut self) -> Result<()> {
        let launches = self.launches;
        self.set_counters(|period| (launches % i64::from(period)) as i32)?;
        self.launches += 1;
        self.run(&self.inputs.file.launch.global)
    }

    /// Runs one work-group, or up to 16 work-items if the driver chooses the groups.
    pub fn launch_one_group(&self) -> Result<()> {
        let launch = &self.inputs.file.launch;
        self.run(launch.group.as_deref().unwrap_or(&[launch.global[0].min(16), 1, 1][..launch.global.len()]))
    }

    /// The outputs of one launch that does not depend on those before it.
    pub fn repeatable_outputs(&mut self) -> Result<Vec<Output>> {
        for (_, _, buffer) in self.output_buffers() {
            self.inputs.queue.write(buffer, 0, &vec![0; buffer.len()])?;
        }
        self.set_counters(|period| period / 3)?;
        self.run(&self.inputs.file.launch.global)?;
        self.outputs()
    }

    pub fn outputs(&self) -> Result<Vec<Output>> {
        let read = |(index, ty, buffer): (usize, Type, &Buffer<u8>)| {
            let name = self.kernel.parameters().map_or(format!("argument{index}"), |all| all[index].name.clone());
            Ok(Output { name, ty, bytes: self.inputs.queue.read_to_vec(buffer)? })
        };
        self.output_buffers().map(read).collect()
    }

    fn output_buffers(&self) -> impl Iterator<Item = (usize, Type, &Buffer<u8>)> {
        let arguments = self.inputs.file.launch.arguments.iter().zip(&self.inputs.objects).enumerate();
        arguments.filter_map(|(index, pair)| match pair {
            ((_, Argument::Out { ty, .. }), Object::Buffer(buffer)) => Some((index, *ty, buffer)),
            _ => None,
        })
    }

    fn set_counters(&mut self, value: impl Fn(i32) -> i32) -> Result<()> {
        for (index, (_, argument)) in self.inputs.file.launch.arguments.iter().enumerate() {
            if let Argument::Counter { period } = *argument {
                self.kernel.set_arg(index, Untyped(value(period)))?;
            }
        }
        Ok(())
    }

    fn run(&self, global: &[usize]) -> Result<()> {
        match *global {
            [x] => self.enqueue([x]),
            [x, y] => self.enqueue([x, y]),
            _ => self.enqueue([global[0], global[1], global[2]]),
        }?;
        Ok(self.inputs.queue.finish()?)
    }

    fn enqueue<const N: usize>(&self, global: [usize; N]) -> cranecl_binding::Result<()> {
        let mut range = NdRange::new(global);
        if let Some(group) = &self.inputs.file.launch.group {
            range = range.groups_of(std::array::from_fn(|axis| group[axis]));
        }
        // SAFETY: the user asks for this kernel to be run, as they might any program.
        unsafe { self.inputs.queue.launch(&self.kernel, range) }
    }
}

/// The contents of an `out` buffer.
pub struct Output {
    pub name: String,
    pub ty: Type,
    pub bytes: Vec<u8>,
}

impl Output {
    pub fn len(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    fn element(&self, index: usize) -> &[u8] {
        &self.bytes[index * self.ty.size()..][..self.ty.size()]
    }

    pub fn number(&self, index: usize) -> f64 {
        self.ty.number(self.element(index))
    }

    pub fn text(&self, index: usize) -> String {
        self.ty.text(self.element(index))
    }

    /// Fails if it differs from these bytes by more than the tolerance.
    pub fn check(&self, expected: &[u8], tolerance: Tolerance) -> Result<()> {
        let (ty, size) = (self.ty, self.ty.size());
        let is_close = |got: f64, wanted: f64| {
            let error = (got - wanted).abs();
            (error.is_finite() && error <= tolerance.error * wanted.abs().max(1.0)) || (got.is_nan() && wanted.is_nan())
        };
        let agrees =
            |got: &[u8], wanted: &[u8]| got == wanted || (ty.is_float() && is_close(ty.number(got), ty.number(wanted)));
        let pairs = self.bytes.chunks(size).zip(expected.chunks(size)).enumerate();
        let mut wrong = pairs.filter(|(_, (got, wanted))| !agrees(got, wanted));
        let Some((first, (got, wanted))) = wrong.next() else { return Ok(()) };
        let count = 1 + wrong.count();
        ensure!(
            count as f64 <= tolerance.share * self.len() as f64,
            "{count} of {} elements differ; the first is {}[{first}], which is {} instead of {}",
            self.len(),
            self.name,
            ty.text(got),
            ty.text(wanted)
        );
        Ok(())
    }
}
