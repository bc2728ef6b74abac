//! Structs, unions and enumerations.

use super::attributes::Requests;
use super::declarator::Declared;
use super::{Checker, Meaning};
use crate::names::Symbol;
use crate::session::{Checked, Reported};
use crate::source::Pos;
use crate::syntax::ast::{Declaration, Declarator, Enumerator, Specifier, Tagged};
use crate::token::{Kind, Token};
use crate::types::{Field, Record, RecordId, Scalar, Type};
use crate::{arithmetic, limits};

#[derive(Clone, Copy)]
pub struct Tag {
    keyword: Kind,
    ty: Type,
    pos: Pos,
    is_defined: bool,
}

/// What a record holds at any depth.
#[derive(Clone, Default)]
pub struct Facts {
    pub depth: usize,
    pub has_const: bool,
    pub has_pointer: bool,
    /// Whether it has a type that the host cannot pass.
    pub has_bool: bool,
    /// Those of anonymous members included.
    names: Vec<Token>,
}

/// A record while its members are read.
struct Layout {
    id: RecordId,
    record: Record,
    facts: Facts,
    is_packed: bool,
    /// From `#pragma pack`.
    max_align: u64,
}

impl Checker<'_, '_> {
    /// What a type holds, without the names.
    pub(super) fn facts(&self, ty: Type) -> Facts {
        match self.innermost(ty) {
            Type::Record(id) => {
                self.records.get(&id).map_or_else(Facts::default, |it| Facts { names: Vec::new(), ..*it })
            }
            ty => Facts { has_pointer: ty.is_pointer(), has_bool: ty == Type::BOOL, ..Facts::default() },
        }
    }

    /// The earlier declaration that a specifier refers to or completes.
    fn find_tag<Member>(&self, tagged: &Tagged<Member>, is_alone: bool) -> Checked<Option<Tag>> {
        let Some(name) = tagged.tag else { return Ok(None) };
        let defines = tagged.members.is_some();
        match if defines || is_alone { self.tags.get_here(name.symbol) } else { self.tags.get(name.symbol) } {
            Some(tag) if tag.keyword != tagged.keyword.kind => {
                Err(self.conflict("another kind of tag is", name, tag.pos))
            }
            Some(tag) if tag.is_defined && defines => Err(self.conflict("redefinition of", name, tag.pos)),
            found => Ok(found),
        }
    }

    fn declare_tag<Member>(&mut self, tagged: &Tagged<Member>, ty: Type) {
        if let Some(Token { symbol, pos, .. }) = tagged.tag {
            let tag = Tag { keyword: tagged.keyword.kind, ty, pos, is_defined: tagged.members.is_some() };
            self.tags.declare(symbol, tag);
        }
    }

    fn tag_requests<Member>(&mut self, tagged: &Tagged<Member>, trailing: &[Specifier]) -> Checked<Requests> {
        let mut requests = Requests::default();
        self.attributes(tagged.attributes, &mut requests);
        trailing.iter().try_for_each(|specifier| self.qualify(specifier, &mut Type::Void.into(), &mut requests))?;
        Ok(requests)
    }

    pub(super) fn record(
        &mut self,
        tagged: &Tagged<&Declaration>,
        trailing: &[Specifier],
        is_alone: bool,
    ) -> Checked<Type> {
        let known = self.find_tag(tagged, is_alone)?.map(|tag| tag.ty);
        if let (Some(ty), None) = (known, tagged.members) {
            return Ok(ty);
        }
        let record = Record {
            name: tagged.tag.map_or("", |tag| self.text(tag.symbol)).into(),
            has_tag: tagged.tag.is_some(),
            is_union: tagged.keyword.kind == Kind::Union,
            align: 1,
            ..Record::default()
        };
        let id = if let Some(Type::Record(id)) = known { id } else { self.unit.types.add_record(record.clone()) };
        self.declare_tag(tagged, Type::Record(id));
        let Some(members) = tagged.members else { return Ok(Type::Record(id)) };

        let requests = self.tag_requests(tagged, trailing)?;
        let max_align = Some(tagged.keyword.symbol.0.into()).filter(|&pack| pack > 0).unwrap_or(u64::MAX);
        let mut layout = Layout { id, record, facts: Facts::default(), is_packed: requests.packed, max_align };
        members.iter().for_each(|member| self.members(member, &mut layout));
        let Layout { mut record, facts, .. } = layout;
        record.align = record.align.max(requests.align.unwrap_or(1).into());
        record.size = record.size.next_multiple_of(record.align);
        record.is_complete = true;
        self.unit.types[id] = record;
        self.records.insert(id, facts);
        Ok(Type::Record(id))
    }

