//! Images and samplers.

use super::pixels::Layout;
use crate::harness::{Rig, Test, equal, needs, refused, same, tests};
use anyhow::{Context as _, Result, ensure};
use cranecl_binding::{Addressing, ChannelOrder, ChannelType, Code, Color, Element, FilterMode, Image, ImageFormat};
use cranecl_binding::{MemoryFlags, MemoryType, Region, Sampler, Shape, f16};

pub fn tests() -> Vec<Test> {
    let mut tests = tests!("image": required_formats queries oversized_image_is_refused read_and_write_regions
        copy_by_command copy_through_a_buffer fill map kernel_reads_every_format copy_by_kernel_in_every_format
        sampler_queries nearest_sampling linear_sampling over_a_buffer over_rows_of_a_buffer read_and_written_by_one_kernel
        written_in_3d depth srgb read_as_halves);
    for (name, shape) in [
        ("1d", Shape::D1(30)),
        ("1d_array", Shape::D1Array(6, 5)),
        ("2d_array", Shape::D2Array(5, 3, 2)),
        ("3d", Shape::D3(5, 3, 2)),
    ] {
        tests.push(Test::new(format!("image/kernel_reads_{name}"), move |rig| kernel_reads(rig, name, shape)));
    }
    tests
}

const WORDS: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT32);
const FLOATS: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);
const NEAREST: &str =
    "constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;";

/// Pixels that all differ.
fn numbered(count: usize) -> Vec<[u32; 4]> {
    (0..count as u32).map(|at| [at, at + 100, at + 200, at + 300]).collect()
}

impl Rig {
    fn numbered_image(&self, shape: Shape) -> Result<Image> {
        self.needs_images()?;
        Ok(Image::from_slice(
            &self.context,
            MemoryFlags::empty(),
            WORDS,
            shape,
            &numbered(shape.extent().iter().product()),
        )?)
    }

    /// A 2D image of one row, in a format that is optional.
    fn row_image<T: Element>(&self, flags: MemoryFlags, format: ImageFormat, pixels: &[T]) -> Result<Image> {
        self.needs_images()?;
        needs(self.context.image_formats(flags, MemoryType::IMAGE2D)?.contains(&format), format)?;
        Ok(Image::from_slice(&self.context, flags, format, Shape::D2(pixels.len(), 1), pixels)?)
    }

    fn layouts(&self, flags: MemoryFlags) -> Result<Vec<Layout>> {
        self.needs_images()?;
        Ok(self.context.image_formats(flags, MemoryType::IMAGE2D)?.into_iter().filter_map(Layout::of).collect())
    }
}

fn required_formats(rig: &Rig) -> Result<()> {
    use ChannelType as T;
    rig.needs_images()?;
    let integers =
        [T::SIGNED_INT8, T::SIGNED_INT16, T::SIGNED_INT32, T::UNSIGNED_INT8, T::UNSIGNED_INT16, T::UNSIGNED_INT32];
    let channels = integers.into_iter().chain([T::UNORM_INT8, T::UNORM_INT16, T::HALF_FLOAT, T::FLOAT]);
    let bgra = ImageFormat::new(ChannelOrder::BGRA, T::UNORM_INT8);
    for format in channels.map(|channel| ImageFormat::new(ChannelOrder::RGBA, channel)).chain([bgra]) {
        for flags in [MemoryFlags::READ_ONLY, MemoryFlags::WRITE_ONLY] {
            ensure!(
                rig.context.image_formats(flags, MemoryType::IMAGE2D)?.contains(&format),
                "{format} is missing for {flags}"
            );
        }
    }
    Ok(())
}

fn queries(rig: &Rig) -> Result<()> {
    let (flat, solid) = (rig.numbered_image(Shape::D2(7, 3))?, rig.numbered_image(Shape::D3(4, 3, 2))?);
    equal!((flat.kind()?, flat.width()?, flat.height()?, flat.depth()?), (MemoryType::IMAGE2D, 7, 3, 0));
    equal!((solid.kind()?, solid.depth()?, solid.element_size()?), (MemoryType::IMAGE3D, 2, 16));
    Ok(())
}

fn oversized_image_is_refused(rig: &Rig) -> Result<()> {
    rig.needs_images()?;
    let shape = Shape::D2(rig.device.image2d_max_width()? + 1, 1);
    refused(Image::unspecified(&rig.context, MemoryFlags::empty(), WORDS, shape), &[Code::INVALID_IMAGE_SIZE])
}

