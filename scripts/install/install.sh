#!/bin/sh
# Installs or updates StemCode on Linux and macOS. `/update` runs it too.
set -eu

usage() {
  cat <<'END'
Usage: install.sh [LOCATION] [--prefix FOLDER] [--bin FOLDER] [--check]

  LOCATION   The https URL or the folder that holds a release's SHA256SUMS and archives.
             By default, the one that the last install used
  --prefix   Where StemCode goes. Default: ~/.local/share/stemcode
  --bin      Where the link `stemcode` goes. Default: ~/.local/bin
  --check    Print the release's version, and install nothing
END
}

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

absolute() {
  case $1 in /*) printf '%s' "${1%/}" ;; *) printf '%s' "$PWD/${1%/}" ;; esac
}

read_arguments() {
  location='' check='' prefix=${XDG_DATA_HOME:-$HOME/.local/share}/stemcode bin=$HOME/.local/bin
  while [ $# -gt 0 ]; do
    case $1 in
      --prefix | --bin)
        [ -n "${2-}" ] || fail "$1 needs a folder."
        if [ "$1" = --bin ]; then bin=$2; else prefix=$2; fi
        shift ;;
      --check) check=1 ;;
      -h | --help) usage; exit ;;
      -*) fail "There is no option $1. $(usage)" ;;
      *) [ -z "$location" ] || fail "Give one location. $(usage)"; location=$1 ;;
    esac
    shift
  done
  prefix=$(absolute "$prefix") bin=$(absolute "$bin")
  [ -n "$location" ] || [ ! -f "$prefix/source" ] || location=$(cat "$prefix/source")
  [ -n "$location" ] || fail "$(usage)"

  # The checksums come from the same place as the archive, so that place must be one that nobody can stand in for.
  location=${location%/} protocols='=https' host=${location#*://}
  case ${host%%/*} in *@*) fail "The location is saved and shown, so it cannot hold a password. Use ~/.netrc." ;; esac
  case $location/ in
    https://*) ;;
    http://127.0.0.1[:/]* | http://localhost[:/]*) protocols='=http,https' ;;
    *://*) fail "Cannot install from $location. Give an https URL, or a folder." ;;
    *) location=$(absolute "$location") ;;
  esac
}

find_platform() {
  case $(uname -s)-$(uname -m) in
    Linux-x86_64) platform=linux-x64 ;;
    Linux-aarch64 | Linux-arm64) platform=linux-arm64 ;;
    Darwin-arm64) platform=osx-arm64 ;;
    # A shell under Rosetta takes itself for Intel.
    Darwin-x86_64) if [ "$(sysctl -in sysctl.proc_translated)" = 1 ]; then platform=osx-arm64; else platform=osx-x64; fi ;;
    *) fail "There is no archive for $(uname -sm). On Windows use install.ps1, and elsewhere the npm tarball." ;;
  esac
}

# fetch NAME MOST-BYTES
fetch() {
  case $location in
    /*) cp "$location/$1" "$work/$1" ;;
    *)
      command -v curl >/dev/null || fail "Downloading needs curl. Install it, or download the release and give its folder."
      curl -fsSL --globoff --netrc-optional --proto "$protocols" --connect-timeout 20 --speed-time 60 \
        --max-filesize "$2" -o "$work/$1" "$location/$1" ;;
  esac || fail "Cannot get $location/$1. Check the location and the network."
}

find_archive() {
  fetch SHA256SUMS 1000000
  pattern="^.*\([0-9a-fA-F]\{64\}\) [ *]stemcode-\([0-9][0-9A-Za-z.+-]*\)-$platform\.tar\.gz[[:space:]]*$"
  # shellcheck disable=SC2046 # The pattern lets through only plain words.
  set -- $(LC_ALL=C sed -n "s/$pattern/\1 \2/p" "$work/SHA256SUMS")
  [ $# -gt 0 ] || fail "$location/SHA256SUMS lists no archive for $platform. Check that it is a release of StemCode."
  [ $# -eq 2 ] || fail "$location/SHA256SUMS lists several archives for $platform. Give the location of one release."
  expected=$(printf '%s' "$1" | tr A-F a-f) version=$2 archive=stemcode-$2-$platform.tar.gz
}

unpack() {
  fetch "$archive" 1000000000
  actual=$(if [ "${platform%-*}" = osx ]; then shasum -a 256; else sha256sum; fi <"$work/$archive")
  [ "${actual%% *}" = "$expected" ] || fail "$archive does not match its checksum, so nothing was installed. Try again."

  # Each install has a folder of its own: a session that is open goes on loading files from the one it started in.
  fresh=$(mkdir -p "$prefix/versions" "$prefix/bin" "$bin" && mktemp -d "$prefix/versions/$version-XXXXXX") ||
    fail "Cannot write to $prefix and $bin. Choose other folders with --prefix and --bin."
  chmod 755 "$fresh"
  tar -xzof "$work/$archive" -C "$fresh" --strip-components=1 ||
    fail "Cannot unpack $archive, so nothing was installed. Check that the disk has room."
  [ "$("$fresh/bin/stemcode" --version </dev/null)" = "$version" ] ||
    fail "StemCode $version does not run here, so it was not installed. It needs glibc 2.28 or macOS 13.5; the npm tarball runs wherever Node does."
}

switch_over() {
  previous=$(readlink "$prefix/bin/stemcode" || true)
  printf '%s\n' "$location" >"$fresh/source.new"
  ln -s "../versions/${fresh##*/}/bin/stemcode" "$fresh/link.new"
  [ "$bin" = "$prefix/bin" ] || [ -L "$bin/stemcode" ] || ln -s "$prefix/bin/stemcode" "$bin/stemcode"
  # One rename, so `stemcode` is a whole version at every moment. From here on the folder must stay.
  installed=$fresh fresh=''
  mv -f "$installed/link.new" "$prefix/bin/stemcode"
  mv -f "$installed/source.new" "$prefix/source"
}

# Keeps the version before, any that is running, and any so new that another installer may be filling it.
remove_old() {
  running=$(ps -A -ww -o args=) || return 0
  for folder in "$prefix"/versions/[0-9]*.*.*-??????; do
    case "$installed/ $previous $running" in *"/versions/${folder##*/}/"*) continue ;; esac
    [ -z "$(find "$folder" -prune -mmin +60)" ] || rm -rf "$folder" || true
  done
}

main() {
  read_arguments "$@"
  find_platform
  work=$(mktemp -d) fresh=''
  trap 'rm -rf "$work" ${fresh:+"$fresh"}' EXIT
  trap 'exit 130' HUP INT TERM
  find_archive
  if [ -n "$check" ]; then echo "$version"; return; fi

  for link in "$prefix/bin/stemcode" "$bin/stemcode"; do
    [ -e "$link" ] || [ -L "$link" ] || continue
    case $(readlink "$link") in
      "$prefix/bin/stemcode" | ../versions/*/bin/stemcode) ;;
      *) fail "$link is not from this installer. Remove it, or choose other folders with --prefix and --bin." ;;
    esac
  done
  unpack
  switch_over
  remove_old 2>/dev/null
  printf 'Installed StemCode %s as %s.\n' "$version" "$bin/stemcode"
  case :$PATH: in *":$bin:"*) ;; *) printf 'Add %s to your PATH.\n' "$bin" ;; esac
}

# Last, so that a download of this script that broke off runs nothing.
main "$@"
