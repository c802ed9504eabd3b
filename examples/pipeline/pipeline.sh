#!/usr/bin/env bash
# The steps of a pipeline, against tend's API, with nothing but curl.
set -euo pipefail

usage='usage: pipeline.sh STEP
  upload DIR              start a run of a folder, and print its number
  find COMMIT             print the number of the run that a push has started
  wait RUN                wait, and exit with 0 if the run is applied, 2 if it needs a decision, or else 1
  plan RUN                print its plan
  override RUN REASON     as a policy admin
  approve RUN REASON      as an approver'

(($# > 0)) || { echo "$usage" >&2 && exit 1; }

: "${TEND_ADDRESS:?HOST:PORT of the API on each voter, with commas between}"
: "${TEND_TOKEN:?from tend api token create}"
: "${TEND_CA:?a file with what tend api ca prints}"
environment=${TEND_ENV:-production}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# In a file, the token stays out of the list of processes.
printf 'Authorization: Bearer %s\n' "$TEND_TOKEN" >"$scratch/header"

# api PATH [CURL OPTIONS] prints the answer of the first voter that gives one.
api() {
  local path=$1 deadline=$((SECONDS + 120)) address status
  shift
  while ((SECONDS < deadline)); do
    for address in ${TEND_ADDRESS//,/ }; do
      status=$(curl --silent --show-error --cacert "$TEND_CA" --header "@$scratch/header" \
        --connect-timeout 5 --max-time 90 --output "$scratch/answer" --write-out '%{http_code}' \
        "$@" "https://$address/v1/$path") || continue
      case $status in
        200) cat "$scratch/answer" && return ;;
        429 | 503) cat "$scratch/answer" >&2 ;;
        *) cat "$scratch/answer" >&2 && return 1 ;;
      esac
    done
    sleep 1
  done
  echo "no voter answers" >&2
  return 1
}

# field NAME prints the first field with that name. Use jq, if you have it.
field() { sed -nE 's/"'"$1"'":("((\\.|[^"\\])*)"|([0-9]+))/\n\2\4\n/; s/^.*\n(.*)\n.*$/\1/p'; }

decide() {
  local reason=${3//\\/\\\\}
  api "runs/$2/$1" --data "{\"reason\": \"${reason//\"/\\\"}\"}" | field state
}

case "${1:-}:$#" in
  upload:2)
    tar czf "$scratch/site.tar.gz" -C "$2" .
    # With a key, sending it to a second voter does not start a second run.
    api "environments/$environment/runs?key=${scratch##*.}" --data-binary "@$scratch/site.tar.gz" | field id
    ;;
  find:2)
    while ((SECONDS < 120)); do
      run=$(api "runs?environment=$environment&commit=$2" | field id)
      [[ -z $run ]] || { echo "$run" && exit; }
      sleep 0.2
    done
    echo "no run has the commit $2; see tend git status" >&2
    exit 1
    ;;
  wait:2)
    while true; do
      run=$(api "runs/$2?wait=60s")
      state=$(field state <<<"$run")
      case $state in
        applied) code=0 ;;
        awaiting_*) code=2 ;;
        rolled_back | discarded | errored) code=1 ;;
        *) continue ;;
      esac
      # The decisions, which come later, have reasons of their own.
      field reason <<<"${run%%\"decisions\":*}" | sed 's/\\"/"/g' >&2
      echo "$state"
      exit "$code"
    done
    ;;
  plan:2) api "runs/$2/plan" ;;
  override:3 | approve:3) decide "$@" ;;
  *) echo "$usage" >&2 && exit 1 ;;
esac
