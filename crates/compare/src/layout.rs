//! What the bytes of an argument mean. Our front end knows the structures that drivers do not describe.

use crate::recipe::Recipe;
use cranecl_binding::{ChannelOrder, ChannelType, ImageFormat};
use cranecl_clc_frontend::tree::ExprKind;
use cranecl_clc_frontend::types::{Scalar, Type, Types};
use cranecl_clc_frontend::{self as frontend, Resolver};
use cranecl_recording::includes::{known_options, normalise, with_front_end};
use cranecl_recording::{Image, Key, Recording, Unit};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// A larger structure is compared as bytes.
const MOST_FIELDS: usize = 1 << 20;

/// One element of a buffer, or one pixel.
#[derive(Clone)]
pub struct Layout {
    pub name: String,
    pub size: usize,
    /// Padding is in none.
    pub fields: Vec<Field>,
    pub pointers: Vec<Pointer>,
    /// Its integers are rounded fractions, which may be one step apart.
    pub is_normalised: bool,
}

#[derive(Clone)]
pub struct Field {
    /// Such as `.position.s1`.
    pub path: String,
    pub offset: usize,
    pub scalar: Scalar,
}

#[derive(Clone)]
pub struct Pointer {
    pub path: String,
    pub offset: usize,
    /// Its key among the program's [`Description::targets`].
    pub target: String,
}

impl Layout {
    pub fn bytes() -> Self {
        Self { name: "byte".into(), ..Self::vector(Scalar::UChar, 1) }
    }

    fn vector(scalar: Scalar, lanes: u8) -> Self {
        Self::of(&Types::default(), Type::with_lanes(scalar, lanes), &mut Vec::new()).expect("a vector has few fields")
    }

    /// It adds the types that its pointers lead to.
    fn of(types: &Types, ty: Type, targets: &mut Vec<Type>) -> Option<Self> {
        let (name, size) = (types.name(ty), types.size(ty) as usize);
        let mut layout = Self { name, size, fields: Vec::new(), pointers: Vec::new(), is_normalised: false };
        flatten(types, ty, String::new(), 0, (&mut layout, targets))?;
        (layout.size > 0).then_some(layout)
    }

    /// That of a built-in type, as a driver names a pointer to it.
    fn named(name: &str) -> Option<Self> {
        let name = name.trim_end_matches(['*', ' ']);
        let (scalar, lanes) = name.split_at(name.trim_end_matches(|it: char| it.is_ascii_digit()).len());
        let scalar = Scalar::ELEMENTS.into_iter().find(|it| it.name() == scalar)?;
        Some(Self::vector(scalar, lanes.parse().ok().filter(|lanes| (2..=16).contains(lanes)).unwrap_or(1)))
    }

    pub fn pixel(image: Image) -> Self {
        use ChannelType as T;
        let format = ImageFormat::new(ChannelOrder(image.order), T(image.channel));
        let scalar = match format.channel {
            T::SNORM_INT8 | T::SIGNED_INT8 => Scalar::Char,
            T::SNORM_INT16 | T::SIGNED_INT16 => Scalar::Short,
            T::UNORM_INT16 | T::UNSIGNED_INT16 => Scalar::UShort,
            T::SIGNED_INT32 => Scalar::Int,
            T::UNSIGNED_INT32 => Scalar::UInt,
            T::HALF_FLOAT => Scalar::Half,
            T::FLOAT => Scalar::Float,
            _ => Scalar::UChar,
        };
        let Some(size) = format.pixel_size() else { return Self::bytes() };
        let is_normalised = matches!(format.channel, T::SNORM_INT8 | T::UNORM_INT8 | T::SNORM_INT16 | T::UNORM_INT16);
        Self {
            name: format.to_string(),
            size,
            is_normalised,
            ..Self::vector(scalar, (size as u64 / scalar.size()) as u8)
        }
    }
}

