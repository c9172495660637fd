//! XDR (RFC 4506), as far as libvirt's procedures use it.

use uuid::Uuid;

pub(crate) trait Encode: Sync {
    fn encode(&self, out: &mut Vec<u8>);
}

pub(crate) trait Decode: Sized {
    /// Takes one value off the front of `input`.
    fn decode(input: &mut &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl Encode for $number {
            fn encode(&self, out: &mut Vec<u8>) {
                out.extend(self.to_be_bytes());
            }
        }

        impl Decode for $number {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_be_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )+};
}

numbers!(i32, u32, u64);

impl Encode for bool {
    fn encode(&self, out: &mut Vec<u8>) {
        u32::from(*self).encode(out);
    }
}

impl Decode for bool {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        u32::decode(input).map(|number| number != 0)
    }
}

impl Decode for () {
    fn decode(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

impl Encode for Uuid {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.as_bytes());
    }
}

impl Decode for Uuid {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        Self::from_slice(input.split_off(..16)?).ok()
    }
}

impl Encode for str {
    fn encode(&self, out: &mut Vec<u8>) {
        // The daemon refuses a message long before a length could overflow.
        (self.len() as u32).encode(out);
        out.extend(self.as_bytes());
        out.extend(std::iter::repeat_n(0, self.len().next_multiple_of(4) - self.len()));
    }
}

impl Encode for String {
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_str().encode(out);
    }
}

impl Decode for String {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        let length = u32::decode(input)? as usize;
        let padded = input.split_off(..length.checked_next_multiple_of(4)?)?;
        Some(Self::from_utf8_lossy(&padded[..length]).into_owned())
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, out: &mut Vec<u8>) {
        (**self).encode(out);
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        self.iter().for_each(|value| value.encode(out));
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        if bool::decode(input)? { T::decode(input).map(Some) } else { Some(None) }
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        (self.len() as u32).encode(out);
        self.iter().for_each(|item| item.encode(out));
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        (0..u32::decode(input)?).map(|_| T::decode(input)).collect()
    }
}

impl<T: Decode, const N: usize> Decode for [T; N] {
    fn decode(input: &mut &[u8]) -> Option<Self> {
        (0..N).map(|_| T::decode(input)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// Declares structures that are read field by field. Those under `handles` are sent too.
macro_rules! structures {
    (handles { $($name:ident { $($field:ident: $type:ty),+ })+ }) => {$(
        structures!(replies { $name { $($field: $type),+ } });

        impl Encode for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                $(self.$field.encode(out);)+
            }
        }
    )+};
    (replies { $($name:ident { $($field:ident: $type:ty),+ })+ }) => {$(
        #[derive(Clone, Debug)]
        pub(crate) struct $name {
            $(pub $field: $type),+
        }

        impl Decode for $name {
            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Decode::decode(input)?),+ })
            }
        }
    )+};
}
pub(super) use structures;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_padded_and_a_short_or_boastful_message_is_no_value() {
        let mut bytes = Vec::new();
        Some("hello").encode(&mut bytes);
        assert_eq!(bytes, b"\0\0\0\x01\0\0\0\x05hello\0\0\0");
        assert_eq!(Option::<String>::decode(&mut &bytes[..]), Some(Some("hello".into())));
        for length in 0..bytes.len() {
            assert_eq!(Option::<String>::decode(&mut &bytes[..length]), None);
        }
        assert_eq!(Vec::<String>::decode(&mut &[0xff; 8][..]), None);
    }
}
