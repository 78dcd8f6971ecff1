#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "k8s_auth/util/encoding.h"

namespace k8s_auth {

struct Url {
  std::string scheme;  // lower case
  std::string user_info;
  std::string host;  // lower case; an IPv6 address keeps its brackets
  std::string port;  // empty when not given
  std::string path;
  std::string query;
  std::string fragment;

  [[nodiscard]] std::string host_and_port() const;
  [[nodiscard]] std::string effective_port() const;
  [[nodiscard]] std::string bare_host() const;  // without brackets
  [[nodiscard]] std::string text() const;       // without the fragment
};

// Accepts only `scheme://host…` in a spelling that no other parser can read as another host.
std::optional<Url> parse_url(std::string_view text);

// `url` with `fields` set in its query. Other parameters stay as they are.
std::string with_query(std::string_view url, const Fields& fields);

// Without user info, query and fragment, any of which may hold a credential.
std::string printable_url(std::string_view text);

}  // namespace k8s_auth
