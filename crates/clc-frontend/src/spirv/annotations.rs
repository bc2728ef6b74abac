//! Names, decorations and entry points, all of which come before the things that they describe.

use super::{Entry, Id, Instruction, Read, Reader};
use crate::limits;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, ExecutionModel, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};
use std::rc::Rc;

const MAX_ALIGN: u32 = 1 << 16;

/// The decorations of one id that change something here.
#[derive(Clone, Default)]
pub struct Decorations {
    pub linkage: Option<(Rc<str>, LinkageType)>,
    pub built_in: Option<BuiltIn>,
    pub rounding: Option<FPRoundingMode>,
    pub align: u64,
    pub saturates: bool,
    pub is_packed: bool,
    pub is_by_value: bool,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(Default)]
pub struct Annotations<'m> {
    names: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Decorations>,
    /// The names under which each function is a kernel, with the instructions that give them.
    pub entry_points: FxHashMap<Id, Vec<(String, Instruction<'m>)>>,
    /// Each function's, without their first operand.
    pub modes: FxHashMap<Id, Vec<Instruction<'m>>>,
    /// Strings such as `kernel_arg_type.run.float*,int,`, which LLVM's translator leaves, split at the last dot.
    pub argument_lists: FxHashMap<String, String>,
}

/// Names are copied wherever they are used.
fn shortened(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(limits::NAME_BYTES));
    name
}

impl Annotations<'_> {
    pub fn of(&self, id: Id) -> Decorations {
        self.decorations.get(&id).cloned().unwrap_or_default()
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    pub fn name_or_number(&self, id: Id) -> String {
        self.name(id).map_or_else(|| format!("%{id}"), String::from)
    }
}

impl Decorations {
    fn add(&mut self, operands: &mut Instruction) -> Read<()> {
        match operands.enumerant(Decoration::from_u32)? {
            Decoration::LinkageAttributes => {
                self.linkage = Some((operands.string()?.into(), operands.enumerant(LinkageType::from_u32)?));
            }
            Decoration::BuiltIn => self.built_in = Some(operands.enumerant(BuiltIn::from_u32)?),
            Decoration::FPRoundingMode => self.rounding = Some(operands.enumerant(FPRoundingMode::from_u32)?),
            Decoration::Alignment => {
                let align = operands.word()?;
                ensure!(align == 0 || align.is_power_of_two(), "the alignment {align} is not a power of two");
                self.align = align.min(MAX_ALIGN).into();
            }
            Decoration::SaturatedConversion => self.saturates = true,
            Decoration::CPacked => self.is_packed = true,
            Decoration::Constant | Decoration::NonWritable => self.is_const = true,
            Decoration::Volatile => self.is_volatile = true,
            Decoration::Restrict => self.is_restrict = true,
            Decoration::FuncParamAttr => match operands.enumerant(FunctionParameterAttribute::from_u32)? {
                FunctionParameterAttribute::ByVal => self.is_by_value = true,
                FunctionParameterAttribute::NoAlias => self.is_restrict = true,
                FunctionParameterAttribute::NoWrite => self.is_const = true,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn join(self, other: Self) -> Self {
        Self {
            linkage: self.linkage.or(other.linkage),
            built_in: self.built_in.or(other.built_in),
            rounding: self.rounding.or(other.rounding),
            align: self.align.max(other.align),
            saturates: self.saturates || other.saturates,
            is_packed: self.is_packed || other.is_packed,
            is_by_value: self.is_by_value || other.is_by_value,
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn annotate(&mut self, operands: &mut Instruction<'a>) -> Read<()> {
        let all = &mut self.annotations;
        match operands.op {
            Op::Name => {
                all.names.insert(operands.word()?, shortened(operands.string()?));
            }
            Op::String => {
                let (id, text) = (operands.word()?, operands.string()?);
                if let Some((key, list)) = text.rsplit_once('.').filter(|_| text.starts_with("kernel_arg_")) {
                    all.argument_lists.insert(key.into(), list.into());
                }
                self.unit.files.push(shortened(text));
                self.define(id, Entry::String(self.unit.files.len() as u32 - 1))?;
            }
            Op::Decorate => all.decorations.entry(operands.word()?).or_default().add(operands)?,
            Op::GroupDecorate => {
                let group = all.of(operands.word()?);
                for &target in operands.rest {
                    all.decorations.insert(target, all.of(target).join(group.clone()));
                }
            }
            Op::EntryPoint => {
                let model = operands.enumerant(ExecutionModel::from_u32)?;
                ensure!(model == ExecutionModel::Kernel, "the entry point is for {model:?}, and not a Kernel");
                all.entry_points.entry(operands.word()?).or_default().push((operands.string()?, *operands));
            }
            Op::ExecutionMode | Op::ExecutionModeId => all.modes.entry(operands.word()?).or_default().push(*operands),
            op => {
                let is_harmless = op.is_debug() || op.is_annotation() || matches!(op, Op::Nop | Op::DecorateId);
                ensure!(is_harmless || op == Op::ModuleProcessed, "this instruction cannot stand outside a function");
            }
        }
        Ok(())
    }
}
