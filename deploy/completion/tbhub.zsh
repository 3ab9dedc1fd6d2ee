#compdef tbhub
# Completion for zsh. The program knows the candidates; with none, files are offered.

local -a candidates
candidates=(${(f)"$(${(Q)~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
if (($#candidates)); then
  compadd -a candidates
else
  _files
fi
