//! `glebe fabric`: offline, as a pure plan, and on the lab's switches.

mod files;
mod planning;
mod random;
mod render;
mod validate;
