@0xd2958a3284343206;
# What crosses the link between the head and a node. The link may delay, drop or repeat a message, so each
# side repeats itself until it is answered, and handles a repeat like the original.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "common.capnp".AttemptKey;
using import "common.capnp".CheckpointId;
using import "common.capnp".Variable;
using import "settings.capnp".Pattern;
using import "settings.capnp".StoredObject;
using Gpus = import "gpus.capnp";
using Process = import "process.capnp";
using Records = import "records.capnp";

struct Probe {
  # Answered by `NodeInfo`.
}

struct Rendezvous {
  # Where the ranks of an attempt meet.

  address @0 :Text;
  port @1 :UInt32;
}

struct GangPlace {
  localRank @0 :UInt32;
  localSize @1 :UInt32 = 1;
  nodeRank @2 :UInt32;
  nodes @3 :UInt32 = 1;
  gpus @4 :List(Text);
  # Of all the attempt's ranks on this node, in their order.

  rendezvous @5 :Rendezvous;
  # Empty for rank 0, whose node chooses it.

  address @6 :Text;
  adapter @7 :Text;
  # For a node on the head's machine, in place of its own: where the other machines reach that one.
}

struct Launch {
  # Answered by `Launched`.

  key @0 :AttemptKey;
  worldSize @1 :UInt32;
  command @2 :List(Text);
  env @3 :List(Variable);
  space @4 :List(Text);
  # The dotted name of every parameter, active or not, for the placeholders in `command` and `env`.

  params @5 :Text $as("Json");
  seed @6 :UInt32;
  step @7 :UInt64;
  checkpoint :union { none @8 :Void; some @9 :CheckpointId; }
  restarts @10 :UInt32;
  milliCpus @11 :UInt32;
  parse @12 :List(Pattern);
  metric @13 :Text;
  hangTimeout :union { none @14 :Void; some @15 :Int64 $as("Duration"); }
  memory @16 :UInt64;
  memoryIsLimit @17 :Bool;
  gpus @18 :List(Records.GpuLease);
  gpuMemoryIsLimit @19 :Bool;
  trim :union { none @20 :Void; some @21 :Records.Trim; }
  shared @22 :List(StoredObject);
  incarnation @23 :UInt64;
  # Any other ignores it, or an agent that was started again would run the attempt twice.

  gang @24 :GangPlace;
  warmStart @25 :Bool;
}

struct Answer {
  key @0 :AttemptKey;
  sequence @1 :UInt64;
  instruction @2 :Process.Instruction;
  checkpoint @3 :CheckpointId;
  # To save.
}

struct Terminate {
  # Answered by `Exited`.

  key @0 :AttemptKey;
  grace @1 :Int64 $as("Duration");
  # Between SIGTERM and SIGKILL.

  incarnation @2 :UInt64;
}

struct Forget {
  key @0 :AttemptKey;
}

struct SetWish {
  # Answered by a `GpuStatus` that shows it.

  uuid @0 :Text;
  wish :union { none @1 :Void; some @2 :Gpus.Wish; }
}

struct Acknowledge {
  # With the head's timeouts, which a resume may have changed.

  nodeTimeout @0 :Int64 $as("Duration");
  headTimeout @1 :Int64 $as("Duration");
  shutdownGrace @2 :Int64 $as("Duration");
}

struct Disown {
  # The head counts on nothing that this incarnation runs. It is to end it all, and start afresh or leave.

  incarnation @0 :UInt64;
  newest @1 :UInt64;
  # The next must be higher.
}

struct ToNode {
  body :union {
    probe @0 :Probe;
    launch @1 :Launch;
    answer @2 :Answer;
    terminate @3 :Terminate;
    forget @4 :Forget;
    setWish @5 :SetWish;
    acknowledge @6 :Acknowledge;
    disown @7 :Disown;
  }
}

struct NodeInfo {
  name @0 :Text;
  milliCpus @1 :UInt32;
  memory @2 :UInt64;
  gpus @3 :List(Gpus.GpuInfo);
  ownDisk @4 :Bool;
  # It cannot see the run directory.

  address @5 :Text;
  # By which other nodes reach it; empty outside a cluster.

  adapter @6 :Text;
  # The network interface with that address; empty if trials are to choose their own.
}

struct Heartbeat {
  # An agent's, in place of `NodeInfo`. Answered by `Acknowledge` or `Disown`.

  node @0 :NodeInfo;
  draining @1 :Bool;
}

struct Launched {
  key @0 :AttemptKey;
  ready @1 :Bool;
  # The program speaks the protocol, and may have work to save.

  rendezvous @2 :Rendezvous;
  silentAfter :union { none @3 :Void; some @4 :UInt64; }
  # A rank has sent nothing for `hang_timeout` since the request of this sequence. It may be waiting for another
  # rank, so the head decides.

  freshBecause @5 :Text;
  # As in `Ready`.
}

struct Request {
  # Answered by `Answer`.

  key @0 :AttemptKey;
  sequence @1 :UInt64;
  body :union {
    report @2 :Process.Report;
    log @3 :Process.Log;
    saved @4 :Process.Saved;
  }
  memory @5 :Records.MemoryLevels;
  reports @6 :UInt64;
  logs @7 :UInt64;
  # Its reports so far in the attempt, and its logs since the last. Ranks are matched by these.
}

struct Exited {
  # Answered by `Forget`.

  key @0 :AttemptKey;
  exit @1 :Process.Exit;
  hung @2 :Bool;
  memory @3 :Records.MemoryLevels;
  gpuRoom @4 :UInt64;
  # The least that strangers left it of a device that it had to itself; 0 if it had none.

  gpus @5 :List(Gpus.GpuStatus);
  # Of its devices since it left, so that the head cannot free the lease and not know what stayed behind.

  answered @6 :UInt64;
  # The sequence of the last request that was answered.

  age @7 :Int64 $as("Duration");
  # Since it exited.

  draining @8 :Bool;
}

struct ToHead {
  node @0 :Text;
  body :union {
    nodeInfo @1 :NodeInfo;
    launched @2 :Launched;
    request @3 :Request;
    exited @4 :Exited;
    gpuStatus @5 :Gpus.GpuStatus;
    heartbeat @6 :Heartbeat;
  }
  incarnation @7 :UInt64;
}
