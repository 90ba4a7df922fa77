"""Who has comfort care: the one definition behind the huddle and the readmission list."""

from hospflow_core.tables import COMFORT_CARE

_ANSWERED_NO = r"(no?|not|false|0|none|declined|revoked|rescinded|discontinued|cancell?ed|stopped)\b.*"

# SQL for those stays. The last entry decides, and an entry with no value is a yes.
COMFORT_CARE_STAYS = f"""(
    SELECT stay_id FROM events WHERE kind = 'plan' AND lower(name) = '{COMFORT_CARE}' GROUP BY stay_id
    HAVING arg_max(ended_at IS NULL AND NOT regexp_full_match(lower(coalesce(value, '')), '{_ANSWERED_NO}'),
                   (occurred_at, known_at, value)))"""