    fn members(&mut self, declaration: &Declaration, layout: &mut Layout) {
        let base = self.specifiers(declaration.specifiers, false);
        let is_anonymous = declaration.declarators.is_empty()
            && declaration.specifiers.iter().any(|it| matches!(it, Specifier::Record(Tagged { tag: None, .. })));
        let anonymous = is_anonymous.then_some((&Declarator::Abstract, None));
        for &(declarator, width) in declaration.declarators.iter().chain(&anonymous) {
            let name = declarator.name();
            let added = self.at(name.map_or(self.pos, |name| name.pos), |this| {
                let base = base.as_ref().map_err(|_| Reported)?;
                let declared = this.declarator(base, declarator)?;
                match () {
                    _ if width.is_some() => this.fail("bit-fields are not allowed in OpenCL C"),
                    _ if base.storage.is_some() => this.fail("a member cannot have a storage class"),
                    _ => this.add_field(&declared, layout),
                }
            });
            if added.is_err() {
                let poisoned =
                    Declared { name, ty: Type::Error.into(), parameters: None, requests: Requests::default() };
                self.place_field(&poisoned, layout);
            }
        }
    }

    fn add_field(&mut self, field: &Declared, layout: &mut Layout) -> Checked<()> {
        let ty = field.ty.ty;
        let element = self.innermost(ty);
        if field.parameters.is_some() {
            return self.fail("a member cannot be a function");
        }
        if field.ty.space.is_some() {
            return self.fail("a member cannot have an address space");
        }
        if matches!(element, Type::Image(..) | Type::Sampler | Type::Event) {
            return self.fail(format!("a member cannot have the type {}", self.show(element)));
        }
        // An array without a length is a flexible member, which takes no room.
        let size = self.complete_size(element, "the member").map(|_| self.unit.types.size(ty))?;
        if layout.record.size + size > limits::OBJECT_BYTES {
            return self.fail(format!("the record is larger than {} bytes", limits::OBJECT_BYTES));
        }
        let (inner, facts) = (self.facts(ty), &mut layout.facts);
        facts.depth = facts.depth.max(self.depth_around(ty)?);
        facts.has_const |= inner.has_const || field.ty.is_const;
        facts.has_pointer |= inner.has_pointer;
        facts.has_bool |= inner.has_bool;
        self.place_field(field, layout);
        Ok(())
    }

    fn place_field(&mut self, field: &Declared, layout: &mut Layout) {
        let (ty, record) = (field.ty, &mut layout.record);
        let names = match (field.name, ty.ty) {
            (None, Type::Record(id)) => self.records.get(&id).map_or(&[][..], |facts| &facts.names),
            _ => field.name.as_slice(),
        };
        for &name in names {
            if self.members.insert((layout.id, name.symbol), record.fields.len() as u32).is_some() {
                self.session.error(name.pos, format!("duplicate member '{}'", self.text(name.symbol)));
            }
            layout.facts.names.push(name);
        }
        let natural = if layout.is_packed || field.requests.packed { 1 } else { self.align_of(ty) };
        let align = natural.max(field.requests.align.unwrap_or(1).into()).min(layout.max_align);
        let offset = if record.is_union { 0 } else { record.size.next_multiple_of(align) };
        record.size = record.size.max(offset + self.unit.types.size(ty.ty));
        record.align = record.align.max(align);
        let name = field.name.map_or("", |name| self.text(name.symbol)).into();
        record.fields.push(Field { name, ty: ty.ty, offset, is_const: ty.is_const, is_volatile: ty.is_volatile });
    }

    /// The field of a record that is the member `name`, or is anonymous and contains it, and that field's index.
    pub(super) fn find_field(&self, ty: Type, name: Symbol) -> Checked<(&Field, u64)> {
        let Type::Record(id) = ty else {
            return self.fail(format!("{} is not a struct, a union or a vector", self.show(ty)));
        };
        self.complete_size(ty, "the record")?;
        match self.members.get(&(id, name)).map(|&index| (&self.unit.types[id].fields[index as usize], index.into())) {
            Some((Field { ty: Type::Error, .. }, _)) => Err(Reported),
            Some(found) => Ok(found),
            None => self.fail(format!("{} has no member '{}'", self.show(ty), self.text(name))),
        }
    }

    pub(super) fn enumeration(&mut self, tagged: &Tagged<Enumerator>, trailing: &[Specifier]) -> Checked<Type> {
        let known = self.find_tag(tagged, false)?;
        let Some(enumerators) = tagged.members else { return Ok(known.map_or(Type::UINT, |tag| tag.ty)) };
        let is_packed = self.tag_requests(tagged, trailing)?.packed;
        let fits = |value: i128, ty: Scalar| arithmetic::exact(arithmetic::wrap(value as u64, ty), ty) == value;
        let (mut next, mut least, mut most) = (0, 0, 0);
        for &(name, value) in enumerators {
            let value = value.and_then(|value| self.integer_constant(value).ok()).unwrap_or(next);
            let ty = Scalar::ELEMENTS[4..8].iter().copied().find(|&ty| fits(value, ty)).unwrap_or(Scalar::ULong);
            let _ = self.declare(name, Meaning::Enumerator(value as u64, ty));
            (next, least, most) = (value + 1, least.min(value), most.max(value));
        }
        let mut choices = Scalar::ELEMENTS[if is_packed { 0 } else { 4 }..8].iter().copied();
        let ty = choices.find(|&ty| ty.is_signed() == (least < 0) && fits(least, ty) && fits(most, ty));
        let Some(ty) = ty.map(Type::Scalar) else { return self.fail("no integer type holds all of these enumerators") };
        self.declare_tag(tagged, ty);
        Ok(ty)
    }
}
