/**
 * @param {Attempt} attempt
 * @param {number} peak
 * @param {number} lease
 */
function figuresOf(attempt, peak, lease) {
  const sizes = `peak ${peak ? bytesText(peak) : "unknown"}, lease ${lease ? bytesText(lease) : "none"}`;
  return `attempt ${attempt.number} (${attempt.outcome}): ${sizes}`;
}

/**
 * The first leases are guesses, often of a whole device, and would flatten all the others.
 * @param {[peak: number, lease: number][]} sizes
 * @returns {number}
 */
function topFor(sizes) {
  const leases = sizes.map(([, lease]) => lease);
  const usual = leases.filter((lease) => lease <= 4 * d3.median(leases));
  return Math.max(d3.max(sizes.map(([peak]) => peak)), d3.max(usual)) || d3.max(leases);
}

/**
 * @param {App} app
 * @returns {Panel}
 */
function memoryPanel(app) {
  const plot = new Plot(byId("memory"));
  fill(byId("memory-legend"),
       legendOf(
         [["dimmed", "lease"], ["running", "peak"], ["starved", "above its lease"], ["failed", "ran out"]]));
  return {
    element: plot.element,
    draw() {
      const all = stintsOf(app.chosen);
      const hasGpus = app.model.trials.some((trial) => trial.attempts.some((attempt) => attempt.gpu[1] > 0));
      const kind = offer("memory-kind", hasGpus ? ["GPU", "Host"] : ["Host"]) === "GPU" ? "gpu" : "host";
      const stints = all.filter(({attempt}) => attempt[kind].some((bytes) => bytes > 0));
      if (!plot.begin(stints.length > 0 ? "" : "No measurements to show.", {left: 70, bottom: 12})) return;
      const most = topFor(stints.map(({attempt}) => attempt[kind]));
      const y = d3.scale.linear().domain([0, most * 1.04]).range(plot.upwards).clamp(true);
      y.cuts = stints.some(({attempt}) => attempt[kind][1] > most * 1.04);
      plot.leftAxis(y, d3.range(0, most * 1.04, 2 ** Math.ceil(Math.log2(most / 5))), bytesText);
      const slot = Math.min(60, (plot.box.right - plot.box.left) / stints.length);
      const width = Math.max(1, slot * 0.8);
      const [leased, within, above, ranOut] = ["dimmed", "running", "starved", "failed"].map(colourOf);
      const bars = stints.map(({trial, attempt}, index) => {
        const [peak, lease] = attempt[kind];
        const usual = lease > 0 && peak > lease ? above : within;
        const colour = attempt.outcome === `${kind}_oom` ? ranOut : usual;
        return {trial, attempt, peak, lease, colour, x: plot.box.left + (index + 0.1) * slot};
      });
      for (const {x, lease, colour} of bars)
        plot.bar(x, y(lease), width, y(0) - y(lease), colour === ranOut ? ranOut : leased,
                 colour === ranOut ? 0.25 : 1);
      bars.sort((a, b) => Number(a.colour !== within) - Number(b.colour !== within));
      for (const {trial, attempt, peak, lease, colour, x} of bars) {
        plot.bar(x, y(peak), width, y(0) - y(peak), colour);
        if (peak > lease && lease > 0) plot.bar(x, y(lease), width, 1, leased);
        const figures = () => figuresOf(attempt, peak, lease);
        for (const level of [0, peak / 2, peak, lease])
          plot.marks.push(
            {x, y: y(level), width, trial, describe: () => [...app.model.describe(trial), figures()]});
      }
    },
  };
}
