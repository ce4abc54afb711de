const MOST_AXES = 24;
const MOST_LINES = 1000;

/** The colour of each state of a trial, in the order that they are shown. */
const STATES = new Map([
  ["completed", "completed"],
  ["stopped", "stopped"],
  ["errored", "failed"],
  ["infeasible", "starved"],
  ["running", "running"],
  ["paused", "paused"],
  ["pending", "pending"],
]);

/** @param {Trial} trial */
function stateColour(trial) {
  return STATES.get(trial.atLimit ? "completed" : trial.state) ?? "pending";
}

/** The run as the page knows it. */
class Model {
  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    /** @type {Trial[]} by id */
    this.trials = [];
    /** @type {Trial[]} best first */
    this.ranked = [];
    /** @type {Axis[]} the parameters that vary */
    this.parameters = [];
    /** @type {Axis | null} */
    this.score = null;
    this.update(run);
  }

  /** @param {Run} run */
  update(run) {
    if (run.epoch !== this.run.epoch) this.trials = [];
    this.run = run;
    for (const sent of run.trials) {
      this.trials[sent.id] =
        {...sent, params: new Map(sent.params), metrics: new Map(sent.metrics), rank: Infinity};
    }
    const sign = run.mode === "min" ? 1 : -1;
    this.ranked = this.trials.filter((trial) => trial.score !== null && trial.score !== "NaN")
                    .sort((a, b) => sign * (Number(a.score) - Number(b.score)) || a.id - b.id);
    this.ranked.forEach((trial, rank) => (trial.rank = rank));
    this.parameters = this.varyingParameters();
    this.score = run.metric ? {
      id: "score",
      name: run.metric,
      of: (trial) => (typeof trial.score === "number" ? trial.score : undefined),
      categories: null,
      logarithmic: false,
      isScore: true,
    } :
                              null;
  }

  /** @returns {Axis[]} */
  varyingParameters() {
    /** @type {Map<string, {values: Set<Value>, holders: number}>} */
    const seen = new Map();
    for (const trial of this.trials) {
      for (const [name, value] of trial.params) {
        const entry = seen.get(name) ?? {values: new Set(), holders: 0};
        entry.values.add(value);
        entry.holders += 1;
        seen.set(name, entry);
      }
    }
    return [...seen]
      .filter(([, {values, holders}]) => values.size > 1 || holders < this.trials.length)
      .map(([name, entry]) => {
        const values = [...entry.values].sort(compareValues);
        const isNumeric = values.length > 5 && values.every((value) => typeof value === "number");
        return {
          id: `params.${name}`,
          name,
          of: (trial) => trial.params.get(name),
          categories: isNumeric ? null : [...new Set(values.map(String))],
          logarithmic: this.run.logarithmic.includes(name),
          isScore: false,
        };
      });
  }

  /** @param {Trial} trial */
  describe(trial) {
    const score = trial.score === null ? "" : `, ${this.run.metric} ${valueText(trial.score)}`;
    const pairs = this.parameters.filter((axis) => axis.of(trial) !== undefined).slice(0, 12);
    return [
      `Trial ${trial.id}`,
      `${trial.status} at step ${trial.step}${score}`,
      pairs.map((axis) => `${axis.name} ${shortened(valueText(axis.of(trial)), 40)}`).join(", "),
    ];
  }
}

/**
 * More lines than this are slow to draw and show no more. The best are kept, and an even sample of the rest.
 * @param {Trial[]} trials
 * @returns {Trial[]} worst first, which is the order to draw them in
 */
function drawable(trials) {
  const sorted = [...trials].sort((a, b) => b.rank - a.rank || a.id - b.id);
  if (sorted.length <= MOST_LINES) return sorted;
  const best = sorted.splice(-MOST_LINES / 10);
  const count = MOST_LINES - best.length;
  return Array.from({length: count}, (_, index) => sorted[Math.floor((index * sorted.length) / count)])
    .concat(best);
}

/** @param {Trial[]} trials */
function samplingNote(trials) {
  return trials.length > MOST_LINES ? `; the best ${MOST_LINES / 10} and a sample of the rest` : "";
}
