@0x9a9756bb5bfae809;
# Everything that can happen to a run. An event holds the decision itself, not only its inputs, so a later
# release with other algorithms reads an old run unchanged.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "common.capnp".CheckpointId;
using import "settings.capnp".Definition;
using Records = import "records.capnp";

struct SessionStarted {
  definition @0 :Definition;
  version @1 :Text;
}

struct TrialCreated {
  trial @0 :UInt64;
  params @1 :Text $as("Json");
  gridPoint @2 :Text $as("Json");
  seed @3 :UInt32;
  added @4 :Bool;
  readPosition @5 :UInt64;
  # The searcher knew the journal up to this event, and of later ones only the trials' creations.
}

struct AttemptStarted {
  trial @0 :UInt64;
  attempt @1 :UInt32;
  params :union { none @2 :Void; some @3 :Text $as("Json"); }
  ranks @4 :List(Records.RankLease);
  source :union { none @5 :Void; some @6 :CheckpointId; }
  fromStep @7 :UInt64;
  session @8 :UInt32;
}

struct Reported {
  trial @0 :UInt64;
  attempt @1 :UInt32;
  sequence @2 :UInt64;
  step @3 :UInt64;
  metrics @4 :Text $as("Json");
  score :union { none @5 :Void; some @6 :Float64; }
  canSave @7 :Bool;
  marks @8 :List(Records.Mark);
  stop :union { none @9 :Void; some @10 :Records.Stop; }
  verdict @11 :Records.Verdict;
  memory @12 :Records.MemoryLevels;
  pause @13 :Bool;
  best @14 :Bool;
  gain @15 :Bool;
  # Whether the score becomes the trial's `best`, and its `lastGain`.

  othersWait @16 :Bool;
  readPosition @17 :UInt64;
  # The scheduler knew every mark, and the trials as they were after this event.

  ofGang @18 :Bool;
  # Other ranks go by the verdict, so it is synced: power loss must not let it be taken twice.
}

struct Logged {
  trial @0 :UInt64;
  attempt @1 :UInt32;
  sequence @2 :UInt64;
  metrics @3 :Text $as("Json");
  canSave @4 :Bool;
  stop :union { none @5 :Void; some @6 :Records.Stop; }
  verdict @7 :Records.Verdict;
  memory @8 :Records.MemoryLevels;
  ofGang @9 :Bool;
}

struct CheckpointCommitted {
  trial @0 :UInt64;
  sequence @1 :UInt64;
  # Of the `saved` request.

  checkpoint @2 :Records.CheckpointRecord;
  stop :union { none @3 :Void; some @4 :Records.Stop; }
  leave @5 :Records.Leave;
}

enum DropReason {
  numToKeep @0;
  keepTrials @1;
  damaged @2;
  restart @3;
  diskBudget @4;
}

struct CheckpointDropped {
  trial @0 :UInt64;
  checkpoint @1 :CheckpointId;
  reason @2 :DropReason;
}

struct AttemptEnded {
  trial @0 :UInt64;
  attempt @1 :UInt32;
  outcome @2 :Records.Outcome;
  charged @3 :Bool;
  setback @4 :Bool;
  detail @5 :Text;
  state @6 :Records.TrialState;
  stop :union { none @7 :Void; some @8 :Records.Stop; }
  backoff @9 :Int64 $as("Duration");
  memory @10 :Records.MemoryLevels;
  need :union { none @11 :Void; some @12 :Records.MemoryNeed; }
  deviceSetback @13 :Bool;
}

struct TrialStopped {
  # Between attempts; a running trial stops through `AttemptEnded`.

  trial @0 :UInt64;
  stop @1 :Records.Stop;
}

struct TrialReopened {
  trial @0 :UInt64;
  fromScratch @1 :Bool;
}

struct TrialSteered {
  # The user pauses a trial, stops a running one, or takes a pause back. A `retry` of a finished trial is a
  # `TrialReopened`.

  trial @0 :UInt64;
  verb @1 :Records.OrderVerb;
  state @2 :Records.TrialState;
  # From now on.

  deadline @3 :Int64 $as("Time");
  # For a running attempt that is to end.
}

struct Clone {
  checkpoint @0 :Records.CheckpointRecord;
  # Another trial's.

  params @1 :Text $as("Json");
}

struct TrialWoken {
  # A paused trial is to continue, as itself or as a clone of another.

  trial @0 :UInt64;
  clone :union { none @1 :Void; some @2 :Clone; }
  detail @3 :Text;
  outlook @4 :Records.Outlook;
  readPosition @5 :UInt64;
  # As for a report.
}

struct RunEnding {
  ending @0 :Records.Ending;
}

struct RunEnded {
  reason @0 :Records.EndReason;
}

struct Tick {
  # Keeps the running time current while nothing else happens, so that a crash forgets little of it.
}

struct ActorRestarted {
  actor @0 :Text;
  reason @1 :Text;
}

struct GpuChanged {
  # A device is first seen, its health changes, or the memory withheld on it does.

  gpu @0 :Records.GpuCondition;
}

struct PlacementBlocked {
  # Nothing of this run is running, and what it waits for is held by others.

  reason @0 :Text;
}

struct NodeChanged {
  node @0 :Records.NodeRecord;
}

struct AttemptAdopted {
  # A session takes over an attempt that agents have kept alive.

  trial @0 :UInt64;
  attempt @1 :UInt32;
  session @2 :UInt32;
  idle @3 :Int64 $as("Duration");
}

struct AttemptRecalled {
  # A node of the attempt is draining.

  trial @0 :UInt64;
  attempt @1 :UInt32;
  deadline @2 :Int64 $as("Time");
}

struct AttemptStalled {
  # Its ranks wait for one that has yet to say anything. This changes nothing, and is for people.

  trial @0 :UInt64;
  attempt @1 :UInt32;
  detail @2 :Text;
}

struct StartedFresh {
  # The attempt could not be forked from a warm parent. This changes nothing, and is for people.

  trial @0 :UInt64;
  attempt @1 :UInt32;
  reason @2 :Text;
}

struct TrialRestored {
  # A repair has found a record of the trial that says more than what is left of its events.

  trial @0 :UInt64;
  record @1 :Records.TrialRecord;
  checkpoints @2 :List(Records.CheckpointRecord);
}

struct Event {
  number @0 :UInt64;
  # From 1, with no gaps; given by the journal.

  time @1 :Int64 $as("Time");
  body :union {
    sessionStarted @2 :SessionStarted;
    trialCreated @3 :TrialCreated;
    attemptStarted @4 :AttemptStarted;
    reported @5 :Reported;
    logged @6 :Logged;
    checkpointCommitted @7 :CheckpointCommitted;
    checkpointDropped @8 :CheckpointDropped;
    attemptEnded @9 :AttemptEnded;
    trialStopped @10 :TrialStopped;
    trialReopened @11 :TrialReopened;
    runEnding @12 :RunEnding;
    runEnded @13 :RunEnded;
    tick @14 :Tick;
    actorRestarted @15 :ActorRestarted;
    gpuChanged @16 :GpuChanged;
    placementBlocked @17 :PlacementBlocked;
    trialWoken @18 :TrialWoken;
    nodeChanged @19 :NodeChanged;
    attemptAdopted @20 :AttemptAdopted;
    attemptRecalled @21 :AttemptRecalled;
    attemptStalled @22 :AttemptStalled;
    trialSteered @23 :TrialSteered;
    startedFresh @24 :StartedFresh;
    trialRestored @25 :TrialRestored;
  }
}
