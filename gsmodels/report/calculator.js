// The arithmetic and checks of `gsmodels predict` on this folder, for a patient who has every value.
const model = JSON.parse(document.getElementById("signature").textContent);
const column = model.columns;
const LARGEST_LOG = 30;
const sum = values => values.reduce((total, value) => total + value, 0);
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const dot = (first, second) => sum(first.map((value, index) => value * second[index]));
const isOutside = (value, least, most) => value < (least ?? -Infinity) || value > (most ?? Infinity);

function depth(counts, roots) {
  const counted = [...counts.keys()].filter(gene => roots[gene] > 0 && counts[gene] !== undefined);
  return (sum(counted.map(gene => Math.sqrt(counts[gene]))) / sum(counted.map(gene => roots[gene]))) ** 2 || 1;
}

// `others` maps the names of any further genes to their counts.
const tellLibrarySize = others => Boolean(model.library) && others.size >= model.fewestLibraryGenes;

function librarySize(counts, others) {
  if (column.library_weight) {
    return Math.max(dot(counts, column.library_weight), 1e-20) / dot(column.library_count, column.library_weight);
  }
  if (tellLibrarySize(others)) {
    return depth(model.library.gene.map(gene => others.get(gene) ?? counts[model.genes.indexOf(gene)]), model.library.root);
  }
  const first = depth(counts, column.depth_root);
  const deviations = counts.map((count, gene) => Math.log1p(count / first) - column.depth_log[gene]);
  return first * Math.exp(column.depth_intercept[0] + dot(deviations, column.depth_slope));
}

function logValues(values, others) {
  if (column.rank_value) {
    const typical = column.rank_value, sorted = [...typical].sort((a, b) => a - b), logged = [...values];
    const order = [...values.keys()].sort((a, b) => values[a] - values[b] || typical[a] - typical[b]);
    order.forEach((gene, rank) => { logged[gene] = sorted[rank]; });
    return logged;
  }
  if (model.scale === "log") return values;
  if (model.scale === "zscore") return values.map(Math.asinh);
  const size = model.scale === "counts" ? librarySize(values, others) : 1;
  return values.map(value => Math.log2(1 + value / size));
}

// The genes that are too far from the training patients' for a result. A large signature tolerates a few.
function farGenes(values, logged) {
  const genes = [...values.keys()], far = genes.filter(gene => isOutside(logged[gene], column.least[gene], column.most[gene]));
  const isNoLog = gene => model.scale === "log" && Math.abs(values[gene]) > Math.max(LARGEST_LOG, column.most[gene] ?? 2 * column.high[gene]);
  return genes.some(isNoLog) ? genes.filter(isNoLog) : far.length > model.mostOutliers ? far : [];
}

// Gauss-Jordan elimination, for a positive definite matrix with the right-hand side as its last column.
function solve(rows) {
  rows.forEach((_, pivot) => {
    const unit = rows[pivot].map(value => value / rows[pivot][pivot]);
    rows = rows.map((row, index) => index === pivot ? unit : row.map((value, at) => value - row[pivot] * unit[at]));
  });
  return rows.map(row => row.at(-1));
}

// The positions of the few parts that stand out in a sum.
function largest(parts) {
  const order = [...parts.keys()].sort((a, b) => parts[b] - parts[a]);
  return order.slice(0, 3).filter(at => parts[at] >= parts[order[0]] / 2);
}

// If the values don't go together as they did in training, the genes that are most to blame.
function discordantGenes(logged, checks) {
  const scores = logged.map((value, gene) => (value - column.training_mean[gene]) / column.training_sd[gene]);
  const varied = scores.filter(Number.isFinite);
  if (sum(varied.map(score => Math.min(score ** 2, 25))) > checks.deviation_limit * varied.length) {
    return largest(scores.map(score => Number.isFinite(score) ? score ** 2 : 0));
  }
  const rows = [...checks.genes.keys()].filter(row => checks.precision[row] > 0);
  if (!rows.length) return [];
  const of = name => rows.map(row => checks[name][row]);
  const scaled = rows.map(row => clip((logged[checks.genes[row]] - checks.mean[row]) * checks.precision[row], -checks.largest[row], checks.largest[row]));
  const factors = checks.loadings[0].map((_, factor) => of("loadings").map(loadings => loadings[factor]));
  const latent = solve(factors.map(one => [...factors.map(other => dot(one, other) + (one === other)), dot(one, scaled)]));
  const left = of("loadings").map((loadings, index) => scaled[index] - dot(loadings, latent));
  const distance = (sum(left.map(value => Math.min(value ** 2, 100))) + dot(latent, latent)) / sum(of("expected"));
  const moves = checks.directions[0].map((_, at) => dot(left, of("directions").map(weights => weights[at])));
  if (distance <= checks.distance_limit && Math.max(...moves) <= 1) return [];
  return largest(left.map((value, index) => value ** 2 / checks.expected[rows[index]])).map(index => checks.genes[rows[index]]);
}

// `logged` are the genes' values and `clinical` the covariates', in the model's order. `stratum` is an index.
function predict(logged, clinical, stratum) {
  const coefficients = model.coefficients[model.coefficients.length > 1 ? stratum : 0];
  const term = (name, value, { coefficient, low, high, center }) =>
    ({ name, size: coefficient * (clip(value, low, high) - center), capped: coefficient !== 0 && isOutside(value, low, high) });
  const terms = [
    ...model.covariates.map(({ name, rows }, index) => rows[0].level
      ? { name, size: rows.find(row => row.level === clinical[index]).coefficient }
      : term(name, clinical[index], rows[0])),
    ...logged.map((value, gene) => term(model.genes[gene], value,
      { coefficient: coefficients[gene], low: column.low[gene], high: column.high[gene], center: column.center[gene] })),
  ];
  const risk = model.intercepts[stratum] + sum(terms.map(({ size }) => size));
  const group = ["low", "intermediate", "high"][model.cuts[stratum].filter(cut => risk > cut).length];
  const survival = model.hazard[stratum].filter(hazard => hazard !== null).map(hazard => Math.exp(-hazard * Math.exp(risk)));
  return { risk, terms, group, survival };
}
