#include "cli/ui/page_html.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "page_texts.hpp"

namespace perdure {
namespace {

/// How a content security policy names the one script or style that it allows.
std::string source_hash(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::array<unsigned char, 2 * digest.size()> base64{};
  const auto size = EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", std::string(base64.begin(), base64.begin() + size));
}

/// With no `<` in it, no text of the user's can end the element that holds it.
std::string data_element(std::string_view json) {
  std::string element = R"(<script type="application/json" id="data">)";
  for (const char& byte : json) element += byte == '<' ? R"(\u003c)" : std::string_view(&byte, 1);
  return element + "</script>\n";
}

}  // namespace

std::string page_html(std::optional<std::string_view> data) {
  const auto policy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; img-src data:; base-uri 'none'; form-action 'none'{}",
      source_hash(page::script), source_hash(page::style), data ? "" : "; connect-src 'self'");
  return fmt::format(R"({}<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Perdure</title>
<style>{}</style>
{}{}<script>{}</script>
</html>
)",
                     page_opening, policy, page::style, page::body, data ? data_element(*data) : "",
                     page::script);
}

}  // namespace perdure
