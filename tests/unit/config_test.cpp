#include "agent/config/config.hpp"
#include "master/config/config.hpp"
#include "master/config/unsafe.hpp"
#include "tests/unit/support.hpp"

namespace tbhub {
namespace {

master::Config master_config(const std::string& yaml) {
  return master::read_config(Setting::from_yaml(yaml, "m.yaml"));
}
agent::Config agent_config(const std::string& yaml) {
  return agent::read_config(Setting::from_yaml(yaml, "a.yaml"));
}

}  // namespace

TEST_CASE("the example configs load") {
  const master::Config master = master::read_config(Setting::from_yaml_file("config/master.yaml"));
  CHECK(master.policy.allowed_paths == Strings{"/srv/ml", "/home/{user}", "/srv/vision"});
  CHECK(master.policy.tensorboard_timeout == master_config("").policy.tensorboard_timeout);
  CHECK(master.policy.defaults.memory == 4 * kGiB);
  CHECK(agent::read_config(Setting::from_yaml_file("config/agent.yaml")).local_roots ==
        Strings{"/home", "/scratch"});
}

TEST_CASE("a wrong config names the file, line and key") {
  const auto [yaml, message] = GENERATE(table<std::string, std::string>({
      {"port: 1\ntensorbord_timeout: 5",
       "m.yaml:2: unknown key 'tensorbord_timeout'; did you mean 'tensorboard_timeout'?"},
      {"timeout: 5", "did you mean 'tensorboard_timeout'?"},
      {"db:\n  host: x\n  pasword: y", "m.yaml:3: db: unknown key 'pasword'; did you mean 'password'?"},
      {"{port: 80},", "m.yaml:1: not valid YAML (a stray character, such as a comma)"},
      {"\nport: 70000", "m.yaml:2: port: expected a whole number from 0 to 65535, not '70000'"},
      {"port: 1\nPort: 2", "m.yaml:2: the key 'Port' is given twice"},
      {"tensorboard_timeout: soon", "m.yaml:1: tensorboard_timeout: expected seconds, or a duration"},
      {"security:\n  allowed_paths:\n  - /a\n  - b",
       "m.yaml:4: security.allowed_paths[1]: expected an absolute path"},
      {"resource_pools:\n- pool_name: a\n- pool_name: a", "m.yaml:3: resource_pools[1].pool_name: two pools"},
      {"resource_manager: {default_aux_resource_pool: x}", "no pool of this name"},
      {"task_container_defaults: {memory: 8G, max_memory: 1G}",
       "max_memory: expected a size of at least 8 GiB"},
      {"db:\n\thost: x", "m.yaml:2:"},
      {"port: [1", "not valid YAML"},
      {"stores:\n- {prefix: /srv}", "m.yaml:2: stores[0].prefix: expected a URI"},
      {"stores: [{prefix: 's3://a', access_key: x}]", "give both access_key and secret_key"},
      {"stores: [{prefix: 's3://a', endpoint: x}]", "did you mean 'endpoint_url'?"},
      {"stores: [{prefix: 'oss://a'}]", "endpoint_url: a value is required"},
      {"stores: ['s3://a', 's3://a/']", "two stores have this prefix"},
      {"stores: [{prefix: 's3://a', server_side_encryption: AES256, kms_key_id: k}]",
       "needs server_side_encryption: aws:kms"},
      {"stores: [{prefix: 's3://a', addressing_style: host}]", "addressing_style: expected one of"},
      {"task_container_defaults: {image: i, registry_auth: {username: u}}", "give username and password"},
      {"task_container_defaults: {registry_auth: {username: u, password: p}}",
       "give the registry's serveraddress"},
      {"external_url: 'https://example.org/a b'", "external_url: expected a URL"},
      {"external_url: https://example.org/a/../b", "external_url: expected a URL"},
      {"external_url: example.org/tb", "external_url: expected a URL"},
      {"external_url: https://example.org/ui", "tbhub's own paths begin like that"},
      {"port: 1\n---\nport: 2", "a second YAML document"},
      {"log: &a {level: *a}", "counting aliases"},
      {"db: {password: a, password_file: b}", "db.password is given too"},
      {"db: {password_file: /nonexistent}", "m.yaml:1: db.password_file: cannot open /nonexistent"},
  }));
  CHECK_THROWS_WITH(master_config(yaml), says(message));
}

TEST_CASE("a time after which something is deleted or killed needs a plain unit") {
  const std::string key =
      GENERATE(as<std::string>(), "audit: {retention: ", "retention: {logs: ", "retention: {dead_boards: ",
               "retention: {jobs: ", "share_links: {max_lifetime: ");
  CHECK_THROWS_WITH(master_config(key + "365}"), says("365 has no unit; write 365d"));
  for (const std::string months : {"12M", "12m", "'12 M'"})
    CHECK_THROWS_WITH(master_config(key + months + "}"), says("could be months or minutes"));
  for (const std::string plain : {"0", "365d", "12min", "1h30m"})
    CHECK_NOTHROW(master_config(key + plain + "}"));
  CHECK_THROWS_WITH(master_config("jobs: {max_runtime: 24}"), says("24 has no unit"));
  CHECK_THROWS_WITH(master_config("jobs: {max_runtime: 1M}"), says("could be months or minutes"));
  CHECK(master_config("jobs: {max_runtime: 30m}").policy.jobs.max_runtime == 30min);
  CHECK_THROWS_WITH(master_config("quotas: {memory_per_user: 32}"), says("give a unit"));
}

TEST_CASE("a key that restricts something is not lifted by leaving it blank") {
  const std::string yaml = GENERATE(
      as<std::string>(), "security:\n  allowed_paths:\n  - path: /a\n    workspaces:\n    # - vision\n",
      "security: {allowed_images: [{image: a, workspaces: }]}",
      "stores: [{prefix: 's3://a', workspaces: ''}]", "resource_pools: [{pool_name: a, workspaces: null}]",
      "jobs: {service_accounts: [{name: a, users: }]}", "jobs: {service_accounts: [{name: a, workspaces: }]}",
      "jobs: {service_accounts: [{name: a, stores: }]}", "jobs: {max_runtime: }",
      "quotas: {boards_per_user: }", "quotas: {memory_per_workspace: }", "quotas: {gpus_per_user: }",
      "audit: {retention: }", "share_links: {enabled: }", "security: {token: {max_lifespan_days: }}",
      "uploads: {storage: }", "uploads: {quota_per_user: }", "listen_address:", "db: {ssl_mode: }",
      "oidc: {idp_sso_url: 'https://a', client_id: a, admin_groups: }");
  CHECK_THROWS_WITH(master_config(yaml), says("it has no value"));
}

TEST_CASE("an agent's keys that restrict something are not lifted by leaving them blank") {
  const std::string yaml =
      GENERATE(as<std::string>(), "shared_roots:\n# - /a", "local_roots:", "jobs: {cpus: }",
               "gateway: {listen_address: }", "metrics: {port: 1, listen_address: }");
  CHECK_THROWS_WITH(agent_config("master_host: m\n" + yaml), says("it has no value"));
  CHECK(agent_config("{master_host: m, shared_roots: /a, local_roots: }").local_roots.empty());
}

TEST_CASE("uploads need a place of their own, and frames need origins") {
  CHECK_THROWS_WITH(master_config("uploads: {storage: 's3://a/b'}"), says("none of the stores covers"));
  CHECK_THROWS_WITH(master_config("uploads: {storage: '/a/{user}'}"), says("no placeholder"));
  CHECK_THROWS_WITH(master_config("{uploads: {storage: /a}, security: {allowed_paths: /a/b}}"),
                    says("a folder of their own"));
  CHECK(master_config("{uploads: {storage: 's3://a/b/'}, stores: [{prefix: 's3://a', workspaces: []}]}")
            .policy.uploads.storage == "s3://a/b");
  CHECK_THROWS_WITH(master_config("proxy: {frame_ancestors: ['https://a; script-src *']}"),
                    says("expected an origin"));
  CHECK(master_config("proxy: {frame_ancestors: 'HTTPS://*.A.org/'}").site.frame_ancestors ==
        Strings{"https://*.a.org"});
}

TEST_CASE("a config means the same however it was saved") {
  const std::string yaml = GENERATE(
      as<std::string>(),
      "\xef\xbb\xbfport: 81\r\nwake_on_request: false\r\nsecurity:\r\n  allowed_paths: [/a]\r\n",
      "---\nPORT: '81'\nWake-On-Request: \"No\"\nSecurity: {allowedPaths: /a/}\n...\n",
      R"({"port": 81.0, "wake_on_request": false, "db": null, "security": {"allowed_paths": ["/a"]}})",
      "<<: {port: 80, wake_on_request: off}\nport: 81\nsecurity:\n    allowed_paths:\n    -   /b/../a   # "
      "why\n");
  const master::Config config = master_config(yaml);
  CHECK(config.listen.port == 81);
  CHECK_FALSE(config.policy.wake_on_request);
  CHECK(config.policy.allowed_paths == Strings{"/a"});
}

TEST_CASE("a database on another machine must offer TLS, unless the operator says otherwise") {
  CHECK(master_config("").db.ssl_mode == "prefer");
  CHECK(master_config("db: {host: /run/postgresql}").db.ssl_mode == "prefer");
  CHECK(master_config("db: {host: db.example.org}").db.ssl_mode == "require");
}

TEST_CASE("each unsafe choice is named, and a safe config has none") {
  const std::string safe = "proxy: {board_domain: boards.example.org}\n";
  CHECK(master::unsafe_choices(master_config(safe + "db: {host: db}")).empty());
  const auto [yaml, words] = GENERATE(table<std::string, std::string>({
      {"db: {host: db, ssl_mode: prefer}", "db.ssl_mode is prefer"},
      {"security: {default_task: {uid: 0, gid: 0}}", "default_task is root"},
      {"security: {allow_plain_http: true}", "allow_plain_http"},
      {"security: {agent_token: secret}", "agent_token is short"},
      {"external_url: http://hub.example.org", "external_url begins with http://"},
      {"security: {metrics_networks: 10.0.0.0/8}", "metrics_networks"},
      {"oidc: {idp_sso_url: 'https://a', client_id: a, auto_provision_users: true}", "auto_provision_users"},
  }));
  const std::vector<UnsafeChoice> choices = master::unsafe_choices(master_config(safe + yaml));
  REQUIRE(choices.size() == 1);
  CHECK_THAT(choices.front().risk, says(words));
}

TEST_CASE("a secret may lie in a file beside the config") {
  const TemporaryFolder folder;
  replace_file(folder.path / "token", "\xef\xbb\xbfs3cret\r\n", Durability::Cached);
  replace_file(folder.path / "m.yaml", "security: {agent_token_file: token}", Durability::Cached);
  CHECK(master::read_config(Setting::from_yaml_file(folder.path / "m.yaml")).agent_token == "s3cret");
}

TEST_CASE("an agent sees every path until it lists some") {
  CHECK(agent_config("master_host: m").local_roots == Strings{"/"});
  CHECK(agent_config("{master_host: m, shared_roots: /nfs}").local_roots.empty());
  CHECK(agent_config("master_host: http://m:9000").masters.at(0).url() == "http://m:9000");
  CHECK(agent_config("{master_host: [m, 'n:1, o'], master_port: 2}").masters.at(1).url() == "http://n:1");
  CHECK(agent_config("{master_host: [m, 'n:1, o'], master_port: 2}").masters.at(2).url() == "http://o:2");
  CHECK_THROWS_WITH(agent_config("agent_id: a"), says("master_host: a value is required"));
  CHECK_THROWS_WITH(agent_config("{master_host: m, agent_id: ../x}"), says("agent_id: '../x' will not do"));
}

TEST_CASE("Determined's own keys load and are listed, and typos among them stay errors") {
  const Setting document = Setting::from_yaml(R"(
checkpoint_storage: {type: shared_fs, host_path: /nfs, storage_path: det, save_trial_best: 1}
telemetry: {enabled: false}
resource_manager: {type: agent, scheduler: {type: priority, default_priority: 50}}
task_container_defaults: {shm_size_bytes: 4294967296, image: {cpu: a, gpu: b}}
)",
                                              "m.yaml");
  const master::Config config = master::read_config(document);
  CHECK(config.policy.default_storage.root == "/nfs/det");
  CHECK(config.policy.default_priority == 50);
  CHECK_THAT(document.ignored(),
             Catch::Matchers::UnorderedEquals(
                 Strings{"checkpoint_storage.save_trial_best", "telemetry", "resource_manager.type",
                         "resource_manager.scheduler.type", "task_container_defaults.shm_size_bytes"}));
  CHECK(master_config("checkpoint_storage: {type: s3, bucket: b}").policy.default_storage_store.prefix ==
        "s3://b");
  CHECK_THROWS_WITH(master_config("telemetri: {}"), says("did you mean 'telemetry'?"));
  CHECK_THROWS_WITH(master_config("checkpoint_storage: {type: shared_fs, host_path: /a, storage_path: ../b}"),
                    says("inside host_path"));
  CHECK(agent_config("{master_host: m, slot_type: auto, security: {tls: {enabled: false}}}")
            .masters.at(0)
            .host == "m");
}

}  // namespace tbhub
