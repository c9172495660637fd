//! `bfd`: the timers that the BGP peers with BFD share.

use super::Section;
use crate::frr::FrrConfig;
use crate::intent::{Intent, Number, section};

/// The profile in FRR that holds them.
pub(crate) const PROFILE: &str = "GLEBE";

section! {
    /// Bidirectional forwarding detection.
    Bfd {
        /// Milliseconds between two packets; 300 if left out.
        interval: Option<Number<10, 60000>>,
        /// How many may be lost in a row; 3 if left out.
        multiplier: Option<Number<2, 255>>,
    }
}

impl Section for Bfd {
    fn write_lines(&self, intent: &Intent, config: &mut FrrConfig) {
        // Otherwise bfdd does not run.
        if !intent.bgp.as_ref().is_some_and(|bgp| bgp.uses_bfd()) {
            return;
        }
        let profile = config.add("bfd").add(format!("profile {PROFILE}"));
        if let Some(multiplier) = self.multiplier.filter(|multiplier| multiplier.0 != 3) {
            profile.add(format!("detect-multiplier {multiplier}"));
        }
        if let Some(interval) = self.interval.filter(|interval| interval.0 != 300) {
            profile.add(format!("transmit-interval {interval}"));
            profile.add(format!("receive-interval {interval}"));
        }
    }
}
