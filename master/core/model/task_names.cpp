#include "master/core/model/task_names.hpp"

#include "common/base/crypto.hpp"
#include "common/base/text.hpp"

namespace tbhub::master {
namespace {

constexpr std::string_view kAdjectives =
    "amber bold brave brisk calm clever cosy crisp daring eager early fair fleet frank gentle glad golden "
    "grand happy hardy honest jolly keen kind lively lucky mellow merry mild neat nimble noble patient "
    "plucky polite proud quick quiet rapid ready rosy sharp silver sleek smart snowy steady sunny swift "
    "tidy trusty vivid warm wise witty";
constexpr std::string_view kAnimals =
    "badger beaver bison camel crane dingo dolphin eagle falcon ferret finch fox gecko goose hare heron "
    "ibis jackal koala lark lemur llama lynx magpie marten mole moose newt orca osprey otter owl panda "
    "pelican plover puffin quail raven robin salmon seal sparrow stork swan tapir tiger toucan trout "
    "turtle walrus whale wolf wombat wren zebra";

std::string pick(std::string_view words) {
  const std::vector<std::string_view> choices = split(words, ' ');
  return std::string(choices[random_below(static_cast<std::uint32_t>(choices.size()))]);
}

}  // namespace

std::string random_task_name(int attempt) {
  const std::string name = pick(kAdjectives) + "-" + pick(kAnimals);
  return attempt < 3 ? name : name + "-" + std::to_string(2 + random_below(9998));
}

bool is_random_task_name(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '-');
  return (words.size() == 2 || (words.size() == 3 && parse_integer(words[2]))) &&
         contains(split(kAdjectives, ' '), words[0]) && contains(split(kAnimals, ' '), words[1]);
}

}  // namespace tbhub::master
