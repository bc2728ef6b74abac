//! The range of a launch: its checks, and the work-group size when the caller gives none.

use crate::{Device, KernelInfo, Profile, Result, Version, require};
use cranecl_clc_codegen::NdRange;

/// The largest group that is chosen unasked, where a smaller one divides the range.
const DEFAULT_GROUP: u64 = 256;
/// The widest vector of work-items. Groups are not made smaller than this for the sake of having more of them.
const WIDEST_VECTOR: u64 = 64;
const NARROW_VECTOR: u64 = 16;
/// Enough groups to keep a large machine busy. It is a constant, since results must not depend on the thread count.
const ENOUGH_GROUPS: u64 = 64;

/// A range as a program gives it. Each list has one entry for each of 1 to 3 dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    pub offset: Option<&'a [usize]>,
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
}

fn padded(values: &[usize], filler: u64) -> [u64; 3] {
    std::array::from_fn(|axis| values.get(axis).map_or(filler, |&value| value as u64))
}

impl Range<'_> {
    /// It is `None` if there are no work-items.
    pub(crate) fn resolve(&self, device: &Device, kernel: &KernelInfo) -> Result<Option<NdRange>> {
        let (profile, required) = (device.profile(), kernel.attributes.reqd_work_group_size);
        let (given, dimensions) = (self.global, self.global.len());
        require!(
            (1..=3).contains(&dimensions),
            InvalidWorkDimension,
            "a range has 1 to 3 dimensions, not {dimensions}"
        );
        let (global, offset) = (padded(given, 1), padded(self.offset.unwrap_or_default(), 0));
        if global.contains(&0) {
            let is_allowed = profile.version >= Version::V3_0;
            require!(is_allowed, InvalidGlobalWorkSize, "global size {given:?} is empty, which needs OpenCL 2.1");
            return Ok(None);
        }
        let items = global.iter().try_fold(1u64, |items, &size| items.checked_mul(size));
        require!(items.is_some_and(|items| items < u64::MAX), InvalidGlobalWorkSize, "global size {given:?} overflows");
        let shown = &offset[..dimensions];
        let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        require!(fits, InvalidGlobalOffset, "global offset {shown:?} plus global size {given:?} overflows");
        let has_offsets = profile.version > Version::V1_0;
        require!(has_offsets || offset == [0; 3], InvalidGlobalOffset, "global offset {shown:?} needs OpenCL 1.1");
        let sub_groups = kernel.attributes.sub_group_count.map(u64::from);
        let sub_group_size = u64::from(kernel.attributes.sub_group_size.unwrap_or(profile.sub_group_size));
        let implied = required.or(sub_groups.map(|count| [count * sub_group_size, 1, 1]));
        let local = match self.local.map(|local| padded(local, 1)).or(implied) {
            Some(local) => {
                self.check_group(local, profile, required)?;
                if let Some(count) = sub_groups {
                    let fits = local.iter().product::<u64>().div_ceil(sub_group_size) == count;
                    require!(fits, InvalidWorkGroupSize, "local size {} is not {count} sub-groups", self.show(local));
                }
                let may_differ = device.has_non_uniform_groups() && !kernel.needs_uniform_groups;
                let divides = may_differ || is_uniform(global, local);
                require!(
                    divides,
                    InvalidWorkGroupSize,
                    "local size {} does not divide global size {given:?}",
                    self.show(local)
                );
                local
            }
            None => default_group(global, profile),
        };
        Ok(Some(NdRange { dimensions: dimensions as u32, offset, global, local }))
    }

    fn show(&self, size: [u64; 3]) -> String {
        size[..self.global.len()].iter().map(u64::to_string).collect::<Vec<_>>().join("x")
    }

    fn check_group(&self, local: [u64; 3], profile: &Profile, required: Option<[u64; 3]>) -> Result<()> {
        let shown = || self.show(local);
        if let Some(required) = required {
            require!(
                local == required,
                InvalidWorkGroupSize,
                "local size {} is not the required {required:?}",
                shown()
            );
        }
        let (items, most) =
            (local.iter().fold(1u64, |items, &size| items.saturating_mul(size)), profile.max_work_group_size);
        require!(items > 0, InvalidWorkGroupSize, "local size {} is empty", shown());
        require!(items <= most as u64, InvalidWorkGroupSize, "local size {} exceeds this device's {most}", shown());
        let limits = profile.max_work_item_sizes;
        let fits = (0..3).all(|axis| local[axis] <= limits[axis] as u64);
        require!(fits, InvalidWorkItemSize, "local size {} exceeds this device's item sizes {limits:?}", shown());
        Ok(())
    }
}

pub(super) fn is_uniform(global: [u64; 3], local: [u64; 3]) -> bool {
    (0..3).all(|axis| global[axis].is_multiple_of(local[axis]))
}

/// The largest multiple of `step`, up to `most`, that divides `size`.
fn largest_divisor(size: u64, step: u64, most: u64) -> Option<u64> {
    (1..=most.min(size) / step).rev().map(|count| count * step).find(|&divisor| size.is_multiple_of(divisor))
}

fn default_group(global: [u64; 3], profile: &Profile) -> [u64; 3] {
    let most = profile.max_work_group_size as u64;
    let limit = |axis: usize, wanted: u64| wanted.min(most).min(profile.max_work_item_sizes[axis] as u64);
    let wanted = (global.iter().product::<u64>() / ENOUGH_GROUPS).clamp(WIDEST_VECTOR, DEFAULT_GROUP).min(most);
    let within = |step, wanted| largest_divisor(global[0], step, limit(0, wanted));
    let fills_a_vector = |width: &u64| *width >= NARROW_VECTOR;
    let width = within(WIDEST_VECTOR, wanted)
        .or_else(|| within(NARROW_VECTOR, wanted))
        .or_else(|| within(1, DEFAULT_GROUP).filter(fills_a_vector))
        .or_else(|| within(1, most))
        .unwrap_or(1);
    let height = largest_divisor(global[1], 1, limit(1, wanted / width)).unwrap_or(1);
    [width, height, largest_divisor(global[2], 1, limit(2, wanted / width / height)).unwrap_or(1)]
}
