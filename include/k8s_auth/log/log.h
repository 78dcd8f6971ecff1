#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"

// Everything that goes to stderr. Control characters are escaped on the way.
namespace k8s_auth::log {

void configure(bool verbose, bool json);
bool is_verbose();

// Whom the following reports concern: a pod's log is shared by all clusters.
struct Subject {
  std::string provider;
  std::string identity;
  std::string cluster;
};
void set_subject(Subject subject);

void write_debug(std::string_view message);

template <typename... Arguments>
void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (is_verbose()) {
    write_debug(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
}

void warning(const Diagnostic& diagnostic);

// A coloured block on a terminal, and one line elsewhere.
void failure(const Error& error);

// A line for the person at the keyboard, such as a sign-in link.
void tell(std::string_view message);

}  // namespace k8s_auth::log
