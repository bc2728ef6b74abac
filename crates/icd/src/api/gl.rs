//! `cl_khr_gl_sharing`.

use super::context::checked_properties;
use super::platform::Platform;
use super::prelude::*;
use runtime::gl::{GlName, GlObject, Handles, ShareGroup, WindowSystem, texture_kind};
use runtime::{ImageKind, MemoryFlags};
use std::sync::Arc;

const EXTENSION: &str = "cl_khr_gl_sharing";

type Objects = Vec<Arc<GlObject>>;

/// The properties of contexts that the extension adds.
pub const PROPERTIES: [cl_context_properties; 5] =
    [CL_GL_CONTEXT_KHR, CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, CL_CGL_SHAREGROUP_KHR];

/// Opens the OpenGL context that the properties name, if they name one.
pub fn share_group(properties: &[cl_context_properties], devices: &[Ref<Device>]) -> Result<Option<ShareGroup>> {
    let find = |wanted| pairs(properties).find(|&(name, _)| name == wanted).map(|(_, value)| value as usize);
    let given = PROPERTIES.map(find);
    require!(
        given == [None; 5] || find(CL_CONTEXT_INTEROP_USER_SYNC).is_none(),
        InvalidProperty,
        "CL_CONTEXT_INTEROP_USER_SYNC does not go with OpenGL"
    );
    let (system, display, context) = match given.map(Option::unwrap_or_default) {
        [0, 0, 0, 0, 0] => return Ok(None),
        [_, 0, 0, 0, 0] => refuse!(InvalidGlSharegroupReferenceKhr, "an OpenGL context is given without its display"),
        [context, display, 0, 0, 0] => (WindowSystem::Egl, display, context),
        [context, 0, display, 0, 0] => (WindowSystem::Glx, display, context),
        _ => refuse!(InvalidOperation, "an OpenGL context must be either of GLX or of EGL"),
    };
    require!(context != 0, InvalidGlSharegroupReferenceKhr, "a display is given without an OpenGL context");
    if let Some(device) = devices.iter().find(|device| !device.inner.has(EXTENSION)) {
        refuse!(InvalidOperation, "'{}' has no {EXTENSION}", device.inner.name());
    }
    // SAFETY: the program vouches for the display that it names.
    ShareGroup::open(unsafe { Handles::new(system, display, context) }).map(Some)
}

fn group_of(context: &Context) -> Result<&ShareGroup> {
    context.gl.as_ref().ok_or_else(|| error!(InvalidContext, "the context was not created from an OpenGL context"))
}

fn object_of(memory: &Memory) -> Result<&Arc<GlObject>> {
    memory.gl.as_ref().ok_or_else(|| error!(InvalidGlObject, "the memory object was not created from an OpenGL object"))
}

fn create(context: Ref<Context>, flags: u64, name: GlName) -> Result<Ref<Memory>> {
    let object = group_of(&context)?.share(context.inner.clone(), MemoryFlags::checked(flags)?, name)?;
    Ref::new(Memory { inner: object.memory.clone(), gl: Some(object), parent: None, context, properties: Vec::new() })
}

/// The calls of OpenCL 1.1, which have one kind of texture each.
fn create_of_kind(
    kind: ImageKind,
    context: Ref<Context>,
    flags: u64,
    target: u32,
    level: i32,
    name: u32,
) -> Result<Ref<Memory>> {
    require!(texture_kind(target)?.0 == kind, InvalidValue, "the target {target:#x} has another number of dimensions");
    create(context, flags, GlName::Texture { name, target, level })
}

