//! A folder of Terraform configuration, with a client and a lab of its own.

use std::path::PathBuf;
use std::process::Command;

use glebe_lab::ovirt::Options;
use serde_json::Value;

use super::{Lab, Output, Plan, path_from};

const REQUIREMENTS: &str =
    "terraform {\n required_providers {\n glebe = { source = \"terraform.local/glebe/glebe\" }\n }\n}\n";

#[derive(Clone, Copy, Debug)]
pub enum Client {
    Terraform,
    Tofu,
}

impl Client {
    /// For the cases of a sweep, at which the clients take turns.
    pub fn in_turn(case: usize) -> Self {
        [Self::Terraform, Self::Tofu][case % 2]
    }
}

/// `glebe_vm.db`, made from the lab's template. `;` ends a line, so that short bodies fit on one.
pub fn vm(body: &str) -> String {
    let defaults = [("name", "db"), ("cluster", "Default"), ("template", "debian12")];
    let is_given = |name: &str| {
        body.split('{').next().unwrap_or_default().split([';', '\n']).any(|line| line.trim().starts_with(name))
    };
    let lines: String = defaults
        .iter()
        .filter(|(name, _)| !is_given(name))
        .map(|(name, value)| format!("{name} = {value:?}; "))
        .collect();
    format!("resource \"glebe_vm\" \"db\" {{; {lines}{body}; }}; ")
}

pub struct Project {
    pub lab: Lab,
    program: PathBuf,
}

impl Project {
    pub fn new(client: Client) -> Self {
        Self::with_vms(client, 0)
    }

    pub fn with_vms(client: Client, vms: usize) -> Self {
        Self::with_options(client, Options { vms, ..Options::default() })
    }

    pub fn with_options(client: Client, options: Options) -> Self {
        let variable = match client {
            Client::Terraform => "GLEBE_TEST_TERRAFORM",
            Client::Tofu => "GLEBE_TEST_TOFU",
        };
        let program = path_from(variable);
        let lab = Lab::with_options(options);
        // An override needs no `init`, and spares the client hashing the binary at every command.
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_glebe"), lab.home().join("terraform-provider-glebe")).unwrap();
        let overrides = format!("dev_overrides {{\n \"terraform.local/glebe/glebe\" = {:?}\n }}", lab.home());
        lab.write("client.rc", &format!("provider_installation {{\n {overrides}\n}}\n"));
        lab.write("versions.tf", REQUIREMENTS);
        Self { lab, program }
    }

    pub fn configure(&self, configuration: &str) -> &Self {
        self.lab.write("main.tf", &configuration.replace(';', "\n"));
        self
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.lab.command(&self.program);
        command.args(arguments.split_whitespace()).env("TF_CLI_CONFIG_FILE", self.lab.home().join("client.rc"));
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_CLI_ARGS", "-no-color"), ("TF_INPUT", "0")]);
        // The clients spend much of their short lives on garbage, idle threads and keys. The tests of `tfplugin`, of the
        // manual and of the release keep the TLS.
        command.envs([("GOGC", "off"), ("GOMAXPROCS", "1"), ("TF_DISABLE_PLUGIN_TLS", "1")]);
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        Output::of(&mut self.command(arguments))
    }

    pub fn try_apply(&self) -> Output {
        self.run("apply -auto-approve")
    }

    pub fn destroy(&self) -> Output {
        self.run("destroy -auto-approve")
    }

    /// Applies a configuration, and requires that nothing is left to do.
    #[track_caller]
    pub fn apply(&self, configuration: &str) -> Output {
        let output = self.configure(configuration).try_apply().succeeds();
        self.assert_settled();
        output
    }

    #[track_caller]
    pub fn assert_settled(&self) {
        self.run("plan -detailed-exitcode").succeeds();
    }

    /// Saves a plan for a configuration and returns its part for `address`.
    #[track_caller]
    pub fn plan_of(&self, address: &str, configuration: &str) -> Plan {
        let output = self.configure(configuration).run("plan -out=saved").succeeds();
        let changes = self.run("show -json saved").succeeds().json()["resource_changes"].take();
        let mut changes = changes.as_array().cloned().unwrap_or_default().into_iter();
        Plan { output, change: changes.find(|change| change["address"] == address).unwrap()["change"].take() }
    }

    #[track_caller]
    pub fn plan(&self, configuration: &str) -> Plan {
        self.plan_of("glebe_vm.db", configuration)
    }

    /// Requires that a plan changes the VM in place and announces exactly these sentences, then applies that plan.
    #[track_caller]
    pub fn change(&self, configuration: &str, sentences: &[&str]) {
        let plan = self.plan(configuration);
        assert_eq!(plan.change["actions"], serde_json::json!(["update"]), "{}", plan.output);
        assert_eq!(plan.sentences(), sentences);
        self.run("apply saved").succeeds();
        self.assert_settled();
    }

    /// Requires that planning fails, and writes nothing.
    #[track_caller]
    pub fn refuses(&self, configuration: &str) -> Output {
        self.lab.journal().clear();
        let output = self.configure(configuration).run("plan").fails();
        assert_eq!(self.lab.writes(), [""; 0]);
        output
    }

    pub fn state_text(&self) -> String {
        std::fs::read_to_string(self.lab.home().join("terraform.tfstate")).unwrap_or_default()
    }

    /// The stored instance of a resource, or null.
    pub fn instance(&self, address: &str) -> Value {
        let state: Value = serde_json::from_str(&self.state_text()).unwrap_or_default();
        let address_of = |resource: &Value| {
            let prefix = if resource["mode"] == "data" { "data." } else { "" };
            format!("{prefix}{}.{}", resource["type"].as_str().unwrap(), resource["name"].as_str().unwrap())
        };
        let resource =
            state["resources"].as_array().into_iter().flatten().find(|resource| address_of(resource) == address);
        resource.map(|resource| resource["instances"][0].clone()).unwrap_or_default()
    }

    pub fn stored(&self, address: &str) -> Value {
        self.instance(address)["attributes"].clone()
    }

    pub fn db(&self) -> Value {
        self.stored("glebe_vm.db")
    }

    /// The aliases in one of the VM's lists of disks.
    pub fn aliases(&self, attribute: &str) -> Vec<String> {
        self.db()[attribute].as_array().unwrap().iter().map(|disk| disk["alias"].as_str().unwrap().to_owned()).collect()
    }
}
