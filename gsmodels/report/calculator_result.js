// Showing the faults or the prediction.
const PER_YEAR = { days: 365.25, weeks: 365.25 / 7, months: 12, years: 1 }[model.timeUnit];
const percent = share => `${(100 * share).toFixed(1)}%`;

function timeInWords(time) {
  const years = Math.round(time / PER_YEAR), words = `${time} ${model.timeUnit ?? ""}`.trim();
  const isWholeYears = PER_YEAR > 1 && years && Math.abs(time / PER_YEAR - years) < 0.01;
  return isWholeYears ? `${years} year${years > 1 ? "s" : ""} (${words})` : words;
}

function fillLines(id, lines) {
  byId(id).replaceChildren(...lines.map(line => element("p", { textContent: line })));
  byId(id).hidden = !lines.length;
}

function fillTable(id, rows) {
  const body = byId(id).tBodies[0];
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const text of cells) row.insertCell().textContent = text;
  }
}

function showFaults(faults) {
  const isBlank = !paste.fault && entries.every(({ text }) => !text.trim()), namesByFault = new Map();
  for (const entry of [pasteEntry, ...entries]) {
    const fault = isBlank ? undefined : faults.get(entry), { field, remark } = entry.field ? entry : pasteEntry;
    if (fault) (namesByFault.get(fault) ?? namesByFault.set(fault, []).get(fault)).push(entry.name);
    if (fault || entry.field) field.setAttribute("aria-invalid", Boolean(fault));
    if (entry.field) remark.textContent = fault ?? "";
  }
  const lines = [...namesByFault].map(([fault, names]) => fault === MISSING ? `No value for ${listed(names)}. ` : `${listed(names)}: ${fault} `);
  if (namesByFault.has(MISSING) && paste.unused.length) lines.push(`Pasted, but not in the model: ${listed(paste.unused, 3)}.`);
  fillLines("message", isBlank ? ["Paste or type a patient's values, or fill in the example."] : lines.length ? ["No result. ", ...lines.slice(0, 10)] : []);
  byId("message").classList.toggle("faults", lines.length > 0);
}

function drawCurve(survival, last) {
  const svg = byId("curve"), unit = last >= 2 * PER_YEAR ? PER_YEAR : 1;
  const add = (tag, attributes, text = "") => {
    const part = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) part.setAttribute(name, value);
    part.textContent = text;
  };
  const x = time => 50 + 296 * time / last, y = share => 160 - 150 * share;
  add("polyline", { points: [x(0), y(1), x(0), y(0), x(last), y(0)] });
  add("polyline", { class: "patient", "data-until": last, points: survival.flatMap((share, at) => [x(model.times[at]), y(share)]) });
  for (const share of [0, 0.5, 1]) add("text", { x: x(0) - 5, y: y(share) + 4, "text-anchor": "end" }, `${100 * share}%`);
  const power = 10 ** Math.floor(Math.log10(last / unit / 6)), step = [1, 2, 5, 10].find(n => 6.5 * n * power * unit >= last) * power;
  for (let tick = 0; tick * unit <= last; tick += step) add("text", { x: x(tick * unit), y: y(0) + 16, "text-anchor": "middle" }, +tick.toPrecision(6));
  add("text", { x: x(last / 2), y: y(0) + 32, "text-anchor": "middle" }, unit > 1 ? "years" : model.timeUnit ?? "time");
}

function remarks({ terms }, { others }) {
  const capped = terms.filter(term => term.capped).map(({ name }) => name);
  const madeUp = entries.filter(({ origin }) => origin === "example").map(({ name }) => name);
  return [
    madeUp.length && (madeUp.length === entries.length ? "This is the made-up example." : `These values are still the example's: ${listed(madeUp)}.`),
    capped.length && `Unusually high or low, and so capped: ${listed(capped, 5)}.`,
    model.library && !tellLibrarySize(others) && "The library size is estimated from the model's genes alone.",
  ].filter(Boolean);
}

function showPrediction(patient) {
  const prediction = predict(patient.logged, patient.clinical, patient.stratum), { risk, group, survival, terms } = prediction;
  const followed = model.followedUntil[patient.stratum];
  byId("risk").value = risk.toFixed(4);
  byId("group").value = group;
  const rows = model.shownTimes.map(time => {
    const share = survival[model.times.indexOf(time)];
    if (share === undefined) return [`At ${timeInWords(time)}`, "past the follow-up"];
    return [`At ${timeInWords(time)}${time > followed ? ", when few were still followed" : ""}`, percent(share)];
  });
  fillTable("survival", rows);
  const drawn = survival.filter((_, at) => model.times[at] <= followed);
  if (drawn.length > 1) drawCurve(drawn, model.times[drawn.length - 1]);
  byId("figure").hidden = drawn.length < 2;
  fillLines("remarks", remarks(prediction, patient));
  terms.sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
  fillTable("terms", terms.slice(0, 8).map(({ name, size }) => [name, (size > 0 ? "+" : "") + size.toFixed(3)]));
  byId("brief").textContent = `Risk group: ${group}. See the prediction.`;
  byId("prediction").hidden = byId("brief").hidden = false;
}

// The last result goes first, so that nothing that fails below can leave it standing.
function update(change = () => {}) {
  byId("prediction").hidden = byId("brief").hidden = true;
  for (const shown of byId("prediction").querySelectorAll("output, tbody, svg, #remarks")) shown.replaceChildren();
  change();
  const { faults, patient } = readForm();
  showFaults(faults);
  if (patient) showPrediction(patient);
}

byId("patient").oninput = event => update(() => takeInput(event));
byId("patient").onsubmit = event => event.preventDefault();
byId("patient").onreset = () => update(newPatient);
byId("example").onclick = () => update(fillExample);
update(newPatient);
