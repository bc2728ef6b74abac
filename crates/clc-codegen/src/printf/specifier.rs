//! What follows a `%` in a format.

use crate::launch::PRINTF_BUFFER_SIZE;

#[derive(Default)]
pub struct Specifier {
    flags: Vec<u8>,
    width: usize,
    pub precision: Option<usize>,
    pub lanes: usize,
    /// How many bits of an integer count.
    pub bits: u32,
    pub conversion: u8,
}

/// A converted value before it is padded.
pub struct Field {
    /// The sign and the base, which come before any zeros.
    pub prefix: String,
    pub body: Vec<u8>,
    pub takes_zeros: bool,
}

impl Field {
    pub fn text(body: Vec<u8>) -> Self {
        Self { prefix: String::new(), body, takes_zeros: false }
    }
}

fn take_while<'t>(text: &mut &'t [u8], wanted: &[u8]) -> &'t [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| wanted.contains(byte)).count());
    taken
}

fn skip(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

/// A number that is written out, or a `*`. Anything that would overflow the output is cut down to just that.
fn amount(text: &mut &[u8], next_argument: &mut impl FnMut() -> Option<i32>) -> Option<i64> {
    let limit = PRINTF_BUFFER_SIZE as i64 + 1;
    if skip(text, "*") {
        return Some(i64::from(next_argument()?).clamp(-limit, limit));
    }
    Some(take_while(text, b"0123456789").iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(limit)))
}

impl Specifier {
    /// Gives the specifier at the start of `text`, and the text after it.
    pub fn parse(mut text: &[u8], mut next_argument: impl FnMut() -> Option<i32>) -> Option<(Self, &[u8])> {
        let mut flags = take_while(&mut text, b"-+ #0").to_vec();
        let width = amount(&mut text, &mut next_argument)?;
        flags.extend((width < 0).then_some(b'-'));
        let precision =
            if skip(&mut text, ".") { amount(&mut text, &mut next_argument)?.try_into().ok() } else { None };
        let lanes = if skip(&mut text, "v") { amount(&mut text, &mut || None)? } else { 1 };
        let bits = match take_while(&mut text, b"hlztj") {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            _ => 64,
        };
        let (&conversion, rest) = text.split_first()?;
        let (width, bits) = (width.unsigned_abs() as usize, if conversion == b'p' { 64 } else { bits });
        let is_valid = b"diouxXfFeEgGaAcsp".contains(&conversion) && (1..=16).contains(&lanes);
        is_valid.then_some((Self { flags, width, precision, lanes: lanes as usize, bits, conversion }, rest))
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    pub fn sign(&self, is_negative: bool) -> String {
        let positive = if self.has(b'+') { "+" } else { &" "[..self.has(b' ').into()] };
        if is_negative { "-" } else { positive }.to_owned()
    }

    pub fn pad(&self, field: &Field, output: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(field.prefix.len() + field.body.len());
        let [before, zeros, after] = if self.has(b'-') {
            [0, 0, missing]
        } else if self.has(b'0') && field.takes_zeros {
            [0, missing, 0]
        } else {
            [missing, 0, 0]
        };
        let start = output.len();
        output.extend(std::iter::repeat_n(b' ', before));
        output.extend(field.prefix.bytes().chain(std::iter::repeat_n(b'0', zeros)));
        output.extend(field.body.iter().copied().chain(std::iter::repeat_n(b' ', after)));
        if self.conversion.is_ascii_uppercase() {
            output[start..].make_ascii_uppercase();
        }
    }
}
