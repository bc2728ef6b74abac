//! Programs made from SPIR-V, and what a device says of it.

use super::prelude::*;
use runtime::spirv;
use std::ffi::CStr;

constructors!(
    fn clCreateProgramWithIL(context: Ref<Context>, il: In<c_void>, length: usize) -> Result<Ref<Program>> {
        let inner = runtime::Program::from_spirv(context.inner.clone(), il.cast().slice(length)?)?;
        Ref::new(Program { inner, devices: context.devices.clone(), context })
    }
);

calls!(
    fn clSetProgramSpecializationConstant(
        program: Ref<Program>,
        id: u32,
        size: usize,
        value: In<c_void>,
    ) -> Result<()> {
        // No constant is empty, so a null value gets its error after those of the program and the id.
        program.inner.specialise(id, value.cast().optional_slice(size).unwrap_or_default())
    }
);

fn names(names: &[&'static CStr]) -> Answer {
    list(&names.iter().map(|name| name.as_ptr() as *mut c_void).collect::<Vec<_>>())
}

pub fn device_query(device: &runtime::Device, query: u32) -> Option<Answer> {
    let minors = spirv::MINOR_VERSIONS.filter(|_| device.has_spirv()).map(u32::from);
    Some(match query {
        CL_DEVICE_IL_VERSION => text(minors.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" ")),
        CL_DEVICE_ILS_WITH_VERSION => named_versions(minors.map(|minor| ("SPIR-V", make_version(1, minor, 0)))),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS | CL_DEVICE_SPIRV_EXTENSIONS | CL_DEVICE_SPIRV_CAPABILITIES
            if !device.has_spirv() =>
        {
            nothing()
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => names(&spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => names(&spirv::extensions(&device.target())),
        CL_DEVICE_SPIRV_CAPABILITIES => list(&spirv::capabilities(&device.target())),
        _ => return None,
    })
}
