// The form. It gives one complete and plausible patient, or else the fault of each field.
const byId = id => document.getElementById(id);
const MOST_FIELDS = 60;
const MISSING = "No value.";
const isLinear = ["counts", "tpm"].includes(model.scale);
const listed = (names, most = 8) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${(names.length - most).toLocaleString("en")} more` : "");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// An entry holds one value's `text`. The genes of a large signature have no field, and are only pasted.
function addEntry(parent, entry) {
  entry.text = "";
  if (!parent) return entry;
  const { name, unit, choices, hint = "", isPositive } = entry, field = element(choices ? "select" : "input", { name });
  if (choices) field.append(new Option("Choose", ""), ...choices.map(choice => new Option(choice, choice)));
  else if (isPositive) field.inputMode = "decimal"; // that keyboard may have no minus sign
  const remark = element("small", { className: "fault" });
  parent.appendChild(element("label")).append(unit ? `${name} (${unit})` : name, field, element("small", { textContent: hint }), remark);
  return Object.assign(entry, { field, remark });
}

const usually = (low, high) => low === null || low === high ? "" : `usually ${low} to ${high}`;
const stratumEntry = model.strataColumn &&
  addEntry(byId("clinical"), { name: model.strataColumn, choices: model.strata, spellings: model.strataSpellings, example: model.strata[model.exampleStratum] });
const covariateEntries = model.covariates.map(({ name, rows, example, usual, unit, spellings }) => addEntry(byId("clinical"), rows[0].level
  ? { name, example, spellings, choices: rows.map(row => row.level) }
  : { name, example, spellings, unit, least: rows[0].least, most: rows[0].most, isPositive: rows[0].least >= 0, hint: usually(...usual) }));
const geneEntries = model.genes.map((name, gene) => addEntry(model.genes.length <= MOST_FIELDS && byId("genes"), {
  name, example: column.example[gene], isGene: true, isPositive: isLinear, hint: usually(column.usual_low[gene], column.usual_high[gene]),
}));
const entries = [...stratumEntry ? [stratumEntry] : [], ...covariateEntries, ...geneEntries];
const pasteEntry = { name: "Pasted text", field: byId("pasted"), remark: byId("pasted-fault") };

const libraryGenes = (model.library?.gene ?? []).filter(gene => !model.genes.includes(gene));
const everyName = [...libraryGenes, ...entries.map(({ name }) => name)];
const spellings = new Map([...everyName.map(name => [name.toUpperCase(), name]), ...everyName.map(name => [name, name])]);
const named = cell => spellings.get(cell) ?? spellings.get(cell.toUpperCase());

const NO_PASTE = { texts: new Map(), unused: [] };
let paste = NO_PASTE, hasHadGenes = false;

// Which of an entry's `spellings` the text has: a category's position, or a numeric covariate's rank. -1 for none.
function spelt({ spellings = [] }, text) {
  const plain = text.normalize("NFKC").trim().replace(/\s+/g, " ");
  return spellings.findIndex(pattern => new RegExp(pattern, "i").test(plain));
}

function findChoice(entry, text) {
  const { choices } = entry, key = choice => NUMBER.test(choice) ? Number(choice.replace(",", ".")) : choice.trim().toLowerCase();
  return choices.includes(text) ? text : choices.find(choice => key(choice) === key(text)) ?? choices[spelt(entry, text)];
}

function setText(entry, text, origin) {
  Object.assign(entry, { text, origin });
  if (entry.field) entry.field.value = entry.choices ? findChoice(entry, text) ?? "" : text;
}

function newPatient() {
  for (const entry of entries) setText(entry, "");
  pasteEntry.field.value = "";
  paste = NO_PASTE;
  hasHadGenes = false;
}

// A paste replaces every value, even if it cannot be read. Only clinical values typed ahead of any gene stay.
function takePaste(isRepasted) {
  const before = JSON.stringify([...paste.texts]), pasted = pasteEntry.field.value;
  try {
    paste = readPaste(pasted, named);
  } catch (error) {
    paste = { ...NO_PASTE, fault: error.message };
  }
  const isStray = !paste.texts.size && !/\d/.test(pasted);
  if (paste.texts.size && !isRepasted && JSON.stringify([...paste.texts]) === before) return;
  for (const entry of entries) {
    const text = paste.texts.get(entry.name)?.join(" and ");
    const stays = isStray ? entry.field : text === undefined && !hasHadGenes && entry.origin === "typed";
    if (!stays) setText(entry, text ?? "", "pasted");
  }
}

function fillExample() {
  pasteEntry.field.value = geneEntries.map(({ name, example }) => `${name}\t${example}`).join("\n");
  takePaste(true);
  for (const entry of entries) setText(entry, String(entry.example), "example");
  hasHadGenes = true;
}

function takeTyped(entry) {
  // Typing over a pasted gene may begin another patient, whose library size the pasted genes must not tell.
  if (entry.isGene && paste.texts.get(entry.name)?.length === 1 && NUMBER.test(bare(paste.texts.get(entry.name)[0]))) {
    pasteEntry.field.value = "";
    paste = NO_PASTE;
  }
  Object.assign(entry, { text: entry.field.value, origin: "typed" });
}

function takeInput({ target: field, inputType }) {
  if (field === pasteEntry.field) takePaste(inputType === "insertFromPaste");
  else takeTyped(entries.find(entry => entry.field === field));
  hasHadGenes ||= geneEntries.some(({ text }) => text.trim());
}

function readEntry(entry, decimalCommas) {
  const { name, text, choices, isGene, least, most } = entry;
  if (entry.origin === "pasted" && paste.texts.get(name)?.length > 1) return { fault: "Pasted more than once, with different values." };
  if (!text.trim()) return { fault: MISSING };
  if (choices) {
    const value = findChoice(entry, text);
    if (entry === stratumEntry && model.hazard[choices.indexOf(value)]?.[0] === null) return { fault: "It had too few training patients for a curve." };
    return value === undefined ? { fault: `"${text}" is not one of ${listed(choices)}.` } : { value };
  }
  const rank = NUMBER.test(bare(text)) ? -1 : spelt(entry, text);
  const read = rank >= 0 ? { value: rank } : readNumber(text, { decimalCommas, isLogged: isGene && !isLinear });
  if (isGene && isLinear && read.value < 0) return { fault: "It cannot be negative." };
  return isOutside(read.value, least, most) ? { fault: `The model knows values from ${least} to ${most} only.` } : read;
}

function otherCounts(decimalCommas) {
  const pasted = libraryGenes.filter(gene => paste.texts.get(gene)?.length === 1);
  return new Map(pasted.map(gene => [gene, readNumber(paste.texts.get(gene)[0], { decimalCommas }).value]).filter(([, count]) => count >= 0));
}

// The `faults` by entry, or else the `patient`.
function readForm() {
  const decimalCommas = entries.some(({ text, choices }) => !choices && hasDecimalComma(text));
  const read = new Map(entries.map(entry => [entry, readEntry(entry, decimalCommas)]));
  const faults = new Map([[pasteEntry, paste], ...read].map(([entry, { fault }]) => [entry, fault]).filter(([, fault]) => fault));
  const blame = (genes, fault) => genes.forEach(gene => faults.set(geneEntries[gene], fault));
  const values = geneEntries.map(entry => read.get(entry).value ?? NaN), others = otherCounts(decimalCommas);
  const isComplete = !values.some(Number.isNaN), logged = logValues(values, others);
  // Counts and ranks can be judged only among all the genes.
  if (isComplete || !(column.rank_value || model.scale === "counts")) {
    blame(farGenes(values, logged), "Far outside the training range. Check the value and its scale.");
  }
  if (!geneEntries.some(entry => faults.has(entry))) {
    blame(discordantGenes(logged, model.checks), "With the other genes, this is unlike the training patients. Check the value, tissue, platform and scale.");
  }
  if (faults.size) return { faults };
  const stratum = stratumEntry ? model.strata.indexOf(read.get(stratumEntry).value) : 0;
  return { faults, patient: { logged, clinical: covariateEntries.map(entry => read.get(entry).value), stratum, others } };
}
