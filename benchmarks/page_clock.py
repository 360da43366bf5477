"""Timing a page in Chromium, from an action until its numbers and charts are drawn."""

import statistics
from typing import Any

# Clicks in the page itself, so that the driver's own delays are left out.
_CLICK_AND_WAIT = """async (target) => {
    const charts = () => [...document.querySelectorAll('.js-plotly-plot')];
    const drawn = (chart) => [...chart.querySelectorAll('.js-line, .point > path')]
        .map((path) => path.getAttribute('d')).join();
    const answer = () => document.querySelector('.gynrisk-answers')?.textContent;
    const before = {answer: answer(), charts: charts().map(drawn)};
    const start = performance.now();
    target.click();
    while (performance.now() - start < 60000) {
        await new Promise((resolve) => setTimeout(resolve, 4));
        const now = charts().map(drawn);
        const idle = document.querySelector('[data-test-script-state="notRunning"]');
        const slots = document.querySelectorAll('[data-testid="stPlotlyChart"]').length;
        if (idle && answer() && answer() !== before.answer && now.length && now.length === slots
            && now.every((paths) => paths && !before.charts.includes(paths))) {
            return (performance.now() - start) / 1000;
        }
    }
    throw new Error('The page did not update');
}"""


def click_seconds(target: Any) -> float:
    return target.evaluate(_CLICK_AND_WAIT)


def stage_button(page: Any, stage: str) -> Any:
    return page.get_by_role("radiogroup", name="FIGO stage").get_by_role(
        "radio", name=stage, exact=True
    )


def stage_click_seconds(page: Any, clicks: int = 12) -> float:
    """The median over changes of stage, starting from and ending at stage I."""
    laps = []
    for stage in ["II", "I"] * (clicks // 2):
        page.wait_for_timeout(150)
        laps.append(click_seconds(stage_button(page, stage)))
    return statistics.median(laps)
