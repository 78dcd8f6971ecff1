#include "k8s_auth/oauth/prompts.h"

namespace k8s_auth::oauth {

Deadline persons_time(const Io& io) {
  constexpr std::chrono::minutes kPatience{15};
  return Deadline{io.person_present ? Milliseconds{kPatience} : io.deadline.remaining()};
}

void fail_unfinished_sign_in(const Deadline& end) {
  fail({.code = Exit::kNeedsPerson,
        .message = "nobody finished the sign-in within " +
                   format_duration(std::chrono::ceil<Seconds>(end.length())),
        .help = "run the command again, and follow the link"});
}

}  // namespace k8s_auth::oauth
