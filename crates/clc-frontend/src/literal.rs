//! The values of numbers, characters and strings.

use crate::types::Scalar;

/// A scalar constant. Signed integers are sign-extended, and floats are rounded to their type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(u64),
    Float(f64),
}

/// Reads a preprocessing number. `real` is the type of a floating constant without a suffix.
pub fn number(text: &str, real: Scalar) -> Result<(Number, Scalar), String> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let (digits, suffix) = split_digits(body, radix.max(10));
    let exponent = if radix == 16 { ['p', 'P'] } else { ['e', 'E'] };
    if radix != 2 && (suffix.starts_with('.') || suffix.starts_with(exponent)) {
        return float(body, radix, exponent, real);
    }
    let radix = if radix == 10 && digits.starts_with('0') { 8 } else { radix };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(format!("invalid digits in the base-{radix} constant '{text}'"));
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| "integer constant is too large for any type")?;
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let (unsigned, long) = match length.unwrap_or(suffix) {
        "" => (length.is_some(), false),
        "l" | "L" | "ll" | "LL" => (length.is_some(), true),
        _ => return Err(format!("invalid suffix '{suffix}' on an integer constant")),
    };
    let ty = if !unsigned && !long && value <= i32::MAX as u64 {
        Scalar::Int
    } else if !long && (unsigned || radix != 10) && value <= u32::MAX.into() {
        Scalar::UInt
    } else if !unsigned && value <= i64::MAX as u64 {
        Scalar::Long
    } else {
        Scalar::ULong
    };
    Ok((Number::Int(value), ty))
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()))
}

fn float(text: &str, radix: u32, marker: [char; 2], real: Scalar) -> Result<(Number, Scalar), String> {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, mut suffix) = rest.strip_prefix('.').map_or(("", rest), |rest| split_digits(rest, radix));
    let mut exponent = 0;
    if let Some(signed) = suffix.strip_prefix(marker) {
        let digits;
        (digits, suffix) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed), 10);
        if digits.is_empty() {
            return Err("the exponent has no digits".into());
        }
        exponent = i64::from(digits.parse().unwrap_or(i32::MAX)) * if signed.starts_with('-') { -1 } else { 1 };
    } else if radix == 16 {
        return Err("a hexadecimal floating constant needs an exponent".into());
    }
    let ty = match suffix {
        "" => real,
        "f" | "F" => Scalar::Float,
        "h" | "H" => Scalar::Half,
        "l" | "L" => Scalar::Double,
        _ => return Err(format!("invalid suffix '{suffix}' on a floating constant")),
    };
    let decimal = &text[..text.len() - suffix.len()];
    let value = match ty {
        _ if whole.is_empty() && fraction.is_empty() => None,
        _ if radix == 16 => Some(hexadecimal(whole, fraction, exponent, ty)),
        Scalar::Float => decimal.parse::<f32>().ok().map(f64::from),
        _ => decimal.parse().ok(),
    };
    Ok((Number::Float(round(value.ok_or("the floating constant has no digits")?, ty)), ty))
}

fn hexadecimal(whole: &str, fraction: &str, exponent: i64, ty: Scalar) -> f64 {
    // Dropped digits set the lowest bit, which keeps the one rounding that follows correct.
    let room = if ty == Scalar::Double { 60 } else { 48 };
    let (mut mantissa, mut exponent) = (0u64, exponent - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16)) {
        if mantissa >> room == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    libm::scalbn(mantissa as f64, exponent.clamp(-5000, 5000) as i32)
}

/// The nearest value of a floating type.
pub fn round(value: f64, ty: Scalar) -> f64 {
    match ty {
        Scalar::Float => f64::from(value as f32),
        Scalar::Half if value.is_finite() => {
            let step = libm::scalbn(1.0, libm::ilogb(value).max(-14) - 10);
            let rounded = (value / step).round_ties_even() * step;
            if rounded.abs() > 65504.0 { f64::INFINITY.copysign(value) } else { rounded }
        }
        _ => value,
    }
}

/// Appends the bytes of a character or string literal, which still has its quotes.
pub fn unescape(literal: &str, bytes: &mut Vec<u8>) -> Result<(), String> {
    if literal.starts_with('L') {
        return Err("wide characters and strings are not supported".into());
    }
    let literal = literal.strip_prefix("u8").unwrap_or(literal);
    let mut rest = &literal[1..literal.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (radix, digits, most) = match escape.as_bytes().first() {
            Some(b'0'..=b'7') => (8, escape, 3),
            Some(b'x') => (16, &escape[1..], usize::MAX),
            Some(b'u') => (16, &escape[1..], 4),
            Some(b'U') => (16, &escape[1..], 8),
            _ => {
                let mut chars = escape.chars();
                let letter = chars.next().unwrap_or('\\');
                let control = "abefnrtv".find(letter).map(|index| char::from(b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]));
                bytes.extend(control.unwrap_or(letter).encode_utf8(&mut [0; 4]).bytes());
                rest = chars.as_str();
                continue;
            }
        };
        let count = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let value = u32::from_str_radix(&digits[..count], radix).ok();
        if escape.starts_with(['u', 'U']) {
            let character = value.filter(|_| count == most).and_then(char::from_u32);
            bytes.extend(character.ok_or("invalid universal character name")?.encode_utf8(&mut [0; 4]).bytes());
        } else {
            bytes.push(value.and_then(|value| value.try_into().ok()).ok_or("the escape sequence is not a byte")?);
        }
        rest = &digits[count..];
    }
    bytes.extend(rest.bytes());
    Ok(())
}

/// The value of a character constant, which is an `int`.
pub fn character(literal: &str) -> Result<i32, String> {
    let mut bytes = Vec::new();
    unescape(literal, &mut bytes)?;
    match bytes[..] {
        [] => Err("empty character constant".into()),
        [byte] => Ok((byte as i8).into()),
        _ => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}
