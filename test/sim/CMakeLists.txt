perdure_test(sim
  SOURCES campaign_test.cpp cluster_stories_test.cpp gpu_stories_test.cpp search_stories_test.cpp stories_test.cpp
  LINK perdure_sim)
