/** @param {TrialPage} page */
function showStory(page) {
  fill(byId("headline"), [page.headline]);
  fill(byId("present"), proseOf(page.present));
  fill(
    byId("advice"),
    page.advice.flatMap(({purpose, command}) => [make("div.quiet", `${purpose}:`), make("code", command)]));
  const moments = page.past.map(
    ({time, text, details}) =>
      make("li", make("time", dateText(time)),
           make("div", make("p", text), ...details.map((line) => make("pre", line)))),
  );
  fill(byId("past"), moments);
}

/** @param {string | null} text */
function showLog(text) {
  const log = byId("log");
  const isAtItsEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
  fill(log, [text === null ? "This report does not hold the log." : text || "It has printed nothing."]);
  if (isAtItsEnd) log.scrollTop = log.scrollHeight;
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function trialPanel(app) {
  const plot = new Plot(byId("trial-curve"));
  return {
    element: byId("trial"),
    draw() {
      const trial = app.model.trials[app.openTrial ?? -1];
      if (!trial || !app.trialPage) return;
      showStory(app.trialPage);
      showLog(app.trialPage.log);
      fill(byId("params"), [pairsOf(trial.params)]);
      fill(byId("metrics"), [pairsOf(trial.metrics)]);
      const faint = colourOf("pending");
      drawCurves(plot, app, fieldById("trial-key").value, app.model.trials, trial, () => faint);
    },
  };
}
