/** Where the data comes from: the page itself in a report, and otherwise the server. */
class Source {
  constructor() {
    const text = document.getElementById("data")?.textContent;
    /** @type {Embedded | null} */
    this.embedded = text ? JSON.parse(text) : null;
    /** @type {Map<string, Versioned & {byTrial: Map<number, Curve>}>} */
    this.curvesByKey = new Map();
  }

  /**
   * @param {Versioned | undefined} known
   * @returns {Promise<Run>}
   */
  async run(known) {
    return this.embedded ? this.embedded.run : this.ask("run.json", known);
  }

  /**
   * @param {number} id
   * @returns {Promise<TrialPage>}
   */
  async trialPage(id) {
    return this.embedded ? this.embedded.pages[id] : this.ask(`trials/${id}.json`);
  }

  /**
   * Those that there are curves for.
   * @param {Run} run
   */
  curveKeys(run) {
    return this.embedded ? this.embedded.curves.map(([key]) => key) : run.numericKeys;
  }

  /**
   * @param {string} key
   * @param {Run} run
   */
  async loadCurves(key, run) {
    const known = this.curvesByKey.get(key);
    if (known?.epoch === run.epoch && known.revision >= run.revision) return;
    /** @type {Curves | undefined} */
    const answer =
      this.embedded ? new Map(this.embedded.curves).get(key) : await this.ask("curves.json", known, key);
    if (!answer) return;
    const byTrial = new Map(known?.epoch === answer.epoch ? known.byTrial : []);
    for (const [id, curve] of answer.curves) byTrial.set(id, curve);
    this.curvesByKey.set(key, {epoch: answer.epoch, revision: answer.revision, byTrial});
  }

  /**
   * @param {string} key
   * @returns {Map<number, Curve>}
   */
  curves(key) {
    return this.curvesByKey.get(key)?.byTrial ?? new Map();
  }

  /**
   * @param {string} path
   * @param {Versioned} [known]
   * @param {string} metric
   */
  async ask(path, known, metric = "") {
    const query =
      new URLSearchParams({metric, epoch: known?.epoch ?? "", since: String(known?.revision ?? 0)});
    const response = await fetch(`${path}?${query}`).catch(() => {
      throw new Error("perdure ui does not answer.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}
