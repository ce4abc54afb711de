perdure_test(search
  SOURCES gp_numerics_test.cpp gp_searcher_test.cpp guided_searcher_test.cpp halving_test.cpp history_test.cpp
          median_test.cpp mutator_test.cpp pbt_test.cpp placeholders_test.cpp scheduler_test.cpp searcher_test.cpp
          sobol_test.cpp space_properties_test.cpp tpe_test.cpp
  LINK perdure_search)
