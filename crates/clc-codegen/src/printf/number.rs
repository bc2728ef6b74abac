//! Numbers as C's `printf` writes them, in lower case and whatever the host's locale.

use super::specifier::{Field, Specifier};

/// A `double` has no digits other than zeros beyond this many.
const EXACT_DIGITS: usize = 1100;

pub fn integer(specifier: &Specifier, bits: u64) -> Field {
    let unused = 64 - specifier.bits;
    let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
    let (prefix, digits) = match specifier.conversion {
        b'd' | b'i' => (specifier.sign(signed < 0), signed.unsigned_abs().to_string()),
        b'u' => (String::new(), unsigned.to_string()),
        b'o' => (String::new(), format!("{unsigned:o}")),
        conversion => {
            let has_base = conversion == b'p' || specifier.has(b'#') && unsigned != 0;
            (if has_base { "0x" } else { "" }.to_owned(), format!("{unsigned:x}"))
        }
    };
    let digits = digits.trim_start_matches('0');
    let octal_zero = usize::from(specifier.conversion == b'o' && specifier.has(b'#'));
    let zeros = specifier.precision.unwrap_or(1).saturating_sub(digits.len()).max(octal_zero);
    Field { prefix, body: ("0".repeat(zeros) + digits).into(), takes_zeros: specifier.precision.is_none() }
}

pub fn float(specifier: &Specifier, value: f64) -> Field {
    let mut prefix = specifier.sign(value.is_sign_negative() && !value.is_nan());
    if !value.is_finite() {
        return Field { prefix, body: if value.is_nan() { b"nan" } else { b"inf" }.into(), takes_zeros: false };
    }
    let (size, precision) = (value.abs(), specifier.precision.unwrap_or(6));
    let (mut digits, exponent) = match specifier.conversion.to_ascii_lowercase() {
        b'f' => (fixed(size, precision), String::new()),
        b'e' => scientific(size, precision),
        b'g' => general(size, precision.max(1), specifier.has(b'#')),
        _ => {
            prefix += "0x";
            hexadecimal(size, specifier.precision)
        }
    };
    if specifier.has(b'#') && !digits.contains('.') {
        digits.push('.');
    }
    Field { prefix, body: (digits + &exponent).into(), takes_zeros: true }
}

fn fixed(size: f64, precision: usize) -> String {
    format!("{size:.*}", precision.min(EXACT_DIGITS)) + &"0".repeat(precision.saturating_sub(EXACT_DIGITS))
}

fn digits_and_power(size: f64, precision: usize) -> (String, i64) {
    let text = format!("{size:.*e}", precision.min(EXACT_DIGITS));
    let (digits, power) = text.split_once('e').expect("Rust writes an exponent");
    (digits.to_owned() + &"0".repeat(precision.saturating_sub(EXACT_DIGITS)), power.parse().unwrap_or(0))
}

fn scientific(size: f64, precision: usize) -> (String, String) {
    let (digits, power) = digits_and_power(size, precision);
    (digits, format!("e{power:+03}"))
}

fn general(size: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (digits, exponent) = match digits_and_power(size, significant - 1).1 {
        power if (-4..significant as i64).contains(&power) => {
            (fixed(size, (significant as i64 - 1 - power) as usize), String::new())
        }
        _ => scientific(size, significant - 1),
    };
    let trims = !keeps_zeros && digits.contains('.');
    (if trims { digits.trim_end_matches('0').trim_end_matches('.').to_owned() } else { digits }, exponent)
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (field, fraction) = ((size.to_bits() >> 52) as i64, size.to_bits() & ((1 << 52) - 1));
    let power = if size == 0.0 { 0 } else { field.max(1) - 1023 };
    let wanted = precision.unwrap_or(DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4));
    let kept = wanted.min(DIGITS);
    let significand = (fraction | u64::from(field != 0) << 52) as f64;
    let rounded = (significand / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1) + &"0".repeat(wanted - kept);
    if wanted > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{power:+}"))
}
