-- Patients, and the links between the records of one person.

-- The medical record number in use, else an identifier of no stated type, such as the NHS number.
CREATE MACRO record_identifier(identifiers) AS list_sort(list_filter(list_transform(identifiers, lambda one, place: {
    'former': one.use IS NOT DISTINCT FROM 'old' OR is_past(one.period),
    'rank': CASE WHEN list_has_any(keys_of(one.type), ['mr', 'mrn', 'medical record number']) THEN 1
                 WHEN one.type IS NULL AND NOT regexp_matches(concat(one.system), 'us-ssn|\.113883\.4\.1$') THEN 2 END,
    'place': place, 'system': one.system, 'value': one.value}), lambda one: one.rank NOTNULL AND one.value NOTNULL))[1];

INSERT INTO aliases SELECT 'Patient', unnest(aliases_of(identifier)), id FROM Patient WHERE active IS NOT false;
INSERT INTO aliases SELECT kind, details ->> '$', id FROM remembered(['Patient']) ANTI JOIN Patient USING (id);
INSERT INTO fhir_reference BY NAME
    SELECT place, 'Patient/' || id AS reference, id AS patient, status, meta.lastUpdated AS updated,
           to_json(aliases_of([record_identifier(identifier)])[1]) AS details
    FROM Patient WHERE status = 'deleted' OR record_identifier(identifier) NOTNULL;

CREATE MACRO present_phone(contacts) AS list_sort(list_transform(
    list_filter(contacts, lambda one: one.system IN ('phone', 'sms') AND one.value NOTNULL
                                      AND one.use IS DISTINCT FROM 'old' AND NOT is_past(one.period)),
    lambda one, place: {'rank': one.rank, 'use': list_position(['mobile', 'home', NULL], one.use), 'place': place,
                        'value': one.value}))[1].value;

CREATE MACRO preferred_language(options) AS label(coalesce(
    list_filter(options, lambda one: one.preferred)[1], list_filter(options, lambda one: one.preferred IS NULL)[1],
    options[1]).language);

CREATE MACRO us_core(extensions, kind) AS list_any_value(list_sort(list_transform(
    list_filter(extensions, lambda one: suffix(one.url, kind))[1].extension,
    lambda part: {'coded': part.url <> 'text', 'words': coalesce(part.valueString, part.valueCoding.display)}))).words;

-- The latest admission or booking, by which all that the export says was so.
SET VARIABLE exported = (
    SELECT coalesce(arg_max(moment, instant(moment)), (current_date - 1)::VARCHAR) FROM (
        SELECT period.start AS moment FROM Encounter WHERE status IN ('in-progress', 'finished')
        UNION ALL SELECT created FROM Appointment UNION ALL SELECT getvariable('exported')));

-- A birth known only to its year or month is put in the middle of it. A death is put at the latest moment that it
-- can have been, so that it falls after the patient's stays and visits.
CREATE VIEW fhir_patient AS
    SELECT place, id, status, meta.lastUpdated AS updated, record_identifier(identifier).value AS record_number,
           present_name(name) AS name, gender, present_phone(telecom) AS phone,
           birthDate || CASE length(birthDate) WHEN 4 THEN '-07-01' WHEN 7 THEN '-15' ELSE '' END AS birth_date,
           CASE WHEN length(deceasedDateTime) >= 10 THEN deceasedDateTime
                WHEN deceasedBoolean OR deceasedDateTime NOTNULL THEN list_sort(list_transform([
                    CASE length(deceasedDateTime) WHEN 4 THEN deceasedDateTime || '-12-31'
                         WHEN 7 THEN last_day(try_cast(deceasedDateTime || '-01' AS DATE))::VARCHAR END,
                    meta.lastUpdated, getvariable('exported'), if(deceasedBoolean, known_death, NULL)],
                    lambda moment: {'at': instant(moment), 'written': moment}))[1].written END AS deceased_at,
           preferred_language(communication) AS language,
           name_of(coalesce(kind_in(generalPractitioner[1]), 'Practitioner'), generalPractitioner[1]) AS provider,
           us_core(extension, 'us-core-race') AS race, us_core(extension, 'us-core-ethnicity') AS ethnicity
    FROM Patient LEFT JOIN (SELECT patient_id AS id, deceased_at::VARCHAR AS known_death
                            FROM stored_patients) USING (id);

-- Either record may carry the link. A merged record that comes back, active and with none, was merged by mistake.
CREATE VIEW fhir_patient_link AS
    WITH links AS (
        SELECT place, id, meta.lastUpdated AS updated, one.type, id_of('Patient', one.other) AS other
        FROM (SELECT *, unnest(link) AS one FROM Patient) WHERE coalesce(kind_in(one.other), 'Patient') = 'Patient'),
    said AS (
        SELECT place, id, updated, other AS merged_into, 1 AS weight FROM links WHERE type = 'replaced-by'
        UNION ALL SELECT place, other, updated, id, 2 FROM links WHERE type = 'replaces'
        UNION ALL SELECT place, id, meta.lastUpdated, NULL, 3 FROM Patient
                  WHERE active IS NOT false AND id IN (SELECT patient_id FROM stored_patients
                                                       WHERE merged_into NOTNULL))
    SELECT * EXCLUDE (weight) FROM said
    WHERE id IS DISTINCT FROM merged_into AND id NOT IN (SELECT id FROM Patient WHERE status = 'deleted')
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY weight, place) = 1;

CREATE TYPE cover AS STRUCT(payer VARCHAR, period period, rank INTEGER);

CREATE TABLE new_covers AS
    SELECT place, id, id_of('Patient', beneficiary) AS patient, meta.lastUpdated AS updated,
           if(status IN ('deleted', 'entered-in-error', 'draft'), 'deleted', NULL) AS status,
           to_json(row(coalesce(payor[1].display, label(type)), period, "order")::cover) AS details
    FROM Coverage;
INSERT INTO fhir_reference BY NAME SELECT * EXCLUDE (id), 'Coverage/' || id AS reference FROM new_covers;

CREATE TABLE covers AS
    SELECT patient AS covered, cover.payer AS cover_name, cover.rank AS cover_rank,
           coalesce(left(cover.period.start, 10), '') AS first_day,
           coalesce(left(cover.period.end, 10), '9') AS last_day
    FROM (SELECT patient, details::cover AS cover FROM (
        SELECT patient, details FROM new_covers WHERE status IS NULL
        UNION ALL SELECT patient, details FROM remembered(['Coverage']) ANTI JOIN new_covers USING (id)));

-- The first payer of a patient on a day.
CREATE MACRO payer_of(person, moment) AS (
    SELECT arg_min(cover_name, (cover_rank, cover_name)) FROM covers
    WHERE covered = person AND left(moment, 10) BETWEEN first_day AND last_day);
