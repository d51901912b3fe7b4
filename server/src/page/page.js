"use strict";
// Names come from workers, so everything reaches the page as text, never as markup.

const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const WORKERS_SHOWN = 200;

const byId = (id) => document.getElementById(id);
const write = (id, text) => { byId(id).textContent = text; };
// A figure of 2^53 or more comes as a string.
const grouped = (number) => (typeof number === "string" ? BigInt(number) : Math.round(number)).toLocaleString("en-US");
const percent = (share) => `${(Math.floor(share * 1000) / 10).toFixed(1)}%`;
const orElse = (value, show, otherwise) => (value === null ? otherwise : show(value));

function element(tag, text, className) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (className) made.className = className;
  return made;
}

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]];
  const [size, name] = units.find(([least]) => seconds >= least) ?? [1, "s"];
  return `${Number((seconds / size).toPrecision(3))} ${name}`;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const age = (seconds) => (seconds < 1 ? "just now" : `${duration(Math.floor(seconds))} ago`);
const timeLeft = (seconds) => orElse(seconds, (left) => duration(Math.ceil(left)), "not known");

/** Fills a part of a table; each cell takes the alignment of its heading, and is hidden with it. */
function fill(table, part, rows) {
  const headings = table.tHead.rows[0].cells;
  table.querySelector(part).replaceChildren(...rows.map((cells) => {
    const row = document.createElement("tr");
    row.append(...cells.map((cell, column) => element("td", cell, headings[column].className))
      .filter((_, column) => !headings[column].hidden));
    return row;
  }));
}

function showJob(status) {
  write("title", `${status.board} puzzle, ${status.metric.toUpperCase()}, by ${status.engine}`);
  write("fixed", `Fixed tokens ${status.fixed.join(", ")}`);
  write("cosets", `${grouped(status.cosets_total)} cosets of size ${grouped(status.coset_size)}`);
  write("limit", orElse(status.depth_limit, (depth) => `depth limit ${depth}`, "no depth limit"));
  write("snapshot", `Snapshot of ${new Date(status.snapshot_time * 1000).toLocaleString()}`);

  const [columns, rows] = status.board.split("x").map(Number);
  const tokens = Array.from({ length: columns * rows - 1 }, (_, cell) => cell + 1);
  tokens.splice(status.blank, 0, 0);
  byId("goal").style.gridTemplateColumns = `repeat(${columns}, auto)`;
  byId("goal").replaceChildren(...tokens.map(
    (token) => element("span", token, status.fixed.includes(token) ? "fixed" : "")));
}

function showProgress(status) {
  const { sweep, waiting } = status;
  document.title = `${status.complete ? "done" : percent(status.job_progress)}${waiting ? ", waiting" : ""} · fifteen`;
  const depth = sweep && !status.complete ? ` at depth ${sweep.depth}` : "";
  write("solved", `${grouped(status.cosets_solved)} of ${grouped(status.cosets_total)} cosets solved${depth}`);
  byId("progress").value = status.job_progress;
  const figures = [["whole job", status.complete ? "complete" : percent(status.job_progress)]];
  if (!status.complete) {
    figures.push(["time left", timeLeft(status.job_seconds_left)]);
    if (sweep) {
      figures.push(["this round", percent(status.progress)], ["time left in this round", timeLeft(status.seconds_left)]);
    }
    figures.push(["rate", orElse(status.cosets_per_second, (rate) => `${grouped(rate)} cosets/s`, "not known")]);
  }
  if (sweep) {
    figures.push(
      ["stored", size(sweep.stored_bytes)],
      ["throughput", orElse(sweep.bytes_per_second, (rate) => `${size(rate)}/s`, "not known")]);
  }
  if (sweep?.produced_bytes) {
    figures.push(["produced", size(sweep.produced_bytes)], ["sent between workers", size(sweep.network_bytes)]);
  }
  figures.push(
    ["units", `${grouped(status.units_solved)} of ${grouped(status.units_total)}`],
    ["recomputed", `${grouped(status.units_recomputed)} units`],
    ["last result", orElse(status.seconds_since_result, age, "none yet")]);
  byId("figures").replaceChildren(...figures.map(([name, value]) => {
    const figure = document.createElement("div");
    figure.append(element("dt", name), element("dd", value));
    return figure;
  }));
  write("verdict", status.verdict);
  byId("verdict").hidden = !status.verdict;
  byId("verdict").className = status.differs_from_published ? "differs" : "";
  write("waiting", waiting ? `Waiting: ${waiting}` : "");
  byId("waiting").hidden = !waiting;
  const problems = status.problems.filter((problem) => problem !== waiting);
  byId("problems").replaceChildren(...problems.map((problem) => element("p", problem, "problem")));
}

