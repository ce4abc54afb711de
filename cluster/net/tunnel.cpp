#include "cluster/net/tunnel.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "host/text.hpp"

namespace perdure::cluster {
namespace {

/// The first line inside TLS, followed by a number. It must stay the same in every release.
constexpr std::string_view protocol_preface = "perdure link ";
constexpr std::size_t longest_preface = 32;

/// A whole TLS record, so that none waits inside OpenSSL, where the poller cannot see it.
using TlsRecord = std::array<char, SSL3_RT_MAX_PLAIN_LENGTH>;

/// So that one busy connection does not keep the thread from the others.
constexpr int most_records_a_turn = 16;

/// The bytes that a call on the socket pair moved, which is none if it would have blocked.
std::size_t bytes_moved(ssize_t result) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result < 0 && errno == EAGAIN) return 0;
  throw std::runtime_error("it sent something unreadable");
}

void check_protocol(std::string_view line) {
  if (!line.starts_with(protocol_preface)) throw PeerRefused("it does not speak Perdure's protocol");
  const auto theirs = line.substr(protocol_preface.size());
  if (theirs == std::to_string(link_protocol)) return;
  throw PeerRefused(
      fmt::format("it is of an incompatible version, with link protocol {} where this one has {}",
                  host::excerpt(theirs), link_protocol));
}

}  // namespace

Tunnel::Tunnel(const TlsContext& tls, UniqueFd socket, host::Poller& poller, std::uint64_t token)
    : poller_(poller), token_(token), outer_(std::move(socket)), session_(tls.begin_session(outer_.get())) {
  const int yes = 1;
  ::setsockopt(outer_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

Tunnel::~Tunnel() {
  poller_.watch(outer_.get(), {}, token_);
  poller_.watch(inner_.get(), {}, token_);
}

UniqueFd Tunnel::advance() {
  ERR_clear_error();
  outer_interest_ = {};
  UniqueFd far_end;
  if (!inner_ && agree_on_protocol()) far_end = open_pair();
  if (inner_) {
    // Each direction ends its turn either blocked, or with a socket that the poller will report again.
    for (int turn = 0; turn < most_records_a_turn && relay_inward();) ++turn;
    for (int turn = 0; turn < most_records_a_turn && relay_outward();) ++turn;
    outer_interest_.read = outer_interest_.read || inward_.empty();
    poller_.watch(inner_.get(), {.read = outward_.empty(), .write = !inward_.empty()}, token_);
  }
  poller_.watch(outer_.get(), outer_interest_, token_);
  // Last, so that a process that was itself frozen first reads what came meanwhile.
  if (LinkClock::now() >= deadline_)
    throw std::runtime_error(inner_ ? "it fell silent" : "it did not answer in time");
  return far_end;
}

bool Tunnel::has_begun() const {
  return BIO_number_written(SSL_get_wbio(session_.get())) > 0;
}

bool Tunnel::agree_on_protocol() {
  // The head speaks first, which is how an agent learns that its certificate was taken.
  const bool is_head = SSL_is_server(session_.get()) == 1;
  if (!is_secure_) {
    if (!progressed(SSL_do_handshake(session_.get()))) return false;
    is_secure_ = true;
    if (is_head) name_protocol();
  }
  for (char letter = 0; their_protocol_.size() < longest_preface; their_protocol_ += letter) {
    if (!progressed(SSL_read(session_.get(), &letter, 1))) return false;
    if (letter == '\n') break;
  }
  if (!is_head) name_protocol();
  check_protocol(their_protocol_);
  return true;
}

void Tunnel::name_protocol() {
  const auto line = fmt::format("{}{}\n", protocol_preface, link_protocol);
  // A new socket has room for it.
  if (!progressed(SSL_write(session_.get(), line.data(), static_cast<int>(line.size()))))
    throw std::runtime_error("it does not read");
}

UniqueFd Tunnel::open_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category());
  inner_ = UniqueFd(ends[0]);
  deadline_ = LinkClock::now() + silence_patience;
  return UniqueFd(ends[1]);
}

bool Tunnel::relay_inward() {
  if (inward_.empty()) {
    TlsRecord record;
    const auto heard_before = BIO_number_read(SSL_get_rbio(session_.get()));
    const int count = SSL_read(session_.get(), record.data(), static_cast<int>(record.size()));
    // On a slow link, part of a record is a sign of life too.
    if (BIO_number_read(SSL_get_rbio(session_.get())) != heard_before)
      deadline_ = LinkClock::now() + silence_patience;
    if (!progressed(count)) return false;
    inward_.assign(record.data(), static_cast<std::size_t>(count));
    if (!frames_.admits(inward_)) throw PeerRefused("it does not speak Perdure's protocol");
  }
  inward_.erase(0, bytes_moved(::send(inner_.get(), inward_.data(), inward_.size(), MSG_NOSIGNAL)));
  return inward_.empty();
}

bool Tunnel::relay_outward() {
  if (outward_.empty()) {
    TlsRecord record;
    outward_.assign(record.data(), bytes_moved(::recv(inner_.get(), record.data(), record.size(), 0)));
    if (outward_.empty()) return false;
  }
  if (!progressed(SSL_write(session_.get(), outward_.data(), static_cast<int>(outward_.size()))))
    return false;
  outward_.clear();
  return true;
}

bool Tunnel::progressed(int result) {
  switch (SSL_get_error(session_.get(), result)) {
    case SSL_ERROR_NONE:
      return true;
    case SSL_ERROR_WANT_READ:
      outer_interest_.read = true;
      return false;
    case SSL_ERROR_WANT_WRITE:
      outer_interest_.write = true;
      return false;
    case SSL_ERROR_SSL:
      throw_tls_failure();
    default:
      throw std::runtime_error("it closed the connection");
  }
}

void Tunnel::throw_tls_failure() const {
  const auto code = ERR_peek_error();
  if (inner_) throw std::runtime_error(openssl::error_words(code));
  switch (ERR_GET_REASON(code)) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      throw PeerRefused("it has no credentials");
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      throw PeerRefused(SSL_get_verify_result(session_.get()) == X509_V_ERR_INVALID_PURPOSE
                            ? "its credentials are for the other end of a connection"
                            : "its credentials are another run's");
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      throw PeerRefused("it trusts only another run's credentials");
    default:
      throw PeerRefused(fmt::format("the TLS handshake failed ({})", openssl::error_words(code)));
  }
}

}  // namespace perdure::cluster
