//! Build options, and what the device offers to a program.

use std::fmt;
use std::path::PathBuf;

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_0 = 100,
    V1_1 = 110,
    #[default]
    V1_2 = 120,
    V2_0 = 200,
    V3_0 = 300,
    V3_1 = 310,
}

const VERSIONS: [(&str, Version); 6] = [
    ("CL1.0", Version::V1_0),
    ("CL1.1", Version::V1_1),
    ("CL1.2", Version::V1_2),
    ("CL2.0", Version::V2_0),
    ("CL3.0", Version::V3_0),
    ("CL3.1", Version::V3_1),
];

impl Version {
    /// As `-cl-std` spells it.
    pub fn name(self) -> &'static str {
        VERSIONS.iter().find(|(_, version)| *version == self).map_or("", |(name, _)| name)
    }
}

/// What the device supports. Predefined macros, types and built-in functions follow it.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// The device's OpenCL version, which is also the newest language that it accepts.
    pub version: Version,
    /// Names such as `cl_khr_fp64`.
    pub extensions: &'a [&'a str],
    /// Names such as `__opencl_c_images`.
    pub features: &'a [&'a str],
}

impl Target<'_> {
    /// Everything that the front end can check.
    pub const FULL: Target<'static> = Target {
        version: Version::V3_1,
        extensions: &[
            "cl_khr_3d_image_writes",
            "cl_khr_byte_addressable_store",
            "cl_khr_depth_images",
            "cl_khr_extended_bit_ops",
            "cl_khr_fp16",
            "cl_khr_fp64",
            "cl_khr_global_int32_base_atomics",
            "cl_khr_global_int32_extended_atomics",
            "cl_khr_int64_base_atomics",
            "cl_khr_int64_extended_atomics",
            "cl_khr_local_int32_base_atomics",
            "cl_khr_local_int32_extended_atomics",
            "cl_ext_float_atomics",
            "cl_khr_integer_dot_product",
            "cl_khr_subgroup_ballot",
            "cl_khr_subgroup_clustered_reduce",
            "cl_khr_subgroup_extended_types",
            "cl_khr_subgroup_non_uniform_arithmetic",
            "cl_khr_subgroup_non_uniform_vote",
            "cl_khr_subgroup_rotate",
            "cl_khr_subgroup_shuffle",
            "cl_khr_subgroup_shuffle_relative",
            "cl_khr_work_group_uniform_arithmetic",
        ],
        features: &[
            "__opencl_c_3d_image_writes",
            "__opencl_c_atomic_order_acq_rel",
            "__opencl_c_atomic_order_seq_cst",
            "__opencl_c_atomic_scope_all_devices",
            "__opencl_c_atomic_scope_device",
            "__opencl_c_fp64",
            "__opencl_c_generic_address_space",
            "__opencl_c_images",
            "__opencl_c_int64",
            "__opencl_c_program_scope_global_variables",
            "__opencl_c_read_write_images",
            "__opencl_c_subgroups",
            "__opencl_c_work_group_collective_functions",
        ],
    };

    /// Whether the device has an extension or a feature.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.contains(&name) || self.features.contains(&name)
    }
}

/// The options of a build, a compilation or a link. A flag that another implies is set too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub version: Version,
    /// From `-D` and `-U`, in order: `NAME` or `NAME(a,b)`, and the replacement, or `None` to undefine.
    pub macros: Vec<(String, Option<String>)>,
    pub include_dirs: Vec<PathBuf>,
    pub single_precision_constant: bool,
    pub denorms_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub opt_disable: bool,
    pub mad_enable: bool,
    pub no_signed_zeros: bool,
    pub unsafe_math: bool,
    pub finite_math_only: bool,
    pub fast_relaxed_math: bool,
    pub uniform_work_group_size: bool,
    pub kernel_arg_info: bool,
    pub debug: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    pub create_library: bool,
    pub enable_link_options: bool,
}

/// Why an options string was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidOptions(pub String);

impl fmt::Display for InvalidOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidOptions {}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Compile,
    Link,
    Both,
}

macro_rules! flags {
    ($($text:literal $field:ident $step:ident,)*) => {
        impl Options {
            fn flag(&mut self, text: &str) -> Option<(&mut bool, Step)> {
                match text {
                    $($text => Some((&mut self.$field, Step::$step)),)*
                    _ => None,
                }
            }

            /// The flags that are set, as they are spelt.
            fn flags(&self) -> impl Iterator<Item = &'static str> {
                [$(($text, self.$field)),*].into_iter().filter_map(|(text, set)| set.then_some(text))
            }
        }
    };
}

