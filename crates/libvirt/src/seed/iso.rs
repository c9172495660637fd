//! Writes the smallest ISO 9660 image that holds a few files in its root. Unix systems show the names in lower case.

const SECTOR: usize = 2048;
const DESCRIPTOR: usize = 16;
/// After the primary descriptor and the terminator come the two path tables, the root and the files.
const PATH_TABLE: usize = 18;
const ROOT: usize = 20;
/// Linux reads ahead, and takes a disc that ends too early for a broken one.
const PADDING: usize = 150;

/// The names must be few, short and in order.
pub(super) fn image(label: &str, files: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut image = vec![0; (ROOT + 1) * SECTOR];
    let mut root = [entry(&[0], ROOT, SECTOR, true), entry(&[1], ROOT, SECTOR, true)].concat();
    for (name, content) in files {
        let name = format!("{}.;1", name.to_ascii_uppercase());
        root.extend(entry(name.as_bytes(), image.len() / SECTOR, content.len(), false));
        image.extend(content);
        image.resize(image.len().next_multiple_of(SECTOR), 0);
    }
    image.resize(image.len() + PADDING * SECTOR, 0);

    let path_table = |extent: [u8; 4], parent: [u8; 2]| [&[1, 0][..], &extent, &parent, &[0, 0]].concat();
    let sectors = [
        (DESCRIPTOR, descriptor(label, image.len() / SECTOR)),
        (DESCRIPTOR + 1, b"\xffCD001\x01".to_vec()),
        (PATH_TABLE, path_table((ROOT as u32).to_le_bytes(), [1, 0])),
        (PATH_TABLE + 1, path_table((ROOT as u32).to_be_bytes(), [0, 1])),
        (ROOT, root),
    ];
    for (sector, bytes) in sectors {
        image[sector * SECTOR..][..bytes.len()].copy_from_slice(&bytes);
    }
    image
}

fn descriptor(label: &str, sectors: usize) -> Vec<u8> {
    let no_date = [&[b'0'; 16][..], &[0]].concat();
    let parts: &[&[u8]] = &[
        b"\x01CD001\x01\0",
        &format!("{:32}{label:32}", "").into_bytes(),
        &[0; 8],
        &both_ends(sectors),
        &[0; 32],
        // One volume, this being the first; the size of a sector; that of a path table.
        &[1, 0, 0, 1, 1, 0, 0, 1, 0, 8, 8, 0],
        &both_ends(10),
        &(PATH_TABLE as u32).to_le_bytes(),
        &[0; 4],
        &(PATH_TABLE as u32 + 1).to_be_bytes(),
        &[0; 4],
        &entry(&[0], ROOT, SECTOR, true),
        &[b' '; 623],
        &no_date.repeat(4),
        &[1],
    ];
    parts.concat()
}

fn entry(name: &[u8], sector: usize, length: usize, is_folder: bool) -> Vec<u8> {
    let (epoch, flags) = ([70, 1, 1, 0, 0, 0, 0], if is_folder { 2 } else { 0 });
    let fixed: &[&[u8]] = &[&[0, 0], &both_ends(sector), &both_ends(length), &epoch, &[flags, 0, 0, 1, 0, 0, 1]];
    let mut entry = [&fixed.concat()[..], &[name.len() as u8], name].concat();
    entry.resize(entry.len().next_multiple_of(2), 0);
    entry[0] = entry.len() as u8;
    entry
}

fn both_ends(number: usize) -> Vec<u8> {
    [(number as u32).to_le_bytes(), (number as u32).to_be_bytes()].concat()
}
