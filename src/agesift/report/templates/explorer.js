// Searches, sorts and plots the features. Names come from users' files, so they are only ever set as text.
"use strict";
const data = JSON.parse(document.getElementById("explorer-data").textContent);
const root = document.getElementById("explorer");
const [search, notice, plot, head, body] = ["input", "[role=status]", "svg", "thead tr", "tbody"].map((selector) =>
  root.querySelector(selector),
);
const bytes = atob(data.values);
const MOST_ROWS = 200;
const [LEFT, RIGHT, TOP, BOTTOM] = [80, 785, 30, 255];
const [INK, BLUE, GREY] = ["#1c2733", "#1f66a8", "#97a3af"];
const order = data.rows.map((_, rank) => rank);
let chosen = 0;

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function draw(tag, attributes, text = "") {
  const child = plot.appendChild(document.createElementNS(plot.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
}

function formatted(cell) {
  if (typeof cell !== "number") return cell ?? "";
  return cell !== 0 && Math.abs(cell) < 1e-3 ? cell.toExponential(1) : String(cell);
}

function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = power * [1, 2, 5, 10].find((size) => (high - low) / (size * power) <= 8);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, k) => Number(((first + k) * step).toPrecision(12)));
}

function drawAxes(x, y, [youngest, oldest], [low, high]) {
  draw("path", { d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}`, fill: "none", stroke: INK });
  let ages = ticks(youngest, oldest);
  if (data.fewAges) ages = data.curveAges;
  else if (data.logAge) ages = [0, 1, 2, 3, 4].map((k) => +(youngest * (oldest / youngest) ** (k / 4)).toPrecision(2));
  for (const age of ages) draw("text", { x: x(age), y: BOTTOM + 17, "text-anchor": "middle" }, age);
  for (const value of ticks(low, high)) draw("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, value);
  draw("text", { x: (LEFT + RIGHT) / 2, y: BOTTOM + 38, "text-anchor": "middle" }, data.ageName);
  draw("text", { transform: `translate(14 ${(TOP + BOTTOM) / 2}) rotate(-90)`, "text-anchor": "middle" }, "Value");
}

function show(rank) {
  const [name, shape] = data.rows[rank];
  chosen = rank;
  plot.replaceChildren();
  plot.setAttribute("aria-label", `The values of ${name} against age`);
  draw("text", { x: LEFT, y: 18, "font-weight": "bold" }, `${name}: ${shape}`);
  if (!data.spans[rank]) {
    draw("text", { x: LEFT, y: 60 }, "This page has no room for its values. Its fitted curve is in curves.csv.");
    return;
  }
  const [low, span, width] = [data.lows[rank], data.spans[rank], data.ages.length + data.curveAges.length];
  const ends = [data.curveAges[0], data.curveAges.at(-1)];
  const axis = data.logAge ? Math.log : Number;
  const x = (age) => LEFT + 20 + ((RIGHT - LEFT - 40) * (axis(age) - axis(ends[0]))) / (axis(ends[1]) - axis(ends[0]));
  const y = (value) => BOTTOM - 8 - ((BOTTOM - TOP - 16) * (value - low)) / span;
  const placed = (ages, start) =>
    ages
      .map((age, k) => [age, bytes.charCodeAt(rank * width + start + k)])
      .filter(([, step]) => step <= data.steps)
      .map(([age, step]) => [x(age), y(low + (span * step) / data.steps)]);
  drawAxes(x, y, ends, [low, low + span]);
  for (const [cx, cy] of placed(data.ages, 0)) draw("circle", { cx, cy, r: 3, fill: GREY, opacity: 0.75 });
  const curve = placed(data.curveAges, data.ages.length);
  const d = data.fewAges ? curve.map(([cx, cy]) => `M${cx - 14} ${cy}h28`).join("") : `M${curve.join("L")}`;
  if (curve.length) draw("path", { d, fill: "none", stroke: BLUE, "stroke-width": 2.5, class: "curve" });
}

function list() {
  const wanted = search.value.trim().toLowerCase();
  const found = order.filter((rank) => data.rows[rank][0].toLowerCase().includes(wanted) || data.rows[rank][1] === wanted);
  const first = found.length > MOST_ROWS ? `; the first ${MOST_ROWS} are shown` : "";
  notice.textContent = `${found.length.toLocaleString("en")} of ${data.rows.length.toLocaleString("en")}${first}`;
  body.replaceChildren();
  for (const rank of found.slice(0, MOST_ROWS)) {
    const row = add(body, "tr");
    const [name, ...cells] = data.rows[rank];
    add(add(row, "td"), "button", name);
    for (const cell of cells) add(row, "td", formatted(cell));
    row.classList.toggle("chosen", rank === chosen);
    row.addEventListener("click", () => {
      body.querySelector(".chosen")?.classList.remove("chosen");
      row.classList.add("chosen");
      show(rank);
    });
  }
}

function sortBy(column, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const names = new Intl.Collator("en", { numeric: true });
  order.sort((first, second) => {
    const [a, b] = [data.rows[first][column], data.rows[second][column]];
    // Empty cells come last either way.
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? names.compare(a, b) : a - b);
  });
  list();
}

data.headings.forEach((text, column) => {
  const heading = add(head, "th");
  add(heading, "button", text).addEventListener("click", () => sortBy(column, heading));
});
search.addEventListener("input", list);
list();
show(0);
root.hidden = false;
