//! `aaa`: logins through TACACS+ or RADIUS. hostcfgd turns these tables into PAM's rules.

use std::net::IpAddr;

use super::Section;
use crate::check::{Report, once};
use crate::configdb::ConfigDb;
use crate::image::Image;
use crate::intent::{AaaMethod, At, AuthType, Intent, Number, Passkey, ServiceVrf, section};
use crate::render::config_db::row;

const MOST_SERVERS: usize = 8;

section! {
    /// Authentication, authorization and accounting.
    Aaa {
        /// Who checks a password, in order; `local` if left out. Only one of `tacacs+` and `radius` can be used.
        login: Vec<At<AaaMethod>>,
        /// Whether the next is asked when one refuses the password. Without it, that happens only when none answers.
        failthrough: Option<bool>,
        /// Who allows each command: `tacacs+`, `local` or both.
        authorization: Vec<At<AaaMethod>>,
        /// Who records each command: `tacacs+`, `local` or both.
        accounting: Vec<At<AaaMethod>>,
        /// The TACACS+ servers.
        tacacs: Option<AaaService>,
        /// The RADIUS servers.
        radius: Option<AaaService>,
    }

    /// The servers of one protocol.
    AaaService {
        /// The secret that the switch shares with them.
        passkey: Passkey,
        /// At most eight servers. The first is asked first.
        servers: Vec<AaaServer>,
        /// `pap` if left out. `mschap` and `login` are for TACACS+, and `mschapv2` is for RADIUS.
        auth_type: Option<At<AuthType>>,
        /// How many seconds a server may take; 5 if left out.
        timeout: Option<Number<1, 60>>,
    }

    /// A TACACS+ or RADIUS server.
    AaaServer(shorthand) {
        /// The server's address.
        address: At<IpAddr>,
        /// Its port; 49 for TACACS+ and 1812 for RADIUS if left out.
        port: Option<Number<1, 65535>>,
        /// Its own secret, if it has another.
        passkey: Option<Passkey>,
        /// `mgmt` if the management VRF is on, and otherwise `default`.
        vrf: Option<ServiceVrf>,
    }
}

impl Aaa {
    fn services(&self) -> impl Iterator<Item = (AaaMethod, &AaaService)> {
        let declared = [(AaaMethod::Tacacs, &self.tacacs), (AaaMethod::Radius, &self.radius)];
        declared.into_iter().filter_map(|(method, service)| Some((method, service.as_ref()?)))
    }

    fn duties(&self) -> [(&'static str, &[At<AaaMethod>]); 3] {
        [("authentication", &self.login), ("authorization", &self.authorization), ("accounting", &self.accounting)]
    }
}

/// The tables that decide who may log in.
pub const AAA_TABLES: &[&str] = &["AAA", "TACPLUS", "TACPLUS_SERVER", "RADIUS", "RADIUS_SERVER"];

impl Section for At<Aaa> {
    fn tables(&self) -> &'static [&'static str] {
        AAA_TABLES
    }

    fn write_rows(&self, _: &Intent, _: Image, db: &mut ConfigDb) {
        // hostcfgd keeps the last value of a field that goes, so the defaults are written too.
        for (duty, methods) in self.duties() {
            let methods: Vec<_> = methods.iter().map(|method| method.to_string()).collect();
            let default = if duty == "accounting" { "default" } else { "local" };
            row(db, "AAA", duty).set("login", if methods.is_empty() { default.into() } else { methods.join(",") });
        }
        row(db, "AAA", "authentication")
            .set("failthrough", if self.failthrough == Some(true) { "True" } else { "False" });

        let is_managed_apart = db.get("MGMT_VRF_CONFIG", "vrf_global", "mgmtVrfEnabled") == Some("true");
        for (method, service) in self.services() {
            let (table, servers, port, usual) = match method {
                AaaMethod::Tacacs => ("TACPLUS", "TACPLUS_SERVER", "tcp_port", 49),
                _ => ("RADIUS", "RADIUS_SERVER", "auth_port", 1812),
            };
            row(db, table, "global")
                .set("passkey", &service.passkey)
                .set("auth_type", service.auth_type.as_deref().unwrap_or(&AuthType::Pap))
                .set("timeout", service.timeout.unwrap_or(Number(5)));
            // The highest priority is asked first.
            for (server, priority) in service.servers.iter().zip((1..=MOST_SERVERS).rev()) {
                let is_apart = server.vrf.map_or(is_managed_apart, |vrf| vrf == ServiceVrf::Mgmt);
                row(db, servers, *server.address)
                    .set("priority", priority)
                    .set(port, server.port.unwrap_or(Number(usual)))
                    .maybe("passkey", server.passkey.as_ref())
                    .maybe("vrf", is_apart.then_some("mgmt"));
            }
        }
    }

    fn check(&self, _: &Intent, report: &mut Report) {
        for (duty, methods) in self.duties() {
            let mut remote = methods.iter().filter(|method| ***method != AaaMethod::Local);
            if let Some(second) = remote.clone().nth(1).or(methods.get(2)) {
                let hint = "Name one of `tacacs+` and `radius`, and `local` before or after it.";
                report.error(&second.origin, "SONiC has no rules for this list, and would ask only `local`", hint);
            } else if let Some(method) = remote.next() {
                let key = if **method == AaaMethod::Tacacs { "tacacs" } else { "radius" };
                if **method == AaaMethod::Radius && duty != "authentication" {
                    report.error(&method.origin, format!("SONiC has no {duty} by RADIUS"), "Use `tacacs+` or `local`.");
                } else if !self.services().any(|(its, service)| its == **method && !service.servers.is_empty()) {
                    report.error(
                        &method.origin,
                        format!("`{}` has no server", **method),
                        format!("Add `aaa.{key}.servers`."),
                    );
                }
            }
        }
        for (method, service) in self.services() {
            once(report, "server", service.servers.iter().map(|server| &server.address));
            if let Some(server) = service.servers.get(MOST_SERVERS) {
                report.error(&server.address.origin, "SONiC takes at most eight servers", "Remove some.");
            }
            let others: &[_] =
                if method == AaaMethod::Tacacs { &[AuthType::MsChapV2] } else { &[AuthType::MsChap, AuthType::Login] };
            if let Some(kind) = service.auth_type.as_ref().filter(|kind| others.contains(kind)) {
                report.error(&kind.origin, format!("`{method}` has no `{}`", **kind), "Use `pap` or `chap`.");
            }
        }
    }

    fn secrets(&self) -> Vec<String> {
        let own =
            self.services().flat_map(|(_, service)| &service.servers).filter_map(|server| server.passkey.as_ref());
        self.services().map(|(_, service)| &service.passkey).chain(own).map(ToString::to_string).collect()
    }
}
