//! Reads the `placement` block.

use glebe_placement::{MOST_REQUIREMENTS, Requirement};
use glebe_tfplugin::Path;
use glebe_vm::Placement;
use glebe_zone::api::check_word;

use super::model::PlacementBlock;
use crate::values::Reader;

/// What is not known yet is left out, so a plan checks only the rest.
pub(super) fn read(reader: &mut Reader, block: &PlacementBlock) -> Placement {
    reader.block = Some(Path::root("placement"));
    let requires = reader.each("requires", &block.requires, |text| {
        text.parse::<Requirement>().map(|_| text.to_owned()).map_err(|error| error.to_string())
    });
    if requires.len() > MOST_REQUIREMENTS {
        reader.fault("requires", &format!("it has more than {MOST_REQUIREMENTS} conditions"));
    }
    let anti_affinity = reader.parse("anti_affinity", &block.anti_affinity, |word| {
        check_word("it", word).map(|()| word.clone()).map_err(|fault| fault.message)
    });
    reader.block = None;
    Placement { requires, anti_affinity }
}
