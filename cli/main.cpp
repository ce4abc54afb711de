#include <fcntl.h>
#include <unistd.h>

#include "cli/grammar/reading_commands.hpp"
#include "cli/grammar/running_commands.hpp"
#include "cli/grammar/testing_commands.hpp"
#include "cli/grammar/upkeep_commands.hpp"
#include "cli/views/text.hpp"
#include "messages/codec.hpp"
#include "messages/seams.hpp"

namespace perdure {
namespace {

/// A file opened later would take a closed descriptor's number, and the output meant for it.
void fill_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

int complain(std::string_view message, int status) {
  std::cout.flush();
  std::cerr << "perdure: " << filter_for_terminal(message) << '\n';
  return status;
}

}  // namespace
}  // namespace perdure

int main(int argc, char** argv) {
  using namespace perdure;
  fill_standard_descriptors();
  const std::string repair_advice = "\nSee what can be saved with: perdure verify DIR --repair";
  try {
    Grammar grammar(PERDURE_VERSION, {argv + std::min(argc, 1), argv + argc});
    add_running_commands(grammar);
    add_reading_commands(grammar);
    add_upkeep_commands(grammar);
    add_testing_commands(grammar);
    return grammar.execute();
  } catch (const InputError& error) {
    return complain(error.what(), exit_bad_input);
  } catch (const DamagedJournalError& error) {
    return complain(error.what() + repair_advice, exit_internal_failure);
  } catch (const StorageError& error) {
    return complain(error.what(), error.no_space() ? exit_interrupted : exit_internal_failure);
  } catch (const DecodeError& error) {
    return complain(std::string("the journal is damaged: ") + error.what() + repair_advice,
                    exit_internal_failure);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_internal_failure);
  }
}
