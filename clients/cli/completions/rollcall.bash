# shellcheck shell=bash
# bash completion for rollcall. The candidates come from `rollcall __complete`.
_rollcall() {
  local line typed=${COMP_WORDS[COMP_CWORD]}
  [ "$typed" != = ] || typed=
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :6) compopt -o nospace 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("${line%%$'\t'*}") ;;
    esac
  done < <("${1/#\~/$HOME}" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$typed")
}
complete -F _rollcall rollcall
