/**
 * @param {Plot} plot
 * @param {App} app
 * @param {string} key
 * @param {Trial[]} trials
 * @param {Trial | undefined} hero drawn boldly, above the others
 * @param {(trial: Trial) => string} colour of the others
 */
function drawCurves(plot, app, key, trials, hero, colour) {
  const {model} = app;
  const curves = app.source.curves(key);
  const curveOf = (/** @type {Trial} */ trial) => curves.get(trial.id) ?? [];
  const shown = drawable(trials.filter((trial) => trial !== hero))
                  .concat(hero ?? [])
                  .filter((trial) => curveOf(trial).length > 0);
  if (!plot.begin(shown.length > 0 ? "" : "No reports to show.")) return;
  const points = shown.flatMap(curveOf);
  const x = scaleOver(d3.extent(points.map(([step]) => step)), false).range(plot.across);
  const y = reportedScale(points.map(([, value]) => value), key === model.run.metric ? model.run.mode : null)
              .range(plot.upwards);
  plot.bottomAxis(x, "step", ticksOf(x, plot.roomAcross).filter(Number.isInteger));
  plot.leftAxis(y);
  const accent = colourOf("accent");
  for (const trial of shown) {
    const pixels = curveOf(trial).map(([step, value]) => {
      const describe = () => [...model.describe(trial), `at step ${step}: ${key} ${valueText(value)}`];
      plot.marks.push({x: x(step), y: y(value), trial, describe});
      return [x(step), y(value)];
    });
    if (trial === hero) plot.line(pixels, accent, 1, 2.5);
    else plot.line(pixels, colour(trial), opacityFor(shown.length));
  }
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function curvesPanel(app) {
  const plot = new Plot(byId("curves"));
  return {
    element: plot.element,
    draw() {
      const best = app.model.ranked.find((trial) => app.isChosen.has(trial.id));
      fill(byId("curves-hint"), [best ? `the best is bold${samplingNote(app.chosen)}` : ""]);
      drawCurves(plot, app, fieldById("curve-key").value, app.chosen, best, rankColours(app.model));
    },
  };
}
