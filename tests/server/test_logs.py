import re
import subprocess
import sys

FAILURES = """
import logging, threading, warnings
from dashboard.server import logs
from hospflow_core.errors import HospFlowError

logging.basicConfig()
logs.keep_private()
patient = "Ada " + "Lovelace"

def look_up():
    try:
        {}[patient]
    except KeyError as error:
        raise ValueError(patient) from error

for failure in (look_up, lambda: (_ for _ in ()).throw(HospFlowError("Import a table first."))):
    try:
        failure()
    except Exception:
        logging.getLogger("uvicorn.error").exception(f"Failed on {patient}: %s", patient)
warnings.warn(patient)
thread = threading.Thread(target=look_up)
thread.start(), thread.join()
look_up()
"""


def test_the_log_keeps_types_and_frames_but_no_message():
    logged = subprocess.run([sys.executable, "-c", FAILURES], capture_output=True, text=True).stderr
    assert "Lovelace" not in logged
    frames = re.findall(r"in look_up\n(?: .*\n)*ValueError", logged)  # newer Pythons quote the source
    assert logged.count("KeyError\nwhich led to") == len(frames) == 3
    assert "Import a table first." in logged
