#!/bin/sh
# A CFEngine promise module in the line variant: the promiser is a symbolic link to target.
read -r _ && read -r _
printf 'link 1.0 v1 line_based\n\n'

evaluate() {
  if [ "$(readlink "$promiser")" = "$target" ]; then
    result=kept
  elif ln -sfnT -- "$target" "$promiser"; then
    echo "log_info=linked it to $target"
    result=repaired
  else
    echo "log_error=cannot make the link"
    result=not_kept
  fi
}

while IFS= read -r line; do
  case $line in
    operation=*) operation=${line#*=} ;;
    promiser=*) promiser=${line#*=} ;;
    attribute_target=*) target=${line#*=} ;;
    '')
      case $operation in
        validate_promise) if [ -n "$target" ]; then result=valid; else echo "log_error=it needs a target"; result=invalid; fi ;;
        evaluate_promise) evaluate ;;
        terminate) printf 'operation=terminate\nresult=success\n\n'; exit ;;
      esac
      printf 'operation=%s\nresult=%s\n\n' "$operation" "$result"
      target=
      ;;
  esac
done
