from datetime import datetime

import pytest

from hospflow_core.cli.simulate import simulate
from hospflow_core.errors import HospFlowError
from hospflow_core.simulate.segments import HEADER


def test_it_writes_over_its_own_files(tmp_path):
    simulate(tmp_path / "new", beds=10, days=60)
    first = (tmp_path / "new" / "stays.csv").read_bytes()
    simulate(tmp_path / "new", beds=10, days=60, seed=1)
    assert (tmp_path / "new" / "stays.csv").read_bytes() != first


def test_it_never_writes_over_a_real_export(tmp_path):
    (tmp_path / "stays.csv").write_text("real")
    with pytest.raises(HospFlowError, match=r"already holds stays\.csv"):
        simulate(tmp_path, beds=10, days=60)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["real"]


@pytest.mark.parametrize("size", [{"beds": 9}, {"days": 59}, {"beds": 9000, "days": 3000}, {"seed": -1}])
def test_a_size_out_of_range_is_refused_by_name(tmp_path, size):
    with pytest.raises(HospFlowError, match=next(iter(size))):
        simulate(tmp_path, **size)


def test_it_writes_the_hours_after_the_export_as_hl7_and_not_over_real_messages(tmp_path):
    file, hours = tmp_path / "day.hl7", {"at": datetime(1900, 1, 1, 9), "until": datetime(1900, 1, 1, 14)}
    file.write_text(HEADER)  # as an earlier run left it
    simulate(tmp_path / "new", beds=20, days=60, hl7=file, **hours)
    sent = [line.split(b"|")[6][8:] for line in file.read_bytes().splitlines() if line.startswith(b"MSH")]
    assert sent == sorted(sent) and b"0900" < sent[0] < sent[-1] <= b"1400"
    file.write_text("MSH|^~\\&|EPIC|")
    with pytest.raises(HospFlowError, match="may be real"):
        simulate(tmp_path / "new", beds=20, days=60, hl7=file)
