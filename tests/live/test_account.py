import numpy as np
import pytest

import dualtake
from dualtake.control.timeline import control_of


def quietly(model, **options):
    return dualtake.monitor(model, on_prediction=lambda _: None, on_message=len, **options)


def test_the_account_follows_from_the_predictions_and_the_takeovers(
    model, drive, drive_path, expected, tmp_path
):
    takeovers = control_of(drive, model.plan.settings).takeovers().time
    alarms = expected.filter("alarm")["time"].to_numpy()
    ahead = takeovers[:, None] - alarms
    known = alarms + 3 <= drive.end
    follows = (ahead > 0) & (ahead <= 3) & known
    summary = quietly(model, replay=drive_path)
    account = summary.account
    assert (account.takeovers, account.alarms) == (len(takeovers), len(alarms))
    assert account.hits == follows.any(axis=0).sum() > 0
    assert account.false_alarms == (~follows.any(axis=0) & known).sum()
    leads = np.where(follows, ahead, 0).max(axis=1)
    assert account.lead_times == pytest.approx(leads[leads > 0])
    assert f"hits {account.hits}," in str(summary)
    watched = quietly(model, replay=drive_path, speed=np.inf, ui=True, record=tmp_path)
    assert watched.account == account
    assert str(account) in (tmp_path / "ride.html").read_text(encoding="utf-8")


def test_drives_add_up_and_a_takeover_without_a_prediction_is_no_miss(model):
    def drive(*presses):
        return [{"time": t / 4, "vx": 5 + t % 3, "brake": t // 4 in presses} for t in range(120)]

    account = quietly(model, source=drive(0, 5, 20) + drive(15)).account
    assert account.takeovers == 3  # a pedal held at the first sample is none
    assert account.caught + account.missed == 2
    assert "1 not scored" in str(account)
