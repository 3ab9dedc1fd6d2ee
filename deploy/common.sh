# shellcheck shell=bash
# Shared by the scripts of this checkout. Progress goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script, and exits, if any argument asks for help.
offer_help() {
  local argument
  for argument in "$@"; do
    if [[ $argument == -h || $argument == --help ]]; then
      sed -n '2,/^[^#]/s/^# \?//p' "$0"
      exit 0
    fi
  done
}

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

# Installs those of the named Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  command -v apt-get >/dev/null || die "this needs Debian or Ubuntu; elsewhere, install the like of these and build with CMake: $*"
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "Some package lists could not be updated; trying those that are here"
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    die "failed: $*"
  }
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# make_venv FOLDER REQUIREMENTS [PIP_OPTION...]: makes or updates a virtual environment, unless it is up to date.
make_venv() {
  local folder=$1 requirements=$2
  if cmp -s "$requirements" "$folder/installed.txt" && "$folder/bin/python" -c '' 2>/dev/null; then return; fi
  say "Installing the Python packages of ${requirements#"$root"/} into ${folder#"$root"/}"
  quietly /usr/bin/python3 -m venv --clear "$folder"
  quietly "$folder/bin/python" -m pip install --requirement "$requirements" "${@:3}"
  cp "$requirements" "$folder/installed.txt"
}

# build PRESET TARGET...
build() {
  local preset=$1 jobs
  shift
  # Every time, so that a changed preset or a newly installed library counts. This alone recompiles nothing.
  quietly cmake -S "$root" --preset "$preset"
  # The largest files take over a gigabyte each to compile.
  jobs=$(awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 1500000); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo)
  cmake --build "$root/build/$preset" --target "$@" --parallel "$jobs" >&2
}
