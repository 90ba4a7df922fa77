from dataclasses import dataclass
from datetime import time

from hospflow_core.workspace.settings import Section


@dataclass(frozen=True)
class HuddleSettings(Section):
    section = "huddle"

    cut_off: time = time()  # the hour from which the model learns, and is judged on, each morning
    long_stay_days: int = 7
    placement_notice_days: int = 3
