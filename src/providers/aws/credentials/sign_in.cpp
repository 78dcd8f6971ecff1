#include "providers/aws/credentials/sign_in.h"

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::aws {

Seconds least_life(SettingsReader& settings) {
  return Seconds{120} + std::chrono::ceil<Seconds>(settings.duration(kMinValidity));
}

void save_sign_in(const std::string& path, const Json& earlier, const Json& sign_in, Io& io) {
  if (parse_object_or_null(read_if_present(path).value_or("")) != earlier) {
    return;  // a login or a logout during the refresh stands
  }
  try {
    if (const auto warning = rewrite_file(path, to_json_text(sign_in))) {
      io.warn(*warning);
    }
  } catch (Error& error) {
    if (overwrite_json(path, to_json_text(sign_in))) {
      return;
    }
    error.first().notes.emplace_back(
        "the refreshed sign-in is used, but not kept, so you may have to sign in again");
    io.warn(error.first());
  }
}

}  // namespace k8s_auth::aws
