-- Results, vital signs and assessments.

CREATE MACRO pressure(parts, loinc, words) AS list_filter(parts, lambda part:
    list_contains(list_transform(part.code.coding, lambda one: one.code), loinc)
    OR regexp_matches(words_of(part.code), words, 'i'))[1].valueQuantity;

CREATE VIEW observations AS
    SELECT *, 'Observation/' || id AS event_id, meta.lastUpdated AS updated, issued AS recorded,
           coalesce(effectiveDateTime, effectiveInstant, effectivePeriod.start, issued) AS start,
           if(is_void(status) OR status = 'cancelled', 'withdrawn', NULL) AS fate,
           pressure(component, '8480-6', '^systolic') AS systolic,
           amount(systolic) || '/' || amount(pressure(component, '8462-4', '^diastolic')) AS both_pressures,
           coalesce(amount(valueQuantity), label(valueCodeableConcept), valueString, valueInteger, valueBoolean,
                    valueDateTime) AS own_value
    FROM Observation;

-- A blood pressure is one value, such as 120/80. Any other component is an event of its own.
CREATE VIEW components AS
    SELECT place, event_id || '/' || coalesce(list_min(list_transform(part.code.coding, lambda one: one.code)),
                                              part.code.text) AS event_id,
           updated, fate, encounter, subject, start, recorded, category, part.code, part.valueQuantity AS quantity,
           coalesce(amount(part.valueQuantity), label(part.valueCodeableConcept), part.valueString, part.valueInteger,
                    part.valueBoolean, part.valueDateTime) AS value, label(code) AS whole
    FROM (SELECT *, unnest(component) AS part FROM observations WHERE both_pressures IS NULL AND fate IS NULL)
    WHERE value NOTNULL;

CREATE VIEW results AS
    WITH parts AS (
        SELECT place, event_id, updated, fate, encounter, subject, start, recorded, category,
               effectivePeriod.end AS finish,
               if(both_pressures IS NULL, code, worded('Blood pressure')) AS code,
               coalesce(both_pressures, own_value) AS value,
               if(both_pressures IS NULL, valueQuantity, systolic) AS quantity
        FROM observations
        UNION ALL BY NAME FROM components),
    known AS (SELECT *, event_named(code) AS listed, meaning_of('category', merged(category)) AS by_category FROM parts)
    SELECT place, event_id, updated, fate, encounter, subject, start, recorded, value, unit_of(quantity) AS unit,
           coalesce(listed.element, if(by_category = 'device' AND whole NOTNULL, NULL, by_category),
                    'assessment') AS kind,
           coalesce(listed.meaning, label(code)) AS name, if(kind IN ('device', 'plan'), finish, NULL) AS finish
    FROM known;

CREATE VIEW fhir_event_observation AS
    FROM events_of(results)
    UNION ALL BY NAME
    SELECT place, old.event_id, meta.lastUpdated AS updated, 'withdrawn' AS fate
    FROM (SELECT event_id, split_part(event_id, '/', 2) AS id FROM stored_events
          WHERE event_id LIKE 'Observation/%/%') old
    JOIN Observation USING (id) ANTI JOIN components USING (event_id);
