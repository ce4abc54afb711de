perdure_library(steer
  SOURCES mailbox.cpp order_desk.cpp steer.cpp
  PUBLIC perdure_messages
  PRIVATE perdure_host perdure_policy perdure_queries perdure_storage Threads::Threads)
