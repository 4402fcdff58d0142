// The table of rows. Text reaches the page only as text nodes, never as markup.
"use strict";

function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

function asText(value) {
  if (value == null) return "";
  if (Array.isArray(value)) return value.length ? value.map((item) => asText(item) || "–").join(", ") : "[]";
  if (typeof value === "number") return String(Number(value.toFixed(4)));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function indented(text) {
  try {
    // Numbers keep their digits: a long id would be rounded as a float.
    const exact = (_, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
    return JSON.stringify(JSON.parse(text, exact), null, 2);
  } catch {
    return text;
  }
}

const counted = (count) => count.toLocaleString("en");

class RowTable {
  static PAGE_ROWS = 15;
  static collator = new Intl.Collator("en", { numeric: true });

  constructor(root) {
    Object.assign(this, JSON.parse(root.firstElementChild.textContent), { root });
    this.all = this.data._tab.map((_, row) => row);
    this.columns = this.columns.filter(({ key }, index) => !index || this.data[key].some((cell) => cell != null));
    this.tab = this.match = this.sort = null;
    // Other scripts add functions here, to add to the detail pane and to the listed rows.
    this.onDetail = [];
    this.onLine = [];
    this.build();
    this.narrow();
  }

  build() {
    const button = (text, onclick) => element("button", { className: "control", onclick }, text);
    const tabButton = (title, total, tab) =>
      element("button", { tab, onclick: () => this.narrow({ tab }) }, title, element("small", {}, counted(total)));
    const filled = this.tabs.flatMap(({ title }, tab) => (this.totals[tab] ? tabButton(title, this.totals[tab], tab) : []));
    this.tabButtons = [tabButton("All", this.totals.reduce((a, b) => a + b, 0), null), ...(filled.length > 1 ? filled : [])];
    this.search = element("input", { type: "search", className: "control", placeholder: "Search rows  /", "aria-label": "Search rows" });
    this.search.oninput = () => this.narrow();
    this.search.onkeydown = (event) => {
      if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      this.focusLine();
    };
    this.matchButton = button("", () => this.narrow({ match: null }));
    this.headers = [{ key: "_tab", title: "Result", style: "tag" }, ...this.columns].map((column) => this.header(column));
    this.body = element("tbody", { onkeydown: (event) => this.keyDown(event) });
    this.status = element("span", { role: "status" });
    this.previous = button("Previous", () => this.select((this.page - 1) * RowTable.PAGE_ROWS));
    this.next = button("Next", () => this.select((this.page + 1) * RowTable.PAGE_ROWS));
    this.detail = element("aside", { className: "detail", tabIndex: -1, "aria-label": "Selected row" });
    this.detail.addEventListener("keydown", (event) => event.key === "Escape" && this.close());
    // An open sheet would hide wherever the keyboard went next.
    this.detail.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget && !this.detail.contains(relatedTarget)) this.detail.classList.remove("open");
    });
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.body);
    const pager = element("div", { className: "pager" }, this.status, this.previous, this.next);
    this.root.replaceChildren(
      element("div", { className: "toolbar" }, element("div", { className: "tabs" }, ...this.tabButtons), this.matchButton, this.search),
      element("div", { className: "split" }, element("div", { className: "listing" }, table, pager), this.detail),
    );
  }

  header({ key, title, style }) {
    const sort = () => {
      const sign = this.sort?.key === key ? { 1: -1 }[this.sort.sign] : 1;
      this.narrow({ sort: sign ? { key, sign } : null });
    };
    const cell = element("th", { key, scope: "col", className: style }, element("button", { onclick: sort }, title));
    if (style !== "text" && style !== "json") {
      const lengths = style === "tag"
        ? this.tabs.map(({ tag }, tab) => (this.totals[tab] ? tag.length + 1 : 0))
        : this.data[key].slice(0, 500).map((value) => asText(value).length);
      // A long id must leave room for the texts.
      const most = key === this.columns[0].key ? 10 : 16;
      cell.style.width = `${Math.min(Math.max(title.length + 1, ...lengths), most) * 7.5 + 20}px`;
    }
    return cell;
  }

  // Apply a change of tab, match or sort, and the search box, then go to the first row.
  narrow(change = {}) {
    Object.assign(this, change);
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = Object.entries(this.match ?? {});
    if (words.length && !this.searchable) {
      const columns = Object.entries(this.data).flatMap(([key, cells]) => (key === "_tab" ? [] : [cells]));
      this.searchable = this.all.map((row) => columns.map((cells) => asText(cells[row])).join("\n").toLowerCase());
    }
    this.listed = this.all.filter((row) =>
      (this.tab === null || this.data._tab[row] === this.tab) &&
      wanted.every(([key, text]) => [this.data[key][row]].flat().map(asText).includes(text)) &&
      words.every((word) => this.searchable[row].includes(word)));
    if (this.sort) this.listed.sort(this.comparison(this.sort));
    for (const button of this.tabButtons) button.setAttribute("aria-pressed", button.tab === this.tab);
    for (const cell of this.headers) {
      cell.setAttribute("aria-sort", cell.key !== this.sort?.key ? "none" : this.sort.sign > 0 ? "ascending" : "descending");
    }
    const title = (key) => [...this.columns, ...this.details].find((column) => column.key === key).title;
    this.matchButton.hidden = !wanted.length;
    this.matchButton.textContent = `${wanted.map(([key, text]) => `${title(key)}: ${text}`).join(" · ")} ✕`;
    this.place = 0;
    this.redraw();
  }

  redraw() {
    this.page = null;
    this.select(this.place);
  }

  comparison({ key, sign }) {
    const cells = this.data[key].map((value) => (value == null || typeof value === "number" ? value : asText(value).slice(0, 200)));
    return (first, second) => {
      const a = cells[first], b = cells[second];
      if (a == null || b == null) return (a == null) - (b == null);
      return sign * (typeof a === "number" ? a - b : RowTable.collator.compare(a, b));
    };
  }

  // Show the row at this place in the list, turning the page if need be.
  select(place) {
    this.place = Math.max(0, Math.min(place, this.listed.length - 1));
    const page = Math.floor(this.place / RowTable.PAGE_ROWS);
    if (page !== this.page) this.drawPage(page);
    for (const line of this.body.rows) {
      line.setAttribute("aria-current", line.place === this.place);
      line.tabIndex = line.place === this.place ? 0 : -1;
    }
    this.drawDetail(this.listed[this.place]);
  }

  drawPage(page) {
    this.page = page;
    const first = page * RowTable.PAGE_ROWS, rows = this.listed.slice(first, first + RowTable.PAGE_ROWS);
    this.body.replaceChildren(...rows.map((row, index) => this.line(row, first + index)));
    this.status.textContent = rows.length
      ? `${counted(first + 1)}–${counted(first + rows.length)} of ${counted(this.listed.length)}`
      : "No row matches.";
    // Not `disabled`, which would drop the keyboard's place on the last page.
    this.previous.ariaDisabled = page === 0;
    this.next.ariaDisabled = first + rows.length >= this.listed.length;
  }

  badge(row) {
    const { tag, tone } = this.tabs[this.data._tab[row]];
    return element("span", { className: `badge ${tone}` }, tag);
  }

  line(row, place) {
    const cells = this.columns.map(({ key, title, style }) => {
      const text = asText(this.data[key][row]).slice(0, 300) || "–";
      const className = text === "–" && style === "text" ? "blank" : style;
      const pieces = text.includes(" ") ? [text] : text.split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);
      return element("td", { className }, element("div", { dir: "auto", "data-title": title }, ...pieces));
    });
    const line = element("tr", { place, onclick: () => this.open(place) }, element("td", {}, this.badge(row)), ...cells);
    for (const add of this.onLine) add(line, row);
    return line;
  }

  drawDetail(row) {
    this.detail.hidden = row === undefined;
    if (row === undefined) return;
    const facts = element("dl", { className: "facts" }), blocks = [];
    for (const { key, title, style } of this.details) {
      const value = this.data[key][row];
      if (value == null || value === "") continue;
      if (style === "text" || style === "json") {
        const texts = [value].flat().map((item) => (style === "json" ? indented(asText(item)) : asText(item)));
        const boxes = texts.map((text) => element("pre", { className: style, dir: "auto" }, text));
        if (boxes.length) blocks.push(element("div", {}, element("h4", {}, title), ...boxes));
      } else {
        facts.append(element("dt", {}, title), element("dd", {}, asText(value)));
      }
    }
    const { key, title } = this.columns[0];
    const heading = element("h3", {}, `${title} ${asText(this.data[key][row]).slice(0, 200)}`);
    const close = element("button", { className: "control close", onclick: () => this.close() }, "Close");
    this.detail.replaceChildren(element("header", {}, heading, this.badge(row), close), facts, ...blocks);
    for (const add of this.onDetail) add(this.detail, row);
    this.detail.scrollTop = 0;
  }

  // On a narrow screen the detail pane is a sheet over the page.
  open(place) {
    this.select(place);
    this.detail.classList.add("open");
    if (getComputedStyle(this.detail).position === "fixed") this.detail.focus();
  }

  close() {
    this.detail.classList.remove("open");
    this.focusLine();
  }

  focusLine() {
    this.body.querySelector('[aria-current="true"]')?.focus();
  }

  keyDown(event) {
    const page = RowTable.PAGE_ROWS;
    const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in steps) {
      this.select(this.place + steps[event.key]);
      this.focusLine();
    } else if (event.key === "Enter") {
      this.open(this.place);
      this.detail.focus();
    } else return;
    event.preventDefault();
  }
}

const rowTables = [...document.querySelectorAll(".rows")].map((root) => new RowTable(root));

for (const cell of document.querySelectorAll(".stacked td")) {
  cell.dataset.title = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
}

// Any button with data-match='{"column": "text"}' narrows the first table to the rows that have those cells.
document.addEventListener("click", ({ target }) => {
  const match = target.closest("[data-match]")?.dataset.match, [table] = rowTables;
  if (!match || !table) return;
  table.search.value = "";
  table.narrow({ tab: null, match: JSON.parse(match) });
  table.focusLine();
  table.root.scrollIntoView();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || !rowTables.length || event.target.matches("input, textarea")) return;
  event.preventDefault();
  rowTables[0].search.focus();
});
