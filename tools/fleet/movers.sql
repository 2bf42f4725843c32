-- The 20 chains or functions whose events per recording moved most between two runs, for each
-- value of one meta key. The growth is unscaled, and in percent of the old run's total.
--   old, new  tags
--   kind      chain or function
--   event     as `hsdb list` prints it
--   by        a meta key such as host, or nothing for the whole fleet
SELECT part, argMax(label, (is_new, spent)) AS what,
    lower(hex(reverse(toFixedString(reinterpretAsString(argMax(key, (is_new, spent))), 8)))) AS id,
    round(100 * sumIf(spent / old_total, NOT is_new), 2) AS old_hits,
    round(100 * sumIf(spent / new_total, is_new), 2) AS new_hits,
    round(100 * sum(if(is_new, spent * old_count / new_count, -spent) / old_total), 2) AS growth
FROM (
    SELECT * FROM (
        SELECT part, is_new, key, build, sum(events) AS spent
        FROM (
            SELECT recording, key, build, events FROM hsdb.costs FINAL
            WHERE kind = {kind:String} AND tag IN ({old:String}, {new:String})
        ) AS costs ALL INNER JOIN (
            SELECT recording, tag = {new:String} AS is_new,
                arrayFirst(pair -> position(pair, concat({by:String}, '=')) = 1, meta) AS part
            FROM hsdb.recordings FINAL
            WHERE event = {event:String} AND tag IN ({old:String}, {new:String})
        ) AS listed USING (recording)
        GROUP BY part, is_new, key, build
    ) AS sums ALL INNER JOIN (
        SELECT arrayFirst(pair -> position(pair, concat({by:String}, '=')) = 1, meta) AS part,
            countIf(tag = {old:String}) AS old_count, sumIf(events, tag = {old:String}) AS old_total,
            countIf(tag = {new:String}) AS new_count, sumIf(events, tag = {new:String}) AS new_total
        FROM hsdb.recordings FINAL WHERE event = {event:String}
        GROUP BY part HAVING old_count > 0 AND new_count > 0
    ) AS totals USING (part)
) AS parts ALL INNER JOIN (
    -- Of the series that a member is in, the one that has most members in the two runs.
    SELECT member.1 AS key, member.2 AS build, argMax(series, (length(members), series)) AS chosen,
        any(member.3) AS label
    FROM (
        SELECT series, groupUniqArray((key, build, name)) AS members FROM hsdb.series
        WHERE (kind, key, build) GLOBAL IN (
            SELECT kind, key, build FROM hsdb.costs
            WHERE kind = {kind:String} AND tag IN ({old:String}, {new:String}))
        GROUP BY series
    ) AS grouped ARRAY JOIN members AS member
    GROUP BY key, build
) AS paired USING (key, build)
GROUP BY part, chosen
ORDER BY part, abs(growth) DESC, what, id
LIMIT 20 BY part
SETTINGS skip_unavailable_shards = 0
