# Two ClickHouse shards of a cluster named hsdb, with their own configuration, on loopback only.
# $CLICKHOUSE_SERVER is the program.

fleet_files=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../tools/fleet" && pwd)

# Below the range from which the kernel picks ports.
free_port() {
	local port
	until port=$((10000 + SRANDOM % 20000)) && ! grep -q ":$(printf %04X "$port") " /proc/net/tcp*; do :; done
	echo "$port"
}

configure_shard() { # DIR PORT ALL-PORTS...
	mkdir -p "$1"
	cat >"$1/config.xml" <<-END
		<yandex>
		<listen_host>127.0.0.1</listen_host> <tcp_port>$2</tcp_port>
		<path>$1/data/</path> <mark_cache_size>268435456</mark_cache_size>
		<logger><level>information</level> <log>$1/log</log></logger>
		<users_config>config.xml</users_config>
		<profiles><default>
		<connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms>
		<background_pool_size>2</background_pool_size>
		</default></profiles>
		<quotas><default/></quotas>
		<users><default>
		<password/> <networks><ip>127.0.0.1</ip></networks> <profile>default</profile> <quota>default</quota>
		</default></users>
		<remote_servers><hsdb>
		$(printf '<shard><replica><host>127.0.0.1</host><port>%s</port></replica></shard>' "${@:3}")
		</hsdb></remote_servers>
		</yandex>
	END
}

# start_shard N: returns once it listens.
start_shard() {
	local dir=$SHARDS/$1 tick
	: >"$dir/log"
	(cd "$dir" && exec "$CLICKHOUSE_SERVER" --config-file="$dir/config.xml") >"$dir/output" 2>&1 3>&- &
	echo $! >"$dir/pid"
	disown
	for ((tick = 0; tick < 600; tick++)); do
		grep -q 'Ready for connections' "$dir/log" && return
		kill -0 $! || break
		sleep 0.1
	done
	cat "$dir/output" "$dir/log" >&2
	return 1
}

# stop_shard N: as in a crash. A clean end would wait for the other shard's connections.
stop_shard() {
	[[ -e $SHARDS/$1/pid ]] || return 0
	local pid
	pid=$(<"$SHARDS/$1/pid")
	rm "$SHARDS/$1/pid"
	kill -KILL "$pid"
	while grep -qs '^State:.[^Z]' "/proc/$pid"/task/*/status; do sleep 0.1; done
}

# start_shards DIR: with hsdb's schema. Sets CLIENT to the command that reaches the first.
start_shards() {
	local ports=("$(free_port)" "$(free_port)") shard
	export SHARDS=$1
	echo '<config/>' >"$1/client.xml"
	for shard in 1 0; do
		configure_shard "$1/$shard" "${ports[shard]}" "${ports[@]}"
		start_shard $shard || return
		export CLIENT="clickhouse-client --config-file $1/client.xml --host 127.0.0.1 --port ${ports[shard]}"
		$CLIENT --multiquery <"$fleet_files/schema.sql" || return
	done
}

stop_shards() {
	stop_shard 0
	stop_shard 1
}

# ask QUERY NAME=VALUE...: the answer to one of the shipped queries.
ask() {
	local query
	query=$("$fleet_files/fill" "$fleet_files/$1.sql" "${@:2}") && $CLIENT <<<"$query"
}