/// A part of an image of 4 x 3 x 2 pixels, and the numbers of its pixels.
const PART: (Region, [usize; 4]) = (Region { origin: [1, 1, 1], size: [2, 2, 1] }, [17, 18, 21, 22]);
const SOLID: Shape = Shape::D3(4, 3, 2);

fn with_part(replacement: [[u32; 4]; 4]) -> Vec<[u32; 4]> {
    let mut pixels = numbered(24);
    PART.1.into_iter().zip(replacement).for_each(|(at, pixel)| pixels[at] = pixel);
    pixels
}

fn part() -> [[u32; 4]; 4] {
    PART.1.map(|at| numbered(24)[at])
}

fn read_and_write_regions(rig: &Rig) -> Result<()> {
    let image = rig.numbered_image(SOLID)?;
    same(&rig.queue.read_image_async(&image, PART.0, vec![[0; 4]; 4])?.wait()?, &part())?;
    rig.queue.write_image(&image, PART.0, &[[7u32; 4]; 4])?;
    same(&rig.queue.read_image_to_vec(&image)?, &with_part([[7; 4]; 4]))
}

fn copy_by_command(rig: &Rig) -> Result<()> {
    let (solid, flat) = (rig.numbered_image(SOLID)?, rig.numbered_image(Shape::D2(2, 3))?);
    rig.queue.copy_image(&solid, PART.0, &flat, [0, 1, 0])?;
    same(&rig.queue.read_image_to_vec(&flat)?, &[&numbered(2), &part()[..]].concat())?;
    let other = Image::unspecified(&rig.context, MemoryFlags::empty(), FLOATS, flat.shape())?;
    refused(rig.queue.copy_image(&flat, flat.whole(), &other, [0; 3]), &[Code::IMAGE_FORMAT_MISMATCH])
}

fn copy_through_a_buffer(rig: &Rig) -> Result<()> {
    let (image, buffer) = (rig.numbered_image(SOLID)?, rig.zeroed::<[u32; 4]>(5)?);
    rig.queue.copy_image_to_buffer(&image, PART.0, &buffer, 1)?;
    rig.queue.copy_buffer_to_image(&buffer, 0, &image, PART.0)?;
    let [a, b, c, _] = part();
    same(&rig.queue.read_image_to_vec(&image)?, &with_part([[0; 4], a, b, c]))
}

fn fill(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    let image = rig.numbered_image(SOLID)?;
    rig.queue.fill_image(&image, PART.0, Color::UInt([1, 2, 3, 4]))?;
    same(&rig.queue.read_image_to_vec(&image)?, &with_part([[1, 2, 3, 4]; 4]))?;
    let format = ImageFormat::new(ChannelOrder::BGRA, ChannelType::UNORM_INT8);
    let bytes = Image::unspecified(&rig.context, MemoryFlags::empty(), format, Shape::D2(2, 1))?;
    rig.queue.fill_image(&bytes, bytes.whole(), Color::Float([2.0, 0.2, -1.0, 0.4]))?;
    same(&rig.queue.read_image_to_vec::<[u8; 4]>(&bytes)?, &[[0, 51, 255, 102]; 2])
}

fn map(rig: &Rig) -> Result<()> {
    let image = rig.numbered_image(SOLID)?;
    let mut mapped = rig.queue.map_image_mut::<[u32; 4]>(&image, PART.0)?;
    let [row, _] = mapped.pitches();
    same(&[0, 1, row, row + 1].map(|at| std::mem::replace(&mut mapped[at], [9; 4])), &part())?;
    drop(mapped);
    same(&rig.queue.read_image_to_vec(&image)?, &with_part([[9; 4]; 4]))
}

/// One kernel for each kind of pixel, named `kf`, `ki` or `kui`. `$` in its text is that suffix.
fn for_each_kind(rig: &Rig, parameters: &str, body: &str) -> Result<cranecl_binding::Program> {
    let kernel = |suffix| {
        format!("kernel void k$({parameters}) {{ int2 at = (int2)(get_global_id(0), get_global_id(1)); {body}; }}\n")
            .replace('$', suffix)
    };
    rig.build(&format!("{NEAREST}\n{}", ["f", "i", "ui"].map(kernel).concat()), "")
}

const FLAT: [usize; 2] = [19, 5];

fn random_image(rig: &Rig, layout: &Layout) -> Result<(Image, Vec<u8>)> {
    let (pixels, shape) = (layout.random(FLAT[0] * FLAT[1]), Shape::D2(FLAT[0], FLAT[1]));
    Ok((Image::from_slice(&rig.context, MemoryFlags::READ_ONLY, layout.format, shape, &pixels)?, pixels))
}

