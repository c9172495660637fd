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
  id: string;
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
interface Summary { name: string; status: string; cluster: Named; host?: Named; hardware: Hardware }
interface Listed {
  id: string;
  name: string;
  project: string;
  zone: string;
  unmanaged?: boolean;
  summary: (Summary & { reboot_required: boolean }) | null;
}
interface Vm extends Summary {
  description: string;
  template?: Named;
  tags: string[];
  ip_addresses: string[];
  location?: { zone: string; platform: string };
}
interface VmView { project: string; vm: Vm; unmanaged?: boolean; pending_changes?: string[] }

type Unit = "percent" | "bytes" | "bytes_per_second";
interface Series { unit: Unit; current: number | null; average: (number | null)[]; maximum: (number | null)[] }
interface Chart { start: number; step: number; series: Record<string, Series>; warnings: string[] }

/** What is shown. It is kept in the address, so that it can be linked to. */
interface Place {
  zone: string;
  view: string;
  search: string;
  /** `yes` for only the VMs that wait for a reboot. */
  waiting: string;
  /** `yes` or `no`, or empty for both. */
  managed: string;
  /** A column's key, after a `-` if it descends. */
  sort: string;
  page: string;
  /** The row to come back to. */
  row: string;
  vm: string;
  span: string;
  /** The moment at which the charts are read, in seconds since 1970. */
  at: string;
}

/** What a view is given. */
interface Surroundings {
  identity: Identity;
  root(): import("./tree.js").Branch | undefined;
  /** Draws the page again, from what has been read. */
  redraw(): void;
}

/** What a view says of that which it has drawn. */
interface Drawn {
  title: string;
  /** When it was asked of the zone. */
  readAt: number | undefined;
  /** Whether more is coming that will move it. */
  isLoading: boolean;
}

/** One part of the page. It keeps what it has read when a later reading fails. */
interface View {
  element: HTMLElement;
  /** Asks the zone, and redraws. Unless it is urgent, a view may skip a reading that costs much. */
  read(place: Place, isUrgent: boolean): void;
  draw(place: Place): Drawn;
}
