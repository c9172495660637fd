//! `glebe fabric`: offline, as a pure plan, and on the lab's switches.

mod apply;
mod day_two;
mod design;
mod designed;
mod emulation;
mod files;
mod import;
mod lab;
mod live;
mod planning;
mod random;
mod render;
mod reports;
mod rollback;
mod selection;
mod status;
mod stock;
mod terraform;
mod validate;
