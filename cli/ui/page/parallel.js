const AXIS_SPACING = 110;

/** @typedef {{axis: Axis, x: number, scale: Scale}} PlacedAxis */

class ParallelPanel {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("parallel");
    this.plot = new Plot(this.element);
    this.brushLayer = this.plot.svg.append("g");
    /** @type {PlacedAxis[]} */
    this.placed = [];
    this.isBrushing = false;
    fill(byId("ranks"), legendOf([["accent", "best"], ["middle", "good"], ["worst", "worst"]]));
  }

  draw() {
    const {plot, app} = this;
    const {model} = app;
    const axes = [...model.parameters.slice(0, MOST_AXES), ...(model.score ? [model.score] : [])];
    this.element.style.minWidth = `${axes.length * AXIS_SPACING}px`;
    fill(byId("parallel-hint"), [`drag along an axis to pick trials out${samplingNote(app.chosen)}`]);
    const hasChart = plot.begin(model.parameters.length > 0 ? "" : "No parameter varies.",
                                {left: 100, right: 70, top: 30, bottom: 26});
    // Axes stand still under the pointer, whatever the run does meanwhile.
    if (!this.isBrushing) {
      const x = d3.scale.ordinal().domain(d3.range(axes.length)).rangePoints(plot.across);
      this.placed = hasChart ?
        axes.map((axis, index) => ({axis, x: x(index), scale: axisScale(axis, model, plot.upwards)})) :
        [];
      this.brushLayer.selectAll("*").remove();
      for (const placed of this.placed) this.addBrush(placed);
    }
    if (!hasChart) return;
    for (const placed of this.placed) this.drawAxis(placed);
    const [colour, dimmed] = [rankColours(model), colourOf("dimmed")];
    const others = drawable(model.trials.filter((trial) => !app.isChosen.has(trial.id)));
    for (const trial of others) plot.line(this.pathOf(trial), dimmed, 0.5);
    const chosen = drawable(app.chosen);
    for (const trial of chosen) {
      const isBest = trial.rank === 0;
      plot.line(this.pathOf(trial), colour(trial), isBest ? 1 : opacityFor(chosen.length), isBest ? 3 : 1);
    }
  }

  /**
   * A trial with no value on an axis passes below its end.
   * @param {Trial} trial
   */
  pathOf(trial) {
    return this.placed.map(({axis, x, scale}) => {
      const value = axis.of(trial);
      const isPlaced = value !== undefined && (!axis.categories || axis.categories.includes(String(value)));
      return [x, isPlaced ? scale(value) : this.plot.box.bottom + 18];
    });
  }

  /** @param {PlacedAxis} placed */
  drawAxis({axis, x, scale}) {
    const ticks = ticksOf(scale, axis.categories ? 14 : 6);
    const ruler = d3.svg.axis()
                    .scale(scale)
                    .orient(axis.isScore ? "right" : "left")
                    .tickValues(ticks)
                    .tickFormat(tickText)
                    .tickSize(4, 0);
    const group = this.plot.axes.append("g").attr("transform", `translate(${x},0)`).call(ruler);
    group.append("text")
      .attr({class: "title", y: 16, "text-anchor": "middle"})
      .text(shortened(axis.name, 18));
    if (this.app.model.trials.some((trial) => axis.of(trial) === undefined)) {
      group.append("text").attr({x: -7, y: this.plot.box.bottom + 22, "text-anchor": "end"}).text("none");
    }
  }

  /** @param {PlacedAxis} placed */
  addBrush(placed) {
    const {axis, x, scale} = placed;
    const {top, bottom} = this.plot.box;
    const brush = d3.svg.brush().y(d3.scale.identity().domain([top, bottom]));
    const known = this.app.filter.brushes.get(axis.id);
    if (known) {
      const [upper, lower] =
        d3.extent("range" in known ? known.range.map((value) => scale(Math.max(value, scale.domain()[0]))) :
                                     known.categories.map((name) => scale(name)));
      const margin = "range" in known ? 0 : 6;
      if (upper !== undefined) brush.extent([upper - margin, lower + margin]);
    }
    brush.on("brushstart", () => (this.isBrushing = true));
    brush.on("brush", () => this.pick(placed, brush.empty() ? null : brush.extent()));
    brush.on("brushend", () => {
      this.isBrushing = false;
      this.pick(placed, brush.empty() ? null : brush.extent());
    });
    const group = this.brushLayer.append("g").attr(
      {class: "brush", transform: `translate(${x},0)`, "data-axis": axis.name});
    group.call(brush).selectAll("rect").attr({x: -10, width: 20});
  }

  /**
   * @param {PlacedAxis} placed
   * @param {[number, number] | null} pixels from the top
   */
  pick({axis, scale}, pixels) {
    const {brushes} = this.app.filter;
    const {top, bottom} = this.plot.box;
    if (!pixels) {
      brushes.delete(axis.id);
    } else if (axis.categories) {
      const isInside = (/** @type {string} */ name) => scale(name) >= pixels[0] && scale(name) <= pixels[1];
      brushes.set(axis.id, {categories: axis.categories.filter(isInside)});
    } else {
      // An end of the axis also holds the outliers that are drawn there, and trials that have yet to come.
      const low = pixels[1] >= bottom ? -Number.MAX_VALUE : scale.invert(pixels[1]);
      const high = pixels[0] <= top ? Number.MAX_VALUE : scale.invert(pixels[0]);
      brushes.set(axis.id, {range: [low, high]});
    }
    this.app.refilter();
  }
}
