# What both package formats do to the service. An image that is being built has no running systemd.

booted() { [ -d /run/systemd/system ]; }

# A policy-rc.d that answers 101 forbids packages to start anything.
may_start() {
  booted && { [ ! -x /usr/sbin/policy-rc.d ] || { /usr/sbin/policy-rc.d tend start; [ $? -ne 101 ]; }; }
}

# Prints the daemon's child that this script descends from, if tend is upgrading itself.
upgrading_child() {
  daemon=$(systemctl show --property MainPID --value tend.service)
  child=$$
  while [ "$child" -gt 1 ]; do
    parent=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$child/status")
    if [ "$parent" = "$daemon" ]; then
      echo "$child"
      return
    fi
    child=${parent:-0}
  done
}

# A daemon that cannot start, as with a broken config, is no reason to leave the package half installed.
after_install() {
  systemctl enable tend.service >/dev/null 2>&1 || true
  if may_start; then
    systemctl daemon-reload
    systemctl start tend.service || true
  fi
}

after_upgrade() {
  may_start || return 0
  systemctl daemon-reload
  child=$(upgrading_child)
  if [ -n "$child" ]; then
    # The daemon waits for the package manager, which waits for this script.
    systemd-run --quiet --collect --no-block sh -c "while [ -e /proc/$child ]; do sleep 1; done; systemctl try-restart tend.service"
  else
    systemctl try-restart tend.service || true
  fi
}

before_removal() {
  systemctl disable tend.service >/dev/null 2>&1 || true
  booted || return 0
  if [ -n "$(upgrading_child)" ]; then
    systemctl stop --no-block tend.service
  else
    systemctl stop tend.service || true
  fi
}

after_removal() {
  if booted; then systemctl daemon-reload; fi
}
