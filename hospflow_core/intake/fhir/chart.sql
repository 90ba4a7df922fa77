-- What all that is charted shares: finding its stay, and the columns of an event.

-- A fact that names no encounter of a stay belongs to the stay during which it happened.
CREATE TABLE spans AS
    WITH stays AS (
        SELECT id, patient, instant(start) AS since, coalesce(instant(finish), 'infinity') AS until, finish
        FROM encounters WHERE stay = id AND since NOTNULL
        QUALIFY until > coalesce(max(instant(finish)) OVER (
            PARTITION BY patient ORDER BY since, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), '-infinity'))
    SELECT id, patient, since, least(until, lead(since) OVER (PARTITION BY patient ORDER BY since, id)) AS until
    FROM stays;

-- Rows with an `encounter`, a `subject` and a `start`, each with its `stay`. An encounter not yet seen may be one,
-- and an emergency visit that is still going on may become one.
CREATE MACRO with_stays(rows) AS TABLE
    SELECT own.* EXCLUDE (encounter, subject, encounter_id, known_stay, patient), coalesce(known_stay, spans.id) AS stay
    FROM (SELECT referring.*,
                 coalesce(known.stay, if(known.id IS NULL OR may_be_admitted, encounter_id, NULL)) AS known_stay,
                 id_of('Patient', if(known_stay IS NULL, subject, NULL)) AS patient
          FROM (SELECT *, id_of('Encounter', encounter) AS encounter_id FROM query_table(rows)) referring
          LEFT JOIN encounters known ON known.id = encounter_id) own
    LEFT JOIN spans ON spans.patient = own.patient AND instant(own.start) >= since AND instant(own.start) < until;

-- Every `fhir_event_…` view has these columns. `fate` says why a row is no event.
CREATE TABLE no_events (
    place BIGINT, event_id VARCHAR, updated VARCHAR, fate VARCHAR, stay VARCHAR, start VARCHAR, finish VARCHAR,
    recorded VARCHAR, kind VARCHAR, name VARCHAR, value VARCHAR, unit VARCHAR, route VARCHAR);
CREATE MACRO events_of(rows) AS TABLE FROM no_events UNION ALL BY NAME FROM with_stays(rows);

CREATE MACRO is_void(status) AS status IN ('deleted', 'entered-in-error');
-- The kind and name under which the profile lists a code, such as LOINC's for potassium.
CREATE MACRO event_named(c) AS listing(['lab', 'vital', 'assessment', 'plan', 'device'], c);
CREATE MACRO route_of(c) AS coalesce(meaning_of('route', c), label(c));
CREATE MACRO medicine(c, r) AS coalesce(words_of(c), name_of('Medication', r), label(c));

-- Each change of an encounter's planned end is an event of its own.
CREATE VIEW fhir_event_expected_end AS
    FROM no_events UNION ALL BY NAME
    SELECT place, 'Encounter/' || id || '/' || left(expected_end, 10) AS event_id, updated, stay, 'plan' AS kind,
           'expected discharge date' AS name, left(expected_end, 10) AS value,
           coalesce(updated, getvariable('exported')) AS start
    FROM new_encounters JOIN encounters USING (id)
    WHERE expected_end NOTNULL AND stay = id AND new_encounters.finish IS NULL
        AND left(expected_end, 10) IS DISTINCT FROM (
        SELECT arg_max(value, occurred_at) FROM stored_events WHERE stay_id = id AND kind = 'plan'
            AND event_id LIKE 'Encounter/%');
