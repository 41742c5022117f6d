// @ts-check
// Every page works without this script. It adds live updates, filters that apply at once, keys and the theme switch.
"use strict";

const TYPING_PAUSE_MS = 150;
const RECONNECT_MS = 5000;
const SECOND_LOOK_MS = 2000;
const MOST_LOG_LINES = 5000;
const root = document.documentElement;

root.classList.add("scripted");
try {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {
  // Storage is blocked, so the system's theme applies.
}

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

// Live updates

/** @type {EventSource | undefined} */
let stream;
let reconnection = 0;

/**
 * A node with no id is known by its tag and its first class, which other changes leave alone.
 * @param {Node} node
 */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.id || node.classList[0] : ""}`;

/**
 * Makes `shown` like `fresh` in place, so that focus, scrolling, open sections and typed text stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "inert" || value === shown.getAttribute(name)) continue;
    if (name === "value" && shown.matches("[name=shown]")) pause(shown.closest("form"));
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  // An open menu would close, and change under the pointer.
  if (shown instanceof HTMLSelectElement && shown === document.activeElement) return;
  // A log grows by events of its own, and stays to be read when its Pod has gone.
  if (shown.id === "tab" && document.getElementById("log")) return;

  const spare = Map.groupBy(shown.childNodes, identity);
  const pairs = [...fresh.childNodes].map((child) => ({ child, twin: spare.get(identity(child))?.shift() }));
  // What goes is removed first, so that what stays need not move.
  for (const spent of [...spare.values()].flat()) spent.remove();
  let next = shown.firstChild;
  for (const { child, twin } of pairs) {
    if (twin === next) next = twin.nextSibling;
    else shown.insertBefore(twin ?? child, next);
    if (twin) morph(twin, child);
  }
}

/**
 * What a button approves has just changed, so a click that was meant for the old must not land.
 * @param {HTMLFormElement | null} form
 */
function pause(form) {
  form?.setAttribute("inert", "");
  setTimeout(() => form?.removeAttribute("inert"), SECOND_LOOK_MS);
}

/** @param {MessageEvent<string>} event */
function update(event) {
  const [focused, hadLog] = [document.activeElement, document.getElementById("log")];
  for (const html of /** @type {string[]} */ (JSON.parse(event.data))) {
    const template = document.createElement("template");
    template.innerHTML = html;
    const fresh = template.content.firstElementChild;
    const shown = fresh && document.getElementById(fresh.id);
    if (!shown) continue;
    tellTimes(template.content);
    morph(shown, fresh);
  }
  document.body.dataset.version = event.lastEventId;
  // A row that has moved has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  keepOneTabStop();
  if (!hadLog && document.getElementById("log")) connect();
}

/** @param {MessageEvent<string>} event */
function extendLog(event) {
  const log = document.getElementById("log");
  if (!log) return;
  const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 8;
  const { lines, isFirst } = /** @type {{lines: string[], isFirst: boolean}} */ (JSON.parse(event.data));
  if (isFirst) log.replaceChildren();
  log.classList.remove("ended");
  log.append(...lines.map((textContent) => Object.assign(document.createElement("span"), { textContent })));
  while (log.childElementCount > MOST_LOG_LINES) log.firstElementChild?.remove();
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

/** @param {"Live" | "Reconnecting"} words */
function tellConnection(words) {
  const status = document.getElementById("connection");
  if (!status || status.textContent === words) return;
  status.textContent = words;
  status.className = words === "Live" ? "on" : "off";
}

/** A hidden tab gives up its stream: it spares the server, and browsers allow few connections. */
function connect() {
  stream?.close();
  clearTimeout(reconnection);
  const version = document.body.dataset.version;
  if (!version || document.hidden) return;
  const address = new URL(location.href);
  address.searchParams.set("live", version);
  const container = document.getElementById("log")?.dataset.container;
  if (container) address.searchParams.set("follow", container);
  const source = (stream = new EventSource(address));
  source.addEventListener("open", () => tellConnection("Live"));
  source.addEventListener("parts", update);
  source.addEventListener("log", extendLog);
  source.addEventListener("end", () => document.getElementById("log")?.classList.add("ended"));
  source.addEventListener("error", async () => {
    const isRefused = source.readyState === EventSource.CLOSED;
    source.close();
    tellConnection("Reconnecting");
    reconnection = setTimeout(connect, isRefused ? RECONNECT_MS : RECONNECT_MS / 5);
    if (!isRefused) return;
    // If the login has ended, the page itself now leads to the login form.
    const reply = await fetch(location.href, { redirect: "manual" }).catch(() => undefined);
    if (reply?.type === "opaqueredirect") location.reload();
  });
}

// Filters

let typing = 0;

/** @param {HTMLFormElement} form */
function applyFilters(form) {
  if ("reload" in form.dataset) return form.submit();
  const chosen = [...new FormData(form)].filter(([, value]) => value !== "");
  const address = new URL(location.pathname, location.href);
  address.search = new URLSearchParams(chosen.map(([name, value]) => [name, String(value)])).toString();
  history.replaceState(null, "", address);
  connect();
}

/** @param {Event} event */
function onFilter(event) {
  const form = event.target instanceof Element && event.target.closest("form.filters");
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  clearTimeout(typing);
  typing = setTimeout(() => applyFilters(form), event.target instanceof HTMLInputElement ? TYPING_PAUSE_MS : 0);
}

// Keys

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** Tab passes the grid's cells in one step, and arrows move among them. */
function keepOneTabStop() {
  const cells = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".grid .cell"))];
  const stop = cells.find((cell) => cell === document.activeElement) ?? cells[0];
  for (const cell of cells) cell.tabIndex = cell === stop ? 0 : -1;
}

/**
 * The nearest cell in that direction. Up and down change columns only where their own has no more.
 * @param {Element} from
 * @param {[number, number]} direction
 * @returns {HTMLElement | undefined}
 */
function neighbour(from, [down, right]) {
  const [table, row, cell] = [from.closest("table"), from.closest("tr"), from.closest("td")];
  if (!table || !row || !cell) return undefined;
  let nextRow;
  for (let step = 1; ; step++) {
    const line = table.rows[row.rowIndex + down * step];
    const candidate = line?.cells[cell.cellIndex + right * step];
    if (!candidate) return nextRow;
    const found = candidate.querySelector(".cell");
    if (found instanceof HTMLElement) return found;
    if (down) nextRow ??= /** @type {HTMLElement | null} */ (line.querySelector(".cell")) ?? undefined;
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = event.target;
  if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
  const direction = ARROWS[event.key];
  /** @type {HTMLElement | null | undefined} */
  let next;
  if (event.key === "/" && !target.matches("input, select")) next = document.getElementById("search");
  else if (event.key === "ArrowDown" && target.id === "search") next = document.querySelector(".cell, a.node, .list th a");
  else if (direction && target.matches(".cell")) next = neighbour(target, direction) ?? target;
  if (!next) return;
  event.preventDefault();
  next.focus();
  keepOneTabStop();
}

// Times

const RELATIVE = new Intl.RelativeTimeFormat("en");
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60]];

/** @param {ParentNode} within */
function tellTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const seconds = (moment.getTime() - Date.now()) / 1000;
    const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
    const words = unit ? RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]) : "just now";
    if (time.textContent !== words) time.textContent = words;
    time.title = moment.toLocaleString();
  }
}

document.addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme")?.addEventListener("click", switchTheme);
  document.addEventListener("keydown", onKey);
  document.addEventListener("input", onFilter);
  document.addEventListener("submit", onFilter);
  document.addEventListener("visibilitychange", connect);
  const log = document.getElementById("log");
  if (log) log.scrollTop = log.scrollHeight;
  tellTimes(document);
  setInterval(tellTimes, 20000, document);
  keepOneTabStop();
  connect();
});
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && connect());
