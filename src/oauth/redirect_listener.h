#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/oauth/prompts.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/util/encoding.h"

namespace k8s_auth::oauth {

// Where a browser brings the result of an OAuth sign-in. It listens on loopback only.
class RedirectListener {
 public:
  // Takes the first of the browser's ports that is free. Throws 24 when none is.
  explicit RedirectListener(const Browser& browser);

  [[nodiscard]] std::uint16_t port() const { return port_; }

  // The query or posted form of the first request that has a `code` or an `error`. Nothing when
  // the deadline comes first.
  std::optional<Fields> wait(const Deadline& deadline);

 private:
  struct Visitor {
    Handle socket;
    std::string received;
  };

  std::optional<Fields> serve(Visitor& visitor) const;

  std::string last_page_;
  std::uint16_t port_ = 0;
  std::vector<Handle> listeners_;
  std::vector<Visitor>
      visitors_;  // several, as browsers open spare connections and leave them idle
};

}  // namespace k8s_auth::oauth