fn flatten(
    types: &Types,
    ty: Type,
    path: String,
    offset: u64,
    (layout, targets): (&mut Layout, &mut Vec<Type>),
) -> Option<()> {
    let mut add = |path, offset, scalar| layout.fields.push(Field { path, offset: offset as usize, scalar });
    match ty {
        Type::Scalar(scalar) | Type::Atomic(scalar) => add(path, offset, scalar),
        Type::Vector(scalar, lanes) => {
            (0..u64::from(lanes))
                .for_each(|lane| add(format!("{path}.s{lane:x}"), offset + lane * scalar.size(), scalar));
        }
        Type::Array(id) if types.size(ty) > 0 => {
            let (element, size) = (types[id].element, types.size(types[id].element));
            for index in 0..types[id].len.unwrap_or(0) {
                flatten(types, element, format!("{path}[{index}]"), offset + index * size, (layout, targets))?;
            }
        }
        Type::Record(id) => {
            let record = &types[id];
            // Which member of a union is in use is unknown. The first of the largest covers the most.
            let largest = record.fields.iter().rev().max_by_key(|field| types.size(field.ty));
            for field in largest.filter(|_| record.is_union).map_or(&record.fields[..], std::slice::from_ref) {
                let path = if field.name.is_empty() { path.clone() } else { format!("{path}.{}", field.name) };
                flatten(types, field.ty, path, offset + field.offset, (layout, targets))?;
            }
        }
        // An address is not compared, since it means nothing on another platform.
        _ => {
            if let Some(pointee) = types.pointee(ty) {
                layout.pointers.push(Pointer { path, offset: offset as usize, target: types.name(pointee.ty) });
                targets.push(pointee.ty);
            }
        }
    }
    (layout.fields.len() + layout.pointers.len() <= MOST_FIELDS && offset < 1 << 32).then_some(())
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// Of what it points to, or else of itself.
    pub layout: Layout,
}

/// What is known of a program from its source.
#[derive(Default)]
pub struct Description {
    kernels: HashMap<String, Vec<Parameter>>,
    /// The types that stored pointers lead to, by name.
    pub targets: HashMap<String, Layout>,
    pub builtins: BTreeSet<String>,
    /// That of all its units.
    pub source: String,
    pub options: String,
}

struct Recorded<'a>(&'a Recording, &'a Unit);

impl Resolver for Recorded<'_> {
    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let Self(recording, unit) = self;
        let (name, absolute) = (normalise(path), normalise(&Path::new(&unit.folder).join(path)));
        let header = unit.headers.iter().find(|(header, _)| normalise(header.as_ref()) == name);
        recording.data(header.or_else(|| unit.files.iter().find(|(file, _)| Path::new(file) == absolute))?.1).ok()
    }
}

impl Description {
    /// It has no kernels if our front end cannot compile the program.
    pub fn of(recording: &Recording, program: Key) -> Self {
        let mut description = Self::default();
        if let Ok(Recipe::Sources { units, .. }) = Recipe::of(recording, program) {
            with_front_end(|| units.iter().for_each(|unit| description.add(recording, unit)));
        }
        description
    }

    fn add(&mut self, recording: &Recording, unit: &Unit) {
        let text = recording.data(unit.source).unwrap_or_default();
        self.options = format!("{} {}", self.options, unit.options).trim().to_owned();
        let options = frontend::Options { no_warnings: true, ..known_options(&unit.options) };
        let compilation = if let Some(constants) = &unit.constants {
            let Ok(mut module) = frontend::spirv::Module::parse(&text) else { return };
            constants.iter().for_each(|(id, value)| _ = module.specialise(*id, value));
            frontend::spirv::compile(&module, &options, &frontend::Target::FULL)
        } else {
            self.source += &String::from_utf8_lossy(&text);
            let source = frontend::Source { name: "", text: &text };
            frontend::compile(source, &options, &frontend::Target::FULL, &Recorded(recording, unit))
        };
        let Some(tree) = compilation.unit else { return };
        let mut targets = Vec::new();
        let layout = |ty, targets: &mut _| Layout::of(&tree.types, ty, targets).unwrap_or_else(Layout::bytes);
        for function in tree.functions.iter().filter(|function| function.is_kernel) {
            let parameters = function.params.iter().map(|param| {
                let ty = tree.types.pointee(param.ty).map_or(param.ty, |pointee| pointee.ty);
                Parameter { name: param.name.clone(), layout: layout(ty, &mut targets) }
            });
            self.kernels.insert(function.name.clone(), parameters.collect());
        }
        while let Some(ty) = targets.pop() {
            self.targets.entry(tree.types.name(ty)).or_insert_with(|| layout(ty, &mut targets));
        }
        for expr in &tree.exprs {
            if let ExprKind::Builtin(name, _) = &expr.kind {
                self.builtins.insert(name.to_string());
            }
        }
    }

    /// One for each of `count` arguments. `given` are the names and types from a driver.
    pub fn parameters(&self, kernel: &str, count: usize, given: &[(String, String)]) -> Vec<Parameter> {
        let guess = |index: usize| Parameter {
            name: given.get(index).map_or_else(|| format!("argument{index}"), |(name, _)| name.clone()),
            layout: given.get(index).and_then(|(_, ty)| Layout::named(ty)).unwrap_or_else(Layout::bytes),
        };
        let known = self.kernels.get(kernel).filter(|known| known.len() == count);
        known.cloned().unwrap_or_else(|| (0..count).map(guess).collect())
    }
}
