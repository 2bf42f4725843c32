# Writes a random C program, before or after random edits, and the truth about its lines.
# usage: awk -v seed=N -v edited=0|1 -v dir=DIR -f edited.awk
#
# DIR/truth has a line "FILE LINE CHOICE WAY" for each source line that only one way of a choice
# passes. The choices are the program's branches, and which of a set of like functions is running.
# Both versions number them alike. The choice "edit" marks lines that were edited.

function random(limit) {
	state = (state * 48271) % 2147483647
	return int(state / 7) % limit
}

function arithmetic(kind) {
	kind = random(4)
	if (kind == 0) return "sum += x >> " (1 + random(9)) ";"
	if (kind == 1) return "sum ^= x * " (3 + 2 * random(40)) ";"
	if (kind == 2) return "sum = sum * " (3 + 2 * random(9)) " + i;"
	return "total += sum;"
}

# A line is text, and a tag of the form "CHOICE WAY" or "".
function add(f, line, tag) {
	text[f, ++lines[f]] = line
	tags[f, lines[f]] = tag
}

function insert(f, at, line, tag, n) {
	for (n = ++lines[f]; n > at; n--) {
		text[f, n] = text[f, n - 1]
		tags[f, n] = tags[f, n - 1]
	}
	text[f, at] = line
	tags[f, at] = tag
}

function condition() {
	return "(x >> " (8 + random(16)) " & 3) " (random(2) ? "==" : "!=") " " random(4)
}

# The volatile store cannot be hoisted, so code of its line is on a path only if this way is.
function add_way(f, choice, way) {
	add(f, "seen[" marks++ "] = 1;", choice " " way)
	if (random(3)) add(f, arithmetic())
}

function add_choice(f, kind, choice, way) {
	choice = "c" choices++
	kind = random(8)
	if (kind == 0 && f >= HELPERS) {
		add(f, "switch ((x >> " (8 + random(16)) ") % 5) {")
		for (way = 0; way < 5; way++) {
			add(f, "case " way ":")
			add_way(f, choice, way)
			add(f, "break;")
		}
	} else {
		add(f, "if (" condition() ") {", "if " choice)
		add_way(f, choice, 0)
		if (kind > 2) {
			add(f, "} else {")
			add_way(f, choice, 1)
		}
	}
	add(f, "}")
}

function make_helper(f) {
	add(f, "unsigned sum = x, i = " random(99) ";")
	add(f, arithmetic())
	add_choice(f)
	add(f, arithmetic())
	add(f, "return sum + i;")
}

function make_kernel(f, n, count, call) {
	add(f, "unsigned sum = 0;")
	add(f, "for (unsigned i = 0; i < n; i++) {")
	add(f, "x = x * 1103515245 + 12345;")
	count = 1 + random(3)
	call = random(count + 1)
	for (n = 0; n < count; n++) {
		if (random(3)) add(f, arithmetic())
		if (n == call) add(f, "sum += @" random(HELPERS) "(x);")
		add_choice(f)
	}
	add(f, arithmetic())
	add(f, "}")
	add(f, "return sum;")
}

function pick_line(f, pattern, n, found, count) {
	for (n = 1; n <= lines[f]; n++)
		if (text[f, n] ~ pattern) found[count++] = n
	return count ? found[random(count)] : 0
}

# The same text but for one line.
function make_sibling(f, n, parts) {
	for (n = 1; n <= lines[f - 1]; n++) {
		split(tags[f - 1, n], parts, " ")
		add(f, text[f - 1, n], parts[1] ~ /^c/ ? parts[1] "s " parts[2] : "")
	}
	n = pick_line(f, PLAIN)
	text[f, n] = "sum += x >> " (10 + random(9)) ";"
}

