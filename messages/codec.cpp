#include "messages/codec.hpp"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>

#include <array>
#include <perdure/schema/events.codec.hpp>
#include <perdure/schema/greeting.codec.hpp>
#include <perdure/schema/link.codec.hpp>
#include <perdure/schema/transfer.codec.hpp>

namespace perdure {

template <SchemaType T>
std::string encode(const T& value) {
  // Most messages fit here, and so cost no allocation for their segment.
  std::array<capnp::word, 256> scratch{};
  capnp::MallocMessageBuilder message(kj::arrayPtr(scratch.data(), scratch.size()));
  wire::write(message.initRoot<typename wire::WireOf<T>::Type>(), value);
  kj::VectorOutputStream output(512);
  capnp::writePackedMessage(output, message);
  const auto bytes = output.getArray().asChars();
  return {bytes.begin(), bytes.size()};
}

template <SchemaType T>
T decode(std::string_view bytes) {
  const auto unreadable = [](const char* cause) {
    return DecodeError("cannot decode the " + std::string(T::schema_name) + ": " + cause);
  };
  try {
    kj::ArrayInputStream input(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
    capnp::PackedMessageReader message(input);
    T value;
    wire::read(message.getRoot<typename wire::WireOf<T>::Type>(), value);
    return value;
  } catch (const kj::Exception& error) {
    throw unreadable(error.getDescription().cStr());
  } catch (const std::exception& error) {
    throw unreadable(error.what());
  }
}

#define PERDURE_CODEC(T)                    \
  template std::string encode<T>(const T&); \
  template T decode<T>(std::string_view)

PERDURE_CODEC(Admission);
PERDURE_CODEC(CheckpointRecord);
PERDURE_CODEC(Definition);
PERDURE_CODEC(Event);
PERDURE_CODEC(FileAnswer);
PERDURE_CODEC(FileQuestion);
PERDURE_CODEC(GpuCondition);
PERDURE_CODEC(Greeting);
PERDURE_CODEC(LedgerEntry);
PERDURE_CODEC(NodeRecord);
PERDURE_CODEC(RunRecord);
PERDURE_CODEC(ToHead);
PERDURE_CODEC(ToNode);
PERDURE_CODEC(TrialRecord);

}  // namespace perdure
