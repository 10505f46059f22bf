"""Versions while PostgreSQL is down."""

import pytest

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
        service = serve(**store, watch=True)

        cluster.stop()
        fix = folder.write("1.1.0.yaml", capped(200))
        eventually(lambda: cap_of(service) == 200)
        with pytest.raises(Unavailable):
            cap_of(service, version=retired)
        with pytest.raises(Unavailable):
            service.record_step(RecordStepRequest(run_id="r", node="approve"))
        service.record_step(RecordStepRequest(run_id="r", node="approve", ruleset="pay"))
        with serve(**store) as restarted:
            assert cap_of(restarted) == 200

        cluster.start()
        eventually(lambda: service.recorder.spool_depth() == 0)
        eventually(lambda: fix in service.store.last_good("pay"))
        service.close()
        folder.write("1.1.0.yaml", BROKEN)
        with serve(store=store["store"], spool=tmp_path / "elsewhere") as replica:
            assert (cap_of(replica), error_codes(replica)) == (200, ["unknown-node"])
            assert cap_of(replica, version=retired) == 50
