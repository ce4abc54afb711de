#pragma once

#include <iostream>
#include <sstream>

namespace perdure::test {

/// What the command writes to standard output. `buffer` takes that, and may refuse it.
template <class Options>
std::string standard_output_of(int (*command)(const Options&), const Options& options,
                               std::stringbuf buffer = std::stringbuf()) {
  struct Diversion {
    std::streambuf* usual;
    ~Diversion() { std::cout.rdbuf(usual); }
  } const diversion{std::cout.rdbuf(&buffer)};
  command(options);
  return buffer.str();
}

}  // namespace perdure::test
