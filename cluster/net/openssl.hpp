#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>
#include <string>

// Ownership and errors, for the few files that call OpenSSL.
namespace perdure::cluster::openssl {

struct Release {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

inline std::string error_words(unsigned long code) {
  const char* words = ERR_reason_error_string(code);
  return words == nullptr ? "an unknown error in OpenSSL" : words;
}

/// Throws std::runtime_error with the library's words.
inline void require(bool succeeded) {
  if (succeeded) return;
  const auto code = ERR_peek_error();
  ERR_clear_error();
  throw std::runtime_error(error_words(code));
}

template <class T>
Owned<T> own(T* made) {
  require(made != nullptr);
  return Owned<T>(made);
}

}  // namespace perdure::cluster::openssl
