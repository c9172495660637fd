//! The bounds that keep a mistaken inventory from exhausting time, memory or the stack.
//!
//! `docs/inventory.md` states each of them.

/// Bytes in one file.
pub(crate) const FILE_BYTES: u64 = 16 << 20;
/// Levels of lists and mappings, of groups, and of folders.
pub(crate) const NESTING: usize = 64;
/// Values in one file, with each alias counted as what it stands for.
pub(crate) const VALUES_PER_FILE: usize = 2_000_000;
/// Hosts in the inventory, and so also in one range.
pub(crate) const HOSTS: usize = 100_000;
/// Mentions of a host in a group, with ranges expanded.
pub(crate) const MEMBERSHIPS: usize = 1_000_000;
/// Bytes in the name of a host.
pub(crate) const HOST_NAME_BYTES: usize = 255;
/// Bytes in one template.
pub(crate) const TEMPLATE_BYTES: usize = 64 << 10;
/// Bytes in one `{{ }}` or `{% %}`. Compiling a chain of operators takes more than linear time.
pub(crate) const TEMPLATE_TAG_BYTES: usize = 2 << 10;
/// Templates that wait for one another.
pub(crate) const TEMPLATE_CHAIN: usize = 32;
/// Steps for one variable and all that it uses. A step is an instruction, a value, or 64 bytes of text.
pub(crate) const TEMPLATE_STEPS: u64 = 1_000_000;
/// Brackets, dots and other operators in one query of `json_query`.
pub(crate) const QUERY_OPERATORS: usize = 128;
