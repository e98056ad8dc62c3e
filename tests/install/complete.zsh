# complete.zsh FOLDER LINE: prints what Tab makes of the line, with that folder's completions.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; sluice() { echo \"got:\$*\" }"
zpty -w shell "$2"$'\t'
zpty -r shell output '*got:[a-z]*'$'\n'
zpty -d shell
print -r -- "${output##*got:}"
