//! Reads the arguments that several of UCloud's resources have.

use std::ops::RangeInclusive;

use glebe_core::text::quoted_list;
use glebe_tfplugin::Attr;
use glebe_ucloud::RULES;
use glebe_ucloud::network::Labels;
use ipnet::Ipv4Net;

use crate::values::Reader;

/// Only in the spelling that UCloud gives back.
pub(super) fn parse_range(text: &str) -> Result<Ipv4Net, String> {
    let range: Ipv4Net = text.parse().map_err(|_| format!("`{text}` is not a network such as \"10.0.0.0/24\""))?;
    let plain = range.trunc();
    if plain.to_string() == text {
        Ok(plain)
    } else {
        Err(format!("`{text}` has host bits or leading zeros; you may mean \"{plain}\""))
    }
}

pub(super) fn parse_private_range(text: &str) -> Result<Ipv4Net, String> {
    match parse_range(text)? {
        range if !range.addr().is_private() || !range.broadcast().is_private() => {
            Err(format!("{range} is not within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16"))
        }
        range if range.prefix_len() > 29 => Err(format!("{range} is smaller than a /29")),
        range => Ok(range),
    }
}

impl Reader {
    pub(super) fn cloud_labels(&mut self, name: &Attr<String>, tag: &Attr<String>, remark: &Attr<String>) -> Labels {
        let word = |text: &String| RULES.vm_name.objection(text).map_or_else(|| Ok(text.clone()), Err);
        let tag = self.parse("tag", tag, |text| match text.as_str() {
            text if text.split('.').next() == Some("glebe-new") => {
                Err("Glebe marks its unfinished work with that business group".into())
            }
            _ => word(text),
        });
        Labels { name: self.parse("name", name, word), tag, remark: remark.known().cloned() }
    }

    pub(super) fn choice(&mut self, name: &str, attr: &Attr<String>, choices: &[&str]) -> Option<String> {
        let unknown = |word: &String| format!("`{word}` is not one of {}", quoted_list(choices));
        self.parse(
            name,
            attr,
            |word| if choices.contains(&word.as_str()) { Ok(word.clone()) } else { Err(unknown(word)) },
        )
    }

    pub(super) fn bandwidth(&mut self, attr: &Attr<i64>, range: RangeInclusive<u64>) -> Option<u64> {
        let outside = |number| format!("{number} is not from {} to {}", range.start(), range.end());
        self.parse("bandwidth", attr, |&number| {
            u64::try_from(number).ok().filter(|it| range.contains(it)).ok_or_else(|| outside(number))
        })
    }
}
