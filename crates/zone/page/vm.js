// One VM: what it is, and its charts.

import { Fault, Silence, get, pathOfVm } from "./api.js";
import { chartPanel } from "./chart.js";
import { badge, fill, html, notices, status } from "./dom.js";
import { count, cpus, exactSize } from "./format.js";
import { SPANS, address, amend, here, isWithin } from "./place.js";
import { offlineWays } from "./tree.js";

/** @param {VmView} view */
function facts({ vm, project, pending_changes = [] }) {
  const all = {
    Zone: vm.location?.zone,
    Cluster: vm.cluster.name,
    Host: vm.host?.name,
    Project: project,
    CPUs: count(cpus(vm.hardware)),
    Memory: exactSize(vm.hardware.memory),
    Template: vm.template?.name,
    Addresses: vm.ip_addresses.join(", "),
    Tags: vm.tags.join(", "),
  };
  const pairs = Object.entries(all).map(
    ([term, text]) => text && html("div", {}, html("dt", {}, term), html("dd", {}, text)),
  );
  const changes = html("ul", {}, ...pending_changes.map((change) => html("li", {}, change)));
  return [
    vm.description && html("p", { id: "description" }, vm.description),
    pending_changes.length > 0 && html("div", { id: "pending" }, "It waits for a reboot to change:", changes),
    html("dl", { class: "card" }, ...pairs),
  ];
}

/**
 * The last answer to one question, which stays when asking again fails.
 * @template T
 * @param {() => void} redraw
 */
function lastAnswer(redraw) {
  /** @type {{ question?: string, value?: T, readAt?: number, failure?: Error }} */
  let last = {};
  /** @type {(path: string, query?: Record<string, string>) => Promise<void>} */
  async function ask(path, query) {
    const [question, readAt] = [JSON.stringify([path, query]), Date.now()];
    if (last.question !== question) last = { question };
    const answer = last;
    await get(path, query).then(
      (value) => Object.assign(answer, { value, readAt, failure: undefined }),
      (failure) => Object.assign(answer, { failure }),
    );
    redraw();
  }
  return { ask, get: () => last };
}

/**
 * @param {Surroundings} surroundings
 * @param {import("./listing.js").Listing} listing which knows the name of a VM whose site cannot be asked
 * @returns {View}
 */
export function vmDetail({ root, redraw }, listing) {
  const [heading, troubles, about] = [html("div", { class: "title" }), html("div"), html("div")];
  const [spans, warnings] = [html("nav", { class: "spans", "aria-label": "Span" }), html("div")];
  /** @type {number | null} the moment under the pointer, which counts over that in the address while it is there */
  let pointed = null;
  /** @type {import("./chart.js").Reader} */
  const reader = {
    moment: () => pointed ?? (here().at ? Number(here().at) : null),
    point(moment) {
      pointed = moment;
      for (const panel of panels) panel.drawReading();
    },
    keep(moment) {
      pointed = null;
      amend({ at: `${moment}` });
      redraw();
    },
  };
  const panels = [
    chartPanel("CPU", { cpu: "busy" }, reader),
    chartPanel("Memory", { memory: "used" }, reader),
    chartPanel("Disk", { disk_read: "read", disk_write: "write" }, reader),
    chartPanel("Network", { network_in: "in", network_out: "out" }, reader),
  ];
  const charts = html("div", { class: "charts" }, ...panels.map((panel) => panel.element));
  const element = html("section", { id: "vm" }, heading, troubles, about, spans, warnings, charts);
  // The two load apart, since history is there also while the VM's site is down.
  const present = /** @type {ReturnType<typeof lastAnswer<VmView>>} */ (lastAnswer(redraw));
  const past = /** @type {ReturnType<typeof lastAnswer<Chart>>} */ (lastAnswer(redraw));

  /** @param {Place} place */
  async function read({ vm, span }) {
    past.ask(`${pathOfVm(vm)}/metrics`, { span });
    await present.ask(pathOfVm(vm));
    if (!present.get().value && listing.readAt === undefined) listing.read(false);
  }

  /** @param {Place} place */
  function drawSpans(place) {
    const link = (/** @type {[string, string]} */ [span, name]) => {
      const href = address({ ...place, span, at: "" });
      return html(
        "a",
        { id: `span-${span}`, href, "data-amends": "", "aria-current": span === place.span && "true" },
        name,
      );
    };
    const latest = html(
      "a",
      { id: "latest", href: address({ ...place, at: "" }), "data-amends": "" },
      "Show the latest",
    );
    latest.classList.toggle("unseen", !place.at);
    fill(spans, ...Object.entries(SPANS).map(link), latest);
  }

  /** @param {Place} place */
  function draw(place) {
    const [{ value: view, failure, readAt }, { value: chart, failure: chartFailure }] = [present.get(), past.get()];
    const listed = view ? undefined : listing.vms.find(({ id }) => id === place.vm);
    const [name, zone] = [view?.vm.name ?? listed?.name, view?.vm.location?.zone ?? listed?.zone];
    const offline = offlineWays(root()).find((way) => zone !== undefined && isWithin(zone, way));
    const code = failure instanceof Fault ? failure.code : undefined;
    const isCutOff = offline !== undefined || (failure && !(failure instanceof Silence));
    const isGone = code === "deleted" || code === "unknown";
    const state = isGone ? code : isCutOff && code !== "busy" ? "unreachable" : view?.vm.status;
    const title = name ?? (failure ? `VM ${place.vm}` : "Loading…");

    fill(
      heading,
      html("h1", {}, title),
      state && status(state),
      (view ?? listed)?.unmanaged && badge("plain", "unmanaged"),
    );
    const trouble = offline === undefined ? failure : `zone ${offline} is offline, so this VM cannot be asked`;
    fill(troubles, ...notices([trouble]));
    fill(about, ...(view ? facts(view) : []));
    drawSpans(place);
    spans.hidden = isGone && !chart;
    fill(warnings, ...notices([!trouble && chartFailure, ...(chart?.warnings ?? [])]));
    // Another span's charts stay in place, unseen, so that the page does not jump while this one loads.
    charts.classList.toggle("unseen", !chart);
    if (chart) for (const panel of panels) panel.draw(chart);
    return { title, readAt, isLoading: !(view || failure) || !(chart || chartFailure) };
  }
  return { element, read, draw };
}
