// One VM: what it is, and its charts.

import { get } from "./api.js";
import { chartPanel } from "./chart.js";
import { fill, html, notice, status } from "./dom.js";
import { cpus, size } from "./format.js";
import { address } from "./place.js";

const SPANS = { "1h": "Hour", "6h": "6 hours", "1d": "Day", "1w": "Week", "31d": "Month", "2y": "2 years" };

/** @param {Vm} vm */
function staged({ hardware, staged, other_staged }) {
  const next = staged ?? hardware;
  const changes = [
    cpus(next) !== cpus(hardware) && `CPUs from ${cpus(hardware)} to ${cpus(next)}`,
    next.memory !== hardware.memory && `memory from ${size(hardware.memory)} to ${size(next.memory)}`,
    ...other_staged,
  ].filter(Boolean);
  const waits = staged !== undefined || changes.length > 0;
  return waits && notice(`it waits for a reboot to change ${changes.join(", ") || "its hardware"}`);
}

/** @param {VmView} view */
function facts({ vm, project }) {
  const all = {
    Zone: vm.location?.zone,
    Cluster: vm.cluster.name,
    Host: vm.host?.name,
    Project: project,
    CPUs: cpus(vm.hardware),
    Memory: size(vm.hardware.memory),
    Template: vm.template?.name,
    Addresses: vm.ip_addresses.join(", "),
    Tags: vm.tags.join(", "),
  };
  const pairs = Object.entries(all).map(([term, text]) => text && html("div", {}, html("dt", {}, term), html("dd", {}, text)));
  return [
    html("div", { class: "title" }, html("h1", {}, vm.name), status(vm.status)),
    vm.description && html("p", { id: "description" }, vm.description),
    staged(vm),
    html("dl", { class: "card" }, ...pairs),
  ];
}

/**
 * @param {(id: string) => string | undefined} nameOf for a VM whose site cannot be asked
 * @returns {View}
 */
export function vmDetail(nameOf) {
  const [about, spans, warnings] = [html("div"), html("nav", { class: "spans", "aria-label": "Span" }), html("div")];
  const panels = [
    chartPanel("CPU", { cpu: "busy" }),
    chartPanel("Disk", { disk_read: "read", disk_write: "write" }),
    chartPanel("Network", { network_in: "in", network_out: "out" }),
  ];
  const charts = html("div", { class: "charts" }, ...panels.map((panel) => panel.element));
  const element = html("section", { id: "vm" }, about, spans, warnings, charts);
  /** @type {Place | undefined} */
  let wanted;

  /** The two parts load apart, since history is there also while the VM's site is down. @param {Place} place */
  async function show(place) {
    if (wanted?.vm !== place.vm) {
      fill(about, html("p", { class: "quiet" }, "Loading…"));
      fill(warnings);
      charts.hidden = true;
    }
    wanted = place;
    const link = (/** @type {[string, string]} */ [span, name]) =>
      html("a", { href: address({ ...place, span }), "aria-current": span === place.span && "true" }, name);
    fill(spans, ...Object.entries(SPANS).map(link));

    const path = `vms/${encodeURIComponent(place.vm)}`;
    const showFacts = async () => {
      const title = () => html("div", { class: "title" }, html("h1", {}, nameOf(place.vm) ?? place.vm));
      const content = await get(path).then(facts, (error) => [title(), notice(error)]);
      if (wanted?.vm === place.vm) fill(about, ...content);
    };
    const showCharts = async () => {
      /** @type {Chart | Error} */
      const chart = await get(`${path}/metrics`, { span: place.span }).catch((error) => error);
      if (wanted?.vm !== place.vm || wanted.span !== place.span) return;
      charts.hidden = chart instanceof Error;
      fill(warnings, ...(chart instanceof Error ? [`no charts: ${chart.message}`] : chart.warnings).map(notice));
      if (!(chart instanceof Error)) for (const panel of panels) panel.show(chart);
    };
    await Promise.all([showFacts(), showCharts()]);
  }
  return { element, show };
}
