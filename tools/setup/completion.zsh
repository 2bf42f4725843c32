#compdef hsdb
# Completion for hsdb @VERSION@ in zsh.

# Sets `flags` to a verb's specifications for _arguments, and `operands` to what its operands are.
_hsdb_describe() {
	case $1 in
	# @TABLES@
	*) flags=() operands=none ;;
	esac
}

_hsdb_tags() {
	local -a tags expl
	tags=(${(f)"$($hsdb list --format csv $database 2>/dev/null |
		sed -E '1d; /^"/!{s/,.*//;b;}; s/^"'\''?(([^"]|"")*)".*/\1/; s/""/"/g')"})
	_wanted runs expl tag compadd -a tags
}

_hsdb_offer() { # KIND [WORD...]
	local -a expl
	case $1 in
	words) _wanted values expl value compadd -- "${@:2}" ;;
	tags) _hsdb_tags ;;
	runs) _alternative 'runs:tag: _hsdb_tags' 'files:recording:_files' ;;
	files) _files ;;
	dirs) _files -/ ;;
	*) return 1 ;;
	esac
}

_hsdb() {
	local curcontext=$curcontext state state_descr line operands i
	local hsdb=${${(Q)words[1]}/#\~/$HOME}
	local -a flags verbs database
	local -A opt_args
	for ((i = 2; i <= $#words; i++)); do
		case $words[i] in
		--db) database=(--db "${${(Q)words[i+1]}/#\~/$HOME}") ;;
		--db=*) database=(--db "${${(Q)words[i]#*=}/#\~/$HOME}") ;;
		esac
	done

	_hsdb_describe ''
	_arguments -C -A '-*' $flags ':command:->verb' '*::operand:->rest' && return
	[[ $state == verb || $words[1] == help ]] && { _describe command verbs; return }
	[[ $state == rest ]] || return

	curcontext=${curcontext%:*:*}:hsdb-$words[1]:
	_hsdb_describe $words[1]
	if [[ $operands == command ]]; then
		_arguments -s -S -A '-*' $flags '*:: :_normal'
	else
		_arguments -s -S $flags "*:operand: _hsdb_offer $operands"
	fi
}

_hsdb "$@"
