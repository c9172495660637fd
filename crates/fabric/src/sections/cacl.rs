//! `cacl`: rules for traffic to the switch. `render::acl` and `render::control_plane` write them for each kind of image.

use crate::intent::{Action, At, PortRange, Prefix, Protocol, section};

section! {
    /// A rule for traffic to the switch itself.
    CaclRule {
        /// The protocol.
        protocol: Protocol,
        /// The port on the switch.
        port: At<PortRange>,
        /// The senders; everyone, in both families, if left out.
        source: Option<Prefix>,
        /// `accept` if left out.
        action: Option<Action>,
    }
}
