#pragma once

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>
#include <perdure/input_error.hpp>

#include "cli/exit_status.hpp"
#include "cli/grammar/flags.hpp"
#include "cli/standard_output.hpp"
#include "experiment_file/spelling.hpp"

// The files of this folder are headers so that CLI11, which is slow to compile, is in one translation unit.
namespace perdure {

class Grammar {
 public:
  Grammar(const std::string& version, std::vector<std::string> words) : words_(std::move(words)) {
    app_.set_version_flag("--version", "perdure " + version);
    app_.require_subcommand(0, 1);
  }

  template <class Options>
  struct Command {
    CLI::App& flags;
    Options& options;
  };

  template <class Options>
  Command<Options> add_command(const std::string& name, const std::string& summary,
                               const std::function<int(const Options&)>& action) {
    auto options = std::make_shared<Options>();
    auto* flags = app_.add_subcommand(name, summary);
    flags->callback([this, options, action] { chosen_ = [=] { return action(*options); }; });
    return {*flags, *options};
  }

  /// One whose first argument is a run's directory.
  template <class Options>
  Command<Options> add_on_run(const std::string& name, const std::string& summary,
                              const std::function<int(const Options&)>& action) {
    auto command = add_command<Options>(name, summary, action);
    add_path(command.flags, "DIR", command.options.directory, "The run's directory")->required();
    return command;
  }

  template <class Options>
  Command<Options> add_query(const std::string& name, const std::string& summary,
                             void (*show)(const Options&, std::ostream&)) {
    return add_on_run<Options>(name, summary, [show](const Options& options) {
      show(options, std::cout);
      finish_output();
      return 0;
    });
  }

  /// If this is the command that was typed, takes the words after `--`. CLI11 would split `[a,b]` among them.
  std::vector<std::string> take_words_after_dashes(std::string_view command) {
    const auto dashes = std::ranges::find(words_, "--");
    if (dashes == words_.end() || words_.front() != command) return {};
    std::vector<std::string> taken(dashes + 1, words_.end());
    words_.erase(dashes, words_.end());
    return taken;
  }

  int execute() {
    if (!words_.empty() && !words_.front().starts_with('-')) check_command(words_.front());
    try {
      app_.parse(std::vector<std::string>(words_.rbegin(), words_.rend()));
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_bad_input;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return exit_bad_input;
  }

 private:
  void check_command(const std::string& name) const {
    std::vector<std::string> names;
    for (const auto* command : app_.get_subcommands({})) names.push_back(command->get_name());
    if (std::ranges::find(names, name) != names.end()) return;
    throw InputError("this release has no command `" + name + "`. " + suggest_spelling(name, names));
  }

  std::vector<std::string> words_;
  CLI::App app_{"A crash-proof runtime for hyperparameter searches.", "perdure"};
  std::function<int()> chosen_;
};

}  // namespace perdure
