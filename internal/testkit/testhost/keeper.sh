# Runs one host, and removes every trace of it once standard input closes. That also happens when
# the test process is killed, which is why this is a process of its own.
set -eu
tree=$1 cgroup=$2 init=$3

mkdir "$cgroup"
trap 'find "$cgroup" -depth -type d -delete' EXIT
sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup" \
  unshare --cgroup --ipc --mount --net --pid --uts --fork --kill-child sh -c "$init" init "$tree" &
launcher=$!

read -r _ || true
kill -KILL "$launcher" 2>/dev/null || true
wait "$launcher" 2>/dev/null || true
until grep -q 'populated 0' "$cgroup/cgroup.events"; do sleep 0.01; done
