# fish completion for rollcall. The candidates come from `rollcall __complete`.
function __rollcall_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$typed")
    string match -v -- ':*' $lines
    if test "$lines[-1]" = :0
        __fish_complete_path "$typed"
    end
end
complete -c rollcall -f -a '(__rollcall_complete)'
