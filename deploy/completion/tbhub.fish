# Completion for fish. The program knows the candidates; with none, files are offered.

function __tbhub_candidates
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l candidates ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$current"
    end
end

complete --command tbhub --no-files --arguments '(__tbhub_candidates)'
