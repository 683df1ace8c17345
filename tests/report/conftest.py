import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import twin

# It goes in before the page's own scripts, and writes what it saw into the page.
PROBE = """<script>
const errors = [], saved = [];
addEventListener("error", event => errors.push(event.message));
addEventListener("unhandledrejection", event => errors.push(String(event.reason)));
addEventListener("securitypolicyviolation", event => errors.push("request for " + event.blockedURI));
HTMLAnchorElement.prototype.click = function () { saved.push(this.download); };
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = () => new Promise(done => setTimeout(done, 500));
const figures = () => all("figure").map(figure => ({
  caption: figure.querySelector("span").textContent,
  marks: all(".point, .js-line, .hm image", figure.querySelector(".cartesianlayer")).length,
  legend: all(".legendtext", figure).map(text => text.textContent),
  x: figure.querySelector(".plot").data[0].x,
}));
addEventListener("load", async () => {
  const first = figures(), menu = document.querySelector("select");
  if (menu) { menu.selectedIndex = 1; menu.dispatchEvent(new Event("change", {bubbles: true})); }
  await pause();
  document.querySelector("figcaption button").click();
  await pause();
  const seen = {
    errors, saved, first, second: figures(), menus: all("select").map(select => select.value),
    requests: performance.getEntriesByType("resource").map(entry => entry.name),
    injected: all("img, a[href*=evil], a[*|href*=evil]").length,
  };
  document.documentElement.innerHTML = "<pre id=seen></pre>";
  document.getElementById("seen").textContent = JSON.stringify(seen);
});
</script>"""


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a small scenario and saves it, since only a saved run replays sessions."""

    def saved(**scenario):
        small = {"viewers": {"model": "population", "count": 30}, "video": {"duration_s": 60}, "record": "summary"}
        small |= {} if "demand" in scenario else {"sessions": 60}
        return twin.run(small | scenario, out=tmp_path_factory.mktemp("run") / "out", jobs=1)

    return saved


@pytest.fixture(scope="session")
def sweep(run):
    """200 variants."""
    sizes = {"player.buffer_s": list(range(10, 30)), "video.max_kbps": [4500, 3000, 1800, 1100, 600]}
    return run(sessions=20, sweep={"player.abr": ["throughput", "bola"]} | sizes)


@pytest.fixture
def browse():
    """What headless Chromium makes of a page."""
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")

    def seen(page):
        path = Path("probed.html").resolve()
        path.write_text(page.replace("<title>", PROBE + "<title>", 1), encoding="utf-8")
        quiet = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={path.parent}/profile"]
        command += [*quiet, "--window-size=1200,900", "--virtual-time-budget=5000", "--dump-dom", path.as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
        found = re.search(r'<pre id="seen">(.*)</pre>', dom, re.S)
        assert found, "the page did not finish drawing"
        return json.loads(html.unescape(found[1]))

    return seen
