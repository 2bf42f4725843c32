# Completion for hsdb @VERSION@ in bash.
# shellcheck shell=bash

# Sets `operands` to what a verb's operands are, and `flags` to what each flag takes.
_hsdb_describe() {
	case $1 in
	# @TABLES@
	*) operands=none ;;
	esac
}

# Sets `words` to the line up to the cursor, with what bash split at = and : joined again, and
# `kept` to the part of the last word that bash will not replace.
_hsdb_split() {
	local word joining=
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		if [[ $word == [=:] ]]; then
			words[-1]+=$word
			kept=${words[-1]}
			joining=1
		elif [[ $joining && $word ]]; then
			words[-1]+=$word
			joining=
		else
			words+=("$word")
			kept=
			joining=
		fi
	done
}

_hsdb_tags() {
	local database=() i path
	for ((i = 1; i + 1 < ${#COMP_WORDS[@]}; i++)); do
		case ${COMP_WORDS[i]} in
		--db) path=${COMP_WORDS[i + 1]} && [[ $path == = ]] && path=${COMP_WORDS[i + 2]-} ;;
		--db=*) path=${COMP_WORDS[i]#*=} ;;
		esac
	done
	[[ ${path-} ]] && path=${path//[\\\"\']/} && database=(--db "${path/#\~/$HOME}")
	"${COMP_WORDS[0]/#\~/$HOME}" list --format csv "${database[@]}" 2>/dev/null |
		sed -E '1d; /^"/!{s/,.*//;b;}; s/^"'\''?(([^"]|"")*)".*/\1/; s/""/"/g'
}

# Offers the lines of its input that start with $1. Tags come from a file, so they are quoted and
# never go through `compgen -W`, which would expand them.
_hsdb_offer_lines() {
	local line
	while IFS= read -r line; do
		[[ $line =~ ^[[:alnum:]_.,:=+@/-]*$ ]] || printf -v line %q "$line"
		[[ $line == "$1"* ]] && COMPREPLY+=("$line")
	done
}

_hsdb_offer_paths() { # COMPGEN-FLAG TYPED
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

_hsdb_offer() { # KIND TYPED
	case $1 in
	words\ *) _hsdb_offer_lines "$2" < <(tr ' ' '\n' <<<"${1#words }") ;;
	tags | runs)
		_hsdb_offer_lines "$2" < <(_hsdb_tags)
		[[ $1 == tags || ${#COMPREPLY[@]} -gt 0 ]] || _hsdb_offer_paths -f "$2"
		;;
	files) _hsdb_offer_paths -f "$2" ;;
	dirs) _hsdb_offer_paths -d "$2" ;;
	command) _hsdb_offer_paths -c "$2" ;;
	esac
}

_hsdb() {
	local words=() kept='' verb='' operands='' expected='' in_options=1 word
	local -A flags=()
	COMPREPLY=()
	_hsdb_split
	_hsdb_describe ''
	for word in "${words[@]:1:${#words[@]}-2}"; do
		if [[ $expected ]]; then
			expected=
		elif [[ $in_options && $word == -- ]]; then
			in_options=
		elif [[ $in_options && $word == -* ]]; then
			expected=${flags[$word]-}
		elif [[ ! $verb && $word != help ]]; then
			verb=$word
			_hsdb_describe "$verb"
		elif [[ $operands == command ]]; then
			operands=files in_options=
		fi
	done

	local typed=${words[-1]} name=
	if [[ $expected ]]; then
		_hsdb_offer "$expected" "$typed"
	elif [[ $in_options && $typed == --*=* ]]; then
		name=${typed%%=*}=
		_hsdb_offer "${flags[${name%=}]-}" "${typed#*=}"
	elif [[ $in_options && $typed == -* ]]; then
		_hsdb_offer_lines "$typed" < <(printf '%s\n' "${!flags[@]}" | grep '^--')
	else
		_hsdb_offer "$operands" "$typed"
	fi
	[[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *: ]] && compopt -o nospace 2>/dev/null
	COMPREPLY=("${COMPREPLY[@]/#/"$name"}")
	COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

complete -F _hsdb hsdb
