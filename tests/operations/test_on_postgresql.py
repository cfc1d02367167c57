"""Every query and change once more, on the other database, through the API and its pages."""

import pytest

from tests.support.cluster import Redis, cluster_table
from tests.support.images import chest
from tests.support.node import destination
from tests.support.programs import eventually, free_port

pytestmark = pytest.mark.filterwarnings("ignore")
TOKEN = "a-token-of-some-length"


def test_an_admins_day(node, pacs, database_server):
    port, broken = free_port(), chest(PatientName="A\0B", AccessionNumber="BROKEN")
    api, broken.PixelData = node.http(port, TOKEN), broken.PixelData[:100]

    def ok(method, path, **options):
        answer = api.request(method, path, **options)
        assert answer.ok, (path, answer.text)
        return answer

    with Redis() as redis:
        node.configure(
            destination(pacs.port, extra='outputs = ["sr"]\nrejection_notes = true'),
            cluster_table(database_server.new_database(), redis),
            f'[web]\nport = {port}\ntoken = "{TOKEN}"',
        )
        assert not node.status.running
        node.start()
        ok("PUT", "/api/destinations/pacs/paused?paused=true")
        node.send(chest(AccessionNumber="A1", StudyDate="20260301"), broken)
        node.await_jobs(analysed=1, failed=1)
        (found,) = ok("GET", "/api/studies?state=waiting&since=2026-03-01&anything=A1").json()
        assert found["where"].endswith("delivery is paused")
        for page in ("/", "/studies?state=failed&since=", "/studies/1", "/studies/2", "/api/audit"):
            ok("GET", page)
        for query in ("anything=%00", "since=yesterday", "state=x", "study=" + "9" * 30):
            assert api.get(f"/api/studies?{query}").status_code in (200, 409, 422)
        ok("PUT", "/api/destinations/pacs/paused?paused=false")
        pacs.take(1)
        node.await_destination(delivered=1)
        for action in ("1/resend", "2/retry", "1/reanalyse"):
            assert ok("POST", f"/api/studies/{action}").json() == {"count": 1}
        node.await_destination(delivered=3)
        eventually(lambda: len(node.events("failed")) == 2)
        current = ok("GET", "/api/studies/1").json()["findings"][0]
        ok("PUT", f"/api/findings/{current['id']}/confirmation", json={"covid": "normal"})
        assert "Wrote 1 cases" in node.run("export", "--training", node.folder / "training")
        assert len(ok("GET", "/api/export/findings.csv").text.splitlines()) == 2
        version = current["content"]["models"]["view"]
        assert len(node.ask("withdraw", "--model", f"view={version}", "--yes")) == 2
        assert pacs.take(3)[-1].Modality == "KO"
        for study in (1, 2):
            ok("DELETE", f"/api/studies/{study}")
        assert ok("GET", "/api/studies").json() == []
        assert not list((node.folder / "data" / "spool").iterdir())
        assert not node.events("not expired", "will try again")
