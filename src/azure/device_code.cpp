#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "k8s_auth/azure/methods.h"
#include "k8s_auth/azure/person.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/log.h"

namespace k8s_auth::azure {
namespace {

constexpr Seconds kUsualInterval{5};

Seconds seconds_at(const Json& reply, std::string_view key, Seconds fallback) {
  return Seconds{
      std::clamp<std::int64_t>(integer_at(reply, key).value_or(fallback.count()), 1, 3600)};
}

std::string device_instructions(const Client& client, const Json& reply) {
  if (std::string message = text_at(reply, "message"); !message.empty()) {
    return message;
  }
  const std::string page = text_at(reply, client.legacy ? "verification_url" : "verification_uri");
  const std::string code = text_at(reply, "user_code");
  if (page.empty() || code.empty()) {
    fail_nonsense(entra(), "has no code for a person to enter");
  }
  return fmt::format("To sign in, open {} and enter the code {}", page, code);
}

Fields device_grant(const Client& client, const Secret& code) {
  if (client.legacy) {
    return {{"grant_type", "device_code"}, {"code", code.reveal()}};
  }
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
          {"device_code", code.reveal()}};
}

Issued sign_in_by_device(const Client& client, Io& io, Milliseconds patience) {
  const Json reply = checked_reply(client, post_form(client, client.url("devicecode"), {}, io));
  const Fields grant = device_grant(client, required_secret(entra(), reply, "device_code"));
  log::tell(device_instructions(client, reply));

  const Deadline end{
      std::min<Milliseconds>(patience, seconds_at(reply, "expires_in", Seconds{900}))};
  Seconds interval = seconds_at(reply, "interval", kUsualInterval);
  while (!end.passed()) {
    io.deadline = io.deadline.renewed();
    const Response response = post_form(client, client.url("token"), grant, io);
    const std::string state = text_at(parse_object_or_null(response.body), "error");
    if (state == "slow_down") {
      interval += kUsualInterval;
    } else if (state == "expired_token" || state == "code_expired") {
      break;
    } else if (state != "authorization_pending") {
      return read_issued(client, response);
    }
    std::this_thread::sleep_for(
        std::min<Milliseconds>(interval, end.remaining() + Milliseconds{1}));
  }
  fail_unfinished_sign_in(end.length());
}

}  // namespace

Login device_code(const Inputs& inputs) {
  Client client = read_person_client(inputs);
  client.legacy = inputs.settings.is_on(kLegacy);
  return prompting_login(inputs, client, [client](Io& io, Milliseconds patience) {
    return sign_in_by_device(client, io, patience);
  });
}

}  // namespace k8s_auth::azure
