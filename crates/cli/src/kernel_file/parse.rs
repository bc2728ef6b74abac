//! Reading the `//!` lines.

use super::{Argument, Constant, Launch, Tolerance, Type};
use anyhow::{Context, Result, bail, ensure};
use std::str::{FromStr, SplitWhitespace};

/// The newest version of the format.
const FORMAT: u32 = 1;

const USAGE: [&str; 14] = [
    "global X [Y [Z]]",
    "group X [Y [Z]]",
    "in TYPE COUNT LOW HIGH",
    "out TYPE COUNT",
    "value TYPE VALUE",
    "local BYTES",
    "image WIDTH HEIGHT",
    "counter PERIOD",
    "tolerance ERROR [SHARE]",
    "kernel NAME",
    "options TEXT",
    "module FILE",
    "constant ID TYPE VALUE",
    "format VERSION",
];

/// The text without a byte order mark, and with line feeds if its lines end in carriage returns alone.
pub fn normalised(text: Vec<u8>) -> Vec<u8> {
    let utf16 = |units: &[u8], decode: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&units.as_chunks().0.iter().copied().map(decode).collect::<Vec<_>>()).into_bytes()
    };
    let mut text = match &text[..] {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.to_vec(),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => text,
    };
    if !text.contains(&b'\n') {
        text.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
    }
    text
}

/// The number, the lower-case keyword and the rest of each `//!` line.
fn directives(text: &[u8]) -> Vec<(usize, String, String)> {
    let directive = |(index, line): (usize, &str)| {
        let line = line.trim().strip_prefix("//!")?.trim();
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        (!line.is_empty()).then(|| (index + 1, keyword.to_lowercase(), rest.trim().to_owned()))
    };
    String::from_utf8_lossy(text).lines().enumerate().filter_map(directive).collect()
}

pub fn options(text: &[u8]) -> String {
    let lines = directives(text).into_iter().filter(|(_, keyword, _)| keyword == "options");
    lines.map(|(_, _, options)| options).collect::<Vec<_>>().join(" ")
}

/// The name on the `module` line, if there is one, with the `constant` lines.
pub fn module(file: &str, text: &[u8]) -> Result<Option<(String, Vec<Constant>)>> {
    let (mut name, mut constants) = (None, Vec::new());
    for (line, keyword, rest) in directives(text) {
        if keyword == "module" {
            ensure!(!rest.is_empty(), "{file}:{line}: in `module FILE`: FILE is missing");
            ensure!(name.replace(rest).is_none(), "{file}:{line}: `module` is given twice");
        } else if keyword == "constant" {
            let constant = Words::of(&rest).constant();
            constants.push(constant.with_context(|| format!("{file}:{line}: in `constant ID TYPE VALUE`"))?);
        }
    }
    ensure!(name.is_some() || constants.is_empty(), "{file}: `constant` needs a line `//! module FILE`");
    Ok(name.map(|name| (name, constants)))
}

pub fn launch(file: &str, text: &[u8]) -> Result<Launch> {
    let tolerance = Tolerance { error: 1e-4, share: 0.0 };
    let mut launch = Launch { kernel: "run".into(), global: Vec::new(), group: None, arguments: Vec::new(), tolerance };
    let mut settings = Vec::new();
    for (line, keyword, rest) in directives(text) {
        let Some(usage) = USAGE.iter().find(|usage| usage.split(' ').next() == Some(&keyword)) else {
            let known: Vec<_> = USAGE.iter().filter_map(|usage| usage.split(' ').next()).collect();
            bail!("{file}:{line}: unknown directive '{keyword}'; there are: {}", known.join(", "));
        };
        if matches!(keyword.as_str(), "options" | "module" | "constant") {
            continue;
        }
        let mut words = Words::of(&rest);
        let argument = words.apply(&keyword, &mut launch).with_context(|| format!("{file}:{line}: in `{usage}`"))?;
        match argument {
            Some(argument) => launch.arguments.push((line, argument)),
            None if settings.contains(&keyword) => bail!("{file}:{line}: `{keyword}` is given twice"),
            None => settings.push(keyword),
        }
    }
    ensure!(!launch.global.is_empty(), "{file}: a kernel file needs a line `//! {}`", USAGE[0]);
    if let Some(group) = &launch.group {
        let (global, given) = (launch.global.len(), group.len());
        ensure!(global == given, "{file}: `global` has {global} dimensions, and `group` has {given}");
    }
    Ok(launch)
}

struct Words<'a>(SplitWhitespace<'a>);

impl<'a> Words<'a> {
    fn of(line: &'a str) -> Self {
        Self(line.split("//").next().unwrap_or_default().split_whitespace())
    }

    fn end<T>(&mut self, read: T) -> Result<T> {
        self.0.next().map_or(Ok(read), |extra| bail!("'{extra}' is one word too many"))
    }

    fn constant(&mut self) -> Result<Constant> {
        let word = self.word("ID")?;
        let id = word.parse().ok().with_context(|| format!("ID must be a whole number, not '{word}'"))?;
        let (_, bytes) = self.value()?;
        self.end(Constant { id, bytes })
    }

    fn value(&mut self) -> Result<(Type, Vec<u8>)> {
        let (ty, word) = (self.ty()?, self.word("VALUE")?);
        // A whole number may be spelt like a float, as in 1e6.
        let bytes = ty.parse(word).or_else(|| ty.parse(&word.parse::<f64>().ok()?.to_string()));
        Ok((ty, bytes.with_context(|| format!("'{word}' is not a value of {ty}"))?))
    }

