#pragma once

#include <array>
#include <span>
#include <string_view>

namespace k8s_auth::doctor {

// What Argo CD or kubectl says when it cannot use a cluster, for a reason other than an exit code.
struct ClientMessage {
  std::array<std::string_view, 4> clues;  // the message holds one of these, in any case
  std::string_view cause;
  std::string_view remedy;
};

std::span<const ClientMessage> client_messages();

}  // namespace k8s_auth::doctor
