@0xb1cee122109ff386;
# The current state of a run, as the journal keeps it beside the events that led there.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "common.capnp".CheckpointId;

enum TrialState {
  pending @0;
  running @1;
  paused @2;
  completed @3;
  stopped @4;
  errored @5;
  infeasible @6;
}

enum Outcome {
  completed @0;
  stopped @1;
  paused @2;
  error @3;
  crashed @4;
  hung @5;
  hostOom @6;
  gpuOom @7;
  gpuBusy @8;
  gpuFault @9;
  recycled @10;
  badCheckpoint @11;
  diskFull @12;
  nodeLost @13;
  interrupted @14;
}

enum StopReason {
  scheduler @0;
  maxT @1;
  threshold @2;
  trialTime @3;
  timeBudget @4;
  target @5;
  plateau @6;
  user @7;
}

struct Stop {
  # The decision to end a trial before its program does.

  reason @0 :StopReason;
  step @1 :UInt64;
  detail @2 :Text;
}

enum OrderVerb {
  pause @0;
  stop @1;
  retry @2;
}

struct Mark {
  # A trial's score at a point where the scheduler compares trials. A scheduler's whole memory is its marks.

  rung @0 :Float64;
  score @1 :Float64;
  step @2 :UInt64;
  # Filled in by the runtime.
}

struct HighPoint {
  # A score that beat the trial's earlier ones.

  step @0 :UInt64;
  score @1 :Float64;
}

struct Cloning {
  # A point at which a trial took over another's checkpoint. Its own steps count on from `step`.

  step @0 :UInt64;
  source @1 :CheckpointId;
  sourceStep @2 :UInt64;
}

enum Outlook {
  # What else a free place could be given to, when the scheduler is asked which paused trial continues.

  newTrials @0;
  noNewTrials @1;
  lastCall @2;
  # Nothing is running either, so the trials that stay paused now are stopped.
}

enum Leave {
  no @0;
  stop @1;
  # The trial is over.

  interrupt @2;
  # The trial continues in a later attempt.

  recycle @3;
  # The same, at once, because its memory keeps growing.

  pause @4;
  # The same, if and when the scheduler wakes it.
}

struct Verdict {
  # What a trial is told to do next: first save, if asked, and then go on or leave.

  save @0 :Bool;
  leave @1 :Leave;
}

enum SaveSupport {
  unknown @0;
  absent @1;
  present @2;
}

struct GpuLease {
  uuid @0 :Text;
  bytes @1 :UInt64;
  # The CUDA context included.

  alone @2 :Bool;
  # No other trial may join it.

  capacity @3 :UInt64;
  # Of the device.
}

struct Trim {
  # Lets a GPU lease that was a guess shrink, and take neighbours, once the attempt's peak is steady.

  growth @0 :Float64 = 1;
  # How much higher than a steady peak earlier trials went in the end.
}

struct RankLease {
  node @0 :Text;
  milliCpus @1 :UInt32;
  memory @2 :UInt64;
  gpus @3 :List(GpuLease);
  trim :union { none @4 :Void; some @5 :Trim; }
  mostMemory @6 :UInt64;
  mostGpuMemory @7 :UInt64;
  # The most that any node, and any device, could have given.

  incarnation @8 :UInt64;
  # Of the node's agent. It is 0 for the head's own node, whose processes end with the session.

  ownDisk @9 :Bool;
  # The node cannot see the run directory.

  onProbation @10 :Bool;
  # No trial is known to have run on the node, and this one has others left to try.
}

struct MemoryLevel {
  peak @0 :UInt64;
  # So far in the attempt; 0 if it could not be measured. Of several GPUs, the highest.

  ceiling @1 :UInt64;
  # Where it would now run out.
}

struct MemoryLevels {
  host @0 :MemoryLevel;
  gpu @1 :MemoryLevel;
}

struct MemoryCurve {
  # How an attempt's peak has moved, in as few figures as show a leak.

  level @0 :MemoryLevel;
  early @1 :UInt64;
  # The peak by its second report.

  rises @2 :UInt32;
  lastRise @3 :UInt64;
  riseBefore @4 :UInt64;
}

struct MemoryNeed {
  # What running out has shown of a trial: its later leases are at least this, where that much can be had.

  host @0 :UInt64;
  gpu @1 :UInt64;
  alone @2 :Bool;
  # On its GPUs.

  grows @3 :Bool;
  # It ran short of GPU memory after it had reported, so a steady peak proves nothing.

  gpuFloor @4 :UInt64;
  # It got nowhere on less with a GPU to itself, so it waits for this much.
}

struct AttemptRecord {
  number @0 :UInt32;
  params :union { none @1 :Void; some @2 :Text $as("Json"); }
  # Set only where they differ from the trial's.

  ranks @3 :List(RankLease);
  # Empty for an attempt that ended before it had a process.

  source :union { none @4 :Void; some @5 :CheckpointId; }
  fromStep @6 :UInt64;
  startedAt @7 :Int64 $as("Time");
  endedAt @8 :Int64 $as("Time");
  outcome :union { none @9 :Void; some @10 :Outcome; }
  charged @11 :Bool;
  detail @12 :Text;
  step @13 :UInt64;
  sequence @14 :UInt64;
  # Of the last request handled. With `verdict`, it lets a repeated request get the same answer.

  verdict @15 :Verdict;
  midStep @16 :Bool;
  # The last request was a log, so a checkpoint that follows it has no score.

  savedStep @17 :UInt64;
  savedAt @18 :Int64 $as("Time");
  session @19 :UInt32;
  hostMemory @20 :MemoryCurve;
  gpuMemory @21 :MemoryCurve;
  logs @22 :UInt64;
  # Since its last report.

