// The data, and the elements that show it. Strings become text nodes and are never parsed as HTML.

const data = JSON.parse(document.getElementById("data").textContent);
const tables = Object.fromEntries(
  Object.entries(data.tables).map(([name, { columns, rows }]) => [
    name,
    rows.map((row) => Object.fromEntries(columns.map((column, i) => [column, row[i]]))),
  ]),
);

const where = (rows, values) => rows.filter((row) => Object.entries(values).every(([k, v]) => row[k] === v));
const descending = (rows, column) => rows.filter((row) => row[column] !== null).sort((a, b) => b[column] - a[column]);
const sum = (rows) => rows.reduce((total, row) => total + row.count, 0);

const fixed = (value, digits) =>
  value
    .toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })
    .replace(/^-(?=[0.]+$)/, "")
    .replace("-", "−");
const orDash = (format) => (value) => (value === null || value === undefined ? "–" : format(value));
const whole = orDash((value) => fixed(value, 0));
const decimal = orDash((value) => fixed(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0));
const percent = orDash((value) => `${fixed(100 * value, 1)}%`);
const change = orDash((ratio) => (ratio > 100 ? "over +9,900%" : (ratio < 1 ? "−" : "+") + percent(Math.abs(ratio - 1))));
const chance = orDash((value) => (value < 0.001 ? "< .001" : value.toFixed(3).replace(/^0/, "")));

function interval(row, column, format) {
  const [low, high] = [row[`${column}_low`], row[`${column}_high`]];
  return format(row[column]) + (low === null ? "" : ` (${format(low)} to ${format(high)})`);
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const note = (...text) => element("p", { className: "note" }, text);
const heading = (...text) => element("h3", {}, text);
const columns = (...parts) => element("div", { className: "columns" }, parts.map((part) => element("div", {}, part)));
const controls = (...parts) => element("div", { className: "controls" }, parts);
const folded = (summary, ...content) => element("details", {}, element("summary", {}, summary), content);

const senseIndex = (name) => data.senses.find((sense) => sense.name === name)?.index;
const colour = (name) => data.colours[senseIndex(name) % data.colours.length] ?? "#4a5560";
const cellName = (row) => [row.sense, row.modal ?? (row.sense ? "modals" : "all modals")].filter(Boolean).join(" ");

function senseLabel(name) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = colour(name);
  return element("span", {}, swatch, name ?? "all senses");
}

/** `options` is a list of [value, text]. */
function menu(label, options, chosen, choose) {
  const select = element(
    "select",
    { ariaLabel: label, onchange: () => choose(options[select.selectedIndex][0]) },
    options.map(([value, text]) => element("option", { selected: value === chosen }, text)),
  );
  return element("label", {}, label, select);
}

/** `layout` is a list of [title, cell from row]; titles that start with # are of numbers. */
function table(rows, layout, choose) {
  const className = (title) => (title.startsWith("#") ? "number" : "");
  const head = layout.map(([title]) => element("th", { className: className(title) }, title.replace(/^#/, "")));
  const body = rows.map((row) => {
    const onclick = () => choose(row);
    const handlers = choose && { tabIndex: 0, onclick, onkeydown: (event) => event.key === "Enter" && onclick() };
    return element("tr", handlers, layout.map(([title, cell]) => element("td", { className: className(title) }, cell(row))));
  });
  return element("div", { className: "scroll" }, element("table", {}, element("tr", {}, head), body));
}

function marked(parts) {
  const roles = { s: "subject", v: "verb" };
  return parts.map((part, i) => (i % 2 ? element("span", { className: roles[part[0]] }, part.slice(1)) : part));
}

function concordanceLine([left, form, right, sense, confidence, source]) {
  const text = (parts) => parts.map((part, i) => part.slice(i % 2)).join("");
  return element(
    "div",
    { className: "line", title: `${text(left)}${form}${text(right)}\n${source}` },
    element("span", { className: "left" }, element("span", {}, marked(left))),
    element("span", {}, element("mark", {}, form), marked(right)),
    element("small", {}, senseLabel(sense), confidence !== null && ` ${confidence.toFixed(2)}`),
    element("small", {}, source),
  );
}

const panel = document.getElementById("concordance");
addEventListener("keydown", (event) => event.key === "Escape" && (panel.hidden = true));

function showLines(title, row) {
  const lines = (row.lines ?? []).map((number) => concordanceLine(data.lines[number]));
  panel.replaceChildren(
    controls(
      heading(`${title}: ${lines.length} of ${whole(row.count)}`),
      element("span", {}, marked(["", "ssubject", " "]), element("mark", {}, "modal"), marked([" ", "vverb"])),
      element("button", { onclick: () => (panel.hidden = true) }, "Close"),
    ),
    ...(lines.length || !row.count ? lines : [note("The report had no room for these lines; mscspark export gives them all.")]),
  );
  panel.hidden = false;
}
