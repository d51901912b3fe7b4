"use strict";
// Names come from workers, so everything reaches the page as text, never as markup.

const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const WORKERS_SHOWN = 200;
const NAMES_SHOWN = 5;

const byId = (id) => document.getElementById(id);
// Text that has not changed is left alone, so that a selection in it stays.
const update = (node, text) => { if (node.textContent !== String(text)) node.textContent = text; };
const write = (id, text) => update(byId(id), text);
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
const countdown = (seconds) => (seconds < 60 || seconds >= 3600 ? timeLeft(seconds)
  : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`);

/** Fills a part of a table; each cell takes the alignment of its heading, and is hidden with it. */
function fill(table, selector, rows) {
  const [headings, part] = [table.tHead.rows[0].cells, table.querySelector(selector)];
  while (part.rows.length > rows.length) part.deleteRow(-1);
  rows.forEach((cells, index) => {
    const row = part.rows[index] ?? part.insertRow();
    cells.forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell();
      Object.assign(cell, { className: headings[column].className, hidden: headings[column].hidden });
      cell.dataset.heading = headings[column].textContent;
      update(cell, text);
    });
  });
}

const pieces = (status) => (status.sweep ? "blocks" : "cosets");

function showJob(status) {
  write("title", `${status.board} ${status.goal ? "pattern" : "puzzle"}, ${status.metric.toUpperCase()}, by ${status.engine}`);
  const parts = `${grouped(status.cosets_total)} ${pieces(status)} of size ${grouped(status.coset_size)}`;
  const fixed = status.sweep ? [] : status.fixed;
  const split = status.sweep ? `Each depth is built in ${parts}` : `Fixed tiles ${fixed.join(", ")} (0 is the blank) · ${parts}`;
  write("job", `${split} · ${orElse(status.depth_limit, (depth) => `depth limit ${depth}`, "no depth limit")}`);
  write("snapshot", `Snapshot of ${new Date(status.snapshot_time * 1000).toLocaleString()}`);

  const [columns, rows] = status.board.split("x").map(Number);
  const tiles = Array.from({ length: columns * rows - 1 }, (_, cell) => cell + 1);
  tiles.splice(status.blank, 0, 0);
  const tokens = status.goal ? status.goal.split(/[ /]/) : tiles;
  byId("goal").style.gridTemplateColumns = `repeat(${columns}, auto)`;
  byId("goal").replaceChildren(...tokens.map(
    (token) => element("span", token, fixed.includes(token) ? "fixed" : "")));
}

function showProgress(status) {
  const { sweep, waiting } = status;
  const ending = status.wrong ? "WRONG" : "done";
  document.title = `${status.complete ? ending : percent(status.job_progress)}${waiting ? ", waiting" : ""} · fifteen`;
  const solved = `${grouped(status.cosets_solved)} of ${grouped(status.cosets_total)} ${pieces(status)}`;
  // The heading stands over the whole job's bar, and a sweep's blocks are those of one depth.
  write("solved", sweep ? `${percent(status.job_progress)} of the job done` : `${solved} solved`);
  byId("progress").value = status.job_progress;
  const figures = [["whole job", status.complete ? "complete" : percent(status.job_progress)]];
  if (!status.complete) {
    figures.push(["time left", timeLeft(status.job_seconds_left)]);
    if (sweep) {
      figures.push([`depth ${sweep.depth}`, solved], ["time left at this depth", timeLeft(status.seconds_left)]);
    }
    figures.push(["rate", orElse(status.cosets_per_second, (rate) => `${grouped(rate)} ${pieces(status)}/s`, "not known")]);
  }
  if (status.diameter !== null) figures.push(["diameter", status.diameter]);
  if (sweep) {
    figures.push(
      ["stored", size(sweep.stored_bytes)],
      ["throughput", orElse(sweep.bytes_per_second, (rate) => `${size(rate)}/s`, "not known")]);
  }
  if (sweep?.produced_bytes) {
    figures.push(["produced", size(sweep.produced_bytes)], ["sent between workers", size(sweep.network_bytes)]);
  }
  figures.push(
    ["pieces of work done", grouped(status.job_units_solved)],
    ["of them twice", grouped(status.job_units_recomputed)],
    ["last result", orElse(status.seconds_since_result, age, "none yet")]);
  if (status.units_unsaved) figures.push(["done, and not saved until a check", grouped(status.units_unsaved)]);
  byId("figures").replaceChildren(...figures.map(([name, value]) => {
    const figure = document.createElement("div");
    figure.append(element("dt", name), element("dd", value));
    return figure;
  }));
  write("verdict", status.verdict);
  byId("verdict").hidden = !status.verdict;
  byId("verdict").className = status.wrong ? "differs" : "";
}

function showProblems(status) {
  const { waiting, remedy, seconds_to_give_up: deadline } = status;
  write("reason", waiting ? `Waiting: ${waiting}.` : "");
  write("remedy", remedy ? `${remedy}.` : "");
  write("deadline", orElse(deadline, (left) => `The files will be given up in ${countdown(left)}.`, ""));
  byId("waiting").hidden = !waiting;
  const problems = status.problems.filter((problem) => problem !== waiting);
  byId("problems").replaceChildren(...problems.map((problem) => element("p", problem, "problem")));
}

function showCounts({ counts, complete }) {
  const sum = (column) => grouped(counts.reduce((total, row) => total + row[column], 0));
  fill(byId("counts"), "tbody", counts.map((row) => [row.depth, grouped(row.positions), grouped(row.reduced)]));
  fill(byId("counts"), "tfoot", [["sum", sum("positions"), sum("reduced")]]);
  byId("partial").hidden = complete;
  byId("export").hidden = !complete;
}

/** The finished table, in the form that `fifteen verify` reads. */
function asTsv({ job, verdict, build, counts }) {
  const rows = counts.map((row) => `${row.depth}\t${row.positions}\t${row.reduced}\n`).join("");
  return `# job: ${job}\n# ${verdict}\n# build: fifteen ${build}\ndepth\tpositions\treduced\n${rows}`;
}

