"""From a scheduled run that fails, through Quality, to its page on a real Prefect server."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.flows.test_schedule import scheduling
from tests.waiting import PATIENCE
from tests.web.serving import serving


def test_quality_dates_a_failed_run_and_leads_to_it(browser, source, own_workspace, tmp_path):
    (moved := tmp_path / source.name).symlink_to(source)
    with scheduling(moved, own_workspace) as prefect, serving(own_workspace) as client:
        prefect.once("deployments")
        moved.unlink()
        run = prefect.start("refresh")
        assert prefect.ended(run)["type"] == "FAILED"

        page = browser.new_page()
        page.set_default_timeout(1000 * PATIENCE)
        page.route(lambda url: "//127.0.0.1:" not in url, lambda request: request.abort())
        page.goto(f"{client.base_url}/open")
        page.get_by_role("link", name="See what is wrong").click()
        notice = page.locator(".notice.bad")
        expect(notice).to_contain_text("The latest refresh failed")
        expect(notice.locator("time")).to_contain_text(f"{datetime.now(UTC):%Y}")
        expect(page.locator(".finding").first).to_contain_text("could not be read")
        notice.get_by_role("link", name="Prefect").click()
        page.wait_for_url(f"**/flow-run/{run['id']}*")
        expect(page.get_by_text("Failed").first).to_be_visible()
        page.close()
