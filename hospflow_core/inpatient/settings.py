from dataclasses import dataclass
from datetime import time

from hospflow_core.workspace.settings import Section


@dataclass(frozen=True)
class HuddleSettings(Section):
    section = "huddle"

    cut_off: time = time()  # each morning's chances use what was charted by then
    long_stay_days: int = 7
    placement_notice_days: int = 3
