#include "fuzz.h"
#include "k8s_auth/cache/entry.h"

void k8s_auth::try_input(std::string_view input) {
  const auto entry = parse_entry(input, "fuzz");
  if (!entry) {
    return;
  }
  const Moment now{from_epoch(1'800'000'000), Seconds{5000}};
  if (const auto valid = entry->valid_token(now)) {
    insist(valid->token.expires_at > now.wall);
  }
  insist(entry->remaining_hold(now) <= Seconds{300});
  const auto again = parse_entry(format_entry(*entry, "fuzz"), "fuzz");
  insist(again && again->useless_at() == entry->useless_at());
}
