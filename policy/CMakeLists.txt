perdure_library(policy
  SOURCES attempt.cpp crew.cpp demand.cpp disk_budget.cpp ending.cpp failure.cpp gang_faults.cpp
          gpu_account.cpp gpu_health.cpp gpu_room.cpp handover.cpp head_watch.cpp leak.cpp lease_queue.cpp lockstep.cpp
          mending.cpp node_room.cpp offer.cpp orders.cpp outside_memory.cpp peak_model.cpp placement.cpp planning.cpp
          probation.cpp rank_search.cpp retention.cpp roster.cpp session.cpp shortage.cpp tenancies.cpp tenant.cpp
          verdict.cpp wind_down.cpp workload.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_search "$<BUILD_INTERFACE:Eigen3::Eigen>")
set_source_files_properties(peak_model.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(perdure_policy PUBLIC "PERDURE_VERSION=\"${PROJECT_VERSION}\"")
