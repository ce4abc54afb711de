@0xd98463b5cd8e65e7;
# What an agent asks its head about files. Any question may be repeated, also to a later session's head.
#
# Each question and answer is the header of a frame (cluster/files/frame.hpp); the files' bytes follow it.

$import "/capnp/c++.capnp".namespace("perdure::wire");
using import "common.capnp".AttemptKey;
using import "common.capnp".CheckpointId;

enum TreeKind {
  folder @0;
  shared @1;
  checkpoint @2;
}

struct TreeName {
  kind @0 :TreeKind;
  name @1 :Text;
  # Within the run's folder of that kind; empty for the experiment's folder.
}

enum ManifestKind {
  file @0;
  directory @1;
  link @2;
}

struct ManifestEntry {
  path @0 :Text;
  # Relative to the tree, in whatever bytes the file system has.

  kind @1 :ManifestKind;
  mode @2 :UInt32;
  size @3 :UInt64;
  modified @4 :Int64;
  # In seconds since 1970.

  content @5 :Text;
  # A file's digest, or a link's target.
}

struct FilePiece {
  entry @0 :UInt64;
  offset @1 :UInt64;
  length @2 :UInt64;
}

struct UploadPlace {
  checkpoint @0 :CheckpointId;
  rank :union { none @1 :Void; some @2 :UInt32; }
}

struct LogPiece {
  key @0 :AttemptKey;
  offset @1 :UInt64;
  length @2 :UInt64;
  rotate @3 :Bool;
  # The file ends at `offset`, and the log goes on in a new one.
}

struct LocateRun {}

struct FindProbe {
  # Whether the head sees a file that the agent has just made.

  inFolder @0 :Bool;
  # The experiment's, and not the run's `cluster`.

  token @1 :Text;
}

struct ListTree {
  tree @0 :TreeName;
  first @1 :UInt64;
  known @2 :Text;
  # A version whose entries need not be sent.
}

struct ReadTree {
  tree @0 :TreeName;
  version @1 :Text;
  pieces @2 :List(FilePiece);
}

struct WriteUpload {
  place @0 :UploadPlace;
  entries @1 :List(ManifestEntry);
  pieces @2 :List(FilePiece);
  # Of those entries. A directory, a link or an empty file has one without bytes.
}

struct SealUpload {
  place @0 :UploadPlace;
  digest @1 :Text;
}

struct AppendLogs {
  pieces @0 :List(LogPiece);
}

struct FileQuestion {
  body :union {
    locateRun @0 :LocateRun;
    findProbe @1 :FindProbe;
    listTree @2 :ListTree;
    readTree @3 :ReadTree;
    writeUpload @4 :WriteUpload;
    sealUpload @5 :SealUpload;
    appendLogs @6 :AppendLogs;
  }
}

struct FilesDone {}

enum FileObstacle {
  failed @0;
  garbled @1;
  later @2;
  changed @3;
  # The tree is not as it was described, so the transfer starts over.

  stale @4;
  # Nobody waits for that checkpoint from this node.

  tooLarge @5;
  diskFull @6;
}

struct FileRefusal {
  obstacle @0 :FileObstacle;
  detail @1 :Text;
}

struct RunWhereabouts {
  runDirectory @0 :Text;
  token @1 :Text;
  # Names a file that this session has left in the run's `cluster`.

  folder @2 :Text;
  folderIdentity @3 :Text;
  # For a folder in which no probe can be made.
}

struct ProbeSighting {
  found @0 :Bool;
}

struct ManifestPage {
  version @0 :Text;
  total @1 :UInt64;
  entries @2 :List(ManifestEntry);
}

struct LogReceipt {
  size @0 :UInt64;
  # Of the head's file, and so the offset to go on from.

  failed @1 :Bool;
}

struct LogReceipts {
  receipts @0 :List(LogReceipt);
}

struct FileAnswer {
  body :union {
    done @0 :FilesDone;
    refusal @1 :FileRefusal;
    whereabouts @2 :RunWhereabouts;
    sighting @3 :ProbeSighting;
    page @4 :ManifestPage;
    receipts @5 :LogReceipts;
  }
}
