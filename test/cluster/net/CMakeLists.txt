perdure_test(cluster_net THREADED
  SOURCES conduit_test.cpp transport_test.cpp
  LINK perdure_cluster_net)
