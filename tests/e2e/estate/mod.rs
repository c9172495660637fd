//! The resources that only an oVirt engine has.
