//! The examples, as they stand.

use std::fs::{self, read_to_string};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::Account;

fn example(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(path)
}

with_both_clients! {
    fn two_regions_are_built_and_joined(project) {
        let (account, home) = (Account::of(&project.lab), project.lab.home());
        fs::remove_file(home.join("versions.tf")).unwrap();
        fs::create_dir(home.join("region")).unwrap();
        for file in ["main.tf", "region/main.tf"] {
            fs::copy(example("ucloud").join(file), home.join(file)).unwrap();
        }
        project.run("get").succeeds();
        project.try_apply().succeeds().says("13 added").omits("Warning: Cannot");
        assert_eq!(account.kinds_held(), "bsi bsi bsm bsm eip eip firewall firewall subnet subnet udpn uhost uhost uvnet uvnet");
        for (region, address) in [("cn-bj2", "10.1.1.2"), ("cn-sh2", "10.2.1.2")] {
            let host = &account.act("DescribeUHostInstance", &format!("Region={region}"))["UHostSet"][0];
            let seen = json!([host["State"], host["ChargeType"], host["DiskSet"][1]["Size"], host["IPSet"][0]["Type"], host["IPSet"][1]["IP"]]);
            assert_eq!(seen, json!(["Running", "Dynamic", 100, "Bgp", address]));
        }
        account.journal().clear();
        project.assert_settled();
        project.try_apply().succeeds().says("0 added, 0 changed, 0 destroyed");
        assert_eq!(account.writes(), [""; 0]);

        project.destroy().fails().says("it is delete-protected");
        project.run("apply -auto-approve -var protected=false").succeeds();
        project.run("destroy -auto-approve -var protected=false").succeeds();
        assert_eq!(account.kinds_held(), "");
    }

    fn the_database_moves_from_ovirt_with_other_names_alone(project) {
        let account = Account::of(&project.lab);
        let names = [("\"Default\"", "\"cn-bj2-02\""), ("\"data2\"", "\"cn-bj2-02/cloud_ssd\""), ("\"vlan100\"", "\"DefaultNetwork\"")];
        let text = names.iter().fold(read_to_string(example("database/main.tf")).unwrap(), |text, (old, new)| text.replace(old, new));
        fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
        project.apply(&text).omits("Warning: Cannot");
        let host = account.host("db01");
        let mut sizes: Vec<_> = host["DiskSet"].as_array().unwrap().iter().map(|disk| disk["Size"].as_u64()).collect();
        sizes.sort();
        assert_eq!(json!([host["CPU"], host["Memory"], host["IPSet"][0]["IP"], sizes]), json!([4, 8192, "10.9.0.10", [20, 40, 100]]));
        assert_eq!(account.boots("db01").len(), 1);
    }

    fn the_examples_of_the_reference_pages_apply(project) {
        let _account = Account::of(&project.lab);
        let files = ["resources", "data-sources"].into_iter().flat_map(|kind| fs::read_dir(example("reference").join(kind)).unwrap());
        let is_ours = |path: &PathBuf| path.extension().unwrap() == "tf" && path.to_str().unwrap().contains("/glebe_ucloud_");
        let text: String = files.map(|file| file.unwrap().path()).filter(is_ours).map(|path| read_to_string(path).unwrap()).collect();
        project.apply(&text).says("6 added");
        let images = &project.stored("data.glebe_ucloud_images.debian")["images"];
        assert_eq!(json!([images[0]["name"], images[0]["availability_zone"], images[1]]), json!(["Debian 12.7 64位", "cn-bj2-02", null]));
    }
}
