//! Samplers.

use super::prelude::*;
use runtime::{Addressing, Filter};

fn create(
    context: Ref<Context>,
    [normalized, addressing, filter]: [u64; 3],
    properties: Vec<u64>,
) -> Result<Ref<Sampler>> {
    context.inner.check_image_support()?;
    require!(normalized <= 1, InvalidValue, "normalized_coords is {normalized}, not a cl_bool");
    let invalid = |code: u64, what| error!(InvalidValue, "{code:#x} is not {what} mode");
    let inner = runtime::Sampler {
        normalized: normalized == 1,
        addressing: addressing
            .try_into()
            .ok()
            .and_then(Addressing::from_code)
            .ok_or_else(|| invalid(addressing, "an addressing"))?,
        filter: filter.try_into().ok().and_then(Filter::from_code).ok_or_else(|| invalid(filter, "a filter"))?,
    };
    Ref::new(Sampler { inner, context, properties })
}

constructors!(
    fn clCreateSampler(context: Ref<Context>, normalized: bool, addressing: u32, filter: u32) -> Result<Ref<Sampler>> {
        create(context, [normalized.into(), addressing.into(), filter.into()], Vec::new())
    }

    fn clCreateSamplerWithProperties(context: Ref<Context>, properties: In<u64>) -> Result<Ref<Sampler>> {
        let properties = properties.properties().map_err(|error| error.with_code(Code::InvalidValue))?;
        let mut modes = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
        for (name, value) in pairs(&properties) {
            match name.try_into() {
                Ok(CL_SAMPLER_NORMALIZED_COORDS) => modes[0] = value,
                Ok(CL_SAMPLER_ADDRESSING_MODE) => modes[1] = value,
                Ok(CL_SAMPLER_FILTER_MODE) => modes[2] = value,
                _ => refuse!(InvalidValue, "{name:#x} is not a property of samplers"),
            }
        }
        create(context, modes, properties)
    }
);

counted!(Sampler, clRetainSampler, clReleaseSampler);

queries!(
    fn clGetSamplerInfo(sampler: Ref<Sampler>, query: u32) -> Result<Answer> {
        Ok(match query {
            CL_SAMPLER_REFERENCE_COUNT => uint(sampler.reference_count()),
            CL_SAMPLER_CONTEXT => pointer(sampler.context.handle()),
            CL_SAMPLER_NORMALIZED_COORDS => boolean(sampler.inner.normalized),
            CL_SAMPLER_ADDRESSING_MODE => uint(sampler.inner.addressing as u32),
            CL_SAMPLER_FILTER_MODE => uint(sampler.inner.filter as u32),
            CL_SAMPLER_PROPERTIES => list(&sampler.properties),
            _ => return Err(unknown(query)),
        })
    }
);
