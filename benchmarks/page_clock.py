"""Timing a page in Chromium, from an action until its numbers and charts are drawn."""

from typing import Any

# Clicks in the page itself, so that the driver's own delays are left out.
_CLICK_AND_WAIT = """async (target) => {
    const seen = (selector) => [...document.querySelectorAll(selector)]
        .filter((node) => !node.closest('.st-key-unseen'));
    const charts = () => seen('.js-plotly-plot');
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
        const slots = seen('[data-testid="stPlotlyChart"]').length;
        if (idle && answer() && answer() !== before.answer && now.length && now.length === slots
            && now.every((paths, i) => paths && paths !== before.charts[i])) {
            return (performance.now() - start) / 1000;
        }
    }
    throw new Error('The page did not update');
}"""


def click_seconds(target: Any) -> float:
    return target.evaluate(_CLICK_AND_WAIT)


def load_example(page: Any) -> None:
    """Press the button as soon as it is there. A locator would look only every half second."""
    find = (
        "[...document.querySelectorAll('button')].find((b) => /Load example/.test(b.textContent))"
    )
    click_seconds(page.wait_for_function(find, polling=4))


def stage_button(page: Any, stage: str) -> Any:
    return page.get_by_role("radiogroup", name="FIGO stage").get_by_role(
        "radio", name=stage, exact=True
    )


def stage_click_seconds(page: Any) -> float:
    """Change the stage from I to II, or back."""
    other = "I" if stage_button(page, "II").is_checked() else "II"
    return click_seconds(stage_button(page, other))
