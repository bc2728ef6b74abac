//! `__attribute__`.

use super::Checker;
use crate::session::Checked;
use crate::syntax::ast::{Attribute, Expr, ExprKind};
use crate::tree::{Attributes, Unroll};

/// The largest alignment, which is that of `long16`, unless an attribute asks for more.
const NATURAL_ALIGN: u32 = 128;
const MAX_ALIGN: u32 = 1 << 16;

/// Those that change nothing here.
const IGNORED: &str = "alloc_size annotate artificial cold const convergent deprecated endian fallthrough flatten format \
                       gnu_inline hot internal_linkage malloc max_constant_size may_alias maybe_unused nodebug \
                       noduplicate nonnull noreturn nosvm nothrow optnone pure section unused used visibility \
                       warn_unused_result weak";
const UNDERSTOOD: &str = "aligned always_inline ext_vector_type intel_reqd_sub_group_size noinline opencl_unroll_hint \
                          overloadable packed reqd_work_group_size vec_type_hint work_group_size_hint";

fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn is_known_attribute(name: &str) -> bool {
    UNDERSTOOD.split(' ').chain(IGNORED.split(' ')).any(|known| known == bare(name))
}

/// What the attributes of one declaration ask for.
#[derive(Clone, Default)]
pub struct Requests {
    pub align: Option<u32>,
    pub packed: bool,
    pub vector_lanes: Option<u8>,
    pub unroll: Option<Unroll>,
    pub function: Attributes,
}

impl Checker<'_, '_> {
    pub(super) fn attributes(&mut self, attributes: &[Attribute], requests: &mut Requests) {
        for attribute in attributes {
            let _ = self.at(attribute.name.pos, |this| this.attribute(attribute, requests));
        }
    }

    fn attribute(&mut self, attribute: &Attribute, requests: &mut Requests) -> Checked<()> {
        let name = bare(self.text(attribute.name.symbol));
        let function = &mut requests.function;
        match (name, attribute.args) {
            ("packed", []) => requests.packed = true,
            ("aligned", []) => requests.align = requests.align.max(Some(NATURAL_ALIGN)),
            ("aligned", [align]) => requests.align = requests.align.max(Some(self.alignment(align)?)),
            ("always_inline", []) => function.always_inline = true,
            ("noinline", []) => function.noinline = true,
            ("overloadable", []) => function.overloadable = true,
            ("opencl_unroll_hint", []) => requests.unroll = Some(Unroll::Full),
            ("opencl_unroll_hint", [count]) => requests.unroll = Some(Unroll::By(self.positive(count)?)),
            ("ext_vector_type", [lanes]) => match self.positive(lanes)? {
                lanes @ (2 | 3 | 4 | 8 | 16) => requests.vector_lanes = Some(lanes as u8),
                _ => return self.fail("a vector has 2, 3, 4, 8 or 16 components"),
            },
            ("reqd_work_group_size" | "work_group_size_hint", [x, y, z]) => {
                let size @ [x, y, z] = [self.positive(x)?, self.positive(y)?, self.positive(z)?].map(u64::from);
                let is_hint = name.ends_with("hint");
                *if is_hint { &mut function.work_group_size_hint } else { &mut function.reqd_work_group_size } =
                    Some(size);
                describe(function, name, &format!("{x},{y},{z}"));
            }
            ("intel_reqd_sub_group_size", [size]) => match self.positive(size)? {
                size @ (1 | 2 | 4 | 8 | 16 | 32 | 64) => {
                    function.sub_group_size = Some(size as u8);
                    describe(function, name, &size.to_string());
                }
                _ => return self.fail("a sub-group's size is a power of two up to 64"),
            },
            ("vec_type_hint", [Expr { kind: ExprKind::Type(ty), .. }]) => {
                let ty = self.type_name(ty)?.ty;
                if ty.element().is_none() {
                    return self.fail(format!("vec_type_hint needs a scalar or vector type, not {}", self.show(ty)));
                }
                describe(function, name, &self.unit.types.name(ty));
            }
            _ if UNDERSTOOD.split(' ').any(|known| known == name) => {
                return self.fail(format!("wrong arguments for the attribute '{name}'"));
            }
            _ if !is_known_attribute(name) => self.warn(format!("the unknown attribute '{name}' is ignored")),
            _ => {}
        }
        Ok(())
    }

    fn positive(&mut self, expr: &Expr) -> Checked<u32> {
        let value = u32::try_from(self.integer_constant(expr)?).ok().filter(|&value| value > 0);
        value.ok_or_else(|| self.session.error(expr.pos, "the attribute needs a positive 32-bit value"))
    }

    /// The operand of `aligned` or `_Alignas`.
    pub(super) fn alignment(&mut self, expr: &Expr) -> Checked<u32> {
        if let ExprKind::Type(ty) = expr.kind {
            let ty = self.type_name(ty)?;
            return Ok(self.align_of(ty) as u32);
        }
        let align = Some(self.positive(expr)?).filter(|&align| align.is_power_of_two() && align <= MAX_ALIGN);
        align.ok_or_else(|| self.session.error(expr.pos, format!("an alignment is a power of two up to {MAX_ALIGN}")))
    }
}

/// Adds to the text that the host can query. It replaces an earlier use of the same attribute.
fn describe(attributes: &mut Attributes, name: &str, operands: &str) {
    let others = attributes.text.split_whitespace().filter(|known| !known.starts_with(name));
    attributes.text = others.flat_map(|known| [known, " "]).chain([name, "(", operands, ")"]).collect();
}
