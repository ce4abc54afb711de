perdure_test(storage THREADED
  SOURCES checkpoint_store_test.cpp journal_test.cpp shared_test.cpp strays_test.cpp
  LINK perdure_policy perdure_storage Threads::Threads)
