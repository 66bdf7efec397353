"use strict";
const PAGE_SIZE = 100;
const MAX_LISTED = 500;
const data = JSON.parse(document.getElementById("data").textContent);
const view = document.getElementById("view");
const collator = new Intl.Collator("en", { numeric: true });
const tables = new Map(data.tables.map((table) => [table.id, table]));

for (const table of data.tables) {
  table.rows = table.rows.map(([file, line, cells, details, links], index) => {
    const place = data.files[file].path + (line ? `:${line}` : "");
    return { index, file: data.files[file], line, place, cells: [...cells, place], details, links };
  });
  Object.assign(table, { columns: [...table.columns, "location"], search: "", sort: null, page: 0 });
}

// Strings become text nodes, so nothing from the project is ever read as markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const shown = (value) => (typeof value === "number" ? value.toLocaleString("en") : (value ?? ""));
const searchLink = (table, text) => `#${table}?${new URLSearchParams({ q: text })}`;

function card(section) {
  const most = section.bars[0]?.value;
  const bars = section.bars.map((bar) =>
    element("a", { class: "bar", href: searchLink(section.table, bar.search), style: `--share: ${(100 * bar.value) / most}%` },
      element("span", {}, bar.label), element("span", {}, shown(bar.value))));
  const total = element("span", { class: "total" }, shown(section.total));
  return element("section", { class: "card" },
    element("h2", {}, element("a", { href: searchLink(section.table, "") }, total, section.title)),
    element("div", { class: "dim" }, section.remark),
    bars.length ? element("h3", {}, section.caption) : "", ...bars,
    section.more ? element("div", { class: "dim" }, `and ${section.more} more`) : "");
}

function showSummary() {
  const notices = data.notices.map((notice) => element("div", { class: "dim" }, `Note: ${notice}`));
  view.replaceChildren(
    element("div", { class: data.complete ? "verdict complete" : "verdict" }, data.verdict, ...notices),
    element("div", { class: "cards" }, ...data.sections.map(card)));
}

function compare(a, b) {
  if (a === null || b === null) return (a !== null) - (b !== null);
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);
}

// Sorting is the slow step, so its result is kept for the searches that follow.
function sortBy(table, column) {
  const sign = table.sort?.column === column ? -table.sort.sign : 1;
  const rows = [...table.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  Object.assign(table, { sort: { column, sign, rows }, page: 0 });
}

function matchingRows(table) {
  const words = table.search.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (row) => (row.text ??= row.cells.join("\n").toLowerCase());
  return (table.sort?.rows ?? table.rows).filter((row) => words.every((word) => text(row).includes(word)));
}

function list(heading, entries, content) {
  const items = entries.slice(0, MAX_LISTED).map((entry) => element("li", {}, content(entry)));
  if (entries.length > MAX_LISTED) items.push(element("li", { class: "dim" }, `and ${entries.length - MAX_LISTED} more`));
  return [element("h3", {}, entries.length > 1 ? `${heading} (${entries.length})` : heading), element("ul", {}, ...items)];
}

function detail(table, row) {
  const lines = [];
  for (let line = row.line - data.context[0]; row.line && line <= row.line + data.context[1]; line++) {
    const text = `${String(line).padStart(6)}  ${row.file.lines[line]}`;
    if (line in row.file.lines) lines.push(element("div", { class: line === row.line ? "here" : null }, text));
  }
  const parts = [lines.length ? element("pre", {}, ...lines) : element("div", { class: "dim" }, row.place)];
  for (const other of data.tables) {
    const targets = row.links.filter(([id]) => id === other.id).map(([, index]) => other.rows[index]);
    const link = (to) => element("a", { href: `#${other.id}?row=${to.index}` }, `${to.cells[0]} at ${to.place}`);
    if (targets.length) parts.push(...list(other.title, targets, link));
  }
  for (const [heading, entries] of row.details) parts.push(...list(heading, entries, (entry) => entry));
  return element("tr", { class: "detail" }, element("td", { colspan: table.columns.length }, ...parts));
}

function rowElement(table, row) {
  const toggle = () => {
    const wasOpen = node.getAttribute("aria-expanded") === "true";
    if (wasOpen) node.nextSibling.remove();
    else node.after(detail(table, row));
    node.setAttribute("aria-expanded", !wasOpen);
  };
  const cells = row.cells.map((cell) => element("td", { class: typeof cell === "number" ? "number" : null }, shown(cell)));
  const keydown = (event) => event.key === "Enter" && toggle();
  const node = element("tr", { class: "row", tabindex: 0, "aria-expanded": false, click: toggle, keydown }, ...cells);
  return node;
}

function showTable(table) {
  const then = (change) => (event) => {
    change(event);
    refresh();
  };
  const input = then((event) => Object.assign(table, { search: event.target.value, page: 0 }));
  const search = element("input", { id: "search", type: "search", placeholder: "Search", "aria-label": "Search", value: table.search, input });
  const count = element("span", { id: "count", class: "dim", role: "status" });
  const previous = element("button", { id: "previous", click: then(() => table.page--) }, "Previous");
  const next = element("button", { id: "next", click: then(() => table.page++) }, "Next");
  const heads = table.columns.map((name, column) =>
    element("th", { class: table.rows.some((row) => typeof row.cells[column] === "number") ? "number" : null },
      element("button", { click: then(() => sortBy(table, column)) }, name)));
  const body = element("tbody", {});

  function refresh() {
    const rows = matchingRows(table);
    const first = table.page * PAGE_SIZE;
    const page = rows.slice(first, first + PAGE_SIZE);
    body.replaceChildren(...page.map((row) => rowElement(table, row)));
    count.textContent = rows.length ? `${shown(first + 1)} to ${shown(first + page.length)} of ${shown(rows.length)}` : "No rows";
    previous.disabled = first === 0;
    next.disabled = first + PAGE_SIZE >= rows.length;
    const order = table.sort?.sign > 0 ? "ascending" : "descending";
    heads.forEach((head, column) => head.setAttribute("aria-sort", table.sort?.column === column ? order : "none"));
  }

  view.replaceChildren(
    data.complete || table.id === "coverage" ? "" : element("div", { class: "verdict" }, data.verdict),
    element("div", { class: "tools" }, search, count, previous, next),
    element("div", { class: "scroll" }, element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body)));
  refresh();
  return body;
}

// The address is `#TABLE`, `#TABLE?q=SEARCH` or `#TABLE?row=INDEX`, so that links and the back button work.
function route() {
  const [id, query] = location.hash.slice(1).split("?");
  const [table, options] = [tables.get(id), new URLSearchParams(query)];
  const tab = (target, title) => element("a", { href: `#${target}`, "aria-current": target === (table?.id ?? "summary") ? "page" : null }, title);
  document.getElementById("tabs").replaceChildren(tab("summary", "Summary"), ...data.tables.map((it) => tab(it.id, it.title)));
  if (!table) return showSummary();
  const wanted = table.rows[Number.parseInt(options.get("row"), 10)];
  if (wanted || options.has("q")) Object.assign(table, { search: options.get("q") ?? "", page: 0 });
  const position = wanted ? matchingRows(table).indexOf(wanted) : -1;
  if (wanted) table.page = Math.floor(position / PAGE_SIZE);
  const node = showTable(table).children[position % PAGE_SIZE];
  node?.click();
  node?.scrollIntoView({ block: "center" });
}

document.title = document.getElementById("title").textContent = data.title;
document.getElementById("root").textContent = data.root;
addEventListener("hashchange", route);
route();
