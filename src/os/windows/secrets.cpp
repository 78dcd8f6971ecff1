// DPAPI, and Credential Manager as the keyring.
#include "k8s_auth/os/secrets.h"

#include "os/primitives.h"

// These need windows.h first.
#include <dpapi.h>
#include <wincred.h>

namespace k8s_auth {
namespace {

// Windows does not change these bytes, though its types would let it.
DATA_BLOB blob_of(std::string_view bytes) {
  return {static_cast<DWORD>(bytes.size()),
          static_cast<BYTE*>(const_cast<void*>(static_cast<const void*>(bytes.data())))};
}

std::string take_bytes(const DATA_BLOB& blob) {
  const Local<BYTE> owned{blob.pbData};
  return {blob.pbData, blob.pbData + blob.cbData};
}

std::wstring credential_name(const std::string& name) { return widen("argocd-k8s-auth:" + name); }

ProgramResult result_of(BOOL succeeded) {
  return succeeded != 0 ? ProgramResult{}
                        : ProgramResult{.status = 1, .errors = last_failure().reason()};
}

}  // namespace

std::optional<std::string> encrypt_for_account(std::string_view bytes) {
  DATA_BLOB plain = blob_of(bytes);
  DATA_BLOB encrypted{};
  if (CryptProtectData(&plain, nullptr, nullptr, nullptr, nullptr, CRYPTPROTECT_UI_FORBIDDEN,
                       &encrypted) == 0) {
    fail({.code = Exit::kCredentialFile,
          .message = "Windows does not encrypt for this account: " + last_failure().reason()});
  }
  return take_bytes(encrypted);
}

std::optional<std::string> decrypt_for_account(std::string_view bytes) {
  DATA_BLOB encrypted = blob_of(bytes);
  DATA_BLOB plain{};
  return CryptUnprotectData(&encrypted, nullptr, nullptr, nullptr, nullptr,
                            CRYPTPROTECT_UI_FORBIDDEN, &plain) != 0
             ? std::optional{take_bytes(plain)}
             : std::nullopt;
}

ProgramResult keyring_store(const std::string& name, const std::string& secret,
                            const RunKeyring& /*run*/) {
  std::wstring target = credential_name(name);
  std::wstring user = L"argocd-k8s-auth";
  const DATA_BLOB blob = blob_of(secret);
  CREDENTIALW credential{.Type = CRED_TYPE_GENERIC,
                         .TargetName = target.data(),
                         .CredentialBlobSize = blob.cbData,
                         .CredentialBlob = blob.pbData,
                         .Persist = CRED_PERSIST_LOCAL_MACHINE,
                         .UserName = user.data()};
  return result_of(CredWriteW(&credential, 0));
}

ProgramResult keyring_lookup(const std::string& name, const RunKeyring& /*run*/) {
  CREDENTIALW* found = nullptr;
  ProgramResult result =
      result_of(CredReadW(credential_name(name).c_str(), CRED_TYPE_GENERIC, 0, &found));
  if (result.status == 0) {
    result.output.assign(found->CredentialBlob, found->CredentialBlob + found->CredentialBlobSize);
    CredFree(found);
  }
  return result;
}

ProgramResult keyring_removal(const std::string& name, const RunKeyring& /*run*/) {
  return result_of(CredDeleteW(credential_name(name).c_str(), CRED_TYPE_GENERIC, 0));
}

}  // namespace k8s_auth
