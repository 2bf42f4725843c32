-- hsdb's tables. Run this on every shard of a cluster named hsdb: clickhouse-client -n <schema.sql
-- Equal rows land on one shard and replace each other there, so queries say FINAL.

CREATE DATABASE IF NOT EXISTS hsdb;

-- One event of one recording. Costs count only once their recording is here.
CREATE TABLE IF NOT EXISTS hsdb.recordings_shard (
    tag String,
    event String,
    processor String,
    recording UInt64,
    fingerprint UInt64,  -- of its samples
    ingested_at UInt64,  -- seconds since 1970
    sequence UInt64,     -- the run's place in its host's database
    date UInt64,         -- the run's, in seconds since 1970
    software UInt8,      -- made by the software recorder
    period UInt64,
    frequency UInt64,
    stack_mode UInt8,    -- 1 if it has chains
    stack_depth UInt32,
    samples UInt64,
    events UInt64,
    meta Array(String)   -- each KEY=VALUE; the first is the host
) ENGINE = ReplacingMergeTree ORDER BY (tag, event, fingerprint);

-- What a chain or function cost in one recording. All figures add up.
CREATE TABLE IF NOT EXISTS hsdb.costs_shard (
    kind Enum8('chain' = 0, 'function' = 1),
    tag String,
    key UInt64,          -- a chain's id, or a hash of a function's module and name
    build UInt64,        -- of the modules that hold its code
    recording UInt64,
    events Float64,
    samples Float64,
    timed UInt64,        -- sightings with cycles
    cycles UInt64,       -- their sum
    squares UInt64       -- and the sum of their squares
) ENGINE = ReplacingMergeTree ORDER BY (kind, key, build, recording);

-- hsdb's pairing: a series is one chain or function through shifted lines, edits and renames.
-- Databases that start at different builds give it different numbers; those share members.
CREATE TABLE IF NOT EXISTS hsdb.series_shard (
    kind Enum8('chain' = 0, 'function' = 1),
    name String,         -- a chain's first and last site, or a function without clone suffixes
    symbol String,       -- a function's linkage name
    dso String,          -- a function's module
    previous String,     -- the tag of the run that `edits` and `status` compare with
    key UInt64,
    build UInt64,
    series UInt64,
    edits Array(Array(String)),  -- each is side, line, function, file and text
    status Enum8('same' = 0, 'moved' = 1, 'changed' = 2)
) ENGINE = ReplacingMergeTree ORDER BY (kind, key, build, series, previous);

CREATE TABLE IF NOT EXISTS hsdb.recordings AS hsdb.recordings_shard
ENGINE = Distributed(hsdb, hsdb, recordings_shard, fingerprint);

CREATE TABLE IF NOT EXISTS hsdb.costs AS hsdb.costs_shard
ENGINE = Distributed(hsdb, hsdb, costs_shard, intHash64(recording));

CREATE TABLE IF NOT EXISTS hsdb.series AS hsdb.series_shard
ENGINE = Distributed(hsdb, hsdb, series_shard, key);
