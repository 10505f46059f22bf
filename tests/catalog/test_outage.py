"""Versions while PostgreSQL is down."""

import pytest
from msgspec import Raw

from tests.support.postgres import Postgres
from tests.support.server import eventually
from tests.support.service import BROKEN, cap_of, capped, error_codes
from turnout import Unavailable
from turnout.app.messages import RecordStepRequest


def test_rules_change_during_an_outage_and_the_store_catches_up(folder, serve, tmp_path):
    with Postgres() as cluster:
        store = {"store": cluster.new_database(), "spool": tmp_path / "spool"}
        retired = folder.write("1.0.0.yaml", capped(50))
        serve(**store).close()
        folder.write("1.0.0.yaml", capped(100))
        folder.write(
            "1.0.0.yaml", capped(1, "inputs: {amount: {type: number, sensitive: true}}"), "x"
        )
        service = serve(**store, watch=True)

        cluster.stop()
        fix = folder.write("1.1.0.yaml", capped(200))
        eventually(lambda: cap_of(service) == 200)
        with pytest.raises(Unavailable):
            cap_of(service, version=retired)
        for run_id, named in {"any": {}, "pay": {"ruleset": "pay"}}.items():
            service.record_step(
                RecordStepRequest(run_id=run_id, node="a", input=Raw(b"7"), **named)
            )
        with serve(**store) as restarted:
            assert cap_of(restarted) == 200

        cluster.start()
        eventually(lambda: service.recorder.spool_depth() == 0)
        eventually(lambda: fix in service.store.last_good("pay"))
        steps = [service.store.run(run_id)[0].input for run_id in ("any", "pay")]
        assert steps == [Raw(b'"[masked]"'), Raw(b"7")]
        service.close()
        folder.write("1.1.0.yaml", BROKEN)
        with serve(store=store["store"], spool=tmp_path / "elsewhere") as replica:
            assert (cap_of(replica), error_codes(replica)) == (200, ["unknown-node"])
            assert cap_of(replica, version=retired) == 50
