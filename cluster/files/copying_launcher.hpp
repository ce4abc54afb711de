#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cluster/files/head_client.hpp"
#include "cluster/files/work_layout.hpp"
#include "messages/seams.hpp"

namespace perdure::cluster {

struct CopyingOptions {
  WorkLayout work;
  /// Otherwise only the experiment's folder is copied.
  bool own_disk = true;
  std::function<void(const std::string&)> say;
};

/// Starts each process in a copy of the experiment's folder, with the files that it needs.
std::unique_ptr<Launcher> make_copying_launcher(CopyingOptions options, std::unique_ptr<HeadClient> head,
                                                std::unique_ptr<Launcher> processes);

}  // namespace perdure::cluster
