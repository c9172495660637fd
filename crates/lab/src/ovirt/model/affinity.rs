//! Affinity groups, and where they let a VM run.

use uuid::Uuid;

use super::World;

#[derive(Clone)]
pub struct AffinityGroup {
    pub id: Uuid,
    pub name: String,
    pub description: Option<String>,
    pub cluster: Uuid,
    pub priority: f64,
    pub vms_rule: Rule,
    pub hosts_rule: Rule,
    pub vms: Vec<Uuid>,
    pub hosts: Vec<Uuid>,
}

#[derive(Clone, Copy, Default)]
pub struct Rule {
    /// `None` while the rule is disabled.
    pub positive: Option<bool>,
    pub enforcing: bool,
}

impl Rule {
    /// Its polarity, if the scheduler must obey it.
    pub fn enforced(self) -> Option<bool> {
        self.positive.filter(|_| self.enforcing)
    }
}

/// One of a group's two lists.
#[derive(Clone, Copy)]
pub enum Members {
    Vms,
    Hosts,
}

impl Members {
    pub fn title(self) -> &'static str {
        match self {
            Self::Vms => "VM",
            Self::Hosts => "Host",
        }
    }
}

impl AffinityGroup {
    pub fn new(cluster: Uuid) -> Self {
        Self {
            id: Uuid::new_v4(),
            name: String::new(),
            description: None,
            cluster,
            priority: 1.0,
            vms_rule: Rule::default(),
            hosts_rule: Rule::default(),
            vms: Vec::new(),
            hosts: Vec::new(),
        }
    }

    pub fn members_mut(&mut self, members: Members) -> &mut Vec<Uuid> {
        match members {
            Members::Vms => &mut self.vms,
            Members::Hosts => &mut self.hosts,
        }
    }

    /// The scheduler's name for the rule that running `vm` on `host` would break. Soft rules count only if `all`.
    pub fn objection(&self, world: &World, vm: Uuid, host: Uuid, all: bool) -> Option<&'static str> {
        let polarity =
            |rule: Rule| if all { rule.positive } else { rule.enforced() }.filter(|_| self.vms.contains(&vm));
        let mut others =
            self.vms.iter().filter(|&&other| other != vm).filter_map(|&other| world.vm(other).ok()?.host());
        if polarity(self.hosts_rule).is_some_and(|on| !self.hosts.is_empty() && self.hosts.contains(&host) != on) {
            Some("VmToHostsAffinityGroups")
        } else if polarity(self.vms_rule).is_some_and(|together| others.any(|other| (other == host) != together)) {
            Some("VmAffinityGroups")
        } else {
            None
        }
    }

    pub fn is_broken(&self, world: &World) -> bool {
        let mut running = self.vms.iter().filter_map(|&vm| Some((vm, world.vm(vm).ok()?.host()?)));
        running.any(|(vm, host)| self.objection(world, vm, host, true).is_some())
    }
}
