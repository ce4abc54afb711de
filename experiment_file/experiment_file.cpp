#include "experiment_file/experiment_file.hpp"

#include <fmt/format.h>

#include <utility>

#include "experiment_file/file_text.hpp"
#include "experiment_file/overrides.hpp"
#include "experiment_file/sections.hpp"
#include "experiment_file/yaml_tree.hpp"

namespace perdure {
namespace {

/// Fills in the settings from `document`, the overrides that `loaded` has, and then `sets`.
void settle(LoadedDefinition& loaded, Node document, const std::vector<std::string>& sets,
            const std::string& default_name) {
  std::vector<Override>& overrides = loaded.definition.source.overrides;
  for (const Override& earlier : overrides) {
    apply_override(document, earlier, flag_of(earlier) + " (given earlier)");
  }
  for (const std::string& assignment : sets) {
    Override change = parse_override(assignment);
    apply_override(document, change, flag_of(assignment));
    std::erase_if(overrides,
                  [&](const Override& earlier) { return (earlier.key + ".").starts_with(change.key + "."); });
    overrides.push_back(std::move(change));
  }
  loaded.definition.settings = read_settings(Field(document, "", loaded.notes), default_name);
}

Node read_settings_file(const std::filesystem::path& file) {
  Node document = parse_document(read_file_text(file), file.string());
  if (document.kind != Node::Kind::map) {
    refuse_input(document.origin, "",
                 "holds no settings. Start with a line such as `command: [python3, train.py]`.");
  }
  return document;
}

void keep_unedited_overrides(LoadedDefinition& loaded, const Source& previous, const Node& document) {
  const Node before = Node::from_json(previous.document, previous.file);
  for (const Override& earlier : previous.overrides) {
    if (is_edited(before, document, earlier.key)) {
      loaded.notes.push_back(
          fmt::format("{} no longer applies, as that setting was edited in the file.", flag_of(earlier)));
    } else {
      loaded.definition.source.overrides.push_back(earlier);
    }
  }
}

}  // namespace

LoadedDefinition load_experiment_file(const std::filesystem::path& file, const std::vector<std::string>& sets,
                                      const Definition* previous) {
  Node document = read_settings_file(file);
  LoadedDefinition loaded;
  // The folder is resolved, but not the file: trials run beside the name the user gave, even if it is a link.
  loaded.definition.source.file =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path()) / file.filename();
  loaded.definition.source.document = document.json();
  if (previous != nullptr) keep_unedited_overrides(loaded, previous->source, document);
  settle(loaded, std::move(document), sets, file.stem().string());
  return loaded;
}

std::string experiment_name(const std::filesystem::path& file, const std::vector<std::string>& sets) {
  Node document = read_settings_file(file);
  for (const auto& set : sets) apply_override(document, parse_override(set), flag_of(set));
  std::vector<std::string> notes;
  const Field root(document, "", notes);
  return read_name(Section(root).take("name"), root, file.stem().string());
}

LoadedDefinition amend_definition(const Definition& previous, const std::vector<std::string>& sets) {
  LoadedDefinition loaded{.definition = previous};
  if (sets.empty()) return loaded;
  settle(loaded, Node::from_json(previous.source.document, previous.source.file), sets,
         previous.settings.name);
  return loaded;
}

}  // namespace perdure
