#include "cluster/net/credentials.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <perdure/input_error.hpp>
#include <span>

#include "cluster/net/openssl.hpp"
#include "cluster/net/private_file.hpp"
#include "cluster/net/tls_context.hpp"

namespace perdure::cluster {
namespace {

using openssl::own;
using openssl::require;

struct Certified {
  openssl::Owned<EVP_PKEY> key;
  openssl::Owned<X509> certificate;
};

struct CertificateExtension {
  int id;
  const char* value;
};

const unsigned char* unsigned_bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// With no issuer, it signs itself.
Certified certify(const std::string& name, long serial, const Certified* issuer,
                  std::vector<CertificateExtension> extensions) {
  Certified made{own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), own(X509_new())};
  const auto& signer = issuer == nullptr ? made : *issuer;
  auto* certificate = made.certificate.get();
  require(X509_set_version(certificate, X509_VERSION_3) == 1);
  require(ASN1_INTEGER_set(X509_get_serialNumber(certificate), serial) == 1);
  // Valid at any time that a clock may show.
  require(ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") == 1);
  require(ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") == 1);
  require(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                     unsigned_bytes(name), -1, -1, 0) == 1);
  require(X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) == 1);
  require(X509_set_pubkey(certificate, made.key.get()) == 1);

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  extensions.push_back({NID_subject_key_identifier, "hash"});
  extensions.push_back({NID_authority_key_identifier, "keyid:always"});
  for (const auto& [id, value] : extensions)
    require(X509_add_ext(certificate, own(X509V3_EXT_conf_nid(nullptr, &context, id, value)).get(), -1) == 1);
  require(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

template <class Write>
std::string written_by(Write write) {
  const auto memory = own(BIO_new(BIO_s_mem()));
  require(write(memory.get()) == 1);
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  require(BIO_read(memory.get(), text.data(), static_cast<int>(text.size())) > 0);
  return text;
}

std::string pem_of(X509* certificate) {
  return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

std::string pem_of(EVP_PKEY* key) {
  return written_by(
      [&](BIO* out) { return PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr); });
}

Credentials issue_for(const std::string& name, long serial, const char* purpose, const Certified& ca) {
  const auto leaf = certify(name, serial, &ca,
                            {{NID_basic_constraints, "critical,CA:FALSE"},
                             {NID_key_usage, "critical,digitalSignature"},
                             {NID_ext_key_usage, purpose}});
  return {pem_of(ca.certificate.get()), pem_of(leaf.certificate.get()), pem_of(leaf.key.get())};
}

}  // namespace

std::string Credentials::run_id() const {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(unsigned_bytes(ca), ca.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(8), ""));
}

Json Credentials::json() const {
  return {{"ca", ca}, {"certificate", certificate}, {"key", key}};
}

Credentials Credentials::from(const Json& json) {
  const auto text = [&](const char* name) { return json.at(name).get<std::string>(); };
  return {text("ca"), text("certificate"), text("key")};
}

RunCredentials issue_credentials() {
  const auto ca = certify(
      "Perdure run " + unique_token(), 1, nullptr,
      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}});
  return {issue_for("head", 2, "serverAuth", ca), issue_for("agent", 3, "clientAuth", ca)};
}

RunCredentials load_or_issue_credentials(const std::filesystem::path& folder) {
  make_private_folder(folder);
  const auto file = folder / "credentials.json";
  const auto kept = read_private_json(file);
  if (!kept) {
    auto issued = issue_credentials();
    write_private_json(file, {{"head", issued.head.json()}, {"agent", issued.agent.json()}});
    return issued;
  }
  try {
    RunCredentials loaded{Credentials::from(kept->at("head")), Credentials::from(kept->at("agent"))};
    const TlsContext usable_by_head(loaded.head, LinkEnd::head);
    const TlsContext usable_by_agents(loaded.agent, LinkEnd::agent);
    return loaded;
  } catch (const std::exception&) {
    throw InputError(fmt::format(
        "{} is damaged. Remove it to have new credentials made, and start the agents with the new join file.",
        file.string()));
  }
}

std::string unique_token() {
  std::array<unsigned char, 16> bytes{};
  require(RAND_bytes(bytes.data(), bytes.size()) == 1);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace perdure::cluster
