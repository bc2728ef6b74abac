//! Arithmetic, comparisons and conversions.

use super::build::Class::{self, *};
use super::types::like;
use super::{Id, Instruction, Read, Reader};
use crate::tree::{BinaryOp, CompareOp, ExprId, ExprKind, UnaryOp};
use crate::types::{Scalar, Type};
use spirv::{FPRoundingMode, Op};

fn arithmetic(op: Op) -> Option<(BinaryOp, Class)> {
    use BinaryOp::*;
    Some(match op {
        Op::IAdd => (Add, Unsigned),
        Op::ISub => (Subtract, Unsigned),
        Op::IMul => (Multiply, Unsigned),
        Op::UDiv => (Divide, Unsigned),
        Op::UMod => (Remainder, Unsigned),
        Op::SDiv => (Divide, Signed),
        Op::SRem => (Remainder, Signed),
        Op::FAdd => (Add, Float),
        Op::FSub => (Subtract, Float),
        Op::FMul => (Multiply, Float),
        Op::FDiv => (Divide, Float),
        Op::BitwiseAnd => (And, Unsigned),
        Op::BitwiseOr => (Or, Unsigned),
        Op::BitwiseXor => (Xor, Unsigned),
        Op::LogicalAnd => (And, Bool),
        Op::LogicalOr => (Or, Bool),
        Op::LogicalNotEqual => (Xor, Bool),
        _ => return None,
    })
}

/// With whether the result is to be inverted.
fn comparison(op: Op) -> Option<(CompareOp, Class, bool)> {
    use CompareOp::*;
    Some(match op {
        Op::LogicalEqual => (Equal, Bool, false),
        Op::IEqual => (Equal, Unsigned, false),
        Op::INotEqual => (NotEqual, Unsigned, false),
        Op::ULessThan => (Less, Unsigned, false),
        Op::ULessThanEqual => (LessEqual, Unsigned, false),
        Op::UGreaterThan => (Greater, Unsigned, false),
        Op::UGreaterThanEqual => (GreaterEqual, Unsigned, false),
        Op::SLessThan => (Less, Signed, false),
        Op::SLessThanEqual => (LessEqual, Signed, false),
        Op::SGreaterThan => (Greater, Signed, false),
        Op::SGreaterThanEqual => (GreaterEqual, Signed, false),
        Op::FOrdEqual => (Equal, Float, false),
        Op::FOrdLessThan => (Less, Float, false),
        Op::FOrdLessThanEqual => (LessEqual, Float, false),
        Op::FOrdGreaterThan => (Greater, Float, false),
        Op::FOrdGreaterThanEqual => (GreaterEqual, Float, false),
        Op::FUnordNotEqual => (NotEqual, Float, false),
        Op::FUnordLessThan => (GreaterEqual, Float, true),
        Op::FUnordLessThanEqual => (Greater, Float, true),
        Op::FUnordGreaterThan => (LessEqual, Float, true),
        Op::FUnordGreaterThanEqual => (Less, Float, true),
        _ => return None,
    })
}

/// The built-in function that takes the same operands.
fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FRem => "fmod",
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        Op::IsFinite => "isfinite",
        Op::IsNormal => "isnormal",
        Op::SignBitSet => "signbit",
        Op::LessOrGreater | Op::FOrdNotEqual => "islessgreater",
        Op::Ordered => "isordered",
        Op::Unordered => "isunordered",
        Op::BitReverse => "bit_reverse",
        _ => return None,
    })
}

pub fn rounding_suffix(mode: FPRoundingMode) -> &'static str {
    ["_rte", "_rtz", "_rtp", "_rtn"][mode as usize]
}

