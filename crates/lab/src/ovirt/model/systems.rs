//! The operating systems that the engine knows, and what it demands of a VM that runs one.

use Firmware::{I440fx, Q35, SecureBoot};
use Tpm::{Required, Supported, Unsupported};

pub struct System {
    pub id: u32,
    pub name: &'static str,
    pub title: &'static str,
    pub architecture: &'static str,
    pub newest_firmware: Firmware,
    pub tpm: Tpm,
    pub minimum_cpus: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Firmware {
    I440fx,
    Q35,
    SecureBoot,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tpm {
    Unsupported,
    Supported,
    Required,
}

const fn system(id: u32, name: &'static str, title: &'static str, newest_firmware: Firmware, tpm: Tpm) -> System {
    System { id, name, title, architecture: System::NATIVE, newest_firmware, tpm, minimum_cpus: 1 }
}

const fn foreign(id: u32, name: &'static str, title: &'static str, architecture: &'static str, tpm: Tpm) -> System {
    System { architecture, ..system(id, name, title, I440fx, tpm) }
}

pub static SYSTEMS: [System; 61] = [
    system(0, "other", "Other OS", SecureBoot, Unsupported),
    system(1, "windows_xp", "Windows XP", I440fx, Unsupported),
    system(3, "windows_2003", "Windows 2003", I440fx, Unsupported),
    system(4, "windows_2008", "Windows 2008", SecureBoot, Unsupported),
    system(5, "other_linux", "Linux", SecureBoot, Unsupported),
    system(7, "rhel_5", "Red Hat Enterprise Linux 5.x", I440fx, Unsupported),
    system(8, "rhel_4", "Red Hat Enterprise Linux 4.x", I440fx, Unsupported),
    system(9, "rhel_3", "Red Hat Enterprise Linux 3.x", I440fx, Unsupported),
    system(10, "windows_2003x64", "Windows 2003 x64", I440fx, Unsupported),
    system(11, "windows_7", "Windows 7", Q35, Unsupported),
    system(12, "windows_7x64", "Windows 7 x64", Q35, Unsupported),
    system(13, "rhel_5x64", "Red Hat Enterprise Linux 5.x x64", I440fx, Unsupported),
    system(14, "rhel_4x64", "Red Hat Enterprise Linux 4.x x64", I440fx, Unsupported),
    system(15, "rhel_3x64", "Red Hat Enterprise Linux 3.x x64", I440fx, Unsupported),
    system(16, "windows_2008x64", "Windows 2008 x64", SecureBoot, Unsupported),
    system(17, "windows_2008R2x64", "Windows 2008 R2 x64", SecureBoot, Unsupported),
    system(18, "rhel_6", "Red Hat Enterprise Linux 6.x", SecureBoot, Unsupported),
    system(19, "rhel_6x64", "Red Hat Enterprise Linux 6.x x64", SecureBoot, Unsupported),
    system(20, "windows_8", "Windows 8", SecureBoot, Supported),
    system(21, "windows_8x64", "Windows 8 x64", SecureBoot, Supported),
    system(23, "windows_2012x64", "Windows 2012 x64", SecureBoot, Supported),
    system(24, "rhel_7x64", "Red Hat Enterprise Linux 7.x x64", SecureBoot, Supported),
    system(25, "windows_2012R2x64", "Windows 2012R2 x64", SecureBoot, Supported),
    system(26, "windows_10", "Windows 10", SecureBoot, Supported),
    system(27, "windows_10x64", "Windows 10 x64", SecureBoot, Supported),
    system(28, "rhel_atomic7x64", "Red Hat Atomic 7.x x64", SecureBoot, Supported),
    system(29, "windows_2016x64", "Windows 2016 x64", SecureBoot, Supported),
    system(30, "rhel_8x64", "Red Hat Enterprise Linux 8.x x64", SecureBoot, Supported),
    system(31, "windows_2019x64", "Windows 2019 x64", SecureBoot, Supported),
    system(33, "other_linux_kernel_4", "Other Linux (kernel 4.x)", SecureBoot, Supported),
    system(34, "rhel_9x64", "Red Hat Enterprise Linux 9.x x64", SecureBoot, Supported),
    system(35, "rhcos_x64", "Red Hat Enterprise Linux CoreOS", SecureBoot, Supported),
    System { minimum_cpus: 2, ..system(36, "windows_11", "Windows 11", SecureBoot, Required) },
    system(37, "windows_2022", "Windows 2022", SecureBoot, Supported),
    system(38, "windows_2025", "Windows 2025", SecureBoot, Supported),
    system(39, "rhel_10x64", "Red Hat Enterprise Linux 10.x x64", SecureBoot, Supported),
    system(1193, "sles_11", "SUSE Linux Enterprise Server 11+", SecureBoot, Unsupported),
    system(1252, "ubuntu_12_04", "Ubuntu Precise Pangolin LTS", SecureBoot, Unsupported),
    system(1253, "ubuntu_12_10", "Ubuntu Quantal Quetzal", SecureBoot, Unsupported),
    system(1254, "ubuntu_13_04", "Ubuntu Raring Ringtails", SecureBoot, Unsupported),
    system(1255, "ubuntu_13_10", "Ubuntu Saucy Salamander", SecureBoot, Unsupported),
    system(1256, "ubuntu_14_04", "Ubuntu Trusty Tahr LTS+", SecureBoot, Unsupported),
    system(1257, "ubuntu_18_04", "Ubuntu Bionic Beaver LTS+", SecureBoot, Unsupported),
    system(1300, "debian_7", "Debian 7+", SecureBoot, Unsupported),
    system(1301, "debian_9", "Debian 9+", SecureBoot, Unsupported),
    system(1500, "freebsd", "FreeBSD 9.2", SecureBoot, Unsupported),
    system(1501, "freebsdx64", "FreeBSD 9.2 x64", SecureBoot, Unsupported),
    foreign(1001, "other_ppc64", "Other OS", "ppc64", Unsupported),
    foreign(1002, "other_linux_ppc64", "Linux", "ppc64", Unsupported),
    foreign(1003, "rhel_6_ppc64", "Red Hat Enterprise Linux up to 6.8", "ppc64", Unsupported),
    foreign(1007, "rhel_6_9_plus_ppc64", "Red Hat Enterprise Linux 6.9+", "ppc64", Unsupported),
    foreign(1004, "sles_11_ppc64", "SUSE Linux Enterprise Server 11", "ppc64", Unsupported),
    foreign(1005, "ubuntu_14_04_ppc64", "Ubuntu Trusty Tahr LTS+", "ppc64", Unsupported),
    foreign(1006, "rhel_7_ppc64", "Red Hat Enterprise Linux 7.x", "ppc64", Supported),
    foreign(1008, "rhel_8_ppc64", "Red Hat Enterprise Linux 8.x", "ppc64", Supported),
    foreign(1009, "rhel_9_ppc64", "Red Hat Enterprise Linux 9.x", "ppc64", Supported),
    foreign(2001, "other_s390x", "Other OS", "s390x", Unsupported),
    foreign(2002, "other_linux_s390x", "Linux", "s390x", Unsupported),
    foreign(2003, "rhel_7_s390x", "Red Hat Enterprise Linux 7.x", "s390x", Supported),
    foreign(2004, "sles_12_s390x", "SUSE Linux Enterprise Server 12", "s390x", Unsupported),
    foreign(2005, "ubuntu_16_04_s390x", "Ubuntu Xenial Xerus LTS+", "s390x", Unsupported),
];

impl System {
    /// The architecture of every cluster.
    pub const NATIVE: &str = "x86_64";

    /// The engine has no error for a name that it does not know: that is `other`.
    pub fn named(name: &str) -> &'static Self {
        SYSTEMS.iter().find(|system| system.name.eq_ignore_ascii_case(name)).unwrap_or(&SYSTEMS[0])
    }

    pub fn is_windows(&self) -> bool {
        self.name.starts_with("windows")
    }

    /// Only Linux lets go of a CPU while it runs.
    pub fn unplugs_cpus(&self) -> bool {
        !(self.is_windows() || self.name == "other" || self.name.starts_with("freebsd"))
    }
}
