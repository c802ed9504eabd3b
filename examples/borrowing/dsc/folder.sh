# A DSC command resource: path is a folder with a mode. The properties are in the environment.
case $1 in
  get)
    if [ -d "$path" ]; then
      printf '{"path": "%s", "mode": "%s"}\n' "$path" "$(stat -c %a "$path")"
    else
      printf '{"path": "%s", "_exist": false}\n' "$path"
    fi
    ;;
  set) mkdir -p "$path" && chmod "${mode:-755}" "$path" ;;
  delete) rmdir "$path" ;;
esac
