-- What gives names to other resources: places, people, schedules, medicines and devices.

CREATE MACRO present_name(names) AS list_sort(list_transform(names, lambda one, place: {
    'former': coalesce(one.use IN ('old', 'maiden'), false) OR is_past(one.period),
    'use': coalesce(list_position(['official', 'usual', NULL, 'nickname'], one.use), 9), 'place': place,
    'name': coalesce(one.text, nullif(concat_ws(' ', one.given[1], one.family), ''))}))[1].name;

-- `part_of` and `provider` are references as they came, since what they name may come later.
CREATE TYPE entry AS STRUCT(
    aliases VARCHAR[], name VARCHAR, form VARCHAR, is_emergency BOOLEAN, part_of reference, provider reference,
    service VARCHAR, ingredients reference[]);

CREATE TABLE new_entries AS
    SELECT place, kind, id, status, meta.lastUpdated AS updated, patient, aliases_of(identifier) AS aliases,
           name, form, is_emergency, part_of, provider, service, ingredients
    FROM (
        SELECT 'Location' AS kind, place, id, status, meta, identifier, name, partOf AS part_of,
               meaning_of('location', physicalType) AS form,
               meaning_of('location', merged(type)) = 'emergency' AS is_emergency FROM Location
        UNION ALL BY NAME
        SELECT 'Practitioner' AS kind, place, id, status, meta, identifier, present_name(name) AS name FROM Practitioner
        UNION ALL BY NAME
        SELECT 'PractitionerRole' AS kind, place, id, status, meta, identifier, practitioner AS provider
        FROM PractitionerRole
        UNION ALL BY NAME
        SELECT 'HealthcareService' AS kind, place, id, status, meta, identifier, name FROM HealthcareService
        UNION ALL BY NAME
        SELECT 'Schedule' AS kind, place, id, status, meta, identifier,
               coalesce(label(specialty[1]), label(serviceCategory[1])) AS name, label(serviceType[1]) AS service,
               coalesce(first_of(actor, ['Location']), first_of(actor, ['HealthcareService'])) AS part_of,
               first_of(actor, ['Practitioner', 'PractitionerRole']) AS provider FROM Schedule
        UNION ALL BY NAME
        SELECT 'Medication' AS kind, place, id, status, meta, identifier,
               coalesce(words_of(code), list_filter(identifier, lambda one: suffix(one.system, 'name'))[1].value,
                        nullif(array_to_string(list_transform(ingredient, lambda one: label(one.itemCodeableConcept)),
                                               ' + '), ''),
                        label(code)) AS name,
               list_transform(ingredient, lambda one: one.itemReference) AS ingredients FROM Medication
        UNION ALL BY NAME
        SELECT 'Device' AS kind, place, id, status, meta, id_in(patient) AS patient,
               coalesce(words_of(type), deviceName[1].name, label(type)) AS name FROM Device);

-- Old stays and visits still refer to a place that was deleted, so its name is kept.
DELETE FROM new_entries WHERE status = 'deleted';

INSERT INTO fhir_reference BY NAME
    SELECT place, kind || '/' || id AS reference, patient, updated, to_json(
        row(aliases, name, form, is_emergency, part_of, provider, service, ingredients)::entry) AS details
    FROM new_entries WHERE NOT contains(id, '#') OR kind IN ('Location', 'Practitioner', 'HealthcareService');

CREATE TABLE directory AS
    FROM new_entries UNION ALL BY NAME
    SELECT kind, id, unnest(details::entry)
    FROM remembered(['Location', 'Practitioner', 'PractitionerRole', 'HealthcareService', 'Schedule', 'Medication',
                     'Device'])
    ANTI JOIN new_entries USING (kind, id);

INSERT INTO aliases SELECT kind, unnest(aliases), id FROM directory;

-- A mixture is named after its ingredients, and a role after who holds it.
UPDATE directory SET name = named.name FROM (
    SELECT own.kind, own.id, string_agg(coalesce(other.name, own.ref.display), ' + ' ORDER BY own.place) AS name
    FROM (SELECT *, id_of(other_kind, ref) AS other_id FROM (
        SELECT kind, id, unnest(refs) AS ref, generate_subscripts(refs, 1) AS place, other_kind FROM (
            SELECT *, coalesce(ingredients, [provider]) AS refs,
                   if(kind = 'Medication', kind, 'Practitioner') AS other_kind
            FROM directory WHERE name IS NULL AND kind IN ('Medication', 'PractitionerRole')))) own
    LEFT JOIN directory other ON other.kind = other_kind AND other.id = other_id
    GROUP BY ALL) named
WHERE directory.kind = named.kind AND directory.id = named.id;

-- Under each of its ids and identifiers. These columns' names must differ from any in a macro's arguments.
CREATE TABLE listed_names AS
    SELECT kind || '/' || unnest(list_append(aliases, id)) AS listed_as, name AS given_name FROM directory;
CREATE MACRO listed_name(address) AS (SELECT min(given_name) FROM listed_names WHERE listed_as = address);
CREATE MACRO name_of(wanted, r) AS coalesce(listed_name(wanted || '/' || coalesce(alias_in(r), id_in(r))), r.display);

-- Each location's unit and bed. A bed lies in a room or a unit, and a room in a unit, which lies in a building.
CREATE TABLE places AS
    WITH RECURSIVE locations AS (
        SELECT id, name, form, is_emergency, id_of('Location', part_of) AS parent, part_of.display AS parent_name
        FROM directory WHERE kind = 'Location'),
    upward AS (
        SELECT id AS place, 0 AS height, * FROM locations
        UNION ALL
        SELECT place, height + 1, below.parent, coalesce(up.name, below.parent_name), up.form, up.is_emergency,
               up.parent, up.parent_name
        FROM upward below LEFT JOIN locations up ON up.id = below.parent WHERE below.parent NOTNULL AND height < 8)
    SELECT place AS id, any_value(form) FILTER (height = 0) AS form, any_value(name) FILTER (height = 0) AS name,
           arg_min(name, (form IS DISTINCT FROM 'ward', height))
               FILTER (coalesce(form, '') NOT IN ('bed', 'room', 'site')) AS unit,
           arg_min(name, height) FILTER (form = 'room') AS room, arg_min(name, height) FILTER (form = 'bed') AS bed,
           arg_min(name, height) FILTER (form = 'site') AS site,
           bool_or(form IN ('ward', 'bed')) AS has_beds, bool_or(is_emergency) AS is_emergency,
           list(id) FILTER (height > 0) AS above
    FROM upward GROUP BY place;
