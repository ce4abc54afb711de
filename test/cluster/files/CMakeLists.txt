perdure_test(cluster_files THREADED
  SOURCES fetching_test.cpp folder_test.cpp sending_test.cpp
  LINK perdure_cluster_files Threads::Threads)
