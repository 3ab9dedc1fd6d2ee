# shellcheck shell=bash
# Completion for bash. The program knows the candidates; with none, bash offers files.

_tbhub() {
  # `$1` is the command as typed, and `$2` the last word up to the cursor.
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
}

complete -o default -F _tbhub tbhub
