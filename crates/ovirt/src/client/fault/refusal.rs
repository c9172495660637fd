//! Sorts the engine's refusals into those that pass by themselves and those that are final, and says what to do.
//!
//! A reply carries no code, only a list of sentences with names filled in. So each sentence is matched as a whole,
//! against patterns in which `*` stands for the names and for any advice at its end. Whatever is not known is final.

/// Every message with which a command holds a lock, and those of states that end by themselves.
const PASSING: &[&str] = &[
    "Related operation *is currently in progress*",
    "Please try again later",
    // VMs
    "VM is locked. Please*",
    "VM is being *",
    "VM * is being exported",
    "VM * is being imported",
    "VM * is being migrated",
    "VM * is being removed from *",
    "VM is hibernating",
    "VM is in saving/restoring state*",
    "VM migration is in progress",
    "VM has asynchronous running tasks*",
    "Cannot force remove VM when there are running tasks",
    "Memory device (*) of VM * is being hot unplugged",
    "the VM is in Image Locked status",
    "the VM is in Migrating *status",
    "the VM is in Powering * status",
    "the VM is in Reboot in Progress status",
    "the VM is in Restoring State status",
    "the VM is in Saving State status",
    "the VM is in Wait for Launch status",
    // Snapshots and backups
    "Snapshot is currently being created*",
    "The snapshot is in LOCKED status",
    "The VM is performing an operation on a Snapshot*",
    "The VM is during a * operation",
    "The VM backup operation is currently in progress*",
    "Backup is already in progress",
    // Disks
    "Disk is locked*",
    "The following disks are locked*",
    "Disk * is being converted",
    "Disk * is being exported",
    "Disk * is being moved or copied",
    "Disk * is being removed",
    "Disk * is being transferred",
    "The CDROM ISO image is in LOCKED status",
    "VirtIO-Drivers disk is being used",
    // Templates and pools
    "This * is currently in use to create VM*",
    "Template's Image is locked*",
    "Template is currently locked*",
    "Template is being created from this VM",
    "Template name * already used",
    "Template * is being created",
    "Template * is being exported",
    "Template * (*) is being removed",
    "Template * is being set as base template",
    "Version of Template * is being created",
    "Sub-version of selected template * is being concurrently removed*",
    "A VM is being created and attached to VM pool *",
    "VM Pool * is being *",
    // Storage
    "Disk OVF data is currently being updated",
    "Storage Domain OVF data is currently being updated",
    "The Storage Domain is being reduced",
    "The relevant Storage Domain's status is Activating",
    "The relevant Storage Domain's status is Locked",
    "The master role is being switched*",
    "The Data Center's Storage Pool Manager has changed",
    "The Storage Pool has running tasks",
    "Storage Device is locked",
    "Storage data synchronization is in progress*",
    "Gluster operation is in progress*",
    "A * is in progress on the volume *",
    "Another operation *is in progress*",
    // Networks, hosts and clusters
    "The network is currently in use. Please wait*",
    "Another Setup Networks or Host Refresh process in progress*",
    "Another power management action is already in progress",
    "Another power management operation is still running*",
    "Cluster * is being updated",
];

const HINTS: &[(&str, &str)] = &[
    ("User is not authorized*", "Give the account a role that allows this."),
    ("Low disk space*", "Free space on that domain, or choose another `storage_domain`."),
    ("The disk is not shareable and is already attached*", "Detach the disk from the other VM first."),
    ("without at least one bootable disk*", "Give the VM a disk, or a `boot_order` without one."),
    ("*vCPUs is not available*", "Migrate the VM to a larger host, or ask for fewer CPUs."),
    ("Template is being used by the following VMs*", "They are thin copies of it. Destroy them first, or keep it."),
    ("There are no hosts to use*", "Activate a host of the cluster."),
];

/// What to do about a host that one of the scheduler's filters has ruled out.
const FILTERS: &[(&[&str], &str)] = &[
    (&["Memory", "Swap"], "Free memory in the cluster, or ask for less."),
    (&["HugePages"], "Free huge pages on a host."),
    (&["CPU", "CPUTopology"], "Ask for fewer CPUs, or add a host that has enough."),
    (&["CPUOverloaded"], "Take load off a host's CPUs."),
    (&["CpuPinning", "NUMA"], "Change the VM's CPU or NUMA pinning to what a host has free."),
    (&["PinToHost"], "Change the hosts that the VM is pinned to."),
    (
        &["VmAffinityGroups", "VmToHostsAffinityGroups"],
        "Loosen the VM's affinity groups, or add a host that suits them.",
    ),
    (&["Network"], "Attach the VM's networks to a host."),
    (&["HostDevice", "MDevice"], "Free the host devices that the VM needs, or take them from it."),
    (&["Host-hooks"], "Install the hook that the VM needs on a host."),
    (
        &["CPU-Level", "Compatibility-Version", "Emulated-Machine", "InClusterUpgrade", "Migration-Tsc-Frequency"],
        "Use a host whose CPU and version suit the VM.",
    ),
    (&["ClusterInMaintenance"], "End the cluster's maintenance."),
    (&["HA", "HostedEngineSpares"], "Add a host that the hosted engine can spare."),
    (&["VM leases ready"], "Run again in a few minutes, when the VM's lease is ready."),
];

/// The filter that rules out the VM's own host at every migration, and so explains one only if it stands alone.
const OWN_HOST: (&str, &str) = ("Migration", "The VM is on that host already. Name another, or activate one.");

/// The messages of one reply, each without its opening words and its full stop.
pub(super) struct Refusal<'a>(Vec<&'a str>);

