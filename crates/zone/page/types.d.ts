// As much of the zone's API as the page reads.

interface Stock { capacity: number; free: number }
interface Room { cpus: Stock; memory: Stock }
interface ZoneLink { name: string; id: string; online: boolean }
interface ZoneNode {
  id: string;
  name: string;
  summary: { hosts: number };
  room: Room;
  trouble: string | null;
  links: ZoneLink[];
}
interface Info { name: string; nodes: ZoneNode[] }
interface Identity { name: string; token: { name: string; project: string | null } }
interface Gap { zone: string; reason: string }
interface Page<T> { items: T[]; next: string | null; missing?: Gap[] }
interface Host {
  name: string;
  site: string | null;
  cluster: string | null;
  cpus: number;
  memory: number;
  room: Room | null;
  free_disk: number | null;
}

interface Named { name: string }
interface Hardware { sockets: number; cores: number; threads: number; memory: number }
interface Summary { name: string; status: string; host?: Named; hardware: Hardware }
interface Listed {
  id: string;
  name: string;
  project: string;
  zone: string;
  summary: (Summary & { reboot_required: boolean }) | null;
}
interface Vm extends Summary {
  description: string;
  cluster: Named;
  template?: Named;
  staged?: Hardware;
  other_staged: string[];
  tags: string[];
  ip_addresses: string[];
  location?: { zone: string; platform: string };
}
interface VmView { project: string; vm: Vm }

type Unit = "percent" | "bytes_per_second";
interface Series { unit: Unit; current: number | null; average: (number | null)[]; maximum: (number | null)[] }
interface Chart { start: number; step: number; series: Record<string, Series>; warnings: string[] }

/** What is shown. It is kept in the address, so that it can be linked to. */
interface Place { zone: string; view: string; vm: string; span: string }
/** One part of the page, which stays on it and is told where the reader is. */
interface View { element: HTMLElement; show(place: Place): Promise<void> }
