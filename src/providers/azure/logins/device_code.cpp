#include "k8s_auth/data/json.h"
#include "k8s_auth/oauth/prompts.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/logins/person.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

Fields device_grant(const Client& client, const Secret& code) {
  if (client.legacy) {
    return {{"grant_type", "device_code"}, {"code", code.reveal()}};
  }
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
          {"device_code", code.reveal()}};
}

Issued sign_in_by_device(const Client& client, Io& io) {
  const Json reply = checked_reply(client, post_form(client, client.url("devicecode"), {}, io));
  const Fields grant = device_grant(client, required_secret(entra(), reply, "device_code"));
  return oauth::sign_in_by_device(
      entra(), reply, [&] { return post_form(client, client.url("token"), grant, io); },
      [&](const Response& response) { return read_issued(client, response); }, io);
}

}  // namespace

Login device_code(const Inputs& inputs) {
  Client client = read_person_client(inputs);
  client.legacy = inputs.settings.is_on(kLegacy);
  return prompting_login(inputs, client,
                         [client](Io& io) { return sign_in_by_device(client, io); });
}

}  // namespace k8s_auth::azure
