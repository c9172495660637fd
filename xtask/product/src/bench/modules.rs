//! Times a run over VMs with nothing to change: both clients with Glebe, and Ansible with `ovirt_vm`.

use std::path::Path;

use anyhow::{Result, ensure};
use glebe_lab::ovirt::{Engine, Options};

use super::measure::{Times, output};
use super::score::{Goal, Score};
use super::vms::{AGAINST, Bench, CLIENTS};
use super::{glebe, install};

pub fn run(ansible: &Path, vms: usize, runs: u8) -> Result<Vec<Score>> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let start = || Bench::new(runtime.block_on(Engine::start(Options { vms, ..Options::default() }))?);

    let bench = start()?;
    bench.write("hosts.ini", &format!("vm[0001:{vms:04}]\n"))?;
    let mut playbook = bench.command(&ansible.join("ansible-playbook"), "-i hosts.ini");
    playbook.arg(crate::root().join("bench/vms.yml")).env("ANSIBLE_CONFIG", crate::root().join("bench/ansible.cfg"));
    playbook.env("LC_ALL", "C.UTF-8").envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    // Each with a word that its output must hold once for every VM.
    let mut rows = vec![("`ansible-playbook`".to_owned(), bench, playbook, " changed=0 ", Times::default())];
    for name in CLIENTS {
        let (client, bench) = (install("tool.sh", &[name])?, start()?);
        bench.import(&client, &glebe(), vms)?;
        let apply = bench.command(&client, "apply -auto-approve");
        rows.push((format!("`{name} apply`"), bench, apply, "Refreshing state", Times::default()));
    }
    for round in 0..=runs {
        for (name, bench, command, word, times) in &mut rows {
            bench.engine.journal().clear();
            let printed = if round == 0 { output(command)? } else { times.record(|| output(command))? };
            let is_settled = printed.matches(*word).count() == vms && !printed.contains("will be updated");
            ensure!(is_settled, "{name} found something to change:\n{printed}");
        }
    }

    println!("{vms} VMs with nothing to change, {runs} runs after one to warm up:\n");
    println!("| Tool | Median | Range | Requests | Speed |\n|---|---|---|---|---|");
    let speed = |times: &Times| rows[0].4.median() / times.median();
    for (name, bench, _, _, times) in &rows {
        println!("| {name} | {times} | {} | {:.0}× |", bench.engine.journal().requests().len(), speed(times));
    }
    let least = rows[1..].iter().map(|row| speed(&row.4)).fold(f64::INFINITY, f64::min);
    Ok(vec![Score::new("VM apply: times as fast as `ovirt_vm`, at worst", AGAINST, least, Goal::AtLeast(20.0))])
}
