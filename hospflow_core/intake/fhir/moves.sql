-- Where each encounter's patient lay, as a list of moves.

CREATE TYPE move AS STRUCT(moved_at VARCHAR, unit VARCHAR, bed VARCHAR);

-- Each entry of an encounter's `location`. Epic lists the unit, the room and the bed apart. Oracle gives one entry,
-- displayed as "site, building, unit, room, bed".
CREATE TABLE whereabouts AS
    WITH entries AS (
        SELECT e.id, turn, entry.period.start AS since, entry.period.end AS until, entry.status, places AS known,
               coalesce(meaning_of('location', entry.physicalType), places.form) AS form,
               places.id IS NULL AS is_unknown, is_unknown AND entry.location.display IS NULL AS is_nameless,
               coalesce(places.name, entry.location.display, id_in(entry.location)) AS name,
               CASE WHEN is_unknown AND len(string_split(entry.location.display, ', ')) >= if(is_oracle, 3, 5)
                    THEN string_split(entry.location.display, ', ') END AS path
        FROM (SELECT *, id_of('Location', entry.location) AS location_id FROM (
            SELECT id, unnest(location) AS entry, generate_subscripts(location, 1) AS turn,
                   status = 'planned' AS is_planned,
                   contains(type::VARCHAR, '/codeSet/') AS is_oracle FROM Encounter)) e
        LEFT JOIN places ON places.id = location_id
        WHERE coalesce(entry.status, '') NOT IN ('planned', 'reserved') OR is_planned)
    SELECT id, turn, since, until, status, is_unknown, is_nameless, known.id AS location, known.above,
           coalesce(path[3], CASE WHEN form IN ('bed', 'room') THEN nullif(known.unit, name)
                                  WHEN form IS DISTINCT FROM 'site' THEN coalesce(known.unit, name) END) AS unit,
           coalesce(path[4], known.room, if(form = 'room', name, NULL)) AS room,
           coalesce(path[5], known.bed, if(form = 'bed', name, NULL)) AS bed,
           coalesce(known.site, name) AS site,
           coalesce(form IN ('ward', 'bed') OR known.has_beds OR len(path) >= 5, false) AS has_beds,
           coalesce(known.is_emergency OR regexp_matches(unit, '\b(emergency|ed|er|a&e)\b', 'i')
                    AND NOT regexp_matches(unit, 'obs|surg|medic(al|ine) |admis|assess|ward', 'i'),
                    false) AS is_emergency
    FROM entries;

INSERT INTO notices
    SELECT format('Locations that no export has named, shown by their ids: {:,}. Export Location too.',
                  count(DISTINCT site))
    FROM whereabouts WHERE is_nameless HAVING count(*) > 0;

-- The entries that begin together are one move. Of those with no time, only the present ones say anything.
CREATE TABLE stops AS
    WITH entries AS (
        SELECT *, coalesce(list_contains(flatten(list(above) OVER (PARTITION BY id)), location), false) AS is_around
        FROM whereabouts
        QUALIFY since NOTNULL OR status IS DISTINCT FROM 'completed'
                OR turn = max(turn) OVER (PARTITION BY id)
                    AND bool_and(concat(status, since) = 'completed') OVER (PARTITION BY id)),
    grouped AS (
        SELECT id, since, arg_max(until, instant(until)) AS until, bool_or(status = 'active') AS is_active,
               arg_min({'unit': unit, 'is_emergency': is_emergency},
                       (is_emergency, is_around, status IS DISTINCT FROM 'active', NOT has_beds,
                        if(has_beds, -turn, turn)))
                   FILTER (unit NOTNULL) AS best,
               arg_max({'unit': unit, 'room': room, 'bed': bed}, (bed NOTNULL, turn))
                   FILTER (coalesce(bed, room) NOTNULL AND NOT is_emergency) AS berth,
               arg_min(site, turn) AS site, bool_or(has_beds) AS has_beds
        FROM entries GROUP BY id, since)
    SELECT *, CASE WHEN berth.unit IS NULL OR berth.unit = best.unit THEN
        if(regexp_matches(berth.bed, '\d'), berth.bed, nullif(concat_ws(' ', berth.room, berth.bed), '')) END AS bed
    FROM grouped;

-- A bed that names no unit is in the last one named. With no unit at all, the site stands in.
CREATE TABLE routes AS
    WITH filled AS (
        SELECT *, coalesce(
            if(since IS NULL OR bed IS NULL, NULL,
               last_value(best IGNORE NULLS) OVER (PARTITION BY id ORDER BY instant(since))),
            best, if(bed IS NULL, NULL, last_value(best IGNORE NULLS) OVER whole),
            CASE WHEN count(best) OVER whole = 0 THEN {'unit': site, 'is_emergency': false} END) AS spot
        FROM stops
        WINDOW whole AS (PARTITION BY id ORDER BY instant(since)
                         ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))
    SELECT id, list(row(since, spot.unit, bed)::move ORDER BY instant(since)) FILTER (since NOTNULL) AS dated,
           any_value(row(NULL, spot.unit, bed)::move) FILTER (since IS NULL) AS present,
           bool_or(is_active) FILTER (since IS NULL) AS is_active, bool_or(has_beds) AS has_beds,
           arg_max_null(until, instant(since)) AS left_at
    FROM filled WHERE NOT spot.is_emergency AND spot.unit NOTNULL GROUP BY id;

-- An entry with no time gives only the present place. Where that has changed since the last import, the patient moved.
CREATE MACRO followed_by(moves, present, moment) AS CASE
    WHEN (moves[-1].unit, moves[-1].bed) = (present.unit, coalesce(present.bed, moves[-1].bed)) THEN moves
    WHEN instant(moment) > instant(moves[-1].moved_at)
        THEN list_append(moves, row(moment, present.unit, present.bed)::move)
    ELSE list_append(moves[:-2], row(moves[-1].moved_at, present.unit, present.bed)::move) END;
