//! Tells from a file's content what kind of image it is, and whether it is whole.

use std::io::{self, Read, Seek, SeekFrom};

use glebe_core::Size;

use super::{Format, qcow2};

const SECTOR: u64 = 512;
/// Where a disc's first volume descriptor lies.
const DESCRIPTOR: usize = 0x8000;
const HEAD: usize = DESCRIPTOR + 2048;

/// Each as the offset of its signature, the signature and its name.
const ARCHIVES: &[(usize, &[u8], &str)] = &[
    (0, b"\x1f\x8b\x08", "gzip"),
    (0, b"\xfd7zXZ\0", "xz"),
    (4, b"1AY&SY", "bzip2"),
    (0, b"\x28\xb5\x2f\xfd", "zstd"),
    (0, b"\x04\x22\x4d\x18", "lz4"),
    (0, b"PK\x03\x04", "zip"),
    (0, b"7z\xbc\xaf\x27\x1c", "7z"),
    (257, b"ustar", "tar or OVA"),
];
const OTHER_IMAGES: &[(usize, &[u8], &str)] = &[
    (0, b"KDMV", "VMDK"),
    (0, b"COWD", "VMDK"),
    (0, b"# Disk DescriptorFile", "VMDK"),
    (0, b"vhdxfile", "VHDX"),
    (0, VHD, "VHD"),
    (64, b"\x7f\x10\xda\xbe", "VDI"),
    (0, b"QED\0", "QED"),
];
const VHD: &[u8] = b"conectix";

/// Why a file cannot be uploaded.
#[derive(Debug)]
pub(super) enum Flaw {
    Unreadable(io::Error),
    Truncated,
    /// What completes the words "the file", and the remedy.
    Unfit(String, &'static str),
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error) }
    }
}

pub(super) const CONVERT: &str = "Convert it first: `qemu-img convert -O qcow2 FILE new.qcow2`.";

