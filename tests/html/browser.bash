# Runs a suite of checks in a page of `hsdb html`. The suites of NAME.bats are in NAME.js.

find_chromium() {
	CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v chromium-browser || true)}
	export CHROMIUM
	[[ $CHROMIUM ]] || skip "chromium is not on PATH, and CHROMIUM is not set"
}

# page_with_suite SUITE [HTML-OPTION...]: writes $PAGE, with ./expected.json as `expected`.
page_with_suite() {
	PAGE=$BATS_TEST_TMPDIR/page.html
	hsdb html -o "$PAGE" "${@:2}"
	{
		echo "<script type=\"module\">const expected = $(sed 's/</\\u003c/g' expected.json);"
		sed 's,</,<\\/,g' "$BATS_TEST_DIRNAME/reader.js" "${BATS_TEST_FILENAME%.bats}.js"
		echo "runSuite(SUITES.$1);</script>"
	} >>"$PAGE"
}

has_passed() {
	echo "$1"
	[[ $1 =~ ^result:\ passed\ [1-9][0-9]*\ checks$ ]]
}

# drive SUITE FRAGMENT [HTML-OPTION...]. No window is as narrow as a phone, so the page is in a
# frame, $WIDTH wide.
drive() {
	local flags=() window=$BATS_TEST_TMPDIR/window.html
	page_with_suite "$1" "${@:3}"
	cat >"$window" <<-END
		<script>onmessage = ({ data }) => { document.querySelector("output").textContent = data; };</script>
		<iframe src="page.html$2" width="${WIDTH:-1260}" height="800" onload="this.focus()"></iframe><output></output>
	END
	((EUID)) || flags+=(--no-sandbox)
	has_passed "$(timeout 120 "$CHROMIUM" --headless --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync "${flags[@]}" \
		--user-data-dir="$BATS_TEST_TMPDIR/profile" --window-size=1280,900 \
		--virtual-time-budget=20000 --dump-dom "file://$window" 2>"$BATS_TEST_TMPDIR/log" |
		grep -o 'result: [^<]*')"
}

# drive_firefox SUITE [HTML-OPTION...]: the result comes through dump(), and the page closes itself.
drive_firefox() {
	local firefox profile=$BATS_TEST_TMPDIR/profile
	firefox=$(command -v firefox-esr || command -v firefox) || skip "firefox is not on PATH"
	page_with_suite "$@"
	mkdir "$profile"
	# Offline, and without the services that would call home.
	printf 'user_pref("%s", %s);\n' browser.dom.window.dump.enabled true dom.allow_scripts_to_close_windows true \
		focusmanager.testmode true network.dns.disabled true network.captive-portal-service.enabled false \
		network.connectivity-service.enabled false datareporting.policy.dataSubmissionEnabled false \
		browser.aboutwelcome.enabled false browser.preonboarding.enabled false \
		browser.startup.homepage_override.mstone '"ignore"' >"$profile/user.js"
	has_passed "$(timeout 120 "$firefox" --headless --offline --no-remote --profile "$profile" "file://$PAGE" \
		2>"$BATS_TEST_TMPDIR/log" | grep '^result: ')"
}
