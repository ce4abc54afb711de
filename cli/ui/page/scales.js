/**
 * The span of the values, less those so far out that they would flatten the rest, as a diverged loss does.
 * @param {number[]} sorted
 * @returns {[number, number]}
 */
function usualSpan(sorted) {
  const at = (/** @type {number} */ share) => sorted[Math.round(share * (sorted.length - 1))];
  const reach = at(0.85) > at(0.15) && sorted.length >= 8 ? 4 * (at(0.85) - at(0.15)) : Infinity;
  const usual = sorted.filter((value) => value >= at(0.15) - reach && value <= at(0.85) + reach);
  return [usual[0], usual[usual.length - 1]];
}

/**
 * @param {[number, number]} span
 * @param {boolean} logarithmic
 * @returns {Scale}
 */
function scaleOver([low, high], logarithmic) {
  if (logarithmic && low > 0 && low < high) {
    const margin = (high / low) ** 0.04;
    return d3.scale.log().domain([low / margin, high * margin]).clamp(true);
  }
  const margin = (high / 25 - low / 25) || Math.abs(low) / 10 || 1;
  return d3.scale.linear().domain([low - margin, high + margin]).clamp(true);
}

/**
 * For reported values. Those beyond its ends are drawn at them, and `cuts` says that there are some.
 * @param {number[]} values
 * @param {"min" | "max" | null} mode the best value is never cut
 * @returns {Scale}
 */
function reportedScale(values, mode) {
  const sorted = Array.from(Float64Array.from(values).sort());
  if (sorted.length === 0) return scaleOver([0, 1], false);
  const [least, most] = [sorted[0], sorted[sorted.length - 1]];
  let [low, high] = usualSpan(sorted);
  const logarithmic = least > 0 && high / low > 50;
  if (logarithmic) [low, high] = usualSpan(sorted.map(Math.log)).map(Math.exp);
  const scale = scaleOver([mode === "min" ? least : low, mode === "max" ? most : high], logarithmic);
  scale.cuts = least < scale.domain()[0] || most > scale.domain()[1];
  return scale;
}

/**
 * @param {Axis} axis
 * @param {Model} model
 * @param {[number, number]} pixels
 * @returns {Scale}
 */
function axisScale(axis, model, pixels) {
  if (axis.categories) return d3.scale.ordinal().domain(axis.categories).rangePoints(pixels, 0.8);
  const values = /** @type {number[]} */ (model.trials.map(axis.of).filter((value) => value !== undefined));
  return (axis.isScore ? reportedScale(values, model.run.mode) :
                         scaleOver(d3.extent(values), axis.logarithmic))
    .range(pixels);
}

/**
 * @param {Scale} scale
 * @param {number} count roughly
 * @returns {Value[]}
 */
function ticksOf(scale, count) {
  /** @type {<T>(ticks: T[]) => T[]} */
  const thinned = (ticks) => ticks.filter((_, index) => index % Math.ceil(ticks.length / (count + 2)) === 0);
  if (!scale.ticks) return thinned(scale.domain());
  if (!scale.base) return scale.ticks(count);
  /** @type {number[]} */
  const all = scale.ticks();
  const leading = (/** @type {string} */ digits) =>
    all.filter((tick) => digits.includes(tick.toExponential(0)[0]));
  const ticks = [leading("1"), leading("125"), all].find((each) => each.length >= 3);
  return ticks ? thinned(ticks) : d3.scale.linear().domain(scale.domain()).ticks(count);
}

/** @param {Value} tick */
function tickText(tick) {
  const number = tick === "" ? NaN : Number(tick);
  const isPlain = typeof tick === "number" || (Number.isFinite(number) && String(number) === tick);
  return isPlain ? valueText(Number(number.toPrecision(15))) : shortened(String(tick), 14);
}

/**
 * Round numbers of seconds, minutes or hours.
 * @param {Scale} scale
 * @param {number} count
 * @returns {number[]}
 */
function timeTicks(scale, count) {
  const [low, high] = scale.domain();
  const least = (high - low) / count;
  const step =
    [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].find((each) => each >= least);
  if (least < 2) return scale.ticks(count);
  const stride = step ?? 86400 * Math.ceil(least / 86400);
  return d3.range(Math.ceil(low / stride) * stride, high, stride);
}
