//! Expands the table's notation into signatures.
//!
//! A family is forms separated by `|`. A form is a set of types, the result, and the parameters. The set names the
//! elements that `T` can have, then after a `/` its widths (`G` is 16; all if there is no `/`), or is `-` if the form
//! has no `T`. [`Instance::word`] lists the words for types. A pointer is `KIND*TYPE`; see [`Instance::pointer`].

use super::table::Family;
use crate::session::Session;
use crate::types::{Access, AddressSpace, ImageKind, Pointee, Scalar, Type, Types};
use smallvec::SmallVec;

pub type TypeList = SmallVec<[Type; 4]>;

#[derive(Clone, PartialEq)]
pub struct Signature {
    pub result: Type,
    pub params: TypeList,
}

impl Family {
    /// The numbers of arguments that its forms take.
    pub fn arities(self) -> impl Iterator<Item = usize> {
        self.forms.split('|').map(|form| form.split(' ').count() - 2)
    }

    /// The overloads that might take these arguments.
    pub fn candidates(self, session: &Session, types: &mut Types, args: &[Type]) -> Vec<Signature> {
        let mut widths: SmallVec<[u8; 4]> = SmallVec::new();
        let of_args = args.iter().map(|&arg| types.pointee(arg).map_or(arg, |pointee| pointee.ty).lanes());
        for lanes in of_args.chain([1]).map(|lanes| self.named.map_or(lanes, Type::lanes)) {
            if !widths.contains(&lanes) {
                widths.push(lanes);
            }
        }
        let mut signatures = Vec::new();
        for form in self.forms.split('|') {
            let words: SmallVec<[&str; 8]> = form.split(' ').collect();
            if words.len() != args.len() + 2 {
                continue;
            }
            let (set, allowed) = words[0].split_once('/').unwrap_or((words[0], "12348G"));
            let is_allowed =
                |lanes: &&u8| allowed.contains(if **lanes == 16 { 'G' } else { char::from(b'0' + **lanes) });
            for &element in elements(set).iter().filter(|&&element| super::has_scalar(session, element)) {
                for &lanes in widths.iter().filter(is_allowed) {
                    let mut instance = Instance { session, types, args, element, lanes, named: self.named };
                    signatures.extend(instance.signature(&words[1..]).filter(|new| !signatures.contains(new)));
                }
            }
        }
        signatures
    }
}

fn elements(set: &str) -> &'static [Scalar] {
    use Scalar::*;
    match set {
        "number" => &Scalar::ELEMENTS,
        "integer" => &Scalar::ELEMENTS[..8],
        "narrow" => &Scalar::ELEMENTS[..6],
        "big" | "atomic" => &Scalar::ELEMENTS[4..],
        "word" => &[Int, UInt, Long, ULong],
        "signed" => &[Char, Short, Int, Long],
        "int32" => &[Int, UInt],
        "real" => &[Float, Double, Half],
        "single_or_double" => &[Float, Double],
        "float" => &[Float],
        "half" => &[Half],
        "uint" => &[UInt],
        _ => &[Int],
    }
}

/// One choice of `T`.
struct Instance<'i, 'a> {
    session: &'i Session<'a>,
    types: &'i mut Types,
    args: &'i [Type],
    element: Scalar,
    lanes: u8,
    named: Option<Type>,
}

impl Instance<'_, '_> {
    fn signature(&mut self, words: &[&str]) -> Option<Signature> {
        let params = words[1..].iter().zip(self.args).map(|(word, &arg)| match word.split_once('*') {
            Some((kind, word)) => self.pointer(kind, self.word(word)?, arg),
            // Vectors never convert, so most choices end here.
            None => self.word(word).filter(|&param| param == arg || !arg.is_vector()),
        });
        Some(Signature { params: params.collect::<Option<_>>()?, result: self.word(words[0])? })
    }

    fn word(&self, word: &str) -> Option<Type> {
        let Instance { element, lanes, .. } = *self;
        let mask_lanes = || self.args.last().map(|mask| mask.lanes()).filter(|lanes| matches!(lanes, 2 | 4 | 8 | 16));
        Some(match word {
            "T" => Type::with_lanes(element, lanes),
            "S" => Type::Scalar(element),
            "A" => Type::Atomic(element),
            "I" => Type::with_lanes(element.signed(), lanes),
            "U" => Type::with_lanes(element.unsigned(), lanes),
            "TM" => Type::Vector(element, mask_lanes()?),
            "UM" => Type::Vector(element.unsigned(), mask_lanes()?),
            "intN" => Type::with_lanes(Scalar::Int, lanes),
            "truth" if lanes == 1 => Type::INT,
            "truth" => Type::Vector(element.signed(), lanes),
            "wide" => Type::with_lanes(Scalar::ELEMENTS[element as usize + 1], lanes),
            "named" => self.named?,
            "void" => Type::Void,
            "bool" => Type::BOOL,
            "event_t" => Type::Event,
            "sampler_t" => Type::Sampler,
            _ => return super::arithmetic_type(word).or_else(|| self.image_word(word)),
        })
    }

    /// The words that depend on the image in the first argument.
    fn image_word(&self, word: &str) -> Option<Type> {
        use ImageKind::*;
        let image @ Type::Image(kind, access) = *self.args.first()? else { return None };
        let coordinates = match kind {
            Image1d | Image1dBuffer => 1,
            Image1dArray | Image2d | Image2dDepth => 2,
            Image2dArray | Image2dArrayDepth | Image3d => 4,
        };
        let is_depth = matches!(kind, Image2dDepth | Image2dArrayDepth);
        let fits = match word {
            "place" => return Some(Type::with_lanes(Scalar::Int, coordinates)),
            "point" => return Some(Type::with_lanes(Scalar::Float, coordinates)),
            "extent" => return Some(Type::Vector(Scalar::Int, if kind == Image3d { 4 } else { 2 })),
            "texel" if is_depth => return (self.element == Scalar::Float).then_some(Type::Scalar(Scalar::Float)),
            "texel" => return Some(Type::Vector(self.element, 4)),
            "sampled" => access == Access::ReadOnly && kind != Image1dBuffer,
            "readable" => access != Access::WriteOnly,
            "writable" => {
                access != Access::ReadOnly && (kind != Image3d || self.session.target.has("cl_khr_3d_image_writes"))
            }
            "tall" => !matches!(kind, Image1d | Image1dBuffer | Image1dArray),
            "deep" => kind == Image3d,
            "layered" => matches!(kind, Image1dArray | Image2dArray | Image2dArrayDepth),
            _ => word == "image",
        };
        fits.then_some(image)
    }

    /// A pointer to `ty` with the argument's own space and qualifiers, if `kind` allows that space.
    fn pointer(&mut self, kind: &str, ty: Type, arg: Type) -> Option<Type> {
        use AddressSpace::*;
        // An integer can only be a null pointer, which any space could hold.
        let null = Pointee { ty, space: Private, is_const: false, is_volatile: false };
        let given = self.types.pointee(arg).or(arg.is_integer().then_some(null))?;
        let fits = match kind {
            "in" => true,
            "out" | "any" => given.space != Constant,
            "shared" => matches!(given.space, Global | Local | Generic),
            "global" | "fromglobal" => given.space == Global,
            _ => given.space == Local,
        };
        let is_const = given.is_const && (kind == "in" || kind.starts_with("from"));
        fits.then(|| self.types.pointer_to(Pointee { ty, is_const, ..given }))
    }
}