fn kernel_reads_every_format(rig: &Rig) -> Result<()> {
    let layouts = rig.layouts(MemoryFlags::READ_ONLY)?;
    let body = "out[at.y * get_image_width(in) + at.x] = as_uint4(read_image$(in, nearest, at))";
    let program = for_each_kind(rig, "read_only image2d_t in, global uint4 *out", body)?;
    let check = |layout: &Layout| {
        let ((image, pixels), out) = (random_image(rig, layout)?, rig.zeroed::<u32>(4 * FLAT[0] * FLAT[1])?);
        let mut kernel = program.kernel(&format!("k{}", layout.suffix()))?;
        kernel.set_args((&image, &out))?;
        rig.launch(&kernel, FLAT)?;
        // The conversion of a normalised channel may be 1.5 ULP out.
        let tolerance = if layout.suffix() == "f" { 1.5 * f64::from(f32::EPSILON) } else { 0.0 };
        for (at, (bits, expected)) in rig.read(&out)?.into_iter().zip(layout.decode(&pixels)).enumerate() {
            let got = layout.component(bits);
            ensure!(
                (got - expected).abs() <= tolerance * expected.abs(),
                "component {at} is {got} instead of {expected}"
            );
        }
        Ok(())
    };
    layouts.iter().try_for_each(|layout| check(layout).context(layout.format))
}

fn copy_by_kernel_in_every_format(rig: &Rig) -> Result<()> {
    let (readable, mut layouts) = (rig.layouts(MemoryFlags::READ_ONLY)?, rig.layouts(MemoryFlags::WRITE_ONLY)?);
    layouts.retain(|layout| readable.iter().any(|other| other.format == layout.format));
    let body = "write_image$(out, at, read_image$(in, nearest, at))";
    let program = for_each_kind(rig, "read_only image2d_t in, write_only image2d_t out", body)?;
    let check = |layout: &Layout| {
        let (image, pixels) = random_image(rig, layout)?;
        let out = Image::unspecified(&rig.context, MemoryFlags::WRITE_ONLY, layout.format, image.shape())?;
        let mut kernel = program.kernel(&format!("k{}", layout.suffix()))?;
        kernel.set_args((&image, &out))?;
        rig.launch(&kernel, FLAT)?;
        same(&rig.queue.read_image_to_vec(&out)?, &pixels)
    };
    layouts.iter().try_for_each(|layout| check(layout).context(layout.format))
}

fn sampler_queries(rig: &Rig) -> Result<()> {
    rig.needs_images()?;
    let sampler = Sampler::new(&rig.context, true, Addressing::REPEAT, FilterMode::LINEAR)?;
    equal!(
        (sampler.is_normalized()?, sampler.addressing()?, sampler.filter()?),
        (true, Addressing::REPEAT, FilterMode::LINEAR)
    );
    Ok(())
}

/// The pixel of a row or a column that an index stands for, or `None` for the border.
fn address(index: i32, size: i32, mode: Addressing) -> Option<i32> {
    match mode {
        Addressing::CLAMP => (0..size).contains(&index).then_some(index),
        Addressing::REPEAT => Some(index.rem_euclid(size)),
        Addressing::MIRRORED_REPEAT => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
        _ => Some(index.clamp(0, size - 1)),
    }
}

