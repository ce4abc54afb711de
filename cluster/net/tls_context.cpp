#include "cluster/net/tls_context.hpp"

#include <openssl/pem.h>

namespace perdure::cluster {
namespace {

template <class T>
openssl::Owned<T> read_pem(const std::string& text, T* (*read)(BIO*, T**, pem_password_cb*, void*)) {
  const auto memory = openssl::own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  // The default would ask at the terminal.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  return openssl::own(read(memory.get(), nullptr, no_password, nullptr));
}

}  // namespace

TlsContext::TlsContext(const Credentials& credentials, LinkEnd end)
    : context_(openssl::own(SSL_CTX_new(TLS_method()))), end_(end) {
  using openssl::require;
  auto* context = context_.get();
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1);
  require(SSL_CTX_use_certificate(context, read_pem(credentials.certificate, PEM_read_bio_X509).get()) == 1);
  require(SSL_CTX_use_PrivateKey(context, read_pem(credentials.key, PEM_read_bio_PrivateKey).get()) == 1);
  require(SSL_CTX_check_private_key(context) == 1);
  require(X509_STORE_add_cert(SSL_CTX_get_cert_store(context),
                              read_pem(credentials.ca, PEM_read_bio_X509).get()) == 1);
  // The purpose stands in for a host name: the CA has signed only one certificate for each.
  require(SSL_CTX_set_purpose(context,
                              end == LinkEnd::head ? X509_PURPOSE_SSL_CLIENT : X509_PURPOSE_SSL_SERVER) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Every connection proves itself in full.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  require(SSL_CTX_set_num_tickets(context, 0) == 1);
  // Messages carry their own lengths, so a connection that just ends cannot pass off half of one.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
}

openssl::Owned<SSL> TlsContext::begin_session(int socket) const {
  auto session = openssl::own(SSL_new(context_.get()));
  openssl::require(SSL_set_fd(session.get(), socket) == 1);
  if (end_ == LinkEnd::head) {
    SSL_set_accept_state(session.get());
  } else {
    SSL_set_connect_state(session.get());
  }
  return session;
}

}  // namespace perdure::cluster
