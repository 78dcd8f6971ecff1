#include "fuzz.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/os/clock.h"

// Durations, and the other small grammars: times, URLs and NO_PROXY.
void k8s_auth::try_input(std::string_view input) {
  if (const auto duration = parse_duration(input)) {
    const auto again = parse_duration(format_duration(*duration));
    insist(again && std::chrono::abs(*again - *duration) < Seconds{1});
    insist(Deadline{real_clock(), *duration}.remaining() >= Milliseconds{0});
  }
  if (const auto time = parse_time(input)) {
    insist(parse_time(format_time(*time)) == time);
  }
  parse_http_date(input);
  printable_url(input);
  if (const auto url = parse_url(input)) {
    const auto again = parse_url(url->text());
    insist(again && again->host_and_port() == url->host_and_port());
  }
  const Route route{.https_proxy = "proxy", .no_proxy = std::string{input}};
  for (const char* host : {"example.test", "192.0.2.1", "[2001:db8::1]"}) {
    const std::string proxy = route.proxy_for({.scheme = "https", .host = host});
    insist(proxy.empty() || proxy == "http://proxy");
  }
}
