perdure_library(cluster_net
  SOURCES address.cpp basp.cpp conduit.cpp credentials.cpp dialer.cpp doorway.cpp gateway.cpp join_file.cpp
          name_book.cpp open_port.cpp private_file.cpp tls_context.cpp tunnel.cpp uplink.cpp
  PUBLIC perdure_messages OpenSSL::SSL
  PRIVATE perdure_host perdure_host_base perdure_storage CAF::io Threads::Threads)
# CAF makes it slow to compile, and it seldom changes.
set_source_files_properties(basp.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
