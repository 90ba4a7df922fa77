-- Procedures that have no ICD code, and doses given.

CREATE VIEW procedures AS
    SELECT place, 'Procedure/' || id AS event_id, meta.lastUpdated AS updated, encounter, subject,
           coalesce(performedDateTime, performedPeriod.start) AS start, performedPeriod.end AS finish,
           coalesce(listed.element, 'procedure') AS kind, coalesce(listed.meaning, label(code)) AS name,
           CASE WHEN is_void(status) THEN 'withdrawn'
                WHEN status NOT IN ('completed', 'in-progress', 'stopped') THEN 'not done' END AS fate
    FROM (SELECT *, listing(['plan', 'device'], code) AS listed FROM Procedure WHERE icd_coding(code) IS NULL);
CREATE VIEW fhir_event_procedure AS FROM events_of(procedures);

-- A dose that gives only a code, or no route, takes them from its order.
CREATE VIEW doses AS
    SELECT place, 'MedicationAdministration/' || given.id AS event_id, meta.lastUpdated AS updated,
           context AS encounter,
           subject, coalesce(effectiveDateTime, effectivePeriod.start) AS start, effectivePeriod.end AS finish,
           'medication' AS kind, amount(dosage.dose) AS value, unit_of(dosage.dose) AS unit,
           coalesce(words_of(medicationCodeableConcept), name_of('Medication', medicationReference), ordered.name,
                    label(medicationCodeableConcept)) AS name,
           coalesce(route_of(dosage.route), ordered.route) AS route,
           CASE WHEN is_void(status) THEN 'withdrawn'
                WHEN status IN ('not-done', 'on-hold') OR regexp_matches(label(dosage.method), '^(Not|Hold) ')
                THEN 'not done' END AS fate
    FROM MedicationAdministration given LEFT JOIN (
        SELECT id, medicine(medicationCodeableConcept, medicationReference) AS name,
               route_of(dosageInstruction[1].route) AS route FROM MedicationRequest) ordered
                   ON ordered.id = id_in(request);
CREATE VIEW fhir_event_dose AS FROM events_of(doses);
