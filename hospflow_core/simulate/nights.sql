-- `<table>_on(t)` is a table as the health record held it at a moment. Every cell is text, and times sort as text.

CREATE MACRO by_then(moment, t) AS if(moment <= t, moment, NULL);
CREATE MACRO later(moment, minutes) AS strftime(moment::TIMESTAMP + to_minutes(minutes::INTEGER), '%Y-%m-%d %H:%M');

-- One row in `every` of those entered lately gets a mistake, which is mended one or two days on.
CREATE MACRO mended_at(id, entered) AS later(entered, 1440 * (1 + hash(id, seed()) % 2));
CREATE MACRO slips(kind, id, entered, every) AS CASE
    WHEN entered <= later(first_night(), -1440) THEN false
    ELSE hash(kind, id, seed()) % every = 0 AND mended_at(id, entered) <= last_night() END;
CREATE MACRO is_wrong(kind, id, entered, every, t) AS
    slips(kind, id, entered, every) AND entered <= t AND t < mended_at(id, entered);

-- Admissions of people who never came. Some are cancelled, and the rest deleted.
CREATE TABLE false_stays AS
    SELECT * REPLACE ('X' || stay_id AS stay_id, 'X' || stay_id AS patient_id, NULL AS discharged_at,
                      NULL AS disposition),
           mended_at(stay_id, admitted_at) AS mended, hash(stay_id) % 2 = 0 AS is_cancelled
    FROM stays WHERE slips('admission', stay_id, admitted_at, 6);

-- Patients who were registered a second time on admission, and merged afterwards.
CREATE TABLE doubles AS
    SELECT stay_id, patient_id, 'D' || stay_id AS double, admitted_at AS registered,
           mended_at(stay_id, admitted_at) AS merged
    FROM stays WHERE slips('double', stay_id, admitted_at, 6);

CREATE MACRO patients_on(t) AS TABLE
    SELECT * REPLACE (by_then(deceased_at, t) AS deceased_at), NULL AS merged_into FROM patients
    UNION ALL BY NAME
    SELECT double AS patient_id, name, birth_date, sex, if(merged <= t, patient_id, NULL) AS merged_into
    FROM doubles JOIN patients USING (patient_id) WHERE registered <= t;

CREATE MACRO stays_on(t) AS TABLE
    SELECT stays.* REPLACE (
               if(t < merged OR NOT repoints(), coalesce(double, stays.patient_id), stays.patient_id) AS patient_id,
               -- a discharge that was entered for the wrong patient
               if(is_wrong('discharge', stay_id, admitted_at, 15, t) AND coalesce(discharged_at > t, true),
                  by_then(later(admitted_at, 45), t), by_then(discharged_at, t)) AS discharged_at,
               if(discharged_at <= t, disposition, NULL) AS disposition,
               if(is_wrong('payer', stay_id, admitted_at, 6, t), 'Self-pay', payer) AS payer,
               place.unit AS unit, place.bed AS bed),
           NULL AS deleted
    FROM stays LEFT JOIN doubles USING (stay_id)
    LEFT JOIN (SELECT stay_id, arg_max(unit, moved_at) AS unit, arg_max_null(bed, moved_at) AS bed
               FROM moves WHERE moved_at <= t GROUP BY 1) place USING (stay_id)
    WHERE admitted_at <= t
    UNION ALL BY NAME
    SELECT * EXCLUDE (mended, is_cancelled), if(mended <= t, 'yes', NULL) AS deleted
    FROM false_stays WHERE admitted_at <= t AND (t < mended OR is_cancelled);

CREATE MACRO moves_on(t) AS TABLE
    SELECT *, NULL::VARCHAR AS deleted FROM moves WHERE moved_at <= t
    UNION ALL BY NAME
    SELECT stay_id, admitted_at AS moved_at, unit FROM false_stays WHERE admitted_at <= t AND t < mended;

CREATE MACRO events_on(t) AS TABLE
    SELECT * REPLACE (
               by_then(ended_at, t) AS ended_at,
               if(kind = 'lab' AND is_wrong('value', [stay_id, occurred_at, name], recorded_at, 40, t),
                  '1' || value, value) AS value),
           NULL AS deleted
    FROM events WHERE greatest(occurred_at, recorded_at) <= t
    UNION ALL BY NAME
    -- a fever on the wrong chart
    SELECT stay_id, later(admitted_at, 7) AS occurred_at, 'vital' AS kind, 'Tympanic temperature' AS name,
           '39.4' AS value, 'C' AS value_unit, if(mended_at(stay_id, admitted_at) <= t, 'yes', NULL) AS deleted
    FROM stays WHERE slips('fever', stay_id, admitted_at, 3) AND occurred_at <= t;

CREATE MACRO appointments_on(t) AS TABLE
    SELECT * REPLACE (
               -- first booked for the day after
               if(is_wrong('day', appointment_id, booked_at, 8, t) AND starts_at > last_night(),
                  later(starts_at, 1440), starts_at) AS starts_at,
               if(coalesce(cancelled_at, starts_at) <= t, status, 'booked') AS status,
               by_then(cancelled_at, t) AS cancelled_at),
           NULL::VARCHAR AS deleted
    FROM appointments WHERE booked_at <= t
    UNION ALL BY NAME
    -- booked twice
    SELECT * REPLACE ('X' || appointment_id AS appointment_id, 'booked' AS status, NULL AS cancelled_at)
    FROM appointments WHERE is_wrong('twice', appointment_id, booked_at, 8, t);

CREATE MACRO slots_on(t) AS TABLE
    FROM slots
    UNION ALL BY NAME
    SELECT 'S' || appointment_id AS slot_id, starts_at, clinic, provider, visit_type, minutes
    FROM appointments WHERE booked_at > t AND status NOT LIKE '%cancelled';

CREATE MACRO planned_admissions_on(t) AS TABLE
    SELECT * REPLACE (by_then(cancelled_at, t) AS cancelled_at,
                      if(stay_id IN (SELECT stay_id FROM stays WHERE admitted_at <= t), stay_id, NULL) AS stay_id)
    FROM planned_admissions WHERE booked_at <= t;

CREATE MACRO bed_requests_on(t) AS TABLE
    SELECT * REPLACE (by_then(placed_at, t) AS placed_at, by_then(cancelled_at, t) AS cancelled_at,
                      if(source = 'step_down' OR placed_at <= t, stay_id, NULL) AS stay_id)
    FROM bed_requests WHERE requested_at <= t;

CREATE MACRO abstracts_on(t) AS TABLE FROM abstracts WHERE later(discharged_on, 5 * 1440) <= t;
CREATE MACRO codes_on(t) AS TABLE FROM codes WHERE recorded_at <= t;
CREATE MACRO notes_on(t) AS TABLE FROM notes WHERE written_at <= t;
CREATE MACRO waitlist_on(t) AS TABLE FROM waitlist WHERE added_at <= t;
CREATE MACRO weather_on(t) AS TABLE FROM weather WHERE coalesce(issued_at, later(date, 1440)) <= t;
CREATE MACRO beds_on(t) AS TABLE FROM beds;
