#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/fields.hpp"
#include "common/base/text.hpp"

namespace tbhub::protocol {

/// How to reach the objects under a prefix. With no secret, the agent's own cloud identity is used.
struct Store {
  /// Such as `s3://logs/team`, or `s3://` for every bucket.
  std::string prefix;
  std::string endpoint;
  std::string region;
  /// The name of an Azure storage account.
  std::string account;
  bool anonymous = false;
  /// For S3, `path` or `virtual`. If it is empty, the endpoint decides.
  std::string addressing_style;
  /// For S3, agrees to pay for the requests to a bucket whose owner does not.
  bool requester_pays = false;
  /// For Google Cloud Storage, the project that pays for such requests.
  std::string billing_project;
  /// For S3, how uploads are to be encrypted. If it is empty, the bucket's default applies.
  std::string encryption;
  std::string kms_key_id;

  // Secrets. They stay in memory, on the master and on the agents that need them.
  std::string access_key;
  /// Also a service account's key file, or an Azure account's key.
  std::string secret_key;
  std::string session_token;
  std::string sas_url;
  std::string connection_string;

  [[nodiscard]] Strings secrets() const {
    return {access_key, secret_key, session_token, sas_url, connection_string};
  }
  [[nodiscard]] bool covers(std::string_view uri) const;
  bool operator==(const Store&) const = default;
};
TBHUB_FIELDS(Store, prefix, endpoint, region, account, anonymous, addressing_style, requester_pays,
             billing_project, encryption, kms_key_id, access_key, secret_key, session_token, sas_url,
             connection_string)

/// The parts of `scheme://bucket/key`.
struct ObjectUri {
  std::string scheme;
  std::string bucket;
  std::string key;
};
/// Nothing for a path.
std::optional<ObjectUri> split_uri(std::string_view uri);

}  // namespace tbhub::protocol
