@0xd7842d33aadf90a0;
# What an agent and its head say about their connection, before and after all else.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".as;
using import "settings.capnp".ClusterSettings;
using import "settings.capnp".Resources;

struct Greeting {
  # An agent's first message on each connection. Answered by `Welcome` or `TurnedAway`.

  identity @0 :Text;
  # The same whenever this agent is started again.

  process @1 :Text;
  # Different each time.

  wishedName @2 :Text;
  choseAddress @3 :Bool;
  # It was told by which address other nodes reach it.
}

struct Welcome {
  node @0 :Text;
  resources @1 :Resources;
  cluster @2 :ClusterSettings;
  shutdownGrace @3 :Int64 $as("Duration");
  session @4 :Text;
  # Different for each `run` or `resume`.
}

struct TurnedAway {
  # Trying again may help.

  reason @0 :Text;
}

struct Farewell {
  # The run is finished.
}

struct Admission {
  body :union {
    welcome @0 :Welcome;
    turnedAway @1 :TurnedAway;
    farewell @2 :Farewell;
  }
}
