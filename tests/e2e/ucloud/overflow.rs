//! A region as the costliest leaf of a tree of zones.

use serde_json::json;

use super::resource;
use crate::support::{Account, Zone};

with_both_clients! {
    fn vms_spill_into_the_cloud_only_when_the_engine_is_full_and_only_up_to_the_quota(project) {
        let (lab, account) = (&project.lab, Account::with_vms(&project.lab, 1));
        // Each of the engine's four hosts then has room for one of these VMs.
        let (own, rented) = (Zone::on(lab, "own", "--memory-ratio 0.01"), Zone::on(lab, "rented", "--site cloud"));
        let root = Zone::alert("root", "");
        root.adopt(&own, json!({}));
        root.adopt(&rented, json!({ "weight_offset": 100 }));
        root.serve_users_of(lab, &root.token);
        let vms = |count: usize| {
            let body = r#"name = "web${count.index}"; template = "debian12"; memory = "4GiB"; cpu_sockets = 1; delete_protected = false"#;
            resource("vm", "web", &format!("count = {count}; {body}"))
        };

        project.apply(&vms(4));
        assert_eq!((lab.vm_names().len(), account.hosts_bought()), (4, 0));
        project.apply(&vms(7));
        assert_eq!((lab.vm_names().len(), account.hosts_bought()), (4, 3));
        let listed = lab.glebe("vm show web6 --json").succeeds().text();
        assert!(listed.contains("\"rented\""), "{listed}");
        // The host that was there already has the quota's fourth CPU, and a quota is never overcommitted.
        project.configure(&vms(8)).try_apply().fails().says("rented");
        assert_eq!(account.hosts_bought(), 3);

        project.apply(&vms(4));
        assert_eq!((account.kinds_held(), account.hosts().len()), (String::new(), 1));
    }
}