# The old version needs the edits too, to mark the lines that they replace.
function edit(f, kind, at, line, other) {
	kind = random(13)
	at = pick_line(f, PLAIN)
	line = "total ^= x + " (100 + random(900)) ";"
	if (kind <= 4 && !at) return
	if (kind <= 1) {
		insert(f, at, "+" line, "edit 0")
	} else if (kind == 2) {
		text[f, at] = "-" text[f, at]
		tags[f, at] = "edit 0"
	} else if (kind == 3) {
		text[f, at] = "-" text[f, at]
		tags[f, at] = "edit 0"
		insert(f, at, "+" line, "edit 0")
	} else if (kind == 4) {
		insert(f, at, "+}", "")
		insert(f, at, "+seen[" marks++ "] = 1;", "edit 0")
		insert(f, at, "+if (" condition() ") {", "edit 0")
	} else if (kind == 5) {
		for (other = random(3); other >= 0; other--)
			insert(f, 2, other == 1 ? "+" : "+/* remark " random(99) " */", "")
	} else if (kind == 6) {
		if (edited) names[f] = "new_" names[f]
	} else if (kind == 7) {
		other = random(4)
		if (edited && f >= HELPERS) places[f] += FUNCTIONS
		if (edited && f >= HELPERS && !other) homes[f] = 1 - homes[f]
	} else if (kind <= 9) {
		other = random(HELPERS)
		if (edited) inlined[other] = !inlined[other]
	} else if (kind == 10) {
		# A hint that changes the layout.
		at = pick_line(f, "^if")
		other = random(2)
		if (!at) return
		line = text[f, at]
		sub(/^if /, "+if (__builtin_expect(", line)
		sub(/ [{]$/, ", " other ")) {", line)
		text[f, at] = "-" text[f, at]
		tags[f, at] = "edit 0"
		insert(f, at, line, "edit 0")
	} else if (kind == 11) {
		other = random(2)
		if (edited) files[other] = "other" other ".c"
	} else if (f > HELPERS && sibling[f]) {
		# The work goes from one sibling to the other, and neither is renamed.
		idle[edited ? f - 1 : f] = 1
	}
}

function emit(file, line, tag) {
	print line >(dir "/" file)
	numbers[file]++
	if (tag != "" && tag !~ /^if/) print file, numbers[file], tag >(dir "/truth")
}

function emit_function(file, f, n, line, kind) {
	if (f < HELPERS)
		line = "static " (inlined[f] ? "inline __attribute__((always_inline))" : \
			"__attribute__((noinline))") " unsigned " names[f] "(unsigned x)"
	else
		line = "unsigned " names[f] "(unsigned n, unsigned x)"
	kind = (f < HELPERS ? "helper " : "kernel ") f
	emit(file, "")
	emit(file, line, kind)
	emit(file, "{", kind)
	for (n = 1; n <= lines[f]; n++) {
		line = text[f, n]
		if (line ~ (edited ? "^-" : "^[+]")) continue
		sub(/^[-+]/, "", line)
		if (match(line, /@[0-9]/)) sub(/@[0-9]/, names[substr(line, RSTART + 1, 1)], line)
		emit(file, "\t" line, tags[f, n])
		print file, numbers[file], kind >(dir "/truth")
	}
	emit(file, "}", kind)
}

function emit_program(f, home, place) {
	emit("helpers.h", "extern volatile unsigned seen[], total;")
	for (f = 0; f < HELPERS; f++) emit_function("helpers.h", f)
	for (home = 0; home < 2; home++) {
		emit(files[home], "#include \"helpers.h\"")
		for (place = 0; place < EDITS * FUNCTIONS; place++)
			for (f = HELPERS; f < FUNCTIONS; f++)
				if (homes[f] == home && places[f] == place) emit_function(files[home], f)
	}
	emit("main.c", "volatile unsigned seen[" marks "], total;")
	for (f = HELPERS; f < FUNCTIONS; f++) emit("main.c", "unsigned " names[f] "(unsigned, unsigned);")
	emit("main.c", "unsigned (*volatile kernels[])(unsigned, unsigned) = {")
	for (f = HELPERS; f < FUNCTIONS; f++) if (!idle[f]) emit("main.c", "\t" names[f] ",")
	emit("main.c", "\t0};")
	emit("main.c", "int main(int argc, char **argv)")
	emit("main.c", "{", "kernel main")
	emit("main.c", "\tfor (unsigned i = 0; kernels[i]; i++)", "kernel main")
	emit("main.c", "\t\ttotal += kernels[i](40, i + argc);")
	emit("main.c", "}", "kernel main")
}

BEGIN {
	HELPERS = 3
	FUNCTIONS = 10
	EDITS = 12
	PLAIN = "^(sum|total) [^@]*$"
	state = seed * 7919 + 1
	files[0] = "first.c"
	files[1] = "second.c"
	for (f = 0; f < FUNCTIONS; f++) {
		names[f] = (f < HELPERS ? "helper" : "kernel") f
		inlined[f] = random(2)
		places[f] = f
		sibling[f] = f > HELPERS && !sibling[f - 1] && random(2)
		homes[f] = sibling[f] ? homes[f - 1] : random(2)
		if (f < HELPERS) make_helper(f)
		else if (sibling[f]) make_sibling(f)
		else make_kernel(f)
	}
	for (n = 0; n < EDITS; n++) edit(random(FUNCTIONS))
	emit_program()
}
