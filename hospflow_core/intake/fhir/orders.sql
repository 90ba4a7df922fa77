-- Orders for services, equipment, medicines and diets.

CREATE VIEW requests AS
    SELECT place, 'ServiceRequest/' || id AS event_id, status, intent, meta, encounter, subject, doNotPerform,
           coalesce(occurrencePeriod, occurrenceTiming.repeat.boundsPeriod) AS bounds, occurrenceDateTime AS due,
           authoredOn AS placed, coalesce(listed.meaning, label(code)) AS name,
           coalesce(listed.element, if(meaning_of('category', merged(category)) = 'diet', 'diet', 'order')) AS kind
    FROM (SELECT *, listing(['plan', 'order'], code) AS listed FROM ServiceRequest)
    UNION ALL BY NAME
    SELECT place, 'DeviceRequest/' || id AS event_id, status, intent, meta, encounter, subject, 'order' AS kind,
           coalesce(occurrencePeriod, occurrenceTiming.repeat.boundsPeriod) AS bounds, occurrenceDateTime AS due,
           authoredOn AS placed, coalesce(label(codeCodeableConcept), name_of('Device', codeReference)) AS name
    FROM DeviceRequest
    UNION ALL BY NAME
    SELECT place, 'MedicationRequest/' || id AS event_id, status, intent, meta, encounter, subject, doNotPerform,
           coalesce(dose.timing.repeat.boundsPeriod, dispenseRequest.validityPeriod) AS bounds, true AS runs_out,
           authoredOn AS placed, 'order' AS kind, medicine(medicationCodeableConcept, medicationReference) AS name,
           route_of(dose.route) AS route,
           CASE WHEN dose.asNeededBoolean OR dose.asNeededCodeableConcept NOTNULL THEN 'as needed'
                WHEN list_has_any(keys_of(merged(category)), ['community', 'discharge', 'outpatient'])
                THEN 'for home' END AS fate
    FROM (SELECT *, dosageInstruction[1] AS dose FROM MedicationRequest)
    UNION ALL BY NAME
    SELECT place, 'NutritionOrder/' || id AS event_id, status, intent, meta, encounter, patient AS subject,
           oralDiet.schedule[1].repeat.boundsPeriod AS bounds, true AS runs_out, dateTime AS placed, 'diet' AS kind,
           nullif(concat_ws(', ', coalesce(
               nullif(array_to_string(list_transform(oralDiet.type, lambda one: label(one)), ', '), ''),
               oralDiet.instruction),
               if(enteralFormula IS NULL, NULL, 'Tube feeding')), '') AS name,
           if(name IS NULL, 'a supplement', NULL) AS fate
    FROM NutritionOrder;

-- An order waits from when it is placed. FHIR has no field for when it was met, so its last change stands in.
-- A test or consult that was called off was never done, whereas a diet, medicine or discharge order
-- stood until it was stopped.
CREATE VIEW orders AS
    SELECT place, event_id, meta.lastUpdated AS updated, encounter, subject, kind, name, route,
           coalesce(placed, bounds.start, due) AS start,
           CASE WHEN status = 'completed' AND name = 'discharge order' THEN bounds.end  -- signed off, not called off
                WHEN status IN ('completed', 'stopped', 'revoked') OR status = 'on-hold' AND runs_out THEN
                    coalesce(list_filter([bounds.end, updated, due], lambda moment: instant(moment) >= instant(start)
                                         AND NOT coalesce(instant(moment) > instant(updated), false))[1], start)
                WHEN runs_out AND instant(bounds.end) >= instant(start) THEN bounds.end END AS finish,
           CASE WHEN is_void(status) OR status = 'cancelled' THEN 'withdrawn'
                WHEN status = 'revoked' AND runs_out IS NULL AND kind = 'order' AND name <> 'discharge order'
                THEN 'withdrawn'
                WHEN status = 'draft' OR doNotPerform OR intent IN ('proposal', 'plan', 'option') THEN 'not ordered'
                ELSE requests.fate END AS fate
    FROM requests;
CREATE VIEW fhir_event_order AS FROM events_of(orders);
