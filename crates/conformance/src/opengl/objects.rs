//! OpenGL's side of the tests. Each object stays bound, and goes with its context.

use super::host::{Host, c};
use anyhow::{Result, ensure};

pub const TEXTURE_2D: u32 = 0x0DE1;
const TEXTURE_MIN_FILTER: u32 = 0x2801;
const NEAREST: i32 = 0x2600;
const RGBA: u32 = 0x1908;
const RGBA8: u32 = 0x8058;
const UNSIGNED_BYTE: u32 = 0x1401;
const ARRAY_BUFFER: u32 = 0x8892;
const STATIC_DRAW: u32 = 0x88E4;
const FRAMEBUFFER: u32 = 0x8D40;
const RENDERBUFFER: u32 = 0x8D41;
const COLOR_ATTACHMENT0: u32 = 0x8CE0;
const COLOR_BUFFER_BIT: u32 = 0x4000;

/// Of every texture and renderbuffer. The rows are of an odd length.
pub const SIZE: [usize; 2] = [7, 3];
const WIDTH: i32 = SIZE[0] as i32;
const HEIGHT: i32 = SIZE[1] as i32;

pub type Pixels = [[u8; 4]; SIZE[0] * SIZE[1]];

/// Makes calls of OpenGL, waits for them, and checks for an error.
macro_rules! gl {
    ($host:ident: $($name:ident($($argument:expr),*);)+) => {{
        let gl = $host.gl;
        // SAFETY: the context is current, the arguments have the headers' types, and each array has the stated size.
        let error = unsafe {
            $(c!(gl.$name($($argument),*));)+
            c!(gl.glFinish());
            c!(gl.glGetError() -> u32)
        };
        ensure!(error == 0, "OpenGL reports the error {error:#x}");
    }};
}

impl Host {
    pub fn vertex_buffer(&self, values: &[i32]) -> Result<u32> {
        let mut name = 0u32;
        gl! { self:
            glGenBuffers(1i32, &raw mut name);
            glBindBuffer(ARRAY_BUFFER, name);
            glBufferData(ARRAY_BUFFER, size_of_val(values), values.as_ptr(), STATIC_DRAW);
        }
        Ok(name)
    }

    pub fn vertices(&self, len: usize) -> Result<Vec<i32>> {
        let mut values = vec![0i32; len];
        gl! { self: glGetBufferSubData(ARRAY_BUFFER, 0usize, size_of_val(&values[..]), values.as_mut_ptr()); }
        Ok(values)
    }

    pub fn set_vertices(&self, values: &[i32]) -> Result<()> {
        gl! { self: glBufferSubData(ARRAY_BUFFER, 0usize, size_of_val(values), values.as_ptr()); }
        Ok(())
    }

    pub fn texture(&self, pixels: &Pixels) -> Result<u32> {
        let mut name = 0u32;
        gl! { self:
            glGenTextures(1i32, &raw mut name);
            glBindTexture(TEXTURE_2D, name);
            glTexParameteri(TEXTURE_2D, TEXTURE_MIN_FILTER, NEAREST);
            glTexImage2D(TEXTURE_2D, 0i32, RGBA8, WIDTH, HEIGHT, 0i32, RGBA, UNSIGNED_BYTE, pixels.as_ptr());
        }
        Ok(name)
    }

    pub fn texels(&self) -> Result<Pixels> {
        let mut pixels = Pixels::default();
        gl! { self: glGetTexImage(TEXTURE_2D, 0i32, RGBA, UNSIGNED_BYTE, pixels.as_mut_ptr()); }
        Ok(pixels)
    }

    /// One that OpenGL has cleared to a colour.
    pub fn renderbuffer(&self, colour: [u8; 4]) -> Result<u32> {
        let (mut name, mut framebuffer, [r, g, b, a]) = (0u32, 0u32, colour.map(|level| f32::from(level) / 255.0));
        gl! { self:
            glGenRenderbuffers(1i32, &raw mut name);
            glBindRenderbuffer(RENDERBUFFER, name);
            glRenderbufferStorage(RENDERBUFFER, RGBA8, WIDTH, HEIGHT);
            glGenFramebuffers(1i32, &raw mut framebuffer);
            glBindFramebuffer(FRAMEBUFFER, framebuffer);
            glFramebufferRenderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, name);
            glClearColor(r, g, b, a);
            glClear(COLOR_BUFFER_BIT);
        }
        Ok(name)
    }

    pub fn rendered(&self) -> Result<Pixels> {
        let mut pixels = Pixels::default();
        gl! { self: glReadPixels(0i32, 0i32, WIDTH, HEIGHT, RGBA, UNSIGNED_BYTE, pixels.as_mut_ptr()); }
        Ok(pixels)
    }
}
