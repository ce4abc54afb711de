perdure_test(policy
  SOURCES disk_budget_test.cpp failure_test.cpp gang_test.cpp gpu_account_test.cpp membership_test.cpp
          mending_test.cpp orders_test.cpp pausing_test.cpp peak_model_test.cpp placement_properties_test.cpp
          placement_test.cpp probation_test.cpp retention_test.cpp session_test.cpp shortage_test.cpp verdict_test.cpp
          workload_test.cpp
  LINK perdure_policy perdure_search)
