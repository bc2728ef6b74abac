//! Samplers.

use crate::api::create;
use crate::handle::{Handle, kind, raw_access};
use crate::info::queries;
use crate::{Addressing, Context, FilterMode, Result};

/// How a kernel reads an image.
#[derive(Clone, Debug)]
pub struct Sampler(pub(crate) Handle<kind::Sampler>);

impl Sampler {
    /// With `normalized`, coordinates run from 0 to 1 instead of counting pixels.
    pub fn new(context: &Context, normalized: bool, addressing: Addressing, filter: FilterMode) -> Result<Self> {
        // SAFETY: the context is alive, and the sampler comes with one reference.
        unsafe {
            let raw = create!(
                context.api(),
                clCreateSampler(context.raw(), normalized.into(), addressing.0, filter.0),
                "normalized {normalized}, {addressing}, {filter}"
            )?;
            Ok(Self(Handle::adopt(context.api(), raw)))
        }
    }

    raw_access!(cl_sampler, 0);

    queries! { clGetSamplerInfo;
        is_normalized: bool = CL_SAMPLER_NORMALIZED_COORDS,
        addressing: Addressing = CL_SAMPLER_ADDRESSING_MODE,
        filter: FilterMode = CL_SAMPLER_FILTER_MODE,
        reference_count: u32 = CL_SAMPLER_REFERENCE_COUNT,
    }
}
