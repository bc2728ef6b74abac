//! Comparing two platforms' contents of one argument.

use crate::layout::{Field, Layout};
use crate::number::{Number, Tolerance};
use crate::report::{Errors, First, Map};
use cranecl_recording::{Argument, Launch};

/// The typical size of a field is the median of about this many values.
const SAMPLES: usize = 4096;
/// The most cells along a side of a map.
const MAP_CELLS: usize = 64;

pub struct Measured {
    /// Of every number that is not equal, whether or not it is within the tolerance.
    pub errors: Errors,
    pub first: Option<First>,
    /// How many elements are not within the tolerance.
    pub count: usize,
    pub has_integers: bool,
    pub map: Map,
}

/// The length of a row, if the argument seems to have rows.
pub fn row_length(launch: &Launch, elements: usize) -> Option<usize> {
    let &[x, y, ..] = &launch.global[..] else { return None };
    // A range that is rounded up to whole groups comes with the true width as an argument.
    let slack = launch.local.as_ref().map_or(1, |local| local[0]);
    let given = launch.arguments.iter().filter_map(|argument| match argument {
        Argument::Value(bytes) => Some(u32::from_le_bytes(bytes[..].try_into().ok()?) as usize),
        _ => None,
    });
    let widths = given.filter(|&width| width <= x && x - width < slack).chain([x]).chain(elements.checked_div(y));
    widths.into_iter().find(|&width| y > 1 && width > 1 && elements.is_multiple_of(width))
}

/// `tolerance` is `None` for the default, and `width` for data that has no rows.
pub fn measure(layout: &Layout, [a, b]: [&[u8]; 2], tolerance: Option<Tolerance>, width: Option<usize>) -> Measured {
    let elements = a.len().div_ceil(layout.size);
    let (width, height) = width.map_or((elements, 1), |width| (width, elements.div_ceil(width)));
    let (columns, rows) = (width.min(MAP_CELLS), height.min(MAP_CELLS));
    let map = Map { width, height, columns, counts: vec![0; columns * rows] };
    let mut measured = Measured { errors: Errors::default(), first: None, count: 0, has_integers: false, map };
    let mut tolerances = vec![tolerance; layout.fields.len()];
    let pairs = a.chunks(layout.size).zip(b.chunks(layout.size)).enumerate();
    for (index, (ours, theirs)) in pairs.filter(|(_, (ours, theirs))| ours != theirs) {
        let mut differs = false;
        for (field, tolerance) in layout.fields.iter().zip(&mut tolerances) {
            let (Some(ours), Some(theirs)) = (read(field, ours), read(field, theirs)) else { continue };
            let (distance, is_float) = (ours.distance(theirs), field.scalar.is_float());
            if distance.ulp == 0 {
                continue;
            }
            measured.errors.add(distance.ulp, distance.abs);
            measured.errors.has_floats |= is_float;
            let usual = || Tolerance::usual(field.scalar, typical(layout, field, a).min(typical(layout, field, b)));
            let agrees = if is_float {
                ours.is_within(theirs, *tolerance.get_or_insert_with(usual))
            } else {
                layout.is_normalised && distance.ulp <= tolerance.map_or(1, |tolerance| tolerance.ulp)
            };
            if !agrees {
                (differs, measured.has_integers) = (true, measured.has_integers || !is_float);
                let first = || First { index, field: field.path.clone(), values: [ours.text(), theirs.text()] };
                measured.first.get_or_insert_with(first);
            }
        }
        if differs {
            measured.count += 1;
            measured.map.counts[index / width * rows / height * columns + index % width * columns / width] += 1;
        }
    }
    measured
}

/// The last element of a buffer may be cut short.
fn read(field: &Field, element: &[u8]) -> Option<Number> {
    element.get(field.offset..field.offset + field.scalar.size() as usize).map(|it| Number::read(field.scalar, it))
}

/// The median magnitude of a field, leaving out zeros. A mean would let a few huge values excuse all the errors.
fn typical(layout: &Layout, field: &Field, bytes: &[u8]) -> f64 {
    let sample = bytes.chunks(layout.size).step_by((bytes.len() / layout.size / SAMPLES) | 1);
    let sizes = sample.filter_map(|element| read(field, element)).map(|number| number.value().abs());
    let mut sizes: Vec<_> = sizes.filter(|size| size.is_normal()).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}
