//! Describing, reading and writing OpenGL's objects, in the driver's own context.

use super::formats::Pixels;
use super::functions::*;
use crate::{ImageKind, Result, refuse, require};
use std::fmt;

/// An object of OpenGL's, by its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GlName {
    Buffer(u32),
    Texture { name: u32, target: u32, level: i32 },
    Renderbuffer(u32),
}

impl fmt::Display for GlName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name) => write!(f, "the OpenGL buffer {name}"),
            Self::Texture { name, level, .. } => write!(f, "level {level} of the OpenGL texture {name}"),
            Self::Renderbuffer(name) => write!(f, "the OpenGL renderbuffer {name}"),
        }
    }
}

/// The kind of image that a texture's target gives, and the target that the texture is bound to.
pub fn texture_kind(target: u32) -> Result<(ImageKind, u32)> {
    Ok(match target {
        TEXTURE_1D => (ImageKind::Image1d, target),
        TEXTURE_1D_ARRAY => (ImageKind::Image1dArray, target),
        TEXTURE_BUFFER => (ImageKind::Image1dBuffer, target),
        TEXTURE_2D | TEXTURE_RECTANGLE => (ImageKind::Image2d, target),
        TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z => (ImageKind::Image2d, TEXTURE_CUBE_MAP),
        TEXTURE_2D_ARRAY => (ImageKind::Image2dArray, target),
        TEXTURE_3D => (ImageKind::Image3d, target),
        _ => refuse!(InvalidValue, "{target:#x} is not a target of textures that can be shared"),
    })
}

/// Where an object's contents are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Store {
    Buffer { name: u32, offset: usize },
    Texture { name: u32, binding: u32, target: u32, level: i32 },
    Renderbuffer(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Picture {
    pub kind: ImageKind,
    pub pixels: Pixels,
    /// As OpenGL has it, so the layers of a 1D array are the second.
    pub size: [i32; 3],
}

/// What an object is at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description {
    store: Store,
    pub bytes: usize,
    /// `None` for a buffer.
    pub picture: Option<Picture>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    FromGl,
    ToGl,
}

impl Description {
    fn of_picture(store: Store, picture: Picture) -> Self {
        let pixel = picture.pixels.format.pixel_size();
        let bytes = picture.size.iter().fold(pixel, |bytes, &size| bytes.saturating_mul(size as usize));
        Self { store, bytes, picture: Some(picture) }
    }
}

impl Gl {
    pub fn describe(&self, object: GlName) -> Result<Description> {
        match object {
            GlName::Buffer(name) => {
                require!((self.glIsBuffer)(name) != 0, InvalidGlObject, "{name} is not the name of an OpenGL buffer");
                let _bound = bound(self.glBindBuffer, COPY_WRITE_BUFFER, name);
                let bytes = self.buffer_parameter(BUFFER_SIZE) as usize;
                require!(bytes > 0, InvalidGlObject, "{object} is empty");
                Ok(Description { store: Store::Buffer { name, offset: 0 }, bytes, picture: None })
            }
            GlName::Texture { name, target, level } => self.describe_texture(name, target, level),
            GlName::Renderbuffer(name) => {
                let exists = (self.glIsRenderbuffer)(name) != 0;
                require!(exists, InvalidGlObject, "{name} is not the name of an OpenGL renderbuffer");
                let _bound = bound(self.glBindRenderbuffer, RENDERBUFFER, name);
                let get = |what| queried(|value| (self.glGetRenderbufferParameteriv)(RENDERBUFFER, what, value));
                let size = [get(RENDERBUFFER_WIDTH), get(RENDERBUFFER_HEIGHT), 1];
                require!(!size.contains(&0), InvalidGlObject, "{object} is empty");
                require!(get(RENDERBUFFER_SAMPLES) == 0, InvalidOperation, "{object} is multi-sampled");
                let pixels = Pixels::of(get(RENDERBUFFER_INTERNAL_FORMAT) as u32, get(RENDERBUFFER_RED_SIZE), false)?;
                let picture = Picture { kind: ImageKind::Image2d, pixels, size };
                Ok(Description::of_picture(Store::Renderbuffer(name), picture))
            }
        }
    }

