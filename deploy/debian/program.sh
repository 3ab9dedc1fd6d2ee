# shellcheck shell=bash
# Shared by the scripts that package the program.
# shellcheck source=deploy/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

program=$(realpath --canonicalize-missing "${TBHUB_BINARY:-$root/build/package/tbhub}")

# Builds the program, unless TBHUB_BINARY names one.
require_program() {
  if [[ -z ${TBHUB_BINARY:-} ]]; then
    "$root/deploy/setup" --no-build
    say "Building tbhub with link-time optimisation; the first time takes some minutes"
    build package tbhub
  fi
  [[ -x $program ]] || die "there is no program at $program"
  install_packages binutils dpkg-dev
}

strip_to() { strip --remove-section=.comment --remove-section=.note -o "$1" "$program"; }

# Prints the packages that the program needs, as a Depends field has them.
dependencies() (
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  # dpkg-shlibdeps insists on a source package, and a binary one around the program.
  cd "$folder" || exit
  mkdir -p debian/tbhub/DEBIAN
  touch debian/control
  cp "$program" debian/tbhub/tbhub
  dpkg-shlibdeps -O --warnings=0 debian/tbhub/tbhub | sed -n 's/^shlibs:Depends=/ca-certificates, /p'
)

# Copies a recent rclone to the given path. It is linked statically, so it runs on any system.
copy_rclone_to() {
  "$root/deploy/install-rclone"
  install -D "$(PATH=$root/build/rclone/bin:$PATH command -v rclone)" "$1"
}
