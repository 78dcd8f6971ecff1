#include "http/root_index.h"

#include <algorithm>
#include <string>

#include "fuzz.h"
#include "k8s_auth/util/encoding.h"

namespace {

std::string as_pem(std::string_view der) {
  const std::string digits = k8s_auth::to_base64(der);
  std::string pem = "-----BEGIN CERTIFICATE-----\n";
  for (std::size_t at = 0; at < digits.size(); at += 64) {
    pem += digits.substr(at, 64) + "\n";
  }
  return pem + "-----END CERTIFICATE-----\n";
}

}  // namespace

void k8s_auth::try_input(std::string_view input) {
  insist(RootIndex{std::string{input}}.empty() || input.find('-') != std::string::npos);

  // Mutations rarely survive base64, so the input serves as a certificate too. Any part of it must
  // find it, wherever that part starts.
  const std::string content = std::string{input} + std::string(256, '.');
  const std::string der = std::string{"\x30\x82\x01\x00", 4} + content.substr(0, 256);
  const RootIndex index{std::string{input} + as_pem(der)};
  const std::string part = der.substr(input.size() % 200, 5 + input.size() % 41);
  insist(std::ranges::count(index.holding(part), der) == 1);
}
