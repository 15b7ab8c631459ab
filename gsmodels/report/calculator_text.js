// Reading what a user types or pastes: numbers in either convention, and a column or a row of named values.
const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const MAYBE_THOUSANDS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const SEPARATORS = ["\t", ";", ",", "=", ":", " "];
const CELL = new Map(SEPARATORS.map(mark => [mark, new RegExp(`(?:^|${mark})(?: *"((?:[^"]|"")*)" *(?=${mark}|$)|([^${mark}]*))`, "g")]));

const bare = text => text.trim().replaceAll("\u2212", "-");
const hasDecimalComma = text => text.includes(",") && NUMBER.test(bare(text)) && !MAYBE_THOUSANDS.test(bare(text));

// The `value`, or else a `fault`. Only the patient's other values, or a logged scale, settle what "1,250" means.
function readNumber(text, { decimalCommas, isLogged }) {
  text = bare(text);
  const value = NUMBER.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!Number.isFinite(value)) return { fault: `"${text}" is not a number.` };
  if (MAYBE_THOUSANDS.test(text) && !isLogged && text.includes(",") !== decimalCommas) {
    return { fault: `"${text}" may have decimals or thousands. Write ${text.replace(/[.,]/, "")} or ${value.toFixed(4)}.` };
  }
  return { value };
}

// Quotes are removed, and so is the apostrophe that keeps a name from running as a spreadsheet formula.
function cellsOf(line, mark) {
  const text = mark === " " ? line.trim().replace(/\s+/g, " ") : line;
  const cells = [...(text.startsWith(mark) ? ` ${text}` : text).matchAll(CELL.get(mark))];
  return cells.map(([, quoted, plain]) => (quoted?.replaceAll('""', '"') ?? plain).trim().replace(/^'(?='*[=+\-@])/, ""));
}

// A line cut at whichever separator shows the most names.
function splitLine(line, named) {
  const ways = SEPARATORS.filter(mark => mark === "\t" || line.includes(mark)).map(mark => {
    const cells = cellsOf(line, mark);
    return { line, mark, cells, names: new Set(cells.map(named).filter(Boolean)).size };
  });
  const isLoneName = ({ cells }) => cells.length === 1 && !named(cells[0]);
  return ways.reduce((best, way) => way.names > best.names || isLoneName(best) ? way : best);
}

function readRow(header, below) {
  if (below.length !== 1) throw new RangeError(`Paste one row of values under the row of names; there are ${below.length}.`);
  const names = header.cells, texts = cellsOf(below[0].line, header.mark);
  if (texts.length === names.length + 1 && !NUMBER.test(texts[0])) texts.shift(); // R gives a row's name no heading
  if (texts.length !== names.length) throw new RangeError(`There are ${names.length} names, but ${texts.length} values under them.`);
  return names.map((name, at) => [name, texts[at]]);
}

// The value follows its name. In a wider table, such as example.csv, it stands under the heading "value".
function readColumn(lines, named) {
  const heading = lines[0].names ? -1 : lines[0].cells.findIndex(cell => cell.toLowerCase() === "value");
  return lines.slice(heading < 0 ? 0 : 1).map(({ cells, mark, names }) => {
    const at = Math.max(cells.findIndex(named), 0), after = cells.slice(at + 1).filter(Boolean);
    if (heading > at && cells.length === lines[0].cells.length) return [cells[at], cells[heading]];
    if (mark === " " && !after.every(cell => NUMBER.test(cell))) return [cells[at], after.join(" ")];
    if (names && after.length > 1) throw new RangeError(`${cells[at]} has ${after.length} values on its line. Paste one patient's.`);
    return [cells[at], after[0] ?? ""];
  });
}

// The pasted `texts` by name, and the names that were `unused`. `named` gives a cell's name in the model, if any.
function readPaste(pasted, named) {
  const lines = pasted.split(/\r\n?|\n/).filter(line => line.trim()).map(line => splitLine(line, named));
  const withNames = lines.filter(({ names }) => names), [first] = withNames, texts = new Map(), unused = [];
  if (!lines.length) return { texts, unused };
  if (!first) throw new RangeError("None of the model's names is here. Paste each value with its name, in a column or a row.");
  const below = lines.slice(lines.indexOf(first) + 1);
  const isRow = first.names > withNames.length || (withNames.length === 1 && below.length === 1 && named(first.cells.at(-1)));
  for (const [cell, text] of isRow ? readRow(first, below) : readColumn(lines, named)) {
    const name = named(cell);
    if (name) texts.set(name, [...new Set([...texts.get(name) ?? [], text])]);
    else if (cell && NUMBER.test(bare(text))) unused.push(cell);
  }
  return { texts, unused };
}
