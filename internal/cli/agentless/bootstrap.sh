# Puts tend in a private folder unless it is there, and becomes it. The client sets $hash and $parent.
# It is one command, so that the shell has read it all before it runs any.
{
  set -f
  umask 022
  say() { printf '\ntend-ssh %s\n' "$*"; }
  fail() {
    say failed $*
    exit 1
  }
  elsewhere="name another place with --ssh-dir"

  for tool in head sha256sum; do
    command -v $tool >/dev/null || fail "the host has no $tool"
  done

  uid=$(id -u)
  if [ -n "$parent" ]; then
    name=tend-ssh-$uid
  elif [ "$uid" = 0 ]; then
    parent=/var/lib name=tend-ssh
  else
    parent=$HOME/.local/state name=tend-ssh
  fi
  why=$(mkdir -p "$parent" 2>&1) && cd -P "$parent" || fail "cannot use $parent: $why; $elsewhere"
  parent=$(pwd -P)

  own_group=
  if [ "$(id -gn 2>&1)" = "$(id -un 2>&1)" ]; then own_group=$(id -g); fi
  place=$parent
  while :; do
    set -- $(ls -ldn "$place/")
    [ "$3" = 0 ] || [ "$3" = "$uid" ] || fail "$place belongs to another user, who could replace tend; $elsewhere"
    case $1 in
    d????????[tT]*) ;;
    d???????w*) fail "anyone can write to $place, and so replace tend; $elsewhere" ;;
    d????w????+) fail "an ACL may let another user write to $place, and so replace tend; $elsewhere" ;;
    d????w*) [ "$4" = "$own_group" ] || fail "a group can write to $place, and so replace tend; $elsewhere" ;;
    esac
    [ -n "$place" ] || break
    place=${place%/*}
  done

  folder=${parent%/}/$name
  why=$(mkdir -m 700 "$folder" 2>&1) || [ -d "$folder" ] || fail "$why; $elsewhere"
  set -- $(ls -ldn "$folder")
  case $3:$1 in
  "$uid":drwx--[-S]---*) ;;
  *) fail "$folder is not a private folder of this user; remove it, or $elsewhere" ;;
  esac

  is_whole() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$hash  -" ]; }
  binary=$folder/tend-$hash
  if ! is_whole "$binary"; then
    part=$folder/part-$$
    trap 'rm -f "$part"' EXIT
    trap 'exit 1' HUP PIPE TERM
    why=$({ touch "$part" && chmod 700 "$part"; } 2>&1) || fail "$why; $elsewhere"
    [ -x "$part" ] || fail "no program can run from $folder, which is mounted noexec; $elsewhere"
    if command -v gzip >/dev/null; then form=gzip expand="gzip -dc"; else form=plain expand=cat; fi
    say send $form
    read -r size
    why=$({ head -c "$size" | $expand >"$part"; } 2>&1) || fail "cannot copy tend to $folder: $why; make room, or $elsewhere"
    is_whole "$part" || fail "the copy of tend arrived damaged"
    mv -f "$part" "$binary" || exit
  fi
  # The time says which copies are still in use.
  touch -c "$binary"
  cd /
  exec "$binary" --config /dev/null setup serve "$folder"
}