    fn buffer_parameter(&self, what: u32) -> i64 {
        queried(|value| (self.glGetBufferParameteri64v)(COPY_WRITE_BUFFER, what, value))
    }

    fn describe_texture(&self, name: u32, target: u32, level: i32) -> Result<Description> {
        let (kind, binding) = texture_kind(target)?;
        require!((self.glIsTexture)(name) != 0, InvalidGlObject, "{name} is not the name of an OpenGL texture");
        let _bound = bound(self.glBindTexture, binding, name);
        require!(self.take_error() == 0, InvalidGlObject, "the OpenGL texture {name} is not of the target {target:#x}");
        let at = |level, what| queried(|value| (self.glGetTexLevelParameteriv)(target, level, what, value));
        let size_at = |level| [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(|axis| at(level, axis));
        let levels = if matches!(target, TEXTURE_BUFFER | TEXTURE_RECTANGLE) {
            0..=0
        } else {
            let get = |what| queried(|value| (self.glGetTexParameteriv)(binding, what, value));
            let (base, last) = (get(TEXTURE_BASE_LEVEL), get(TEXTURE_MAX_LEVEL));
            let shrinking_axes = match kind {
                ImageKind::Image1d | ImageKind::Image1dArray => 1,
                ImageKind::Image3d => 3,
                _ => 2,
            };
            let longest = size_at(base).into_iter().take(shrinking_axes).fold(1, i32::max);
            base..=last.min(base.saturating_add(longest.ilog2() as i32))
        };
        require!(levels.contains(&level), InvalidMipLevel, "the OpenGL texture {name} has only the levels {levels:?}");
        let (get, size) = (|what| at(level, what), size_at(level));
        require!(!size.contains(&0), InvalidGlObject, "level {level} of the OpenGL texture {name} is empty");
        require!(get(TEXTURE_BORDER) == 0, InvalidOperation, "the OpenGL texture {name} has a border");
        let is_float = get(TEXTURE_RED_TYPE) as u32 == FLOAT;
        let pixels = Pixels::of(get(TEXTURE_INTERNAL_FORMAT) as u32, get(TEXTURE_RED_SIZE), is_float)?;
        let store = match target {
            TEXTURE_BUFFER => Store::Buffer {
                name: get(TEXTURE_BUFFER_DATA_STORE_BINDING) as u32,
                offset: get(TEXTURE_BUFFER_OFFSET) as usize,
            },
            _ => Store::Texture { name, binding, target, level },
        };
        Ok(Description::of_picture(store, Picture { kind, pixels, size }))
    }

    /// Copies all of an object, unless it is no longer what was `described`.
    ///
    /// # Safety
    /// `memory` has `described.bytes` bytes.
    pub unsafe fn copy(&self, object: GlName, described: Description, memory: Pointer, way: Direction) -> Result<()> {
        let is_unchanged = self.describe(object).is_ok_and(|now| now == described);
        require!(is_unchanged, InvalidGlObject, "{object} has been deleted or redefined since it was shared");
        // An older OpenGL does not know all that was asked.
        self.take_error();
        // SAFETY: the caller's promise, and pixels are packed with no gaps.
        unsafe {
            match (described.store, described.picture) {
                (Store::Buffer { name, offset }, _) => self.copy_buffer(name, offset, described.bytes, memory, way),
                (Store::Texture { name, binding, target, level }, Some(picture)) => {
                    let _bound = bound(self.glBindTexture, binding, name);
                    self.copy_texture(target, level, picture, memory, way);
                }
                (Store::Renderbuffer(name), Some(picture)) => self.copy_renderbuffer(name, picture, memory, way),
                (_, None) => unreachable!("only a buffer has no picture"),
            }
        }
        let error = self.take_error();
        require!(error == 0, InvalidGlObject, "{object} cannot be copied: OpenGL reports the error {error:#x}");
        Ok(())
    }

    /// # Safety
    /// `memory` has `size` bytes.
    unsafe fn copy_buffer(&self, name: u32, offset: usize, size: usize, memory: Pointer, way: Direction) {
        let _bound = bound(self.glBindBuffer, COPY_WRITE_BUFFER, name);
        let is_immutable = self.buffer_parameter(BUFFER_IMMUTABLE_STORAGE) != 0;
        self.take_error();
        // SAFETY: the caller's promise.
        unsafe {
            match way {
                Direction::FromGl => (self.glGetBufferSubData)(COPY_WRITE_BUFFER, offset, size, memory),
                // Such a buffer may be closed to the host, and never is to another buffer.
                Direction::ToGl if is_immutable => {
                    let (staging, _staging) = temporary(self.glGenBuffers, self.glDeleteBuffers);
                    (self.glBindBuffer)(COPY_READ_BUFFER, staging);
                    (self.glBufferData)(COPY_READ_BUFFER, size, memory, STREAM_DRAW);
                    (self.glCopyBufferSubData)(COPY_READ_BUFFER, COPY_WRITE_BUFFER, 0, offset, size);
                }
                Direction::ToGl => (self.glBufferSubData)(COPY_WRITE_BUFFER, offset, size, memory),
            }
        }
    }

    /// # Safety
    /// The bound texture is the picture, and `memory` has room for it.
    unsafe fn copy_texture(&self, target: u32, level: i32, picture: Picture, memory: Pointer, way: Direction) {
        let Picture { kind, pixels: Pixels { components, component_type: ty, .. }, size: [x, y, z] } = picture;
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                _ if way == Direction::FromGl => (self.glGetTexImage)(target, level, components, ty, memory),
                ImageKind::Image1d => (self.glTexSubImage1D)(target, level, 0, x, components, ty, memory),
                ImageKind::Image1dArray | ImageKind::Image2d => {
                    (self.glTexSubImage2D)(target, level, 0, 0, x, y, components, ty, memory)
                }
                _ => (self.glTexSubImage3D)(target, level, 0, 0, 0, x, y, z, components, ty, memory),
            }
        }
    }

    /// # Safety
    /// `memory` has room for the picture.
    unsafe fn copy_renderbuffer(&self, name: u32, picture: Picture, memory: Pointer, way: Direction) {
        let Picture { pixels: Pixels { internal, components, component_type: ty, .. }, size: [x, y, _], .. } = picture;
        let (framebuffer, _framebuffer) = temporary(self.glGenFramebuffers, self.glDeleteFramebuffers);
        (self.glBindFramebuffer)(FRAMEBUFFER, framebuffer);
        (self.glFramebufferRenderbuffer)(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, name);
        if way == Direction::FromGl {
            // SAFETY: the caller's promise.
            return unsafe { (self.glReadPixels)(0, 0, x, y, components, ty, memory) };
        }
        // No call writes the host's pixels to a renderbuffer unchanged.
        let (staging, _staging) = temporary(self.glGenTextures, self.glDeleteTextures);
        (self.glBindTexture)(TEXTURE_2D, staging);
        // SAFETY: the caller's promise.
        unsafe { (self.glTexImage2D)(TEXTURE_2D, 0, internal, x, y, 0, components, ty, memory) };
        let (source, _source) = temporary(self.glGenFramebuffers, self.glDeleteFramebuffers);
        (self.glBindFramebuffer)(READ_FRAMEBUFFER, source);
        (self.glFramebufferTexture2D)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, staging, 0);
        (self.glBlitFramebuffer)(0, 0, x, y, 0, 0, x, y, COLOR_BUFFER_BIT, NEAREST);
    }
}
