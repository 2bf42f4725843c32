-- A chain's or a function's events and hits in each run, for each value of one meta key.
--   of     a chain's id in full, or a function's name
--   event  as `hsdb list` prints it
--   by     a meta key such as host, or nothing for the whole fleet
SELECT part, tag, count() AS recordings, round(sum(spent)) AS its_events,
    round(100 * sum(spent) / sum(total), 2) AS hits,
    round(sum(all_cycles) / sum(all_timed), 1) AS mean_cycles
FROM (
    SELECT recording, tag, ingested_at, sequence, events AS total,
        arrayFirst(pair -> position(pair, concat({by:String}, '=')) = 1, meta) AS part
    FROM hsdb.recordings FINAL WHERE event = {event:String}
) AS listed ALL LEFT JOIN (
    SELECT recording, sum(events) AS spent, sum(cycles) AS all_cycles, sum(timed) AS all_timed
    FROM hsdb.costs FINAL
    WHERE (kind, key, build) GLOBAL IN (
        SELECT kind, key, build FROM hsdb.series WHERE series GLOBAL IN (
            SELECT series FROM hsdb.series
            WHERE kind = 'function' AND name = {of:String}
                OR kind = 'chain' AND key = reinterpretAsUInt64(reverse(unhex({of:String})))))
    GROUP BY recording
) AS sums USING (recording)
GROUP BY part, tag
ORDER BY part, min(ingested_at), max(sequence), tag
SETTINGS skip_unavailable_shards = 0
