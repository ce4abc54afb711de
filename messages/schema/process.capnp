@0x9e66459da48d7702;
# What a worker and its launcher say to each other about one attempt's process.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "common.capnp".AttemptKey;
using import "common.capnp".Variable;
using import "settings.capnp".Pattern;

struct GpuAllowance {
  lease @0 :UInt64;
  # On each of its devices.

  allocatorLimit @1 :UInt64;
  # The lease less the CUDA context, for the framework to enforce; 0 has no limit.
}

struct ProcessSpec {
  # Placeholders are filled in, and paths are absolute.

  key @0 :AttemptKey;
  worldSize @1 :UInt32 = 1;
  command @2 :List(Text);
  env @3 :List(Variable);
  # On top of the runtime's own environment; of two with one name, the later wins.

  directory @4 :Text;
  logFile @5 :Text;
  trialDir @6 :Text;
  paramsFile @7 :Text;
  # Empty when nothing refers to it.

  params @8 :Text $as("Json");
  seed @9 :UInt32;
  step @10 :UInt64;
  checkpoint @11 :Text;
  # Empty on a fresh start.

  parse @12 :List(Pattern);
  # When not empty, the program reports by printing.

  metric @13 :Text;
  memory @14 :UInt64;
  # Its lease of host memory; 0 if it has none.

  memoryIsLimit @15 :Bool;
  # It is ended for going above that. Otherwise only if the node runs short, and it is the furthest above.

  gpus @16 :List(Text);
  # UUIDs.

  gpuAllowance @17 :GpuAllowance;
  shared @18 :List(Variable);
  # The path of each shared object.

  warmStart @19 :Bool;
  # It may be forked from a program that was started for another attempt.
}

struct Usage {
  # In bytes; 0 is unknown.

  hostNow @0 :UInt64;
  hostPeak @1 :UInt64;
  # Of the whole process tree.

  allocatorNow @2 :UInt64;
  allocatorPeak @3 :UInt64;
  # What the trial says its GPU allocator holds, on the fullest device. It leaves out the CUDA context.
}

enum SaveOffer {
  no @0;
  able @1;
  now @2;
}

struct Ready {
  freshBecause @0 :Text;
  # Why the program had to be started anew, though a warm start was wanted. Each cause is told once.
}

struct Report {
  metrics @0 :Text $as("Json");
  save @1 :SaveOffer;
  step :union { none @2 :Void; some @3 :UInt64; }
  # Set when the program numbers its own steps.
}

struct Log {
  metrics @0 :Text $as("Json");
  save @1 :SaveOffer;
}

struct Saved {}

struct Transfer {
  # The attempt waits for its files to travel, before it starts or after it has saved, or for its warm parent's
  # imports. That is no hang.

  underWay @0 :Bool;
}

enum ExitKind {
  exited @0;
  signalled @1;
  notStarted @2;
  brokeProtocol @3;
  keeperLost @4;
  transferFailed @5;
}

enum Symptom {
  # What a failing program's exception or last output says that it ran into.

  unknown @0;
  gpuOom @1;
  hostOom @2;
  gpuBusy @3;
  gpuFault @4;
}

struct Exit {
  # Sent once the process and all its descendants are dead.

  kind @0 :ExitKind;
  code @1 :Int32;
  # The exit status or the signal.

  terminated @2 :Bool;
  # It was still running when the launcher was asked to end it.

  diskFull @3 :Bool;
  detail @4 :Text;
  # For people: the trial's own traceback if it sent one, else how it ended and the tail of its output.

  symptom @5 :Symptom;
  requested @6 :UInt64;
  # The allocation that failed, in bytes; 0 if it did not say.

  atLimit @7 :Bool;
  # What ran out was the limit set for this attempt, and not the device or the machine.

  doubtful @8 :Bool;
  # The message that gave the symptom has other causes too.

  secondary @9 :Bool;
  # It says that it lost its connection to another rank.

  lingered @10 :Int64 $as("Duration");
  # From when it said that it had failed until now.

  fullOnHead @11 :Bool;
  # The disk that is full is the head's, which refused a checkpoint.
}

struct ProcessEvent {
  key @0 :AttemptKey;
  body :union {
    ready @1 :Ready;
    report @2 :Report;
    log @3 :Log;
    saved @4 :Saved;
    exit @5 :Exit;
    transfer @7 :Transfer;
  }
  usage @6 :Usage;
  # The latest known.
}

enum Instruction {
  proceed @0;
  save @1;
  stop @2;
}

struct ProcessReply {
  instruction @0 :Instruction;
  directory @1 :Text;
  # Where to save.

  gpuAllowance @2 :GpuAllowance;
}
