# Compares lines of `symbolize sites` with those in the file `other`. See sites.bash.

function stem(name) {
	while (sub(/\.(cold|(cold|part|isra|constprop|lto_priv|llvm)\.[0-9]+)$/, "", name))
		;
	if (name ~ /^_ZN/ && match(name, /17h[0-9a-f]+E$/) && RLENGTH == 20)
		name = substr(name, 1, RSTART - 1) "E"
	if (match(name, /::h[0-9a-f]+$/) && RLENGTH == 19)
		name = substr(name, 1, RSTART - 1)
	gsub(/ at [^ ]*:[0-9]+:[0-9]+\)/, ")", name)
	return name
}

# llvm-symbolizer keeps "./", and puts a relative compilation directory before itself.
function same_path(ours, theirs) {
	theirs = "/" theirs
	while (gsub(/\/\.?\//, "/", theirs))
		;
	return ours ~ /^\// ? ours == theirs : substr(theirs, length(theirs) - length(ours)) == "/" ours
}

{
	count = (getline line <other) > 0 ? split(line, llvm, "\t") : 0
	# Where DWARF has neither line nor function, llvm-symbolizer may still name the unit's file.
	if (count == 6 && llvm[3] == "??" && llvm[5] == 0 && NF == 2)
		count = 2
	same = count == NF
	zero = 0
	for (i = 3; same && i < NF; i += 4) {
		by_symbol = i + 3 == NF && (llvm[i] == "??" || llvm[i + 1] ~ /\.[sS]$/)
		same = $i == stem(llvm[i]) || (by_symbol && $i == stem($2))
		if (llvm[i + 2] == 0)
			zero = 1
		else if (!same_path($(i + 1), llvm[i + 1]) || $(i + 2) != llvm[i + 2])
			same = 0
		else if (llvm[i + 3] != 0 && $(i + 3) != llvm[i + 3] && !by_symbol)
			same = 0
	}
	with_lines += NF > 2
	inlined += NF > 6
	zeros += same && zero
	if (!same && different++ < 3)
		printf "hsdb: %s\nllvm: %s\n", $0, line >"/dev/stderr"
}

END {
	print NR, with_lines + 0, inlined + 0, zeros + 0, different + 0
}
