"""One playback: a server and a browser of its own."""

import asyncio
import json
import math
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from playwright.async_api import Error, Playwright

from simulator.errors import TwinError
from twin.emulation.content import content, ladder_kbps
from twin.emulation.parts import PACKAGES, Parts
from twin.emulation.recording import MOST_LATE_S, Recording, join_logs
from twin.emulation.sample import Session
from twin.experiment.scenario.sweep import assign
from twin.options import option
from twin.players import PLAYERS
from twin.players.player import LEARNED
from twin.players.script import script_of

PAGES = Path(__file__).with_name("pages")
FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


async def play(
    playwright: Playwright, parts: Parts, session: Session, launching: asyncio.Lock, keep_late: bool
) -> Recording | None:
    """None if it does not come to an end. Browsers start in turn, as that is when they work hardest."""
    setup, plan, profile = session.player, session.plan, session.profile
    orders: dict[str, Any] = {
        "settings": PLAYERS[profile].settings(setup, ladder_kbps(setup, plan)),
        "duration_s": float(setup.catalogue.titles[plan.title].duration_s),
        "most_lag_s": math.inf if keep_late else MOST_LATE_S["timer"],
        "meets_faults": bool(session.fault),
    }
    if session.sends_cmcd:
        assign(orders["settings"], PACKAGES[profile].cmcd_key, True)
    async with AsyncExitStack() as stack:
        async with launching:
            server, port = await stack.enter_async_context(serving(server_job(session, parts)))
            try:
                browser = await playwright.chromium.launch(
                    executable_path=parts.chromium, args=FLAGS, handle_sigint=False
                )
                stack.push_async_callback(browser.close)
                page = await browser.new_page(viewport={"width": 100, "height": 100})
                await page.goto(f"http://127.0.0.1:{port}/")
                if setup.rule.name == LEARNED:
                    await page.add_script_tag(content=script_of(PLAYERS[profile], setup, orders["settings"]))
            except Error as error:
                raise _failure(f"{parts.chromium} does not start", error, "chromium") from None
        try:
            seen = await asyncio.wait_for(page.evaluate("orders => play(orders)", orders), session.longest_s)
        except TimeoutError:
            return None
        except Error as error:
            raise _failure(
                f"{parts.players[profile]} did not play in {parts.chromium}", error, profile, "chromium"
            ) from None
        assert server.stdin and server.stdout
        server.stdin.close()
        return join_logs(
            seen, json.loads(await server.stdout.read()), {profile: seen["version"], "chromium": browser.version}
        )


def server_job(session: Session, parts: Parts) -> dict[str, Any]:
    networks, plan = session.setup.networks, session.plan
    rows = networks.rows_of(plan.network)
    link = {name: rows[name].tolist() for name in ("duration_s", "bps", "rtt_s")} | {"offset_s": float(plan.offset_s)}
    page = {
        "/": str(PAGES / "player.html"),
        "/player.js": str(parts.players[session.profile]),
        "/adapter.js": str(PAGES / f"{session.profile}.js"),
    }
    fault = session.fault and session.fault._asdict()
    return {"link": link, "content": content(session.player, plan, parts.ffmpeg), "page": page, "fault": fault}


@asynccontextmanager
async def serving(job: dict[str, Any]) -> AsyncIterator[tuple[asyncio.subprocess.Process, int]]:
    """The server and its port. It ends when its input closes, so it cannot outlive this process."""
    line, pipe = json.dumps(job).encode() + b"\n", asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(
        sys.executable, "-ISu", Path(__file__).with_name("server.py"), stdin=pipe, stdout=pipe, start_new_session=True
    )
    assert server.stdin and server.stdout
    try:
        server.stdin.write(line)
        if not (port := await server.stdout.readline()):
            raise TwinError("The server did not start. Check that programs may listen on the loopback address.")
        yield server, int(port)
    finally:
        server.stdin.close()
        await server.stdout.read()
        await server.wait()


def _failure(what: str, error: Error, *names: str) -> TwinError:
    return TwinError(f"{what} ({error.message.splitlines()[0]}). Name another with {' or '.join(map(option, names))}.")