// Not navigator.clipboard, which a page served by plain http to another machine does not have.
function copyTable() {
  const put = (event) => {
    event.clipboardData.setData("text/plain", asTsv(latest));
    event.preventDefault();
  };
  addEventListener("copy", put);
  write("copied", document.execCommand("copy") ? "Copied." : "This browser does not allow it: download it instead.");
  removeEventListener("copy", put);
}

function downloadTable() {
  const href = URL.createObjectURL(new Blob([asTsv(latest)], { type: "text/tab-separated-values" }));
  Object.assign(document.createElement("a"), { href, download: `${latest.board}-${latest.metric}.tsv` }).click();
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

/** The states in the order of listing, each with its row's class: those that need looking at come first. */
const STANDINGS = {
  missing: "alarm", stuck: "alarm", lost: "alarm", silent: "alarm", "set aside": "alarm", slow: "slow",
  draining: "", working: "", idle: "", gone: "gone",
};
const standing = (worker) => (worker.slow ? "slow" : worker.state);
// Working and idle rank alike, so that rows do not jump as workers go from one to the other.
const rank = (worker) => Object.keys(STANDINGS).indexOf(standing(worker).replace("idle", "working"));
const named = (names) => names.slice(0, NAMES_SHOWN).join(", ") + (names.length > NAMES_SHOWN ? ", …" : "");

function showWorkers({ workers, workers_active: active, preparing, complete, sweep }) {
  write("workers-title", `${grouped(active)} ${active === 1 ? "worker" : "workers"} active`);
  byId("held").hidden = workers.every((worker) => worker.held_bytes === null);
  byId("scratch").hidden = workers.every((worker) => worker.scratch === null);
  write("pieces", `${sweep ? "blocks" : "cosets"} since launch`);
  write("piece-time", `time for a ${sweep ? "block" : "coset"}`);
  const shown = [...workers].sort((first, second) => rank(first) - rank(second)).slice(0, workersShown);
  fill(byId("workers"), "tbody", shown.map((worker) => [
    worker.id,
    worker.name,
    standing(worker),
    orElse(worker.seconds_since_result, age, "none yet"),
    orElse(worker.held_bytes, size, "–"),
    grouped(worker.cosets),
    orElse(worker.seconds_per_coset, duration, "–"),
    worker.host,
    worker.scratch ?? "–",
    worker.cpu_threads,
    worker.kernel,
  ]));
  shown.forEach((worker, index) => {
    Object.assign(byId("workers").tBodies[0].rows[index], { className: STANDINGS[standing(worker)], title: worker.name });
  });
  write("unlisted", `Show the other ${grouped(workers.length - shown.length)}`);
  byId("unlisted").hidden = workers.length === shown.length;
  write("preparing", preparing.length ? `${grouped(preparing.length)} building or loading tables: ${named(preparing)}` : "");

  const troubles = ["missing", "stuck", "lost", "silent", "slow"].flatMap((state) => {
    const names = workers.filter((worker) => standing(worker) === state).map((worker) => worker.name);
    return names.length ? [`${grouped(names.length)} ${state}: ${named(names)}`] : [];
  });
  write("troubled", troubles.join("; "));
  byId("troubled").hidden = complete || troubles.length === 0;
}

let latest = null;
let workersShown = WORKERS_SHOWN;

function showOutage(error) {
  const hasEnded = Boolean(latest?.complete) && !error.isRefusal;
  const age = latest ? ` These figures are from ${new Date(latest.snapshot_time * 1000).toLocaleString()}.` : "";
  const trouble = error.isRefusal ? error.message : `The server does not answer (${error.message}); still trying.`;
  write("offline", hasEnded ? "The count is finished. The server no longer answers." : trouble + age);
  Object.assign(byId("offline"), { hidden: false, className: hasEnded && !latest.wrong ? "problem calm" : "problem" });
  document.body.classList.toggle("stale", !hasEnded);
  if (!hasEnded) document.title = "no answer · fifteen";
}

async function refresh() {
  try {
    // The query carries the key of a read-only link.
    const reply = await fetch(`status.json${location.search}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (reply.status === 401) throw Object.assign(new Error((await reply.text()).trim()), { isRefusal: true });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    latest = await reply.json();
    for (const show of [showJob, showProgress, showProblems, showCounts, showChart, showWorkers]) show(latest);
    byId("offline").hidden = true;
    document.body.classList.remove("stale");
  } catch (error) {
    showOutage(error);
  }
  setTimeout(refresh, REFRESH_MS);
}

byId("copy").onclick = copyTable;
byId("download").onclick = downloadTable;
byId("unlisted").onclick = () => {
  workersShown = Infinity;
  showWorkers(latest);
};
addEventListener("resize", () => latest && showChart(latest));
refresh();
