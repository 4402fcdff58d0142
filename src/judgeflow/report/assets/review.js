// Review: mark rows with the right value and a reason, and download the marks as a CSV of corrections.
"use strict";

// The same rule as read/sheet.py, whose reader takes the apostrophe off again.
function csvCell(text) {
  const formula = /^'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/.test(text);
  const number = /^-\d+(?:\.\d+)?(?:e[+-]?\d+)?$/.test(text);
  return `"${formula && !number ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

class Review {
  constructor(table) {
    Object.assign(this, table.extras.review, { table, marks: new Map(), atRisk: false });
    this.key = `judgeflow-review-${this.run}`;
    this.count = element("span", { role: "status" });
    const download = element("button", { className: "control primary", onclick: () => this.download() }, "Download corrections");
    this.bar = element("div", { className: "actions corrections" }, this.count, download);
    table.root.append(this.bar);
    if (this.output === "multi_label") table.onDetail.push((pane, row) => this.showMistakes(pane, row));
    table.onDetail.push((pane, row) => pane.append(this.form(row)));
    table.onLine.push((line, row) => line.classList.toggle("reviewed", this.marks.has(table.data.row_id[row])));
    addEventListener("storage", () => this.refresh());
    addEventListener("beforeunload", (event) => this.atRisk && event.preventDefault());
    this.refresh();
  }

  refresh() {
    try {
      if (!this.atRisk) this.marks = new Map(JSON.parse(localStorage.getItem(this.key)) ?? this.marks);
    } catch {
      // Where storage is blocked, the marks last as long as the page.
    }
    this.bar.hidden = !this.marks.size;
    this.count.replaceChildren(
      `${counted(this.marks.size)} marked. Give the file to `,
      element("code", {}, "judgeflow datasets label"), " or ", element("code", {}, "judgeflow tune --feedback"), ".",
    );
    this.table.redraw();
  }

  // Set a row's mark, or with none remove it.
  set(id, mark) {
    if (mark) this.marks.set(id, mark);
    else this.marks.delete(id);
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.marks]));
      this.atRisk = false;
    } catch {
      this.atRisk = true;
    }
    this.refresh();
    this.table.close();
  }

  showMistakes(pane, row) {
    const label = this.table.data.label[row], value = this.table.data.value[row];
    for (const [title, some, others] of label && value ? [["Missed", label, value], ["Extra", value, label]] : []) {
      const only = some.filter((name) => !others.includes(name));
      if (only.length) pane.querySelector(".facts").append(element("dt", {}, title), element("dd", {}, asText(only)));
    }
  }

  form(row) {
    const id = this.table.data.row_id[row], mark = this.marks.get(id);
    const { field, read } = this.valueField(mark?.value ?? this.table.data.label[row]);
    const reason = element("textarea", { className: "control", rows: 2, value: mark?.reason ?? "" });
    const remove = element("button", { type: "button", className: "control", onclick: () => this.set(id, null) }, "Remove mark");
    const onsubmit = (event) => {
      event.preventDefault();
      this.set(id, { value: read(), reason: reason.value.trim() });
    };
    return element("form", { className: "review", onsubmit },
      field,
      element("label", {}, element("span", { className: "caption" }, "Reason"), reason),
      element("div", { className: "actions" }, element("button", { className: "control" }, mark ? "Update mark" : "Mark row"), mark && remove),
    );
  }

  valueField(current) {
    const many = this.output === "multi_label";
    const choices = this.output === "boolean" ? [true, false] : this.labels;
    if (!choices.length) {
      const [min, max] = this.bounds, step = this.output === "percentage" ? "any" : 1;
      const input = element("input", { type: "number", className: "control", required: true, min, max, step, value: current ?? "" });
      const caption = element("span", { className: "caption" }, `Right value: ${this.allowed}`);
      return { field: element("label", {}, caption, input), read: () => input.valueAsNumber };
    }
    const inputs = choices.map((choice) =>
      element("input", { type: many ? "checkbox" : "radio", name: "value", required: !many, checked: [current].flat().includes(choice) }));
    const labels = inputs.map((input, index) => element("label", {}, input, String(choices[index])));
    // In a list long enough to scroll, the current choices would be out of sight.
    if (labels.length > 8) labels.sort((a, b) => b.control.checked - a.control.checked);
    const chosen = () => choices.filter((_, index) => inputs[index].checked);
    return { field: element("fieldset", {}, element("legend", {}, "Right value"), ...labels), read: () => (many ? chosen() : chosen()[0]) };
  }

  download() {
    const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    const lines = [
      ["row_id", `label.${this.metric}`, "reason"],
      ...[...this.marks].map(([id, { value, reason }]) => [id, written(value), reason]),
    ];
    const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    element("a", { href, download: `${this.metric}-corrections.csv` }).click();
  }
}

new Review(rowTables.find((table) => table.extras.review));
