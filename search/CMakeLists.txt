set(gp_arithmetic cholesky.cpp gp_acquisition.cpp gp_fit.cpp gp_posterior.cpp gp_selection.cpp minimise.cpp)
perdure_library(search
  SOURCES asha_scheduler.cpp brackets.cpp dimension.cpp distribution.cpp factory.cpp gp_model.cpp gp_peak.cpp
          grid.cpp guided_searcher.cpp history.cpp median_scheduler.cpp mutator.cpp parzen.cpp pbt_scheduler.cpp
          placeholders.cpp projection.cpp promoting_scheduler.cpp quoting.cpp random.cpp random_searcher.cpp
          rung.cpp sobol.cpp space.cpp starting_points.cpp tpe_model.cpp tpe_ratio.cpp tpe_split.cpp
          trial_plan.cpp unit_space.cpp untried.cpp ${gp_arithmetic}
  PUBLIC perdure_messages
  PRIVATE $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen>)

# Fused multiply-adds round differently, which would make a draw depend on the processor.
target_compile_options(perdure_search PRIVATE -ffp-contract=off)

# The Gaussian process's arithmetic is optimised in every build, or tests that use it would take minutes.
set_source_files_properties(${gp_arithmetic} PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)
