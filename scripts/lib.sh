# shellcheck shell=bash
# What the scripts share.

# Installs the Debian packages that are missing. Without apt it names them and fails.
need_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalents of these Debian packages, then run this again: $*" >&2
    return 1
  fi
  for package in "$@"; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Starts a command in the background. `finish_jobs` shows its output, and fails if it does.
jobs_started=()
start_job() {
  local log
  log=$(mktemp)
  "$@" >"$log" 2>&1 &
  jobs_started+=("$! $log")
}

finish_jobs() {
  local job status=0
  for job in "${jobs_started[@]}"; do
    wait "${job%% *}" || status=1
    cat "${job#* }"
    rm "${job#* }"
  done
  jobs_started=()
  return $status
}