constructors!(
    fn clCreateFromGLBuffer(context: Ref<Context>, flags: u64, name: u32) -> Result<Ref<Memory>> {
        create(context, flags, GlName::Buffer(name))
    }

    fn clCreateFromGLRenderbuffer(context: Ref<Context>, flags: u64, name: u32) -> Result<Ref<Memory>> {
        create(context, flags, GlName::Renderbuffer(name))
    }

    fn clCreateFromGLTexture(
        context: Ref<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Ref<Memory>> {
        create(context, flags, GlName::Texture { name, target, level })
    }

    fn clCreateFromGLTexture2D(
        context: Ref<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Ref<Memory>> {
        create_of_kind(ImageKind::Image2d, context, flags, target, level, name)
    }

    fn clCreateFromGLTexture3D(
        context: Ref<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Ref<Memory>> {
        create_of_kind(ImageKind::Image3d, context, flags, target, level, name)
    }
);

/// Defines a call that hands objects over, in one direction.
macro_rules! handover {
    ($name:ident, $method:ident, $command_type:ident) => {
        calls!(
            fn $name(
                queue: Ref<Queue>,
                count: u32,
                mem_objects: In<cl_mem>,
                wait_count: u32,
                event_wait_list: In<cl_event>,
                event: Out<cl_event>,
            ) -> Result<()> {
                let wait_list = super::queue::wait_list(&queue, wait_count, event_wait_list)?;
                let command = match listed(&queue, count, mem_objects)? {
                    Some((group, objects)) => group.$method(&queue.inner, objects)?,
                    None => Command::nothing(),
                };
                Submission::new($command_type, command).submit(&queue, &wait_list, event)
            }
        );
    };
}

handover!(clEnqueueAcquireGLObjects, acquire, CL_COMMAND_ACQUIRE_GL_OBJECTS);
handover!(clEnqueueReleaseGLObjects, release, CL_COMMAND_RELEASE_GL_OBJECTS);

/// It is `None` for an empty list, which any queue accepts.
fn listed(queue: &Queue, count: u32, list: In<cl_mem>) -> Result<Option<(&ShareGroup, Objects)>> {
    let listed = objects::<Memory>(list.list(count)?)?;
    if listed.is_empty() {
        return Ok(None);
    }
    let group = group_of(&queue.context)?;
    Ok(Some((group, listed.iter().map(|memory| object_of(memory).cloned()).collect::<Result<_>>()?)))
}

calls!(
    fn clGetGLObjectInfo(memory: Ref<Memory>, object_type: Out<u32>, object_name: Out<u32>) -> Result<()> {
        let (kind, name) = match object_of(&memory)?.name {
            GlName::Buffer(name) => (CL_GL_OBJECT_BUFFER, name),
            GlName::Renderbuffer(name) => (CL_GL_OBJECT_RENDERBUFFER, name),
            GlName::Texture { name, target, .. } => match texture_kind(target)?.0 {
                ImageKind::Image1d => (CL_GL_OBJECT_TEXTURE1D, name),
                ImageKind::Image1dArray => (CL_GL_OBJECT_TEXTURE1D_ARRAY, name),
                ImageKind::Image1dBuffer => (CL_GL_OBJECT_TEXTURE_BUFFER, name),
                ImageKind::Image2d | ImageKind::Image2dDepth => (CL_GL_OBJECT_TEXTURE2D, name),
                ImageKind::Image2dArray | ImageKind::Image2dArrayDepth => (CL_GL_OBJECT_TEXTURE2D_ARRAY, name),
                ImageKind::Image3d => (CL_GL_OBJECT_TEXTURE3D, name),
            },
        };
        object_type.set(kind);
        object_name.set(name);
        Ok(())
    }
);

queries!(
    fn clGetGLTextureInfo(memory: Ref<Memory>, query: u32) -> Result<Answer> {
        let name = object_of(&memory)?.name;
        let GlName::Texture { target, level, .. } = name else { refuse!(InvalidGlObject, "{name} is not a texture") };
        match query {
            CL_GL_TEXTURE_TARGET => Ok(uint(target)),
            CL_GL_MIPMAP_LEVEL => Ok(int(level)),
            _ => Err(unknown(query)),
        }
    }

    fn clGetGLContextInfoKHR(properties: In<cl_context_properties>, query: u32) -> Result<Answer> {
        let most = match query {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => 1,
            CL_DEVICES_FOR_GL_CONTEXT_KHR => usize::MAX,
            _ => return Err(unknown(query)),
        };
        let group = checked_properties(properties).and_then(|properties| share_group(&properties, &[]));
        let group = group.map_err(|error| match error.code() {
            Code::InvalidProperty => error.with_code(Code::InvalidValue),
            _ => error,
        })?;
        require!(group.is_some(), InvalidGlSharegroupReferenceKhr, "the properties name no OpenGL context");
        let able = Platform::devices().iter().filter(|device| device.inner.has(EXTENSION));
        Ok(handles(&able.take(most).cloned().collect::<Vec<_>>()))
    }
);
