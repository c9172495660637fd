//! The examples and links of the README and the docs, as they stand.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use xtask::manual::Page;

use crate::support::{Client, Lab, Output, Project, path_from, require_switches, vm};

/// What the fragments of HCL refer to, unless they declare it.
const NEIGHBOURS: [(&str, &str); 4] = [
    (r#"variable "password""#, "ephemeral = true"),
    (r#"resource "glebe_security_group" "web""#, r#"name = "web""#),
    (r#"resource "glebe_security_group" "db""#, r#"name = "db""#),
    (r#"resource "glebe_vm" "db""#, r#"name = "db""#),
];

#[test]
fn every_link_leads_somewhere() {
    let pages = Page::all().unwrap();
    assert!(pages.len() > 40, "{}", pages.len());
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let is_there = || anchor.is_empty() || Page::read(&target).unwrap().anchors.contains(&anchor.into());
            assert!(target.exists() && is_there(), "{link} in {}", page.path.display());
        }
    }
}

/// Only Terraform has actions.
#[test]
#[ignore = "needs Terraform"]
fn every_piece_of_hcl_is_valid() {
    let project = Project::new(Client::Terraform);
    fs::create_dir(project.lab.home().join(".ssh")).unwrap();
    project.lab.write(".ssh/id_ed25519.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 me\n");
    let pages = Page::all().unwrap();
    // A move from another provider needs that one installed; `operations::moved` has a stand-in for it.
    let pieces = pages.iter().flat_map(|page| page.blocks("hcl")).filter(|piece| !piece.contains("from = ovirt_"));
    let pieces: Vec<_> = pieces.filter(|piece| !piece.starts_with("terraform {")).collect();
    assert!(pieces.len() >= 8, "{}", pieces.len());
    for piece in pieces {
        let is_whole = ["resource", "provider", "action"].iter().any(|word| piece.starts_with(word));
        let mut text = if is_whole { piece.replace("# ...", r#"name = "db""#) } else { vm(piece) };
        for (header, body) in NEIGHBOURS {
            if !text.contains(header) {
                text += &format!("{header} {{; {body}; }}; ");
            }
        }
        project.configure(&text).run("validate").succeeds();
    }
}

with_both_clients! {
    fn the_readmes_vm_gets_the_plan_that_it_shows(project) {
        let page = Page::read("README.md").unwrap();
        fs::remove_file(project.lab.home().join("versions.tf")).unwrap();
        let first = page.blocks("hcl")[0];
        project.apply(first);
        let more = first.replace("\"8GiB\"", "\"16GiB\"; cpu_cores = 2").replace("40GiB", "60GiB");
        let changes = page.blocks("text")[0].lines().filter(|line| line.trim().starts_with(['~', '+']));
        let plan = changes.fold(project.configure(&more).run("plan").succeeds(), |plan, line| {
            plan.says(&line.split_whitespace().collect::<Vec<_>>().join(" "))
        });
        plan.says("0 to add, 1 to change, 0 to destroy");
    }
}

/// Types the first shell block of a page into a shell that has `glebe` and `tofu`, and then `afterwards`.
fn type_in(page: &str, afterwards: &str) -> Output {
    let (tofu, lab) = (path_from("GLEBE_TEST_TOFU"), Lab::with_vms(0));
    let bin = lab.home().join("bin");
    fs::create_dir(&bin).unwrap();
    symlink(tofu, bin.join("tofu")).unwrap();
    symlink(env!("CARGO_BIN_EXE_glebe"), bin.join("glebe")).unwrap();
    Output::of(Command::new("cp").arg("-R").arg(xtask::root().join("examples")).arg(lab.home())).succeeds();
    let page = Page::read(page).unwrap();
    // A failure on the left of `&&` would not end the script.
    let typed = page.blocks("sh")[0].replace(" && ", "\n");
    let script = format!("PATH=$HOME/bin:$PATH\ntrap 'glebe lab down' EXIT\n{typed}\n{afterwards}");
    let mut shell = lab.command("bash");
    shell.env_remove("GLEBE_CONFIG").envs([("TF_CLI_ARGS", "-no-color"), ("TF_CLI_ARGS_apply", "-auto-approve")]);
    Output::of(shell.args(["-ec", &script])).succeeds()
}

#[test]
fn the_labs_page_starts_one() {
    type_in("docs/lab.md", "").says("The lab is up").says("vm0020").says("/ovirt-engine/api/vms");
}

#[test]
fn the_page_on_zones_places_its_vm() {
    let (readme, page) = (Page::read("README.md").unwrap(), Page::read("docs/zones.md").unwrap());
    let requirements = readme.blocks("hcl")[0].split("resource").next().unwrap().to_owned();
    let file = format!("cat > main.tf <<'END'\n{requirements}{}END", page.blocks("hcl")[0]);
    let apply = format!("{file}\nglebe provider install\ntofu init\ntofu apply\ntofu state show glebe_vm.web");
    type_in("docs/zones.md", &apply).says("zone = \"eu\"");
}

#[test]
#[ignore = "needs the lab's switches"]
fn the_page_on_fabrics_connects_two_servers() {
    require_switches();
    type_in("docs/fabric.md", "cat fabric.svg").says("1 received").says("<svg");
}

#[test]
#[ignore = "needs the lab's switches"]
fn the_datacenter_applies_and_then_plans_empty() {
    require_switches();
    type_in("docs/datacenter.md", "tofu plan").says("6 added").says("2 NICs on VLANs, 0 problems").says("No changes.");
}
