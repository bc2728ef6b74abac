//! Every format, and every way to sample.

use crate::harness::{Given, buffer, build, launch, value};
use cranecl_clc_codegen::image::{Addressing, ChannelType, Descriptor, Filter, Format, Order, Sampler};

fn descriptor(format: Format, width: usize, height: usize) -> Descriptor {
    let row_pitch = width * format.pixel_size();
    Descriptor { format, width, height, depth: 1, row_pitch, slice_pitch: row_pitch * height }
}

/// Each channel type in one order, and each order in one type.
fn formats() -> impl Iterator<Item = Format> {
    Format::supported().filter(|format| {
        matches!(format.order, Order::Bgra | Order::R | Order::Sbgra) || format.channel_type == ChannelType::Unorm16
    })
}

#[test]
fn kernels_pack_pixels_as_the_host_does_and_read_them_back() {
    for format in formats() {
        let (suffix, ty) = match format.channel_type {
            ChannelType::Signed8 | ChannelType::Signed16 | ChannelType::Signed32 => ("i", "int"),
            integer if integer.is_integer() => ("ui", "uint"),
            _ => ("f", "float"),
        };
        let program = build(&format!(
            "kernel void run(read_write image2d_t image, global {ty}4 *colours) {{
                int x = get_global_id(0);
                write_image{suffix}(image, (int2)(x, 1), colours[x]);
                write_image{suffix}(image, (int2)(x + 8, 0), colours[x]);
                colours[x] = read_image{suffix}(image, (int2)(x, 1));
            }}"
        ));
        let mut random = fastrand::Rng::with_seed(5);
        let mut channel = || match suffix {
            "f" => (random.f32() * 2.5 - 1.25).to_bits(),
            _ => (random.i32(..) >> random.u32(..32)) as u32,
        };
        let mut colours: Vec<[u32; 4]> = (0..8).map(|_| std::array::from_fn(|_| channel())).collect();
        let packed = |colours: &[[u32; 4]]| -> Vec<u8> { colours.iter().flat_map(|&c| format.pack(c)).collect() };
        let (expected, mut pixels) = (packed(&colours), vec![0; 16 * format.pixel_size()]);
        let bytes = descriptor(format, 8, 2).to_bytes();
        let outcome = launch(&program, [8, 8], &mut [Given(&mut pixels, &bytes), buffer(&mut colours)]);
        assert!(outcome.faults[0].message.ends_with("out-of-bounds write to pixel (8, 0, 0) of image"));
        assert_eq!(pixels, [vec![0; expected.len()], expected.clone()].concat(), "{format:?}");
        // The least signed value reads as -1, like the one above it.
        if !matches!(format.channel_type, ChannelType::Snorm8 | ChannelType::Snorm16) {
            assert_eq!(packed(&colours), expected, "{format:?}");
        }
    }
}

#[test]
fn missing_components_and_borders() {
    let program = build(
        "kernel void run(read_only image2d_t image, global float4 *out) {
            const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            out[get_global_id(0)] = read_imagef(image, sampler, (int2)(get_global_id(0), 0));
        }",
    );
    for (order, inside, border_alpha) in [
        (Order::Rg, [2.0, 3.0, 0.0, 1.0], 1.0),
        (Order::A, [0.0, 0.0, 0.0, 2.0], 0.0),
        (Order::Luminance, [2.0, 2.0, 2.0, 1.0], 1.0),
        (Order::Intensity, [2.0; 4], 0.0),
        (Order::Argb, [3.0, 4.0, 5.0, 2.0], 0.0),
    ] {
        let bytes = descriptor(Format { order, channel_type: ChannelType::Float }, 1, 1).to_bytes();
        let (mut pixel, mut colours) = ([2f32, 3.0, 4.0, 5.0], [[9f32; 4]; 2]);
        launch(&program, [2, 2], &mut [Given(buffer(&mut pixel).0, &bytes), buffer(&mut colours)]);
        assert_eq!(colours, [inside, [0.0, 0.0, 0.0, border_alpha]], "{order:?}");
    }
}

/// The pixels along one axis that a sample is made of, with their weights. `None` is the border.
fn taps(sampler: Sampler, coordinate: f32, size: i32) -> Vec<(Option<usize>, f32)> {
    let at = if sampler.normalized { coordinate * size as f32 } else { coordinate };
    let pixel = |index: i32| match sampler.addressing {
        Addressing::Clamp => (0..size).contains(&index).then_some(index as usize),
        Addressing::Repeat => Some(index.rem_euclid(size) as usize),
        Addressing::MirroredRepeat => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)) as usize),
        _ => Some(index.clamp(0, size - 1) as usize),
    };
    if sampler.filter == Filter::Nearest {
        return vec![(pixel(at.floor() as i32), 1.0)];
    }
    let (first, share) = ((at - 0.5).floor() as i32, (at - 0.5).rem_euclid(1.0));
    vec![(pixel(first), 1.0 - share), (pixel(first + 1), share)]
}

#[test]
fn samplers() {
    let program = build(
        "kernel void run(read_only image2d_t image, sampler_t sampler, global float2 *at, global float *out) {
            out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]).x;
        }",
    );
    let mut random = fastrand::Rng::with_seed(6);
    let mut pixels: Vec<f32> = (0..15).map(|_| random.f32()).collect();
    let bytes = descriptor(Format { order: Order::R, channel_type: ChannelType::Float }, 5, 3).to_bytes();
    for (&addressing, &filter) in Addressing::ALL.iter().flat_map(|mode| Filter::ALL.iter().map(move |f| (mode, f))) {
        let sampler = Sampler { normalized: addressing != Addressing::ClampToEdge, addressing, filter };
        let mut points: Vec<[f32; 2]> = (0..256).map(|_| [(); 2].map(|()| random.f32() * 6.0 - 2.0)).collect();
        let mut found = vec![0f32; points.len()];
        let (image, modes) = (Given(buffer(&mut pixels).0, &bytes), sampler.to_bytes());
        launch(&program, [256, 32], &mut [image, value(&modes), buffer(&mut points), buffer(&mut found)]);
        for ([x, y], found) in points.into_iter().zip(found) {
            let row = |row: usize| -> f32 {
                taps(sampler, x, 5)
                    .iter()
                    .filter_map(|&(column, weight)| Some(pixels[row * 5 + column?] * weight))
                    .sum()
            };
            let exact: f32 = taps(sampler, y, 3).iter().filter_map(|&(index, weight)| Some(row(index?) * weight)).sum();
            assert!((found - exact).abs() < 1e-5, "{sampler:?} at {x}, {y}: {found}, not {exact}");
        }
    }
}
