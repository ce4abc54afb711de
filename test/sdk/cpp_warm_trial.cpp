// Before perdure::main it notes its start in its output and in the file `imports`, opens `letters`, and with
// an argument starts a thread. Each attempt reports what it was given.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <perdure/trial.hpp>
#include <string>
#include <thread>

int main(int argc, char** argv) {
  std::puts("starting up");
  std::ofstream("imports", std::ios::app) << ::getpid() << '\n';
  const int letters = ::open("letters", O_RDONLY);
  if (argc > 1) std::thread(::pause).detach();
  int attempts_in_this_process = 0;

  return perdure::main(argc, argv, [&](perdure::Trial& trial) {
    const auto variable = trial.param<std::string>("variable");
    char letter = '?';
    if (::read(letters, &letter, 1) != 1) throw std::runtime_error("no letter is left");
    std::printf("trial %s, never flushed", std::getenv(variable.c_str()));
    std::ignore = trial.report({{"loss", ++attempts_in_this_process},
                                {"letter", std::string(1, letter)},
                                {"pid", ::getpid()},
                                {"draw", std::rand()}});
  });
}
