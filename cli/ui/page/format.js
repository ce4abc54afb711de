/** @param {Value | null | undefined} value */
function valueText(value) {
  if (typeof value !== "number") return value ?? "";
  if (Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(5));
  return size < 1e-4 || size >= 1e7 ? Number(value.toPrecision(4)).toExponential() : String(rounded);
}

/** @param {number} seconds */
function durationText(seconds) {
  if (seconds < 60) return `${Number(seconds.toPrecision(3))}s`;
  const whole = Math.round(seconds);
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, (whole / 60) % 60, "hm"];
  return `${Math.floor(large)}${units[0]}` + (small >= 1 ? ` ${Math.floor(small)}${units[1]}` : "");
}

/** @param {number} bytes */
function bytesText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} unixSeconds */
function dateText(unixSeconds) {
  return d3.time.format("%b %-d, %H:%M:%S")(new Date(unixSeconds * 1000));
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {string} text
 * @param {number} limit
 */
function shortened(text, limit) {
  const letters = [...text];
  return letters.length <= limit ? text : `${letters.slice(0, limit - 1).join("")}\u2026`;
}

/**
 * Infinities and integers too large for a double arrive as text.
 * @param {Value | undefined} value
 */
function comparable(value) {
  return typeof value === "string" && /^-?(Infinity|\d{16,})$/.test(value) ? Number(value) : value;
}

/**
 * Numbers first, then text, then nothing.
 * @param {Value | undefined} a
 * @param {Value | undefined} b
 */
function compareValues(a, b) {
  [a, b] = [comparable(a), comparable(b)];
  if (typeof a === "number" && typeof b === "number") return a - b || 0;
  if (typeof a === "string" && typeof b === "string") return a < b ? -1 : Number(a > b);
  const order = ["number", "string", "undefined"];
  return order.indexOf(typeof a) - order.indexOf(typeof b);
}
