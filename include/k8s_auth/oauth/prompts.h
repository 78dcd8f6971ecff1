#pragma once

#include <cstdint>

#include "k8s_auth/oauth/sign_in.h"
#include "k8s_auth/provider/reply.h"

// The ways to ask a person to sign in. Each throws 29 when nobody finishes in time.
namespace k8s_auth::oauth {

// How long a person has, from now.
Deadline persons_time(const Io& io);

[[noreturn]] void fail_unfinished_sign_in(const Deadline& end);

// RFC 8628, from the reply that holds the codes. `poll` asks the token endpoint once.
Issued sign_in_by_device(const Service& service, const Json& codes,
                         const std::function<Response()>& poll,
                         const std::function<Issued(const Response&)>& read, Io& io);

struct Browser {
  std::string program;     // tried before the usual openers
  std::uint16_t port = 0;  // of the redirect; zero for any free one
};

// Sends the person to `page` with PKCE, and returns the grant to redeem. `refuse` throws for an
// answer with no code, which has the fields that a token endpoint refuses with.
Fields authorize_in_browser(const Browser& browser, const std::string& page,
                            const std::function<void(const Json&)>& refuse, Io& io);

}  // namespace k8s_auth::oauth
