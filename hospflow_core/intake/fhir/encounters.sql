-- Encounters: which of them are stays, and which are still to come.

CREATE TYPE ranked AS STRUCT(condition VARCHAR, rank INTEGER);
CREATE TYPE visit AS STRUCT(
    aliases VARCHAR[], start VARCHAR, finish VARCHAR, moves move[], diagnoses ranked[], planned_for VARCHAR,
    may_be_admitted BOOLEAN);

-- A stay that another kind of file brought is known too.
CREATE TABLE earlier_encounters AS
    WITH known AS (SELECT id, patient, stay, unnest(details::visit) FROM remembered(['Encounter']))
    FROM known UNION ALL BY NAME
    SELECT stay_id AS id, stay_id AS stay, any_value(patient_id) AS patient, min(admitted_at)::VARCHAR AS start,
           max(discharged_at)::VARCHAR AS finish
    FROM stored_stays ANTI JOIN known ON id = stay_id GROUP BY stay_id;

INSERT INTO aliases SELECT 'Encounter', unnest(aliases_of(identifier)), id FROM Encounter;
INSERT INTO aliases SELECT 'Encounter', unnest(aliases), id FROM earlier_encounters ANTI JOIN Encounter USING (id);

CREATE MACRO periods_as(history, wanted) AS
    list_transform(list_filter(history, lambda one: one.status = wanted), lambda one: one.period);
CREATE MACRO extended(extensions, name) AS
    list_filter(extensions, lambda one: suffix(one.url, name))[1].valueDateTime;

-- Each use has its own ranks. The principal diagnosis is the one at discharge, not at admission.
CREATE MACRO authority_of(diagnosis) AS CASE
    WHEN diagnosis.rank IS NULL THEN NULL
    WHEN list_has_any(keys_of(diagnosis.use), ['billing', 'dd', 'final', 'discharge']) THEN 1
    WHEN list_has_any(keys_of(diagnosis.use), ['ad', 'cc', 'pre-op', 'admitting', 'working']) THEN 3
    ELSE 2 END;

-- Of those who have attended, the one who still does, or else the last.
CREATE MACRO attender_in(participants) AS list_sort(list_transform(
    list_filter(participants, lambda one: list_contains(keys_of(merged(one.type)), 'atnd')),
    lambda one: {'current': one.period.end IS NULL, 'since': coalesce(instant(one.period.start), '-infinity'),
                 'who': one.individual}))[-1].who;

-- What each encounter says by itself.
CREATE TABLE described AS
    WITH classed AS (
        SELECT *, meta.lastUpdated AS updated,
               meaning_of('class', coded([class])) AS by_class,
               meaning_of('class', merged(type)) AS by_type,
               meaning_of('class', coded(codings_in(merged(type), 'patient-class'))) AS by_patient_class,
               status IN ('arrived', 'triaged', 'in-progress', 'onleave')
                   AND instant(period.end) > instant(updated) AS end_is_expected,
               list_min(list_transform(diagnosis, lambda one: authority_of(one))) AS authority,
               attender_in(participant) AS attender
        FROM Encounter)
    SELECT place, id, status, updated, by_patient_class, routes.* EXCLUDE (id), aliases_of(identifier) AS aliases,
           id_of('Patient', subject) AS patient, id_of('Encounter', partOf) AS part_of,
           coalesce(period.start, periods_as(statusHistory, 'in-progress')[1].start, dated[1].moved_at) AS start,
           CASE WHEN end_is_expected THEN NULL
                WHEN period.end NOTNULL OR status <> 'finished' THEN period.end
                ELSE coalesce(
                    periods_as(statusHistory, 'finished')[1].start, periods_as(statusHistory, 'in-progress')[-1].end,
                    left_at, later_by(period.start, minutes_in(length)),
                    if(minutes_between(period.start, updated) BETWEEN 0 AND 30 * 1440, updated, NULL)) END AS finish,
           coalesce(extended(extension, '.plannedEndDate'), if(end_is_expected, period.end, NULL)) AS expected_end,
           coalesce(extended(extension, '.plannedStartDate'), period.start) AS expected_start,
           periods_as(statusHistory, 'planned')[1].start AS booked_at,
           -- Epic calls any hospital visit an admission, and gives the patient class as one of its types.
           CASE WHEN by_class <> 'inpatient' THEN by_class
                ELSE coalesce(by_patient_class, if(by_type IN ('inpatient', 'observation'), by_type, NULL), by_class)
                END AS declared,
           concat_ws('|', class.system, class.code) || coalesce(' (' || class.display || ')', '') AS written_class,
           hospitalization NOTNULL AS was_admitted,
           coalesce(meaning_of('priority', priority),
                    meaning_of('priority', coded(codings_in(merged(type), 'admission-type'))),
                    label(priority)) AS priority,
           coalesce(meaning_of('disposition', hospitalization.dischargeDisposition),
                    label(hospitalization.dischargeDisposition)) AS disposition,
           label(serviceType) AS service, label(reasonCode[1]) AS reason,
           name_of(coalesce(kind_in(attender), 'Practitioner'), attender) AS attending,
           list_transform(diagnosis, lambda one:
               row(id_in(one.condition), if(authority_of(one) = authority, one.rank, NULL))::ranked) AS diagnoses
    FROM classed LEFT JOIN routes USING (id);