/// Samples an image of 8 x 4 pixels, inside and around it, at places that fixed-point hardware can also name.
fn sampling(rig: &Rig, filter: FilterMode) -> Result<()> {
    rig.needs_images()?;
    let mut kernel = rig.kernel(
        "kernel void k(read_only image2d_t in, sampler_t how, global const float2 *places, global float *out) {
            out[get_global_id(0)] = read_imagef(in, how, places[get_global_id(0)]).y;
        }",
    )?;
    let pixels: Vec<_> = (0..32).map(|at| [0.0, (at * at % 37) as f32 + 1.0, 0.0, 0.0]).collect();
    let image = Image::from_slice(&rig.context, MemoryFlags::READ_ONLY, FLOATS, Shape::D2(8, 4), &pixels)?;
    let places: Vec<_> =
        (0..400).map(|at| [(at % 40) as f32 * 0.75 - 10.125, (at / 40) as f32 * 1.25 - 4.375]).collect();
    let mut modes = vec![
        (false, Addressing::CLAMP_TO_EDGE),
        (false, Addressing::CLAMP),
        (true, Addressing::CLAMP),
        (true, Addressing::REPEAT),
    ];
    modes.extend(rig.has_version(1, 1).then_some((true, Addressing::MIRRORED_REPEAT)));
    for (normalized, mode) in modes {
        let pixel = |x: f32, y: f32| {
            let index = address(x.floor() as i32, 8, mode).zip(address(y.floor() as i32, 4, mode));
            index.map_or(0.0, |(x, y)| pixels[(8 * y + x) as usize][1])
        };
        let linear = |x: f32, y: f32| {
            let (a, b) = (x - x.floor(), y - y.floor());
            let row = |y| (1.0 - a) * pixel(x, y) + a * pixel(x + 1.0, y);
            (1.0 - b) * row(y) + b * row(y + 1.0)
        };
        let scaled: Vec<_> =
            places.iter().map(|&[x, y]| if normalized { [x / 8.0, y / 4.0] } else { [x, y] }).collect();
        let out = rig.zeroed::<f32>(places.len())?;
        kernel.set_args((
            &image,
            &Sampler::new(&rig.context, normalized, mode, filter)?,
            &rig.buffer(&scaled)?,
            &out,
        ))?;
        rig.launch(&kernel, places.len())?;
        for (got, &[x, y]) in rig.read(&out)?.into_iter().zip(&places) {
            let expected = if filter == FilterMode::LINEAR { linear(x - 0.5, y - 0.5) } else { pixel(x, y) };
            ensure!(
                (got - expected).abs() < 1e-2,
                "{mode}, normalized {normalized}: ({x}, {y}) is {got} instead of {expected}"
            );
        }
    }
    Ok(())
}

fn nearest_sampling(rig: &Rig) -> Result<()> {
    sampling(rig, FilterMode::NEAREST)
}

fn linear_sampling(rig: &Rig) -> Result<()> {
    sampling(rig, FilterMode::LINEAR)
}

fn kernel_reads(rig: &Rig, name: &str, shape: Shape) -> Result<()> {
    let coordinates = match shape {
        Shape::D1(..) => "x",
        Shape::D1Array(..) => "(int2)(x, y)",
        _ => "(int4)(x, y, z, 0)",
    };
    if !matches!(shape, Shape::D3(..)) {
        rig.needs_version(1, 2)?;
    }
    let (image, out) = (rig.numbered_image(shape)?, rig.zeroed::<[u32; 4]>(30)?);
    let mut kernel = rig.kernel(&format!(
        "{NEAREST}
        kernel void k(read_only image{name}_t in, global uint4 *out) {{
            int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
            out[(z * get_global_size(1) + y) * get_image_width(in) + x] = read_imageui(in, nearest, {coordinates});
        }}"
    ))?;
    kernel.set_args((&image, &out))?;
    rig.launch(&kernel, shape.extent())?;
    rig.holds(&out, &numbered(30))
}

fn over_a_buffer(rig: &Rig) -> Result<()> {
    rig.needs_version(1, 2)?;
    rig.needs_images()?;
    let (buffer, out) = (rig.buffer(&numbered(50))?, rig.zeroed::<[u32; 4]>(50)?);
    let mut kernel = rig.kernel(
        "kernel void k(read_only image1d_buffer_t in, global uint4 *out) { int x = get_global_id(0); out[x] = read_imageui(in, x); }",
    )?;
    kernel.set_args((&Image::over_buffer(&rig.context, WORDS, &buffer)?, &out))?;
    rig.launch(&kernel, 50)?;
    rig.holds(&out, &numbered(50))
}

fn over_rows_of_a_buffer(rig: &Rig) -> Result<()> {
    rig.needs("cl_khr_image2d_from_buffer")?;
    let width = rig.device.image_pitch_alignment()?.max(8) as usize;
    let (buffer, out) = (rig.zeroed(3 * width)?, rig.zeroed::<[u32; 4]>(width)?);
    let image = Image::over_rows(&rig.context, WORDS, &buffer, width)?;
    rig.queue.write(&buffer, 0, &numbered(3 * width))?;
    let mut kernel = rig.kernel(
        "kernel void k(read_only image2d_t in, global uint4 *out) {
            int x = get_global_id(0);
            out[x] = read_imageui(in, (int2)(x, get_image_height(in) - 1));
        }",
    )?;
    kernel.set_args((&image, &out))?;
    rig.launch(&kernel, width)?;
    rig.holds(&out, &numbered(3 * width)[2 * width..])
}