impl Reader<'_> {
    pub(super) fn operator(&mut self, ty: Type, operands: &mut Instruction) -> Read<Option<ExprId>> {
        let op = operands.op;
        if let Some((op, class)) = arithmetic(op) {
            let [left, right] = self.pair(operands, class)?;
            return Ok(Some(self.binary(op, left, right)));
        }
        if let Some((op, class, is_inverted)) = comparison(op) {
            let [left, right] = self.pair(operands, class)?;
            let holds = self.compare(op, left, right);
            return Ok(Some(if is_inverted { self.not(holds) } else { holds }));
        }
        if let Some(name) = function(op) {
            let args = self.remaining(operands)?;
            return self.builtin(name, &args).map(Some);
        }
        Ok(Some(match op {
            Op::SNegate | Op::FNegate | Op::Not => {
                let value = self.numbers(operands, if op == Op::FNegate { Float } else { Unsigned })?;
                let op = if op == Op::Not { UnaryOp::Complement } else { UnaryOp::Negate };
                self.add(ExprKind::Unary(op, value), self.type_of(value))
            }
            Op::LogicalNot => self.numbers(operands, Bool).map(|value| self.not(value))?,
            Op::FUnordEqual => {
                let pair = self.pair(operands, Float)?;
                let differs = self.builtin("islessgreater", &pair)?;
                let differs = self.convert_lanes(differs, Scalar::Bool);
                self.not(differs)
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let value = self.numbers(operands, if op == Op::ShiftRightArithmetic { Signed } else { Unsigned })?;
                let (count, ty) = (self.numbers(operands, Unsigned)?, self.type_of(value));
                ensure!(self.type_of(count).lanes() == ty.lanes(), "the operands differ in length");
                let count = self.convert(count, ty);
                self.binary(
                    if op == Op::ShiftLeftLogical { BinaryOp::ShiftLeft } else { BinaryOp::ShiftRight },
                    value,
                    count,
                )
            }
            Op::SMod => self.pair(operands, Signed).map(|[left, right]| self.integer_modulo(left, right))?,
            Op::FMod => self.pair(operands, Float).and_then(|[left, right]| self.float_modulo(left, right))?,
            Op::VectorTimesScalar => {
                let vector = self.numbers(operands, Float)?;
                let scalar = self.value_of_type(operands.word()?, self.element_of(self.type_of(vector))?)?;
                let factor = self.add(ExprKind::Splat(scalar), self.type_of(vector));
                self.binary(BinaryOp::Multiply, vector, factor)
            }
            Op::Dot => match self.pair(operands, Float)? {
                pair if self.type_of(pair[0]).lanes() <= 4 => self.builtin("dot", &pair)?,
                [left, right] => {
                    let products = self.binary(BinaryOp::Multiply, left, right);
                    self.across_lanes(BinaryOp::Add, products)?
                }
            },
            Op::Any | Op::All => {
                let truths = self.numbers(operands, Bool)?;
                self.across_lanes(if op == Op::Any { BinaryOp::Or } else { BinaryOp::And }, truths)?
            }
            Op::Select => {
                let condition = self.numbers(operands, Bool)?;
                ensure!([1, ty.lanes()].contains(&self.type_of(condition).lanes()), "the operands differ in length");
                let then = self.value_of_type(operands.word()?, ty)?;
                let otherwise = self.value_of_type(operands.word()?, ty)?;
                self.select(condition, then, otherwise)
            }
            Op::BitCount => {
                let value = self.numbers(operands, Unsigned)?;
                let count = self.builtin("popcount", &[value])?;
                self.convert_lanes(count, self.element_in(ty, Unsigned)?)
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field(operands)?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.in_two_parts(ty, operands)?,
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(ty, operands)?
            }
            Op::CopyObject | Op::ExpectKHR => self.value_of_type(operands.word()?, ty)?,
            _ => return Ok(None),
        }))
    }

    fn not(&mut self, truths: ExprId) -> ExprId {
        self.with_constant(BinaryOp::Xor, truths, 1)
    }

    fn across_lanes(&mut self, op: BinaryOp, vector: ExprId) -> Read<ExprId> {
        let ty = self.type_of(vector);
        ensure!(ty.is_vector(), "expected a vector, not {}", self.show(ty));
        let first = self.lanes(vector, [0]);
        Ok((1..ty.lanes()).fold(first, |so_far, lane| {
            let next = self.lanes(vector, [lane]);
            self.binary(op, so_far, next)
        }))
    }

    /// Turns a remainder with the dividend's sign into one with the divisor's.
    fn with_sign_of_divisor(&mut self, remainder: ExprId, divisor: ExprId, zero: ExprId) -> ExprId {
        let [one, other] = [remainder, divisor].map(|value| self.compare(CompareOp::Less, value, zero));
        let differ = self.binary(BinaryOp::Xor, one, other);
        let is_left = self.compare(CompareOp::NotEqual, remainder, zero);
        let (is_wrong, moved) =
            (self.binary(BinaryOp::And, differ, is_left), self.binary(BinaryOp::Add, remainder, divisor));
        self.select(is_wrong, moved, remainder)
    }

    fn integer_modulo(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let (remainder, zero) = (self.binary(BinaryOp::Remainder, left, right), self.int(self.type_of(left), 0));
        self.with_sign_of_divisor(remainder, right, zero)
    }

    fn float_modulo(&mut self, left: ExprId, right: ExprId) -> Read<ExprId> {
        let (ty, remainder) = (self.type_of(left), self.builtin("fmod", &[left, right])?);
        let (remainder, zero) = (self.keep(remainder), self.int(like(ty, Scalar::Int), 0));
        let (remainder, zero) = (self.read_local(remainder), self.convert(zero, ty));
        let result = self.with_sign_of_divisor(remainder, right, zero);
        self.builtin("copysign", &[result, right])
    }

    fn bit_field(&mut self, operands: &mut Instruction) -> Read<ExprId> {
        let mut args = vec![self.numbers(operands, Unsigned)?];
        let name = match operands.op {
            Op::BitFieldSExtract => "bitfield_extract_signed",
            Op::BitFieldUExtract => "bitfield_extract_unsigned",
            _ => {
                args.push(self.numbers(operands, Unsigned)?);
                "bitfield_insert"
            }
        };
        args.extend([self.integer(operands, Scalar::UInt)?, self.integer(operands, Scalar::UInt)?]);
        self.builtin(name, &args)
    }

    /// A sum, a difference or a product, with what does not fit in it.
    fn in_two_parts(&mut self, ty: Type, operands: &mut Instruction) -> Read<ExprId> {
        let op = operands.op;
        let [left, right] = self.pair(operands, if op == Op::SMulExtended { Signed } else { Unsigned })?;
        let parts = match op {
            Op::IAddCarry => {
                let sum = self.binary(BinaryOp::Add, left, right);
                [sum, self.compare(CompareOp::Less, sum, left)]
            }
            Op::ISubBorrow => {
                [self.binary(BinaryOp::Subtract, left, right), self.compare(CompareOp::Less, left, right)]
            }
            _ => [self.binary(BinaryOp::Multiply, left, right), self.builtin("mul_hi", &[left, right])?],
        };
        let element = self.element_in(self.type_of(left), Unsigned)?;
        let parts = parts.map(|part| self.convert_lanes(part, element));
        self.aggregate(ty, &parts)
    }

    fn integer_dot(&mut self, ty: Type, operands: &mut Instruction) -> Read<ExprId> {
        let (classes, accumulates) = match operands.op {
            op @ (Op::SDot | Op::SDotAccSat) => ([Signed, Signed], op != Op::SDot),
            op @ (Op::UDot | Op::UDotAccSat) => ([Unsigned, Unsigned], op != Op::UDot),
            op => ([Signed, Unsigned], op != Op::SUDot),
        };
        let mut vectors = Vec::new();
        for class in classes {
            let mut bytes = self.any(operands)?;
            if self.type_of(bytes) == Type::UINT {
                bytes = self.add(ExprKind::Reinterpret(bytes), Type::Vector(Scalar::UChar, 4));
            }
            vectors.push(self.as_class(bytes, class)?);
        }
        let product = self.builtin("dot", &vectors)?;
        let product = self.convert_lanes(product, self.element_in(ty, classes[0])?);
        if !accumulates {
            return Ok(product);
        }
        let sum = self.numbers(operands, classes[0])?;
        self.builtin("add_sat", &[product, sum])
    }

    pub(super) fn conversion(&mut self, ty: Type, id: Id, operands: &mut Instruction) -> Read<Option<ExprId>> {
        let (from, to) = match operands.op {
            Op::ConvertFToU => (Float, Unsigned),
            Op::ConvertFToS => (Float, Signed),
            Op::ConvertUToF => (Unsigned, Float),
            Op::ConvertSToF => (Signed, Float),
            Op::FConvert => (Float, Float),
            Op::UConvert => (Unsigned, Unsigned),
            Op::SConvert => (Signed, Signed),
            Op::SatConvertSToU => (Signed, Unsigned),
            Op::SatConvertUToS => (Unsigned, Signed),
            Op::Bitcast => return self.bit_cast(ty, id, operands.word()?).map(Some),
            _ => return Ok(None),
        };
        let (value, element) = (self.numbers(operands, from)?, self.element_in(ty, to)?);
        let decorations = self.annotations.of(id);
        let saturates =
            to != Float && decorations.saturates || matches!((from, to), (Signed, Unsigned) | (Unsigned, Signed));
        if !saturates && decorations.rounding.is_none() {
            return Ok(Some(self.convert_lanes(value, element)));
        }
        let (target, rounding) =
            (self.unit.types.name(like(ty, element)), decorations.rounding.map_or("", rounding_suffix));
        self.builtin(&format!("convert_{target}{}{rounding}", if saturates { "_sat" } else { "" }), &[value]).map(Some)
    }

    fn bit_cast(&mut self, ty: Type, id: Id, source: Id) -> Read<ExprId> {
        let value = self.value(source)?;
        let from = self.type_of(value);
        if from.is_pointer() && ty.is_pointer() {
            self.scope.cast_from.insert(id, self.before_casts(source));
            return Ok(value);
        }
        let as_number = |ty: Type| if ty.is_pointer() { Type::ULONG } else { ty };
        let bits = |ty: Type| Some(ty.element().filter(|&it| it != Scalar::Bool)?.bits() * u32::from(ty.lanes()));
        let is_possible = bits(as_number(from)).is_some() && bits(as_number(from)) == bits(as_number(ty));
        ensure!(is_possible, "{} and {} do not have the same bits", self.show(from), self.show(ty));
        let number = self.convert(value, as_number(from));
        let cast = self.add(ExprKind::Reinterpret(number), as_number(ty));
        Ok(self.convert(cast, ty))
    }
}