  leaveBy :union { none @23 :Void; some @24 :Int64 $as("Time"); }
  # It is to checkpoint and make way, and is killed if it is still running then.

  adopted @25 :Bool;
  # It began in an earlier session, and agents kept it alive.

  idle @26 :Int64 $as("Duration");
  # The time between those sessions, which is not running time.

  savesInLogs @27 :Bool;
  # One of its logs has offered to save.

  obeyBy :union { none @28 :Void; some @29 :Int64 $as("Time"); }
  # The same as `leaveBy`, for the user's order, which may be taken back.
}

struct TrialRecord {
  id @0 :UInt64;
  state @1 :TrialState;
  params @2 :Text $as("Json");
  # Its present ones. Those of before a cloning are with the attempts.

  gridPoint @3 :Text $as("Json");
  # The grid's share of the parameters, with those that a random draw made inactive.

  seed @4 :UInt32;
  step @5 :UInt64;
  metrics @6 :Text $as("Json");
  # Of the last report.

  score :union { none @7 :Void; some @8 :Float64; }
  # From the last report that held the metric.

  attempts @9 :List(AttemptRecord);
  failures @10 :UInt32;
  # Charged against `max_failures`.

  setbacks @11 :UInt32;
  # Failures of any kind since the last checkpoint; they set the backoff.

  unchargedSetbacks @12 :UInt32;
  # Those among them that are free, and so need a bound of their own.

  retryAt @13 :Int64 $as("Time");
  stop :union { none @14 :Void; some @15 :Stop; }
  judgedStep @16 :UInt64;
  # Steps up to here have their verdict, and keep it when a retry reports them again.

  marks @17 :List(Mark);
  saveSupport @18 :SaveSupport;
  restarts @19 :UInt32;
  # How often it was started over.

  runningTime @20 :Int64 $as("Duration");
  # Of the attempts that have ended.

  added @21 :Bool;
  # By the host program, not by the searcher; it does not count against `num_samples`.

  need @22 :MemoryNeed;
  deviceSetbacks @23 :UInt32;
  # Attempts since the last checkpoint that met a busy or broken GPU.

  pauseStep :union { none @24 :Void; some @25 :UInt64; }
  # It pauses at its first checkpoint from this step on. Set until it is woken.

  clonings @26 :List(Cloning);
  best :union { none @27 :Void; some @28 :HighPoint; }
  lastGain :union { none @29 :Void; some @30 :HighPoint; }
  # The last score to beat the one before it here by more than the plateau rule's `min_delta`.

  order :union { none @31 :Void; some @32 :OrderVerb; }
  # The user's. A `stop` stands until the attempt has ended, and a `pause` until a `retry` or the next session.
}

struct CheckpointContent {
  files @0 :UInt64;
  bytes @1 :UInt64;
  digest @2 :Text;
}

struct CheckpointRecord {
  id @0 :CheckpointId;
  step @1 :UInt64;
  metrics @2 :Text $as("Json");
  content @3 :CheckpointContent;
}

enum EndReason {
  exhausted @0;
  target @1;
  timeBudget @2;
  interrupted @3;
  diskFull @4;
  failFast @5;
  startupFailures @6;
  noDevice @7;
  # Too few GPUs are left that work.

  cannotSave @8;
  # The scheduler needs checkpoints, and the program offers none.

  paused @9;
  # By the user: the whole run, or all the trials that were left.

  stopped @10;
  # By the user, for good.

  diskBudget @11;
  # Checkpoints that have to stay leave no room for a new trial's.
}

struct Ending {
  reason @0 :EndReason;
  deadline @1 :Int64 $as("Time");
  # Trials that are still running then are killed.

  trials @2 :List(UInt64);
  # Those that brought it about.
}

enum GpuHealth {
  usable @0;
  busy @1;
  # For now.

  quarantined @2;
  # For the rest of the session.
}

struct GpuCondition {
  node @0 :Text;
  uuid @1 :Text;
  index @2 :UInt32;
  name @3 :Text;
  capacity @4 :UInt64;
  health @5 :GpuHealth;
  detail @6 :Text;
  # Why it is not usable.

  withheld @7 :UInt64;
  # What attempts that have ended did not give back.
}

enum NodeState {
  present @0;
  draining @1;
  lost @2;
  left @3;
}

struct NodeRecord {
  # A node that an agent has brought.

  name @0 :Text;
  incarnation @1 :UInt64;
  # Rises whenever the agent starts afresh, with no process. One that is lost or has left stays so.

  state @2 :NodeState;
  since @3 :Int64 $as("Time");
  milliCpus @4 :UInt32;
  memory @5 :UInt64;
  gpus @6 :UInt32;
  ownDisk @7 :Bool;
  address @8 :Text;
  detail @9 :Text;
  # Why it was lost, or why no trial can run on it.

  setAside @10 :Bool;
  # It is present, but is given no trial for a while.
}

struct RunRecord {
  events @0 :UInt64;
  session @1 :UInt32;
  # Counts each `run` and `resume`.

  lastEventAt @2 :Int64 $as("Time");
  runningTime @3 :Int64 $as("Duration");
  # Summed over sessions, up to `lastEventAt`.

  ending :union { none @4 :Void; some @5 :Ending; }
  ended @6 :Bool;
  addedTrials @7 :UInt64;
  # In this session, so that a restarted experiment adds none twice.

  blockage @8 :Text;
  # Why nothing is running, if the run waits for a GPU.

  sharesCheckpoints @9 :Bool;
  # Some trial has taken over another's.
}
