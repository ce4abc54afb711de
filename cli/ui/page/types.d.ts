// What ../page_data.cpp sends. Times are seconds of the run's running time, and sizes are bytes.

declare const d3: any;

type Value = number|string;

interface Attempt {
  number: number;
  start: number;
  end: number|null;
  outcome: string;
  places: string[];
  /** The peak, and the lease; 0 is unknown. */
  host: [number, number];
  gpu: [number, number];
}

interface SentTrial {
  id: number;
  state: string;
  status: string;
  /** It was stopped, but only once it had gone as far as any trial may. */
  atLimit: boolean;
  step: number;
  seconds: number;
  /** Text if it is not finite. */
  score: Value|null;
  scoredAt: number|null;
  params: [string, Value][];
  metrics: [string, Value][];
  attempts: Attempt[];
}

/** An answer holds only what has changed since the revision that was asked for, if the epoch is the same. */
interface Versioned {
  epoch: string;
  revision: number;
}

interface Run extends Versioned {
  name: string;
  state: string;
  heading: string;
  headway: string;
  total: number|null;
  now: number;
  metric: string;
  mode: "min"|"max";
  numericKeys: string[];
  logarithmic: string[];
  best: {trial: number|null; text: string};
  failures: {cause: string; trials: number[]}[];
  nextSteps: string;
  trials: SentTrial[];
}

type Curve = [step: number, value: number][];

interface Curves extends Versioned {
  curves: [trial: number, curve: Curve][];
}

interface TrialPage {
  headline: string;
  present: string[];
  past: {time: number; text: string; details: string[]}[];
  advice: {purpose: string; command: string}[];
  log: string|null;
}

interface Embedded {
  written: number;
  run: Run;
  curves: [key: string, curves: Curves][];
  pages: TrialPage[];
}

// What the page makes of it.

interface Trial extends Omit<SentTrial, "params"|"metrics"> {
  params: Map<string, Value>;
  metrics: Map<string, Value>;
  /** From 0 for the best; Infinity if it has no score that ranks. */
  rank: number;
}

/** Something that trials differ in. */
interface Dimension {
  id: string;
  name: string;
  of(trial: Trial): Value|undefined;
}

interface Axis extends Dimension {
  /** Null if all its values are numbers. */
  categories: string[]|null;
  logarithmic: boolean;
  isScore: boolean;
}

/** A D3 scale, from values to pixels. */
type Scale = any;

interface Mark {
  x: number;
  y: number;
  /** For a mark that is a bar, from `x` rightwards. */
  width?: number;
  trial: Trial;
  describe(): string[];
}

interface Panel {
  element: HTMLElement;
  draw(): void;
}
