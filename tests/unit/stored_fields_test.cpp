// What is not stored works until the next change of leader, so these tests look for fields that are
// forgotten.

#include <set>

#include "master/boards/config/board_config.hpp"
#include "master/core/model/credential.hpp"
#include "master/core/model/fingerprint.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/core/tables/task_rows.hpp"
#include "master/experiments/model/experiment.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master::stored_fields_test {

struct AnyValue {
  template <class Type>
  operator Type() const;
};

/// Counts an aggregate's members by the most initialisers that it takes. A base counts as one.
template <class Type, class... Given>
constexpr std::size_t member_count() {
  if constexpr (requires { Type{Given()..., AnyValue()}; }) {
    return member_count<Type, Given..., AnyValue>();
  } else {
    return sizeof...(Given);
  }
}

/// Hands each member that has a key to `visit`, and collects the others.
template <class Visit>
struct EachField {
  void operator()(std::string_view key, auto& value, bool /*is_written*/ = true) { visit(key, value); }
  void sparse(std::string_view key, auto& value) { visit(key, value); }
  void read_only(std::string_view key, auto& value) { visit(key, value); }
  void unstored(auto&... values) { (unstored_members.push_back(&values), ...); }
  Visit visit;
  std::vector<const void*> unstored_members;
};

/// `Parts` are the base and the members whose own members are listed in their place.
template <class Type, class... Parts>
void check_lists_each_member_once() {
  INFO(typeid(Type).name());
  std::set<const void*> members;
  std::set<std::string_view> keys;
  const Type value{};
  EachField each{[&](std::string_view key, const auto& member) {
    INFO(key);
    CHECK(members.insert(&member).second);
    CHECK(keys.insert(key).second);
  }};
  Type::stored_fields(value, each);
  for (const void* member : each.unstored_members) CHECK(members.insert(member).second);
  CHECK(members.size() == (member_count<Type>() + ... + (member_count<Parts>() - 1)));
}

