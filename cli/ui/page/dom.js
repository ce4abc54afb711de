// Users' text reaches the page through these and D3's `text` alone, and never as markup.

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function fieldById(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/**
 * @param {string} tag with a class after a dot, if it is to have one
 * @param {(Node | string)[]} children
 */
function make(tag, ...children) {
  const [name, className] = tag.split(".");
  const element = document.createElement(name);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * Leaves what is the same alone, so that an update does not undo a selection.
 * @param {Element} parent
 * @param {(Node | string)[]} children
 */
function fill(parent, children) {
  const next = parent.cloneNode(false);
  for (const child of children) next.appendChild(typeof child === "string" ? new Text(child) : child);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

/**
 * @param {string} id
 * @param {string[]} options
 * @returns {string} the one that is chosen
 */
function offer(id, options) {
  const select = fieldById(id);
  const chosen = select.firstChild ? select.value : options[0];
  fill(select, options.map((text) => new Option(text, text)));
  select.value = options.includes(chosen) ? chosen : options[0];
  return select.value;
}

/** @param {string} colour a variable of the style sheet */
function dot(colour) {
  const element = make("span.dot");
  element.style.background = `var(--${colour})`;
  return element;
}

/** @param {[colour: string, text: string][]} entries */
function legendOf(entries) {
  return entries.map(([colour, text]) => make("span", dot(colour), text));
}

/** @param {Iterable<[string, Value]>} pairs */
function pairsOf(pairs) {
  return make(
    "div.pairs",
    ...Array.from(pairs, ([name, value]) => make("span", make("span.quiet", `${name} `), valueText(value))));
}

/**
 * @param {number} id
 * @param {string} text
 */
function trialLink(id, text = String(id)) {
  const link = make("a", text);
  link.setAttribute("href", `#trial/${id}`);
  return link;
}

/**
 * Lines as the command line prints them: those that are indented are code.
 * @param {string[]} lines
 */
function proseOf(lines) {
  /** @type {HTMLElement[]} */
  const blocks = [];
  for (const line of lines.filter(Boolean)) {
    const last = blocks[blocks.length - 1];
    if (!line.startsWith("  ")) blocks.push(make("p", line));
    else if (last?.tagName === "CODE") last.append("\n", line.replace(/^( {2}){1,2}/, ""));
    else blocks.push(make("code", line.replace(/^( {2}){1,2}/, "")));
  }
  return blocks;
}
