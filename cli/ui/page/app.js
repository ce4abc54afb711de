const POLL_MILLISECONDS = 1500;
const ANY_STATE = "any state";

/** Keeps the model current, and draws each panel when it has changed and is in sight. */
class App {
  /**
   * @param {Source} source
   * @param {Run} run
   */
  constructor(source, run) {
    this.source = source;
    this.isShown = false;
    this.model = new Model(run);
    this.filter = new Filter();
    /** @type {Trial[]} */
    this.chosen = [];
    /** @type {Set<number>} */
    this.isChosen = new Set();
    /** @type {number | null} */
    this.openTrial = null;
    /** @type {TrialPage | null} */
    this.trialPage = null;
    this.scrolledTo = 0;
    this.frame = 0;
    /** @type {Panel[]} */
    this.panels = [
      overviewPanel(this),
      bestSoFarPanel(this),
      curvesPanel(this),
      new ParallelPanel(this),
      new TablePanel(this),
      scatterPanel(this),
      new TimelinePanel(this),
      memoryPanel(this),
      trialPanel(this),
    ];
    this.stale = new Set(this.panels);
    this.listen();
  }

  listen() {
    offer("state-filter", [ANY_STATE, ...STATES.keys()]);
    for (const id of ["filter", "state-filter"]) byId(id).addEventListener("input", () => this.refilter());
    for (const id of ["curve-key", "trial-key"])
      byId(id).addEventListener("change", () => reporting(this.show()));
    byId("memory-kind").addEventListener("change", () => this.redraw());
    byId("clear").addEventListener("click", () => {
      fieldById("filter").value = "";
      fieldById("state-filter").value = ANY_STATE;
      this.filter.brushes.clear();
      this.refilter();
    });
    addEventListener("hashchange", () => reporting(this.show()));
    addEventListener("resize", () => this.redraw());
    addEventListener("themechange", () => this.redraw());
    addEventListener("scroll", () => this.drawSoon());
    addEventListener("beforeprint", () => this.drawStale(Infinity));
  }

  async poll() {
    const before = this.model.run;
    const run = await this.source.run(before);
    const isSame =
      run.epoch === before.epoch && run.revision === before.revision && run.state === before.state;
    if (isSame && run.state !== "running" && this.isShown) return;
    this.model.update(run);
    await this.show();
  }

  /** Fetches what the address asks for, and then shows it. */
  async show() {
    this.isShown = false;
    const {hash} = location;
    const {run, trials} = this.model;
    const id = trials[Number(/^#trial\/(\d+)$/.exec(hash)?.[1])]?.id ?? null;
    const key = offer(id === null ? "curve-key" : "trial-key", this.source.curveKeys(run));
    const [page] =
      await Promise.all([id === null ? null : this.source.trialPage(id), this.source.loadCurves(key, run)]);
    if (hash !== location.hash) return;
    const wasOpen = this.openTrial;
    if (wasOpen === null) this.scrolledTo = scrollY;
    [this.openTrial, this.trialPage] = [id, page];
    byId("run").hidden = id !== null;
    byId("trial").hidden = id === null;
    if (id !== wasOpen) {
      byId("tip").hidden = true;
      fill(byId("log"), []);
      scrollTo(0, id === null ? this.scrolledTo : 0);
    }
    this.drawHeader();
    this.refilter();
    this.isShown = true;
  }

  drawHeader() {
    const {name, state, headway} = this.model.run;
    document.title = `${name} - Perdure`;
    fill(byId("name"), [name]);
    fill(byId("state"), [state]);
    byId("state").style.color = `var(--${{running: "running", finished: "completed"}[state] ?? "starved"})`;
    fill(byId("headway"), [headway]);
  }

  refilter() {
    const state = fieldById("state-filter").value;
    this.filter.state = state === ANY_STATE ? "" : state;
    this.filter.text = fieldById("filter").value;
    this.chosen = this.filter.choose(this.model);
    this.isChosen = new Set(this.chosen.map(({id}) => id));
    byId("selection").hidden = !this.filter.isSet;
    fill(byId("selected"),
         [`${this.chosen.length.toLocaleString("en")} of ${counted(this.model.trials.length, "trial")}`]);
    this.redraw();
  }

  redraw() {
    this.stale = new Set(this.panels);
    this.drawSoon();
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    document.body.setAttribute("aria-busy", "true");
    this.frame = requestAnimationFrame(() => {
      this.drawStale(100);
      document.body.setAttribute("aria-busy", "false");
    });
  }

  /** @param {number} margin how far beyond the window, in pixels, a panel counts as in sight */
  drawStale(margin) {
    for (const panel of this.stale) {
      const {top, bottom, width} = panel.element.getBoundingClientRect();
      if (width === 0 || bottom < -margin || top > innerHeight + margin) continue;
      this.stale.delete(panel);
      panel.draw();
    }
  }
}

/**
 * Says so in the header if the work fails, and takes that back once some succeeds.
 * @param {Promise<unknown>} work
 */
async function reporting(work) {
  const problem = await work.then(
    () => "",
    (error) => `Not up to date: ${error.message}`,
  );
  const notice = byId("notice");
  if (problem || notice.classList.contains("bad")) notice.textContent = problem;
  notice.classList.toggle("bad", problem !== "");
}

/** Follows the system until the user chooses. */
function setUpThemes() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @type {string | null} */
  let choice = null;
  const apply = () => {
    const isDark = choice === null ? system.matches : choice === "dark";
    document.documentElement.classList.toggle("dark", isDark);
    byId("theme").textContent = isDark ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  byId("theme").addEventListener("click", () => {
    choice = document.documentElement.classList.contains("dark") ? "light" : "dark";
    apply();
  });
  system.addEventListener("change", apply);
  try {
    choice = localStorage.getItem("perdure-theme");
    byId("theme").addEventListener("click", () => localStorage.setItem("perdure-theme", String(choice)));
  } catch {
    // A mail program's viewer may deny a report any storage.
  }
  apply();
}

async function main() {
  setUpThemes();
  const source = new Source();
  /** @type {App | null} */
  let app = null;
  const update = async () => {
    if (app) return app.poll();
    app = new App(source, await source.run(undefined));
    return app.show();
  };
  await reporting(update());
  if (source.embedded)
    return void byId("notice").append(`As of ${new Date(source.embedded.written * 1000).toLocaleString()}`);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (!document.hidden) await reporting(update());
  }
}

main();