impl<'a> Refusal<'a> {
    /// Messages are joined by commas, and so are the names in them.
    pub(super) fn read(detail: &'a str) -> Self {
        let begins_message = |at: usize| {
            let word = detail[at + 2..].split_once(' ').map(|(word, _)| word).filter(|it| !it.ends_with([',', '.']));
            word.is_some_and(|word| detail[..at].ends_with('.') || word.starts_with(char::is_uppercase))
        };
        let ends = detail.match_indices(", ").map(|(at, _)| at).filter(|at| begins_message(*at));
        let mut start = 0;
        let messages = ends.chain([detail.len()]).map(|end| &detail[std::mem::replace(&mut start, end + 2)..end]);
        Self(messages.map(reason).collect())
    }

    /// Whether the same request may well succeed later, with nothing else done.
    pub(super) fn is_passing(&self) -> bool {
        self.0.iter().all(|message| PASSING.iter().any(|pattern| fits(pattern, message)))
    }

    pub(super) fn hint(&self) -> Option<String> {
        let general = HINTS.iter().filter(|(pattern, _)| self.0.iter().any(|message| fits(pattern, message)));
        let filters = FILTERS.iter().filter(|(names, _)| names.iter().any(|name| self.names_filter(name)));
        let hints: Vec<_> = general.map(|(_, hint)| *hint).chain(filters.map(|(_, hint)| *hint)).collect();
        if hints.is_empty() { self.names_filter(OWN_HOST.0).then(|| OWN_HOST.1.into()) } else { Some(hints.join(" ")) }
    }

    fn names_filter(&self, name: &str) -> bool {
        let filter = |message: &&'a str| message.split_once(" did not satisfy internal filter ").map(|(_, rest)| rest);
        self.0.iter().filter_map(filter).any(|rest| rest.split(" because ").next() == Some(name))
    }
}

/// What follows "Cannot edit VM", which most messages open with.
fn reason(message: &str) -> &str {
    let message = message.trim().trim_end_matches('.');
    let joints = [(". ", 2), (": ", 2), (" because ", 9), (" without ", 1)];
    let first = joints.iter().filter_map(|(joint, length)| Some(message.find(joint)? + length)).min();
    let is_opening = |end: &usize| message.starts_with("Cannot ") && !message[..*end].contains(',');
    first.filter(is_opening).map_or(message, |start| message[start..].trim_start())
}

/// Whether `pattern` is all of `text`, in any case.
fn fits(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.to_lowercase(), text.to_lowercase());
    let mut parts: Vec<_> = pattern.split('*').collect();
    let (Some(last), [first, middle @ ..]) = (parts.pop(), parts.as_slice()) else { return pattern == text };
    let rest = middle.iter().fold(text.strip_prefix(first), |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reply_whose_every_message_passes_is_waited_out() {
        let lock = "Cannot edit VM. VM is being updated.";
        let cases = [
            ("a lock", lock, true),
            ("a suspension", "Cannot edit VM. VM is hibernating.", true),
            ("a colon", "Cannot run VM: VM is locked. Please try again in a few minutes.", true),
            ("no name", "Cannot add VM. Related operation is currently in progress. Please try again later.", true),
            ("no opening", "Template's Image is locked (temporarily).", true),
            ("no full stop", "Cannot add VM. This disk is currently in use to create VM", true),
            ("two lines", "Cannot stop VM. VM is in saving/restoring state.\n-Please try again", true),
            ("a passing status", "Cannot detach Virtual Disk because the VM is in Powering Up status.", true),
            ("a lasting status", "Cannot detach Virtual Disk because the VM is in Paused status.", false),
            ("a template that goes", "Cannot add VM. Template a (1) is being removed.", true),
            ("a template in use", "Cannot delete Template. Template is being used by the following VMs: a, b.", false),
            ("advice to try again", "Cannot add VM. The VM name is already in use, please try again.", false),
            ("locked for good", "Cannot edit VM. Scheduling Policy is locked, and cannot be editable.", false),
            ("two locks", &format!("{lock}, Template is currently locked (temporarily)."), true),
            ("a lock and a no", &format!("{lock}, Disk is already activated."), false),
            ("a no and a lock", &format!("Cannot edit VM. Delete protection is enabled., {lock}"), false),
            ("a no after a name", "Cannot x. This disk is currently in use to create VM a., size is too big", false),
            ("a list", "Cannot run VM: The following disks are locked: A., Big, Cannot. Please try again.", true),
            ("a name with spaces", "Cannot move Virtual Disk. Disk old data is being transferred.", true),
            ("a name like a lock", "Cannot x. Disk is being removed in VM b is already marked as boot.", false),
            ("nothing", "", false),
        ];
        for (case, detail, passes) in cases {
            assert_eq!(Refusal::read(detail).is_passing(), passes, "{case}");
        }
    }

    #[test]
    fn the_hint_fits_the_filters_that_ruled_the_hosts_out() {
        let cases: [(&[&str], Option<&str>); 6] = [
            (&["Migration because it currently hosts the VM."], Some(OWN_HOST.1)),
            (&["Migration", "Memory because it is full", "Memory"], Some(FILTERS[0].1)),
            (&["Network because network(s) a, b are missing"], Some("Attach the VM's networks to a host.")),
            (&["CPU-Level"], Some("Use a host whose CPU and version suit the VM.")),
            (&["Swap", "HugePages"], Some("Free memory in the cluster, or ask for less. Free huge pages on a host.")),
            (&["Unheard-Of"], None),
        ];
        for (filters, hint) in cases {
            let line = |filter| format!(", The host Memory did not satisfy internal filter {filter}.");
            let lines: String = filters.iter().map(line).collect();
            let detail = format!("Cannot migrate VM. There is no host that satisfies them. See below:{lines}");
            assert_eq!(Refusal::read(&detail).hint().as_deref(), hint, "{filters:?}");
        }
    }
}
