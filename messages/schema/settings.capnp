@0xa2e747523d8f70b0;
# What a user asks of a search: the experiment file, checked and with its defaults filled in.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "common.capnp".Variable;

enum Mode {
  min @0;
  max @1;
}

enum Distribution {
  constant @0;
  choice @1;
  grid @2;
  uniform @3;
  loguniform @4;
  randint @5;
  lograndint @6;
  randn @7;
  quniform @8;
  qloguniform @9;
  qrandint @10;
}

struct Condition {
  # Holds when the parameter at `path` is active and has one of `values`.

  path @0 :List(Text);
  values @1 :Text $as("Json");
}

struct Parameter {
  path @0 :List(Text);
  # The keys that lead to it through the nested maps.

  distribution @1 :Distribution;
  arguments @2 :Text $as("Json");
  # Always an array: the one value of a constant, the options of a choice or grid, or else the numbers.

  when @3 :List(Condition);
  # The parameter is active when all of these hold.
}

enum SearchType {
  random @0;
  sobol @1;
  tpe @2;
  gp @3;
}

struct SearchSettings {
  type @0 :SearchType;
  startupTrials :union { none @1 :Void; some @2 :UInt64; }
  # How many trials `tpe` and `gp` spread evenly before they go by results. With none, the searcher decides.
}

struct StartingPoint {
  params @0 :Text $as("Json");
  # Nested like the space. The searcher fills in what is left out.
}

struct Fifo {}

struct Asha {
  timeAttr @0 :Text = "training_iteration";
  maxT @1 :Float64 = 100;
  gracePeriod @2 :Float64 = 1;
  reductionFactor @3 :Float64 = 4;
  brackets @4 :UInt32 = 1;
  promote @5 :Bool;
  # A trial that is not among the best at a rung is paused, and continues if it becomes one of them.
}

struct Median {
  timeAttr @0 :Text = "time_total_s";
  gracePeriod @1 :Float64 = 60;
  minSamplesRequired @2 :UInt64 = 3;
}

struct Pbt {
  timeAttr @0 :Text = "time_total_s";
  perturbationInterval @1 :Float64 = 60;
  burnInPeriod @2 :Float64;
  quantileFraction @3 :Float64 = 0.25;
  resampleProbability @4 :Float64 = 0.25;
  growFactor @5 :Float64 = 1.2;
  shrinkFactor @6 :Float64 = 0.8;
  hyperparamMutations @7 :List(Parameter);
}

struct Threshold {
  key @0 :Text;
  value @1 :Float64;
}

struct Plateau {
  # A trial stops once its metric has not improved by more than `minDelta` for `patience` steps.

  patience @0 :UInt64;
  minDelta @1 :Float64;
}

struct StopRules {
  thresholds @0 :List(Threshold);
  # A trial stops when `training_iteration`, or any key it reports, reaches the value.

  trialTime :union { none @1 :Void; some @2 :Int64 $as("Duration"); }
  timeBudget :union { none @3 :Void; some @4 :Int64 $as("Duration"); }
  target :union { none @5 :Void; some @6 :Float64; }
  plateau :union { none @7 :Void; some @8 :Plateau; }
}

enum GpuMemoryKind {
  measured @0;
  # `auto`.

  bytes @1;
  share @2;
  all @3;
}

struct GpuMemory {
  kind @0 :GpuMemoryKind;
  bytes @1 :UInt64;
  share @2 :Float64;
  # Of each device; above 0 and at most 1.
}

struct Resources {
  milliCpus @0 :UInt32 = 1000;
  # Thousandths of a CPU, so that fractions add up exactly.

  memory :union { none @1 :Void; some @2 :UInt64; }
  # A limit in bytes. With none, it is learnt.

  gpus @3 :UInt32;
  gpuMemory @4 :GpuMemory;
  # On each of the `gpus`.

  maxTrialsPerGpu @5 :UInt32 = 8;
  numWorkers @6 :UInt32 = 1;
  # The ranks of one trial. All of the above is for each.

  gpuMemoryGuess :union { none @7 :Void; some @8 :Float64; }
  # The share of a device that a trial is leased under `auto`, until a peak has been measured.
}

struct SharedObject {
  name @0 :Text;
  path @1 :Text;
  # As written.
}