-- And beside what earlier imports said of it.
CREATE TABLE new_encounters AS
    SELECT own.*,
           CASE WHEN declared IN ('inpatient', 'observation') THEN declared
                WHEN by_patient_class IN ('inpatient', 'observation') THEN by_patient_class
                WHEN by_patient_class NOTNULL OR NOT was_admitted THEN NULL
                -- Servers class an admission through the emergency department in many ways, so a ward bed counts too.
                WHEN earlier.stay = id AND id IN (SELECT id FROM whereabouts WHERE is_unknown) THEN 'inpatient'
                WHEN has_beds AND (declared IS DISTINCT FROM 'outpatient'
                                   OR left(coalesce(own.finish, updated), 10) > left(own.start, 10))
                THEN 'inpatient' END AS patient_class,
           CASE WHEN status = 'planned' THEN expected_start
                ELSE coalesce(earlier.planned_for, if(booked_at IS NULL, NULL, expected_start)) END AS planned_for,
           -- An id must not replace the name of a unit that was stored before locations were remembered.
           CASE WHEN earlier.stay = id AND earlier.moves IS NULL
                     AND id IN (SELECT id FROM whereabouts WHERE is_nameless INTERSECT SELECT stay_id FROM stored_moves)
                THEN NULL
                WHEN present IS NULL THEN dated
                WHEN present.unit = dated[-1].unit AND dated[-1].bed IS NULL THEN followed_by(dated, present, NULL)
                WHEN dated NOTNULL THEN if(is_active AND left_at NOTNULL, followed_by(dated, present, left_at), dated)
                WHEN len(earlier.moves) > 0 THEN followed_by(
                    earlier.moves, present, coalesce(later_by(own.finish, -1), updated, getvariable('exported')))
                WHEN own.start NOTNULL THEN [row(own.start, present.unit, present.bed)::move] END AS moves,
           status IN ('arrived', 'triaged', 'in-progress') AND declared = 'emergency' AS may_be_admitted
    FROM described own LEFT JOIN earlier_encounters earlier USING (id);

-- An encounter's stay is the outermost one that it is part of, or else itself. A newborn's is part of the mother's,
-- and is a stay of its own.
CREATE TABLE encounters AS
    WITH RECURSIVE known AS (
        SELECT id, patient, part_of, start, finish, moves, diagnoses, may_be_admitted, CASE
            WHEN status IN ('planned', 'cancelled', 'entered-in-error', 'deleted') THEN NULL
            WHEN status = 'finished' AND finish IS NULL THEN NULL
            WHEN patient_class NOTNULL THEN id END AS stay
        FROM new_encounters
        UNION ALL BY NAME
        SELECT id, patient, start, finish, moves, diagnoses, may_be_admitted, stay
        FROM earlier_encounters ANTI JOIN new_encounters USING (id)),
    upward AS (
        SELECT id, patient, part_of, stay, 0 AS height FROM known
        UNION ALL
        SELECT below.id, below.patient, up.part_of, up.stay, height + 1
        FROM upward below JOIN known up ON up.id = below.part_of
        WHERE height < 8 AND coalesce(up.patient = below.patient, true))
    SELECT known.* REPLACE (outermost.stay AS stay)
    FROM known JOIN (SELECT id, arg_max(stay, height) AS stay FROM upward GROUP BY id) outermost USING (id);

-- Where a stay lists no places, its parts' are its own.
UPDATE encounters SET moves = NULL
    WHERE stay IS NULL OR stay <> id AND stay IN (SELECT id FROM encounters WHERE moves NOTNULL);

INSERT INTO fhir_reference BY NAME
    SELECT place, 'Encounter/' || id AS reference, own.patient, stay, status, updated,
           to_json(row(aliases, own.start, own.finish, known.moves, own.diagnoses, planned_for,
                       own.may_be_admitted)::visit) AS details
    FROM new_encounters own JOIN encounters known USING (id);

INSERT INTO notices
    SELECT format('Encounters of the unknown class {}, left out: {:,}. Map it under [codes.class] in a profile.',
                  left(written_class, 120), count(*))
    FROM new_encounters WHERE declared IS NULL AND patient_class IS NULL AND written_class <> ''
    GROUP BY written_class ORDER BY count(*) DESC, written_class LIMIT 10;

CREATE VIEW fhir_encounter AS
    SELECT place, id, status, updated, stay, own.patient, own.start, own.finish, patient_class, priority, service,
           reason, disposition, attending, own.moves[-1].unit AS unit, own.moves[-1].bed AS bed,
           payer_of(own.patient, own.start) AS payer
    FROM new_encounters own JOIN encounters USING (id);

-- A move that an encounter no longer lists was cancelled or corrected.
CREATE VIEW fhir_encounter_location AS
    WITH listed AS (
        SELECT place, updated, stay, unnest(known.moves, recursive := true), 'listed' AS status
        FROM new_encounters JOIN encounters known USING (id)),
    before AS (
        SELECT place, updated, stay, unnest(earlier.moves, recursive := true), 'deleted' AS status
        FROM new_encounters JOIN earlier_encounters earlier USING (id))
    FROM listed UNION ALL
    FROM before ANTI JOIN listed ON listed.stay = before.stay AND instant(listed.moved_at) = instant(before.moved_at);

CREATE VIEW fhir_encounter_planned AS
    SELECT place, id, status, updated, planned_for, booked_at, stay, service, reason,
           coalesce(own.moves[1].unit, present.unit) AS unit,
           CASE WHEN status = 'cancelled' THEN coalesce(updated, getvariable('exported')) END AS cancelled_at
    FROM new_encounters own JOIN encounters USING (id)
    WHERE planned_for NOTNULL AND (patient_class NOTNULL OR status IN ('deleted', 'entered-in-error'));
