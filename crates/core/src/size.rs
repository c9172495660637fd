//! Amounts of memory and storage, read as people write them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/// A number of bytes. It prints in the largest unit that holds it exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct Size(pub u64);

impl Size {
    /// So many mebibytes.
    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    /// So many gibibytes.
    pub const fn gib(count: u64) -> Self {
        Self(count << 30)
    }

    /// Whether this is a whole number of `step`s.
    pub fn is_multiple_of(self, step: Self) -> bool {
        self.0.is_multiple_of(step.0)
    }
}

/// Why a text is no size.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    /// It is not a number with an optional unit.
    #[error("`{0}` is not a size; write a number of bytes, or text such as \"8GiB\" or \"512MiB\"")]
    Malformed(String),
    /// It ends within a byte.
    #[error("`{0}` is not a whole number of bytes")]
    Fractional(String),
    /// It does not fit 63 bits.
    #[error("`{0}` is too large")]
    TooLarge(String),
}

impl FromStr for Size {
    type Err = SizeError;

    /// Reads `8589934592`, `8GiB`, `8 GB`, `8g` or `1.5G`. Every unit is a power of 1024.
    fn from_str(text: &str) -> Result<Self, SizeError> {
        let malformed = || SizeError::Malformed(text.into());
        let too_large = || SizeError::TooLarge(text.into());
        let trimmed = text.trim();
        let number_end = trimmed.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(trimmed.len());
        let (number, unit) = trimmed.split_at(number_end);
        let unit = unit_bytes(unit.trim()).ok_or_else(malformed)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if number.is_empty() || number == "." || fraction.contains('.') {
            return Err(malformed());
        }
        let fraction = fraction.trim_end_matches('0');
        let places = u32::try_from(fraction.len()).ok().filter(|&places| places <= 20);
        let scale = 10u128.pow(places.ok_or_else(|| SizeError::Fractional(text.into()))?);
        let digits = format!("0{whole}{fraction}").parse::<u128>().ok();
        let scaled = digits.and_then(|digits| digits.checked_mul(unit)).ok_or_else(too_large)?;
        if !scaled.is_multiple_of(scale) {
            return Err(SizeError::Fractional(text.into()));
        }
        i64::try_from(scaled / scale).map(|bytes| Self(bytes.unsigned_abs())).map_err(|_| too_large())
    }
}

fn unit_bytes(unit: &str) -> Option<u128> {
    let unit = unit.to_ascii_lowercase();
    if unit.is_empty() || unit == "b" {
        return Some(1);
    }
    let (prefix, rest) = unit.split_at_checked(1)?;
    let power = "kmgtp".find(prefix)? + 1;
    matches!(rest, "" | "b" | "i" | "ib").then(|| 1 << (10 * power))
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = if self.0 == 0 { 0 } else { (self.0.trailing_zeros() as usize / 10).min(UNITS.len() - 1) };
        write!(f, "{}{}", self.0 >> (10 * power), UNITS[power])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for text in ["8589934592", "8GiB", "8 GB", "8g", " 8 gi ", "8192MiB", "8.0G", "8\u{a0}GiB", "0.0078125TiB"] {
            assert_eq!(text.parse(), Ok(Size::gib(8)), "{text}");
        }
        assert_eq!("1.5GiB".parse(), Ok(Size::mib(1536)));
    }

    #[test]
    fn bad_sizes_name_their_fault() {
        let cases = [
            ("", "not a size"),
            ("GiB", "not a size"),
            ("-1G", "not a size"),
            ("1,5G", "not a size"),
            ("1.2.3G", "not a size"),
            ("8 gigs", "not a size"),
            ("8ГБ", "not a size"),
            ("107374182.4", "not a whole number"),
            ("9000PiB", "too large"),
            ("999999999999999999999999999999999999999999", "too large"),
        ];
        for (text, fault) in cases {
            let error = text.parse::<Size>().unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }

    #[test]
    fn printing_loses_nothing() {
        for (bytes, text) in
            [(0, "0B"), (1000, "1000B"), (1536 << 20, "1536MiB"), (1 << 40, "1TiB"), (1 << 60, "1024PiB")]
        {
            assert_eq!((Size(bytes).to_string().as_str(), text.parse()), (text, Ok(Size(bytes))));
        }
    }
}
