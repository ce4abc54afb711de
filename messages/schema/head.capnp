@0xb256404fbfddd128;
# What the head's actors say to each other. ../interfaces.hpp shows who takes which.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "events.capnp".Event;
using import "link.capnp".Request;
using import "settings.capnp".Resources;
using Records = import "records.capnp";

struct Append {
  # The events commit together or not at all.

  events @0 :List(Event);
}

struct KeptCheckpoints {
  list @0 :List(Records.CheckpointRecord);
}

struct Committed {
  checkpoints :union { none @0 :Void; some @1 :KeptCheckpoints; }
  # Of the trial that the first event is about, if `disk_budget` may have taken some without its knowing.
}

struct LoadRun {}

struct LoadLeases {}

struct HeldLease {
  trial @0 :UInt64;
  ranks @1 :List(Records.RankLease);
  attempt @2 :UInt32;
}

struct Measured {
  # The most that a trial has been seen to need. It replaces any earlier figure for the trial; 0 is unknown.

  trial @0 :UInt64;
  params @1 :Text $as("Json");
  hostPeak @2 :UInt64;
  gpuPeak @3 :UInt64;
  gpuGrowth @4 :Float64;
  # Its final peak over its early one.
}

struct HeldLeases {
  leases @0 :List(HeldLease);
  measured @1 :List(Measured);
  gpus @2 :List(Records.GpuCondition);
  nodes @3 :List(Records.NodeRecord);
}

struct LoadTrial {
  trial @0 :UInt64;
}

struct TrialEntry {
  record @0 :Records.TrialRecord;
  checkpoints @1 :List(Records.CheckpointRecord);
  # Oldest first. One that it took over from another trial keeps that trial's id, and has this one's step.
}

struct ReadChanges {}

struct Changes {
  position @0 :UInt64;
  trials @1 :List(TrialEntry);
  # By id: those that have changed since the last `LoadRun` or `ReadChanges`.

  roomOnDisk :union { none @2 :Void; some @3 :UInt64; }
  # How many new trials `disk_budget` has room for.
}

struct AppendWakings {
  # Commits nothing if a checkpoint to be cloned has been dropped meanwhile.

  events @0 :List(Event);
}

struct Accepted {
  accepted @0 :Bool;
}

struct TrialSnapshot {
  entry @0 :TrialEntry;
  run @1 :Records.RunRecord;
}

struct Judge {
  trial @0 :Records.TrialRecord;
  request @1 :Request;
}

struct TrialSetBack {
  trial @0 :Records.TrialRecord;
}

struct TrialLeft {
  # The trial has finished or is paused, or the run is ending and it has no attempt.

  entry @0 :TrialEntry;
}

struct StartTrial {
  trial @0 :UInt64;
}

struct Failure {
  trial @0 :Records.TrialRecord;
  outcome @1 :Records.Outcome;
  aboveOwnLimit @2 :Bool;
  # It ran out of memory at a limit that the user set.
}

struct Ruling {
  charged @0 :Bool;
  giveUp @1 :Bool;
  backoff @2 :Int64 $as("Duration");
}

struct Interrupt {
  atOnce @0 :Bool;
  # Without waiting for checkpoints.
}

struct AddTrial {
  params @0 :Text $as("Json");
  number @1 :UInt64;
  # From 1 in each session; given by the supervisor.
}

struct UserOrder {
  verb @0 :Records.OrderVerb;
  trial :union { none @1 :Void; some @2 :UInt64; }
  # With none, a `pause` or `stop` is for the whole run.

  atOnce @3 :Bool;
  # Without waiting for checkpoints.

  number @4 :UInt64;
  # From 1 in each session; given by the supervisor.
}

struct OrderAnswer {
  # Comes once whatever the order has changed is in the journal.

  number @0 :UInt64;
  accepted @1 :Bool;
  detail @2 :Text;
  # For people: what will happen, or why nothing will.
}

struct Close {
  # No more trials will be added.
}

struct Attend {
  # The sender is now the trial's actor, and takes what nodes say about it.

  trial @0 :UInt64;
}

struct WantLease {
  trial @0 :UInt64;
  resources @1 :Resources;
  attempt @2 :UInt32;
  params @3 :Text $as("Json");
  need @4 :Records.MemoryNeed;
  knownGpuPeak @5 :UInt64;
  # Takes the place of an estimate; 0 if there is none.

  homes @6 :List(Text);
  # If its program keeps files in `{trial_dir}`: by rank, the node that has them, or "" for the run directory.

  avoid @7 :List(Text);
  # Nodes where it could not start. It goes there only if no other could hold it.
}

struct NodeNotice {
  # A node that the trial has a lease on is draining, or gone.

  node @0 :Records.NodeRecord;
}

struct Lease {
  ranks @0 :List(Records.RankLease);
}

struct Release {
  # Gives up the trial's lease, or its place in the queue.

  trial @0 :UInt64;
  leaving @1 :Bool;
  # The trial's actor is done.
}

struct Capacity {
  trials @0 :UInt64;
  # How many could run at once, and a few more where their sizes differ, for placement to choose from.

  stranded @1 :Bool;
  # None ever will, in this session.

  orphans @2 :UInt64;
  # Waiting trials that only a quarantined GPU is large enough for.

  queued @3 :Bool;
  # Some trial waits for a lease.
}

struct Abort {
  # A failure that no restart can mend.

  diskFull @0 :Bool;
  message @1 :Text;
  journalIsDamaged @2 :Bool;
}

enum Role {
  worker @0;
  journal @1;
  experiment @2;
  placement @3;
  trial @4;
  gpu @5;
}

struct Crash {
  # Kills one of the supervisor's children, for fault injection.

  role @0 :Role;
  index @1 :UInt64;
  # Which trial, which node's worker, or which GPU, counting on from one node to the next.
}
