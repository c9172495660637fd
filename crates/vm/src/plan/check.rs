//! Checks a spec against a platform's rules, whatever the VM looks like.

use glebe_core::Size;
use glebe_reconcile::looks_marked;

use crate::features::Settings;
use crate::{Argument, CloudInit, DiskKey, NameRule, Problem, Rules, Subject, Vm, VmSpec};

/// The rules for names hold only for those that `vm` does not have already.
pub(crate) fn check(rules: &Rules, spec: &VmSpec, vm: Option<&Vm>) -> Vec<Problem> {
    let platform = rules.platform;
    let mut problems: Vec<_> =
        used_arguments(spec.clone()).into_iter().filter_map(|subject| rules.lack_of(subject)).collect();

    let name = |rule: &NameRule, name: &str, subject: Subject| {
        rule.objection(name).map(|message| Problem::new(subject, message, format!("That is the rule of `{platform}`.")))
    };
    let new_name = spec.name.as_ref().filter(|name| vm.is_none_or(|vm| vm.name != **name));
    problems.extend(new_name.and_then(|text| name(&rules.vm_name, text, Argument::Name.into())));
    let new_nics = spec.nics.iter().filter(|nic| vm.is_none_or(|vm| vm.nic(&nic.name).is_none()));
    problems.extend(new_nics.filter_map(|nic| name(&rules.nic_name, &nic.name, Argument::Nic.of(&nic.name))));
    for disk in &spec.disks {
        if let DiskKey::Create(alias) = &disk.key {
            problems.extend(name(&rules.disk_alias, alias, Argument::DiskAlias.of(alias)));
        }
    }
    problems.extend(spec.description.as_ref().and_then(|text| check_description(rules, text, Argument::Description)));
    problems.extend(spec.comment.as_ref().and_then(|text| check_free_text(text, Argument::Comment)));

    let hardware = &spec.hardware;
    let sizes = [
        (Argument::Memory, hardware.memory),
        (Argument::MaximumMemory, hardware.maximum_memory),
        (Argument::GuaranteedMemory, hardware.guaranteed_memory),
    ];
    problems.extend(sizes.into_iter().filter_map(|(argument, size)| check_size(rules, size?, argument.into())));
    let counts = [
        (Argument::CpuCores, hardware.cores, rules.most_cores),
        (Argument::CpuThreads, hardware.threads, rules.most_threads),
    ];
    for (argument, count, most) in counts {
        if count.is_some_and(|count| count > most) {
            let message = format!("`{}` is at most {most} on `{platform}`", argument.name());
            problems.push(Problem::new(argument, message, "Use more sockets instead."));
        }
    }
    problems
}

/// The platform would round such a size, and the result would never match the spec.
pub(crate) fn check_size(rules: &Rules, size: Size, subject: Subject) -> Option<Problem> {
    let step = rules.size_step;
    (!size.is_multiple_of(step)).then(|| {
        let message = format!("`{}` must be a multiple of {step}, and {size} is not", subject.argument.name());
        Problem::new(subject, message, format!("The next is \"{}\".", Size(size.0.next_multiple_of(step.0))))
    })
}

pub(crate) fn check_description(rules: &Rules, text: &str, argument: Argument) -> Option<Problem> {
    if let Some(symbol) = text.chars().find(|c| rules.plain_descriptions && !c.is_ascii() && !c.is_alphabetic()) {
        let message = format!("`{}` does not allow `{symbol}` in a `description`", rules.platform);
        return Some(Problem::new(argument, message, "Use only ASCII and letters."));
    }
    let longest = rules.longest_description;
    let too_long =
        || Problem::new(argument, format!("`description` is longer than {longest} characters"), "Shorten it.");
    (text.chars().count() > longest).then(too_long).or_else(|| check_free_text(text, argument))
}

fn check_free_text(text: &str, argument: Argument) -> Option<Problem> {
    // Platforms keep their settings in XML, which has no way to write these.
    let is_unwritable =
        |c: &char| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    if let Some(control) = text.chars().find(is_unwritable) {
        let message = format!("`{}` holds the control character {control:?}", argument.name());
        return Some(Problem::new(argument, message, "Remove it."));
    }
    looks_marked(text).then(|| {
        let message = format!("`{}` must not begin with `[glebe:`", argument.name());
        Problem::new(argument, message, "Glebe marks its unfinished work that way.")
    })
}

fn used_arguments(mut spec: VmSpec) -> Vec<Subject> {
    fn set(settings: Settings<'_>) -> impl Iterator<Item = Argument> {
        settings.into_iter().filter(|(_, value)| value.is_set()).map(|(argument, _)| argument)
    }
    let blocks = [
        spec.cloud_init.as_ref().map(CloudInit::argument),
        spec.placement.as_ref().map(|_| Argument::Placement),
        spec.cloud_instance.as_ref().map(|_| Argument::CloudInstance),
    ];
    let is_universal = |argument: &Argument| matches!(argument, Argument::Name | Argument::DeleteProtected);
    let own = set(spec.settings()).filter(|argument| !is_universal(argument));
    let mut used: Vec<Subject> = own.chain(blocks.into_iter().flatten()).map(Subject::from).collect();
    for mut disk in spec.disks {
        let key = disk.key.text().to_owned();
        used.extend([Argument::Disk].into_iter().chain(set(disk.settings())).map(|argument| argument.of(&key)));
    }
    for mut nic in spec.nics {
        let (name, port) = (nic.name.clone(), nic.port.is_required.then_some(Argument::PortSecurity));
        used.extend([Argument::Nic].into_iter().chain(set(nic.settings())).chain(port).map(|it| it.of(&name)));
    }
    used
}
