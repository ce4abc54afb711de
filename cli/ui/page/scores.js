// The charts that have a dot for each trial's score.

/** @param {Model} model */
function lackOfScores(model) {
  if (!model.score) return "The experiment sets no metric.";
  return model.ranked.some((trial) => typeof trial.score === "number") ? "" : "No trial has a score yet.";
}

/**
 * @param {Plot} plot
 * @param {App} app
 * @param {(trial: Trial) => number | null} x in pixels
 * @param {Scale} y
 */
function drawScores(plot, app, x, y) {
  const {model} = app;
  const [colour, dimmed] = [rankColours(model), colourOf("dimmed")];
  const radius = model.ranked.length > 1500 ? 1.2 : 3.5 - model.ranked.length / 1000;
  const worstFirst = model.ranked.filter((trial) => typeof trial.score === "number").reverse();
  for (const isChosen of [false, true]) {
    for (const trial of worstFirst) {
      const left = app.isChosen.has(trial.id) === isChosen ? x(trial) : null;
      if (left === null) continue;
      plot.dot(left, y(trial.score), isChosen ? colour(trial) : dimmed, 0.85,
               trial.rank === 0 ? 5.5 : radius);
      if (isChosen)
        plot.marks.push({x: left, y: y(trial.score), trial, describe: () => model.describe(trial)});
    }
  }
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function bestSoFarPanel(app) {
  const plot = new Plot(byId("best-so-far"));
  return {
    element: plot.element,
    draw() {
      const {model} = app;
      if (!plot.begin(lackOfScores(model)) || !model.score) return;
      const x = d3.scale.linear().domain([0, model.run.now * 1.01]).range(plot.across);
      const y = axisScale(model.score, model, plot.upwards);
      plot.bottomAxis(x, "running time", timeTicks(x, plot.roomAcross), durationText);
      plot.leftAxis(y);
      const inOrder = model.ranked.filter((trial) => trial.scoredAt !== null)
                        .sort((a, b) => Number(a.scoredAt) - Number(b.scoredAt));
      /** @type {number[][]} */
      const stairs = [];
      let bestRank = Infinity;
      for (const trial of inOrder) {
        if (trial.rank > bestRank) continue;
        bestRank = trial.rank;
        if (stairs.length > 0) stairs.push([x(trial.scoredAt), stairs[stairs.length - 1][1]]);
        stairs.push([x(trial.scoredAt), y(Number(trial.score))]);
      }
      if (stairs.length > 0)
        plot.line([...stairs, [x(model.run.now), stairs[stairs.length - 1][1]]], colourOf("accent"), 1, 2);
      drawScores(plot, app, (trial) => (trial.scoredAt === null ? null : x(trial.scoredAt)), y);
    },
  };
}

/**
 * @param {Plot} plot
 * @param {App} app
 * @param {Axis} axis
 * @param {Scale} scores
 */
function drawAgainst(plot, app, axis, scores) {
  const x = axisScale(axis, app.model, plot.across);
  const y = scores.range(plot.upwards);
  plot.bottomAxis(x, axis.name);
  plot.leftAxis(y);
  // Dots of one category are spread sideways, each always by the same amount.
  const spread =
    axis.categories ? Math.min(50, (0.4 * (plot.box.right - plot.box.left)) / axis.categories.length) : 0;
  const left = (/** @type {Trial} */ trial) =>
    axis.of(trial) === undefined ? null : x(axis.of(trial)) + spread * (((trial.id * 0.618) % 1) - 0.5);
  drawScores(plot, app, left, y);
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function scatterPanel(app) {
  const element = byId("scatter");
  /** @type {Plot[]} */
  const plots = [];
  return {
    element,
    draw() {
      const {model} = app;
      const axes = model.parameters.slice(0, MOST_AXES);
      const excuse = lackOfScores(model) || (axes.length === 0 ? "No parameter varies." : "");
      const wanted = excuse ? 1 : axes.length;
      fill(byId("scatter-title"), [`${model.run.metric || "The metric"} against each parameter`]);
      while (plots.length < wanted) plots.push(new Plot(element.appendChild(make("div.plot"))));
      for (const spare of plots.splice(wanted)) spare.element.remove();
      const scores = model.score && axisScale(model.score, model, [0, 1]);
      plots.forEach((plot, index) => plot.begin(excuse) && drawAgainst(plot, app, axes[index], scores));
    },
  };
}
