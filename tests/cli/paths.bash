# For recordings that are written by hand, in which at_ labels name the addresses.

# newest_first ENTRY...: a stack for mkperf, from its entries in execution order.
newest_first() {
	printf '%s\n' "$@" | tac | xargs
}

# paths RECORDING [OPTION...]: its chains, each as its sites in execution order. Warnings fail it.
paths() {
	hsdb report "$@" --format json 2>&1 |
		jq -r '.chains[] | [.sites[] | "\(.function)+\(.offset)"] | reverse | join(" ")' | LC_ALL=C sort
}

# labelled_paths FILE PATH...: what `paths` prints for these paths, each the labels of its sites.
# Their places come from nm. A word that is no label stays as it is.
labelled_paths() {
	printf '%s\n' "${@:2}" | awk '
		NR == FNR {
			if ($3 !~ /^at_/) { owner = $3; start = $1 }
			place[$3] = owner "+" ($1 - start)
			next
		}
		NF { for (i = 1; i <= NF; i++) if ($i in place) $i = place[$i]; print }
	' <(nm -t d "$1" | awk 'NF == 3 && $3 !~ /^\$/ {print $1, ($3 ~ /^at_/), $3}' | LC_ALL=C sort) - |
		LC_ALL=C sort
}
