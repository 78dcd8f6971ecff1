#include "k8s_auth/cache/sign_ins.h"

#include <algorithm>

#include "cache/layout.h"
#include "cache/lock.h"
#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// Released. Later formats may add members, and must go on reading these.
constexpr int kSignInFormat = 1;

// Not under the folder's key, so that losing that key loses no sign-in.
std::string sign_in_name(const SignIn& sign_in) {
  return to_hex(sha256(to_json_text({sign_in.realm, to_lower(sign_in.account)}))) + ".json";
}

PrivateFolder open_sign_ins(const CacheFolder* folder, CacheFolder::Missing missing) {
  return folder == nullptr || folder->is_temporary() ? PrivateFolder{}
                                                     : folder->subfolder(kSignInsFolder, missing);
}

}  // namespace

std::vector<SignIn> SignIns::list() const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip);
  std::vector<SignIn> found;
  for (const std::string& name : folder.list()) {
    const Json file =
        is_entry_name(name) ? parse_object_or_null(folder.read(name).value_or("")) : Json{};
    if (integer_at(file, "format") >= kSignInFormat && !text_at(file, "refresh_token").empty()) {
      found.push_back({.realm = text_at(file, "realm"),
                       .account = text_at(file, "account"),
                       .refresh_token = Secret{text_at(file, "refresh_token")},
                       .signed_in_at = from_epoch(integer_at(file, "signed_in_at").value_or(0)),
                       .provider = text_at(file, "provider")});
    }
  }
  std::sort(found.begin(), found.end(), [](const SignIn& left, const SignIn& right) {
    return std::tie(right.signed_in_at, left.account) < std::tie(left.signed_in_at, right.account);
  });
  return found;
}

std::vector<SignIn> SignIns::in_realm(std::string_view realm) const {
  std::vector<SignIn> found = list();
  std::erase_if(found, [realm](const SignIn& one) { return one.realm != realm; });
  return found;
}

bool SignIns::save(const SignIn& sign_in) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  const Json file{{"format", kSignInFormat},
                  {"provider", provider_},
                  {"realm", sign_in.realm},
                  {"account", sign_in.account},
                  {"refresh_token", sign_in.refresh_token.reveal()},
                  {"signed_in_at", to_epoch(sign_in.signed_in_at)}};
  const std::string name = sign_in_name(sign_in);
  const std::string text = to_json_text(file);
  return folder && (folder.write(name, text, true) || folder.overwrite_json(name, text));
}

void SignIns::forget(const SignIn& sign_in) const {
  if (const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kSkip)) {
    folder.remove(sign_in_name(sign_in));
  }
}

LockFile SignIns::file_of(const SignIn& sign_in) const {
  return {open_sign_ins(folder_, CacheFolder::Missing::kSkip), sign_in_name(sign_in),
          CacheFolder::Missing::kSkip};
}

bool SignIns::prompt_in_turn(std::string_view realm, const Deadline& deadline,
                             const std::function<void()>& prompt) const {
  const PrivateFolder folder = open_sign_ins(folder_, CacheFolder::Missing::kCreate);
  std::optional<KeyLock> lock;
  try {
    while (!lock || lock->outcome() != KeyLock::Outcome::kOurTurn) {
      lock.emplace(folder, to_hex(sha256(realm)), deadline);
    }
  } catch (const Error&) {
    return false;
  }
  prompt();
  return true;
}

}  // namespace k8s_auth