struct FailurePolicy {
  maxFailures @0 :Int64 = 3;
  # For each trial; -1 has no limit.

  failFast @1 :Bool;
  shutdownGrace @2 :Int64 = 300000000 $as("Duration");
  hangTimeout :union { none @3 :Void; some @4 :Int64 $as("Duration"); }
  maxStartupFailures @5 :Int64 = 3;
  # The run stops when this many of its first trials fail before any report; -1 has no limit.
}

struct CheckpointPolicy {
  everyReports @0 :UInt64 = 1;
  everyTime :union { none @1 :Void; some @2 :Int64 $as("Duration"); }
  # Takes the place of `everyReports` when set.

  numToKeep :union { none @3 :Void; some @4 :UInt64; }
  scoreAttribute @5 :Text;
  # Empty ranks checkpoints by age.

  scoreOrder @6 :Mode;
  keepTrials :union { none @7 :Void; some @8 :UInt64; }
  atEnd @9 :Bool = true;
  # A trial that is stopped for good saves, even if no checkpoint is due.

  diskBudget :union { none @10 :Void; some @11 :UInt64; }
  # In bytes, for all committed checkpoints together.
}

struct Pattern {
  # Finds one metric in the output of a program with no SDK.

  key @0 :Text;
  regex @1 :Text;
}

struct ClusterSettings {
  nodeTimeout @0 :Int64 = 30000000 $as("Duration");
  # How long an agent may be silent before its trials continue elsewhere.

  headTimeout @1 :Int64 = 1800000000 $as("Duration");
  # How long an agent keeps its trials for a head that is silent.

  pinnedTimeout @2 :Int64 = 600000000 $as("Duration");
  # How long a trial waits for the absent node that has its `{trial_dir}`, before it starts over elsewhere.

  ignore @3 :List(Text);
  # Patterns for what is left out of the experiment's folder when it is copied.

  maxFolderSize @4 :UInt64 = 536870912;
}

struct Settings {
  name @0 :Text;
  command @1 :List(Text);
  env @2 :List(Variable);
  seed @3 :UInt64;
  space @4 :List(Parameter);
  # In the order written; a condition may name a parameter that comes later.

  metric @5 :Text;
  # Empty when trials are not ranked.

  mode @6 :Mode;
  numSamples @7 :Int64 = 1;
  # -1 has no limit.

  maxConcurrentTrials :union { none @8 :Void; some @9 :UInt64; }
  search @10 :SearchSettings;
  scheduler :union { fifo @11 :Fifo; asha @12 :Asha; median @19 :Median; pbt @20 :Pbt; }
  stop @13 :StopRules;
  resources @14 :Resources;
  failure @15 :FailurePolicy;
  checkpoints @16 :CheckpointPolicy;
  parse @17 :List(Pattern);
  shared @18 :List(SharedObject);
  pointsToEvaluate @21 :List(StartingPoint);
  cluster @22 :ClusterSettings;
  tensorboard @23 :Bool;
  warmStart @24 :Bool = true;
}

struct Override {
  # One `--set KEY=VALUE`.

  key @0 :Text;
  value @1 :Text $as("Json");
}

struct FileDigest {
  path @0 :Text;
  digest @1 :Text;
}

struct Source {
  # Where the settings came from, so that a later command can change them.

  file @0 :Text;
  # Absolute. Trials run in its folder.

  fileFromRun @1 :Text;
  # The same file relative to the run directory, for when both are moved together.

  document @2 :Text $as("Json");
  # The file as last read, without the overrides.

  overrides @3 :List(Override);
  program @4 :List(FileDigest);
  # The files that `command` names.

  clusterFlags @5 :Text;
  # What a resume needs for the same agents, as it would be typed.
}

struct StoredObject {
  # The run's own copy of a shared object.

  name @0 :Text;
  digest @1 :Text;
  location @2 :Text;
  # Relative to the run's folder of shared objects.

  bytes @3 :UInt64;
}

struct Definition {
  settings @0 :Settings;
  source @1 :Source;
  shared @2 :List(StoredObject);
  setAside :union { fifo @3 :Fifo; asha @4 :Asha; median @5 :Median; pbt @6 :Pbt; }
  # The scheduler that `fifo` has replaced, whose marks the trials still carry. Otherwise `fifo`.
}
