#include "master/config/stores.hpp"

#include "common/base/process.hpp"
#include "master/config/storage.hpp"

namespace tbhub::master {
namespace {

using protocol::Store;

std::string read_prefix(const Setting& setting) {
  const std::string text = setting.required_text();
  const std::optional<protocol::ObjectUri> parts = protocol::split_uri(text);
  if (!parts || normal_scheme(parts->scheme).empty()) {
    setting.fail(
        "expected a URI such as s3://logs/, with s3, gs, oss or azure; paths go in security.allowed_paths");
  }
  if (text.find_first_of("*?") != std::string::npos)
    setting.fail("leave the pattern out; all under a prefix is allowed");
  return text.ends_with("://") ? normal_scheme(parts->scheme) + "://" : read_uri(setting);
}

std::string as_endpoint(std::string url, std::string_view default_scheme = "https") {
  while (url.ends_with('/')) url.pop_back();
  return url.empty() || url.find("://") != std::string::npos ? url
                                                             : fmt::format("{}://{}", default_scheme, url);
}

std::string read_endpoint(const Setting& setting) {
  std::string url = as_endpoint(setting.text());
  const bool is_web = url.starts_with("http://") || url.starts_with("https://");
  if (!url.empty() && (!is_web || url.find_first_of("@? ") != std::string::npos)) {
    setting.fail("expected a URL such as https://store.example.org, with no login or query in it");
  }
  return url;
}

void read_key_pair(const Setting& item, Store& store) {
  store.access_key = item.secret("access_key");
  store.secret_key = item.secret("secret_key");
  if (store.access_key.empty() != store.secret_key.empty()) {
    item.fail("give both access_key and secret_key, or neither to use the agent's cloud identity");
  }
}

void read_s3_options(const Setting& item, Store& store) {
  if (item["addressing_style"].present())
    store.addressing_style = item["addressing_style"].choice({"path", "virtual"}, "");
  store.requester_pays = item["requester_pays"].boolean(false);
  store.kms_key_id = item["kms_key_id"].not_blank().text();
  const Setting encryption = item["server_side_encryption"].not_blank();
  if (encryption.present() || !store.kms_key_id.empty())
    store.encryption = encryption.choice({"aes256", "aws:kms"}, "aws:kms") == "aes256" ? "AES256" : "aws:kms";
  if (!store.kms_key_id.empty() && store.encryption != "aws:kms")
    item["kms_key_id"].fail("a KMS key needs server_side_encryption: aws:kms");
}

Store read_store(const Setting& item) {
  if (!item.is_map()) return {.prefix = read_prefix(item)};
  Store store{.prefix = item["prefix"].present() ? read_prefix(item["prefix"]) : "",
              .endpoint = read_endpoint(item["endpoint_url"]),
              .region = item["region"].text(),
              .account = item["account"].text(),
              .anonymous = item["anonymous"].boolean(false)};
  if (store.prefix.starts_with("gs:")) {
    item.allow_keys({"prefix", "workspaces", "endpoint_url", "anonymous", "billing_project",
                     "service_account_key", "service_account_key_file"});
    store.secret_key = item.secret("service_account_key");
    store.billing_project = item["billing_project"].text();
  } else if (store.prefix.starts_with("azure:")) {
    item.allow_keys({"prefix", "workspaces", "endpoint_url", "anonymous", "account", "account_key",
                     "account_key_file", "sas_url", "sas_url_file", "connection_string",
                     "connection_string_file"});
    store.secret_key = item.secret("account_key");
    store.sas_url = item.secret("sas_url");
    store.connection_string = item.secret("connection_string");
    if (store.sas_url.empty() && store.connection_string.empty())
      std::ignore = item["account"].required_text();
  } else {
    item.allow_keys({"prefix", "workspaces", "endpoint_url", "anonymous", "region", "access_key",
                     "access_key_file", "secret_key", "secret_key_file", "session_token",
                     "session_token_file", "addressing_style", "requester_pays", "server_side_encryption",
                     "kms_key_id"});
    std::ignore = item["prefix"].required_text();
    read_key_pair(item, store);
    store.session_token = item.secret("session_token");
    read_s3_options(item, store);
    if (store.prefix.starts_with("oss:")) std::ignore = item["endpoint_url"].required_text();
  }
  if (store.anonymous && !join(store.secrets(), "").empty())
    item["anonymous"].fail("the store has credentials too; keep one");
  return store;
}

std::string first_variable(const Strings& names) {
  for (const std::string& name : names) {
    if (std::string value = environment(name); !value.empty()) return value;
  }
  return "";
}

}  // namespace

std::vector<Store> read_stores(const Setting& list) {
  std::vector<Store> stores;
  for (const Setting& item : list.items()) {
    const Store& store = stores.emplace_back(read_store(item));
    if (std::ranges::count(stores, store.prefix, &Store::prefix) > 1)
      item.fail("two stores have this prefix; keep one");
  }
  return stores;
}

Store store_of_storage(const Setting& section, const std::string& root) {
  Store store{.prefix = root};
  if (!section.is_map()) return store;
  if (!root.starts_with("azure:")) {
    store.endpoint = read_endpoint(section["endpoint_url"]);
    read_key_pair(section, store);
    return store;
  }
  store.connection_string = section["connection_string"].text();
  store.endpoint = read_endpoint(section["account_url"]);
  if (const std::optional<protocol::ObjectUri> url = protocol::split_uri(store.endpoint)) {
    store.account = url->key.empty() ? url->bucket.substr(0, url->bucket.find('.')) : url->key;
  }
  // Determined takes an account's key or a SAS token there.
  const std::string credential = section["credential"].text();
  if (credential.find("sig=") == std::string::npos) {
    store.secret_key = credential;
  } else {
    store.sas_url = store.endpoint + (credential.starts_with('?') ? "/" : "/?") + credential;
  }
  return store;
}

std::vector<Store> stores_from_environment() {
  const std::string emulator = as_endpoint(environment("STORAGE_EMULATOR_HOST"), "http");
  // Where no secret is named, rclone looks in each cloud's usual variables and files itself.
  std::vector<Store> stores{
      {.prefix = "s3://",
       .endpoint = as_endpoint(
           first_variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "S3_ENDPOINT_URL", "S3_ENDPOINT"})),
       .region = first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"})},
      {.prefix = "gs://", .endpoint = emulator, .anonymous = !emulator.empty()},
      {.prefix = "azure://",
       .account = first_variable({"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"}),
       .secret_key = first_variable({"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"}),
       .connection_string = environment("AZURE_STORAGE_CONNECTION_STRING")}};
  // Without an endpoint, requests for OSS would go to Amazon.
  if (const std::string endpoint = as_endpoint(environment("OSS_ENDPOINT")); !endpoint.empty()) {
    stores.push_back({.prefix = "oss://",
                      .endpoint = endpoint,
                      .access_key = environment("OSS_ACCESS_KEY_ID"),
                      .secret_key = environment("OSS_ACCESS_KEY_SECRET"),
                      .session_token = environment("OSS_SESSION_TOKEN")});
  }
  return stores;
}

}  // namespace tbhub::master