function showCounts({ counts }) {
  const sum = (column) => grouped(counts.reduce((total, row) => total + row[column], 0));
  fill(byId("counts"), "tbody", counts.map((row) => [row.depth, grouped(row.reduced), grouped(row.positions)]));
  fill(byId("counts"), "tfoot", [["sum", sum("reduced"), sum("positions")]]);
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function showChart({ counts, published, published_credit: credit }) {
  const { width, height } = byId("chart").getBoundingClientRect();
  const [left, top, bottom, labelWidth] = [38, 10, height - 20, 26];
  // A hidden or collapsed frame leaves no room, and the axis would never end.
  if (width <= left) return;
  const depths = Math.max(counts.length, published.length, 1);
  const decades = Math.ceil(Math.log10(Math.max(10, ...published, ...counts.map((row) => row.positions))));
  const step = (width - left) / depths;
  const x = (depth) => left + step * (depth + 0.5);
  // The axis starts below 1, so that a count of 1 still has a bar.
  const floor = 0.3;
  const y = (count) => bottom - (bottom - top) * (Math.log10(count) + floor) / (decades + floor);

  const shapes = [];
  for (let decade = 0; decade <= decades; decade++) {
    const level = y(10 ** decade);
    const label = shape("text", { x: left - 6, y: level + 4, "text-anchor": "end" }, "10");
    label.append(shape("tspan", { dy: -4, "font-size": 9 }, decade));
    shapes.push(shape("line", { x1: left, x2: width, y1: level, y2: level }), label);
  }
  for (let depth = 0; depth < depths; depth += Math.ceil(labelWidth / step)) {
    shapes.push(shape("text", { x: x(depth), y: height - 4, "text-anchor": "middle" }, depth));
  }
  for (const { depth, positions } of counts.filter((row) => row.positions > 0)) {
    const bar = step * 0.7;
    shapes.push(shape("rect", { x: x(depth) - bar / 2, width: bar, y: y(positions), height: bottom - y(positions) }));
  }
  published.forEach((positions, depth) => {
    if (positions > 0) shapes.push(shape("circle", { cx: x(depth), cy: y(positions), r: Math.min(4, step / 3) }));
  });
  byId("chart").replaceChildren(...shapes);
  byId("published-key").hidden = published.length === 0;
  write("credit", published.length ? `Published: ${credit}` : "No published table is known for this count.");
}

function showWorkers({ workers, workers_active: active }) {
  write("workers-title", `${grouped(active)} ${active === 1 ? "worker" : "workers"} active`);
  byId("held").hidden = workers.every((worker) => worker.held_bytes === null);
  fill(byId("workers"), "tbody", workers.slice(0, WORKERS_SHOWN).map((worker) => [
    worker.name,
    grouped(worker.cosets),
    orElse(worker.seconds_per_coset, duration, "–"),
    orElse(worker.seconds_since_result, age, "none yet"),
    orElse(worker.held_bytes, size, "–"),
    worker.state,
    worker.host,
    worker.threads,
    worker.kernel,
  ]));
  const unlisted = workers.length - WORKERS_SHOWN;
  write("unlisted", unlisted > 0 ? `${grouped(unlisted)} more are listed in status.json.` : "");
}

let latest = null;

async function refresh() {
  try {
    // The query carries the key of a read-only link.
    const reply = await fetch(`status.json${location.search}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    latest = await reply.json();
    for (const show of [showJob, showProgress, showCounts, showChart, showWorkers]) show(latest);
    byId("offline").hidden = true;
  } catch (error) {
    write("offline", `The server does not answer (${error.message}). This is the last snapshot; still trying.`);
    byId("offline").hidden = false;
  }
  setTimeout(refresh, REFRESH_MS);
}

addEventListener("resize", () => latest && showChart(latest));
refresh();
