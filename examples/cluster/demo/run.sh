#!/usr/bin/env bash
# Runs three nodes on loopback in a scratch folder, and shows what each does. Ctrl-C stops them and removes the folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
tend=$(realpath "$(command -v "${TEND:-tend}")")
host=${DEMO_HOST:-127.0.0.1}
restart_after=15
nodes=(a b c)
declare -A port=([a]=7410 [b]=7420 [c]=7430) pid=() restart_at=() shown=()

root=$(mktemp -d "${TMPDIR:-/tmp}/tend-demo.XXXX")
export TEND_CONFIG=/dev/null

finish() {
  trap '' INT TERM HUP
  # Their state is thrown away, so they need not end in good order. This ends a frozen one too.
  {
    [ ${#pid[@]} = 0 ] || kill -KILL "${pid[@]}"
    wait
  } 2>/dev/null || true
  rm -rf "$root"
}
trap finish EXIT
trap 'exit 0' INT TERM HUP

# start NODE [FLAG...]
start() {
  local node=$1
  shift
  mkdir -p "$root/$node"
  "$tend" run "$here" --name "$node" --state-dir "$root/$node/state" --listen "$host:${port[$node]}" \
    --label role=web --var "root=$root" --export-grace 5s "$@" >>"$root/$node/log" 2>&1 &
  pid[$node]=$!
  echo $! >"$root/$node/pid"
}

# enter NODE FLAG... is a node's first start.
enter() {
  start "$@"
  "$tend" status --state-dir "$root/$1/state" --wait 30s >>"$root/$1/log" 2>&1 && return
  echo "node $1 did not start; set DEMO_HOST to another loopback address if its port is taken" >&2
  cat "$root/$1/log" >&2
  exit 1
}

# describe NODE
describe() {
  if [ -z "${pid[$1]:-}" ]; then
    echo "down, and starts again in $restart_after s"
  else
    printf '%-8s %s\n' "$(cat "$root/$1/role" || echo starting)" "$(cat "$root/$1/servers")"
  fi
}

enter a --cluster-init
for node in b c; do
  enter $node --join "$("$tend" cluster token --state-dir "$root/a/state" --label role=web)"
done

cat <<END
Three nodes are running. In another terminal:

  cd $root

  $tend cluster members --state-dir a/state
  echo 9090 >b/port       # b's backend changes on every node
  touch c/drain           # c leaves the pool, until you remove the file
  touch a/sick            # a hands over if it is active, and does not take it back
  kill -9 \$(cat b/pid)    # another node takes over, and b's backend expires; b starts again in $restart_after s
  rm a/backends/*         # repaired

Kill two nodes, and the third steps down but keeps its backends. Each node logs to NODE/log. Ctrl-C ends the demo.

END

while true; do
  for node in "${nodes[@]}"; do
    if [ -n "${pid[$node]:-}" ] && ! kill -0 "${pid[$node]}"; then
      unset "pid[$node]"
      # A floating address would leave a dead node by itself. Its stand-in does not.
      rm -f "$root/$node/role"
      restart_at[$node]=$((SECONDS + restart_after))
    elif [ -z "${pid[$node]:-}" ] && [ "$SECONDS" -ge "${restart_at[$node]}" ]; then
      start "$node"
    fi
    now=$(describe "$node")
    [ "$now" = "${shown[$node]:-}" ] || printf '%(%T)T  %s: %s\n' -1 "$node" "$now"
    shown[$node]=$now
  done
  sleep 0.1
done 2>/dev/null