const Time kTime = from_micros(1'700'000'000'123'456);

Source full_source() {
  return {.name = "n",
          .uri = "/u",
          .location = {true, {"a"}},
          .experiment_id = 1,
          .trial_ids = {2},
          .experiment_path = "/e",
          .glob = "*",
          .include = {"i"},
          .exclude = {"x"},
          .has_default_name = true,
          .ownership = {3, 4},
          .placed_by = 5,
          .added_by = 6};
}

BoardConfig full_config() {
  return {.description = "d",
          .idle_timeout = 0s,
          .max_runtime = 2s,
          .tensorboard_args = {"--a"},
          .image = "i",
          .force_pull = true,
          .memory_bytes = 3,
          .agent_id = "a",
          .environment = {"A=b"},
          .mounts = {{"/h", "/c", true}},
          .needs_container = true,
          .pool = "p",
          .priority = 4};
}

Board sample_board() {
  Board board{
      {.id = "b", .owner_id = 7, .workspace_id = 8, .launch_keys = {{"k", "b", true}}, .created_at = kTime}};
  board.sources = {full_source(), {.name = "plain", .uri = "s3://b/p"}};
  board.config = full_config();
  return board;
}

Job sample_job() {
  Job job{{.id = "j", .exit_reason = ExitReason::Completed, .ended_at = kTime}};
  job.spec = std::make_shared<JobSpec>(JobSpec{.groups = {{}}, .timeout = 1s, .output = {"/o", "f"}});
  job.captures = {{.by = "u", .created_at = kTime, .ended_at = kTime + 1s}, {}};
  return job;
}

/// Gives a member a value other than its default.
template <class Value>
void change(Value& value) {
  if constexpr (HasStoredFields<Value>) {
    Value::stored_fields(value, EachField{[](std::string_view /*key*/, auto& member) { change(member); }});
  } else if constexpr (HasFields<Value>) {
    for_each_field(value, [](const char* /*name*/, auto& member) { change(member); });
  } else if constexpr (std::is_same_v<Value, Time> || std::is_same_v<Value, Duration>) {
    value += 1234567us;
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = !value;
  } else if constexpr (std::is_enum_v<Value> || std::is_arithmetic_v<Value>) {
    value = static_cast<Value>(static_cast<std::int64_t>(value) + 2);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value += "x";
  } else if constexpr (std::is_same_v<Value, std::shared_ptr<const JobSpec>>) {
    JobSpec spec;
    change(spec);
    value = std::make_shared<JobSpec>(spec);
  } else if constexpr (requires { value.emplace_back(); }) {
    change(value.emplace_back());
  } else {
    change(value.emplace());
  }
}

/// Returns the JSON of each keyed member, whether or not the struct's own JSON would hold it.
template <class Type>
Json members_of(const Type& value, const Strings& left_out) {
  Json members;
  Type::stored_fields(value, EachField{[&](std::string_view key, const auto& member) {
                        if (!contains(left_out, key)) FieldWriter{members[key]}("value", member);
                      }});
  return members;
}

template <class Type>
void check_round_trip(const Strings& read_only = {}) {
  INFO(typeid(Type).name());
  Type value{};
  const Json defaults = members_of(value, read_only);
  change(value);
  const Json changed = members_of(value, read_only);
  for (const auto& [key, member] : defaults.items()) CHECK(dump_json(changed.at(key)) != dump_json(member));
  CHECK(dump_json(members_of(parse_json(dump_json(value)).template get<Type>(), read_only)) ==
        dump_json(changed));
}

TEST_CASE("each member of a stored struct is listed once") {
  check_lists_each_member_once<Source, Location, Ownership>();
  check_lists_each_member_once<BoardConfig>();
  check_lists_each_member_once<Board, Task>();
  check_lists_each_member_once<Allocation>();
  check_lists_each_member_once<JobSpec>();
  check_lists_each_member_once<Capture>();
  check_lists_each_member_once<Job, Task>();
  check_lists_each_member_once<Agent>();
  check_lists_each_member_once<User>();
  check_lists_each_member_once<Workspace>();
  check_lists_each_member_once<Credential>();
  check_lists_each_member_once<Experiment, Storage>();
  check_lists_each_member_once<Trial, Ownership>();
}

TEST_CASE("each stored member comes back with its value") {
  check_round_trip<Source>();
  check_round_trip<BoardConfig>();
  check_round_trip<Board>({"owner_name", "allocations"});
  check_round_trip<Allocation>();
  check_round_trip<JobSpec>();
  check_round_trip<Capture>();
  check_round_trip<Job>({"owner_name", "allocations"});
  check_round_trip<Agent>();
  check_round_trip<User>({"id"});
  check_round_trip<Workspace>({"id"});
  check_round_trip<Credential>({"id"});
}

TEST_CASE("rows and fingerprints are those that earlier releases stored") {
  CHECK(dump_json(row_of(sample_board())) ==
        R"({"config":{"agent_id":"a","description":"d","environment":["A=b"],"force_pull":true,)"
        R"("idle_timeout_us":0,"image":"i","max_runtime_us":2000000,"memory_bytes":3,)"
        R"("mounts":[{"container_path":"/c","host_path":"/h","read_only":true,"trusted":false}],)"
        R"("needs_container":true,"pool":"p","priority":4,"tensorboard_args":["--a"]},"crashes":0,)"
        R"("created_at":"2023-11-14T22:13:20.123456Z","ended_at":null,"exit_message":"","exit_reason":"",)"
        R"("fingerprint":"","id":"b","kind":"tensorboard","last_activity":"1970-01-01T00:00:00.000000Z",)"
        R"("launch_keys":[{"body":"b","key":"k","reused":true}],"log_count":0,"name":"","owner_id":7,)"
        R"("raised_memory":0,"runtime_us":0,"sources":[{"added_by":6,"agents":["a"],"exclude":["x"],)"
        R"("experiment_id":1,"experiment_owner_id":3,"experiment_path":"/e","experiment_workspace_id":4,)"
        R"("glob":"*","has_default_name":true,"include":["i"],"name":"n","placed_by":5,"shared":true,)"
        R"("trial_ids":[2],"uri":"/u"},{"agents":[],"name":"plain","shared":false,"uri":"s3://b/p"}],)"
        R"("was_shared":false,"workspace_id":8})");
  CHECK(
      dump_json(row_of(sample_job())) ==
      R"({"config":{"agent_id":"","experiment_id":0,"experiment_name":"","groups":[{"arguments":[],)"
      R"("command":[],"count":1,"cpus":0.0,"environment":[],"gpus":0,"image":"","memory_bytes":0,)"
      R"("module":"","packages":[]}],"inherits_storage":false,"logs":{"folder":"","root":""},"mounts":[],)"
      R"("needs_confinement":false,"output":{"folder":"f","root":"/o"},"params":"{}","paths":[],"pool":"",)"
      R"("priority":0,"service_account":"","timeout_us":1000000,"trial_id":0,"vertex_parent":"",)"
      R"("vertex_view":"","work_dir":""},"crashes":0,"created_at":"1970-01-01T00:00:00.000000Z",)"
      R"("ended_at":"2023-11-14T22:13:20.123456Z","exit_message":"","exit_reason":"completed",)"
      R"("fingerprint":"","id":"j","job_state":{"captures":[{"by":"u","created_at_us":1700000000123456,)"
      R"("ended_at_us":1700000001123456,"order":{"duration_us":0,"id":0,"is_start_loose":false,)"
      R"("shapes":false,"stacks":false,"start_step":0,"steps":0,"timeout_us":0},"ranks":[]},{"by":"",)"
      R"("created_at_us":0,"order":{"duration_us":0,"id":0,"is_start_loose":false,"shapes":false,)"
      R"("stacks":false,"start_step":0,"steps":0,"timeout_us":0},"ranks":[]}],"exit_code":-1,)"
      R"("is_monitored":false},"kind":"job","last_activity":"1970-01-01T00:00:00.000000Z","launch_keys":[],)"
      R"("log_count":0,"name":"","owner_id":0,"raised_memory":0,"runtime_us":0,"sources":[],)"
      R"("was_shared":false,"workspace_id":1})");
  // The sample has a description, which the stored fingerprint covers and today's does not.
  Board stored = sample_board();
  stored.fingerprint = "f21b53cd785263f1140dd9b3dccb5a6cf0c9db4c6f9df6f390abb35ba6b04543";
  migrate_fingerprint(stored);
  CHECK(stored.fingerprint == "d143f340ef441508889f8609222f7f21d81d1d6ee538d8a6f437310ca78afce4");
  stored.config.description.clear();
  CHECK(fingerprint_of(stored) == stored.fingerprint);
  CHECK(fingerprint_of({{.owner_id = 1}, {{.uri = "/a"}}, {.pool = "default", .priority = 42}}) ==
        "edef66e2ac8ff7abef57e279373d54c16cf571eb9a8572131e38ff2d39434e7a");
}

TEST_CASE("each field of a board's config has a key, and is shown as it can be read again") {
  const auto read = [](const Setting& setting) {
    Strings notes;
    return read_board_config(setting, {}, {}, notes);
  };
  Board board;
  board.config = read(Setting::from_yaml(R"(
    description: d
    idle_timeout: 1m
    max_runtime: 2h
    tensorboard_args: [--a]
    environment: {image: i, force_pull_image: true, environment_variables: [A=b],
                  registry_auth: {username: u, password: "********"}}
    resources: {resource_pool: p, priority: 4, memory: 1G, agent: a}
    bind_mounts: [{host_path: /h, container_path: /c, read_only: true}])",
                                         ""));

  // The master itself sets `needs_container`.
  const Json given = members_of(board.config, {"needs_container"});
  const Json defaults = members_of(read(Setting::from_yaml("{}", "")), {"needs_container"});
  for (const auto& [key, member] : defaults.items()) {
    INFO(key);
    CHECK(dump_json(given.at(key)) != dump_json(member));
  }
  CHECK(dump_json(read(Setting::from_json(effective_config(board, {})))) == dump_json(board.config));
}

}  // namespace tbhub::master::stored_fields_test
