#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/replies_to.hpp>
#include <caf/typed_actor.hpp>
#include <functional>
#include <memory>
#include <perdure/caf.hpp>
#include <perdure/run_state.hpp>

// Who says what to whom. The messages are described in schema/.
namespace perdure {

/// The rest of an actor's own work, coming back to it from a timer or an executor.
struct Continuation {
  std::function<void()> run;
};

struct DrainNode {};

/// The journal writes nothing while this exists.
struct RunSnapshot {
  std::shared_ptr<const RunState> state;
};

struct GiveOrder {
  UserOrder order;
  std::function<void(const OrderAnswer&)> on_answer;
};

/// `look` is called inside the journal's actor, with what has committed.
struct Inspect {
  std::function<void(const RunState&)> look;
};

}  // namespace perdure

// Actors on different nodes talk through a NodeLink, in Cap'n Proto, so CAF never serialises these.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::Continuation)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::DrainNode)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::RunSnapshot)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::GiveOrder)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::Inspect)

namespace perdure {

template <class... Signatures>
using Interface = caf::typed_actor<caf::reacts_to<Continuation>, Signatures...>;

using SupervisorHandle = Interface<
    // From the experiment.
    caf::reacts_to<StartTrial>, caf::reacts_to<RunEnded>, caf::reacts_to<OrderAnswer>,
    // From a trial.
    caf::replies_to<Failure>::with<Ruling>,
    // From the journal.
    caf::reacts_to<Abort>,
    // From outside the tree.
    caf::reacts_to<AddTrial>, caf::reacts_to<Close>, caf::reacts_to<Interrupt>, caf::reacts_to<GiveOrder>,
    caf::reacts_to<Inspect>, caf::reacts_to<Crash>>;

/// Answers in order, and only once everything sent to it earlier has committed. A restarted actor's load
/// therefore includes every append of its predecessor, and no such append can come after it.
using JournalHandle = Interface<caf::replies_to<Append>::with<Committed>,         //
                                caf::replies_to<AppendWakings>::with<Accepted>,   //
                                caf::replies_to<ReadChanges>::with<Changes>,      //
                                caf::replies_to<LoadRun>::with<RunSnapshot>,      //
                                caf::replies_to<LoadLeases>::with<HeldLeases>,    //
                                caf::replies_to<LoadTrial>::with<TrialSnapshot>,  //
                                caf::reacts_to<Inspect>>;

using ExperimentHandle = Interface<
    // From a trial. It loads through the experiment, so as to queue behind a report that is being judged.
    caf::replies_to<LoadTrial>::with<TrialSnapshot>,
    // Journals the report with its marks and verdict, and returns that event once it has committed.
    caf::replies_to<Judge>::with<Event>, caf::reacts_to<TrialSetBack>, caf::reacts_to<TrialLeft>,
    caf::reacts_to<OrderAnswer>,
    // From placement.
    caf::reacts_to<Capacity>,
    // From outside, through the supervisor, which repeats them to a successor.
    caf::reacts_to<AddTrial>, caf::reacts_to<Close>, caf::reacts_to<Interrupt>, caf::reacts_to<UserOrder>>;

using PlacementHandle = Interface<
    // From a trial.
    caf::reacts_to<Attend>, caf::reacts_to<WantLease>, caf::reacts_to<Release>, caf::reacts_to<Measured>,
    // From the link.
    caf::reacts_to<ToHead>>;

using TrialHandle = Interface<
    // From placement.
    caf::reacts_to<Lease>, caf::reacts_to<NodeNotice>, caf::reacts_to<ToHead>,
    // From the experiment.
    caf::reacts_to<RunEnding>, caf::reacts_to<UserOrder>>;

/// Both come from its worker.
using GpuHandle = Interface<caf::reacts_to<Tenancy>, caf::reacts_to<SetWish>>;

/// Told to a worker whenever it or the GPU's actor is new. It then says again all that the GPU should know.
struct GpuAttends {
  std::string uuid;
  GpuHandle actor;
};

using WorkerHandle = Interface<
    // From the link.
    caf::reacts_to<ToNode>,
    // From its GPUs.
    caf::reacts_to<TenancyNews>,
    // From its node's supervisor.
    caf::reacts_to<GpuAttends>, caf::reacts_to<DrainNode>>;

/// Both come from outside the node's tree.
using NodeHandle = Interface<caf::reacts_to<DrainNode>, caf::reacts_to<Crash>>;

}  // namespace perdure

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(perdure::GpuAttends)