/// The format of a file of this length, and the size that a guest sees.
pub(super) fn identify(file: &mut (impl Read + Seek), length: u64) -> Result<(Format, Size), Flaw> {
    let mut head = Vec::with_capacity(HEAD);
    file.by_ref().take(HEAD as u64).read_to_end(&mut head)?;
    head.resize(HEAD, 0);
    let has = |offset: usize, signature: &[u8]| head[offset..].starts_with(signature);
    let among =
        |kinds: &[(usize, &[u8], &'static str)]| kinds.iter().find(|kind| has(kind.0, kind.1)).map(|kind| kind.2);
    if length == 0 {
        return Err(Flaw::Unfit("is empty".into(), "Fetch or build it again."));
    }
    if has(0, qcow2::SIGNATURE) {
        return Ok((Format::Qcow2, qcow2::check(file, length)?));
    }
    if let Some(name) = among(ARCHIVES) {
        return Err(Flaw::Unfit(format!("is an archive ({name})"), "Unpack it, and give the image that it holds."));
    }
    // A VHD of fixed size is a raw disk with a footer.
    let has_footer = length >= SECTOR && read_at(file, length - SECTOR, VHD.len())? == VHD;
    if let Some(name) = among(OTHER_IMAGES).or(has_footer.then_some("VHD")) {
        return Err(Flaw::Unfit(format!("is a {name} image, not qcow2, raw or ISO"), CONVERT));
    }
    let (format, claimed) = if has(DESCRIPTOR, b"\x01CD001") {
        (Format::Iso, little(&head[DESCRIPTOR + 80..][..4]) * little(&head[DESCRIPTOR + 128..][..2]))
    } else if has(DESCRIPTOR + 1, b"CD001") || has(DESCRIPTOR + 1, b"BEA01") {
        (Format::Iso, 0)
    } else {
        (Format::Raw, partitioned_sectors(&head).saturating_mul(SECTOR))
    };
    if claimed > length {
        return Err(Flaw::Truncated);
    }
    if !length.is_multiple_of(SECTOR) {
        let what = format!("is truncated or no disk image: its {length} bytes are no whole number of sectors");
        return Err(Flaw::Unfit(what, "Give a qcow2, raw or ISO image. A raw one is a multiple of 512 bytes long."));
    }
    Ok((format, Size(length)))
}

/// How far the partition table, if there is one, says that the disk reaches.
fn partitioned_sectors(head: &[u8]) -> u64 {
    const PROTECTIVE: u8 = 0xee;
    if head[512..].starts_with(b"EFI PART") {
        return little(&head[512 + 32..][..8]).saturating_add(1);
    }
    let entries = || head[446..510].chunks_exact(16);
    // The boot sector of a file system has the same signature, and code in place of the entries.
    if head[510..512] != [0x55, 0xaa] || entries().any(|entry| entry[0] & 0x7f != 0) {
        return 0;
    }
    let used = entries().filter(|entry| !matches!(entry[4], 0 | PROTECTIVE));
    used.map(|entry| little(&entry[8..12]) + little(&entry[12..])).max().unwrap_or_default()
}

fn little(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub(super) fn read_at(file: &mut (impl Read + Seek), offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Patch<'a> = (usize, &'a [u8]);

    fn judge(length: usize, patches: &[Patch]) -> String {
        let mut bytes = vec![0; 1 << 20];
        for (offset, patch) in patches {
            bytes[*offset..][..patch.len()].copy_from_slice(patch);
        }
        match identify(&mut io::Cursor::new(&bytes[..length]), length as u64) {
            Ok((format, size)) => format!("{format} {size}"),
            Err(Flaw::Unfit(what, _)) => what,
            Err(other) => format!("{other:?}"),
        }
    }

    #[test]
    fn the_content_decides() {
        let iso: &[Patch] = &[(0x8000, b"\x01CD001"), (0x8050, &[32]), (0x8080, &[0, 8])];
        let mbr: &[Patch] = &[(450, &[0x83]), (454, &[1]), (458, &[127]), (510, b"\x55\xaa")];
        let gpt: &[Patch] = &[(512, b"EFI PART"), (544, &[127])];
        let cases: &[(usize, &[Patch], &str)] = &[
            (512, &[], "raw 512B"),
            (0, &[], "is empty"),
            (300, &[(0, b"<html>")], "no whole number of sectors"),
            (65536, iso, "iso 64KiB"),
            (63488, iso, "Truncated"),
            (65536, &[(0x8001, b"BEA01")], "iso 64KiB"),
            (65536, mbr, "raw 64KiB"),
            (65024, mbr, "Truncated"),
            (512, &[mbr, &[(462, b"code")]].concat(), "raw 512B"),
            (65536, gpt, "raw 64KiB"),
            (65024, gpt, "Truncated"),
            (1024, &[(512, b"EFI PART"), (544, &[255; 8])], "Truncated"),
            (512, &[(0, b"\x1f\x8b\x08")], "archive (gzip)"),
            (77, &[(0, b"BZh91AY&SY")], "archive (bzip2)"),
            (1024, &[(257, b"ustar")], "OVA"),
            (512, &[(0, b"KDMV")], "VMDK"),
            (1024, &[(512, b"conectix")], "a VHD image"),
        ];
        for (length, patches, expected) in cases {
            let found = judge(*length, patches);
            assert!(found.contains(expected), "{expected}: {found}");
        }
    }

    #[test]
    fn a_qcow2_must_be_whole_and_stand_alone() {
        // 1 GiB in clusters of 64 KiB: header, reference table, first-level table, second-level table, data.
        let sound: &[Patch] = &[
            (0, b"QFI\xfb\0\0\0\x03"),
            (23, &[16]),
            (28, &[0x40]),
            (39, &[2]),
            (45, &[2]),
            (53, &[1]),
            (59, &[1]),
            (0x2_0000, &[0x80, 0, 0, 0, 0, 3]),
            (0x3_0000, &[0x80, 0, 0, 0, 0, 4]),
        ];
        let compressed: Patch = (0x3_0000, &[0x40, 0x40, 0, 0, 0, 4]);
        let cases: &[(usize, &[Patch], &str)] = &[
            (0x5_0000, &[], "qcow2 1GiB"),
            (0x4_fe00, &[], "Truncated"),
            (0x3_8000, &[], "Truncated"),
            (0x2_0008, &[], "Truncated"),
            (50, &[], "Truncated"),
            (0x5_0000, &[(0x1_0005, &[9])], "Truncated"),
            (0x4_0201, &[compressed], "qcow2 1GiB"),
            (0x4_0200, &[compressed], "Truncated"),
            (0x5_0000, &[(15, &[200])], "backing file"),
            (0x5_0000, &[(79, &[4])], "external data file"),
            (0x5_0000, &[(79, &[2])], "marked as corrupt"),
            (0x5_0000, &[(35, &[2])], "encrypted"),
            (0x5_0000, &[(7, &[1])], "version 1"),
            (0x5_0000, &[(23, &[63])], "damaged"),
            (0x5_0000, &[(36, &[255; 12])], "damaged"),
            (0x5_0000, &[(40, &[255; 8])], "Truncated"),
        ];
        for (length, patches, expected) in cases {
            let found = judge(*length, &[sound, patches].concat());
            assert!(found.contains(expected), "{expected}: {found}");
        }
    }
}