    /// Reads the rest of a line: an argument, or a setting of the launch.
    fn apply(&mut self, keyword: &str, launch: &mut Launch) -> Result<Option<Argument>> {
        let argument = self.argument(keyword)?;
        match keyword {
            "global" => launch.global = self.sizes()?,
            "group" => launch.group = Some(self.sizes()?),
            "kernel" => launch.kernel = self.word("NAME")?.to_owned(),
            "tolerance" => {
                let error = self.real("ERROR")?;
                let share = if self.has_more() { self.real("SHARE")? } else { 0.0 };
                ensure!(error >= 0.0 && (0.0..=1.0).contains(&share), "ERROR must be 0 or more, and SHARE from 0 to 1");
                launch.tolerance = Tolerance { error, share };
            }
            "format" => {
                let version: u32 = self.positive("VERSION")?;
                ensure!(version <= FORMAT, "format {version} needs a newer cranecl; this one reads up to {FORMAT}");
            }
            _ => {}
        }
        self.end(argument)
    }

    fn argument(&mut self, keyword: &str) -> Result<Option<Argument>> {
        Ok(Some(match keyword {
            "in" => {
                let (ty, count, low, high) =
                    (self.ty()?, self.positive("COUNT")?, self.real("LOW")?, self.real("HIGH")?);
                ensure!(low <= high, "LOW is above HIGH");
                let (least, most) = ty.limits();
                ensure!(low >= least && high <= most + 1.0, "{ty} cannot hold values from {low} up to {high}");
                Argument::In { ty, count, low, high }
            }
            "out" => Argument::Out { ty: self.ty()?, count: self.positive("COUNT")? },
            "value" => self.value().map(|(ty, bytes)| Argument::Value { ty, bytes })?,
            "local" => Argument::Local { bytes: self.positive("BYTES")? },
            "image" => Argument::Image { width: self.positive("WIDTH")?, height: self.positive("HEIGHT")? },
            "counter" => Argument::Counter { period: self.positive("PERIOD")? },
            _ => return Ok(None),
        }))
    }

    fn has_more(&self) -> bool {
        self.0.clone().next().is_some()
    }

    fn word(&mut self, name: &str) -> Result<&str> {
        self.0.next().with_context(|| format!("{name} is missing"))
    }

    fn positive<T: FromStr + PartialOrd + Default>(&mut self, name: &str) -> Result<T> {
        let word = self.word(name)?;
        let number = word.parse().ok().filter(|number| *number > T::default());
        number.with_context(|| {
            format!("{name} must be a whole number above 0 that fits {} bits, not '{word}'", 8 * size_of::<T>())
        })
    }

    fn real(&mut self, name: &str) -> Result<f64> {
        let word = self.word(name)?;
        let number = word.parse().ok().filter(|number: &f64| number.is_finite());
        number.with_context(|| format!("{name} must be a number, not '{word}'"))
    }

    fn ty(&mut self) -> Result<Type> {
        let word = self.word("TYPE")?;
        Type::ALL.iter().copied().find(|ty| ty.name().eq_ignore_ascii_case(word)).with_context(|| {
            let known: Vec<_> = Type::ALL.iter().map(|ty| ty.name()).collect();
            format!("unknown type '{word}'; there are: {}", known.join(", "))
        })
    }

    fn sizes(&mut self) -> Result<Vec<usize>> {
        let mut sizes = vec![self.positive("X")?];
        for name in ["Y", "Z"] {
            if self.has_more() {
                sizes.push(self.positive(name)?);
            }
        }
        Ok(sizes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "// A comment.\n//! global 8 4\n//! group 2 2\n//! in f32 32 -1 1\n//! value u64 18446744073709551615\n";

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = launch("k.cl", CLEAN.as_bytes()).unwrap();
        assert_eq!(clean.arguments[1], (5, Argument::Value { ty: Type::U64, bytes: vec![255; 8] }));
        let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let spellings = [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace('\n', "\r"),
            CLEAN.to_uppercase(),
            CLEAN.replace(' ', "\t ").replace("//!\t ", "  //!"),
            CLEAN.replace('\n', " // why\n"),
        ];
        for text in spellings.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(launch("k.cl", &normalised(text)).unwrap(), clean);
        }
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        for (lines, message) in [
            ("", "k.cl: a kernel file needs a line `//! global X [Y [Z]]`"),
            ("//! global 4\n//! global 4", "k.cl:2: `global` is given twice"),
            ("//! global 4 4\n//! group 2", "k.cl: `global` has 2 dimensions, and `group` has 1"),
            ("//! global 1 2 3 4", "k.cl:1: in `global X [Y [Z]]`: '4' is one word too many"),
            ("//! global 0", "k.cl:1: in `global X [Y [Z]]`: X must be a whole number above 0"),
            ("//! in u8 4 0", "k.cl:1: in `in TYPE COUNT LOW HIGH`: HIGH is missing"),
            ("//! in u8 4 0 300", "k.cl:1: in `in TYPE COUNT LOW HIGH`: u8 cannot hold values from 0 up to 300"),
            ("//! out float 4", "k.cl:1: in `out TYPE COUNT`: unknown type 'float'; there are: i8, u8,"),
            ("//! value i32 1.5", "k.cl:1: in `value TYPE VALUE`: '1.5' is not a value of i32"),
            ("\n//! output f32 4", "k.cl:2: unknown directive 'output'; there are: global, group,"),
            ("//! format 2", "k.cl:1: in `format VERSION`: format 2 needs a newer cranecl"),
        ] {
            let error = format!("{:#}", launch("k.cl", lines.as_bytes()).unwrap_err());
            assert!(error.starts_with(message), "{error}");
        }
    }
}
