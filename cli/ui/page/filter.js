/** @type {Record<string, (order: number) => boolean>} */
const COMPARISONS = {
  "<=": (order) => order <= 0,
  ">=": (order) => order >= 0,
  "!=": (order) => order !== 0,
  "<": (order) => order < 0,
  ">": (order) => order > 0,
  "=": (order) => order === 0,
};

/**
 * The table's columns, which a filter may name.
 * @param {Model} model
 * @returns {Dimension[]}
 */
function dimensionsOf(model) {
  const {metric, numericKeys} = model.run;
  /** @type {Dimension[]} */
  const reported =
    numericKeys.map((name) => ({id: `metrics.${name}`, name, of: (trial) => trial.metrics.get(name)}));
  if (metric) reported[0] = {id: "score", name: metric, of: (trial) => trial.score ?? undefined};
  const ranking = reported.splice(0, metric ? 1 : 0);
  return [
    {id: "trial", name: "trial", of: (trial) => trial.id},
    {id: "state", name: "state", of: (trial) => trial.status},
    ...ranking,
    ...model.parameters,
    {id: "step", name: "step", of: (trial) => trial.step},
    {id: "time", name: "time", of: (trial) => trial.seconds},
    {id: "attempts", name: "attempts", of: (trial) => trial.attempts.length},
    ...reported.slice(0, MOST_AXES),
  ];
}

/**
 * @param {string} word such as `lr<0.01`, or any text to look for
 * @param {Model} model
 * @returns {(trial: Trial) => boolean}
 */
function testFor(word, model) {
  const [, name, operator, operand] = /^(.+?)(<=|>=|!=|<|>|=)(.*)$/.exec(word) ?? [];
  const dimensions = dimensionsOf(model);
  // A constant has no column.
  const bare = name?.replace(/^params\./, "");
  if (model.trials[0]?.params.has(bare))
    dimensions.push({id: `params.${bare}`, name: bare, of: (trial) => trial.params.get(bare)});
  const dimension =
    dimensions.find((each) => each.id === name) ?? dimensions.find((each) => each.name === name);
  if (!dimension) {
    const wanted = word.toLowerCase();
    return (trial) => String(trial.id) === wanted ||
      [trial.status, ...trial.params.values()].some((value) =>
                                                      valueText(value).toLowerCase().includes(wanted));
  }
  // It is still being typed.
  if (operand === "") return () => true;
  return (trial) => {
    const value = dimension.id === "state" ? trial.state : comparable(dimension.of(trial));
    if (typeof value === "number")
      return COMPARISONS[operator](value === Number(operand) ? 0 : value - Number(operand));
    const isComparable = value !== undefined && !/[<>]/.test(operator);
    return isComparable && COMPARISONS[operator](compareValues(value, operand));
  };
}

/** Which trials the user has picked out. Every chart follows it. */
class Filter {
  constructor() {
    this.text = "";
    this.state = "";
    /** @type {Map<string, {range: [number, number]} | {categories: string[]}>} by axis */
    this.brushes = new Map();
  }

  /** @param {Model} model */
  choose(model) {
    const words = this.text.replace(/\s*(<=|>=|!=|<|>|=)\s*/g, "$1").split(/\s+/).filter(Boolean);
    const tests = words.map((word) => testFor(word, model));
    if (this.state) tests.push((trial) => trial.state === this.state);
    for (const axis of [...model.parameters, ...(model.score ? [model.score] : [])]) {
      const brush = this.brushes.get(axis.id);
      if (!brush) continue;
      tests.push((trial) => {
        const value = axis.of(trial);
        if ("categories" in brush) return value !== undefined && brush.categories.includes(String(value));
        return typeof value === "number" && value >= brush.range[0] && value <= brush.range[1];
      });
    }
    return model.trials.filter((trial) => tests.every((test) => test(trial)));
  }

  get isSet() {
    return this.text.trim() !== "" || this.state !== "" || this.brushes.size > 0;
  }
}
