const ROW_HEIGHT = 30;
const ROWS_DRAWN = 40;

/** Only the rows in sight exist, so the table is as quick with any number of trials. */
class TablePanel {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("table");
    this.table = /** @type {HTMLTableElement} */ (this.element.firstElementChild);
    /** @type {{column: string, descending: boolean}} */
    this.order = app.model.score ? {column: "score", descending: app.model.run.mode === "max"} :
                                   {column: "trial", descending: false};
    /** @type {Dimension[]} */
    this.columns = [];
    /** @type {Trial[]} */
    this.rows = [];
    this.element.addEventListener("scroll", () => this.drawRows());
    this.element.addEventListener("click", (event) => {
      const target = /** @type {HTMLElement | null} */ (
        /** @type {Element} */ (event.target).closest("[data-trial], [data-column]"));
      const {trial, column} = target?.dataset ?? {};
      if (trial && getSelection()?.isCollapsed) location.hash = `trial/${trial}`;
      if (column) this.sortBy(column);
    });
  }

  /** @param {string} column */
  sortBy(column) {
    this.order = {column, descending: this.order.column === column && !this.order.descending};
    this.element.scrollTop = 0;
    this.draw();
    /** @type {HTMLElement | null} */ (this.table.querySelector("th[aria-sort] button"))?.focus();
  }

  draw() {
    this.columns = dimensionsOf(this.app.model);
    const {of} = this.columns.find(({id}) => id === this.order.column) ?? this.columns[0];
    const sign = this.order.descending ? -1 : 1;
    // Whichever way it is sorted, NaN and what is missing come last.
    this.rows = [...this.app.chosen].sort((a, b) => {
      const [first, second] = [comparable(of(a)), comparable(of(b))];
      return compareValues(first, second) * (typeof first === typeof second ? sign : 1) || a.id - b.id;
    });
    this.drawHeading();
    this.drawRows();
  }

  drawHeading() {
    const sample = this.app.model.trials.slice(0, 200);
    const widths = this.columns.map((column) => {
      const longest =
        Math.max(column.name.length + 2, ...sample.map((trial) => this.cellText(column, trial).length));
      return 8 * Math.min(longest, 32) + (column.id === "state" ? 40 : 24);
    });
    this.table.style.width = `${d3.sum(widths)}px`;
    const sizers = widths.map((width) => {
      const sizer = make("col");
      sizer.style.width = `${width}px`;
      return sizer;
    });
    const headings = this.columns.map(({id, name}) => {
      const heading = make("th", make("button", name));
      heading.dataset.column = id;
      heading.title = name;
      if (id === this.order.column)
        heading.setAttribute("aria-sort", this.order.descending ? "descending" : "ascending");
      return heading;
    });
    fill(this.table.children[0], sizers);
    fill(this.table.rows[0], headings);
  }

  drawRows() {
    const first = Math.max(
      0, Math.min(Math.floor(this.element.scrollTop / ROW_HEIGHT) - 10, this.rows.length - ROWS_DRAWN));
    const shown = this.rows.slice(first, first + ROWS_DRAWN);
    const [above, below] = [first, this.rows.length - first - shown.length].map((count) => {
      const spacer = make("tr");
      spacer.style.height = `${count * ROW_HEIGHT}px`;
      return spacer;
    });
    fill(this.table.tBodies[0], [above, ...shown.map((trial) => this.rowOf(trial)), below]);
  }

  /** @param {Trial} trial */
  rowOf(trial) {
    const cells = this.columns.map((column) => {
      if (column.id === "trial") return make("td", trialLink(trial.id));
      if (column.id === "state") return make("td", dot(stateColour(trial)), trial.status);
      const cell = make("td", this.cellText(column, trial));
      cell.title = String(column.of(trial) ?? "");
      return cell;
    });
    const row = make("tr", ...cells);
    row.dataset.trial = String(trial.id);
    return row;
  }

  /**
   * @param {Dimension} column
   * @param {Trial} trial
   */
  cellText(column, trial) {
    return column.id === "time" ? durationText(trial.seconds) : valueText(column.of(trial));
  }
}
