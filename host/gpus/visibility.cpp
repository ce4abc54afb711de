#include "host/gpus/visibility.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <perdure/input_error.hpp>
#include <set>
#include <sstream>

#include "host/text.hpp"

namespace perdure::host {
namespace {

using DeviceRefs = std::vector<const DriverDevice*>;

bool looks_like_uuid(std::string_view entry) {
  return entry.starts_with("GPU-") || entry.starts_with("MIG-");
}

bool answers_to(const DriverDevice& device, std::string_view name) {
  if (!looks_like_uuid(name)) return false;
  // A path's last number is no prefix of a longer one.
  if (name.find('/') != std::string_view::npos) return device.mig && device.mig_path() == name;
  return device.uuid.starts_with(name);
}

DeviceRefs devices_on(const Card& card) {
  DeviceRefs devices;
  for (const auto& device : card) devices.push_back(&device);
  return devices;
}

/// Like CUDA, this reads `+1` and `1st` as 1.
DeviceRefs find_by_index(std::span<const Card> cards, std::string_view entry) {
  if (entry.starts_with('+')) entry.remove_prefix(1);
  std::size_t index = 0;
  const bool is_number = std::from_chars(entry.begin(), entry.end(), index).ec == std::errc();
  return is_number && index < cards.size() ? devices_on(cards[index]) : DeviceRefs{};
}

DeviceRefs find_by_uuid(std::span<const Card> cards, std::string_view entry) {
  std::vector<DeviceRefs> matches;
  for (const auto& card : cards) {
    if (entry.starts_with("GPU-") && card.front().card_uuid.starts_with(entry)) {
      matches.push_back(devices_on(card));
      continue;
    }
    for (const auto& device : card) {
      if (answers_to(device, entry)) matches.push_back({&device});
    }
  }
  return matches.size() == 1 ? matches.front() : DeviceRefs{};
}

DeviceRefs read_device_list(std::span<const Card> cards, const std::string& list,
                            std::vector<std::string>& remarks) {
  const auto find = looks_like_uuid(without_blanks(list)) ? find_by_uuid : find_by_index;
  DeviceRefs listed;
  std::istringstream entries(list);
  for (std::string text; std::getline(entries, text, ',');) {
    const auto entry = without_blanks(text);
    const auto named = find(cards, entry);
    if (named.empty()) {
      if (entry != "-1") {
        remarks.push_back(fmt::format(
            "CUDA_VISIBLE_DEVICES is read only up to `{}`, which names no single device in the way that the "
            "list begins.",
            excerpt(entry)));
      }
      break;
    }
    if (std::ranges::find_first_of(listed, named) != listed.end()) {
      remarks.push_back(
          fmt::format("CUDA_VISIBLE_DEVICES names `{}` twice, which hides every device.", excerpt(entry)));
      return {};
    }
    listed.insert(listed.end(), named.begin(), named.end());
  }
  return listed;
}

/// CUDA's own default puts the fastest card first, which only CUDA can tell.
bool indices_are_in_doubt(std::span<const Card> cards, const CudaEnvironment& environment) {
  if (environment.device_order == "PCI_BUS_ID") return false;
  if (looks_like_uuid(without_blanks(*environment.visible_devices))) return false;
  std::set<std::string> models;
  for (const auto& card : cards) {
    if (!card.front().mig && !card.front().uuid.empty()) models.insert(card.front().name);
  }
  return models.size() > 1;
}

std::vector<std::size_t> positions_named(std::span<const DriverDevice> visible, std::string_view name) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < visible.size(); ++i) {
    if (name == std::to_string(i) || answers_to(visible[i], name)) positions.push_back(i);
  }
  return positions;
}

std::string list_devices(std::span<const DriverDevice> visible) {
  std::string text;
  for (std::size_t i = 0; i < visible.size(); ++i)
    text += fmt::format("\n  {}: {} {}", i, visible[i].name, visible[i].uuid);
  return text;
}

}  // namespace

Visibility apply_cuda_environment(std::span<const Card> cards, const CudaEnvironment& environment) {
  Visibility result;
  DeviceRefs all;
  for (const auto& card : cards) std::ranges::copy(devices_on(card), std::back_inserter(all));
  const auto& list = environment.visible_devices;
  const auto shown = list ? read_device_list(cards, *list, result.remarks) : all;
  for (const auto* device : shown) result.visible.push_back(*device);
  for (const auto* device : all) {
    if (std::ranges::find(shown, device) == shown.end()) result.hidden.push_back(*device);
  }
  if (!shown.empty() && !result.hidden.empty() && indices_are_in_doubt(cards, environment)) {
    result.remarks.emplace_back(
        "The indices in CUDA_VISIBLE_DEVICES are counted as nvidia-smi counts, and on unlike cards CUDA may "
        "count otherwise. Name the cards by UUID, or set CUDA_DEVICE_ORDER=PCI_BUS_ID.");
  }
  return result;
}

std::vector<std::size_t> choose_devices(std::span<const DriverDevice> visible,
                                        std::span<const std::string> names, std::string_view option) {
  std::set<std::size_t> chosen;
  for (std::size_t i = 0; names.empty() && i < visible.size(); ++i) chosen.insert(i);
  for (const auto& name : names) {
    const auto positions = positions_named(visible, without_blanks(name));
    if (positions.size() != 1) {
      throw InputError(fmt::format("{}: `{}` names {} visible GPU. Give indices or UUIDs from among:{}",
                                   option, excerpt(name), positions.empty() ? "no" : "more than one",
                                   list_devices(visible)));
    }
    if (!chosen.insert(positions.front()).second)
      throw InputError(fmt::format("{} names GPU {} twice. Give each once.", option, positions.front()));
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace perdure::host
