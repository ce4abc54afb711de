const HOVER_REACH = 14;

/** @param {string} name a variable of the style sheet */
function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * By rank rather than by score, so that one bad score does not give all others the same colour.
 * @param {Model} model
 * @returns {(trial: Trial) => string}
 */
function rankColours(model) {
  const blend = d3.scale.linear().domain([0, 10, 31]).range(["accent", "middle", "worst"].map(colourOf));
  /** @type {string[]} */
  const colours = d3.range(32).map(blend.interpolate(d3.interpolateLab));
  const unranked = colourOf(model.run.metric ? "stopped" : "accent");
  return (trial) => colours[Math.floor((32 * trial.rank) / model.ranked.length)] ?? unranked;
}

/** A chart: its marks are on a canvas, which stays quick with many, and D3 draws its axes above that. */
class Plot {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.canvas = document.createElement("canvas");
    this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.emptiness = make("div.empty");
    element.append(this.canvas, this.emptiness);
    this.svg = d3.select(element).append("svg");
    this.axes = this.svg.append("g");
    /** @type {Mark[]} */
    this.marks = [];
    this.box = {left: 0, right: 0, top: 0, bottom: 0};
    let pressedAt = [0, 0];
    element.addEventListener("pointerdown", (event) => (pressedAt = [event.clientX, event.clientY]));
    element.addEventListener("mousemove", (event) => this.point(event));
    element.addEventListener("mouseleave", () => (byId("tip").hidden = true));
    element.addEventListener("click", (event) => {
      const wasDragged = Math.hypot(event.clientX - pressedAt[0], event.clientY - pressedAt[1]) > 3;
      const mark = wasDragged ? null : this.markAt(event);
      if (mark) location.hash = `trial/${mark.trial.id}`;
    });
  }

  /**
   * Empties it, and sets `box` to what the margins leave.
   * @param {string} excuse shown in place of a chart, if not empty
   * @returns {boolean} whether there is a chart to draw
   */
  begin(excuse, {left = 56, right = 12, top = 10, bottom = 40} = {}) {
    const {clientWidth, clientHeight} = this.element;
    this.canvas.width = clientWidth * devicePixelRatio;
    this.canvas.height = clientHeight * devicePixelRatio;
    Object.assign(this.canvas.style, {width: `${clientWidth}px`, height: `${clientHeight}px`});
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.box = {left, right: clientWidth - right, top, bottom: clientHeight - bottom};
    this.marks = [];
    this.axes.selectAll("*").remove();
    this.emptiness.textContent = excuse;
    return excuse === "";
  }

  /** @returns {[number, number]} */
  get across() {
    return [this.box.left, this.box.right];
  }

  /** @returns {[number, number]} */
  get upwards() {
    return [this.box.bottom, this.box.top];
  }

  /** How many labels fit along the bottom. */
  get roomAcross() {
    return Math.max(3, Math.floor((this.box.right - this.box.left) / 80));
  }

  /**
   * @param {Scale} scale
   * @param {string} title
   * @param {any[]} ticks
   * @param {(tick: any) => string} text
   */
  bottomAxis(scale, title, ticks = ticksOf(scale, this.roomAcross), text = tickText) {
    const {left, right, bottom} = this.box;
    const axis = d3.svg.axis().scale(scale).tickValues(ticks).tickFormat(text).outerTickSize(0);
    const group = this.axes.append("g").attr("transform", `translate(0,${bottom})`).call(axis);
    const label =
      group.append("text").attr({class: "title", x: (left + right) / 2, y: 36, "text-anchor": "middle"});
    label.text(shortened(title, 40));
  }

  /**
   * @param {Scale} scale
   * @param {any[]} ticks
   * @param {(tick: any) => string} text
   */
  leftAxis(scale, ticks = ticksOf(scale, 7), text = tickText) {
    const {left, right, top} = this.box;
    const axis =
      d3.svg.axis().scale(scale).orient("left").tickValues(ticks).tickFormat(text).tickSize(0).tickPadding(6);
    this.axes.append("g").attr("transform", `translate(${left},0)`).call(axis);
    this.pen.fillStyle = colourOf("line");
    for (const tick of ticks) this.pen.fillRect(left, Math.round(scale(tick)), right - left, 1);
    if (scale.cuts)
      this.axes.append("text")
        .attr({x: right, y: top - 1, "text-anchor": "end"})
        .text("outliers are at the edge");
  }

  /**
   * @param {number[][]} points in pixels
   * @param {string} colour
   */
  line(points, colour, opacity = 1, width = 1) {
    if (points.length === 1) return this.dot(points[0][0], points[0][1], colour, opacity, width + 1);
    Object.assign(this.pen, {strokeStyle: colour, globalAlpha: opacity, lineWidth: width, lineJoin: "bevel"});
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(x, y);
    this.pen.stroke();
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {string} colour
   * @param {number} opacity
   * @param {number} radius
   */
  dot(x, y, colour, opacity, radius) {
    if (radius < 2) return this.bar(x - radius, y - radius, 2 * radius, 2 * radius, colour, opacity);
    Object.assign(this.pen, {fillStyle: colour, globalAlpha: opacity});
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   * @param {string} colour
   */
  bar(x, y, width, height, colour, opacity = 1) {
    this.pen.fillStyle = colour;
    this.pen.globalAlpha = opacity;
    this.pen.fillRect(x, y, width, height);
  }

  /** @param {MouseEvent} event */
  markAt(event) {
    const frame = this.element.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    let [nearest, reach] = [/** @type {Mark | null} */ (null), HOVER_REACH];
    for (const mark of this.marks) {
      const distance = Math.hypot(Math.max(mark.x - x, 0, x - mark.x - (mark.width ?? 0)), mark.y - y);
      if (distance <= reach) [nearest, reach] = [mark, distance];
    }
    return nearest;
  }

  /** @param {MouseEvent} event */
  point(event) {
    const mark = event.buttons ? null : this.markAt(event);
    const tip = byId("tip");
    tip.hidden = !mark;
    this.element.classList.toggle("pointing", Boolean(mark));
    if (!mark) return;
    fill(tip, mark.describe().map((line) => make("div", line)));
    const [x, y] = [event.clientX + 14, event.clientY + 14];
    tip.style.left = `${Math.max(0, x + tip.offsetWidth > innerWidth - 20 ? x - tip.offsetWidth - 28 : x)}px`;
    tip.style.top = `${Math.max(0, y + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 28 : y)}px`;
  }
}

/**
 * The more lines there are, the fainter each.
 * @param {number} count
 */
function opacityFor(count) {
  return Math.min(0.85, Math.max(0.15, 6 / Math.sqrt(count)));
}
