//! Linked programs, and what the runtime needs to know of their kernels.

mod general;
mod link;
mod variables;

pub use general::Part;
pub(crate) use general::Whole;
pub(crate) use link::{Linked, Symbol};
pub(crate) use variables::Variables;

use crate::check::Checks;
use crate::image::{DESCRIPTOR_SIZE, FIXED_SIZE, SAMPLER_SIZE};
use crate::ir::{self, Memory};
use crate::{Error, Kernel};
use cranecl_clc_frontend::Version;
use cranecl_clc_frontend::tree::{Attributes, FunctionId, Param, Unit};
use cranecl_clc_frontend::types::{AddressSpace, ImageKind, Type};
use std::sync::{Arc, OnceLock};

/// Why some units do not make a program. It is a whole build log.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct LinkError(pub String);

/// What a kernel's parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A `global` or `constant` pointer.
    Buffer,
    Local,
    /// This many bytes.
    Value(usize),
    /// The pixels as its memory, and `image::Descriptor::to_bytes` as its bytes.
    Image(ImageKind),
    /// `image::Sampler::to_bytes` as its bytes.
    Sampler,
}

impl ParameterKind {
    fn of(param: &Param, unit: &Unit) -> Self {
        match param.ty {
            Type::Pointer(_) if param.space == AddressSpace::Local => Self::Local,
            Type::Pointer(_) => Self::Buffer,
            Type::Image(kind, _) => Self::Image(kind),
            Type::Sampler => Self::Sampler,
            ty => Self::Value(unit.types.size(ty) as usize),
        }
    }

    fn to_ir(self) -> ir::Parameter {
        let (memory, size, fixed) = match self {
            Self::Buffer => (Memory::Global, 0, 0),
            Self::Local => (Memory::Local, 0, 0),
            Self::Value(size) => (Memory::None, size, 0),
            Self::Image(_) => (Memory::Global, DESCRIPTOR_SIZE, FIXED_SIZE),
            Self::Sampler => (Memory::None, SAMPLER_SIZE, SAMPLER_SIZE),
        };
        ir::Parameter { memory, size, fixed }
    }
}

#[derive(Clone, Debug)]
pub struct ParameterInfo {
    pub kind: ParameterKind,
    /// Its name, and the rest of what `clGetKernelArgInfo` reports.
    pub declared: Param,
}

#[derive(Clone, Debug)]
pub struct KernelInfo {
    pub name: String,
    pub parameters: Vec<ParameterInfo>,
    pub attributes: Attributes,
    /// Whether its unit was compiled with `-cl-kernel-arg-info`.
    pub has_argument_info: bool,
    /// Whether its language or its options promise that the local size divides the global size.
    pub needs_uniform_groups: bool,
}

/// A kernel's ordinary form and its general one.
type Forms = [OnceLock<Arc<Kernel>>; 2];

/// Units whose references to one another are resolved. It is `Send` and `Sync`.
pub struct Program {
    linked: Linked,
    variables: Variables,
    infos: Vec<KernelInfo>,
    checks: Checks,
    sub_group_size: u8,
    kernels: Vec<(Symbol<FunctionId>, Forms)>,
}

impl Program {
    /// Checks that each name has at most one definition, and that the kernels reach nothing undefined or recursive.
    /// It compiles nothing. Any stack will do.
    pub fn link(units: Vec<Arc<Unit>>) -> Result<Self, LinkError> {
        let linked = Linked::new(units)?;
        let symbols = linked.kernels();
        linked.check_private_memory(&linked.reached_from(&symbols)?)?;
        let describe = |&symbol: &Symbol<FunctionId>| {
            let (unit, function) = (linked.unit(symbol), linked.function(symbol));
            let parameter =
                |param: &Param| ParameterInfo { kind: ParameterKind::of(param, unit), declared: param.clone() };
            KernelInfo {
                name: function.name.clone(),
                parameters: function.params.iter().map(parameter).collect(),
                attributes: function.attributes.clone(),
                has_argument_info: unit.options.kernel_arg_info,
                needs_uniform_groups: unit.options.version < Version::V2_0 || unit.options.uniform_work_group_size,
            }
        };
        let infos = symbols.iter().map(describe).collect();
        let variables = Variables::new(&linked)?;
        Ok(Self {
            infos,
            checks: Checks::default(),
            sub_group_size: ir::DEFAULT_SUB_GROUP_SIZE,
            variables,
            kernels: symbols.into_iter().map(|symbol| (symbol, Forms::default())).collect(),
            linked,
        })
    }

