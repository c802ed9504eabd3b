#!/bin/sh
# Runs the router between two test hosts, breaks it in several ways, and shows traffic resuming.
# It all happens in namespaces that end with the script, so this machine's network is not touched.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
PATH=$PATH:/usr/sbin:/sbin

# Only in its own namespaces is this script process 1 and given this argument.
if [ "$$ ${1:-}" != "1 inside" ]; then
  user=--map-root-user
  [ "$(id -u)" != 0 ] || user=
  exec unshare $user --net --mount --pid --fork --kill-child --mount-proc sh "$0" inside
fi

mount -t tmpfs run /run
. "$here/lab.sh"
build_lab

export TEND_STATE_DIR=/run/tend
"${TEND:-tend}" run "$here" &
"${TEND:-tend}" status --wait 30s

await_traffic() {
  for _ in $(seq 50); do
    if traffic_flows; then
      echo "traffic flows"
      return
    fi
    sleep 0.1
  done
  echo "no traffic" >&2
  exit 1
}

await_traffic
while read -r breakage; do
  echo "\$ $breakage"
  sh -c "$breakage"
  await_traffic
done <<'END'
ip address del 192.0.2.1/24 dev wan0
ip route del default
ip link del br0
nft delete table inet router
ip link set wan0 mtu 1280
ip link set wan0 down && ip link set wan0 up
END
