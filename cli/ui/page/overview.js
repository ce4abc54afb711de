const MOST_LINKED_TRIALS = 12;

/** @param {Model} model */
function bestCard({run, trials, parameters}) {
  const text = proseOf(run.best.text.split("\n"));
  if (run.best.trial === null) return text;
  const trial = trials[run.best.trial];
  const varying = new Set(parameters.map((axis) => axis.name));
  const params = [...trial.params].filter(([name]) => varying.size === 0 || varying.has(name));
  return [
    make("div", make("span.figure", valueText(trial.score)), run.metric),
    make("p", trialLink(trial.id, `Trial ${trial.id}`),
         make("span.quiet", `, ${trial.status} at step ${trial.step}`)),
    pairsOf(params),
    ...text,
  ];
}

/** @param {Model} model */
function countsCard({run, trials}) {
  const order = [...STATES.values()];
  /** @type {{state: string, colour: string, count: number}[]} */
  const counts = d3.nest()
                   .key((/** @type {Trial} */ trial) => trial.status)
                   .entries(trials)
                   .map((/** @type {{key: string, values: Trial[]}} */ {key, values}) =>
                          ({state: key, colour: stateColour(values[0]), count: values.length}));
  counts.sort((a, b) => order.indexOf(a.colour) - order.indexOf(b.colour));
  const segments = counts.map(({colour, count}) => {
    const segment = make("span");
    segment.style.background = `var(--${colour})`;
    segment.style.width = `max(3px, ${(100 * count) / (run.total ?? trials.length)}%)`;
    return segment;
  });
  // The second line has the counts again.
  const [standing, , ...troubles] = run.heading.split("\n");
  return [
    make("div.stack", ...segments),
    make("div.legend", ...legendOf(counts.map(({state, colour, count}) => [colour, `${count} ${state}`]))),
    ...proseOf([standing, ...troubles, ...run.nextSteps.split("\n")]),
  ];
}

/** @param {Model} model */
function failuresCard({run, trials}) {
  const blocks = run.failures.flatMap(
    ({cause, trials: ids}) => [make("p", ids.length === 1 ? "Trial " : "Trials ", ...linksTo(ids)),
                               make("pre", cause),
  ]);
  if (blocks.length === 0) blocks.push(make("p", "No trial has failed."));
  const failed = new Set(run.failures.flatMap((group) => group.trials));
  const retried =
    trials.filter((trial) => !failed.has(trial.id) && trial.attempts.some(wentWrong)).map(({id}) => id);
  if (retried.length > 0) {
    blocks.push(make("p.quiet", `${counted(retried.length, "trial")} had an attempt go wrong on the way: `,
                     ...linksTo(retried)));
  }
  return blocks;
}

/** @param {number[]} ids */
function linksTo(ids) {
  const links = ids.slice(0, MOST_LINKED_TRIALS).flatMap((id) => [", ", trialLink(id)]).slice(1);
  return ids.length > MOST_LINKED_TRIALS ? [...links, ` and ${ids.length - MOST_LINKED_TRIALS} more`] : links;
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function overviewPanel(app) {
  return {
    element: byId("overview"),
    draw() {
      fill(byId("best"), bestCard(app.model));
      fill(byId("counts"), countsCard(app.model));
      fill(byId("failures"), failuresCard(app.model));
    },
  };
}