fn read_and_written_by_one_kernel(rig: &Rig) -> Result<()> {
    rig.needs("__opencl_c_read_write_images")?;
    let image = rig.numbered_image(Shape::D2(FLAT[0], FLAT[1]))?;
    let mut kernel = rig.kernel_3(
        "kernel void k(read_write image2d_t image) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(image, at, read_imageui(image, at).wzyx);
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            write_imageui(image, at, read_imageui(image, at) * 2);
        }",
    )?;
    kernel.set_args((&image,))?;
    rig.launch(&kernel, FLAT)?;
    let turned = |[r, g, b, a]: [u32; 4]| [2 * a, 2 * b, 2 * g, 2 * r];
    same(&rig.queue.read_image_to_vec(&image)?, &Vec::from_iter(numbered(FLAT[0] * FLAT[1]).into_iter().map(turned)))
}

fn written_in_3d(rig: &Rig) -> Result<()> {
    rig.needs("cl_khr_3d_image_writes")?;
    let image = Image::unspecified(&rig.context, MemoryFlags::WRITE_ONLY, WORDS, SOLID)?;
    let mut kernel = rig.kernel(
        "kernel void k(write_only image3d_t out) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imageui(out, at, (uint4)(0, 100, 200, 300) + (uint)((at.z * 3 + at.y) * 4 + at.x));
        }",
    )?;
    kernel.set_args((&image,))?;
    rig.launch(&kernel, SOLID.extent())?;
    same(&rig.queue.read_image_to_vec(&image)?, &numbered(24))
}

fn depth(rig: &Rig) -> Result<()> {
    rig.needs("cl_khr_depth_images")?;
    let format = |channel| ImageFormat::new(ChannelOrder::DEPTH, channel);
    let far = rig.row_image(MemoryFlags::READ_ONLY, format(ChannelType::FLOAT), &[0f32, 0.2, 0.6, 1.0])?;
    let near = rig.row_image(MemoryFlags::WRITE_ONLY, format(ChannelType::UNORM_INT16), &[0u16; 4])?;
    let mut kernel = rig.kernel_3(
        "kernel void k(read_only image2d_depth_t far, write_only image2d_depth_t near) {
            int2 at = (int2)(get_global_id(0), 0);
            write_imagef(near, at, 1 - read_imagef(far, at));
        }",
    )?;
    kernel.set_args((&far, &near))?;
    rig.launch(&kernel, 4)?;
    same(&rig.queue.read_image_to_vec::<u16>(&near)?, &[65535, 52428, 26214, 0])
}

fn srgb(rig: &Rig) -> Result<()> {
    let pixels: Vec<_> = (0..=255u8).map(|level| [level; 4]).collect();
    let format = ImageFormat::new(ChannelOrder::SRGBA, ChannelType::UNORM_INT8);
    let (image, out) = (rig.row_image(MemoryFlags::READ_ONLY, format, &pixels)?, rig.zeroed::<[f32; 4]>(256)?);
    let mut kernel = rig.kernel(
        "kernel void k(read_only image2d_t in, global float4 *out) {
            out[get_global_id(0)] = read_imagef(in, (int2)(get_global_id(0), 0));
        }",
    )?;
    kernel.set_args((&image, &out))?;
    rig.launch(&kernel, 256)?;
    let encoded = |light: f32| if light < 0.0031308 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    for (level, [red, green, blue, alpha]) in rig.read(&out)?.into_iter().enumerate() {
        // The error is measured back in sRGB, and alpha is linear.
        let levels = [encoded(red), encoded(green), encoded(blue), alpha].map(|value| 255.0 * value);
        ensure!(levels.iter().all(|got| (got - level as f32).abs() <= 0.5), "level {level} reads as {levels:?}");
    }
    Ok(())
}

fn read_as_halves(rig: &Rig) -> Result<()> {
    rig.needs("cl_khr_fp16")?;
    let pixel = |sign: f32| [0.333, -2.5, 1000.0, 0.01].map(|value| f16::from_f32(sign * value));
    let format = ImageFormat::new(ChannelOrder::RGBA, ChannelType::HALF_FLOAT);
    let image = rig.row_image(MemoryFlags::READ_ONLY, format, &[pixel(1.0)])?;
    let out = rig.row_image(MemoryFlags::WRITE_ONLY, format, &[pixel(0.0)])?;
    let mut kernel = rig.kernel(&format!(
        "{NEAREST}
        kernel void k(read_only image2d_t in, write_only image2d_t out) {{
            write_imageh(out, (int2)0, -read_imageh(in, nearest, (int2)0));
        }}"
    ))?;
    kernel.set_args((&image, &out))?;
    rig.launch(&kernel, 1)?;
    same(&rig.queue.read_image_to_vec(&out)?, &[pixel(-1.0)])
}
