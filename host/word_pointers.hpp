#pragma once

#include <string>
#include <vector>

namespace perdure::host {

/// Ended by a null, as `exec` takes them. They last as long as the words do.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace perdure::host