    /// Makes `kernel` give kernels that look for these bugs.
    pub fn with_checks(self, checks: Checks) -> Self {
        Self { checks, ..self }
    }

    /// Sets the size for kernels that do not ask for one: a power of two up to `ir::MAX_SUB_GROUP_SIZE`.
    pub fn with_sub_group_size(self, sub_group_size: u8) -> Self {
        Self { sub_group_size, ..self }
    }

    /// That of an entry of `kernels`.
    pub fn sub_group_size(&self, index: usize) -> u8 {
        self.infos[index].attributes.sub_group_size.unwrap_or(self.sub_group_size)
    }

    pub fn units(&self) -> &[Arc<Unit>] {
        self.linked.units()
    }

    /// The bytes of the program-scope variables in global memory.
    pub fn variables_size(&self) -> u64 {
        self.variables.size
    }

    /// In order of first declaration.
    pub fn kernels(&self) -> &[KernelInfo] {
        &self.infos
    }

    /// The IR of an entry of `kernels`, and of all that it reaches. It needs 1 MB of stack.
    pub fn lower(&self, index: usize) -> Result<ir::Module, Error> {
        self.lower_form(index, false, Checks::default())
    }

    fn lower_form(&self, index: usize, is_general: bool, checks: Checks) -> Result<ir::Module, Error> {
        let to_ir = |parameter: &ParameterInfo| match parameter.kind {
            ParameterKind::Buffer if is_general => ir::Parameter { size: size_of::<u64>(), ..parameter.kind.to_ir() },
            kind => kind.to_ir(),
        };
        let mut parameters: Vec<_> = self.infos[index].parameters.iter().map(to_ir).collect();
        let whole = is_general.then_some(parameters.len());
        parameters.extend(whole.map(|_| ParameterKind::Value(general::WHOLE_SIZE).to_ir()));
        Ok(ir::Module {
            parameters,
            sub_group_size: self.sub_group_size(index),
            ..crate::lower::kernel(&self.linked, &self.variables, self.kernels[index].0, whole, checks)?
        })
    }

    /// An entry of `kernels`, which is lowered the first time that it is asked for. It needs 1 MB of stack.
    pub fn kernel(&self, index: usize) -> Result<Arc<Kernel>, Error> {
        self.form(index, false)
    }

    /// The same kernel for a [`Part`] of a range, with 8 bytes of offset for each buffer and `Part::whole` as one more
    /// argument.
    pub fn general_kernel(&self, index: usize) -> Result<Arc<Kernel>, Error> {
        self.form(index, true)
    }

    fn form(&self, index: usize, is_general: bool) -> Result<Arc<Kernel>, Error> {
        let slot = &self.kernels[index].1[usize::from(is_general)];
        if let Some(kernel) = slot.get() {
            return Ok(kernel.clone());
        }
        let kernel = self.new_kernel(index, is_general, self.checks)?;
        Ok(slot.get_or_init(|| kernel).clone())
    }

    /// A new kernel that looks for these bugs, and gives them as the faults of its launches. It needs 1 MB of stack.
    pub fn checked_kernel(&self, index: usize, checks: Checks) -> Result<Arc<Kernel>, Error> {
        self.new_kernel(index, false, checks)
    }

    fn new_kernel(&self, index: usize, is_general: bool, checks: Checks) -> Result<Arc<Kernel>, Error> {
        let module = self.lower_form(index, is_general, checks)?;
        Ok(if checks.concern_kernels() { Kernel::checked(&module, checks) } else { Kernel::new(module) })
    }
}
