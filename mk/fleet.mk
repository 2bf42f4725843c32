# Tests and a benchmark on two ClickHouse shards.

CLICKHOUSE_SERVER ?= $(abspath $(BUILD))/clickhouse/usr/sbin/clickhouse-server

.PHONY: test-fleet bench-fleet clickhouse-client

clickhouse-client:
	tools/setup/install-packages test fleet

# Only unpacked: installing it would start a service that lets anyone in from anywhere.
%/clickhouse/usr/sbin/clickhouse-server: | clickhouse-client
	mkdir -p $*/clickhouse
	cd $*/clickhouse && apt-get -qq download clickhouse-server && dpkg-deb --extract ./*.deb .

test-fleet: $(BUILD)/hsdb $(BUILD)/tests/tools/mkperf $(CLICKHOUSE_SERVER) clickhouse-client
	BUILD=$(abspath $(BUILD)) CLICKHOUSE_SERVER=$(CLICKHOUSE_SERVER) tests/run tests/fleet/*.bats

bench-fleet: $(BUILD)/hsdb $(CLICKHOUSE_SERVER) clickhouse-client
	CLICKHOUSE_SERVER=$(CLICKHOUSE_SERVER) tools/bench/fleet $(BUILD)/hsdb
