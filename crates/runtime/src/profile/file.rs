//! Profiles as TOML.

use super::Profile;
use crate::{Result, Version, error, refuse};
use cranecl_clc_codegen::ir::MAX_SUB_GROUP_SIZE;
use cranecl_clc_codegen::{LARGEST_GROUP, LARGEST_LOCAL_MEMORY, PRINTF_BUFFER_SIZE};
use serde::{Deserialize, Deserializer, Serializer};
use std::io::Read;
use std::path::Path;

pub const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 1 << 20;
/// Kernels count pixels in `int`.
const LARGEST_IMAGE_SIDE: usize = i32::MAX as usize;
/// Programs keep a device's name in 128 bytes.
const LONGEST_NAME: usize = 100;

macro_rules! built_in {
    ($($name:literal)*) => {
        const FILES: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../profiles/", $name, ".toml")))),*];

        impl Profile {
            /// The names that [`Profile::load`] knows.
            pub const BUILT_IN: &[&str] = &["cpu", $($name),*];
        }
    };
}

built_in!("gpu" "minimal" "nvidia-h200" "geforce-320m");

impl Profile {
    /// The built-in profile of this name, or else the one in this file.
    pub fn load(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("cpu") {
            return Ok(Self::default());
        }
        if let Some((name, text)) = FILES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            return Self::parse(name, text);
        }
        let mut text = Vec::new();
        if let Err(cause) =
            std::fs::File::open(name).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut text))
        {
            let known = Self::BUILT_IN.join(", ");
            refuse!(InvalidValue, "{name}: not a built-in profile ({known}), and not a readable file: {cause}");
        }
        crate::require!(text.len() as u64 <= LARGEST_FILE, InvalidValue, "{name}: a profile is at most 1 MiB long");
        Self::parse(name, &String::from_utf8_lossy(&text))
    }

    /// Reads a profile. `file` names it in errors, and gives it a name if it has none.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let fault = |offset: usize, cause: &str| {
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            error!(InvalidValue, "{file}:{line}: {cause}")
        };
        let from_toml = |cause: toml::de::Error| fault(cause.span().map_or(0, |span| span.start), cause.message());
        let table = toml::de::DeTable::parse(text).map_err(from_toml)?;
        let mut profile = Self::deserialize(toml::de::Deserializer::from(table.clone())).map_err(from_toml)?;
        if let Some((key, rule)) = profile.broken_rule() {
            let offset = table.get_ref().get(key).map_or(0, |value| value.span().start);
            return Err(fault(offset, &format!("`{key}` must be {rule}")));
        }
        if profile.name.is_empty() {
            profile.name = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        profile.name.truncate(profile.name.floor_char_boundary(LONGEST_NAME));
        profile.printf_buffer_size = profile.printf_buffer_size.min(PRINTF_BUFFER_SIZE);
        Ok(profile)
    }

    /// The text that [`Profile::parse`] reads.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string_pretty(self).map_err(|cause| error!(InvalidValue, "the profile cannot be written: {cause}"))
    }

    /// The first key whose value makes no sense, and what it must be.
    fn broken_rule(&self) -> Option<(&'static str, String)> {
        macro_rules! rules {
            ($($($key:ident)|+: $value:pat => $holds:expr, $rule:literal;)*) => {$($(
                let $value = &self.$key;
                if !$holds {
                    return Some((stringify!($key), format!($rule)));
                }
            )+)*};
        }
        let is_group_size = |size: &usize| (1..=LARGEST_GROUP as usize).contains(size);
        rules! {
            format: &format => format == FORMAT, "{FORMAT}: this release of cranecl reads no other";
            name: name => !name.contains(char::is_control), "free of control characters";
            max_compute_units: &units => units != Some(0), "at least 1";
            max_work_group_size | preferred_work_group_size_multiple:
                size => is_group_size(size), "from 1 to {LARGEST_GROUP}";
            sub_group_size:
                &size => size.is_power_of_two() && size <= MAX_SUB_GROUP_SIZE, "a power of two up to {MAX_SUB_GROUP_SIZE}";
            max_work_item_sizes: sizes => sizes.iter().all(|&size| size > 0), "three sizes of at least 1";
            global_mem_size | max_mem_alloc_size: &size => size != Some(0), "at least 1";
            max_mem_alloc_size:
                &size => size.unwrap_or(0) <= self.global_mem_size.unwrap_or(u64::MAX), "at most `global_mem_size`";
            local_mem_size: &size => size <= LARGEST_LOCAL_MEMORY, "at most {LARGEST_LOCAL_MEMORY}";
            mem_base_addr_align:
                &bits => bits.is_power_of_two() && (8..=32768).contains(&bits), "a power of two from 8 to 32768 bits";
            image2d_max_width | image2d_max_height | image3d_max_width | image3d_max_height | image3d_max_depth
                | image_max_array_size: &side => side <= LARGEST_IMAGE_SIDE, "at most {LARGEST_IMAGE_SIDE}";
            image_formats: formats => formats.iter().flatten().all(|name| name.split(' ').count() == 2),
                "a list like [\"RGBA UNORM_INT8\", \"R FLOAT\"]";
        }
        None
    }
}

/// Reads `"1.2"`. A device is given the newest version that cranecl can be, and that is no newer than the one named.
pub fn read_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Version, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "1.0" => Ok(Version::V1_0),
        "1.1" => Ok(Version::V1_1),
        // Version 2 would promise pipes and device-side enqueue.
        "1.2" | "2.0" | "2.1" | "2.2" => Ok(Version::V1_2),
        "3.0" => Ok(Version::V3_0),
        "3.1" => Ok(Version::V3_1),
        other => Err(serde::de::Error::custom(format!("\"{other}\" is not a version of OpenCL, such as \"1.2\""))),
    }
}

pub fn write_version<S: Serializer>(version: &Version, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{}.{}", *version as u32 / 100, *version as u32 / 10 % 10))
}
