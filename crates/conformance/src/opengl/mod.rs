//! Sharing with OpenGL. Each test runs under GLX and under EGL.

mod host;
mod objects;

use crate::api::{ADD, counting};
use crate::harness::{Rig, Test, equal, needs, refused, same};
use anyhow::Result;
use cranecl_binding::{Buffer, Code, Context, GlObjectType, Image, Memory, MemoryFlags, Shape};
use host::Host;
use objects::{Pixels, SIZE, TEXTURE_2D};

type Scenario = fn(&Rig, &Host) -> Result<()>;

pub fn tests() -> Vec<Test> {
    let scenarios: [(&str, Scenario); 4] = [
        ("shared_context", shared_context),
        ("vertex_buffer", vertex_buffer),
        ("texture", texture),
        ("renderbuffer", renderbuffer),
    ];
    let under = |system: &str, open: fn() -> Result<Host>| {
        scenarios.map(|(name, run)| Test::new(format!("opengl/{system}_{name}"), move |rig| share(rig, open, run)))
    };
    [under("glx", Host::glx), under("egl", Host::egl)].into_iter().flatten().collect()
}

fn share(rig: &Rig, open: fn() -> Result<Host>, run: Scenario) -> Result<()> {
    rig.needs("cl_khr_gl_sharing")?;
    let (host, device) = (open()?, &rig.device);
    needs(host.handles.devices(&device.platform())?.contains(device), "an OpenGL driver that it can share with")?;
    let shared = Rig::new(device, Context::with_gl(std::slice::from_ref(device), &host.handles)?)?;
    run(&shared, &host)
}

impl Rig {
    /// Does some work while OpenCL has the objects.
    fn with_acquired(&self, objects: &[&Memory], work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.queue.acquire_gl(objects)?;
        work()?;
        self.queue.release_gl(objects)?;
        Ok(self.queue.finish()?)
    }
}

/// It is an ordinary context too, and only it can share.
fn shared_context(rig: &Rig, host: &Host) -> Result<()> {
    let (own, mut add) = (rig.buffer(&counting(9, 0))?, rig.kernel(ADD)?);
    add.set_args((&own, 1))?;
    rig.launch(&add, 9)?;
    rig.holds(&own, &counting(9, 1))?;
    refused(own.gl_object(), &[Code::INVALID_GL_OBJECT])?;

    let (name, plain) = (host.vertex_buffer(&[0])?, Context::new(std::slice::from_ref(&rig.device))?);
    refused(Buffer::<i32>::from_gl(&plain, MemoryFlags::READ_WRITE, name), &[Code::INVALID_CONTEXT])?;
    refused(Buffer::<i32>::from_gl(&rig.context, MemoryFlags::READ_WRITE, name + 1), &[Code::INVALID_GL_OBJECT])
}

/// Each side sees what the other has written, frame after frame.
fn vertex_buffer(rig: &Rig, host: &Host) -> Result<()> {
    const LEN: usize = 1001;
    let name = host.vertex_buffer(&counting(LEN, 0))?;
    let (vertices, mut add) = (Buffer::from_gl(&rig.context, MemoryFlags::READ_WRITE, name)?, rig.kernel(ADD)?);
    equal!((vertices.len(), vertices.gl_object()?), (LEN, (GlObjectType::BUFFER, name)));
    add.set_args((&vertices, 5))?;
    for start in [0, 100, 200] {
        rig.with_acquired(&[&vertices], || {
            rig.holds(&vertices, &counting(LEN, start))?;
            Ok(rig.launch(&add, LEN)?)
        })?;
        same(&host.vertices(LEN)?, &counting(LEN, start + 5))?;
        host.set_vertices(&counting(LEN, start + 100))?;
    }
    Ok(())
}

fn gradient() -> Pixels {
    std::array::from_fn(|at| [0, 50, 100, 200].map(|level| level + at as u8))
}

/// Copies one shared image to another by a kernel, with the channels in reverse.
fn copy_reversed(rig: &Rig, from: &Image, to: &Image) -> Result<()> {
    equal!((from.shape(), to.shape()), (Shape::D2(SIZE[0], SIZE[1]), Shape::D2(SIZE[0], SIZE[1])));
    let mut kernel = rig.kernel(
        "kernel void k(read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(to, at, read_imagef(from, at).wzyx);
        }",
    )?;
    kernel.set_args((from, to))?;
    rig.with_acquired(&[from, to], || Ok(rig.launch(&kernel, SIZE)?))
}

fn reversed([r, g, b, a]: [u8; 4]) -> [u8; 4] {
    [a, b, g, r]
}

fn shared_texture(rig: &Rig, host: &Host, flags: MemoryFlags, pixels: &Pixels) -> Result<Image> {
    rig.needs_version(1, 2)?;
    rig.needs_images()?;
    let name = host.texture(pixels)?;
    let image = Image::from_gl_texture(&rig.context, flags, TEXTURE_2D, 0, name)?;
    equal!(
        (image.gl_object()?, image.gl_target()?, image.gl_level()?),
        ((GlObjectType::TEXTURE2D, name), TEXTURE_2D, 0)
    );
    Ok(image)
}

fn texture(rig: &Rig, host: &Host) -> Result<()> {
    let from = shared_texture(rig, host, MemoryFlags::READ_ONLY, &gradient())?;
    copy_reversed(rig, &from, &shared_texture(rig, host, MemoryFlags::WRITE_ONLY, &Pixels::default())?)?;
    same(&host.texels()?, &gradient().map(reversed))
}

fn renderbuffer(rig: &Rig, host: &Host) -> Result<()> {
    const COLOUR: [u8; 4] = [10, 20, 30, 40];
    let picture = shared_texture(rig, host, MemoryFlags::READ_ONLY, &gradient())?;
    let copy = shared_texture(rig, host, MemoryFlags::WRITE_ONLY, &Pixels::default())?;
    let target = Image::from_gl_renderbuffer(&rig.context, MemoryFlags::READ_WRITE, host.renderbuffer(COLOUR)?)?;
    copy_reversed(rig, &target, &copy)?;
    same(&host.texels()?, &Pixels::default().map(|_| reversed(COLOUR)))?;
    copy_reversed(rig, &picture, &target)?;
    same(&host.rendered()?, &gradient().map(reversed))
}
