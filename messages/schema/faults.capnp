@0x880f302c217e0b63;
# Faults to inject into a run, real or simulated.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "head.capnp".Role;

enum Fault {
  trialCrash @0;
  trialHang @1;
  badCheckpoint @2;
  commitFailure @3;
  actorCrash @4;
  runtimeCrash @5;
  interrupt @6;
  powerLoss @7;
  writeFailure @8;
  syncFailure @9;
  diskFull @10;
  linkDelay @11;
  linkDrop @12;
  linkRepeat @13;
  gpuLateRelease @14;
  gpuLeak @15;
  gpuIntruder @16;
  gpuLost @17;
  nodeCrash @18;
  nodePartition @19;
  nodeDrain @20;
  nodeUnfit @21;
  warmStartFailure @22;
}

struct FaultRule {
  # A rule is considered at each report, once it is journalled and before the trial hears back; a rule for the
  # link, at each message. It needs `step` or `rate`.

  what @0 :Fault;
  trial :union { none @1 :Void; some @2 :UInt64; }
  # Only this trial's reports or messages.

  step :union { none @3 :Void; some @4 :UInt64; }
  # Only when a trial first reaches this step, so that its retry gets past.

  rate :union { none @5 :Void; some @6 :Float64; }
  # The chance each time.

  times :union { none @7 :Void; some @8 :UInt64; }
  # At most this often in one command, or one simulated run.

  actor :union { none @9 :Void; some @10 :Role; }
  # For `actorCrash`; otherwise one is drawn.
}

struct FaultPlan {
  seed @0 :UInt64;
  rules @1 :List(FaultRule);
}
