const MOST_PLACES = 64;

/** @type {[colour: string, name: string, outcomes: string[]][]} The last is for all other outcomes. */
const OUTCOME_KINDS = [
  ["completed", "ran in full", ["completed", "at its limit"]],
  ["stopped", "stopped early", ["stopped"]],
  ["running", "running", ["running"]],
  ["paused", "paused", ["paused"]],
  ["moved", "interrupted", ["interrupted", "recycled"]],
  ["starved", "out of memory", ["gpu_oom", "host_oom"]],
  ["failed", "failed", []],
];

/** @typedef {{trial: Trial, attempt: Attempt}} Stint */

/** @param {Attempt} attempt */
function kindOf(attempt) {
  return OUTCOME_KINDS.find(([, , outcomes]) => outcomes.includes(attempt.outcome)) ??
    OUTCOME_KINDS[OUTCOME_KINDS.length - 1];
}

/** @param {Attempt} attempt */
function wentWrong(attempt) {
  return ["starved", "failed"].includes(kindOf(attempt)[0]);
}

/**
 * @param {Trial[]} trials
 * @returns {Stint[]} in order of starting
 */
function stintsOf(trials) {
  return trials.flatMap((trial) => trial.attempts.map((attempt) => ({trial, attempt})))
    .sort((a, b) => a.attempt.start - b.attempt.start);
}

/**
 * Attempts that share a device at the same time get a lane each.
 * @param {Stint[]} stints
 * @returns {[place: string, lanes: Stint[][]][]}
 */
function lanesOf(stints) {
  /** @type {Map<string, Stint[][]>} */
  const places = new Map();
  for (const stint of stints) {
    for (const place of stint.attempt.places) {
      const lanes = places.get(place) ?? [];
      const free =
        lanes.find((lane) => (lane[lane.length - 1].attempt.end ?? Infinity) <= stint.attempt.start);
      if (free) free.push(stint);
      else places.set(place, [...lanes, [stint]]);
    }
  }
  return [...places].sort(([a], [b]) => a.localeCompare(b, "en", {numeric: true}));
}

class TimelinePanel {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("timeline");
    this.plot = new Plot(this.element);
    /** @type {[number, number] | null} */
    this.zoom = null;
    this.brushLayer = this.plot.svg.append("g");
    this.isBrushing = false;
    this.element.addEventListener("dblclick", () => this.zoomTo(null));
  }

  /** @param {[number, number] | null} span */
  zoomTo(span) {
    this.zoom = span;
    this.draw();
  }

  draw() {
    if (this.isBrushing) return;
    const {plot} = this;
    const stints = stintsOf(this.app.model.trials);
    const allPlaces = lanesOf(stints);
    const places = allPlaces.slice(0, MOST_PLACES);
    const laneHeight =
      Math.max(3, Math.min(28, Math.floor(420 / d3.sum(places.map(([, lanes]) => lanes.length)))));
    const heights = places.map(([, lanes]) => Math.max(14, lanes.length * laneHeight) + 8);
    this.element.style.height = `${Math.max(36, d3.sum(heights)) + 50}px`;
    this.explain(stints, allPlaces.length);
    const left = 20 + 7 * Math.min(24, Math.max(5, ...places.map(([name]) => name.length)));
    if (!plot.begin(places.length > 0 ? "" : "No attempt has started.", {left})) return;
    const x =
      d3.scale.linear().domain(this.zoom ?? [0, this.app.model.run.now]).range(plot.across).clamp(true);
    plot.bottomAxis(x, "running time", timeTicks(x, plot.roomAcross), durationText);
    let top = plot.box.top;
    places.forEach(([name, lanes], index) => {
      plot.axes.append("text")
        .attr({x: left - 8, y: top + heights[index] / 2, "text-anchor": "end"})
        .text(shortened(name, 24));
      plot.bar(left, top, plot.box.right - left, heights[index] - 8, colourOf("well"));
      lanes.forEach((lane, number) => this.drawLane(lane, x, top + number * laneHeight, laneHeight - 1));
      top += heights[index];
    });
    this.addBrush(x);
  }

  /**
   * @param {Stint[]} stints
   * @param {number} placeCount
   */
  explain(stints, placeCount) {
    const kinds = new Set(stints.map(({attempt}) => kindOf(attempt)));
    fill(byId("outcomes"),
         legendOf(OUTCOME_KINDS.filter((kind) => kinds.has(kind)).map(([colour, name]) => [colour, name])));
    const some = placeCount > MOST_PLACES ? `the first ${MOST_PLACES} of ${placeCount}; ` : "";
    fill(byId("timeline-hint"), [some + (this.zoom ? "double-click the axis to see all" : "drag to zoom")]);
  }

  /**
   * @param {Stint[]} lane
   * @param {Scale} x
   * @param {number} top
   * @param {number} height
   */
  drawLane(lane, x, top, height) {
    const {plot, app} = this;
    const colours = new Map(OUTCOME_KINDS.map((kind) => [kind, colourOf(kind[0])]));
    const [from, to] = x.domain();
    // What went wrong comes last, so that it shows among many thin bars.
    for (const {trial, attempt} of [...lane].sort((a, b) => Number(wentWrong(a.attempt)) -
                                                    Number(wentWrong(b.attempt)))) {
      const end = attempt.end ?? app.model.run.now;
      if (end < from || attempt.start > to) continue;
      const width = Math.max(1, x(end) - x(attempt.start) - 1);
      plot.bar(x(attempt.start), top, width, height, colours.get(kindOf(attempt)) ?? "",
               app.isChosen.has(trial.id) ? 1 : 0.2);
      const summary = `attempt ${attempt.number}: ${attempt.outcome}, ${durationText(end - attempt.start)}`;
      plot.marks.push({
        x: x(attempt.start),
        y: top + height / 2,
        width,
        trial,
        describe: () => [...app.model.describe(trial), summary]
      });
      if (width < 8 * String(trial.id).length + 8 || height < 14) continue;
      Object.assign(plot.pen, {fillStyle: "#10141a", font: "11px sans-serif", textBaseline: "middle"});
      plot.pen.fillText(String(trial.id), x(attempt.start) + 4, top + height / 2 + 1);
    }
  }

  /** @param {Scale} x */
  addBrush(x) {
    const brush = d3.svg.brush().x(x);
    brush.on("brushstart", () => (this.isBrushing = true));
    brush.on("brushend", () => {
      this.isBrushing = false;
      const [from, to] = brush.extent();
      if (x(to) - x(from) > 4) this.zoomTo([from, to]);
    });
    this.brushLayer.selectAll("*").remove();
    this.brushLayer.append("g").call(brush).selectAll("rect").attr("height", this.plot.box.bottom);
  }
}