flags! {
    "-cl-single-precision-constant" single_precision_constant Compile,
    "-cl-denorms-are-zero" denorms_are_zero Both,
    "-cl-fp32-correctly-rounded-divide-sqrt" correctly_rounded_divide_sqrt Compile,
    "-cl-opt-disable" opt_disable Compile,
    "-cl-mad-enable" mad_enable Compile,
    "-cl-no-signed-zeros" no_signed_zeros Both,
    "-cl-unsafe-math-optimizations" unsafe_math Both,
    "-cl-finite-math-only" finite_math_only Both,
    "-cl-fast-relaxed-math" fast_relaxed_math Both,
    "-cl-uniform-work-group-size" uniform_work_group_size Compile,
    "-cl-kernel-arg-info" kernel_arg_info Compile,
    "-g" debug Compile,
    "-w" no_warnings Compile,
    "-Werror" warnings_are_errors Compile,
    "-create-library" create_library Link,
    "-enable-link-options" enable_link_options Link,
}

impl Options {
    /// Parses the options of `clBuildProgram` or `clCompileProgram`, split as a shell would.
    pub fn parse(text: &str) -> Result<Options, InvalidOptions> {
        Self::parse_for(text, Step::Compile)
    }

    /// Parses the options of `clLinkProgram`.
    pub fn parse_link(text: &str) -> Result<Options, InvalidOptions> {
        Self::parse_for(text, Step::Link)
    }

    fn parse_for(text: &str, step: Step) -> Result<Options, InvalidOptions> {
        let words = shlex::split(text)
            .ok_or_else(|| InvalidOptions("the options end inside a quotation or after a backslash".into()))?;
        let mut words = words.iter().map(|word| word.trim_matches('\r')).filter(|word| !word.is_empty());
        let mut options = Options::default();
        while let Some(word) = words.next() {
            match options.flag(word) {
                Some((flag, allowed)) if allowed == step || allowed == Step::Both => *flag = true,
                // The first spelling is that of the specification's list of link options.
                _ if word == "-cl-no-signed-zeroes" => options.no_signed_zeros = true,
                _ if word == "-cl-no-subgroup-ifp" => {}
                _ if step == Step::Link => return Err(InvalidOptions(format!("unknown link option '{word}'"))),
                _ => options.compile_option(word, &mut words)?,
            }
        }
        if options.enable_link_options && !options.create_library {
            return Err(InvalidOptions("'-enable-link-options' needs '-create-library'".into()));
        }
        options.finite_math_only |= options.fast_relaxed_math;
        options.unsafe_math |= options.fast_relaxed_math;
        options.no_signed_zeros |= options.unsafe_math;
        options.mad_enable |= options.unsafe_math;
        Ok(options)
    }

    fn compile_option<'a>(
        &mut self,
        word: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> Result<(), InvalidOptions> {
        if let Some(name) = word.strip_prefix("-cl-std=") {
            let known = VERSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            self.version = known.ok_or_else(|| InvalidOptions(format!("unknown OpenCL C version in '{word}'")))?.1;
            return Ok(());
        }
        let (option, value) = match word.split_at_checked(2) {
            Some((option @ ("-D" | "-U" | "-I"), "")) => {
                (option, rest.next().ok_or_else(|| InvalidOptions(format!("'{option}' needs a value")))?)
            }
            Some((option @ ("-D" | "-U" | "-I"), value)) => (option, value),
            _ if word == "-cl-strict-aliasing" => return Ok(()),
            _ => return Err(InvalidOptions(format!("unknown build option '{word}'"))),
        };
        if option == "-I" {
            self.include_dirs.push(value.into());
        } else if value.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$') {
            let (name, replacement) = value.split_once('=').unwrap_or((value, "1"));
            self.macros.push((name.into(), (option == "-D").then(|| replacement.into())));
        } else {
            return Err(InvalidOptions(format!("'{option}' needs a macro name, not '{value}'")));
        }
        Ok(())
    }

    /// The options that still matter after preprocessing, in the form that [`Options::parse`] reads.
    pub fn after_preprocessing(&self) -> String {
        self.flags().fold(String::from("-cl-std=") + self.version.name(), |text, flag| text + " " + flag)
    }
}
